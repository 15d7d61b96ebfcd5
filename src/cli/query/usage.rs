//! `pipeline usage`

use super::filters::{FilterArgs, words};
use super::output::{self, FormatArg};
use crate::claude::usage::{self as transcripts, Missed};
use crate::cli::environment::now;
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::model::text::count;
use crate::model::usage::UsageSum;
use crate::report::table::{Cell, Format};
use crate::report::usage::{self, By, Usage, UsageRow};
use crate::store::Store;

const SCREENFUL: usize = 40;
const FILES_NAMED: usize = 3;

/// Each figure's name in JSON and CSV, and its heading in a table.
const FIGURES: [(&str, &str); 7] = [
    ("model", "MODEL"),
    ("responses", "RESPONSES"),
    ("input_tokens", "INPUT"),
    ("output_tokens", "OUTPUT"),
    ("cache_write_tokens", "CACHE WRITE"),
    ("cache_read_tokens", "CACHE READ"),
    ("cost_usd", "COST"),
];

/// Show the tokens that Claude Code used in this project, and their cost at list price
///
/// First reads whatever is new in the project's transcripts. Here --since, --until, --session, --branch, --user and
/// --project choose responses. The other filters choose runs, and leave out the responses that belong to none.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline usage
  pipeline usage --by pipeline,step --since 7d
  pipeline usage --by month,model --format csv")]
pub struct Args {
    /// Group by any of day, week, month, model, session, pipeline, step, branch, user, project [default: day]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    by: Vec<String>,
    /// Show at most this many rows; 0 for all [default: 40 in a table, otherwise all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: FormatArg,
    #[command(flatten)]
    filters: FilterArgs,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let by = usage::grouping(&words("--by", &args.by)?)?;
    let filter = args.filters.build(environment, now())?;
    environment.refuse_missing_database()?;
    // What has been recorded is worth showing even if nothing can be added to it.
    let read = read_transcripts(environment);
    let store = environment.history()?;
    let usage = store.as_ref().map_or_else(|| Ok(Usage::default()), |store| usage::measure(store, &filter, &by))?;

    let shown = args.format.limit(args.limit, SCREENFUL).unwrap_or(usize::MAX).min(usage.rows.len());
    print_rows(args.format.format, &by, &usage.rows[..shown])?;
    if args.limit.is_none() && shown < usage.rows.len() {
        remark(format_args!("these are the first {shown} of {} rows; -n 0 shows all", usage.rows.len()));
    }
    match usage.total.totals() {
        Some(totals) => remark(summary(&usage.total, totals.cost_usd)),
        None => remark(why_empty(store.as_ref())?),
    }
    for warning in unpriced(&usage.total).chain(reading_warnings(read)) {
        remark(format_args!("warning: {warning}"));
    }
    Ok(())
}

fn read_transcripts(environment: &Environment) -> Result<Missed> {
    let Some(config) = &environment.client.config else { return Ok(Missed::default()) };
    transcripts::read_project(&mut environment.tracker()?, config, environment.home.as_deref())
}

fn print_rows(format: Format, by: &[By], rows: &[UsageRow]) -> Result<()> {
    let is_table = format == Format::Table;
    // Grouped by model, the model that cost most would only repeat the label.
    let skipped = usize::from(by.contains(&By::Model));
    let label_name = |by: &By| if is_table { <&str>::from(by).to_uppercase() } else { by.column().to_owned() };
    let labels: Vec<_> = by.iter().map(label_name).collect();
    let figures = FIGURES[skipped..].iter().map(|(column, heading)| if is_table { *heading } else { *column });
    let columns: Vec<_> = labels.iter().map(String::as_str).chain(figures).collect();
    let mut table = output::rows(format, &columns).optional(&["CACHE WRITE", "CACHE READ", "INPUT"]);
    for row in rows {
        let Some(totals) = row.sum.totals() else { continue };
        let figures = [
            Cell::Text(&totals.model),
            row.sum.responses().into(),
            totals.input_tokens.into(),
            totals.output_tokens.into(),
            totals.cache_write_tokens.into(),
            totals.cache_read_tokens.into(),
            totals.cost_usd.map_or(Cell::Null, Cell::Cost),
        ];
        let labels = row.labels.iter().map(|label| Cell::from(label.as_ref()));
        table.row(&labels.chain(figures.into_iter().skip(skipped)).collect::<Vec<_>>())?;
    }
    table.finish().map(drop)
}

fn summary(total: &UsageSum, cost_usd: Option<f64>) -> String {
    let responses = count(total.responses() as usize, "response");
    let cost = cost_usd.map(|cost| format!(", {}", Cell::Cost(cost))).unwrap_or_default();
    format!("in all: {responses}{cost}; cost is an estimate at list price, not a bill")
}

fn why_empty(store: Option<&Store>) -> Result<Error> {
    Ok(if store.map_or(Ok(false), Store::has_responses)? {
        Error::new("no response matches the filters").hint("widen or drop a filter")
    } else {
        Error::new("no usage has been recorded, and none was found in this project's transcripts")
            .hint("they are looked for under `projects` in CLAUDE_CONFIG_DIR, or else in ~/.claude")
    })
}

fn unpriced(total: &UsageSum) -> impl Iterator<Item = Error> {
    total.unpriced().map(|(model, responses)| {
        let responses = count(responses as usize, "response");
        Error::new(format!("{model} has no price, so the rows that hold its {responses} have no cost"))
            .hint("give it one under `prices` in .claude/pipeline/config.yaml; --by model shows the others' costs")
    })
}

fn reading_warnings(read: Result<Missed>) -> Vec<Error> {
    let Missed { unreadable, unopened } = match read {
        Ok(missed) => missed,
        Err(error) => return vec![error.at("new usage was not recorded")],
    };
    let warning = |what: &str, files: Vec<String>, hint: &str| {
        let error = Error::new(format!("{} {what}", count(files.len(), "transcript"))).hint(hint);
        (!files.is_empty()).then(|| files.into_iter().take(FILES_NAMED).fold(error, Error::detail))
    };
    let unreadable = unreadable.iter().map(|path| path.display().to_string()).collect();
    let unopened = unopened.iter().map(|(path, cause)| format!("{}: {cause}", path.display())).collect();
    let warnings = [
        warning("with responses of which none can be read", unreadable, transcripts::UNREADABLE_HINT),
        warning("could not be opened", unopened, "check the permissions there"),
    ];
    warnings.into_iter().flatten().collect()
}
