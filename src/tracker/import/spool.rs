//! The runs of a file, ready to be written and waiting for the rest of it to be found sound.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;

use crate::error::{Error, Result};
use crate::store::transfer::Parcel;

/// More than this waits in a file, which has no name and so cannot be left behind.
const IN_MEMORY: usize = 8 << 20;

pub struct Spool {
    file: SpooledTempFile,
    directory: PathBuf,
    /// The size of each parcel, and its number of runs.
    parcels: Vec<(usize, usize)>,
}

impl Spool {
    /// On the database's disk, which must have room for these runs anyway. The temporary directory may be in memory.
    pub fn beside(database: &Path) -> Result<Self> {
        let database = std::path::absolute(database)?;
        let directory = database.ancestors().find(|path| path.is_dir()).unwrap_or(&database).to_owned();
        Ok(Self { file: tempfile::spooled_tempfile_in(IN_MEMORY, &directory), directory, parcels: Vec::new() })
    }

    pub fn runs(&self) -> usize {
        self.parcels.iter().map(|(_, runs)| runs).sum()
    }

    pub(super) fn push(&mut self, parcel: Parcel) -> Result<()> {
        self.parcels.push((parcel.bytes.len(), parcel.runs));
        self.file.write_all(&parcel.bytes).map_err(|error| self.failed(error))
    }

    pub(super) fn into_parcels(mut self) -> Result<impl Iterator<Item = Result<Parcel>>> {
        self.file.rewind()?;
        Ok(std::mem::take(&mut self.parcels).into_iter().map(move |(size, runs)| {
            let mut bytes = vec![0; size];
            self.file.read_exact(&mut bytes).map_err(|error| self.failed(error))?;
            Ok(Parcel { bytes, runs })
        }))
    }

    fn failed(&self, error: io::Error) -> Error {
        Error::from(error).at(format_args!("its runs could not be set aside in {}", self.directory.display()))
    }
}
