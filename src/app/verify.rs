//! Whether a commit was checked, from the commit and the history alone.

use std::collections::{BTreeSet, HashMap};

use super::{Tracker, history};
use crate::engine::proof::{self, Case};
use crate::error::Result;
use crate::model::check::Validation;
use crate::model::proof::{CommitContent, Finding, Proof};
use crate::model::settings::Settings;
use crate::model::snapshot::{Baseline, Extent};
use crate::model::text::listed;
use crate::store::{Detail, Store};
use crate::workspace::commit::Commit;
use crate::workspace::settings;
use crate::workspace::snapshot::{CommittedFiles, SnapshotStore};

/// Reads the checks of a skill, by its name, from the project whose root in a commit is given.
pub type CommittedSkill = fn(&Commit, &str, &str) -> Result<Option<Validation>>;

impl Tracker {
    /// The snapshots that stand for the files of whatever git resolves `revision` to.
    pub fn commit_content(&mut self, revision: &str) -> Result<CommitContent> {
        let commit = Commit::resolve(&self.project, revision)?;
        // Only the name of the current-run file is wanted, so settings that cannot be read are no obstacle.
        let settings = settings::of_commit(&commit, &self.root_name()).ok().flatten().unwrap_or_default();
        self.content_of(&commit, &settings)
    }

    pub fn verify(&mut self, revision: &str, pipeline: Option<&str>, read_skill: CommittedSkill) -> Result<Proof> {
        let commit = Commit::resolve(&self.project, revision)?;
        let committed = settings::of_commit(&commit, &self.root_name())?;
        let lacks_settings = committed.is_none() && self.project.has_settings();
        let settings = committed.unwrap_or_default();
        let steps = match pipeline.map(|name| settings.pipeline(name)) {
            Some(found) => &found.map_err(|error| error.at(format!("in commit {}", commit.short())))?.steps[..],
            None => &[],
        };
        let mut skills = HashMap::new();
        for name in steps.iter().filter_map(|step| step.skill.as_ref()).filter(|_| settings.skills.validation.enabled) {
            skills.extend(read_skill(&commit, &self.root_name(), name)?.map(|checks| (name.clone(), checks)));
        }
        let content = self.content_of(&commit, &settings)?;
        let load = |store: &Store| {
            let keys = store.runs_on(content.snapshots.iter())?;
            keys.into_iter().map(|key| store.load(key, Detail::Whole)).collect::<Result<Vec<_>>>()
        };
        let mut runs = self.store.as_ref().map_or(Ok(Vec::new()), |store| store.snapshot(|| load(store)))?;
        let pruned_before = self.store.as_ref().map(Store::pruned_before).transpose()?.flatten();
        let now = (self.caller.clock)();
        runs.iter_mut().for_each(|run| run.apply_expiry(now));

        let mut proof = proof::prove(
            &Case { content: &content, settings: &settings, skills: &skills, runs: &runs, now, pruned_before },
            pipeline,
        )?;
        if lacks_settings {
            proof.advice = vec![format!("This commit has no {}. Commit that file.", settings::PATH)];
        } else if proof.requirements.iter().any(|one| one.result == Finding::Missing) {
            proof.advice.splice(..0, self.likely_cause(&content, &settings, pipeline));
        }
        Ok(proof)
    }

    fn root_name(&self) -> String {
        Extent::new(&self.place().root, []).root
    }

    fn content_of(&mut self, commit: &Commit, settings: &Settings) -> Result<CommitContent> {
        self.open()?;
        let known = self.store.as_ref().map(Store::snapshot_extents).transpose()?.unwrap_or_default();
        let root = self.root_name();
        let extents: Vec<_> = known.into_iter().filter(|extent| extent.root == root && !extent.sparse).collect();
        let files = CommittedFiles::read(commit, &self.exclusions(&self.place(), settings, []))?;

        // Leaving out a file that the commit lacks makes no difference, so most extents share one variant.
        let variant_of = |extent: &Extent| extent.left_out.iter().filter(|path| files.has(path)).cloned().collect();
        let variants = Vec::from_iter(extents.iter().map(variant_of).collect::<BTreeSet<BTreeSet<_>>>());
        let ids: HashMap<_, _> = variants.iter().zip(files.snapshots_without(&variants)?).collect();
        let snapshot_of = |extent: &Extent| Some((extent.clone(), ids.get(&variant_of(extent))?.clone()));
        Ok(CommitContent {
            commit: commit.id.clone(),
            snapshots: extents.iter().filter_map(snapshot_of).collect(),
            not_compared: variants.iter().flatten().cloned().collect(),
            missing_submodules: files.missing_submodules.clone(),
        })
    }

    /// What may have kept a success from counting, as far as this clone can tell.
    fn likely_cause(&self, content: &CommitContent, settings: &Settings, pipeline: Option<&str>) -> Option<String> {
        let submodules = listed(content.missing_submodules.iter().cloned(), 5);
        if !submodules.is_empty() {
            return Some(format!(
                "The files of {submodules} are not here. Run `git submodule update --init --recursive`."
            ));
        }
        let (snapshot, extent) = self.store.as_ref()?.last_success(pipeline).ok()??;
        if extent.sparse {
            return Some(
                "The last success here was in a sparse checkout or lacked a submodule, so it saw only part of the code.".to_owned(),
            );
        }
        let directory = history::snapshot_directory(&self.history);
        if content.snapshots.get(&extent)? == &snapshot || !directory.exists() {
            return None;
        }
        let exclusions = self.exclusions(&self.place(), settings, &extent.left_out);
        let commit = Baseline::Commit(content.commit.clone());
        let changes =
            SnapshotStore::open(&directory).ok()?.diff(&self.project, &exclusions, &commit, &snapshot).ok()?;
        let names = listed(changes.iter().map(|change| change.path.display().to_string()), 5);
        let has_extra_file = changes.iter().any(|change| change.before.is_none());
        let remedy =
            if has_extra_file { " Commit what belongs to the code, and have git ignore the rest." } else { "" };
        (!names.is_empty())
            .then(|| format!("The last success here was on files that differ from this commit in: {names}.{remedy}"))
    }
}
