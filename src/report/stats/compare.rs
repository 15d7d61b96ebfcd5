//! One set of runs against another, with a verdict that chance alone rarely earns.

use std::collections::BTreeMap;

use super::{Counts, Grouping, Measure, Row, Sample, Spending, significance};
use crate::error::Result;
use crate::model::time::Millis;
use crate::report::table::Cell;
use crate::store::query::{Label, Per, Records, Selection};

/// The recent period, unless another is asked for.
pub const RECENT: Millis = Millis(7 * Millis::DAY.0);
/// The fewest first attempts, or durations, on each side that are tested.
pub const ENOUGH: usize = 10;
/// The chance that a whole comparison of like with like marks anything at all.
const FALSE_ALARMS: f64 = 0.01;
/// The share of that which goes to cost, where costs are known. The other metrics' shares shrink to make room.
const COST_ALLOWANCE: f64 = 0.25;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    TooFewRuns,
    NoClearChange,
    Improved,
    Regressed,
}

#[derive(Default)]
pub struct Side {
    pub counts: Counts,
    pub spending: Spending,
}

/// A change that is big enough to matter, if it is not chance.
struct Finding {
    metric: &'static str,
    worse: bool,
    /// Its p-value, over its share of the allowance for false alarms.
    chance: f64,
}

pub struct Comparison {
    baseline: Side,
    recent: Side,
    findings: Vec<Finding>,
    pub verdict: Verdict,
    /// The metrics behind the verdict.
    metrics: String,
}

impl Side {
    fn timed(&self) -> usize {
        self.spending.durations.count()
    }

    fn p50(&self) -> Option<f64> {
        self.spending.durations.percentile(50)
    }

    fn p95(&self) -> Option<f64> {
        self.spending.durations.percentile(95)
    }

    /// How many failed, and how many there were.
    fn first_attempts(&self) -> (usize, usize) {
        (self.counts.first_failures as usize, (self.counts.first_passes + self.counts.first_failures) as usize)
    }
}

/// How long the baseline of a recent period is, unless another is asked for.
pub fn baseline_length(recent: Millis) -> Millis {
    Millis(recent.0.max(1).saturating_mul(4))
}

/// 0.3 for 30% more.
fn growth(baseline: Option<f64>, recent: Option<f64>) -> Option<f64> {
    Some(recent? / baseline.filter(|&baseline| baseline > 0.0)? - 1.0)
}

impl Comparison {
    fn new(baseline: Side, recent: Side) -> Self {
        let before = baseline.spending.durations.values();
        let after = recent.spending.durations.values();
        let mut findings = Vec::new();
        // A duration of nothing has no ratio to another, and a millisecond is the least that is measured.
        let grew =
            |from: Option<f64>, to: Option<f64>| growth(from.map(|from| from.max(1.0)), to.map(|to| to.max(1.0)));
        let enough_durations = baseline.timed().min(recent.timed()) >= ENOUGH;
        if let Some(change) =
            grew(baseline.p50(), recent.p50()).filter(|change| enough_durations && change.abs() >= 0.1)
        {
            let (chance, worse) = significance::rank_sum(before, after);
            findings.extend((worse == (change > 0.0)).then_some(Finding {
                metric: "p50",
                worse,
                chance: chance / 0.6,
            }));
        }
        if let Some(change) =
            grew(baseline.p95(), recent.p95()).filter(|change| enough_durations && change.abs() >= 0.2)
        {
            let limit = Sample::of([before, after].concat()).percentile(95).unwrap_or(0.0);
            let slowest =
                |side: &[i64]| (side.len() - side.partition_point(|&value| value as f64 <= limit), side.len());
            findings.extend(Self::share_finding("p95", change, slowest(before), slowest(after), 0.1));
        }
        // Retries of one run tend to fail together, so only first attempts count as evidence.
        let (first_before, first_after) = (baseline.first_attempts(), recent.first_attempts());
        let enough_attempts = first_before.1.min(first_after.1) >= ENOUGH;
        if let Some(change) =
            Self::rate_change(&baseline, &recent).filter(|change| enough_attempts && change.abs() >= 0.02)
        {
            findings.extend(Self::share_finding("failure_rate", change, first_before, first_after, 0.3));
        }
        if baseline.spending.costs.count().min(recent.spending.costs.count()) >= ENOUGH {
            findings.iter_mut().for_each(|finding| finding.chance /= 1.0 - COST_ALLOWANCE);
            findings.extend(Self::cost_finding(&baseline.spending, &recent.spending));
        }
        let never_timed = baseline.timed() + recent.timed() == 0;
        let verdict = if enough_attempts && (enough_durations || never_timed) {
            Verdict::NoClearChange
        } else {
            Verdict::TooFewRuns
        };
        Self { baseline, recent, findings, verdict, metrics: String::new() }
    }

    fn cost_finding(baseline: &Spending, recent: &Spending) -> Option<Finding> {
        let change = growth(baseline.mean_cost_usd(), recent.mean_cost_usd()).filter(|change| change.abs() >= 0.1)?;
        let (chance, worse) = significance::rank_sum(baseline.costs.values(), recent.costs.values());
        (worse == (change > 0.0)).then_some(Finding { metric: "cost", worse, chance: chance / COST_ALLOWANCE })
    }

    fn share_finding(
        metric: &'static str,
        change: f64,
        before: (usize, usize),
        after: (usize, usize),
        allowance: f64,
    ) -> Option<Finding> {
        let worse = after.0 * before.1 > before.0 * after.1;
        (worse == (change > 0.0)).then(|| Finding {
            metric,
            worse,
            chance: significance::shares(before, after) / allowance,
        })
    }

    fn rate_change(baseline: &Side, recent: &Side) -> Option<f64> {
        Some(recent.counts.failure_rate()? - baseline.counts.failure_rate()?)
    }

    fn was_tested(&self) -> bool {
        let (baseline, recent) = (&self.baseline, &self.recent);
        baseline.timed().min(recent.timed()).max(baseline.first_attempts().1.min(recent.first_attempts().1)) >= ENOUGH
    }

    /// The more groups are tested, the stronger the evidence that each needs.
    fn judge(&mut self, groups_tested: usize) {
        self.findings.retain(|finding| finding.chance * groups_tested as f64 <= FALSE_ALARMS);
        if let Some(worse) = self.findings.iter().map(|finding| finding.worse).max() {
            self.verdict = if worse { Verdict::Regressed } else { Verdict::Improved };
            let agreeing = self.findings.iter().filter(|finding| finding.worse == worse);
            self.metrics = agreeing.map(|finding| finding.metric).collect::<Vec<_>>().join(" ");
        }
    }
}

impl Measure for Comparison {
    const COLUMNS: &[&str] = &[
        "verdict",
        "changed",
        "baseline_attempts",
        "attempts",
        "baseline_count",
        "count",
        "baseline_p50_ms",
        "p50_ms",
        "p50_change",
        "baseline_p95_ms",
        "p95_ms",
        "p95_change",
        "baseline_failure_rate",
        "failure_rate",
        "failure_rate_change",
        "baseline_mean_retry_ms",
        "mean_retry_ms",
        "baseline_mean_waiting_ms",
        "mean_waiting_ms",
        "baseline_mean_cost_usd",
        "mean_cost_usd",
        "cost_change",
    ];
    const HEADINGS: &[&str] = &[
        "VERDICT",
        "IN",
        "BASE N",
        "N",
        "BASE P50",
        "P50",
        "Δ P50",
        "BASE P95",
        "P95",
        "Δ P95",
        "BASE FAIL",
        "FAIL",
        "BASE RETRY",
        "RETRY",
        "BASE WAIT",
        "WAIT",
        "BASE COST",
        "COST",
        "Δ COST",
    ];
    const OPTIONAL: &[&str] = &[
        "BASE WAIT",
        "BASE RETRY",
        "BASE COST",
        "BASE P95",
        "BASE P50",
        "P95",
        "WAIT",
        "RETRY",
        "P50",
        "COST",
        "BASE FAIL",
        "Δ COST",
        "BASE N",
        "Δ P95",
        "IN",
    ];

    fn cells<'a>(&'a self, row: &mut Vec<Cell<'a>>) {
        let (baseline, recent) = (&self.baseline, &self.recent);
        let cell = |value: Option<f64>, kind: fn(f64) -> Cell<'a>| value.map_or(Cell::Null, kind);
        row.extend([
            Cell::Word(self.verdict.into()),
            if self.metrics.is_empty() { Cell::Null } else { Cell::Mark(&self.metrics) },
        ]);
        row.extend([baseline.counts.total(), recent.counts.total()].map(Cell::from));
        row.extend([baseline.timed(), recent.timed()].map(Cell::from));
        for (before, after) in [(baseline.p50(), recent.p50()), (baseline.p95(), recent.p95())] {
            row.extend([
                cell(before, Cell::Average),
                cell(after, Cell::Average),
                cell(growth(before, after), Cell::Change),
            ]);
        }
        row.extend([baseline, recent].map(|side| cell(side.counts.failure_rate(), Cell::Rate)));
        row.push(cell(Self::rate_change(baseline, recent), Cell::Change));
        let sides = [&baseline.spending, &recent.spending];
        row.extend(sides.map(|side| cell(side.mean_retry_ms(), Cell::Average)));
        row.extend(sides.map(|side| cell(side.mean_waiting_ms(), Cell::Average)));
        let [before, after] = sides.map(Spending::mean_cost_usd);
        row.extend([Cell::cost(before), Cell::cost(after), cell(growth(before, after), Cell::Change)]);
    }

    fn shown<'a>(&'a self, row: &mut Vec<Cell<'a>>) {
        let mut all = Vec::new();
        self.cells(&mut all);
        let for_programs = ["baseline_count", "count", "failure_rate_change"];
        row.extend(
            Self::COLUMNS.iter().zip(all).filter(|(name, _)| !for_programs.contains(name)).map(|(_, cell)| cell),
        );
    }

    fn weight(&self) -> i64 {
        (self.verdict as i64) << 32 | i64::from(self.recent.counts.total())
    }
}

/// No run may be in both selections.
pub fn measure(baseline: Selection, recent: Selection, grouping: &Grouping, per: Per) -> Result<Vec<Row<Comparison>>> {
    let mut groups: BTreeMap<Vec<Label>, [Side; 2]> = BTreeMap::new();
    for (side, selection) in [baseline, recent].into_iter().enumerate() {
        for group in selection.groups(&Records::attempts(), &grouping.keys())? {
            groups.entry(group.labels).or_default()[side].counts = group.records;
        }
        for group in selection.groups(&Records::durations_and_costs(per), &grouping.keys())? {
            groups.entry(group.labels).or_default()[side].spending = Spending::of(group.records);
        }
    }
    Ok(judge_together(groups).into_iter().map(|(labels, figures)| Row { labels, figures }).collect())
}

/// Each group's baseline against its recent side. The groups share one allowance for false alarms.
pub fn judge_together<K>(groups: impl IntoIterator<Item = (K, [Side; 2])>) -> Vec<(K, Comparison)> {
    let compare = |(key, [baseline, recent]): (K, [Side; 2])| (key, Comparison::new(baseline, recent));
    let mut rows: Vec<_> = groups.into_iter().map(compare).collect();
    // Verdicts wait until it is known how many groups were tested.
    let tested = rows.iter().filter(|(_, comparison)| comparison.was_tested()).count();
    for (_, comparison) in &mut rows {
        comparison.judge(tested);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::query::Timings;

    /// Roughly log-normal durations, with a spread of about a quarter.
    fn side(random: &mut fastrand::Rng, runs: usize, median: f64, failure_rate: f64) -> Side {
        let failures = (0..runs).filter(|_| random.f64() < failure_rate).count();
        let mut duration = || (median * (0..3).map(|_| (random.f64() - 0.5) / 2.0).sum::<f64>().exp()) as i64;
        let durations = (failures..runs).map(|_| duration()).collect();
        let passes = (runs - failures) as u32;
        let failures = failures as u32;
        let counts = Counts { passes, failures, first_passes: passes, first_failures: failures, last_failed_at: None };
        Side { counts, spending: Spending::of(Timings { durations, ..Timings::default() }) }
    }

    fn marked(runs: usize, median: f64, failure_rate: f64, verdict: Verdict) -> usize {
        let trial = |seed| {
            let random = &mut fastrand::Rng::with_seed(seed);
            let mut comparison =
                Comparison::new(side(random, runs, 1e4, 0.1), side(random, runs, median, failure_rate));
            comparison.judge(1);
            comparison.verdict
        };
        (0..1000).map(trial).filter(|&found| found == verdict).count()
    }

    #[test]
    fn like_with_like_is_marked_in_under_one_comparison_in_a_hundred() {
        for runs in [12, 30, 100, 300] {
            assert!(marked(runs, 1e4, 0.1, Verdict::Regressed) + marked(runs, 1e4, 0.1, Verdict::Improved) <= 10);
        }
    }

    #[test]
    fn real_changes_are_found() {
        assert!(marked(50, 1.3e4, 0.1, Verdict::Regressed) >= 950);
        assert!(marked(50, 0.7e4, 0.1, Verdict::Improved) >= 950);
        assert!(marked(100, 1e4, 0.4, Verdict::Regressed) >= 950);
    }
}
