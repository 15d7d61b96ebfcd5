//! Timing a process from its start to its end.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// Rounds go on for this long, within these bounds on their number.
const BUDGET: Duration = Duration::from_secs(2);
const FEWEST_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 200;

/// A command, what has to happen before each run of it, and what each run has to print.
pub struct Job {
    command: Command,
    /// Holds its standard streams.
    files: tempfile::TempDir,
    preparation: Box<dyn FnMut()>,
    expected: Option<&'static str>,
}

impl Job {
    pub fn new(command: Command, scratch: &Path) -> Self {
        let files = tempfile::tempdir_in(scratch).unwrap();
        Self { command, files, preparation: Box::new(|| ()), expected: None }.input("")
    }

    pub fn input(self, text: &str) -> Self {
        fs::write(self.file("stdin"), text).unwrap();
        self
    }

    /// The preparation is not timed.
    pub fn after(self, preparation: impl FnMut() + 'static) -> Self {
        Self { preparation: Box::new(preparation), ..self }
    }

    /// The start of its output must have this text. The empty text stands for no output at all.
    pub fn printing(self, text: &'static str) -> Self {
        Self { expected: Some(text), ..self }
    }

    /// Runs it once, and panics unless it succeeded and printed what it should.
    pub fn run(&mut self) -> Duration {
        self.run_watched(|_| ())
    }

    /// Runs it once for its peak memory in megabytes, which is known only on Linux.
    pub fn peak_memory(&mut self) -> Option<usize> {
        let mut peak = None;
        self.run_watched(|child| {
            while child.try_wait().unwrap().is_none() {
                peak = peak.max(peak_so_far(child));
                std::thread::sleep(Duration::from_millis(2));
            }
        });
        peak
    }

    /// The start of what the last run printed.
    pub fn output(&self) -> String {
        self.start_of("stdout")
    }

    fn run_watched(&mut self, watch: impl FnOnce(&mut Child)) -> Duration {
        (self.preparation)();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| {
            // Some file systems flush a truncated file when it is closed, which would count as the job's time.
            let _ = fs::remove_file(self.file(name));
            File::create_new(self.file(name)).unwrap()
        });
        let stdin = File::open(self.file("stdin")).unwrap();
        self.command.stdin(stdin).stdout(stdout).stderr(stderr);

        let start = Instant::now();
        let mut child = self.command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", self.command));
        watch(&mut child);
        let status = child.wait().unwrap();
        let time = start.elapsed();

        let output = self.output();
        let as_expected =
            self.expected.is_none_or(|text| output.contains(text) && text.is_empty() == output.is_empty());
        let failure = format!("{:?} was to print {:?}", self.command, self.expected);
        assert!(status.success() && as_expected, "{failure}\n{status}\n{output}{}", self.start_of("stderr"));
        time
    }

    fn file(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    fn start_of(&self, name: &str) -> String {
        let mut bytes = Vec::new();
        File::open(self.file(name)).unwrap().take(1 << 14).read_to_end(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

fn peak_so_far(child: &Child) -> Option<usize> {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let kibibytes: usize = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024 / 1_000_000)
}

/// Runs the jobs in turn, round after round, and gives each one's median time.
pub fn interleave<const N: usize>(mut jobs: [Job; N]) -> [Duration; N] {
    let start = Instant::now();
    let mut rounds = Vec::new();
    while rounds.len() < FEWEST_ROUNDS || (rounds.len() < MOST_ROUNDS && start.elapsed() < BUDGET) {
        rounds.push(jobs.each_mut().map(Job::run));
    }
    std::array::from_fn(|job| percentile(rounds.iter().map(|round| round[job]).collect(), 50))
}

pub fn percentile(mut times: Vec<Duration>, rank: usize) -> Duration {
    times.sort();
    times[times.len() * rank / 100]
}

/// Brings a file into the page cache.
pub fn warm(path: &Path) {
    std::io::copy(&mut std::io::BufReader::new(File::open(path).unwrap()), &mut std::io::sink()).unwrap();
}
