//! Times whole processes, interleaved with their peers, and prints each ratio beside its target.
//!
//! ```text
//! cargo bench                          everything
//! cargo bench -- hook duckdb           some sections
//! cargo bench -- --small               histories a hundredth of the size, to try the benchmark itself
//! cargo bench -- generate RUNS FILE    only write a seeded history
//! ```

mod history;
mod hook;
mod measure;
mod peers;
mod queries;
mod scoreboard;
mod storage;
mod workspace;
mod writes;

use std::process::ExitCode;

use pipeline_history::model::time::Timestamp;

use scoreboard::Scoreboard;
use workspace::Workspace;

type Section = fn(&Workspace, &mut Scoreboard);

const SECTIONS: &[(&str, Section)] = &[
    ("hook", hook::events),
    ("loops", hook::loops),
    ("gates", hook::gates),
    ("commands", writes::commands),
    ("writers", writes::contention),
    ("queries", queries::commands),
    ("views", queries::views),
    ("duckdb", queries::beside_duckdb),
    ("export", storage::exports),
    ("import", storage::imports),
    ("upkeep", storage::upkeep),
    // Last, because it works in this process, whose own peak memory is a floor under every child's.
    ("disk", storage::disk),
];

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (flags, words): (Vec<_>, Vec<_>) = arguments.iter().map(String::as_str).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs this too, without the flag.
    if !flags.contains(&"--bench") {
        return ExitCode::SUCCESS;
    }
    if let ["generate", runs, file] = words[..] {
        let runs = history::of_a_team(runs.parse().expect("a number of runs"), now());
        history::write(file.as_ref(), runs).expect("a new history");
        return ExitCode::SUCCESS;
    }
    let names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = words.iter().find(|word| !names.contains(word)) {
        eprintln!("error: there is no section \"{unknown}\"\n  sections: {}", names.join(", "));
        return ExitCode::from(2);
    }

    let sizes = if flags.contains(&"--small") { [100, 1_000, 10_000] } else { [100, 100_000, 1_000_000] };
    let workspace = Workspace::new(sizes);
    let mut board = Scoreboard::new(sizes);
    for (name, section) in SECTIONS.iter().filter(|(name, _)| words.is_empty() || words.contains(name)) {
        board.section(name);
        section(&workspace, &mut board);
    }
    board.sum_up();
    ExitCode::SUCCESS
}

fn now() -> Timestamp {
    Timestamp(chrono::Utc::now().timestamp_millis())
}
