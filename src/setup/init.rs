//! Works out every change that `init` or `init --remove` makes before making any, so that a refusal changes nothing.

use std::path::{Component, Path, PathBuf};

use serde_json::json;

use super::Installation;
use super::add_check::add_check;
use super::ignore_block::IgnoreBlock;
use super::templates::{self, APPROVE, CONFIG, RUN_TASKS, Template};
use crate::claude::hook::EVENTS;
use crate::claude::settings::wiring::{self, ALLOWED_COMMANDS};
use crate::claude::settings::{self as client_settings, Document, SettingsFile};
use crate::error::{Error, Result};
use crate::model::text::{count, one_line, with_slashes};
use crate::os;
use crate::workspace::{Project, settings, text};

/// What a killed command can leave behind. A file such as `.pipeline-ci.yml` is the project's own.
const TEMPORARY_FILES: &str = ".pipeline-*.tmp";

/// Who gets the hook.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Everyone who clones the project.
    Shared,
    /// This checkout alone.
    Local,
}

/// What to install besides the hook.
pub struct Extras {
    /// The default pipeline's skills and agent.
    pub skills: bool,
    /// Commands to add to the project's checks.
    pub checks: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

pub struct Change {
    pub path: PathBuf,
    pub operation: Operation,
    /// What changes inside the file.
    pub details: Vec<String>,
    content: Vec<u8>,
}

pub struct Plan<'a> {
    installation: Installation<'a>,
    pub changes: Vec<Change>,
    /// What was left alone, and why.
    pub notes: Vec<String>,
}

/// A settings file, and what has been done to it so far.
struct Draft {
    file: SettingsFile,
    details: Vec<String>,
}

/// One of git's ignore files.
struct IgnoreFile {
    path: PathBuf,
    block: IgnoreBlock,
    content: Vec<u8>,
}

impl<'a> Plan<'a> {
    pub fn install(installation: Installation<'a>, scope: Scope, extras: &Extras) -> Result<Self> {
        let mut plan = Self::new(installation)?;
        let state_file = settings::load(installation.project)?.state_file;
        plan.wire(scope)?;
        plan.configure(&extras.checks)?;
        plan.ignore(scope, &state_file)?;
        plan.add_template(&RUN_TASKS)?;
        plan.add_template(&APPROVE)?;
        if extras.skills {
            templates::skills().iter().try_for_each(|template| plan.add_template(template))?;
        }
        Ok(plan)
    }

    /// With `Scope::Local`, what the team shares stays.
    pub fn remove(installation: Installation<'a>, scope: Scope) -> Result<Self> {
        let mut plan = Self::new(installation)?;
        let (mut shared, mut local) = plan.drafts()?;
        if scope == Scope::Shared {
            shared.unwire()?;
            shared.remove_status_line()?;
        }
        local.unwire()?;
        local.remove_status_line()?;
        let still_wired = shared.has_hook() || local.has_hook();
        plan.save([shared, local])?;
        if still_wired {
            plan.notes.push(match scope {
                Scope::Local => "the shared settings, or entries written by hand, still run `pipeline hook`".to_owned(),
                Scope::Shared => "entries written by hand still run `pipeline hook`".to_owned(),
            });
        } else {
            [CONFIG, RUN_TASKS, APPROVE]
                .iter()
                .chain(&templates::skills())
                .try_for_each(|template| plan.remove_template(template))?;
        }
        plan.unignore(scope)?;
        Ok(plan)
    }

    pub fn apply(&self) -> Result<()> {
        let root = &self.installation.project.root;
        for Change { path, operation, content, .. } in &self.changes {
            if *operation == Operation::Delete {
                fs_err::remove_file(path)?;
                // Only an empty directory can be removed.
                let parents = path.ancestors().skip(1).take_while(|parent| parent.starts_with(root.join(".claude")));
                parents.for_each(|parent| drop(std::fs::remove_dir(parent)));
            } else {
                fs_err::create_dir_all(path.parent().unwrap_or(root))?;
                text::replace(path, |file| Ok(file.write_all(content)?))?;
            }
        }
        Ok(())
    }

    fn new(installation: Installation<'a>) -> Result<Self> {
        let personal =
            installation.client.config.as_ref().map(|path| os::real_path(path).unwrap_or_else(|_| path.to_owned()));
        let ours = installation.project.root.join(".claude");
        if personal == Some(os::real_path(&ours).unwrap_or(ours)) {
            return Err(Error::new("this directory's .claude holds your personal settings, not a project's")
                .hint("`cd` to a project and try again"));
        }
        Ok(Self { installation, changes: Vec::new(), notes: Vec::new() })
    }

    fn drafts(&self) -> Result<(Draft, Draft)> {
        let draft = |path| SettingsFile::load(path, &EVENTS).map(|file| Draft { file, details: Vec::new() });
        let [local, shared] = client_settings::of_project(&self.installation.project.root);
        Ok((draft(shared)?, draft(local)?))
    }

    fn wire(&mut self, scope: Scope) -> Result<()> {
        let (mut shared, mut local) = self.drafts()?;
        if scope == Scope::Shared {
            local.unwire()?;
            shared.wire(&local.file.json)?;
        } else {
            if shared.has_hook() {
                self.notes.push("the hook is in .claude/settings.json already, and is not registered twice".to_owned());
            }
            local.wire(&shared.file.json)?;
        }
        // A file that cannot be read today may well set one.
        let sets_one =
            |path| SettingsFile::load(path, &EVENTS).map_or(true, |file| wiring::has_status_line(&file.json));
        if ![&shared, &local].iter().any(|draft| wiring::has_status_line(&draft.file.json)) {
            if client_settings::all(&self.installation.project.root, self.installation.client).any(sets_one) {
                self.notes.push("your status line stays; its script can call `pipeline statusline`".to_owned());
            } else {
                // In the shared file it would take the place of each teammate's personal one.
                local.edit(wiring::add_status_line)?;
                local.details.push("+ status line".to_owned());
            }
        }
        self.save([shared, local])
    }

    fn save(&mut self, drafts: [Draft; 2]) -> Result<()> {
        for Draft { file, details } in drafts.into_iter().filter(|draft| !draft.details.is_empty()) {
            let emptied = file.json.get(&[]) == Some(&json!({})) && !file.path.is_symlink();
            let content = if emptied { Vec::new() } else { file.bytes()? };
            self.write(file.path, content, details);
        }
        Ok(())
    }

    fn configure(&mut self, commands: &[String]) -> Result<()> {
        let project = self.installation.project;
        // A linked worktree goes on using the main checkout's settings, which a file of its own would hide.
        let path = project.settings_paths().find(|path| path.exists()).unwrap_or(project.root.join(CONFIG.path));
        let saved = read(&path)?;
        let mut content = saved.clone().filter(|bytes| !CONFIG.is_outdated(bytes)).unwrap_or(CONFIG.text.into());
        let mut details = Vec::new();
        for command in commands {
            let whole = str::from_utf8(&content).map_err(|_| {
                Error::new(format!("{} is not UTF-8, and editing it would damage its text", path.display()))
                    .hint("save it as UTF-8, then try again")
            })?;
            let (mark, text) = whole.split_at(whole.len() - whole.trim_start_matches('\u{feff}').len());
            if let Some(edited) = add_check(text, command).map_err(|error| error.at(path.display()))? {
                content = [mark, &edited].concat().into();
                details.push(format!("+ check: {}", one_line(command, 100)));
            }
        }
        if saved.as_ref() != Some(&content) {
            self.write(path, content, details);
        }
        Ok(())
    }

    fn ignore_files(&self) -> Result<(IgnoreFile, Option<IgnoreFile>)> {
        let Project { root, tree, git } = self.installation.project;
        let load = |path: PathBuf, root: &Path| -> Result<_> {
            Ok(IgnoreFile { content: read(&path)?.unwrap_or_default(), block: IgnoreBlock::for_root(root), path })
        };
        let inside = root.strip_prefix(tree).unwrap_or(Path::new(""));
        let exclude = git.as_ref().map(|git| load(git.common.join("info/exclude"), inside));
        Ok((load(root.join(".gitignore"), Path::new(""))?, exclude.transpose()?))
    }

    /// Outside git this writes `.gitignore` all the same: after a `git init` the history would be committed.
    fn ignore(&mut self, scope: Scope, state_file: &Path) -> Result<()> {
        let (gitignore, exclude) = self.ignore_files()?;
        let is_shared = scope == Scope::Shared || gitignore.block.find(&gitignore.content).is_some();
        let (file, private) = match exclude {
            Some(exclude) if !is_shared => (exclude, true),
            Some(exclude) => {
                self.take_block(exclude);
                (gitignore, false)
            }
            None => (gitignore, false),
        };
        let state_file: PathBuf = self
            .installation
            .project
            .relative(state_file)
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect();
        let inside = state_file.components().all(|part| matches!(part, Component::Normal(_)));
        let mut patterns = Vec::from_iter(inside.then(|| file.block.pattern(&with_slashes(&state_file))));
        patterns.push(file.block.pattern(".claude/pipeline/history.db") + "*");
        patterns.push(file.block.pattern(".claude/settings.local.json"));
        if private {
            patterns.extend([CONFIG.path, RUN_TASKS.path, APPROVE.path].map(|path| file.block.pattern(path)));
        }
        patterns.push(TEMPORARY_FILES.to_owned());
        let content = file.block.put(&file.content, &patterns);
        if content != file.content {
            self.write(file.path, content, vec![format!("+ {}", patterns.join("  "))]);
        }
        Ok(())
    }

    fn unignore(&mut self, scope: Scope) -> Result<()> {
        if self.installation.project.our_directory().join("history.db").exists() {
            self.notes.push("git still ignores our files, as the history is in .claude/pipeline".to_owned());
            return Ok(());
        }
        let (gitignore, exclude) = self.ignore_files()?;
        if scope == Scope::Shared || exclude.is_none() {
            self.take_block(gitignore);
        }
        exclude.into_iter().for_each(|exclude| self.take_block(exclude));
        Ok(())
    }

    fn take_block(&mut self, file: IgnoreFile) {
        let content = file.block.take(&file.content);
        if content != file.content {
            self.write(file.path, content, vec!["- our patterns".to_owned()]);
        }
    }

    fn add_template(&mut self, template: &Template) -> Result<()> {
        let path = self.installation.project.root.join(template.path);
        if path.symlink_metadata().is_err() || read(&path)?.is_some_and(|bytes| template.is_outdated(&bytes)) {
            self.write(path, template.text.into(), Vec::new());
        } else if !text::read(&path, 1 << 20)?.is_some_and(|text| {
            template.matches(text.as_bytes()) || text.contains("pipeline step") || text.contains("pipeline start")
        }) {
            let advice = template.reporting_section().map(|lines| format!("; to have it report, add:\n\n{lines}"));
            self.notes.push(format!("{} exists and was left alone{}", template.path, advice.unwrap_or_default()));
        }
        Ok(())
    }

    fn remove_template(&mut self, template: &Template) -> Result<()> {
        let path = self.installation.project.root.join(template.path);
        match read(&path)? {
            Some(bytes) if template.matches(&bytes) => self.write(path, Vec::new(), Vec::new()),
            Some(_) => self.notes.push(format!("{} holds your own text and was kept", template.path)),
            None => {}
        }
        Ok(())
    }

    /// A file that would be left empty is deleted.
    fn write(&mut self, path: PathBuf, content: Vec<u8>, details: Vec<String>) {
        let operation = match path.exists() {
            true if content.is_empty() => Operation::Delete,
            true => Operation::Update,
            false => Operation::Create,
        };
        self.changes.push(Change { path, operation, details, content });
    }
}

impl Draft {
    fn edit<T>(&mut self, edit: impl FnOnce(&mut Document) -> Result<T>) -> Result<T> {
        edit(&mut self.file.json).map_err(|error| error.at(self.file.path.display()))
    }

    fn has_hook(&self) -> bool {
        EVENTS.iter().any(|event| !wiring::entries(&self.file.json, event.name).is_empty())
    }

    /// Adds what neither this file nor the project's `other` one has.
    fn wire(&mut self, other: &Document) -> Result<()> {
        let mut events = Vec::new();
        for event in &EVENTS {
            let entries = wiring::entries(&self.file.json, event.name);
            let needs_renewal = |entry: &wiring::Entry| entry.is_outdated(event) || entry.shortfall(event).is_some();
            if entries.iter().any(|entry| entry.is_ours() && needs_renewal(entry)) {
                self.edit(|json| wiring::remove_hook(json, event.name))?;
            }
            if [&self.file.json, other].iter().all(|json| wiring::entries(json, event.name).is_empty()) {
                self.edit(|json| wiring::add_hook(json, event))?;
                events.push(event.name);
            }
        }
        let mut commands = ALLOWED_COMMANDS.to_vec();
        commands.retain(|command| !wiring::allows(&self.file.json, command) && !wiring::allows(other, command));
        self.edit(|json| commands.iter().try_for_each(|command| wiring::add_rule(json, command)))?;
        self.details.extend((!events.is_empty()).then(|| format!("+ `pipeline hook` on {}", events.join(", "))));
        self.details
            .extend((!commands.is_empty()).then(|| format!("+ the agent may run pipeline {}", commands.join(", "))));
        Ok(())
    }

    fn unwire(&mut self) -> Result<()> {
        let mut events = 0;
        for event in wiring::hooked_events(&self.file.json) {
            events += usize::from(self.edit(|json| wiring::remove_hook(json, &event))?);
        }
        let rules = self.edit(wiring::remove_rules)?;
        self.details.extend((events > 0).then(|| format!("- `pipeline hook` on {}", count(events, "event"))));
        self.details.extend((rules > 0).then(|| format!("- {}", count(rules, "allow rule"))));
        Ok(())
    }

    fn remove_status_line(&mut self) -> Result<()> {
        if self.edit(wiring::remove_status_line)? {
            self.details.push("- status line".to_owned());
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(path.is_file().then(|| fs_err::read(path)).transpose()?)
}
