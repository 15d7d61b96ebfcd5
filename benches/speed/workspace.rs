//! The generated histories, and scratch projects that use them.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pipeline_history::model::id::Fingerprint;
use pipeline_history::model::time::Millis;
use serde_json::{Value, json};

use crate::measure::{Job, Sample, interleave, warm};

pub const SESSION: &str = "0b5e55ed-0000-4000-8000-000000000001";
const BINARY: &str = env!("CARGO_BIN_EXE_pipeline");
/// Under target/, as the system's temporary directory may be in memory, where a sync is free.
const STORAGE: &str = env!("CARGO_TARGET_TMPDIR");

/// Which of the three histories.
#[derive(Clone, Copy)]
pub enum Size {
    Small,
    Medium,
    Large,
}

pub const SIZES: [Size; 3] = [Size::Small, Size::Medium, Size::Large];

pub struct Workspace {
    sizes: [usize; 3],
    cache: PathBuf,
    scratch: PathBuf,
    /// The copies that jobs use and may write to.
    histories: [OnceCell<PathBuf>; 3],
}

impl Workspace {
    pub fn new(sizes: [usize; 3]) -> Self {
        let home = Path::new(STORAGE).join("speed");
        let (cache, scratch) = (home.join(cache_key()), home.join("scratch"));
        let entries = fs::read_dir(&home).into_iter().flatten().map(|entry| entry.unwrap().path());
        entries.filter(|path| *path != cache).for_each(|stale| fs::remove_dir_all(stale).unwrap());
        [&cache, &scratch].iter().for_each(|directory| fs::create_dir_all(directory).unwrap());
        fs::write(scratch.join(".gitconfig"), "[user]\nname = Dev\nemail = dev@example.com\n[gc]\nauto = 0\n").unwrap();
        Self { sizes, cache, scratch, histories: Default::default() }
    }

    pub fn runs(&self, size: Size) -> usize {
        self.sizes[size as usize]
    }

    /// A file that is kept between benchmarks. It gets its name only once it is whole.
    pub fn cached(&self, name: &str, make: impl FnOnce(&Path)) -> PathBuf {
        let (path, unfinished) = (self.cache.join(name), self.scratch.join(name));
        if !path.exists() {
            eprintln!("(making {name})");
            make(&unfinished);
            fs::rename(unfinished, &path).unwrap();
        }
        path
    }

    fn history(&self, size: Size) -> &Path {
        self.histories[size as usize].get_or_init(|| {
            let runs = self.runs(size).to_string();
            // In another process, so that this one stays small.
            let original = self.cached(&format!("{runs}.db"), |path| {
                let mut generator = Command::new(std::env::current_exe().unwrap());
                assert!(generator.args(["--bench", "generate", &runs]).arg(path).status().unwrap().success());
            });
            let copy = self.scratch.join(format!("copy-of-{runs}.db"));
            fs::copy(original, &copy).unwrap();
            // Otherwise the first write that is timed would pay for flushing it.
            fs::File::open(&copy).unwrap().sync_all().unwrap();
            copy
        })
    }

    /// A small repository whose history has this size.
    pub fn project(&self, size: Size) -> Project {
        warm(self.history(size));
        Project { history: Some(self.history(size).to_owned()), ..self.new_project() }
    }

    /// A small repository in which nothing has been recorded.
    pub fn new_project(&self) -> Project {
        let root = tempfile::Builder::new().prefix("project-").tempdir_in(&self.scratch).unwrap().keep();
        let project = Project { root, home: self.scratch.clone(), history: None };
        project.program("git", &["init", "-q", "-b", "main"]).run();
        project.write(".gitignore", ".claude/pipeline-state.json\n");
        (0..20).for_each(|number| project.write(&format!("src/module_{number}.txt"), "some source\n"));
        project.commit();
        project
    }

    /// Times the job that `case` sets up, on each size of history.
    pub fn at_each_size(&self, case: impl Fn(Project) -> Job) -> [Sample; 3] {
        interleave(SIZES.map(|size| case(self.project(size))))
    }

    /// The same, interleaved with a peer.
    pub fn beside(&self, peer: Job, case: impl Fn(Project) -> Job) -> (Sample, [Sample; 3]) {
        let [small, medium, large] = SIZES.map(|size| case(self.project(size)));
        let [theirs, ours @ ..] = interleave([peer, small, medium, large]);
        (theirs, ours)
    }

    /// The least that any process costs.
    pub fn empty_process(&self) -> Job {
        let program = ["/bin/true", "/usr/bin/true"].into_iter().find(|path| Path::new(path).exists()).unwrap();
        self.new_project().program(program, &[])
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

/// Changes with the schema, the generator and the week, since queries such as `--since 30d` need recent runs.
fn cache_key() -> String {
    let migrations = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations")).unwrap();
    let mut parts: Vec<_> = migrations.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    parts.sort();
    parts.extend([include_str!("history.rs").to_owned(), (crate::now().0 / (7 * Millis::DAY.0)).to_string()]);
    Fingerprint::of(parts.concat().as_bytes()).to_string()
}

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    home: PathBuf,
    history: Option<PathBuf>,
}

impl Project {
    pub fn write(&self, relative: &str, content: &str) {
        let path = self.root.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn configure(&self, yaml: &str) {
        self.write(".claude/pipeline/config.yaml", yaml);
    }

    pub fn commit(&self) {
        self.program("git", &["add", "-A"]).run();
        self.program("git", &["commit", "-q", "-m", "work"]).run();
    }

    pub fn program(&self, program: &str, arguments: &[&str]) -> Job {
        self.job(program, arguments, SESSION)
    }

    pub fn pipeline(&self, arguments: &[&str]) -> Job {
        self.program(BINARY, arguments)
    }

    /// `pipeline` with arguments that hold no spaces.
    pub fn command(&self, line: &str) -> Job {
        self.command_in(SESSION, line)
    }

    pub fn command_in(&self, session: &str, line: &str) -> Job {
        self.job(BINARY, &line.split(' ').collect::<Vec<_>>(), session)
    }

    pub fn hook(&self, event: &str, fields: Value) -> Job {
        let mut payload = json!({
            "hook_event_name": event, "session_id": SESSION, "cwd": self.root, "permission_mode": "default",
            "transcript_path": self.home.join("transcript.jsonl"),
        });
        payload.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap_or_default());
        self.command("hook").input(&payload.to_string())
    }

    /// Makes the transcript that payloads name a gigabyte long, without using the space.
    pub fn lengthen_transcript(&self) {
        fs::File::create(self.home.join("transcript.jsonl")).unwrap().set_len(1 << 30).unwrap();
    }

    fn job(&self, program: &str, arguments: &[&str], session: &str) -> Job {
        let inherited = std::env::var("PATH").unwrap_or_default();
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.root).env_clear();
        command.env("PATH", format!("{}:{inherited}", Path::new(BINARY).parent().unwrap().display()));
        command.env("HOME", &self.home).env("CLAUDE_CODE_SESSION_ID", session);
        command.envs(self.history.iter().map(|history| ("PIPELINE_DB", history)));
        Job::new(command, &self.home)
    }
}
