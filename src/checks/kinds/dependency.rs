//! `dependency_installed`: a package is installed for npm or pip, or locked for cargo.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use strum::VariantArray;

use crate::checks::shell::{Finding, Shell};
use crate::error::Result;
use crate::model::check::Manager;
use crate::model::verdict::Outcome;
use crate::os;
use crate::workspace::text;

const LIMIT: u64 = 64 << 20;
const NOT_INSTALLED: i32 = 3;
/// Python looks in the current directory first, where a package `email` would be imported in place of its own, and a
/// leftover `.egg-info` would count as installed.
const ASK_PYTHON: &str = "import sys
sys.path[:] = filter(None, sys.path)
import importlib.metadata as m
try: m.distribution(sys.argv[1])
except m.PackageNotFoundError: sys.exit(3)";

pub fn check(package: &str, manager: Option<Manager>, shell: &Shell) -> Result<Finding> {
    let managers = manager.map_or_else(|| managers_of(shell.root), |manager| vec![manager]);
    for manager in &managers {
        let is_installed = match manager {
            Manager::Npm => in_node(package, shell.root)?,
            Manager::Cargo => in_cargo_lock(package, shell.root)?,
            Manager::Pip => {
                let mut python = shell.environment.command(python(shell), shell.root);
                python.args(["-c", ASK_PYTHON, package]).env("PYTHONPATH", outside_project(shell));
                let answer = shell.execute(python);
                // Where pip is only one of the guesses, a missing Python is not the news.
                let is_absent =
                    answer.exit_code == Some(NOT_INSTALLED) || (answer.outcome == Outcome::Error && managers.len() > 1);
                if !answer.has_passed() && !is_absent {
                    return Ok(answer);
                }
                answer.has_passed()
            }
        };
        if is_installed {
            return Ok(Finding::passed(""));
        }
    }
    let remedy = |manager: &Manager| {
        format!("`{manager} {} {package}`", if *manager == Manager::Cargo { "add" } else { "install" })
    };
    let remedies: Vec<_> = managers.iter().map(remedy).collect();
    Ok(Finding::new(Outcome::Failed, format!("{package} is not installed: run {}", remedies.join(" or "))))
}

/// Those whose manifest is in the root, or else all. One name often means different packages to different managers.
fn managers_of(root: &Path) -> Vec<Manager> {
    let manifests = |manager: Manager| match manager {
        Manager::Npm => "package.json",
        Manager::Pip => "pyproject.toml requirements.txt setup.py setup.cfg Pipfile .venv venv",
        Manager::Cargo => "Cargo.toml",
    };
    let is_used = |manager: &Manager| manifests(*manager).split(' ').any(|name| root.join(name).exists());
    let used: Vec<_> = Manager::VARIANTS.iter().copied().filter(is_used).collect();
    if used.is_empty() { Manager::VARIANTS.to_vec() } else { used }
}

/// The text of the nearest file of this name, as a workspace keeps one for all its members.
fn nearest(root: &Path, name: &str) -> Result<String> {
    let found = root.ancestors().find_map(|directory| text::read(&directory.join(name), LIMIT).transpose());
    found.unwrap_or_else(|| Ok(String::new()))
}

/// Wherever Node would resolve it, or in the map of Yarn's Plug'n'Play.
fn in_node(package: &str, root: &Path) -> Result<bool> {
    let manifest = Path::new("node_modules").join(package).join("package.json");
    Ok(root.ancestors().any(|directory| directory.join(&manifest).is_file())
        || nearest(root, ".pnp.cjs")?.contains(&format!("[\"{package}\", [")))
}

fn in_cargo_lock(package: &str, root: &Path) -> Result<bool> {
    let lock = nearest(root, "Cargo.lock")?;
    let package = package.replace('_', "-");
    let mut names = lock.lines().filter_map(|line| line.strip_prefix("name = \"")?.strip_suffix('"'));
    Ok(names.any(|name| name.replace('_', "-").eq_ignore_ascii_case(&package)))
}

/// `PYTHONPATH` less the project's own directories.
fn outside_project(shell: &Shell) -> OsString {
    let paths = std::env::split_paths(shell.environment.get("PYTHONPATH").unwrap_or_default());
    let is_outside = |path: &PathBuf| path.is_absolute() && !path.starts_with(shell.root);
    std::env::join_paths(paths.filter(is_outside)).unwrap_or_default()
}

/// The project's own environment, else the active one, else that of a workspace around it, else whatever `PATH` has.
fn python(shell: &Shell) -> PathBuf {
    let environments_in = |directory: &Path| [".venv", "venv"].map(|name| directory.join(name));
    let active = shell.environment.get("VIRTUAL_ENV").map(PathBuf::from);
    let home = os::HOME_VARIABLES.into_iter().find_map(|name| shell.environment.get(name)).map(Path::new);
    let around = shell.root.ancestors().take_while(|directory| Some(*directory) != home).flat_map(environments_in);
    let environments = environments_in(shell.root).into_iter().chain(active).chain(around);
    let mut pythons = environments.map(|environment| environment.join(os::VENV_PYTHON));
    pythons.find(|python| python.is_file()).unwrap_or_else(|| os::PYTHON.into())
}
