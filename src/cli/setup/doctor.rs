//! `pipeline doctor`

use std::io::Write;
use std::process::ExitCode;

use anstyle::AnsiColor;

use crate::cli::Environment;
use crate::cli::environment::raw_variable;
use crate::cli::query::output::screen;
use crate::error::Result;
use crate::model::text::{count, printable};
use crate::model::wrap::fill;
use crate::setup::Installation;
use crate::setup::doctor::{self, Diagnosis, Level};

/// Check the installation, settings, skills and history, and say how to fix what is wrong
///
/// Runs none of your checks. Exits 1 if something is broken; warnings alone exit 0.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pipeline doctor")]
pub struct Args {}

pub fn run(environment: &Environment) -> Result<ExitCode> {
    let project = environment.project()?;
    let installation = Installation { project: &project, client: &environment.client };
    let tracker = environment.tracker()?;
    let history = environment.history_path_of(&project);
    let found = super::program_on_path("pipeline");
    let running = std::env::current_exe()?;
    // Printed as they come, since the last reads the whole database.
    let parts: [(&str, &dyn Fn() -> Vec<Diagnosis>); 8] = [
        ("binary", &|| doctor::binary(found.as_deref(), &running)),
        ("hook", &|| doctor::hook(installation)),
        ("settings", &|| doctor::settings(&project)),
        ("checks", &|| doctor::checks(&project, raw_variable)),
        ("skills", &|| doctor::skills(installation)),
        ("run file", &|| doctor::run_file(&tracker)),
        ("usage", &|| doctor::usage(&project, &environment.client, environment.home.as_deref())),
        ("history", &|| doctor::history(&history)),
    ];

    let mut out = anstream::stdout();
    let mut levels = Vec::new();
    for (subject, examine) in parts {
        for diagnosis in examine() {
            show(&mut out, subject, &diagnosis)?;
            levels.push(diagnosis.level);
        }
    }
    let [broken, warnings] =
        [Level::Broken, Level::Warning].map(|level| levels.iter().filter(|found| **found == level).count());
    writeln!(out, "\n{}, {}", count(broken, "problem"), count(warnings, "warning"))?;
    Ok(ExitCode::from(u8::from(broken > 0)))
}

/// The level and the subject, before each message.
const MARGIN: usize = 19;

fn show(out: &mut impl Write, subject: &str, diagnosis: &Diagnosis) -> Result<()> {
    let colour = match diagnosis.level {
        Level::Ok => AnsiColor::Green,
        Level::Warning => AnsiColor::Yellow,
        Level::Broken => AnsiColor::Red,
    }
    .on_default();
    let fix = diagnosis.fix.as_ref().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
    let room = screen().width.map_or(usize::MAX, usize::from).saturating_sub(MARGIN);
    let text = fill(&printable(&format!("{}{fix}", diagnosis.message)), room);
    let text = text.replace('\n', &format!("\n{:MARGIN$}", ""));
    Ok(writeln!(out, "{colour}{:<8}{colour:#} {subject:<9} {text}", diagnosis.level)?)
}
