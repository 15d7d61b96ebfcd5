//! Recognising how a project runs its tests.

use std::path::Path;

use serde_json::Value;

use crate::workspace::text;

/// One command for each language at the root that has tests, or else the Makefile's.
pub fn recognise(root: &Path) -> Vec<String> {
    let root = Root(root);
    let commands: Vec<_> = [node, python, rust, go].iter().filter_map(|recognise| recognise(root)).collect();
    if commands.is_empty() { Vec::from_iter(make(root)) } else { commands }
}

/// What to type in order to make these the project's checks. Recognised commands hold nothing that needs escaping.
pub fn init_line(commands: &[String]) -> String {
    if commands.is_empty() {
        return "pipeline init --check \"YOUR TEST COMMAND\"".to_owned();
    }
    commands.iter().fold("pipeline init".to_owned(), |line, command| format!("{line} --check \"{command}\""))
}

#[derive(Clone, Copy)]
struct Root<'a>(&'a Path);

impl Root<'_> {
    fn has(self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    /// A file that cannot be read only means that there is nothing to offer.
    fn read(self, name: impl AsRef<Path>) -> Option<String> {
        text::read(&self.0.join(name), 1 << 20).ok().flatten()
    }

    fn mentions(self, name: impl AsRef<Path>, word: &str) -> bool {
        self.read(name).is_some_and(|text| text.contains(word))
    }
}

fn node(root: Root) -> Option<String> {
    const LOCK_FILES: [(&str, &str); 4] =
        [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
    let package: Value = serde_json::from_str(&root.read("package.json")?).ok()?;
    let script = package["scripts"]["test"].as_str()?;
    // `npm init` writes a script that always fails.
    if script.trim().is_empty() || script.contains("no test specified") {
        return None;
    }
    let declared = package["packageManager"].as_str().and_then(|manager| manager.split('@').next());
    let locked = LOCK_FILES.iter().find(|(file, _)| root.has(file)).map(|(_, manager)| *manager);
    let command = match declared.or(locked) {
        Some("pnpm") => "pnpm test",
        Some("yarn") => "yarn test",
        // `bun test` is Bun's own runner, and ignores the script.
        Some("bun") => "bun run test",
        _ => "npm test",
    };
    Some(command.to_owned())
}

fn python(root: Root) -> Option<String> {
    const LAUNCHERS: [(&str, &str); 4] =
        [("uv.lock", "uv run "), ("poetry.lock", "poetry run "), ("Pipfile", "pipenv run "), (".venv", ".venv/bin/")];
    let launcher = LAUNCHERS.iter().find(|(file, _)| root.has(file)).map_or("", |(_, launcher)| launcher);
    Some(format!("{launcher}{}", python_runner(root)?))
}

fn python_runner(root: Root) -> Option<String> {
    const SETTINGS: [&str; 5] = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    if root.has("pytest.ini") || root.has("conftest.py") || SETTINGS.iter().any(|file| root.mentions(file, "pytest")) {
        return Some("pytest".to_owned());
    }
    if root.mentions("manage.py", "django") {
        return Some("python3 manage.py test".to_owned());
    }
    ["tests", "test", "."].into_iter().find_map(|directory| {
        let files = std::fs::read_dir(root.0.join(directory)).ok()?.flatten().map(|entry| entry.path());
        let tests: Vec<_> = files.filter(|path| is_python_test(path)).collect();
        match tests.iter().all(|path| root.mentions(path, "unittest.TestCase")) {
            _ if tests.is_empty() => None,
            true => Some(format!("python3 -m unittest discover -s {directory}")),
            false => Some("pytest".to_owned()),
        }
    })
}

fn is_python_test(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("test_") && name.ends_with(".py")
}

fn rust(root: Root) -> Option<String> {
    let is_workspace = root.read("Cargo.toml")?.lines().any(|line| line.trim() == "[workspace]");
    Some(if is_workspace { "cargo test --workspace" } else { "cargo test" }.to_owned())
}

fn go(root: Root) -> Option<String> {
    root.has("go.mod").then(|| "go test ./...".to_owned())
}

fn make(root: Root) -> Option<String> {
    let makefile = ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(|name| root.read(name))?;
    let target =
        ["test", "tests", "check"].into_iter().find(|name| makefile.lines().any(|line| is_rule(line, name)))?;
    Some(format!("make {target}"))
}

fn is_rule(line: &str, target: &str) -> bool {
    let Some((targets, rest)) = line.split_once(':') else { return false };
    let is_assignment = targets.contains('=') || rest.trim_start_matches(':').starts_with('=');
    !line.starts_with(['\t', '#']) && !is_assignment && targets.split_whitespace().any(|name| name == target)
}
