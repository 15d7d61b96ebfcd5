//! Timing one process, from its start to its end.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// Fewer than the tasks of the shortest list, so that a loop never runs out.
const MOST_ROUNDS: usize = 150;
const BUDGET: Duration = Duration::from_millis(1000);
/// The machine's speed can change from one second to the next, so even work that takes many is timed this often.
pub const FEWEST_ROUNDS: usize = 3;

#[derive(Clone, Copy)]
pub struct Sample {
    pub time: Duration,
    pub peak_mb: f64,
}

impl Sample {
    pub fn over(self, other: Self) -> f64 {
        self.time.div_duration_f64(other.time)
    }
}

/// A command, what has to happen before each run of it, and what each run has to print.
pub struct Job {
    command: Command,
    /// Holds its standard streams.
    files: tempfile::TempDir,
    before: Option<Box<dyn FnMut()>>,
    expected: Option<&'static str>,
    discard: bool,
}

impl Job {
    pub fn new(command: Command, scratch: &Path) -> Self {
        let job = Self {
            command,
            files: tempfile::tempdir_in(scratch).unwrap(),
            before: None,
            expected: None,
            discard: false,
        };
        job.input("")
    }

    pub fn input(self, text: &str) -> Self {
        std::fs::write(self.file("stdin"), text).unwrap();
        self
    }

    /// Not timed.
    pub fn after(self, preparation: impl FnMut() + 'static) -> Self {
        Self { before: Some(Box::new(preparation)), ..self }
    }

    /// Its output starts with a stretch that has this text. The empty text stands for no output at all.
    pub fn printing(self, text: &'static str) -> Self {
        Self { expected: Some(text), ..self }
    }

    /// For output of gigabytes, which would time the disk.
    pub fn discarding_output(self) -> Self {
        Self { discard: true, ..self }
    }

    /// Runs it once, and panics unless it did what is claimed of it.
    pub fn run(&mut self) -> Sample {
        self.before.iter_mut().for_each(|before| before());
        let stdin = File::open(self.file("stdin")).unwrap();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| {
            // Some file systems flush a file that was truncated when it is closed, which would count as the job's time.
            let _ = std::fs::remove_file(self.file(name));
            File::create_new(self.file(name)).unwrap()
        });
        self.command.stdin(stdin).stdout(if self.discard { Stdio::null() } else { stdout.into() }).stderr(stderr);
        let start = Instant::now();
        let child = self.command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", self.command.get_program()));
        let (code, peak_mb) = reap(child);
        let time = start.elapsed();

        let output = self.output();
        let as_expected =
            self.expected.is_none_or(|text| output.contains(text) && text.is_empty() == output.is_empty());
        assert!(
            code == Some(0) && as_expected,
            "{:?} {:?} exited {code:?}, and was to print {:?}\n{}\n{output}{}",
            self.command.get_program(),
            self.command.get_args(),
            self.expected,
            head(&self.file("stdin")),
            head(&self.file("stderr")),
        );
        Sample { time, peak_mb }
    }

    /// The start of what the last run printed.
    pub fn output(&self) -> String {
        head(&self.file("stdout"))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }
}

fn head(path: &Path) -> String {
    let mut bytes = Vec::new();
    File::open(path).unwrap().take(1 << 14).read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Waits for the exit status and the peak memory, which the standard library does not give.
fn reap(child: Child) -> (Option<i32>, f64) {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, both pointers are to locals, and nothing else waits for this child.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage) > 0);
        usage
    };
    let bytes = usage.ru_maxrss * if cfg!(target_os = "macos") { 1 } else { 1024 };
    (libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)), bytes as f64 / 1e6)
}

/// Runs the jobs in turn, round after round, and gives each one's median time and highest peak.
pub fn interleave<const N: usize>(mut jobs: [Job; N]) -> [Sample; N] {
    let warm_up = jobs.each_mut().map(Job::run);
    if warm_up.iter().map(|sample| sample.time).sum::<Duration>() < BUDGET {
        return medians(jobs, 5);
    }
    // Beside work this long a cold start is nothing, so the first round counts.
    let later = (1..FEWEST_ROUNDS).map(|_| jobs.each_mut().map(Job::run));
    median_of_each(&later.chain([warm_up]).collect::<Vec<_>>())
}

/// The same without a warm-up, and for at least `fewest` rounds however long they take.
pub fn medians<const N: usize>(mut jobs: [Job; N], fewest: usize) -> [Sample; N] {
    let (start, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < fewest || (rounds.len() < MOST_ROUNDS && start.elapsed() < BUDGET) {
        rounds.push(jobs.each_mut().map(Job::run));
    }
    median_of_each(&rounds)
}

pub fn median_of_each<const N: usize>(rounds: &[[Sample; N]]) -> [Sample; N] {
    std::array::from_fn(|job| percentile(rounds.iter().map(|round| round[job]).collect(), 50))
}

/// Brings a file into the page cache. Some machines drop what has lain unused for a minute.
pub fn warm(path: &Path) {
    std::io::copy(&mut BufReader::with_capacity(1 << 18, File::open(path).unwrap()), &mut std::io::sink()).unwrap();
}

pub fn percentile(mut samples: Vec<Sample>, rank: usize) -> Sample {
    samples.sort_by_key(|sample| sample.time);
    let peak_mb = samples.iter().map(|sample| sample.peak_mb).fold(0.0, f64::max);
    Sample { time: samples[(samples.len() * rank / 100).min(samples.len() - 1)].time, peak_mb }
}
