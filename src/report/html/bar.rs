//! A run's attempts along one bar. Neighbours of a kind are joined, so every attempt is drawn however many there are.

use std::fmt::Write;
use std::ops::Range;

use crate::model::run::{Attempt, Evidence, StepStatus};
use crate::report::show::timeline::Timeline;

/// The width of the bar's box in templates/run.html.
const WIDTH: usize = 400;
/// The classes of templates/report.css, in the order in which they are drawn. A failure is never covered.
const KINDS: [&str; 6] = ["skipped", "claimed", "completed", "in_progress", "stopped", "failed"];

pub struct Stroke {
    pub kind: &'static str,
    pub path: String,
}

pub fn kind(attempt: &Attempt, run_has_ended: bool) -> &'static str {
    let is_claim = attempt.status == StepStatus::Completed && attempt.evidence == Some(Evidence::Claimed);
    if is_claim { "claimed" } else { attempt.status.shown(run_has_ended) }
}

/// At least one unit wide.
fn span(place: Range<f64>) -> Range<usize> {
    let start = ((place.start * WIDTH as f64).round() as usize).min(WIDTH - 1);
    start..((place.end * WIDTH as f64).round() as usize).clamp(start + 1, WIDTH)
}

pub fn strokes(timeline: &Timeline, attempts: &[&Attempt], run_has_ended: bool) -> Vec<Stroke> {
    let stroke = |wanted: &'static str| {
        let of_kind = attempts.iter().filter(|attempt| kind(attempt, run_has_ended) == wanted);
        let mut spans: Vec<_> = of_kind.filter_map(|attempt| timeline.place(attempt)).map(span).collect();
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            if touches {
                earlier.end = earlier.end.max(later.end);
            }
            touches
        });
        let mut path = String::new();
        for span in spans {
            // Writing to a string cannot fail.
            let _ = write!(path, "M{} 1H{}", span.start, span.end);
        }
        (!path.is_empty()).then_some(Stroke { kind: wanted, path })
    };
    KINDS.into_iter().filter_map(stroke).collect()
}
