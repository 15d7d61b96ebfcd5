//! Whether Claude Code will run the hook once for each event, and let the agent report.

use std::collections::BTreeSet;

use super::Diagnosis;
use crate::claude::hook::EVENTS;
use crate::claude::settings::wiring::{self, ALLOWED_COMMANDS};
use crate::claude::settings::{self, SettingsFile};
use crate::setup::Installation;

pub fn hook(installation: Installation) -> Vec<Diagnosis> {
    let mut files = Vec::new();
    let mut diagnoses = Vec::new();
    for path in settings::all(&installation.project.root, installation.client) {
        match SettingsFile::load(path, &EVENTS) {
            Ok(file) => files.push(file),
            Err(error) => diagnoses.push(Diagnosis::of_error(error, "correct the file")),
        }
    }
    let name = |file: &SettingsFile| installation.project.relative(&file.path).display().to_string();

    let mut missing = Vec::new();
    let mut outdated = Vec::new();
    let mut doubled = Vec::new();
    let mut doubled_in = BTreeSet::new();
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
        outdated.extend(entries.iter().filter(|(_, entry)| entry.is_outdated(event)).map(|(file, _)| name(file)));
        diagnoses.extend(entries.iter().filter_map(|(file, entry)| {
            let message = format!("on {} in {}, {}", event.name, name(file), entry.shortfall(event)?);
            Some(Diagnosis::broken(message, "correct that entry, or delete it and run `pipeline init`"))
        }));
    }
    let lacks_only_later_events = missing.iter().all(|event| wiring::LATER_EVENTS.contains(event));
    if lacks_only_later_events && !(missing.is_empty() && outdated.is_empty()) {
        let is_local = outdated.iter().any(|file| file.ends_with("settings.local.json"));
        diagnoses.push(Diagnosis::warning(
            "it is registered as an earlier `init` did it: ticks are checked only at Stop, and dialogs count as work",
            format!("run `pipeline init{}` again", if is_local { " --local" } else { "" }),
        ));
    } else if !missing.is_empty() {
        let events = if missing.len() == EVENTS.len() { "any event".to_owned() } else { missing.join(", ") };
        diagnoses.push(Diagnosis::broken(format!("it is not registered on {events}"), "run `pipeline init`"));
    }
    if !doubled.is_empty() {
        diagnoses.push(Diagnosis::broken(
            format!("it runs more than once on {}, and so counts each twice", doubled.join(", ")),
            format!("keep one entry for each event in {}", Vec::from_iter(doubled_in).join(" and ")),
        ));
    }
    let switch = files.iter().find_map(|file| Some((file, file.json.get(&["disableAllHooks"])?.as_bool()?)));
    if let Some((file, true)) = switch {
        diagnoses
            .push(Diagnosis::broken(format!("{} turns all hooks off", name(file)), "remove its `disableAllHooks`"));
    }
    if diagnoses.is_empty() {
        diagnoses.push(Diagnosis::ok(format!("registered once on each of {} events", EVENTS.len())));
    }

    let mut unallowed = ALLOWED_COMMANDS.to_vec();
    unallowed.retain(|command| !files.iter().any(|file| wiring::allows(&file.json, command)));
    if !unallowed.is_empty() && missing.len() < EVENTS.len() {
        let message = format!("the agent has to ask before it runs pipeline {}", unallowed.join(", "));
        diagnoses.push(Diagnosis::warning(message, "run `pipeline init`"));
    }
    diagnoses.extend(files.iter().filter_map(|file| {
        let message = format!(
            "{} in {} approves every command, through `pipeline exec`",
            wiring::sweeping_rule(&file.json)?,
            name(file)
        );
        Some(Diagnosis::warning(message, "remove that rule; those that `pipeline init` adds are enough"))
    }));
    diagnoses
}
