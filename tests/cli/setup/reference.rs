//! The help, and what is generated from it.

use std::fs;

use clap::{Command, CommandFactory, Parser};
use pipeline_history::cli::Cli;

use crate::support::{Sandbox, assert_has};

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
const REWRITE: &str = "UPDATE_REFERENCE=1 cargo test reference";

/// Every command below `parent`, with the words that call it.
fn commands(parent: &Command, words: &[String]) -> Vec<(Vec<String>, Command)> {
    let shown = parent.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
    let with_children = |command: &Command| {
        let words = [words, &[command.get_name().to_owned()]].concat();
        [vec![(words.clone(), command.clone())], commands(command, &words)].concat()
    };
    shown.flat_map(with_children).collect()
}

fn all_commands() -> Vec<(Vec<String>, Command)> {
    let mut root = Cli::command();
    root.build();
    commands(&root, &[])
}

fn cell(text: impl ToString) -> String {
    text.to_string().split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}

fn argument_row(argument: &clap::Arg) -> String {
    let short = argument.get_short().filter(|_| argument.get_long().is_some());
    let name = format!("{}{argument}", short.map(|short| format!("-{short}, ")).unwrap_or_default());
    let mut meaning = argument.get_long_help().or(argument.get_help()).map(cell).unwrap_or_default();
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let values: Vec<_> = values.iter().filter(|value| !value.is_hide_set()).map(|value| value.get_name()).collect();
        if !values.is_empty() {
            meaning += &format!(". One of `{}`", values.join("`, `"));
        }
        if let [default] = argument.get_default_values() {
            meaning += &format!(". Default: `{}`", default.display());
        }
    }
    format!("| `{}` | {} |\n", cell(name), meaning.trim_start_matches(". ").replace(".. ", ". "))
}

fn argument_table<'a>(arguments: impl Iterator<Item = &'a clap::Arg>) -> String {
    let shown = arguments.filter(|argument| !argument.is_hide_set() && argument.get_id() != "help");
    let rows: String = shown.map(argument_row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn reference() -> String {
    let mut page = format!(
        "# Commands\n\nGenerated from the help. After changing that, run `{REWRITE}`.\n\n| Command | What it does |\n|---|---|\n"
    );
    for (words, command) in all_commands().iter().filter(|(words, _)| words.len() == 1) {
        page += &format!("| [`{0}`](#pipeline-{0}) | {1} |\n", words[0], cell(command.get_about().unwrap()));
    }
    let mut root = Cli::command();
    root.build();
    page += "\nEvery command takes `--help`, and:\n";
    page += &argument_table(root.get_arguments().filter(|argument| argument.is_global_set()));
    for (words, mut command) in all_commands() {
        let usage = command.render_usage().to_string().replace("Usage: ", "").replace("\n       ", "\n");
        let about = command.get_long_about().or(command.get_about()).unwrap();
        let level = "#".repeat(words.len() + 1);
        page += &format!("\n{level} pipeline {}\n\n{about}\n\n```text\n{usage}\n```\n", words.join(" "));
        page += &argument_table(command.get_arguments().filter(|argument| !argument.is_global_set()));
        if let Some(examples) = command.get_after_long_help().or(command.get_after_help()) {
            page += &format!("\n```text\n{}\n```\n", examples.to_string().trim_end());
        }
    }
    page
}

#[test]
fn the_command_reference_is_current() {
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        fs::write(REFERENCE, reference()).unwrap();
    }
    assert!(fs::read_to_string(REFERENCE).unwrap() == reference(), "docs/commands.md is stale: run `{REWRITE}`");
}

#[test]
fn every_command_has_an_example() {
    let lacks_one = |(words, command): &(Vec<String>, Command)| {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        !command.has_subcommands() && !help.contains(&format!("pipeline {}", words.join(" ")))
    };
    let lacking: Vec<_> = all_commands().into_iter().filter(lacks_one).map(|(words, _)| words.join(" ")).collect();
    assert!(lacking.is_empty(), "no example in the help of {lacking:?}");
}

/// The words of an example, up to a remark beside it or to where the shell would take over.
fn words_of(example: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for c in example.trim().split("  ").take(1).flat_map(str::chars) {
        match (c, quote) {
            ('"' | '\'', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            ('|' | '>' | '<' | '#' | '&' | ';', None) => break,
            (' ', None) => words.push(String::new()),
            _ => words.last_mut().unwrap().push(c),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[test]
fn every_example_is_accepted_by_the_parser() {
    for (_, command) in all_commands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        for example in help.lines().filter(|line| line.starts_with("  pipeline ")) {
            if let Err(error) = Cli::try_parse_from(words_of(example)) {
                panic!("{example}\n{error}");
            }
        }
    }
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let sandbox = Sandbox::plain();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = sandbox.pipeline(&["completions", shell]).ok().stdout;
        ["init", "dry-run", "completions"].iter().for_each(|word| assert_has(&script, word));
    }
    assert_has(&sandbox.pipeline(&["completions", "csh"]).exits(2).stderr, "bash");
}
