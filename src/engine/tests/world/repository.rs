//! A git repository in memory: work trees, commits and snapshots.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::model::snapshot::{Baseline, FileChange, ObjectId, Snapshot};
use crate::model::task::{Task, TaskList};

pub const MAIN: &str = "/main";
pub const WORKTREE: &str = "/worktree";

/// Contents, by path from the top of a tree.
pub type Files = BTreeMap<String, String>;

#[derive(Clone)]
pub struct WorkTree {
    pub files: Files,
    pub head: ObjectId,
}

pub struct Repository {
    pub trees: BTreeMap<PathBuf, WorkTree>,
    /// Git cannot be run.
    pub is_broken: bool,
    /// Commits and snapshots alike.
    objects: HashMap<ObjectId, Files>,
}

fn id_of(text: &str) -> ObjectId {
    ObjectId::try_from(blake3::hash(text.as_bytes()).to_hex().to_string()).unwrap()
}

fn without(files: &Files, left_out: &BTreeSet<String>) -> Files {
    let mut kept = files.clone();
    kept.retain(|path, _| !left_out.contains(path));
    kept
}

fn changes(before: &Files, after: &Files) -> Vec<FileChange> {
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let change = |path: &String| FileChange {
        path: path.into(),
        before: before.get(path).map(|text| id_of(text)),
        after: after.get(path).map(|text| id_of(text)),
        is_file: after.contains_key(path),
    };
    paths.into_iter().filter(|path| before.get(*path) != after.get(*path)).map(change).collect()
}

impl Repository {
    /// With these files committed in the main checkout.
    pub fn new(files: Files) -> Self {
        let head = id_of("first commit");
        let objects = HashMap::from([(head.clone(), files.clone())]);
        Self { trees: BTreeMap::from([(MAIN.into(), WorkTree { files, head })]), is_broken: false, objects }
    }

    pub fn files(&self, tree: &Path) -> &Files {
        &self.trees[tree].files
    }

    pub fn files_mut(&mut self, tree: &Path) -> &mut Files {
        &mut self.trees.get_mut(tree).unwrap().files
    }

    pub fn commit(&mut self, tree: &Path) {
        let tree = self.trees.get_mut(tree).unwrap();
        tree.head = id_of(&format!("{} {:?}", tree.head, tree.files));
        self.objects.insert(tree.head.clone(), tree.files.clone());
    }

    /// It gets what the main checkout has committed.
    pub fn add_worktree(&mut self) {
        let head = self.trees[Path::new(MAIN)].head.clone();
        let files = self.objects[&head].clone();
        self.trees.entry(WORKTREE.into()).or_insert(WorkTree { files, head });
    }

    pub fn snapshot(&mut self, tree: &Path, left_out: &BTreeSet<String>) -> Result<Snapshot> {
        let tree = self.trees.get(tree).filter(|_| !self.is_broken).ok_or_else(|| Error::new("git cannot be run"))?;
        let files = without(&tree.files, left_out);
        let uncommitted = changes(&without(&self.objects[&tree.head], left_out), &files);
        let untracked = uncommitted.iter().filter(|change| change.before.is_none());
        let snapshot = Snapshot {
            scope: Default::default(),
            id: id_of(&format!("{files:?}")),
            head_commit: Some(tree.head.clone()),
            untracked: untracked.map(|change| change.path.clone()).collect(),
            uncommitted: uncommitted.into_iter().map(|change| change.path).collect(),
        };
        self.objects.insert(snapshot.id.clone(), files);
        Ok(snapshot)
    }

    pub fn diff(&self, from: &Baseline, to: &ObjectId, left_out: &BTreeSet<String>) -> Vec<FileChange> {
        let before = match from {
            Baseline::Snapshot(id) | Baseline::Commit(id) => without(&self.objects[id], left_out),
            Baseline::Empty => Files::new(),
        };
        changes(&before, &without(&self.objects[to], left_out))
    }

    /// Every line of a list is a task, such as `- [x] 1. Parser`.
    pub fn task_list(&self, path: &Path) -> Result<TaskList> {
        let read = |(top, tree): (&PathBuf, &WorkTree)| tree.files.get(path.strip_prefix(top).ok()?.to_str()?).cloned();
        let text = self.trees.iter().find_map(read).ok_or_else(|| Error::new("the list does not exist"))?;
        let task = |(index, line): (usize, &str)| {
            let start = text.find(line).unwrap();
            Task {
                name: line["- [ ] ".len()..].to_owned(),
                done: line.starts_with("- [x]"),
                deferred: line.starts_with("- [!]"),
                line: index + 1,
                span: start..start + line.len(),
                ..Task::default()
            }
        };
        let tasks = text.lines().enumerate().map(task).collect();
        Ok(TaskList { text, tasks, ..TaskList::default() })
    }
}
