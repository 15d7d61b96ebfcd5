//! The geometry of a line chart over time.

use crate::model::time::Millis;

// The plot's edges, within the 560 by 230 box of templates/chart.html.
const LEFT: f64 = 52.0;
const RIGHT: f64 = 548.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 200.0;

#[derive(Default, askama::Template)]
#[template(path = "chart.html")]
pub struct Chart {
    title: &'static str,
    /// Height and label.
    levels: Vec<(String, String)>,
    /// Place, anchor and label.
    dates: Vec<(String, &'static str, String)>,
    lines: Vec<Line>,
}

pub struct Line {
    name: &'static str,
    points: Vec<Point>,
}

struct Point {
    x: String,
    y: String,
    tip: String,
}

/// A period's place from 0 to 1, and its name.
pub type Slot = (f64, String);

/// A value, and the words that pointing at it shows.
pub type Reading = (f64, String);

/// The vertical axis, from zero.
pub struct Scale {
    step: f64,
    steps: u32,
    label: fn(f64) -> String,
}

impl Scale {
    pub const SHARES: Self = Self { step: 0.25, steps: 4, label: |share| format!("{}%", share * 100.0) };

    /// Round durations that reach `longest`.
    pub fn durations(longest: f64) -> Self {
        let step = round_durations().find(|step| step * 5.0 >= longest).unwrap_or(longest);
        Self { step, steps: ((longest / step).ceil() as u32).max(1), label: brief }
    }
}

/// 1ms, 2ms, 5ms and so on, by way of 30s, 15m and 6h.
fn round_durations() -> impl Iterator<Item = f64> {
    const SIXTY: &[f64] = &[1.0, 2.0, 5.0, 10.0, 15.0, 30.0];
    const THOUSAND: &[f64] = &[1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0];
    let units = [(1.0, THOUSAND), (1e3, SIXTY), (6e4, SIXTY), (36e5, &[1.0, 2.0, 3.0, 6.0, 12.0]), (864e5, THOUSAND)];
    units.into_iter().flat_map(|(unit, counts)| counts.iter().map(move |count| count * unit))
}

/// A round duration without its zeros: `5m`, not `5m 00s`.
pub fn brief(millis: f64) -> String {
    let text = Millis(millis as i64).to_string();
    text.split(" 00").next().unwrap_or(&text).replace(".0s", "s")
}

impl Chart {
    /// Each line has, for each slot, perhaps a reading.
    pub fn new<const LINES: usize>(
        title: &'static str,
        slots: &[Slot],
        scale: &Scale,
        lines: [(&'static str, Vec<Option<Reading>>); LINES],
    ) -> Self {
        let x = |place: f64| format!("{:.1}", LEFT + 8.0 + place * (RIGHT - LEFT - 16.0));
        let y = |value: f64| format!("{:.1}", BOTTOM - value / (scale.step * f64::from(scale.steps)) * (BOTTOM - TOP));
        let levels = (0..=scale.steps).map(|level| f64::from(level) * scale.step);

        let (mut dates, mut free_from) = (Vec::new(), 0.0);
        for (index, (place, name)) in slots.iter().enumerate() {
            let is_last = index + 1 == slots.len();
            if is_last || (*place >= free_from && *place <= 0.7) {
                let anchor = if *place == 0.0 {
                    "start"
                } else if *place == 1.0 {
                    "end"
                } else {
                    "middle"
                };
                dates.push((x(*place), anchor, name.clone()));
                free_from = place + 0.32;
            }
        }
        let lines = lines.map(|(name, values)| {
            let point = |((place, period), value): (&Slot, Option<Reading>)| {
                value.map(|(value, tip)| Point { x: x(*place), y: y(value), tip: format!("{period}: {tip}") })
            };
            Line { name, points: slots.iter().zip(values).filter_map(point).collect() }
        });
        Self {
            title,
            levels: levels.map(|level| (y(level), (scale.label)(level))).collect(),
            dates,
            lines: lines.into(),
        }
    }

    fn is_empty(&self) -> bool {
        self.lines.iter().all(|line| line.points.is_empty())
    }
}
