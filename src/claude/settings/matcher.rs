//! A hook entry's `matcher`, as Claude Code reads it.

use serde_json::json;

/// Whether an entry with this matcher runs for a tool, command or other subject of this name.
pub(super) fn matches(matcher: &str, name: &str) -> bool {
    if matches!(matcher, "" | "*") {
        return true;
    }
    if matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) {
        return matcher.split(['|', ',']).any(|listed| listed.trim() == name);
    }
    // JSON Schema's `pattern` is the same dialect: JavaScript's, and not anchored. A broken one matches nothing.
    jsonschema::validator_for(&json!({"pattern": matcher})).is_ok_and(|pattern| pattern.is_valid(&json!(name)))
}

/// Whether Claude Code runs this event's entries whatever their matcher.
pub(super) fn is_ignored_on(event: &str) -> bool {
    matches!(event, "UserPromptSubmit" | "PostToolBatch" | "Stop")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matcher_is_a_list_of_names_or_else_a_regular_expression() {
        for matcher in ["", "*", ".*", "Skill", "Edit, Skill", "Edit | Skill", "^Sk", "kil+"] {
            assert!(matches(matcher, "Skill"), "{matcher}");
        }
        for matcher in ["skill", "kil", "Edit,Write", "(Edit|Write)", "Bash.*", "mcp__.*", "Skill(demo)", "("] {
            assert!(!matches(matcher, "Skill"), "{matcher}");
        }
    }
}
