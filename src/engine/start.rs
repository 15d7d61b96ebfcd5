//! Starting a run of a pipeline.

use super::claims::Failure;
use super::{Context, Result, State, approvals, gates, hand_written, lifecycle, overview};
use crate::model::live::{LiveRun, Mode};
use crate::model::order;
use crate::model::run::{Metadata, Run, RunKind, Step};

/// What `start` was told, besides what to run. Its texts are masked.
#[derive(Debug, Clone, Default)]
pub struct Start {
    pub project_type: Option<String>,
    pub label: Option<String>,
    pub looping: bool,
    pub metadata: Metadata,
}

pub struct Started {
    pub live: LiveRun,
    /// It is an open run that was carried on, not a new one.
    pub adopted: bool,
    /// Of tasks that were ticked already.
    pub failures: Vec<Failure>,
    pub remarks: Vec<String>,
}

impl Started {
    pub fn headline(&self) -> String {
        let verb = if self.adopted { "Carrying on with" } else { "Started" };
        format!("{verb} run {}, {}", self.live.run.headline(), self.live.run.condition())
    }
}

pub fn pipeline(state: &mut State, name: &str, start: &Start, cx: &Context) -> Result<Started> {
    let pipeline = cx.facts.settings(&cx.here.place)?.pipeline(name)?;
    let id = cx.new_id();
    let mut remarks = Vec::new();
    if let Some(index) = hand_written::mirror(state, cx)? {
        state[index].state.reported = true;
        lifecycle::supersede(&mut state[index], &id.short(), cx.stamp);
        let recorded = state[index].run.run_id.short();
        remarks.push(format!("The hand-written current-run file was recorded as run {recorded}."));
    }
    let is_earlier = |live: &LiveRun| {
        let is_same = live.state.mode.is_pipeline() && live.run.pipeline == name && live.place == cx.here.place;
        is_same && live.owner.as_deref() == cx.session()
    };
    for index in state.select(is_earlier) {
        remarks.extend(replace(&mut state[index], &id.short(), cx));
    }

    let steps = pipeline.steps.iter().map(|step| Step::pending(&step.name, step.optional)).collect();
    let run = Run {
        project_type: start.project_type.clone(),
        label: start.label.clone(),
        metadata: start.metadata.clone(),
        ..Run::begin(id, RunKind::Steps, name, steps, cx.stamp)
    };
    let index = state.add(run, Mode::Pipeline { looping: start.looping || pipeline.looping }, cx)?;
    // A cycle or an unknown name was refused when the settings were read.
    state[index].state.order = order::of(&pipeline.steps).unwrap_or_default();
    gates::record_baseline(&mut state[index], cx)?;
    approvals::follow(false, &mut state[index], cx)?;
    remarks.extend(overview::next_action(&state[index], cx)?);
    Ok(Started { live: state[index].clone(), adopted: false, failures: Vec::new(), remarks })
}

/// Ends an earlier run in favour of the run `by`, and says what became of it. A success that was not announced yet
/// never will be: the files are now the new run's.
pub(super) fn replace(live: &mut LiveRun, by: &str, cx: &Context) -> Option<String> {
    if !live.is_open(cx.now()) {
        live.state.reported = true;
        return None;
    }
    lifecycle::supersede(live, by, cx.stamp);
    Some(format!("The earlier run {} is {}.", live.run.run_id.short(), live.run.condition()))
}
