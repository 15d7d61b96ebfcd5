//! Values as the page writes them. The templates escape them.

use std::borrow::Borrow;

use super::history::{History, StepName};
use crate::model::run::Evidence;
use crate::model::text::{both_ends, one_line, printable};
use crate::model::time::{Millis, Timestamp};
use crate::report::table::Cell;

/// In the order in which the page lists them.
pub const EVIDENCE: [Evidence; 5] =
    [Evidence::Checked, Evidence::Executed, Evidence::Approved, Evidence::Claimed, Evidence::Rejected];

/// Users' text, on one line of bounded length.
pub fn tidy(text: &str) -> String {
    one_line(text, 200)
}

/// Users' text with its lines. If it is too long, it says how much is missing from its middle.
pub fn passage(text: &str, limit: usize) -> String {
    let text = text.trim_end();
    let kept = printable(&both_ends(text, limit)).into_owned();
    match text.chars().count() {
        all if all > limit => format!("{kept}\n[{} characters]", part_of(limit, all)),
        _ => kept,
    }
}

/// 1,234,567.
pub fn grouped(number: impl ToString) -> String {
    let digits = number.to_string();
    let thousands: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    thousands.join(",")
}

/// "1 run", "1,504 runs".
pub fn counted(number: impl ToString, noun: &str) -> String {
    let number = grouped(number);
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// "25 of 1,504".
pub fn part_of(shown: impl ToString, all: impl ToString) -> String {
    format!("{} of {}", grouped(shown), grouped(all))
}

pub fn rate(share: Option<f64>) -> String {
    share.map_or(Cell::Null, Cell::Rate).to_string()
}

pub fn average(millis: impl Borrow<Option<f64>>) -> String {
    millis.borrow().map_or(Cell::Null, Cell::Average).to_string()
}

pub fn length(length: impl Borrow<Option<Millis>>) -> String {
    Cell::from(*length.borrow()).to_string()
}

/// From a thousand dollars, an estimate's cents say nothing and take room.
pub fn cost(dollars: impl Borrow<Option<f64>>) -> String {
    match *dollars.borrow() {
        Some(dollars) if dollars >= 1000.0 => format!("${}", grouped(dollars.round() as u64)),
        dollars => Cell::cost(dollars).to_string(),
    }
}

pub fn when(time: impl Borrow<Option<Timestamp>>) -> String {
    Cell::from(*time.borrow()).to_string()
}

/// A round duration without its zeros: `5m`, not `5m 00s`.
pub fn brief(millis: f64) -> String {
    let text = Millis(millis as i64).to_string();
    text.split(" 00").next().unwrap_or(&text).replace(".0s", "s")
}

/// A share as a width, in whole percent.
pub fn width(part: f64, whole: f64) -> u8 {
    (part / whole * 100.0).round() as u8
}

/// A step's names, ready to show.
pub struct StepLabel {
    pub pipeline: String,
    pub step: String,
}

impl StepLabel {
    pub fn of(name: StepName, history: &History) -> Self {
        Self {
            pipeline: tidy(&history.names[name.pipeline]),
            step: name.step.map_or_else(|| "(any task)".to_owned(), |step| tidy(&history.names[step])),
        }
    }
}

/// The first items of a list, and how long it is.
pub struct Excerpt<T> {
    pub items: Vec<T>,
    pub all: usize,
}

impl<T> Excerpt<T> {
    pub fn of<S>(list: Vec<S>, limit: usize, show: impl FnMut(S) -> T) -> Self {
        Self { all: list.len(), items: list.into_iter().take(limit).map(show).collect() }
    }

    /// The first in this order, without sorting the rest.
    pub fn first_by<S, K: Ord>(
        mut list: Vec<S>,
        limit: usize,
        order: impl Fn(&S) -> K,
        show: impl FnMut(S) -> T,
    ) -> Self {
        let shown = limit.min(list.len());
        if shown < list.len() {
            list.select_nth_unstable_by_key(shown, &order);
        }
        list[..shown].sort_unstable_by_key(order);
        Self::of(list, limit, show)
    }

    pub fn is_cut(&self) -> bool {
        self.items.len() < self.all
    }

    /// "10 of 1,504 errors", or "3 errors".
    pub fn count(&self, noun: &str) -> String {
        let all = counted(self.all, noun);
        if self.is_cut() { format!("{} of {all}", grouped(self.items.len())) } else { all }
    }
}
