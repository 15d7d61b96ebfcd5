//! Sharing ten new runs, and verifying a commit, after many runs have been shared and after few.

use std::fs;

use rusqlite::Connection;

use crate::measure::{Job, interleave};
use crate::workspace::{Project, Workspace};
use crate::{history, table};

const FEW: usize = 100;
const NEW_RUNS: usize = 10;

/// Two clones that have the same runs: one has pushed them, and the other has pulled them.
struct Team {
    writer: Project,
    reader: Project,
}

impl Team {
    fn new(workspace: &Workspace, runs: usize) -> Self {
        let writer = workspace.project();
        writer.write(".claude/pipeline/config.yaml", "checks: [{type: tests_pass, command: 'true'}]\n");
        writer.commit();
        let remote = writer.root.with_extension("git");
        let mut reader = writer.clone();
        reader.root.set_extension("reader");
        let [remote, reader_root] = [&remote, &reader.root].map(|path| path.to_str().unwrap());
        writer.program("git", &["clone", "-q", "--bare", ".", remote]).run();
        writer.program("git", &["remote", "add", "origin", remote]).run();
        writer.program("git", &["clone", "-q", remote, reader_root]).run();

        let database = writer.root.join(".git/pipeline/history.db");
        fs::create_dir_all(writer.root.join(".git/pipeline")).unwrap();
        fs::copy(history::database(workspace, runs), &database).unwrap();
        // Only runs that were recorded in a clone are pushed, and those have a snapshot for each result.
        let as_recorded_here = "UPDATE run SET imported = 0, epoch = 1;
            UPDATE check_result SET snapshot = printf('%016x%024x', run, 0), fingerprint = run, dirty = 1, check_hash = 1";
        Connection::open(&database).unwrap().execute_batch(as_recorded_here).unwrap();
        writer.command("check --record").run();
        writer.command("push").printing("runs sent").run();
        reader.command("pull").printing("runs added").run();
        Self { writer, reader }
    }

    fn push(&self) -> Job {
        let writer = self.writer.clone();
        self.writer.command("push").printing(" 10 runs sent").after(move || record_new_runs(&writer))
    }

    fn pull(&self) -> Job {
        self.reader.command("pull").run();
        let writer = self.writer.clone();
        self.reader.command("pull").printing(" 10 runs added").after(move || {
            record_new_runs(&writer);
            writer.command("push").run();
        })
    }

    fn verify(&self) -> Job {
        self.reader.command("verify")
    }
}

fn record_new_runs(project: &Project) {
    let mut job = project.command("exec build -- true");
    for _ in 0..NEW_RUNS {
        job.run();
    }
}

pub fn after_many_runs(workspace: &Workspace) -> Result<(), String> {
    let many = workspace.scaled(100_000);
    let teams = [many, FEW].map(|runs| Team::new(workspace, runs));
    let measure = |what: &str, job: fn(&Team) -> Job| {
        let work = format!("{what}, {} runs already shared", table::number(many));
        table::within(&work, &format!("{FEW} runs"), 2.0, interleave(teams.each_ref().map(job)));
    };
    measure("`push` of ten new runs", Team::push);
    measure("`pull` of ten new runs", Team::pull);
    measure("`verify`", Team::verify);
    Ok(())
}
