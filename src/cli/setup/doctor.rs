//! `pipeline doctor`

use std::io::Write;
use std::process::ExitCode;

use anstyle::AnsiColor;

use crate::cli::Environment;
use crate::error::Result;
use crate::model::text::{count, printable};
use crate::setup::Places;
use crate::setup::doctor::{self, Finding, Level};

/// Check the installation, settings, skills and history, and say how to fix what is wrong
///
/// Runs none of your checks. Exits 1 if something is broken; warnings alone exit 0.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pipeline doctor")]
pub struct Args {}

pub fn run(environment: &Environment) -> Result<ExitCode> {
    let project = environment.project()?;
    let places = Places { project: &project, claude_config: environment.claude_config.as_deref() };
    let tracker = environment.tracker()?;
    let history = environment.history_path_of(&project);
    let (found, running) = (super::program_on_path("pipeline"), std::env::current_exe()?);
    // Printed as they come, since the last reads the whole database.
    let parts: [(&str, &dyn Fn() -> Vec<Finding>); 6] = [
        ("binary", &|| doctor::binary(found.as_deref(), &running)),
        ("hook", &|| doctor::hook(places)),
        ("settings", &|| doctor::settings(&project)),
        ("skills", &|| doctor::skills(places)),
        ("run file", &|| doctor::run_file(&tracker)),
        ("history", &|| doctor::history(&history)),
    ];

    let (mut out, mut levels) = (anstream::stdout(), Vec::new());
    for (subject, examine) in parts {
        for finding in examine() {
            show(&mut out, subject, &finding)?;
            levels.push(finding.level);
        }
    }
    let [broken, warnings] =
        [Level::Broken, Level::Warning].map(|level| levels.iter().filter(|found| **found == level).count());
    writeln!(out, "\n{}, {}", count(broken, "problem"), count(warnings, "warning"))?;
    Ok(ExitCode::from(u8::from(broken > 0)))
}

fn show(out: &mut impl Write, subject: &str, finding: &Finding) -> Result<()> {
    let colour = match finding.level {
        Level::Ok => AnsiColor::Green,
        Level::Warning => AnsiColor::Yellow,
        Level::Broken => AnsiColor::Red,
    }
    .on_default();
    let fix = finding.fix.as_ref().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
    let text = printable(&format!("{}{fix}", finding.message)).replace('\n', &format!("\n{:19}", ""));
    Ok(writeln!(out, "{colour}{:<8}{colour:#} {subject:<9} {text}", finding.level)?)
}
