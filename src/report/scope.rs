//! A filter in words.

use super::table::local_time;
use crate::model::time::Millis;
use crate::store::query::Filter;

pub fn describe(filter: &Filter) -> String {
    let mut parts: Vec<String> = Vec::new();
    let last = filter.before.map(|before| local_time(before - Millis(1)));
    parts.extend(match (filter.since.map(local_time), last) {
        (Some(first), Some(last)) => Some(format!("{first} to {last}")),
        (Some(first), None) => Some(format!("since {first}")),
        (None, last) => last.map(|last| format!("until {last}")),
    });
    let mut list = |name: &dyn std::fmt::Display, values: Vec<&str>| {
        if !values.is_empty() {
            parts.push(format!("{name} {}", values.join(" or ")));
        }
    };
    list(&"status", filter.statuses.iter().map(|status| status.as_str()).collect());
    list(&"kind", filter.kinds.iter().map(|kind| kind.as_str()).collect());
    list(&"evidence", filter.evidence.iter().map(|evidence| evidence.as_str()).collect());
    for (dimension, names) in filter.names() {
        // A list that was typed with commas is also there whole, in case it is one name.
        let is_list =
            |name: &str| name.split_once(',').is_some_and(|(first, _)| names.iter().any(|name| name == first.trim()));
        list(&dimension, names.iter().map(String::as_str).filter(|name| !is_list(name)).collect());
    }
    list(&"commit", filter.commits.iter().map(String::as_str).collect());
    list(&"session", filter.sessions.iter().map(String::as_str).collect());
    if parts.is_empty() { "all runs".to_owned() } else { parts.join(", ") }
}
