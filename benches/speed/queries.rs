//! Questions about the history.

use crate::measure::{Sample, medians};
use crate::peers::DuckDb;
use crate::scoreboard::{Goal, Scoreboard, milliseconds};
use crate::workspace::{Size, Workspace};

const GROUPS: [&str; 9] = ["pipeline", "step", "type", "branch", "user", "project", "day", "week", "month"];

const QUERIES: &[&str] = &[
    "history --since 7d --status failed",
    "history --on yesterday",
    "history --user user-03@example.com --branch main",
    "history --status paused",
    "history --pipeline absent",
    "history --step absent",
    "history --commit ffffffffff",
    "history --session ffffffffff",
    "history --status failed --format json",
    "durations",
    "durations --since 30d",
    "durations --status succeeded --type api",
    "durations --user user-03@example.com",
    "durations --step generation --by week",
    "durations --branch absent",
    "durations --by step,day --format json",
    "durations --by branch,user,week --format csv",
    "failures",
    "failures --since 30d",
    "failures --branch main",
    "failures --user absent",
    "failures --by code",
    "failures --by check",
    "flaky",
    "compare",
    "compare --since 180d",
    "report -o report.html",
];

/// These list every run, or hundreds of thousands of groups. Their output is discarded, as an export's is.
const WHOLE_LISTINGS: &[&str] = &[
    "history --format csv",
    "history --format json",
    "history -n 0",
    "history -n 1000000 --format csv",
    "durations -n 0",
    "failures -n 0",
    "durations --by pipeline,step,type,branch,user,project,day --format csv",
];

pub fn prompt(board: &mut Scoreboard, largest: Sample) {
    board.target("on the largest history", milliseconds(largest), " ms", Goal::AtMost(1000.0));
}

pub fn commands(workspace: &Workspace, board: &mut Scoreboard) {
    for line in ["history", "show"] {
        let ours = workspace.at_each_size(|project| project.command(line));
        board.row(line, &ours);
        board.flat(ours);
    }
    let grouped = ["durations", "failures"].map(|command| GROUPS.map(|group| format!("{command} --by {group}")));
    for line in QUERIES.iter().copied().chain(grouped.iter().flatten().map(String::as_str)) {
        let ours = workspace.at_each_size(|project| project.command(line));
        board.row(line, &ours);
        prompt(board, ours[2]);
        board.linear(ours);
        if line.starts_with("report") {
            board.memory(&ours, 100.0);
        }
    }
    for line in WHOLE_LISTINGS {
        let ours = workspace.at_each_size(|project| project.command(line).discarding_output());
        board.row(line, &ours);
        prompt(board, ours[2]);
        board.linear(ours);
    }
}

pub fn views(workspace: &Workspace, board: &mut Scoreboard) {
    for (view, column) in [("runs", "status"), ("steps", "status"), ("checks", "outcome"), ("events", "event")] {
        let ours = workspace.at_each_size(|project| {
            let mut first = project.pipeline(&["sql", "--format", "csv", "SELECT run_id FROM checks LIMIT 1"]);
            first.run();
            let output = first.output();
            let query = format!("SELECT * FROM {view} WHERE run_id = '{}'", output.lines().last().unwrap());
            project.pipeline(&["sql", "--format", "csv", &query]).printing("run_id")
        });
        board.row(&format!("sql: one run's rows of {view}"), &ours);
        board.flat(ours);

        let query = format!("SELECT {column}, count(*) FROM {view} GROUP BY 1");
        let ours = workspace.at_each_size(|project| project.pipeline(&["sql", &query]).printing(column));
        board.row(&format!("sql: all {view}, counted by {column}"), &ours);
        board.linear(ours);
    }
}

fn durations_by(columns: &str) -> String {
    format!(
        "SELECT {columns}, count(*), min(duration_ms), avg(duration_ms), quantile_cont(duration_ms, [0.5, 0.95, 0.99]),
                max(duration_ms), sum(duration_ms)
         FROM steps WHERE status = 'completed' AND duration_ms IS NOT NULL GROUP BY ALL"
    )
}

const FAILURES: &str = "
    SELECT pipeline, step, count(*), count(*) FILTER (status = 'failed'), avg((status = 'failed')::INT),
           avg((status = 'completed')::INT) FILTER (attempt = 1), max(ended_at) FILTER (status = 'failed')
    FROM steps WHERE status IN ('completed', 'failed') GROUP BY ALL";

/// DuckDB reads its own file, loaded beforehand from our export. Both sides write CSV to a file.
pub fn beside_duckdb(workspace: &Workspace, board: &mut Scoreboard) {
    let duckdb = match DuckDb::find() {
        Ok(duckdb) => duckdb,
        Err(reason) => return board.skip(&reason),
    };
    let project = workspace.project(Size::Large);
    let csv = project.root.join("steps.csv");
    let native = workspace.cached(&format!("{}.duckdb", workspace.runs(Size::Large)), |path| {
        project.command("export steps -o steps.csv").run();
        duckdb.job(&project, &[path.to_str().unwrap(), "CREATE TABLE steps AS FROM read_csv('steps.csv')"]).run();
    });
    let cases = [
        ("durations --format csv", durations_by("pipeline, step"), 5.0),
        ("durations --by type --format csv", durations_by("project_type"), 5.0),
        ("failures --format csv", FAILURES.to_owned(), 5.0),
        ("export steps", "COPY steps TO 'steps.csv'".to_owned(), 1.0),
    ];
    let forget_csv = move || _ = std::fs::remove_file(&csv);
    for (line, query, factor) in cases {
        let peer = duckdb.job(&project, &["-readonly", native.to_str().unwrap(), &query]).after(forget_csv.clone());
        let [theirs, ours] = medians([peer, project.command(line).printing("\n")], 5);
        board.row(line, &[ours]);
        board.faster_than("DuckDB", theirs, ours, factor);
    }
    forget_csv();
}
