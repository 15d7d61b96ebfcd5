//! Commands that act on the current run, alone and under contention.

use std::thread;
use std::time::Duration;

use crate::measure::{Job, Sample, interleave, percentile};
use crate::peers;
use crate::scoreboard::{Goal, Scoreboard, milliseconds};
use crate::workspace::{Project, Size, Workspace};

const WRITERS: usize = 32;
const TRANSITIONS: usize = 100;
/// Between the writes of a busy session, and of a crowd of them.
pub const BUSY: Duration = Duration::from_secs(2);
pub const CROWDED: Duration = Duration::from_millis(200);

/// `line`, each time on a new run that `preparation` has been applied to.
fn on_new_run(project: &Project, preparation: &[&str], line: &str) -> Job {
    project.command("init").run();
    let mut jobs: Vec<_> = ["start"].iter().chain(preparation).map(|line| project.command(line)).collect();
    project.command(line).after(move || jobs.iter_mut().for_each(|job| _ = job.run()))
}

pub fn commands(workspace: &Workspace, board: &mut Scoreboard) {
    let complete = |project| on_new_run(&project, &["step start validation"], "step complete validation");
    match peers::jq_complete(workspace) {
        Err(reason) => board.skip(&reason),
        Ok(peer) => {
            let (theirs, ours) = workspace.beside(peer, complete);
            board.row("step complete", &ours);
            board.faster_than("flock, jq, sync and mv", theirs, ours[0], 2.0);
            board.flat(ours);
            board.memory(&ours, 10.0);
        }
    }

    let others: [(&[&str], &str); 9] = [
        (&[], "start --type api"),
        (&[], "step start validation"),
        (&[], "step fail validation --error broken --code E1"),
        (&[], "step skip validation"),
        (&[], "exec validation -- true"),
        (&["step start validation"], "status"),
        (&[], "cancel"),
        (&["pause"], "resume"),
        (&["step start validation"], "db path"),
    ];
    for (preparation, line) in others {
        let ours = workspace.at_each_size(|project| on_new_run(&project, preparation, line));
        board.row(line, &ours);
        board.flat(ours);
    }
    let ours = workspace.at_each_size(|project| {
        ["start", "pause"].iter().for_each(|line| _ = project.command(line).run());
        let mut resume = project.command("resume");
        project.command("pause").after(move || _ = resume.run())
    });
    board.row("pause", &ours);
    board.flat(ours);

    let project = workspace.new_project();
    project
        .configure("pipelines:\n  build:\n    steps: [{ name: test, checks: [{ type: file_exists, path: src }] }]\n");
    let mut remove = project.command("init --remove");
    let install = project.command("init --skills").after(move || _ = remove.run());
    board.row("init --skills", &interleave([install]));
    for line in ["check test", "completions bash", "--help", "demo"] {
        board.row(line, &interleave([project.command(line)]));
    }
}

/// Each writer has a session and a run of its own, in one work tree.
fn crowd(project: &Project, name: &str) -> Vec<Sample> {
    let writer = |number: usize| {
        let session = format!("{name}-{number}");
        project.command_in(&session, "start").run();
        let mut jobs =
            ["start", "complete"].map(|verb| project.command_in(&session, &format!("step {verb} validation")));
        (0..TRANSITIONS).map(|turn| jobs[turn % 2].run()).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let writers: Vec<_> = (0..WRITERS).map(|number| scope.spawn(move || writer(number))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    })
}

pub fn contention(workspace: &Workspace, board: &mut Scoreboard) {
    // One stall of the machine holds up all 32 at once, which is a whole percent of the samples.
    let projects = [(); 3].map(|()| workspace.new_project());
    let slow = percentile(projects.iter().map(|project| percentile(crowd(project, "writer"), 99)).collect(), 50);
    board.row("32 writers x 100 transitions, p99, the median of three", &[slow]);
    board.target("p99", milliseconds(slow), " ms", Goal::AtMost(150.0));
    let count = |project: &Project| {
        let mut count =
            project.pipeline(&["sql", "--format", "csv", "SELECT count(*) FROM events WHERE step NOT NULL"]);
        count.run();
        count.output().lines().last().unwrap().parse::<f64>().unwrap()
    };
    let recorded = projects.iter().map(count).fold(f64::MAX, f64::min);
    board.target("transitions recorded", recorded, "", Goal::AtLeast((WRITERS * TRANSITIONS) as f64));

    let project = workspace.project(Size::Large);
    let (_, longest) = with_a_writer_beside(&project, "export history -o history.jsonl", CROWDED);
    std::fs::remove_file(project.root.join("history.jsonl")).unwrap();
    held_up(board, "export", longest);
}

/// Runs a long command while a session goes on recording. Returns the command's sample and the slowest write's.
pub fn with_a_writer_beside(project: &Project, line: &str, pause: Duration) -> (Sample, Sample) {
    project.command("start").run();
    beside(project, line, &["step start validation", "step complete validation"], pause)
}

/// Runs a long command, and meanwhile the others in turn. Returns its sample and the slowest of theirs.
pub fn beside(project: &Project, line: &str, others: &[&str], pause: Duration) -> (Sample, Sample) {
    thread::scope(|scope| {
        let long = scope.spawn(|| project.command(line).run());
        let mut jobs: Vec<_> = others.iter().map(|line| project.command(line)).collect();
        let mut samples = Vec::new();
        while samples.is_empty() || !long.is_finished() {
            samples.push(jobs[samples.len() % others.len()].run());
            thread::sleep(pause);
        }
        (long.join().unwrap(), percentile(samples, 100))
    })
}

pub fn held_up(board: &mut Scoreboard, by: &str, longest: Sample) {
    board.row(&format!("the slowest write during the largest {by}"), &[longest]);
    board.target("time", milliseconds(longest), " ms", Goal::AtMost(1000.0));
}
