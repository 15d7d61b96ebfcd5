//! Choosing the lines of long output that tell an agent what failed.

use std::borrow::Cow;

use super::GAP;
use super::lines::{self, Kind};
use crate::model::text::both_ends;

const LONGEST_LINE: usize = 400;
/// How many lines are shown around the cause of a failure.
const LINES_BEFORE: usize = 5;
const LINES_AFTER: usize = 25;
/// How far above an indented failure its heading may be, such as the name of the file in ESLint's report.
const HEADING_REACH: usize = 200;

pub(super) struct Excerpt {
    pub text: String,
    /// Whether nothing but the stack frames of libraries was left out.
    pub is_whole: bool,
}

/// At most `limit` characters of the output: its end, then its first failures with their surroundings.
pub(super) fn excerpt(output: &str, limit: usize) -> Excerpt {
    let lines: Vec<_> = output.trim_matches('\n').lines().filter(|line| !lines::is_library_frame(line)).collect();
    let whole = lines.join("\n");
    if whole.chars().nth(limit).is_none() {
        return Excerpt { text: whole, is_whole: true };
    }
    let kinds = lines::kinds(&lines);
    let all = 0..lines.len();
    let of_kind = |kind: Kind| all.clone().zip(&kinds).filter_map(move |(index, &own)| (own == kind).then_some(index));
    let causes = || of_kind(Kind::Cause).flat_map(|index| surroundings(index, &lines, &kinds));
    let has_failure = kinds.iter().any(|&kind| kind >= Kind::Failure);
    // With no failure recognised, any line may be the one that matters.
    let from_the_end = || all.clone().rev().filter(|&index| !has_failure || kinds[index] != Kind::Routine);

    let mut selection = Selection::new(&lines, limit);
    selection.take(all.clone().next_back(), limit);
    // A coverage table may follow the count of failures.
    selection.take(of_kind(Kind::Failure).rev().filter(|&index| lines::counts_failures(lines[index])), limit / 10);
    selection.take(from_the_end(), limit / 8);
    selection.take(causes(), limit / 2);
    selection.take(of_kind(Kind::Failure), limit / 8);
    selection.take(causes(), limit);
    selection.take(of_kind(Kind::Failure).flat_map(|index| surroundings(index, &lines, &kinds)), limit);
    if !has_failure {
        selection.take(all.clone(), limit / 5);
    }
    selection.take(from_the_end(), limit);
    Excerpt { text: selection.text(), is_whole: false }
}

/// The line of a failure and those that explain it, the most needed first.
fn surroundings(index: usize, lines: &[&str], kinds: &[Kind]) -> impl Iterator<Item = usize> {
    let is_heading = |&above: &usize| !lines[above].is_empty() && lines::indentation(lines[above]) == 0;
    let reach = if lines::indentation(lines[index]) > 0 { HEADING_REACH } else { 0 };
    let heading = (0..index).rev().take(reach).find(is_heading);
    let explains = |&other: &usize| kinds[other] >= Kind::Other;
    let before = (0..index).rev().take(LINES_BEFORE).take_while(explains);
    let after = (index + 1..lines.len()).take(LINES_AFTER).take_while(|&other| kinds[other] == Kind::Other);
    [index].into_iter().chain(heading).chain(before).chain(after)
}

/// The lines chosen so far, which always fit the limit.
struct Selection<'a> {
    lines: &'a [&'a str],
    chosen: Vec<bool>,
    longest_line: usize,
    room: usize,
}

impl<'a> Selection<'a> {
    /// The mark of a gap and its line end.
    const GAP_COST: usize = 2;

    fn new(lines: &'a [&'a str], limit: usize) -> Self {
        let chosen = vec![false; lines.len()];
        Self { lines, chosen, longest_line: LONGEST_LINE.min(limit / 4), room: limit.saturating_sub(Self::GAP_COST) }
    }

    /// Chooses lines in the given order, until they have used `share` characters or all the room that is left.
    fn take(&mut self, indexes: impl IntoIterator<Item = usize>, share: usize) {
        let floor = self.room.saturating_sub(share);
        for index in indexes {
            if self.chosen[index] {
                continue;
            }
            let has_neighbour = self.chosen[index.saturating_sub(1)] || self.chosen.get(index + 1) == Some(&true);
            let cost = self.line(index).chars().count() + 1 + if has_neighbour { 0 } else { Self::GAP_COST };
            if self.room < floor + cost {
                return;
            }
            self.room -= cost;
            self.chosen[index] = true;
        }
    }

    fn line(&self, index: usize) -> Cow<'a, str> {
        both_ends(self.lines[index], self.longest_line)
    }

    fn text(&self) -> String {
        let mut shown = Vec::new();
        for (index, &chosen) in self.chosen.iter().enumerate() {
            if chosen {
                shown.push(self.line(index));
            } else if shown.last().is_none_or(|line| line != GAP) {
                shown.push(GAP.into());
            }
        }
        shown.join("\n")
    }
}
