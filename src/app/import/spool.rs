//! The runs of a file, ready to be written and waiting for the rest of it to be found sound.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::os::Paced;
use crate::store::transfer::Parcel;

/// This many bytes wait in memory. The rest wait in a file, which has no name and so cannot be left behind.
const IN_MEMORY: usize = 4 << 20;

pub struct Spool {
    directory: PathBuf,
    first: Vec<Parcel>,
    file: Option<Paced<File>>,
    /// The size of each parcel in the file, and its number of runs.
    filed: Vec<(usize, usize)>,
    size: usize,
    pub runs: usize,
}

impl Spool {
    /// On the database's disk, which must have room for these runs anyway. The temporary directory may be in memory.
    pub fn beside(database: &Path) -> Result<Self> {
        let database = std::path::absolute(database)?;
        let directory = database.ancestors().find(|path| path.is_dir()).unwrap_or(&database).to_owned();
        Ok(Self { directory, first: Vec::new(), file: None, filed: Vec::new(), size: 0, runs: 0 })
    }

    pub(super) fn push(&mut self, parcel: Parcel) -> Result<()> {
        self.runs += parcel.runs;
        self.size += parcel.bytes.len();
        if self.size <= IN_MEMORY {
            self.first.push(parcel);
            return Ok(());
        }
        self.filed.push((parcel.bytes.len(), parcel.runs));
        self.write(&parcel.bytes).map_err(|error| {
            Error::from(error).at(format_args!("its runs could not be set aside in {}", self.directory.display()))
        })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Paced::new(tempfile::tempfile_in(&self.directory)?)),
        };
        file.write_all(bytes)
    }

    pub(super) fn into_parcels(self) -> Result<impl Iterator<Item = Result<Parcel>>> {
        let mut file = self.file.map(|paced| paced.file);
        file.iter_mut().try_for_each(Seek::rewind)?;
        let rest = self.filed.into_iter().map(move |(size, runs)| {
            let mut bytes = vec![0; size];
            file.iter_mut().try_for_each(|file| file.read_exact(&mut bytes))?;
            Ok(Parcel { bytes, runs })
        });
        Ok(self.first.into_iter().map(Ok).chain(rest))
    }
}
