//! Keeping `status` up to date.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::cli::query::output;
use crate::cli::remark;
use crate::error::{Error, ErrorKind, Result};
use crate::model::run::Run;
use crate::model::text::printable;

const INTERVAL: Duration = Duration::from_secs(1);
/// A look can take a snapshot, which is slow in a large repository. It gets at most this share of the time.
const REST_PER_LOOK: u32 = 10;

const HOME: &str = "\x1b[H";
const CLEAR_TO_LINE_END: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";

pub struct View {
    pub text: String,
    /// The exit status for `--check`.
    pub code: u8,
    /// What it shows. The text also changes with the mere passing of time.
    pub runs: Vec<Run>,
}

/// A terminal is drawn afresh each time. A pipe, and JSON, get the whole again whenever a run has changed.
pub fn until(mut look: impl FnMut() -> Result<View>, is_last: impl Fn(&View) -> bool, is_json: bool) -> Result<View> {
    let redraws = io::stdout().is_terminal() && !is_json;
    let mut last: Option<View> = None;
    let mut last_error = None;
    loop {
        let began = Instant::now();
        match look() {
            Ok(view) => {
                if redraws {
                    draw(&view.text)?;
                } else if last.as_ref().is_none_or(|last| (last.code, &last.runs) != (view.code, &view.runs)) {
                    let gap = if last.is_some() && !is_json { "\n" } else { "" };
                    output::page(format!("{gap}{}", view.text)).map_err(unfinished)?;
                }
                if is_last(&view) {
                    return Ok(view);
                }
                last = Some(view);
            }
            Err(error) if last.is_none() => return Err(error),
            // The settings may be in the middle of an edit.
            Err(error) if redraws => draw(&printable(&format!("error: {error}\n")))?,
            Err(error) if last_error.as_ref() != Some(&error) => {
                remark(format_args!("warning: {error}"));
                last_error = Some(error);
            }
            Err(_) => {}
        }
        std::thread::sleep(INTERVAL.max(began.elapsed() * REST_PER_LOOK));
    }
}

/// A closed pipe would otherwise end the command with 0, which `--check` keeps for a success.
fn unfinished(error: Error) -> Error {
    Error { kind: ErrorKind::Failed, ..error }
}

/// Overwrites the screen in one write, so that nothing flickers. There is nothing to undo at Ctrl-C.
fn draw(text: &str) -> Result<()> {
    let height = terminal_size::terminal_size_of(io::stdout()).map_or(usize::MAX, |(_, height)| height.0.into());
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    if lines.len() >= height {
        let hidden = lines.split_off(height.saturating_sub(2)).len();
        lines.push(format!("… {hidden} more lines"));
    }
    // Clearing comes first, as after a line that fills the width it would take the last character.
    let frame: String = lines.iter().map(|line| format!("{CLEAR_TO_LINE_END}{line}\n")).collect();
    let mut terminal = anstream::AutoStream::always(io::stdout());
    terminal.write_all(format!("{HOME}{frame}{CLEAR_BELOW}").as_bytes())?;
    Ok(terminal.flush()?)
}
