//! Ralph's `prd.json`.

use super::super::item::{Item, check_count};
use super::super::mark::Mark;
use super::node::{Node, Object};
use crate::error::Result;

/// The first that a story has decides.
const DONE_KEYS: [&str; 5] = ["passes", "complete", "completed", "done", "status"];
const TITLE_KEYS: [&str; 5] = ["title", "name", "description", "story", "task"];

/// Some files keep their stories under `tasks`, as Task Master does.
pub fn holds_stories(array: Node) -> bool {
    let first = array.elements().ok().and_then(|stories| stories.first()?.object().ok());
    first.is_some_and(|story| {
        story.get("passes").is_some() || (story.get("status").is_none() && story.first_of(&DONE_KEYS).is_some())
    })
}

pub fn items(array: Node) -> Result<Vec<Item<'static>>> {
    let stories = array.elements()?;
    check_count(stories.len())?;
    let mut ranked = Vec::new();
    for story in stories {
        let story = story.object()?;
        ranked.push((priority(&story)?, item(&story)?));
    }
    ranked.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    Ok(ranked.into_iter().map(|(_, item)| item).collect())
}

fn item(story: &Object) -> Result<Item<'static>> {
    let lacks = |key: &str| {
        let hint = "write each story like {\"id\": \"US-1\", \"title\": \"Add the form\", \"passes\": false}";
        story.node.error(format!("this story has no \"{key}\"")).hint(hint)
    };
    let state = story.first_of(&DONE_KEYS).ok_or_else(|| lacks("passes"))?;
    let title = story.first_of(&TITLE_KEYS).ok_or_else(|| lacks("title"))?.text()?;
    let id = story.get("id").map(Node::text).transpose()?;
    let status = story.get("status").and_then(|status| Mark::of_word(&status.text().ok()?));
    let mark = match state.text()?.to_lowercase().as_str() {
        "true" => Mark::Done,
        "false" => status.filter(|mark| *mark != Mark::Done).unwrap_or(Mark::Open),
        word => Mark::of_word(word).ok_or_else(|| state.expected("true or false"))?,
    };
    Ok(Item { mark, ..story.item(id.as_deref(), &title) })
}

/// A story with none comes last.
fn priority(story: &Object) -> Result<f64> {
    let Some(priority) = story.get("priority") else { return Ok(f64::INFINITY) };
    let text = priority.text()?.to_lowercase();
    let by_word = ["critical", "high", "medium", "low"].iter().position(|word| *word == text);
    let by_number = text.trim_start_matches('p').parse().ok();
    by_number.or(by_word.map(|rank| rank as f64)).ok_or_else(|| priority.expected("a number as the priority"))
}
