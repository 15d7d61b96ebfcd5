//! The commands in groups, for `pipeline --help`. Clap has only one heading for them.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

use crate::model::wrap::wrap;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Get started", &["init", "demo", "doctor", "completions"]),
    ("See what happened", &["status", "show", "diff", "history", "verify"]),
    ("Record and steer a run", &["start", "step", "exec", "check", "approve", "pause", "resume", "cancel"]),
    ("Analyse", &["durations", "failures", "flaky", "compare", "usage", "report", "sql"]),
    ("Share and keep", &["push", "pull", "export", "import", "db"]),
    ("Called by Claude Code", &["hook", "statusline"]),
    ("Help", &["help"]),
];
/// A test fails if this heading is ever shown.
const UNGROUPED: &str = "Other commands";
const NAME_WIDTH: usize = 13;

/// `root` must have been built.
pub fn grouped(root: Command, width: usize) -> Command {
    let is_grouped = |name: &&str| GROUPS.iter().any(|(_, names)| names.contains(name));
    let others: Vec<_> = root.get_subcommands().map(Command::get_name).filter(|name| !is_grouped(name)).collect();
    let (header, literal) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS.into_iter().chain([(UNGROUPED, &others[..])]).filter(|(_, names)| !names.is_empty()) {
        let _ = write!(template, "\n{header}{title}:{header:#}\n");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let about = wrap(&about, width.saturating_sub(NAME_WIDTH + 2)).join(&format!("\n  {:NAME_WIDTH$}", ""));
            let _ = writeln!(template, "  {literal}{:NAME_WIDTH$}{literal:#}{about}", command.get_name());
        }
    }
    let _ = write!(template, "\n{header}Options:{header:#}\n{{options}}");
    root.help_template(template)
}
