//! Printing measurements, and holding them to their targets.

use crate::measure::Sample;

#[derive(Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
}

pub struct Scoreboard {
    sizes: [usize; 3],
    /// The row that the next target is about.
    subject: String,
    met: usize,
    missed: Vec<String>,
    skipped: Vec<String>,
}

impl Scoreboard {
    pub fn new(sizes: [usize; 3]) -> Self {
        Self { sizes, subject: String::new(), met: 0, missed: Vec::new(), skipped: Vec::new() }
    }

    pub fn section(&mut self, name: &str) {
        self.subject = name.to_owned();
        let sizes: String = self.sizes.iter().map(|size| format!("{:>14}", format!("{size} runs"))).collect();
        println!("\n{:<58}{sizes}{:>11}", format!("== {name}"), "peak");
    }

    /// Samples at each size of history, or a single one.
    pub fn row(&mut self, subject: &str, samples: &[Sample]) {
        let times: String = samples.iter().map(|sample| format!("{:>11.2} ms", milliseconds(*sample))).collect();
        println!("{subject:<58}{times:>42}{:>8.1} MB", peak_mb(samples));
        self.subject = subject.to_owned();
    }

    pub fn target(&mut self, what: &str, value: f64, unit: &str, goal: Goal) {
        let (met, target) = match goal {
            Goal::AtMost(limit) => (value <= limit, format!("at most {limit}{unit}")),
            Goal::AtLeast(limit) => (value >= limit, format!("at least {limit}{unit}")),
        };
        let line = format!("{what}: {value:.*}{unit} (target: {target})", if value < 100.0 { 2 } else { 0 });
        println!("    {} {line}", if met { "ok    " } else { "MISSED" });
        match met {
            true => self.met += 1,
            false => self.missed.push(format!("{}; {line}", self.subject)),
        }
    }

    pub fn faster_than(&mut self, peer: &str, theirs: Sample, ours: Sample, factor: f64) {
        let what = format!("faster than {peer} ({:.2} ms)", milliseconds(theirs));
        self.target(&what, theirs.over(ours), "x", Goal::AtLeast(factor));
    }

    pub fn within(&mut self, peer: &str, theirs: Sample, ours: Sample, factor: f64) {
        let what = format!("time over {peer} ({:.2} ms)", milliseconds(theirs));
        self.target(&what, ours.over(theirs), "x", Goal::AtMost(factor));
    }

    /// For work that does not depend on the size of the history.
    pub fn flat(&mut self, [small, _, large]: [Sample; 3]) {
        self.target("largest history over smallest", large.over(small), "x", Goal::AtMost(1.2));
    }

    /// For work that reads all of it.
    pub fn linear(&mut self, [_, medium, large]: [Sample; 3]) {
        // A fifth is allowed for noise, as in `flat`.
        self.target("ten times the runs", large.over(medium), "x", Goal::AtMost(12.0));
    }

    pub fn memory(&mut self, samples: &[Sample], limit_mb: f64) {
        self.target("peak memory", peak_mb(samples), " MB", Goal::AtMost(limit_mb));
    }

    pub fn skip(&mut self, reason: &str) {
        println!("    not measured: {reason}");
        self.skipped.push(reason.to_owned());
    }

    pub fn sum_up(&self) {
        println!("\n{} of {} targets met", self.met, self.met + self.missed.len());
        self.missed.iter().for_each(|line| println!("  missed: {line}"));
        self.skipped.iter().for_each(|line| println!("  not measured: {line}"));
    }
}

pub fn milliseconds(sample: Sample) -> f64 {
    sample.time.as_secs_f64() * 1e3
}

fn peak_mb(samples: &[Sample]) -> f64 {
    samples.iter().map(|sample| sample.peak_mb).fold(0.0, f64::max)
}
