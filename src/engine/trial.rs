//! Choosing the checks and files for `pipeline check`, which records nothing.

use std::path::PathBuf;

use super::facts::SkillQuery;
use super::gates::{self, Guard};
use super::jobs::{self, CheckJob};
use super::ownership::{self, Reach};
use super::rounds::{self, Selection};
use super::{Context, Result, State, claims, snapshots};
use crate::error::Error;
use crate::model::check::Gate;
use crate::model::live::{LiveRun, Place};
use crate::model::run::RunKind;
use crate::model::snapshot::{Baseline, FileChange};
use crate::model::verdict::{CheckResult, Phase};

pub struct Trial {
    pub place: Place,
    pub jobs: Vec<CheckJob>,
    /// A failure that is known without running anything.
    pub failure: Option<CheckResult>,
}

/// The checks of a step, a skill or `tasks`, or with no name the project's. `None` if nothing has that name.
/// They get `files` if there are any; else a step's unchecked files if its run is open; else what is not committed.
pub fn plan(
    state: &mut State,
    name: Option<&str>,
    phase: Phase,
    files: &[PathBuf],
    cx: &Context,
) -> Result<Option<Trial>> {
    let position_in = |live: &LiveRun| live.run.position(name?).filter(|_| live.run.kind != RunKind::Tasks);
    let has_it = |live: &LiveRun| position_in(live).is_some();
    let open = ownership::choose(state, Reach::Free, has_it, cx).ok().flatten();
    let open = open.and_then(|index| Some((index, position_in(&state[index])?)));
    let guard = match open {
        Some((index, position)) => Some(gates::declared(&state[index], position, cx)??),
        None => guard_named(name, cx)?,
    };
    let Some(guard) = guard else { return Ok(None) };
    let root = open.map_or(&cx.here.place, |(index, _)| &state[index].place).root.clone();
    let place = Place { tree: cx.tree().to_owned(), root };
    if let Some((index, position)) = open.filter(|_| phase == Phase::Post && files.is_empty()) {
        let live = &mut state[index];
        live.place = place.clone();
        let (jobs, snapshot) = rounds::select(live, &claims::jobs_of(live, &guard, position), Selection::All, cx)??;
        let failure = claims::missing_tests(live, &guard, position, Some(&snapshot), cx)?;
        return Ok(Some(Trial { place, jobs, failure }));
    }

    let named = |path: &PathBuf| FileChange { path: path.clone(), before: None, after: None, is_file: true };
    let changes = || match files {
        [] if phase == Phase::Post => uncommitted(&place, cx),
        files => Ok(files.iter().map(named).collect()),
    };
    let mut jobs = match phase {
        Phase::Pre => guard.gate.skill.as_ref().map(jobs::of_prerequisites).unwrap_or_default(),
        Phase::Post => jobs::of_gate(&guard.gate, 0),
    };
    for job in jobs.iter_mut().filter(|job| job.check.needs_changes()) {
        job.unchecked = job.check.narrow(changes()?, &place.root)?;
    }
    let lacks_tests = phase == Phase::Post && guard.gate.lacks_tests();
    let failure = if lacks_tests { claims::untested_sources(Some(&changes()?), cx) } else { None };
    Ok(Some(Trial { place, jobs, failure }))
}

fn uncommitted(place: &Place, cx: &Context) -> Result<Vec<FileChange>> {
    let scope = snapshots::without_lists(place, cx);
    let snapshot = cx.facts.snapshot(scope.clone(), 0)?.as_ref().map_err(Error::clone)?;
    let baseline = snapshot.head_commit.clone().map_or(Baseline::Empty, Baseline::Commit);
    // A commit holds none of a submodule's files, so every one of them differs from it.
    let changes = snapshots::changes(scope, baseline, &snapshot.id, cx)??.iter();
    Ok(changes.filter(|change| snapshot.uncommitted.contains(&change.path)).cloned().collect())
}

fn guard_named(name: Option<&str>, cx: &Context) -> Result<Option<Guard>> {
    let place = &cx.here.place;
    let settings = cx.facts.settings(place)?;
    let Some(name) = name else { return Ok(Some(Guard::of_project(settings))) };
    let query = SkillQuery { place: place.clone(), name: name.trim_start_matches('/').to_owned(), file: None };
    if !matches!(cx.facts.skill(query.clone())?, Ok(None)) {
        return Ok(Some(gates::with_named_skill(Guard::of(Gate::default(), settings), query, cx)??));
    }
    let steps =
        settings.pipelines.iter().flat_map(|(pipeline, all)| all.steps.iter().map(move |step| (pipeline, step)));
    let found: Vec<_> =
        steps.filter(|(pipeline, step)| step.name == name || format!("{pipeline}/{}", step.name) == name).collect();
    match found[..] {
        [(pipeline, step)] => Ok(Some(gates::of_step(place, pipeline, &step.name, None, cx)??)),
        [] => Ok((name == "tasks").then(|| Guard::of_tasks(settings))),
        [(first, _), ..] => Err(Error::new(format!("{} pipelines have a step named \"{name}\"", found.len()))
            .hint(format!("say which, as in `{first}/{name}`"))
            .into()),
    }
}
