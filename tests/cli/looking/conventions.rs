//! What all commands have in common.

use clap::{Command, CommandFactory};
use pipeline_history::cli::Cli;

use super::shell;
use crate::support::{Sandbox, assert_has};

fn commands() -> Vec<Command> {
    let mut root = Cli::command();
    root.build();
    root.get_subcommands().cloned().collect()
}

#[test]
fn the_help_has_every_command_in_a_group() {
    let help = Sandbox::plain().pipeline(&["--help"]).env("COLUMNS", "80").ok().stdout;
    assert!(!help.contains("Other commands"), "add it to GROUPS in src/cli/help.rs:\n{help}");
    commands().iter().for_each(|command| assert_has(&help, &format!("\n  {} ", command.get_name())));
    assert!(help.lines().all(|line| line.len() <= 80), "{help}");
    insta::assert_snapshot!("help", help);
}

#[test]
fn json_is_a_flag_wherever_it_is_a_format() {
    for command in commands() {
        let formats = command.get_arguments().filter(|argument| argument.get_long() == Some("format"));
        if formats.flat_map(clap::Arg::get_possible_values).any(|format| format.get_name() == "json") {
            let name = command.get_name();
            let required = command.get_positionals().filter(|argument| argument.is_required_set()).map(|_| "x");
            let words: Vec<_> = [name, "--json"].into_iter().chain(required).collect();
            let given = command.clone().try_get_matches_from(words).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_eq!(given.get_raw("format").unwrap().collect::<Vec<_>>(), ["json"], "{name}");
        }
    }
    let project = Sandbox::plain();
    project.person("exec build -- true");
    assert_eq!(project.person("history --json").stdout, project.person("history --format json").stdout);
    project.pipeline(&["history", "--json", "--format", "csv"]).exits(2);
}

#[test]
fn a_run_is_named_the_same_way_in_every_command() {
    let project = super::project(super::CHECKS);
    let id = project.person("start").stdout;
    for name in [&id[..4], "latest"] {
        for command in ["status", "show", "diff", "pause", "resume"] {
            for line in [format!("{command} {name}"), format!("{command} --run {name}")] {
                let said = project.person(&line);
                assert_has(&(said.stdout + &said.stderr), &id[..8]);
            }
            project.pipeline(&[command, name, "--run", name]).exits(2);
            assert_has(&project.pipeline(&[command]).env("PIPELINE_RUN", "zz").exits(1).stderr, "starts with \"zz\"");
        }
        project.person(&format!("step start validation --run {name}"));
        project.person(&format!("exec generation --run {name} -- true"));
    }
    assert_has(&Sandbox::plain().pipeline(&["cancel", "latest"]).exits(1).stderr, "no runs have been recorded yet");
}

#[test]
fn a_mistyped_database_is_an_error_for_a_query() {
    let project = Sandbox::plain();
    project.person("--db team.db exec build -- true");
    for query in "status show diff verify history durations failures flaky compare usage report export".split(' ') {
        let refused = project.pipeline(&[query, "--db", "taem.db"]).exits(1);
        assert_has(&refused.stderr, "taem.db\n  hint: did you mean \"team.db\"?");
    }
    project.pipeline(&["sql", "SELECT 1", "--db", "taem.db"]).exits(1);
    assert!(!project.path("taem.db").exists());
    project.pipeline(&["history"]).env("PIPELINE_DB", "not-yet.db").ok();
}

#[test]
fn what_a_hint_offers_works() {
    let project = Sandbox::plain();
    project.write("my tasks.md", "- [ ] Job\n");
    let refused = project.pipeline(&["start", "my tasks.md"]).exits(1).stderr;
    shell(&project, refused.split('`').nth(1).unwrap());
    assert_eq!(project.lines("SELECT kind FROM runs"), ["tasks"]);

    for option in ["durations --by", "failures --by", "flaky --by", "compare --by", "usage --by", "history --status"] {
        let (command, flag) = option.split_once(' ').unwrap();
        let refused = project.pipeline(&[command, flag, "zzz"]).exits(2).stderr;
        let offered = refused.lines().find_map(|line| line.strip_prefix("  it takes: "));
        offered
            .into_iter()
            .flat_map(|list| list.split(", "))
            .for_each(|value| drop(project.person(&format!("{option} {value}"))));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_messages_broken_between_words_and_a_pipe_gets_them_whole() {
    let project = Sandbox::plain();
    project.person("start");
    let piped = project.person("pause").stderr;
    let script = project.program("script", &["-qec", "pipeline pause", "/dev/null"]);
    let shown = script.env("COLUMNS", "60").ok().stdout;
    assert!(piped.lines().any(|line| line.len() > 80) && shown.lines().all(|line| line.len() <= 60), "{shown}");
    assert!(shown.split_whitespace().eq(piped.split_whitespace()), "{shown}");
}
