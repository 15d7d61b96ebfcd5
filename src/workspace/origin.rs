//! Who works on which project, branch and commit.

use std::path::Path;

use super::Project;
use super::git::{Git, config_entries};
use crate::model::run::Origin;
use crate::model::text::with_slashes;

/// What git says. Whatever it cannot answer is left out.
pub fn from_git(project: &Project) -> Origin {
    let git = || Git::within(&project.tree);
    let keys = r"^(user\.(email|name)|remote\.origin\.url)$";
    let config = git().args(["config", "-z", "--get-regexp", keys]).start();
    let ask = |arguments: [&str; 4]| project.git.as_ref().map(|_| git().args(arguments).start());
    let branch = ask(["symbolic-ref", "-q", "--", "HEAD"]);
    let commit = ask(["rev-parse", "-q", "--verify", "HEAD"]);

    let config = config_entries(config);
    let setting = |wanted: &str| {
        let (_, value) = config.iter().rfind(|(key, _)| key == wanted)?;
        Some(value.clone()).filter(|value| !value.is_empty())
    };
    let branch = branch.and_then(|branch| branch.line().ok());
    Origin {
        user: setting("user.email").or_else(|| setting("user.name")),
        project: name(project, setting("remote.origin.url").as_deref()),
        branch: branch.map(|branch| branch.trim_start_matches("refs/heads/").to_owned()),
        commit: commit.and_then(|commit| commit.line().ok()),
    }
}

/// The repository's name, the same in every clone and worktree, then the root's place in it.
fn name(project: &Project, address: Option<&str>) -> Option<String> {
    let last = |path: &Path| Some(path.file_name()?.to_string_lossy().trim_end_matches(".git").to_owned());
    let Some(git) = &project.git else {
        return last(&project.root);
    };
    // Only the last segment is kept: the rest of an address may hold a password.
    let remote = address
        .and_then(|url| url.trim_end_matches("/.git").trim_end_matches('/').rsplit(['/', '\\', ':']).next())
        .filter(|name| !name.contains(['@', '?']));
    let repository = last(remote.map(Path::new).or(git.main_checkout()).unwrap_or(&git.common))?;
    Some(match project.root.strip_prefix(&project.tree) {
        Ok(inside) if inside != Path::new("") => format!("{repository}/{}", with_slashes(inside)),
        _ => repository,
    })
}
