//! Trying checks out, with nothing recorded.

use std::path::PathBuf;

use super::Tracker;
use super::gate::{Guard, Work};
use super::target::Reach;
use crate::checks::Changes;
use crate::claude::skills;
use crate::error::{Error, Result};
use crate::model::check::Gate;
use crate::model::control::Tracked;
use crate::model::run::RunKind;
use crate::model::verdict::{Phase, Verdict};

impl Tracker {
    /// Runs the checks of a step, a skill, or `tasks`. They see `files` if there are any; else the step's changes if it is
    /// under way; else whatever is not committed.
    pub fn try_checks(&self, name: &str, phase: Phase, files: &[PathBuf]) -> Result<Verdict> {
        let site = self.here()?;
        let (guard, mut work) = self.read(|ledger| {
            let fits = |tracked: &Tracked| tracked.run.kind != RunKind::Tasks && tracked.run.position(name).is_some();
            let open = ledger.choose(Reach::Free, fits).ok().flatten();
            if let Some((slot, position)) = open.and_then(|slot| Some((slot, ledger[slot].run.position(name)?))) {
                return Ok((ledger.gate(slot, Some(position))?, ledger.work(slot, position)?));
            }
            let guard = self.guard_named(name)?;
            let changes = ledger.snapshot(&site)?.changes_since(None);
            Ok((guard, Work { site: site.clone(), changes, fingerprint: None, began: None }))
        })?;
        if !files.is_empty() {
            work.changes = Changes { files: files.to_vec(), any: true, deletions: false };
        }
        Ok(match (phase, &guard.gate.skill) {
            (Phase::Pre, Some(validation)) => self.run_checks(&work, |runner| runner.pre(validation)),
            (Phase::Pre, None) => Verdict { passed: true, results: Vec::new() },
            (Phase::Post, _) => self.run_checks(&work, |runner| runner.post(&guard.gate)),
        })
    }

    fn guard_named(&self, name: &str) -> Result<Guard> {
        let site = self.here()?;
        let settings = &site.settings;
        if let Some(skill) = self.skill(name.trim_start_matches('/'), &site)? {
            return site.guard(Gate::default(), Some(&skill));
        }
        let steps = || {
            settings
                .pipelines
                .iter()
                .flat_map(|(pipeline, defined)| defined.steps.iter().map(move |step| (pipeline, step)))
        };
        let found: Vec<_> = steps()
            .filter(|(pipeline, step)| step.name == name || format!("{pipeline}/{}", step.name) == name)
            .collect();
        match found[..] {
            [(pipeline, step)] => self.step_guard(&site, pipeline, &step.name),
            [] if name == "tasks" => {
                site.guard(Gate { checks: settings.tasks.checks.clone(), ..Gate::default() }, None)
            }
            [] => {
                let skills = skills::all(&site.project, &self.caller.client);
                let known =
                    skills.iter().map(|skill| skill.name.as_str()).chain(steps().map(|(_, step)| step.name.as_str()));
                Err(Error::new(format!("there is no skill or step named \"{name}\""))
                    .hint("name a skill in .claude/skills, a step in .claude/pipeline/config.yaml, or `tasks`")
                    .suggest(name, known))
            }
            [(first, _), ..] => Err(Error::new(format!("{} pipelines have a step named \"{name}\"", found.len()))
                .hint(format!("say which, as in `{first}/{name}`"))),
        }
    }
}
