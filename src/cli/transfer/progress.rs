//! A progress bar on stderr, drawn only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::model::text::one_line;

pub fn bar(doing: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta:>3}");
    ProgressBar::new(length)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(one_line(doing, 40))
        .with_finish(ProgressFinish::AndClear)
}
