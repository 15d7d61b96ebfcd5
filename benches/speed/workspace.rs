//! Scratch projects, and files that are kept from one benchmark to the next.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::measure::{Job, warm};

pub const SESSION: &str = "0b5e55ed-0000-4000-8000-000000000001";
pub const BINARY: &str = env!("CARGO_BIN_EXE_pipeline");
/// Under target/, as the system's temporary directory may be in memory, where a sync is free.
const STORAGE: &str = env!("CARGO_TARGET_TMPDIR");

pub struct Workspace {
    small: bool,
    cache: PathBuf,
    /// Also the home directory of every job.
    scratch: PathBuf,
}

impl Workspace {
    pub fn new(small: bool) -> Self {
        let storage = Path::new(STORAGE).join("speed");
        let cache = storage.join(cache_key());
        let scratch = storage.join("scratch");
        fs::create_dir_all(&cache).unwrap();
        let entries = fs::read_dir(&storage).unwrap().map(|entry| entry.unwrap().path());
        entries.filter(|path| *path != cache).for_each(|stale| fs::remove_dir_all(stale).unwrap());
        fs::create_dir(&scratch).unwrap();
        fs::write(scratch.join(".gitconfig"), "[user]\nname = Dev\nemail = dev@example.com\n[gc]\nauto = 0\n").unwrap();
        Self { small, cache, scratch }
    }

    /// A large number of runs or files, or a hundredth of it with `--small`.
    pub fn scaled(&self, count: usize) -> usize {
        if self.small { count / 100 } else { count }
    }

    /// A file that `make` writes once. It gets its name only when it is whole.
    pub fn cached(&self, name: &str, make: impl FnOnce(&Path)) -> PathBuf {
        let path = self.cache.join(name);
        if !path.exists() {
            eprintln!("(making {name})");
            let unfinished = self.scratch.join(name);
            make(&unfinished);
            // Otherwise it would be flushed while something is being timed.
            fs::File::open(&unfinished).unwrap().sync_all().unwrap();
            fs::rename(unfinished, &path).unwrap();
        }
        warm(&path);
        path
    }

    /// A repository of that many committed files, in which nothing has been recorded.
    pub fn repository(&self, files: usize) -> Project {
        let root = tempfile::Builder::new().prefix("project-").tempdir_in(&self.scratch).unwrap().keep();
        let project = Project { root, home: self.scratch.clone(), history: None };
        project.program("git", &["init", "-q", "-b", "main"]).run();
        project.write(".gitignore", ".claude/pipeline-state.json\n");
        for number in 0..files {
            project.write(&format!("src/{}/{number}.txt", number / 50), "some source\n");
        }
        project.commit();
        project
    }

    pub fn project(&self) -> Project {
        self.repository(20)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

/// Changes with the schema and the generator.
fn cache_key() -> String {
    let entries = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations")).unwrap();
    let mut migrations: Vec<_> = entries.map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect();
    migrations.sort();
    let mut hasher = DefaultHasher::new();
    (migrations, include_str!("history.rs")).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    home: PathBuf,
    history: Option<PathBuf>,
}

impl Project {
    /// One of the files that every repository has.
    pub const SOURCE: &str = "src/0/0.txt";

    pub fn with_history(self, database: &Path) -> Self {
        Self { history: Some(database.to_owned()), ..self }
    }

    pub fn write(&self, relative: &str, content: &str) {
        let path = self.root.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Gives `SOURCE` a content that it has not had before.
    pub fn edit(&self) {
        self.write(Self::SOURCE, &format!("version {}\n", fastrand::u64(..)));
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
        self.command("hook").input(&self.payload(event, fields))
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = json!(event);
        fields["session_id"] = json!(SESSION);
        fields["cwd"] = json!(self.root);
        fields["permission_mode"] = json!("default");
        fields["transcript_path"] = json!(self.home.join("transcript.jsonl"));
        fields.to_string()
    }

    fn job(&self, program: &str, arguments: &[&str], session: &str) -> Job {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.root).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", &self.home).env("CLAUDE_CODE_SESSION_ID", session);
        command.envs(self.history.iter().map(|history| ("PIPELINE_DB", history)));
        Job::new(command, &self.home)
    }
}
