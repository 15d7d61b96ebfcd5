//! Which stretches of a run's work are a step's.

use super::run::{Attempt, Run, RunKind, Step};
use super::snapshot::ObjectId;

/// The work between two states of the files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    /// A snapshot, or a commit where the work began before one could be taken.
    pub from: ObjectId,
    pub to: ObjectId,
}

impl Attempt {
    pub fn span(&self) -> Option<Span> {
        Some(Span { from: self.began_on.clone()?, to: self.tree.as_ref()?.snapshot.clone() })
    }
}

impl Step {
    /// How many files its attempts have changed in all.
    pub fn changed_files(&self) -> Option<u32> {
        self.attempts.iter().rev().find_map(|attempt| attempt.changed_files)
    }

    pub fn passed_by_changing_tests(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.tests_only)
    }
}

impl Run {
    /// The other steps whose work lies in this one's spans: tasks that were ticked together, and steps that overlapped.
    pub fn sharing_changes_with(&self, position: usize) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(move |&other| other != position && self.steps_share_changes(position, other))
    }

    pub fn steps_share_changes(&self, one: usize, other: usize) -> bool {
        let theirs = &self.steps[other].attempts;
        self.steps[one].attempts.iter().any(|own| theirs.iter().any(|attempt| self.share_changes(own, attempt)))
    }

    fn share_changes(&self, one: &Attempt, other: &Attempt) -> bool {
        let has_work = |attempt: &Attempt| {
            attempt
                .tree
                .as_ref()
                .is_some_and(|tree| attempt.began_on.as_ref().is_some_and(|began_on| *began_on != tree.snapshot))
        };
        let began_before_end =
            |one: &Attempt, other: &Attempt| one.started_at.is_some() && one.started_at < other.ended_at;
        let overlap = self.kind == RunKind::Steps && began_before_end(one, other) && began_before_end(other, one);
        (overlap || (one.began_on == other.began_on && one.tree == other.tree)) && has_work(one) && has_work(other)
    }
}

/// Makes one of the spans that follow each other directly, and drops those in which nothing changed.
pub fn joined(spans: impl IntoIterator<Item = Span>) -> Vec<Span> {
    let mut joined: Vec<Span> = Vec::new();
    for span in spans {
        match joined.last_mut().filter(|last| last.to == span.from) {
            Some(last) => last.to = span.to,
            None => joined.push(span),
        }
    }
    joined.retain(|span| span.from != span.to);
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(text: &str) -> Vec<Span> {
        let id = |digit: &str| ObjectId::try_from(digit.repeat(40)).unwrap();
        text.split_whitespace().map(|pair| Span { from: id(&pair[..1]), to: id(&pair[1..]) }).collect()
    }

    #[test]
    fn spans_are_joined_only_where_no_other_work_came_between() {
        assert_eq!(joined(spans("12 23 45 55 66")), spans("13 45"));
        assert_eq!(joined(spans("12 21")), []);
    }
}
