//! Writing a whole history at once, and many small changes at the same time.

use std::time::Duration;
use std::{fs, thread};

use crate::measure::{Job, interleave, percentile};
use crate::workspace::{Project, Workspace};
use crate::{history, table};

const WRITERS: usize = 32;
const TRANSITIONS: usize = 100;

/// Imports that many runs, each time into a new history.
fn import_job(workspace: &Workspace, runs: usize) -> Job {
    let file = history::export_file(workspace, runs);
    let project = workspace.project();
    let database = project.root.with_extension("db");
    let job = project.with_history(&database).pipeline(&["import", file.to_str().unwrap()]);
    job.printing("runs added").after(move || {
        let _ = fs::remove_file(&database);
    })
}

pub fn import(workspace: &Workspace) -> Result<(), String> {
    let runs = workspace.scaled(100_000);
    let work = format!("`import`, {} runs", table::number(runs));
    let times = interleave([runs, runs / 10].map(|runs| import_job(workspace, runs)));
    let rate = (runs as f64 / times[0].as_secs_f64()) as usize;
    table::row(&work, "", "10,000 runs a second", &format!("{} a second", table::number(rate)), rate >= 10_000);
    table::within(&work, "a tenth as many", 12.0, times);
    let peak =
        import_job(workspace, runs).peak_memory().ok_or("peak memory is read from /proc, which only Linux has")?;
    table::row(&work, "", "under 100 MB", &format!("{peak} MB"), peak < 100);
    Ok(())
}

/// Each writer has a session and a run of its own, in one work tree.
fn write_transitions(project: &Project, writer: usize) -> Vec<Duration> {
    let session = format!("writer-{writer}");
    project.command_in(&session, "start").run();
    let mut jobs = ["step start validation", "step complete validation"].map(|line| project.command_in(&session, line));
    (0..TRANSITIONS).map(|index| jobs[index % 2].run()).collect()
}

pub fn writers(workspace: &Workspace) -> Result<(), String> {
    let project = &workspace.project();
    let times = thread::scope(|scope| {
        let writers: Vec<_> =
            (0..WRITERS).map(|writer| scope.spawn(move || write_transitions(project, writer))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let p99 = percentile(times, 99);

    let sql = "SELECT count(*) FROM events WHERE event IN ('step_started', 'step_completed')";
    let mut count = project.pipeline(&["sql", "--format", "csv", sql]);
    count.run();
    let recorded: usize = count.output().lines().last().unwrap().parse().unwrap();
    let lost = (WRITERS * TRANSITIONS).saturating_sub(recorded);

    let work = format!("{WRITERS} writers, {TRANSITIONS} transitions each");
    let met = lost == 0 && p99 <= Duration::from_millis(150);
    table::row(&work, "", "none lost, p99 at most 150 ms", &format!("{lost} lost, p99 {p99:.0?}"), met);
    Ok(())
}
