//! Reading and replacing the files that people edit.

use std::io::{self, Read, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result};
use crate::os::{self, Paced};

/// Any reader as UTF-8: a byte-order mark is obeyed and dropped.
pub fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// The text of a file of at most `limit` bytes, or `None` if there is no such file. Bytes that are not text become U+FFFD.
pub fn read(path: &Path, limit: u64) -> Result<Option<String>> {
    // Looked at before it is opened, because opening a named pipe would wait for ever.
    let metadata = match fs_err::metadata(path) {
        Ok(metadata) => metadata,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(error.into()),
    };
    if !metadata.is_file() {
        return Err(
            Error::new(format!("{} is not a regular file", path.display())).hint("move it away, or name a file")
        );
    }
    if metadata.len() > limit {
        return Err(Error::new(format!("{} is larger than the limit of {} KiB", path.display(), limit / 1024))
            .hint("split it, or check that it is the right file"));
    }
    Ok(Some(encoding_rs::UTF_8.decode(&fs_err::read(path)?).0.into_owned()))
}

/// Writes a file whole or not at all, through a link if it is one, and keeps its permissions.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let path = os::real_path(path).or_else(|_| std::path::absolute(path))?;
    let directory = path.parent().unwrap_or(&path);
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new()
        .prefix(".pipeline-")
        .suffix(".tmp")
        .make_in(directory, create)
        .map_err(|error| Error::from(error).at(path.display()))?;
    write(&mut Paced::new(file.as_file()))?;
    if let Ok(old) = std::fs::metadata(&path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_data()?;
    os::rename(file.path(), &path).map_err(|error| Error::from(error).at(path.display()))?;
    file.disable_cleanup(true);
    Ok(())
}
