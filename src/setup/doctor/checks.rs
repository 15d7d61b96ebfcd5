//! Whether the settings hold any check, and whether the programs that they run are there.

use std::collections::BTreeSet;
use std::ffi::OsString;

use super::Diagnosis;
use crate::model::text::count;
use crate::os;
use crate::setup::test_command;
use crate::workspace::{Project, settings};

/// The shell's own commands, which change nothing about where later ones are found.
const BUILT_IN: [&str; 9] = [":", "[", "[[", "echo", "exit", "false", "printf", "test", "true"];
/// After one of these, only running the script would tell what it runs.
const OPAQUE: [&str; 20] = [
    ".", "case", "cd", "command", "declare", "eval", "exec", "export", "for", "function", "if", "pushd", "set",
    "shopt", "source", "time", "trap", "ulimit", "unset", "while",
];

/// `variable` looks in the environment.
pub fn checks(project: &Project, variable: impl Fn(&str) -> Option<OsString>) -> Vec<Diagnosis> {
    if let Err(error) = os::find_shell(&variable) {
        return vec![Diagnosis::broken(error.to_string(), "install it: the hook and every check run in it")];
    }
    let is_on_path = |program: &str| os::find_program(program, &variable).is_some();
    // Settings that cannot be read have a diagnosis of their own.
    let Ok(settings) = settings::load(project) else { return Vec::new() };
    if settings.all_checks().next().is_none() {
        let line = test_command::init_line(&test_command::recognise(&project.root));
        return vec![Diagnosis::warning(
            "none is set, so the agent may stop with failing tests",
            format!("run `{line}`"),
        )];
    }
    if !is_on_path("git") {
        let message = "git was not found, and no check can pass without a snapshot of the files";
        return vec![Diagnosis::warning(message, "install git, and put it on the PATH")];
    }
    let mut missing = BTreeSet::new();
    for check in settings.all_checks() {
        let directory = project.root.join(check.cwd.as_deref().unwrap_or_default());
        let exists =
            |program: &str| if program.contains('/') { directory.join(program).is_file() } else { is_on_path(program) };
        let programs = check.command().map(|script| programs(&script.0)).unwrap_or_default();
        missing.extend(programs.into_iter().filter(|program| !exists(program)));
    }
    if missing.is_empty() {
        let ungated = if settings.checks.is_empty() { ", but none in `checks`, so no plain turn is gated" } else { "" };
        let number = count(settings.all_checks().count(), "check");
        return vec![Diagnosis::ok(format!("{number} in the settings{ungated}"))];
    }
    let warn = |program| {
        let message = format!("a check runs `{program}`, which was not found");
        Diagnosis::warning(message, "install it, or correct the command in .claude/pipeline/config.yaml")
    };
    missing.into_iter().map(warn).collect()
}

/// The programs that a script is sure to run, as far as it can be read without a shell.
fn programs(script: &str) -> Vec<&str> {
    let plain = match script.find(|c| "\"'`$(){}<>#\\*~".contains(c)).into_iter().chain(script.find("||")).min() {
        // The word that the special character is in is incomplete.
        Some(end) => script[..end].trim_end_matches(|c: char| !c.is_whitespace()),
        None => script,
    };
    plain
        .split(['&', '|', ';', '\n'])
        .take_while(|command| !command.contains("PATH="))
        .filter_map(|command| command.split_whitespace().find(|word| *word != "!" && !word.contains('=')))
        .take_while(|program| !OPAQUE.contains(program))
        .filter(|program| !BUILT_IN.contains(program))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_programs_that_are_sure_to_run_are_named() {
        assert_eq!(programs("CI=1 npm test && ! grep x y | wc"), ["npm", "grep", "wc"]);
        assert_eq!(programs("sh -c 'a; b'"), ["sh"]);
        assert_eq!(programs("test -f a && make; cd web && ./run"), ["make"]);
        assert_eq!(programs("make 2>&1 || fallback"), ["make"]);
        assert!(programs("bin/$TOOL").is_empty() && programs("PATH=bin tool").is_empty());
    }
}
