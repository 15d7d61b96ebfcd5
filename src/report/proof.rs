//! The answer of `verify`, for a terminal or a pull request.

use super::table::{Cell, Screen, TerminalTable};
use crate::model::proof::{Proof, Requirement};
use crate::model::text::{listed, one_line, printable};

fn verdict(proof: &Proof) -> String {
    let commit = &proof.commit.as_str()[..8];
    let pipeline = proof.pipeline.as_ref().map(|name| format!(" for the pipeline {name}")).unwrap_or_default();
    if proof.verified {
        format!("✓ Commit {commit} is verified{pipeline}")
    } else {
        format!("✗ Commit {commit} is not verified{pipeline}")
    }
}

fn remarks(proof: &Proof) -> impl Iterator<Item = String> {
    let files = listed(proof.not_compared.iter().cloned(), 10);
    let not_compared = (!files.is_empty()).then(|| format!("Not compared (task lists and checks' output): {files}"));
    not_compared.into_iter().chain(proof.advice.iter().cloned())
}

fn note(requirement: &Requirement) -> Option<String> {
    requirement.note.as_deref().map(|note| one_line(note, 200))
}

pub fn text(proof: &Proof, screen: Screen) -> String {
    let headings = ["WHAT", "RESULT", "BY", "WHEN", "RUN", "COMMAND", "NOTE"];
    let mut table = TerminalTable::new(&headings).optional(&["COMMAND", "WHEN", "RUN"]);
    for requirement in &proof.requirements {
        table.row(&[
            Cell::Text(&requirement.name()),
            Cell::Word(requirement.result.into()),
            requirement.user.as_deref().map_or(Cell::Null, Cell::Text),
            requirement.at.map_or(Cell::Null, Cell::Time),
            requirement.run_id.map_or(Cell::Null, Cell::Id),
            requirement.command.as_deref().map_or(Cell::Null, Cell::Text),
            note(requirement).as_deref().map_or(Cell::Null, Cell::Text),
        ]);
    }
    let table = (!proof.requirements.is_empty()).then(|| table.text(screen).trim_end().to_owned());
    let lines = [verdict(proof)].into_iter().chain(remarks(proof));
    let lines: Vec<_> = lines.map(|line| printable(&line).into_owned()).collect();
    table.into_iter().chain([lines.join("\n")]).collect::<Vec<_>>().join("\n\n")
}

pub fn markdown(proof: &Proof) -> String {
    let mut lines = vec![format!("**{}**", escaped(&verdict(proof)))];
    if !proof.requirements.is_empty() {
        lines.push("\n| What | Result | By | When | Run | Command | Note |\n|---|---|---|---|---|---|---|".to_owned());
    }
    for requirement in &proof.requirements {
        let cells = [
            Some(code(&requirement.name())),
            Some(<&str>::from(requirement.result).to_owned()),
            requirement.user.as_deref().map(code),
            requirement.at.map(|at| at.to_string()),
            requirement.run_id.map(|id| id.short()),
            requirement.command.as_deref().map(code),
            requirement.note.as_deref().map(code),
        ];
        lines.push(format!("| {} |", cells.map(Option::unwrap_or_default).join(" | ")));
    }
    lines.extend(remarks(proof).map(|remark| format!("\n{}", escaped(&remark))));
    lines.join("\n")
}

/// As a code span in a table's cell, where nothing becomes a link, an image or a mention.
fn code(text: &str) -> String {
    let text = one_line(text, 200).replace('|', "\\|");
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    if longest_run == 0 { format!("`{text}`") } else { format!("{fence} {text} {fence}") }
}

/// As running text. Backticks are escaped too, since a file's name may hold one.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for letter in one_line(text, 2000).chars() {
        if "\\`*_[]<>|~&!#@".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}
