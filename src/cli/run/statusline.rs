//! `statusline`. Trouble is the hook's and `doctor`'s to report; the status bar just stays empty.

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use super::hook::read_payload;
use crate::cli::environment::now;
use crate::cli::{Environment, print};
use crate::error::Result;
use crate::report::summary::status_line;

pub fn run(environment: &Environment) -> ExitCode {
    let _ = panic::catch_unwind(AssertUnwindSafe(|| -> Result<()> {
        let Some(payload) = read_payload()? else { return Ok(()) };
        environment.hook_trackers(&payload)[0].glance()?.map_or(Ok(()), |live| print(status_line(&live, now())))
    }));
    ExitCode::SUCCESS
}
