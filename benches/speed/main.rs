//! Times whole processes, interleaved with their peers, and prints the table of docs/performance.md.
//!
//! ```text
//! cargo bench                  everything
//! cargo bench -- hook export   some sections
//! cargo bench -- --small       a hundredth of the runs and files, to try the benchmark itself
//! ```

mod checks;
mod history;
mod hook;
mod measure;
mod peers;
mod queries;
mod sharing;
mod table;
mod usage;
mod workspace;
mod writes;

use std::process::ExitCode;

use workspace::Workspace;

/// Prints its rows, or says which peer is missing.
type Section = fn(&Workspace) -> Result<(), String>;

const SECTIONS: &[(&str, Section)] = &[
    ("hook", hook::beside_jq),
    ("idle", hook::nothing_to_do),
    ("gate", checks::gate),
    ("parallel", checks::parallel),
    ("snapshot", checks::snapshot),
    ("usage", usage::beside_ccusage),
    ("transcript", usage::long_transcript),
    ("queries", queries::statistics),
    ("agreement", queries::agreement),
    ("report", queries::report),
    ("export", queries::export),
    ("import", writes::import),
    ("sharing", sharing::after_many_runs),
    ("scale", hook::at_a_million_runs),
    ("writers", writes::writers),
];

fn main() -> ExitCode {
    let (flags, chosen): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    let has_flag = |name: &str| flags.iter().any(|flag| flag == name);
    // `cargo test --all-targets` runs this too, without the flag.
    if !has_flag("--bench") {
        return ExitCode::SUCCESS;
    }
    let names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = chosen.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("error: there is no section \"{unknown}\"\n  sections: {}", names.join(", "));
        return ExitCode::from(2);
    }

    let workspace = Workspace::new(has_flag("--small"));
    let mut status = ExitCode::SUCCESS;
    table::print_heading();
    for (name, section) in SECTIONS {
        let is_chosen = chosen.is_empty() || chosen.iter().any(|word| word == name);
        if is_chosen && let Err(reason) = section(&workspace) {
            eprintln!("error: \"{name}\" was not measured: {reason}");
            status = ExitCode::FAILURE;
        }
    }
    status
}
