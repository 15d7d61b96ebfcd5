//! A scratch project with a throwaway home, in which the binary runs with a cleared environment.

use std::ffi::OsString;
use std::io::Write;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use pipeline_history::model::text::with_slashes;
use pipeline_history::os;
use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_pipeline");
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Names a `pipeline` to test in place of this build's, such as one that a wheel has installed.
pub const GIVEN_BINARY: &str = "PIPELINE_TEST_BINARY";

/// The program under test.
pub fn binary() -> &'static str {
    static GIVEN: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| env::var_os(GIVEN_BINARY).map(|path| os::real_path(path).unwrap()));
    GIVEN.as_ref().map_or(BINARY, |path| path.to_str().unwrap())
}

/// The program's directory, then those of git, bash and the like. Only Linux has them in one place on every machine.
fn search_path() -> OsString {
    let system = if cfg!(target_os = "linux") { SYSTEM_PATH.into() } else { env::var_os("PATH").unwrap() };
    let ours = Path::new(binary()).parent().unwrap().to_owned();
    env::join_paths([ours].into_iter().chain(env::split_paths(&system))).unwrap()
}

pub struct Sandbox {
    _directory: tempfile::TempDir,
    pub home: PathBuf,
    /// Its name has a space in it, so that every test covers that.
    pub root: PathBuf,
}

impl Sandbox {
    /// A project outside git.
    pub fn plain() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let home = os::real_path(directory.path()).unwrap();
        let root = home.join("my project");
        fs::create_dir(&root).unwrap();
        Self { _directory: directory, home, root }
    }

    /// A git repository on `main` with one commit.
    pub fn new() -> Self {
        let sandbox = Self::plain();
        fs::write(sandbox.home.join(".gitconfig"), "[user]\n\tname = Dev\n\temail = dev@example.com\n").unwrap();
        sandbox.git(&["init", "-q", "-b", "main"]);
        sandbox.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// The text as it would be on any machine, for a snapshot.
    pub fn without_home(&self, text: &str) -> String {
        text.replace(MAIN_SEPARATOR, "/").replace(&with_slashes(&self.home), "~")
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn configure(&self, yaml: &str) {
        self.write(".claude/pipeline/config.yaml", yaml);
    }

    /// Any program, in the project, with `pipeline` on its PATH.
    pub fn program(&self, program: &str, arguments: &[&str]) -> Call {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.root)
            .env_clear()
            .envs(os::SYSTEM_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .env("HOME", &self.home)
            .env("PATH", search_path())
            .env("TZ", "UTC");
        Call { command, input: Vec::new() }
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        self.program("git", arguments).ok().stdout.trim().to_owned()
    }

    pub fn pipeline(&self, arguments: &[&str]) -> Call {
        self.program(binary(), arguments)
    }

    /// `pipeline hook`, given a payload with the usual fields and `extra`.
    pub fn hook(&self, event: &str, session: &str, extra: Value) -> Call {
        let mut payload = json!({"hook_event_name": event, "session_id": session, "cwd": self.root});
        payload.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
        self.pipeline(&["hook"]).input(payload.to_string())
    }

    pub fn database(&self) -> PathBuf {
        pipeline_history::workspace::Project::locate(&self.root, Some(&self.home)).history_path()
    }
}

pub struct Call {
    pub command: Command,
    input: Vec<u8>,
}

impl Call {
    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// As the agent of that session would run it.
    pub fn session(self, id: &str) -> Self {
        self.env("CLAUDE_CODE_SESSION_ID", id)
    }

    /// With the clock stopped at an RFC 3339 time.
    pub fn at(self, time: &str) -> Self {
        self.env("PIPELINE_TEST_NOW", time)
    }

    pub fn within(mut self, directory: impl AsRef<Path>) -> Self {
        self.command.current_dir(directory);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    pub fn run(mut self) -> Finished {
        let mut child =
            self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // The program may exit without reading.
        let feeder = std::thread::spawn(move || drop(stdin.write_all(&self.input)));
        let output = child.wait_with_output().unwrap();
        feeder.join().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Finished { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Finished {
        let shown = format!("{:?}", self.command.get_args().collect::<Vec<_>>());
        let finished = self.run();
        assert_eq!(finished.code, Some(code), "{shown}: {finished:#?}");
        finished
    }

    #[track_caller]
    pub fn ok(self) -> Finished {
        self.exits(0)
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Stdout as JSON; null if it is empty.
    #[track_caller]
    pub fn json(&self) -> Value {
        if self.stdout.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
        }
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
