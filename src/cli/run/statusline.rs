//! `statusline`. Trouble is the hook's and `doctor`'s to report; the status bar just stays empty.

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use super::hook::read_payload;
use crate::cli::environment::now;
use crate::cli::{Environment, print};
use crate::error::Result;
use crate::model::run::{Run, RunKind, RunStatus};
use crate::model::text::one_line;
use crate::model::time::Timestamp;
use crate::report::table::Cell;

pub fn run(environment: &Environment) -> ExitCode {
    let _ = panic::catch_unwind(AssertUnwindSafe(|| -> Result<()> {
        let Some(payload) = read_payload()? else { return Ok(()) };
        environment.hook_trackers(&payload)[0].glance()?.map_or(Ok(()), |run| print(line(&run, now())))
    }));
    ExitCode::SUCCESS
}

fn line(run: &Run, now: Timestamp) -> String {
    let (done, all) = run.progress();
    let step = run
        .current_step()
        .filter(|_| !matches!(run.kind, RunKind::Skill | RunKind::Turn))
        .map(|position| one_line(&run.steps[position].name, 40));
    let (mark, state) = match run.status {
        RunStatus::Paused => ("⏸", Some(one_line(&run.condition(), 50))),
        RunStatus::Failed => ("✗", Some(one_line(&run.condition(), 50))),
        _ => ("▶", step),
    };
    let parts = [
        Some(format!("{mark} {} {done}/{all}", one_line(&run.title(), 30))),
        state,
        Some(run.elapsed(now).to_string()),
        run.usage.as_ref().and_then(|usage| usage.cost_usd).map(|cost| Cell::Cost(cost).to_string()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
