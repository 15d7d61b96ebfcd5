//! The results, as the rows of a Markdown table.

use std::time::Duration;

pub fn print_heading() {
    println!("| Work | Beside | Target | Measured | Met |\n|---|---|---|---|---|");
}

pub fn row(work: &str, beside: &str, target: &str, measured: &str, met: bool) {
    println!("| {work} | {beside} | {target} | {measured} | {} |", if met { "yes" } else { "**no**" });
}

/// Our work must be `factor` times as fast as the peer's.
pub fn faster(work: &str, beside: &str, factor: f64, [ours, theirs]: [Duration; 2]) {
    let ratio = theirs.div_duration_f64(ours);
    let target = if factor == 1.0 { "as fast".to_owned() } else { format!("{factor}x as fast") };
    row(work, beside, &target, &format!("{ratio:.2}x as fast ({ours:.1?}, {theirs:.1?})"), ratio >= factor);
}

/// Our work may take `factor` times as long as the peer's.
pub fn within(work: &str, beside: &str, factor: f64, [ours, theirs]: [Duration; 2]) {
    let ratio = ours.div_duration_f64(theirs);
    let measured = format!("{ratio:.2}x the time ({ours:.1?}, {theirs:.1?})");
    row(work, beside, &format!("at most {factor}x the time"), &measured, ratio <= factor);
}

/// Like `100,000`.
pub fn number(value: usize) -> String {
    match value / 1000 {
        0 => value.to_string(),
        thousands => format!("{},{:03}", number(thousands), value % 1000),
    }
}
