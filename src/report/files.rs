//! Writes result files so that a failed run leaves the earlier ones whole.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tempfile::NamedTempFile;

use super::folder_lock::FolderLock;
use crate::error::{Error, Result};
use crate::setting::setting;

const DRAFT_PREFIX: &str = ".roofline-";
const DRAFT_SUFFIX: &str = ".draft";
const LOCK_RETRY: Duration = Duration::from_millis(20);

static WRITING: Mutex<()> = Mutex::new(());

/// Waits until no file is half written, and keeps it so.
pub fn hold_writes() -> MutexGuard<'static, ()> {
    WRITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file's name, and what writes its contents.
pub type File<'a> = (String, Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>);

pub fn text_file<'a>(name: impl Into<String>, text: String) -> File<'a> {
    (name.into(), Box::new(move |out| out.write_all(text.as_bytes())))
}

/// The names of the files that a write changed.
#[derive(Debug)]
pub struct Saved {
    pub written: Vec<String>,
    /// They belonged to the earlier run in the folder.
    pub removed: Vec<String>,
}

pub struct OutputFolder(PathBuf);

impl OutputFolder {
    /// Makes the folder and tries it, so that a bad one is known before any long work.
    pub fn new(path: &Path) -> Result<Self> {
        let folder = Self(path.into());
        let _held = hold_writes();
        let tried = std::fs::create_dir_all(path).and_then(|()| folder.draft()?.write_all(b"\n"));
        tried.map_err(|error| {
            Error::input(format!(
                "cannot write to the folder {}: {error}; choose another with {}",
                path.display(),
                setting("out")
            ))
        })?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        // Opened as any file is, since a temporary file's own permissions would hide it from other users.
        tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .suffix(DRAFT_SUFFIX)
            .make_in(&self.0, |path| std::fs::File::create_new(path))
    }

    /// Writes every file in full before any replaces an earlier one.
    pub fn write(&self, files: Vec<File>) -> Result<Saved> {
        self.replace(files, Vec::new)
    }

    /// As [`Self::write`], and removes those of the `earlier` run's files that are not written again.
    /// `earlier` is called when no other run can change the folder.
    pub(super) fn replace(
        &self,
        files: Vec<File>,
        earlier: impl FnOnce() -> Vec<&'static str>,
    ) -> Result<Saved> {
        // The lock is dropped first, so that Ctrl-C cannot leave its file behind.
        let (_held, lock) = self.wait_for_turn()?;
        if lock.is_exclusive() {
            self.remove_abandoned_drafts();
        }
        let earlier = earlier();
        let failure = |name: &str, error: io::Error| {
            Error::input(format!("cannot write {}: {error}", self.0.join(name).display()))
        };
        let mut drafts = Vec::new();
        for (name, contents) in &files {
            let write = || {
                let mut out = BufWriter::new(self.draft()?);
                contents(&mut out)?;
                let draft = out.into_inner().map_err(io::IntoInnerError::into_error)?;
                draft.as_file().sync_all().map(|()| draft)
            };
            drafts.push(write().map_err(|error| failure(name, error))?);
        }
        let written: Vec<String> = files.into_iter().map(|file| file.0).collect();
        for (name, draft) in written.iter().zip(drafts) {
            draft.persist(self.0.join(name)).map_err(|error| failure(name, error.error))?;
        }
        let mut removed: Vec<String> = earlier.iter().map(|&name| name.into()).collect();
        // The user may have removed it already.
        removed.retain(|name| !written.contains(name) && std::fs::remove_file(self.0.join(name)).is_ok());
        Ok(Saved { written, removed })
    }

    /// Polls, so that Ctrl-C can end a run that waits for another.
    fn wait_for_turn(&self) -> Result<(MutexGuard<'static, ()>, FolderLock)> {
        loop {
            let held = hold_writes();
            if let Some(lock) = FolderLock::try_take(&self.0)? {
                return Ok((held, lock));
            }
            drop(held);
            std::thread::sleep(LOCK_RETRY);
        }
    }

    /// A run has drafts only while it holds the lock, so any that the holder finds are a killed run's.
    fn remove_abandoned_drafts(&self) {
        for entry in std::fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name
                .to_str()
                .is_some_and(|name| name.starts_with(DRAFT_PREFIX) && name.ends_with(DRAFT_SUFFIX))
            {
                std::fs::remove_file(entry.path()).ok();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_leaves_every_earlier_file_and_no_drafts() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = OutputFolder::new(scratch.path()).unwrap();
        folder.write(vec![text_file("a", "old".into()), text_file("b", "old".into())]).unwrap();
        let full: File =
            ("b".into(), Box::new(|out| out.write_all(b"ne").and(Err(io::ErrorKind::StorageFull.into()))));
        let error = folder.write(vec![text_file("a", "new".into()), full]).unwrap_err();
        assert!(error.to_string().contains("no storage space"), "{error}");
        let contents = std::fs::read_dir(scratch.path())
            .unwrap()
            .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        assert_eq!(contents.collect::<Vec<_>>(), ["old", "old"]);
    }

    #[test]
    fn a_run_waits_for_a_live_one_and_clears_up_after_a_killed_one() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = OutputFolder::new(scratch.path()).unwrap();
        let exists = |name: &str| scratch.path().join(name).exists();
        let other_run = FolderLock::try_take(scratch.path()).unwrap().unwrap();
        let (_, other_draft) = folder.draft().unwrap().keep().unwrap();
        std::fs::write(scratch.path().join(".roofline-config"), "the user's").unwrap();
        std::thread::scope(|scope| {
            let earlier = || if exists("b") { vec!["a", "b", "gone"] } else { Vec::new() };
            let waiting = scope.spawn(move || folder.replace(vec![text_file("a", "new".into())], earlier));
            std::thread::sleep(10 * LOCK_RETRY);
            let was_left_alone = other_draft.exists() && !exists("a");
            std::fs::write(scratch.path().join("b"), "the other run's").unwrap();
            drop(other_run);
            assert_eq!(waiting.join().unwrap().unwrap().removed, ["b"]);
            assert!(was_left_alone);
        });
        assert!(exists("a") && exists(".roofline-config"));
        assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 2);
    }
}
