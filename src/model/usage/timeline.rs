//! Which run and attempt a response belongs to.

use std::ops::Range;

use super::AttemptIndex;
use crate::model::event::EventKind;
use crate::model::time::Timestamp;

/// The end of whatever has not ended.
pub const NEVER: Timestamp = Timestamp(i64::MAX);

/// The part of an event that says who had a run, and whether it was going on.
#[derive(Debug, Clone)]
pub struct Milestone {
    pub at: Timestamp,
    pub kind: EventKind,
    pub session: Option<String>,
}

/// A period in which one session was at work on a run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    pub session: String,
    pub during: Range<Timestamp>,
}

/// The events that `spans` goes by.
pub const MILESTONES: [EventKind; 9] = [
    EventKind::RunStarted,
    EventKind::RunAdopted,
    EventKind::RunResumed,
    EventKind::RunReopened,
    EventKind::RunPaused,
    EventKind::RunFailed,
    EventKind::RunSucceeded,
    EventKind::RunAbandoned,
    EventKind::RunCancelled,
];

/// When a run was going on, and in which session. A pause is left out, as the session is then at other work.
/// So is the time after a failure, unless a retry shows that it went to mending it.
pub fn spans(lifetime: Range<Timestamp>, milestones: &[Milestone]) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut owner = None;
    let mut is_going = false;
    for (index, milestone) in milestones.iter().enumerate() {
        let later = &milestones[index + 1..];
        match milestone.kind {
            EventKind::RunStarted | EventKind::RunAdopted => owner = milestone.session.as_ref().or(owner),
            _ => {}
        }
        is_going = match milestone.kind {
            EventKind::RunStarted | EventKind::RunResumed | EventKind::RunReopened => true,
            EventKind::RunAdopted => is_going,
            EventKind::RunFailed => is_going && is_retried(later),
            _ => false,
        };
        // A run may be recorded only after it has begun, as a turn is.
        let start = if index == 0 { lifetime.start } else { milestone.at };
        let end = later.first().map_or(lifetime.end, |next| next.at);
        if let Some(session) = owner.filter(|_| is_going && start < end) {
            spans.push(Span { session: session.clone(), during: start..end });
        }
    }
    spans
}

fn is_retried(later: &[Milestone]) -> bool {
    let next = later.iter().find(|milestone| milestone.kind != EventKind::RunAdopted);
    next.is_some_and(|milestone| milestone.kind == EventKind::RunReopened)
}

/// When a run, known by a key of type `K`, and its attempts were open.
#[derive(Debug, Clone)]
pub struct RunTimes<K> {
    pub key: K,
    pub started_at: Timestamp,
    pub spans: Vec<Span>,
    pub attempts: Vec<(AttemptIndex, Range<Timestamp>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner<K> {
    pub run: K,
    pub attempt: Option<AttemptIndex>,
}

struct Window<K> {
    began: Timestamp,
    owner: Owner<K>,
    during: Range<Timestamp>,
}

/// What one session had open, in the order in which it began.
pub struct Timeline<K> {
    attempts: Vec<Window<K>>,
    runs: Vec<Window<K>>,
}

impl<K: Copy + Ord> Timeline<K> {
    pub fn new(session: &str, runs: &[RunTimes<K>]) -> Self {
        let mut timeline = Self { attempts: Vec::new(), runs: Vec::new() };
        for run in runs {
            for span in run.spans.iter().filter(|span| span.session == session) {
                timeline.add(run, &span.during);
            }
        }
        timeline.attempts.sort_by_key(|window| (window.began, window.owner));
        timeline.runs.sort_by_key(|window| (window.began, window.owner));
        timeline
    }

    fn add(&mut self, run: &RunTimes<K>, span: &Range<Timestamp>) {
        let owner = |attempt| Owner { run: run.key, attempt };
        self.runs.push(Window { began: run.started_at, owner: owner(None), during: span.clone() });
        for (attempt, open) in &run.attempts {
            let during = open.start.max(span.start)..open.end.min(span.end);
            if !during.is_empty() {
                self.attempts.push(Window { began: open.start, owner: owner(Some(*attempt)), during });
            }
        }
    }

    /// The latest attempt that was open at that time. Between attempts, the latest run.
    pub fn owner_at(&self, at: Timestamp) -> Option<Owner<K>> {
        let latest = |windows: &[Window<K>]| {
            let begun = &windows[..windows.partition_point(|window| window.began <= at)];
            begun.iter().rfind(|window| window.during.contains(&at)).map(|window| window.owner)
        };
        latest(&self.attempts).or_else(|| latest(&self.runs))
    }
}

#[cfg(test)]
mod tests {
    use EventKind::*;

    use super::*;

    fn spans_of(events: &[(i64, EventKind, &str)]) -> Vec<(String, i64, i64)> {
        let milestone = |&(at, kind, session): &(i64, EventKind, &str)| Milestone {
            at: Timestamp(at),
            kind,
            session: (!session.is_empty()).then(|| session.to_owned()),
        };
        let spans = spans(Timestamp(0)..Timestamp(99), &events.iter().map(milestone).collect::<Vec<_>>());
        spans.into_iter().map(|span| (span.session, span.during.start.0, span.during.end.0)).collect()
    }

    #[test]
    fn a_run_passes_from_session_to_session_and_rests_in_a_pause() {
        let events = [(0, RunStarted, ""), (5, RunAdopted, "A"), (10, RunPaused, ""), (20, RunAdopted, "B")];
        let spans = spans_of(&[&events[..], &[(30, RunResumed, "")]].concat());
        assert_eq!(spans, [("A".into(), 5, 10), ("B".into(), 30, 99)]);
    }

    #[test]
    fn the_time_after_a_failure_counts_only_if_a_retry_follows() {
        let events = [(0, RunStarted, "A"), (10, RunFailed, "A"), (20, RunReopened, "A"), (30, RunFailed, "A")];
        assert_eq!(spans_of(&events), [("A".into(), 0, 10), ("A".into(), 10, 20), ("A".into(), 20, 30)]);
    }

    #[test]
    fn the_latest_open_attempt_comes_before_any_run() {
        let first = AttemptIndex { step: 0, index: 0 };
        let run = |key: u8, span: Range<i64>, attempt: Range<i64>| RunTimes {
            key,
            started_at: Timestamp(span.start),
            spans: vec![Span { session: "A".into(), during: Timestamp(span.start)..Timestamp(span.end) }],
            attempts: vec![(first, Timestamp(attempt.start)..Timestamp(attempt.end))],
        };
        let runs = [run(1, 0..50, 5..40), run(2, 10..30, 20..NEVER.0)];
        let timeline = Timeline::new("A", &runs);
        let owner = |at| timeline.owner_at(Timestamp(at)).map(|owner| (owner.run, owner.attempt.is_some()));
        let expected = [Some((1, false)), Some((1, true)), Some((2, true)), Some((1, true)), Some((1, false)), None];
        assert_eq!([0, 15, 20, 30, 40, 50].map(owner), expected);
        assert_eq!(Timeline::new("B", &runs).owner_at(Timestamp(20)), None);
    }
}
