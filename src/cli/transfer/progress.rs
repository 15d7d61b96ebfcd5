//! A progress bar on stderr, drawn only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::model::text::one_line;

/// With no length, it counts bytes.
pub fn bar(doing: &str, length: Option<u64>) -> ProgressBar {
    let template = if length.is_some() { "{msg} {wide_bar} {percent:>3}% {eta:>3}" } else { "{msg} {bytes}" };
    let style = ProgressStyle::with_template(template);
    length
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(one_line(doing, 40))
        .with_finish(ProgressFinish::AndClear)
}
