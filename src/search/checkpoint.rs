//! Keeps a job's finished searches in one file as it goes, so that a job that was killed need not start again.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::found::{pack, unpack};
use crate::error::{Error, Result};
use crate::fingerprint;

/// It is in the file's name, so a file of another format is never read.
const FORMAT: u32 = 1;

/// An entry is its key, its length and its checksum, and then its bytes. One that was cut short ends the file.
pub struct Checkpoint {
    pub path: PathBuf,
    file: File,
    /// Each earlier entry's first byte, and its length.
    entries: HashMap<u64, (u64, usize)>,
    /// How many of those have been used.
    pub recalled: usize,
}

impl Checkpoint {
    /// `None` if another process is running the same job there.
    pub fn open(folder: &Path, job: u64) -> Result<Option<Self>> {
        let path = folder.join(format!(
            "unfinished-{:016x}.bin",
            fingerprint::of(&(FORMAT, env!("CARGO_PKG_VERSION"), job))
        ));
        let open = || {
            std::fs::create_dir_all(folder)?;
            let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
                return Ok(None);
            }
            let (mut reader, mut entries, mut end) = (BufReader::new(&file), HashMap::new(), 0);
            let mut head = [0u64; 3];
            while reader.read_exact(bytemuck::cast_slice_mut(&mut head)).is_ok() {
                let ([key, length, checksum], mut bytes) = (head, Vec::new());
                reader.by_ref().take(length).read_to_end(&mut bytes)?;
                if fingerprint::of(&(key, &bytes)) != checksum {
                    break;
                }
                entries.insert(key, (end + size_of_val(&head) as u64, bytes.len()));
                end += size_of_val(&head) as u64 + length;
            }
            file.set_len(end)?;
            Ok(Some(Self { path: path.clone(), file, entries, recalled: 0 }))
        };
        open().map_err(|error| failure(&path, error))
    }

    pub fn has(&self, key: u64) -> bool {
        self.entries.contains_key(&key)
    }

    pub fn recall<T: DeserializeOwned>(&mut self, key: u64) -> Result<T> {
        let (start, length) = self.entries[&key];
        let mut bytes = vec![0; length];
        let read = self.file.seek(SeekFrom::Start(start)).and_then(|_| self.file.read_exact(&mut bytes));
        read.map_err(|error| failure(&self.path, error))?;
        self.recalled += 1;
        unpack(&bytes)
            .map_err(|_| failure(&self.path, io::Error::other("another build wrote it, so delete it")))
    }

    pub fn keep(&mut self, key: u64, value: &impl Serialize) -> Result<()> {
        let bytes = pack(value);
        let head = [key, bytes.len() as u64, fingerprint::of(&(key, &bytes))];
        let entry = [bytemuck::cast_slice(&head), &bytes[..]].concat();
        let written = self.file.seek(SeekFrom::End(0)).and_then(|_| self.file.write_all(&entry));
        written.map_err(|error| failure(&self.path, error))
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        if self.file.metadata().is_ok_and(|file| file.len() == 0) {
            std::fs::remove_file(&self.path).ok();
        }
    }
}

fn failure(path: &Path, error: io::Error) -> Error {
    Error::input(format!("cannot keep the finished searches in {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_cut_anywhere_keeps_its_whole_entries_and_takes_more() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Checkpoint::open(folder.path(), 7).unwrap().unwrap();
        let mut first = open();
        (0..3).for_each(|key| first.keep(key, &format!("entry {key}")).unwrap());
        assert!(Checkpoint::open(folder.path(), 7).unwrap().is_none());
        let (path, whole) = (first.path.clone(), std::fs::read(&first.path).unwrap());
        drop(first);
        for length in 0..=whole.len() {
            std::fs::write(&path, &whole[..length]).unwrap();
            open().keep(9, &"later").unwrap();
            let mut again = open();
            assert_eq!((0..3).filter(|&key| again.has(key)).count(), length / (whole.len() / 3));
            assert_eq!(again.recall::<String>(9).unwrap(), "later");
        }
    }
}
