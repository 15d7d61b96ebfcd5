//! `type_check`: a command, with one allowance for `tsc`.
//!
//! Given file names, `tsc` does not read `tsconfig.json`, so it passes code that `strict` forbids and refuses code
//! that needs `paths` or JSX. It gets a project file instead, which extends the project's and names the files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstRootNode;
use serde_json::{Value, json};

use crate::checks::shell::{Finding, Shell};
use crate::error::Result;
use crate::model::check::Script;
use crate::model::check::has_extension;
use crate::model::text::relative_path;
use crate::model::text::shell_word;
use crate::model::verdict::Outcome;
use crate::workspace::text;

const COMPILERS: [&str; 3] = ["tsc", "tsgo", "vue-tsc"];
/// With one of these the author has said which options apply.
const PROJECT_OPTIONS: [&str; 5] = ["-p", "--project", "-b", "--build", "--ignoreConfig"];
/// Vite's templates keep the options in the first, and only references in the second.
const PROJECT_FILES: [&str; 2] = ["tsconfig.app.json", "tsconfig.json"];
const TYPESCRIPT: &str = "ts tsx mts cts vue";
const JAVASCRIPT: &str = "js jsx mjs cjs";
const LIMIT: u64 = 1 << 20;

pub fn check(command: &Script, changed: &[PathBuf], shell: &Shell) -> Result<Finding> {
    let Some(other_commands) = with_project(command, Path::new("")) else { return Ok(shell.run(command, changed)) };
    let mut by_project: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in changed {
        if has_extension(file, TYPESCRIPT) || has_extension(file, JAVASCRIPT) {
            by_project.entry(project_of(file, shell.root)).or_default().push(file.clone());
        }
    }
    let mut finding = None;
    for (project, sources) in by_project {
        let run = match project {
            Some(project) => check_in_project(command, &project, &sources, shell)?,
            None => Some(shell.run(command, &sources)),
        };
        finding = run.or(finding);
        if finding.as_ref().is_some_and(|finding| !finding.has_passed()) {
            break;
        }
    }
    Ok(match finding {
        Some(finding) => finding,
        None if other_commands.takes_files() => shell.run(command, changed),
        None => Finding::new(Outcome::Skipped, "no file that tsc checks has changed"),
    })
}

/// The command with a project file in place of `tsc`'s files. `None` if it does not hand files to `tsc --noEmit`.
fn with_project(command: &Script, project: &Path) -> Option<Script> {
    let is_compiler = |word: &&str| COMPILERS.contains(&word.rsplit('/').next().unwrap_or(word));
    let takes_files = |words: &[&str]| {
        let position = words.iter().rposition(is_compiler);
        position.is_some_and(|position| !words[position..].iter().any(|word| PROJECT_OPTIONS.contains(word)))
    };
    let option = format!("--project {}", shell_word(&project.to_string_lossy()));
    command.replace_files(takes_files, &option).filter(|_| command.0.contains("--noEmit"))
}

/// The nearest project file, as an editor finds it.
fn project_of(file: &Path, root: &Path) -> Option<PathBuf> {
    let file = root.join(file);
    let mut candidates = file.ancestors().skip(1).flat_map(|directory| PROJECT_FILES.map(|name| directory.join(name)));
    candidates.find(|path| path.is_file())
}

/// `None` if the project takes none of these files.
fn check_in_project(command: &Script, project: &Path, changed: &[PathBuf], shell: &Shell) -> Result<Option<Finding>> {
    let directory = project.parent().unwrap_or(project);
    // If it cannot be parsed, `tsc` will say why.
    let text = text::read(project, LIMIT)?.unwrap_or_default();
    let base =
        CstRootNode::parse(&text, &Default::default()).ok().and_then(|root| root.to_serde_value()).unwrap_or_default();
    let takes_javascript = ["allowJs", "checkJs"].iter().any(|option| base["compilerOptions"][option] == true);
    let sources = changed.iter().filter(|file| takes_javascript || has_extension(file, TYPESCRIPT));
    let sources: Vec<_> = sources.map(|file| relative_path(&shell.root.join(file), directory)).collect();
    if sources.is_empty() {
        return Ok(None);
    }
    let extension = tempfile::Builder::new().prefix(".pipeline-").suffix(".tmp").tempfile_in(directory)?;
    fs_err::write(extension.path(), extended(project, &base, &sources).to_string())?;
    let Some(command) = with_project(command, extension.path()) else { return Ok(None) };
    let finding = shell.run(&command, changed);
    let note = format!("(with the options in {})", relative_path(project, shell.root).display());
    Ok(Some(Finding { output: format!("{}\n{note}", finding.output), ..finding }))
}

/// A project that has the options and the `include` of `base`, and these files besides.
fn extended(project: &Path, base: &Value, sources: &[PathBuf]) -> Value {
    let mut settings = json!({
        "extends": format!("./{}", project.file_name().unwrap_or_default().display()),
        "files": sources.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>(),
        // Or `tsc` would leave a file of build state behind.
        "compilerOptions": {"incremental": false, "composite": false, "tsBuildInfoFile": null},
    });
    if base["include"].is_null() {
        // `files` turns the default `include` off, and the project's global declarations with it.
        settings["include"] = json!(["**/*.d.ts"]);
    }
    let root = base["compilerOptions"]["rootDir"].as_str().map(|root| root.trim_start_matches("./"));
    if root.is_some_and(|root| !root.starts_with('.') && !sources.iter().all(|file| file.starts_with(root))) {
        // Tests often lie outside it, which is an error only for the layout of the output.
        settings["compilerOptions"]["rootDir"] = json!(".");
    }
    settings
}
