//! The filters that every query and export takes.

use std::ops::Range;
use std::str::FromStr;

use strum::VariantNames;

use super::when;
use crate::cli::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::model::snapshot::ObjectId;
use crate::model::text::shorten;
use crate::model::time::Timestamp;
use crate::store::query::Filter;
use crate::workspace::commit::Commit;

#[derive(clap::Args, Debug, Clone, Default)]
#[command(next_help_heading = "Filters", about = None, long_about = None)]
pub struct FilterArgs {
    /// Runs started at or after this: 7d, yesterday, a local date or an RFC 3339 time
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Runs started up to this; a date includes its whole day
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// running, paused, succeeded, failed, abandoned or cancelled
    #[arg(long, value_delimiter = ',')]
    status: Vec<String>,
    /// steps, tasks, skill or turn
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// Runs of this pipeline
    #[arg(long, value_name = "NAME")]
    pipeline: Vec<String>,
    /// Runs of this project type
    #[arg(long = "type", value_name = "TYPE")]
    project_type: Vec<String>,
    /// Runs that have this step, and only its rows
    #[arg(long, value_name = "NAME")]
    step: Vec<String>,
    /// Runs with an attempt that was checked, executed, approved, rejected or claimed, and only such rows
    #[arg(long, value_delimiter = ',')]
    evidence: Vec<String>,
    /// Runs started on this branch
    #[arg(long, value_name = "NAME")]
    branch: Vec<String>,
    /// Runs that started on this commit or ended on its files: a hash, a branch, HEAD~2
    #[arg(long, value_name = "COMMIT", value_delimiter = ',')]
    commit: Vec<String>,
    /// Runs in which a session whose id begins like this took part
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    session: Vec<String>,
    /// Runs started by this user
    #[arg(long, value_name = "NAME")]
    user: Vec<String>,
    /// Runs of this project
    #[arg(long, value_name = "NAME")]
    project: Vec<String>,
}

impl FilterArgs {
    pub fn build(&self, environment: &Environment, now: Timestamp) -> Result<Filter> {
        let since = period("--since", self.since.as_deref(), now)?.map(|period| period.start);
        let before = period("--until", self.until.as_deref(), now)?.map(|period| period.end);
        if since.zip(before).is_some_and(|(since, before)| since >= before) {
            return Err(Error::usage("--since is later than --until, so no run could match")
                .hint("swap them: --since is the earlier time, and 30d is earlier than 7d"));
        }
        let (commits, contents) = commits(prefixes("--commit", &self.commit)?, environment)?;
        Ok(Filter {
            now,
            since,
            before,
            during: None,
            statuses: words("--status", &self.status)?,
            kinds: words("--kind", &self.kind)?,
            pipelines: names(&self.pipeline),
            types: names(&self.project_type),
            // Steps are often the titles of tasks, in which a comma is only a comma.
            steps: self.step.clone(),
            evidence: words("--evidence", &self.evidence)?,
            branches: names(&self.branch),
            users: names(&self.user),
            projects: names(&self.project),
            commits,
            contents,
            sessions: prefixes("--session", &self.session)?,
        })
    }
}

pub(super) fn period(flag: &str, text: Option<&str>, now: Timestamp) -> Result<Option<Range<Timestamp>>> {
    text.map(|text| when::period(text, now).map_err(|error| error.at(flag))).transpose()
}

/// Values of one of our enums, in any letter case.
pub(super) fn words<T: FromStr + VariantNames>(flag: &str, given: &[String]) -> Result<Vec<T>> {
    given.iter().map(|word| word.trim().parse().map_err(|_| unknown_word(flag, word, T::VARIANTS))).collect()
}

pub(super) fn unknown_word(flag: &str, word: &str, known: &[&str]) -> Error {
    Error::usage(format!("{flag} does not take \"{}\"", shorten(word, 40)))
        .detail(format!("it takes: {}", known.join(", ")))
        .hint("give one of those, or several with commas between")
        .suggest(word, known.iter().copied())
}

/// `a,b` is a list, and may also be one name with a comma in it.
pub(super) fn names(given: &[String]) -> Vec<String> {
    let parts = given.iter().filter(|name| name.contains(',')).flat_map(|list| list.split(',').map(str::trim));
    parts.map(str::to_owned).chain(given.iter().cloned()).collect()
}

/// The starts of hashes to look for, and the snapshots that stand for those commits' files.
fn commits(revisions: Vec<String>, environment: &Environment) -> Result<(Vec<String>, Vec<ObjectId>)> {
    let (mut hashes, mut contents) = (Vec::new(), Vec::new());
    for revision in revisions {
        let mut tracker = environment.tracker()?;
        // A history can hold commits that this repository lacks.
        let is_hash = revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        match Commit::resolve(&tracker.project, &revision) {
            Ok(Commit { id, .. }) => {
                contents.extend(tracker.commit_content(id.as_str())?.snapshots.into_values());
                if !(is_hash && id.as_str().starts_with(&revision.to_ascii_lowercase())) {
                    hashes.push(id.to_string());
                }
            }
            Err(_) if is_hash => {}
            Err(error) => return Err(Error { kind: ErrorKind::Usage, ..error.at("--commit") }),
        }
        hashes.extend(is_hash.then_some(revision));
    }
    Ok((hashes, contents))
}

fn prefixes(flag: &str, given: &[String]) -> Result<Vec<String>> {
    let read = |prefix: &String| match prefix.trim() {
        "" => Err(Error::usage(format!("{flag} is empty, and would match every run"))
            .hint("give the first few characters, or leave it out")),
        prefix => Ok(prefix.to_owned()),
    };
    given.iter().map(read).collect()
}
