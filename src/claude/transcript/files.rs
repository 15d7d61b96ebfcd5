//! Finding the transcripts of a session, and the sessions of a project.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use walkdir::WalkDir;

use super::reader::each_line_with;
use crate::model::text::with_slashes;
use crate::model::usage::TranscriptId;
use crate::os;
use crate::workspace::Project;

const COMPACTION_RECORD: &str = ".jsonl.record";
/// The client cuts a longer name of a project's directory here, and adds a hash.
const LONGEST_SLUG: usize = 200;

#[derive(Debug, Clone)]
pub struct TranscriptFile {
    pub id: TranscriptId,
    pub path: PathBuf,
    pub length: u64,
}

impl TranscriptFile {
    /// `None` for anything but a regular file: opening a pipe could wait for ever.
    fn at(path: PathBuf, session: &str, file: String) -> Option<Self> {
        let length = path.metadata().ok().filter(fs::Metadata::is_file)?.len();
        Some(Self { id: TranscriptId { session_id: session.to_owned(), file }, path, length })
    }

    pub(super) fn is_compaction_record(&self) -> bool {
        self.id.file.ends_with(COMPACTION_RECORD)
    }
}

/// The main agent's transcript, then those of subagents and compactions. A subagent's may repeat a response of the
/// main agent's, and the first to be read keeps it.
pub fn of_session(session: &str, main: &Path) -> Vec<TranscriptFile> {
    let directory = main.with_extension("").join("subagents");
    let below = WalkDir::new(&directory).sort_by_file_name().into_iter().flatten().filter_map(|entry| {
        let name = with_slashes(entry.path().strip_prefix(&directory).ok()?);
        let is_transcript = name.ends_with(".jsonl") || name.ends_with(COMPACTION_RECORD);
        is_transcript.then(|| TranscriptFile::at(entry.into_path(), session, name))?
    });
    TranscriptFile::at(main.to_owned(), session, String::new()).into_iter().chain(below).collect()
}

/// The transcripts of the sessions that began in the project: in any of its directories, in any work tree.
/// `config` is the client's directory. A session that `is_known` is taken without a look at where it began.
pub fn of_project(
    project: &Project,
    config: &Path,
    home: Option<&Path>,
    is_known: impl Fn(&str) -> bool + Sync,
) -> Vec<TranscriptFile> {
    let slugs: Vec<_> = project.roots().iter().flat_map(|root| slugs(root)).collect();
    let may_be_ours = |directory: &PathBuf| {
        let name = directory.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        slugs.iter().any(|slug| name.strip_prefix(slug).is_some_and(|rest| rest.is_empty() || rest.starts_with('-')))
    };
    // `app/web` and `app-web` have one slug, so only the transcript can say whose it is.
    let is_ours = |main: &Path| first_directory(main).is_some_and(|start| Project::locate(&start, home).is(project));
    let files_of = |main: &PathBuf| {
        let session = main.file_name()?.to_str()?.strip_suffix(".jsonl")?;
        (is_known(session) || is_ours(main)).then(|| of_session(session, main))
    };
    let directories = entries(&config.join("projects")).into_iter().filter(may_be_ours);
    let candidates: Vec<_> = directories.flat_map(|path| entries(&path)).collect();
    candidates.par_iter().filter_map(files_of).flatten_iter().collect()
}

fn entries(directory: &Path) -> Vec<PathBuf> {
    let found = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> = found.map(|entry| entry.file_name()).collect();
    names.sort_unstable();
    names.into_iter().map(|name| directory.join(name)).collect()
}

/// How the name of the client's directory for this one may begin, in lower case. The client spells the path as it was
/// given it, such as with `c:` or `C:`, and counts characters as JavaScript does.
fn slugs(directory: &Path) -> [String; 2] {
    let plain = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let slug = |path: String| path.encode_utf16().take(LONGEST_SLUG).map(plain).collect::<String>();
    os::unicode_forms(&directory.to_string_lossy()).map(|path| slug(path).to_ascii_lowercase())
}

/// Where a session began. Nothing after the first line that says so is looked at.
fn first_directory(main: &Path) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Line {
        cwd: PathBuf,
    }
    let mut file = main.is_file().then(|| File::open(main).ok())??;
    let mut found = None;
    let visit = |line: &[u8]| {
        found = serde_json::from_slice::<Line>(line).ok().map(|line| line.cwd);
        found.is_none()
    };
    each_line_with("\"cwd\"", &mut file, visit).ok()?;
    found.filter(|directory| directory.is_absolute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_allows_for_a_drive_letter_and_both_forms_of_an_accent() {
        assert_eq!(slugs(Path::new(r"C:\Users\Dev\my app"))[0], "c--users-dev-my-app");
        assert_eq!(slugs(Path::new("/work/caf\u{e9}")), ["-work-caf-", "-work-cafe-"]);
    }
}
