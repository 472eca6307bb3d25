//! Lets one run at a time write to a folder.
//!
//! Windows cannot lock a folder, so the lock is on a file in it, which its holder removes. The system frees the
//! lock of a run that is killed, and the next run takes its file over.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Result};

const NAME: &str = ".roofline-lock";

pub struct FolderLock {
    path: PathBuf,
    file: File,
    is_exclusive: bool,
}

impl FolderLock {
    /// Nothing while another run holds it.
    pub fn try_take(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(NAME);
        open(&path).and_then(|file| Self::try_lock(file, &path)).map_err(|error| {
            Error::input(format!(
                "cannot write {}: {error}; check the folder, and remove that file if no other run is writing there",
                path.display()
            ))
        })
    }

    fn try_lock(file: File, path: &Path) -> io::Result<Option<Self>> {
        let is_exclusive = match file.try_lock() {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => return Ok(None),
            // Some network file systems have no locks, which is no reason to lose a result.
            Err(TryLockError::Error(_)) => false,
        };
        // Its last holder may have removed the file since it was opened.
        if file.metadata()?.len() > 0 {
            // Had the file been filled by anything else, it would stay in the way for good.
            let is_in_place = path.metadata().is_ok_and(|found| found.len() > 0);
            return if is_in_place { Err(io::Error::other("it is not empty")) } else { Ok(None) };
        }
        Ok(Some(Self { path: path.into(), file, is_exclusive }))
    }

    /// False where the file system has no locks.
    pub fn is_exclusive(&self) -> bool {
        self.is_exclusive
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        if std::fs::remove_file(&self.path).is_ok() {
            // Tells a run that has this file open that it no longer guards the folder.
            self.file.set_len(1).ok();
        }
        // Closing would not do while a child process, between its fork and its exec, shares the file.
        self.file.unlock().ok();
    }
}

/// Access is denied for a moment while Windows deletes the file, and while another user's run writes.
fn open(path: &Path) -> io::Result<File> {
    let attempt = || File::options().read(true).write(true).create(true).truncate(false).open(path);
    for _ in 0..100 {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                std::thread::sleep(Duration::from_millis(20))
            }
            outcome => return outcome,
        }
    }
    attempt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_run_holds_it_and_leaves_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let (take, path) = (|| FolderLock::try_take(scratch.path()).unwrap(), scratch.path().join(NAME));
        // As a killed run leaves it.
        File::create(&path).unwrap();
        let first = take().unwrap();
        assert!(first.is_exclusive() && take().is_none());
        let opened_too_early = open(&path).unwrap();
        drop(first);
        let second = take().unwrap();
        assert!(FolderLock::try_lock(opened_too_early, &path).unwrap().is_none());
        drop(second);
        assert!(!path.exists());
    }

    #[test]
    fn a_foreign_file_of_its_name_is_kept_and_named() {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::write(scratch.path().join(NAME), "mine").unwrap();
        let message = FolderLock::try_take(scratch.path()).err().unwrap().to_string();
        assert!(message.contains(".roofline-lock: it is not empty"), "{message}");
        assert!(scratch.path().join(NAME).exists());
    }
}
