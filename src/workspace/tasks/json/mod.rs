//! Tasks in JSON.

mod node;
mod prd;
mod task_master;

use std::path::Path;

use super::item::Found;
use crate::error::{Error, Result};
use crate::model::task::Ticking;
use node::{Node, Source};

const KNOWN: &str = "expected Task Master's {\"tasks\": […]}, alone or under a tag, or Ralph's {\"userStories\": […]} \
    or array of stories with \"passes\"";

pub fn is_json(path: &Path, text: &str) -> bool {
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "json" => true,
        Some(extension) if extension == "md" => false,
        _ => text.trim_start().trim_start_matches('[').trim_start().starts_with('{'),
    }
}

pub fn read<'a>(text: &'a str, path: &Path) -> Result<Found<'a>> {
    let source = Source::new(text);
    let root = source.root()?;
    let stories = |array: Node| Ok(Found { items: prd::items(array)?, ticking: Ticking::Passes });
    if root.is_array() {
        return stories(root);
    }
    let top = root.object().map_err(|error| error.hint(KNOWN))?;
    if let Some(array) = top.get("userStories") {
        return stories(array);
    }
    match task_master::tasks_in(&top, path)? {
        Some(array) if prd::holds_stories(array) => stories(array),
        Some(array) => Ok(Found { items: task_master::items(array)?, ticking: Ticking::Status }),
        None => Err(Error::new(format!("line {}: this JSON is no known task list", root.line())).hint(KNOWN)),
    }
}
