//! The latest runs, each with its attempts along a bar.

use super::{percent, tidy};
use crate::error::Result;
use crate::model::run::{Evidence, Run, StepStatus};
use crate::model::time::Millis;
use crate::report::show::timeline::Timeline;
use crate::report::table::Cell;
use crate::store::query::{Filter, Selection};
use crate::store::{Detail, RunKey, Store};

const SHOWN: usize = 25;
/// Past this many, an attempt is narrower than a pixel or two. Those that did not complete, then the longest, are kept.
const MOST_SEGMENTS: usize = 100;

pub struct RecentRun {
    pub run: Run,
    pub elapsed: Millis,
    pub segments: Vec<Segment>,
}

pub struct Segment {
    pub status: &'static str,
    pub style: String,
    pub tip: String,
}

impl RecentRun {
    pub fn gather(selection: Selection) -> Result<Vec<Self>> {
        let mut recent = Vec::new();
        selection.store.newest_runs(selection.filter, Some(SHOWN), |run| {
            recent.push(Self::load(selection.store, run.key, selection.filter)?);
            Ok(())
        })?;
        Ok(recent)
    }

    pub fn cost(&self) -> Cell<'static> {
        Cell::cost(self.run.usage.as_ref().and_then(|usage| usage.cost_usd))
    }

    fn load(store: &Store, key: RunKey, filter: &Filter) -> Result<Self> {
        let mut run = store.load(key, Detail::Attempts)?;
        run.apply_expiry(filter.now);
        let timeline = Timeline::of(&run, filter.now);
        let steps = std::mem::take(&mut run.steps);
        let wanted = steps.iter().filter(|step| filter.keeps_step(&step.name));
        let mut attempts: Vec<_> =
            wanted.flat_map(|step| step.attempts.iter().map(move |attempt| (step, attempt))).collect();
        attempts.retain(|(_, attempt)| filter.keeps_evidence(attempt.evidence.map(Evidence::as_str)));
        attempts.sort_by_key(|(_, attempt)| (attempt.status != StepStatus::Completed, attempt.duration_ms));
        let segments = attempts[attempts.len().saturating_sub(MOST_SEGMENTS)..].iter().filter_map(|(step, attempt)| {
            let place = timeline.place(attempt)?;
            let took = attempt.duration_ms.map_or(String::new(), |duration| format!(" in {duration}"));
            let status = attempt.status.shown(run.has_ended());
            Some(Segment {
                status,
                style: format!("left:{};width:{}", percent(place.start), percent(place.end - place.start)),
                tip: format!("{}: {status}{took}", tidy(&step.name)),
            })
        });
        Ok(Self { segments: segments.collect(), elapsed: run.elapsed(filter.now), run })
    }
}
