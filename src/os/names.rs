//! File names that differ only in case or Unicode form, which macOS and Windows take for one.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

use super::{FileStamp, system};

/// The one name of an existing file: absolute, through every link, in the case that it has on disk, and in a form that
/// git and bash take. Use this in place of `canonicalize`, so that paths can be compared.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs_err::canonicalize(path).map(system::names::as_git_spells_it)
}

/// With each accent and its letter as one character (NFC).
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { ComposingNormalizerBorrowed::new_nfc().normalize(text) }
}

/// Composed and decomposed: another program may have written a name in either.
pub fn unicode_forms(text: &str) -> [String; 2] {
    [composed(text), DecomposingNormalizerBorrowed::new_nfd().normalize(text)].map(Cow::into_owned)
}

/// The same for all spellings of a path. It serves only for comparing.
pub fn folded(path: &Path) -> PathBuf {
    composed(&path.to_string_lossy()).to_lowercase().into()
}

/// Whether the file system at the top of this project ignores case. Any system can have either kind.
pub fn ignores_case(top: &Path) -> bool {
    let stamp = |name: &str| top.join(name).metadata().ok().map(|metadata| FileStamp::of(&metadata));
    [(".GIT", ".git"), (".CLAUDE", ".claude")]
        .into_iter()
        .any(|(upper, lower)| stamp(upper).is_some_and(|found| Some(found) == stamp(lower)))
}

/// The file's real path, if `path` is that in another case or Unicode form.
pub fn spelling_on_disk(path: &Path) -> Option<PathBuf> {
    // Linux answers with the spelling that it was given, so the system calls would be wasted.
    if cfg!(target_os = "linux") {
        return None;
    }
    real_path(path).ok().filter(|real| real != path && folded(real) == folded(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_unicode_form_fold_away_and_accents_stay() {
        let fold = |text: &str| folded(Path::new(text));
        assert_eq!(fold("Docs/TA\u{302}CHES.md"), fold("docs/t\u{e2}ches.MD"));
        assert_ne!(fold("t\u{e2}ches.md"), fold("taches.md"));
    }

    #[test]
    fn every_spelling_that_finds_a_file_gives_one_real_path() {
        let directory = tempfile::tempdir().unwrap();
        let top = real_path(directory.path()).unwrap();
        let file = top.join("T\u{e2}ches.md");
        std::fs::write(&file, "").unwrap();
        std::fs::create_dir(top.join(".git")).unwrap();
        assert_eq!(real_path(&file).unwrap(), file);
        assert_eq!(spelling_on_disk(&file), None);
        assert_eq!(ignores_case(&top), top.join("t\u{e2}ches.md").exists());
        let others = ["t\u{e2}ches.MD", "Ta\u{302}ches.md"].map(|name| top.join(name));
        for other in others.iter().filter(|other| other.exists()) {
            assert_eq!(spelling_on_disk(other).as_ref(), Some(&file));
        }
    }
}
