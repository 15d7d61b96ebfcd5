//! The geometry of a chart over time. Its box is ten units wide for each period, and 100 high.
//!
//! The page stretches that box, and sets the labels as text around it, so they keep their size on any screen.

use std::fmt::Write;

use crate::report::html::format::{brief, cost, grouped};

const STEPS: u32 = 4;

pub struct Chart {
    pub title: &'static str,
    /// The columns of the table of periods that it draws.
    pub columns: &'static str,
    /// From the top.
    pub levels: Vec<String>,
    /// Class and name.
    pub legend: &'static [(&'static str, &'static str)],
    /// Class and path.
    pub paths: Vec<(String, String)>,
    top: f64,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub value: f64,
    pub is_thin: bool,
}

/// The vertical axis, from zero.
pub struct Scale {
    step: f64,
    label: fn(f64) -> String,
}

impl Scale {
    pub const SHARES: Self = Self { step: 0.25, label: |share| format!("{}%", share * 100.0) };

    fn reaching(most: f64, mut steps: impl Iterator<Item = f64>, label: fn(f64) -> String) -> Self {
        Self { step: steps.find(|step| step * f64::from(STEPS) >= most).unwrap_or(most), label }
    }

    pub fn durations(longest: f64) -> Self {
        Self::reaching(longest, round_durations(), |millis| if millis == 0.0 { "0".to_owned() } else { brief(millis) })
    }

    pub fn counts(most: f64) -> Self {
        Self::reaching(most, round_numbers(0).filter(|step| step.fract() == 0.0), |count| grouped(count as u64))
    }

    pub fn dollars(most: f64) -> Self {
        Self::reaching(most, round_numbers(-3), |dollars| cost(Some(dollars)).trim_end_matches(".00").to_owned())
    }
}

fn round_numbers(least_power: i32) -> impl Iterator<Item = f64> {
    (least_power..12).flat_map(|power| [1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.5].map(|digits| digits * 10_f64.powi(power)))
}

/// 1ms, 2ms, 5ms and so on, by way of 30s, 15m and 6h.
fn round_durations() -> impl Iterator<Item = f64> {
    const SIXTY: &[f64] = &[1.0, 2.0, 3.0, 5.0, 10.0, 15.0, 30.0];
    const THOUSAND: &[f64] = &[1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0];
    let units = [(1.0, THOUSAND), (1e3, SIXTY), (6e4, SIXTY), (36e5, &[1.0, 2.0, 3.0, 6.0, 12.0]), (864e5, THOUSAND)];
    units.into_iter().flat_map(|(unit, counts)| counts.iter().map(move |count| count * unit))
}

impl Point {
    /// The value that the scale must reach. A few odd runs must not flatten the rest of the chart.
    pub fn highest(points: &[Option<Self>]) -> f64 {
        let most = |is_thin: bool| {
            let values = points.iter().flatten().filter(|point| point.is_thin == is_thin).map(|point| point.value);
            values.reduce(f64::max)
        };
        let thin = most(true).unwrap_or_default();
        most(false).map_or(thin, |solid| if thin > 1.5 * solid { solid } else { solid.max(thin) })
    }
}

impl Chart {
    pub fn new(title: &'static str, columns: &'static str, scale: &Scale) -> Self {
        let levels = (0..=STEPS).rev().map(|level| (scale.label)(f64::from(level) * scale.step)).collect();
        Self { title, columns, levels, legend: &[], paths: Vec::new(), top: scale.step * f64::from(STEPS) }
    }

    pub fn with_legend(self, legend: &'static [(&'static str, &'static str)]) -> Self {
        Self { legend, ..self }
    }

    fn y(&self, value: f64) -> i64 {
        100 - (value / self.top * 100.0).round() as i64
    }

    fn add(&mut self, class: String, path: String) {
        if !path.is_empty() {
            self.paths.push((class, path));
        }
    }

    /// Only neighbours that both have enough to go by are joined. A thin point stands alone: it is hollow, or an
    /// arrow if it lies above the scale.
    pub fn with_line(mut self, class: &str, points: &[Option<Point>]) -> Self {
        let [mut line, mut solid, mut hollow, mut arrows] = [const { String::new() }; 4];
        let has_enough = |slot: usize| points.get(slot).copied().flatten().is_some_and(|point| !point.is_thin);
        for (slot, point) in points.iter().enumerate().filter_map(|(slot, point)| Some((slot, (*point)?))) {
            let (x, y) = (slot * 10 + 5, self.y(point.value));
            let follows = slot.checked_sub(1).is_some_and(has_enough);
            // Writing to a string cannot fail. With round ends, a stroke of no length is a dot.
            let _ = match (point.is_thin, follows, has_enough(slot + 1)) {
                (true, _, _) if y < 0 => write!(arrows, "M{} 4l2-6l2 6", x - 2),
                (true, _, _) => write!(hollow, "M{x} {y}h0"),
                (false, true, _) => write!(line, "L{x} {y}"),
                (false, false, true) => write!(line, "M{x} {y}"),
                (false, false, false) => write!(solid, "M{x} {y}h0"),
            };
        }
        self.add(format!("dots {class}"), solid);
        self.add(format!("line {class}"), line + &arrows);
        self.add(format!("ring {class}"), hollow.clone());
        self.add("hole".to_owned(), hollow);
        self
    }

    /// A bar from the one value to the other, for each period. Any amount is high enough to see.
    pub fn with_bars(mut self, class: &str, bars: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut path = String::new();
        for (slot, (from, to)) in bars.enumerate().filter(|(_, (from, to))| to > from) {
            let _ = write!(path, "M{} {}V{}", slot * 10 + 5, self.y(from), self.y(to).min(self.y(from) - 1));
        }
        self.add(format!("bars {class}"), path);
        self
    }
}
