//! Whether usage can be read from the project's transcripts.

use std::path::Path;

use super::Diagnosis;
use crate::claude::{ClientPaths, transcript, usage};
use crate::model::text::count;
use crate::workspace::Project;

pub fn usage(project: &Project, client: &ClientPaths, home: Option<&Path>) -> Vec<Diagnosis> {
    let of_project = |config| transcript::of_project(project, config, home, |_| false);
    let files = client.config.as_deref().map(of_project).unwrap_or_default();
    let unreadable: Vec<_> = files.iter().filter(|file| file.is_unreadable()).collect();
    vec![match unreadable[..] {
        [] if files.is_empty() => Diagnosis::ok("this project has no transcripts yet"),
        [] => Diagnosis::ok(format!("{} of this project can be read", count(files.len(), "transcript"))),
        [first, ..] => {
            let how_many = count(unreadable.len(), "transcript");
            let message = format!("{how_many} with responses of which none can be read\n{}", first.path.display());
            Diagnosis::warning(message, usage::UNREADABLE_HINT)
        }
    }]
}
