//! What `pipeline` puts into Claude Code's settings, and how it is recognised there.

use serde_json::{Value, json};

use super::{Document, Registration, matcher};
use crate::error::Result;

// Both are silent for a teammate without the binary, and start no second process.
const HOOK: &str = "command -v pipeline >/dev/null 2>&1 || exit 0; exec pipeline hook";
const STATUS_LINE: &str = "command -v pipeline >/dev/null 2>&1 || exit 0; exec pipeline statusline";

/// What the agent may run unasked. Never `exec`, which runs anything, `resume`, which lifts a limit, `approve` or `push`.
pub const ALLOWED_COMMANDS: [&str; 7] = ["start", "step", "pause", "check", "status", "history", "show"];

/// An earlier `init` did not register these. Without them ticks are checked at Stop, and dialogs count as work.
pub const LATER_EVENTS: [&str; 3] = ["PermissionRequest", "PostToolUseFailure", "PostToolBatch"];
const EARLIER_POST_TOOL_USE: &str = "Skill|Edit|Write|MultiEdit";

const ALLOW: &[&str] = &["permissions", "allow"];

/// One entry that runs the hook.
pub struct Entry<'a> {
    group: &'a Value,
    hook: &'a Value,
}

impl Entry<'_> {
    /// Claude Code runs entries with the same spelling once, and others once each.
    pub fn spelling(&self) -> String {
        format!("{} {}", self.hook["command"], self.hook["args"])
    }

    pub fn is_ours(&self) -> bool {
        is_our_hook(self.hook)
    }

    /// Whether it has the narrower matcher that an earlier `init` wrote, which still works.
    pub fn is_outdated(&self, event: &Registration) -> bool {
        event.name == "PostToolUse" && self.group["matcher"] == EARLIER_POST_TOOL_USE
    }

    /// Why the entry would miss events or be cut short, if it would.
    pub fn shortfall(&self, event: &Registration) -> Option<String> {
        let matcher = self.group["matcher"].as_str().unwrap_or_default();
        let takes = |name: &str| matcher::matches(matcher, name);
        match event.matcher {
            Some(wanted) if !wanted.split('|').all(takes) => {
                Some(format!("its matcher is \"{matcher}\", and it needs \"{wanted}\""))
            }
            None if !matcher::is_ignored_on(event.name) && !takes("any other name") && !self.is_outdated(event) => {
                Some(format!("its matcher \"{matcher}\" hides some of these events, and it needs none"))
            }
            _ if self.hook["async"] == true => Some("it is `async`, so its replies are ignored".to_owned()),
            _ if self.hook["timeout"].as_f64().is_none_or(|seconds| seconds < event.timeout as f64) => {
                Some(format!("it needs a `timeout` of {} seconds", event.timeout))
            }
            _ => None,
        }
    }
}

fn elements(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn is_our_hook(hook: &Value) -> bool {
    hook["command"] == HOOK
}

/// Also true of an entry that somebody wrote by hand, such as `~/.cargo/bin/pipeline hook`.
fn runs_the_hook(hook: &Value) -> bool {
    let texts = [&hook["command"]].into_iter().chain(elements(hook.get("args"))).filter_map(Value::as_str);
    let words: Vec<_> =
        texts.flat_map(|text| text.split([' ', '"', '\'', ';'])).filter(|word| !word.is_empty()).collect();
    let is_ours = |program: &str| matches!(program.rsplit(['/', '\\']).next(), Some("pipeline" | "pipeline.exe"));
    words.windows(2).any(|pair| is_ours(pair[0]) && pair[1] == "hook")
}

pub fn entries<'a>(settings: &'a Document, event: &str) -> Vec<Entry<'a>> {
    let hooks = |group: &'a Value| elements(group.get("hooks")).iter().map(move |hook| Entry { group, hook });
    elements(settings.get(&["hooks", event])).iter().flat_map(hooks).filter(|entry| runs_the_hook(entry.hook)).collect()
}

pub fn add_hook(settings: &mut Document, event: &Registration) -> Result<()> {
    let hooks = json!([{"type": "command", "command": HOOK, "timeout": event.timeout}]);
    let group = match event.matcher {
        Some(matcher) => json!({"matcher": matcher, "hooks": hooks}),
        None => json!({"hooks": hooks}),
    };
    settings.push(&["hooks", event.name], group)
}

/// The events that have any hook.
pub fn hooked_events(settings: &Document) -> Vec<String> {
    settings.get(&["hooks"]).and_then(Value::as_object).into_iter().flat_map(|hooks| hooks.keys().cloned()).collect()
}

/// Takes our entries off one event, with whatever that leaves empty. Returns whether there were any.
pub fn remove_hook(settings: &mut Document, event: &str) -> Result<bool> {
    if !entries(settings, event).iter().any(Entry::is_ours) {
        return Ok(false);
    }
    let path = ["hooks", event];
    let only_ours = |group: &Value| {
        let hooks = elements(group.get("hooks"));
        !hooks.is_empty() && hooks.iter().all(is_our_hook)
    };
    let was_there = settings.predates_push(&path);
    settings.remove_elements(&path, only_ours)?;
    for group in 0..elements(settings.get(&path)).len() {
        settings.remove_elements(&["hooks", event, &group.to_string(), "hooks"], is_our_hook)?;
    }
    if !was_there {
        remove_if_empty(settings, &path)?;
    }
    Ok(true)
}

fn rule(command: &str) -> String {
    format!("Bash(pipeline {command} *)")
}

pub fn allows(settings: &Document, command: &str) -> bool {
    let spellings = [rule(command), format!("Bash(pipeline {command}:*)")];
    spellings.iter().any(|spelling| elements(settings.get(ALLOW)).iter().any(|rule| rule == spelling))
}

/// A rule that also approves `pipeline exec`, and so every command.
pub fn sweeping_rule(settings: &Document) -> Option<&str> {
    let sweeping = ["pipeline *", "pipeline:*", "pipeline*", "pipeline exec *", "pipeline exec:*"];
    let mut rules = elements(settings.get(ALLOW)).iter().filter_map(Value::as_str);
    rules.find(|rule| sweeping.iter().any(|pattern| *rule == format!("Bash({pattern})")))
}

pub fn add_rule(settings: &mut Document, command: &str) -> Result<()> {
    settings.push(ALLOW, rule(command).into())
}

/// Returns how many there were.
pub fn remove_rules(settings: &mut Document) -> Result<usize> {
    let ours = ALLOWED_COMMANDS.map(rule);
    let was_there = settings.predates_push(ALLOW);
    let removed = settings.remove_elements(ALLOW, |rule| ours.iter().any(|ours| rule == ours))?;
    if removed > 0 && !was_there {
        remove_if_empty(settings, ALLOW)?;
    }
    Ok(removed)
}

pub fn has_status_line(settings: &Document) -> bool {
    settings.get(&["statusLine"]).is_some()
}

pub fn add_status_line(settings: &mut Document) -> Result<()> {
    settings.insert(&["statusLine"], json!({"type": "command", "command": STATUS_LINE}))
}

/// Returns whether it was ours.
pub fn remove_status_line(settings: &mut Document) -> Result<bool> {
    let ours = settings.get(&["statusLine", "command"]).is_some_and(|command| command == STATUS_LINE);
    if ours {
        settings.remove_key(&["statusLine"])?;
    }
    Ok(ours)
}

/// Removes the key at `path` if it holds nothing, and then its parents likewise.
fn remove_if_empty(settings: &mut Document, path: &[&str]) -> Result<()> {
    for depth in (1..=path.len()).rev() {
        if settings.get(&path[..depth]).is_some_and(|value| *value == json!([]) || *value == json!({})) {
            settings.remove_key(&path[..depth])?;
        }
    }
    Ok(())
}
