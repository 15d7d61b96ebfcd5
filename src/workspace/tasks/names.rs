//! A name for each task that no other in the list has.

use foldhash::{HashMap, HashMapExt};

use super::item::Item;
use super::mark::Mark;
use crate::model::secrets::mask_name;
use crate::model::task::without_remarks;
use crate::model::text::one_line;

const LONGEST_NAME: usize = 200;

fn plain(title: &str) -> String {
    one_line(&mask_name(&title.replace("**", "").replace("~~", "").replace("[P]", "")), LONGEST_NAME)
}

/// A title that comes again is told apart by its heading, which moves less than its rank does.
pub fn unique_names(items: &[Item], text: &str) -> Vec<String> {
    let mut seen: HashMap<String, usize> = HashMap::with_capacity(items.len());
    let name = |item: &Item| {
        let mut name =
            Some(plain(&item.title)).filter(|name| !name.is_empty()).unwrap_or_else(|| "(untitled)".to_owned());
        if seen.contains_key(&name) && !item.heading.is_empty() {
            name = format!("{name} ({})", plain(&text[item.heading.clone()]));
        }
        while let Some(repeats) = seen.get_mut(&name) {
            *repeats += 1;
            name = format!("{name} ({repeats})");
        }
        // A remark added with the tick must not pass the bare title on to the next task that has it.
        if item.mark == Mark::Done {
            for bare in without_remarks(&name) {
                seen.entry(bare.to_owned()).or_insert(1);
            }
        }
        seen.insert(name.clone(), 1);
        name
    };
    items.iter().map(name).collect()
}
