//! `push` and `pull`, between clones of a bare repository on this disk.

mod clones;
mod history;
mod privacy;
mod remotes;
mod untrusted;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Call, Sandbox};

const SETTINGS: &str = "checks: [{type: tests_pass, name: unit, command: 'test ! -e \"$HOME/outage\"'}]
pipelines: {p: {steps: [{name: test}]}}
";

/// A bare repository with two commits, and a home directory in which git has no identity.
struct Team {
    sandbox: Sandbox,
    remote: PathBuf,
}

struct Member<'a> {
    team: &'a Team,
    root: PathBuf,
}

impl Team {
    fn new() -> Self {
        Self::with_hash("sha1")
    }

    fn with_hash(hash: &str) -> Self {
        let sandbox = Sandbox::plain();
        sandbox.git(&["init", "-q", "-b", "main", "--object-format", hash]);
        sandbox.configure(SETTINGS);
        sandbox.write(".gitignore", ".claude/pipeline-state.json\n");
        let team = Self { remote: sandbox.home.join("shop.git"), sandbox };
        let founder = team.member(&team.sandbox.root);
        founder.commit("app.js", "first\n");
        founder.commit("app.js", "second\n");
        founder.git(&["clone", "-q", "--bare", ".", "../shop.git"]);
        team
    }

    fn member(&self, root: &Path) -> Member<'_> {
        Member { team: self, root: root.to_owned() }
    }

    fn join(&self, name: &str) -> Member<'_> {
        self.join_with(name, &[])
    }

    fn join_with(&self, name: &str, flags: &[&str]) -> Member<'_> {
        let address = format!("file://{}", self.remote.display());
        let root = self.sandbox.home.join(name);
        self.sandbox.git(&[&["clone", "-q"], flags, &[&address, root.to_str().unwrap()]].concat());
        self.member(&root)
    }

    fn server(&self) -> Member<'_> {
        self.member(&self.remote)
    }

    fn refs(&self) -> Vec<String> {
        let listed = self.server().git(&["for-each-ref", "--format=%(refname)", "refs/pipeline/"]);
        listed.lines().map(str::to_owned).collect()
    }

    /// The runs in the last commit of the only ref.
    fn last_batch(&self) -> Vec<Value> {
        let [name] = &self.refs()[..] else { panic!("there is not one ref") };
        lines(&self.server().git(&["show", &format!("{name}:runs.jsonl")]))
    }

    /// While it lasts, the project's check fails on any content.
    fn set_outage(&self, is_on: bool) {
        let flag = self.sandbox.home.join("outage");
        if is_on { std::fs::write(flag, "") } else { std::fs::remove_file(flag) }.unwrap();
    }
}

impl Member<'_> {
    fn program(&self, program: &str, arguments: &[&str]) -> Call {
        self.team.sandbox.program(program, arguments).within(&self.root)
    }

    fn git(&self, arguments: &[&str]) -> String {
        self.program("git", arguments).ok().stdout.trim().to_owned()
    }

    fn call(&self, line: &str) -> Call {
        self.program("pipeline", &line.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.call(line).ok().stdout.trim().to_owned()
    }

    fn write(&self, name: &str, content: &str) {
        std::fs::write(self.root.join(name), content).unwrap();
    }

    fn commit(&self, name: &str, content: &str) {
        self.write(name, content);
        self.git(&["add", "-A"]);
        self.git(&["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-qm", "work"]);
    }

    fn install_hook(&self, path: &str, script: &str) {
        self.program("sh", &["-c", "cat > \"$0\" && chmod +x \"$0\"", path])
            .input(format!("#!/bin/sh\n{script}\n"))
            .ok();
    }

    /// Records a run whose only step has this name.
    fn record(&self, step: &str) {
        self.run(&format!("exec {step} -- true"));
    }

    /// One column of a query, sorted.
    fn column(&self, sql: &str) -> Vec<String> {
        let printed = self.program("pipeline", &["sql", "--format", "csv", sql]).ok().stdout;
        let mut values: Vec<_> = printed.lines().skip(1).map(str::to_owned).collect();
        values.sort();
        values
    }

    fn steps(&self) -> Vec<String> {
        self.column("SELECT step FROM steps")
    }
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
