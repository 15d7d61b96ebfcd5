//! Whether Claude Code will run the hook once for each event, and let the agent report.

use std::collections::BTreeSet;

use super::Finding;
use crate::hook::EVENTS;
use crate::setup::Places;
use crate::setup::claude_settings::SettingsFile;
use crate::setup::wiring::{self, ALLOWED_COMMANDS};

pub fn hook(places: Places) -> Vec<Finding> {
    let (mut files, mut findings) = (Vec::new(), Vec::new());
    for path in places.all_settings() {
        match SettingsFile::load(path) {
            Ok(file) => files.push(file),
            Err(error) => findings.push(Finding::of_error(error, "correct the file")),
        }
    }
    let name = |file: &SettingsFile| places.project.relative(&file.path).display().to_string();

    let (mut missing, mut doubled, mut doubled_in) = (Vec::new(), Vec::new(), BTreeSet::new());
    for event in &EVENTS {
        let entries: Vec<_> = files
            .iter()
            .flat_map(|file| std::iter::repeat(file).zip(wiring::entries(&file.json, event.name)))
            .collect();
        match entries.iter().map(|(_, entry)| entry.spelling()).collect::<BTreeSet<_>>().len() {
            0 => missing.push(event.name),
            1 => {}
            _ => {
                doubled.push(event.name);
                doubled_in.extend(entries.iter().map(|(file, _)| name(file)));
            }
        }
        findings.extend(entries.iter().filter_map(|(file, entry)| {
            let message = format!("on {} in {}, {}", event.name, name(file), entry.shortfall(event)?);
            Some(Finding::broken(message, "correct that entry, or delete it and run `pipeline init`"))
        }));
    }
    if !missing.is_empty() {
        let events = if missing.len() == EVENTS.len() { "any event".to_owned() } else { missing.join(", ") };
        findings.push(Finding::broken(format!("it is not registered on {events}"), "run `pipeline init`"));
    }
    if !doubled.is_empty() {
        findings.push(Finding::broken(
            format!("it runs more than once on {}, and so counts each twice", doubled.join(", ")),
            format!("keep one entry for each event in {}", Vec::from_iter(doubled_in).join(" and ")),
        ));
    }
    let switch = files.iter().find_map(|file| Some((file, file.json.get(&["disableAllHooks"])?.as_bool()?)));
    if let Some((file, true)) = switch {
        findings.push(Finding::broken(format!("{} turns all hooks off", name(file)), "remove its `disableAllHooks`"));
    }
    if findings.is_empty() {
        findings.push(Finding::ok(format!("registered once on each of {} events", EVENTS.len())));
    }

    let mut unallowed = ALLOWED_COMMANDS.to_vec();
    unallowed.retain(|command| !files.iter().any(|file| wiring::allows(&file.json, command)));
    if !unallowed.is_empty() && missing.len() < EVENTS.len() {
        let message = format!("the agent has to ask before it runs pipeline {}", unallowed.join(", "));
        findings.push(Finding::warning(message, "run `pipeline init`"));
    }
    findings.extend(files.iter().filter_map(|file| {
        let message = format!(
            "{} in {} approves every command, through `pipeline exec`",
            wiring::sweeping_rule(&file.json)?,
            name(file)
        );
        Some(Finding::warning(message, "remove that rule; those that `pipeline init` adds are enough"))
    }));
    findings
}
