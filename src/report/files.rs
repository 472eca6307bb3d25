//! Writes result files so that a failed run leaves the earlier ones whole, and no run touches a user's own.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tempfile::NamedTempFile;

use super::folder_lock::FolderLock;
use crate::error::{Error, Result};
use crate::own_files::output_kind;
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
#[non_exhaustive]
pub struct Saved {
    /// In the order in which they were written.
    pub written: Vec<String>,
    /// They belonged to the earlier run in the folder.
    pub removed: Vec<String>,
    /// For each file that took another name, since one that roofline did not write has its own.
    pub warnings: Vec<String>,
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

    fn draft(&self) -> io::Result<NamedTempFile> {
        // Opened as any file is, since a temporary file's own permissions would hide it from other users.
        tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .suffix(DRAFT_SUFFIX)
            .make_in(&self.0, |path| std::fs::File::create_new(path))
    }

    /// Writes every file in full before any replaces an earlier one.
    pub fn write(&self, files: Vec<File>) -> Result<Saved> {
        self.replace(files, &[])
    }

    /// The name itself or, where that is taken by anything but our own file of this kind, the next that is not.
    fn free_name(&self, name: &str, is_own: impl Fn(&str) -> bool) -> String {
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let mut names =
            std::iter::once(name.to_owned()).chain((2..).map(|count| format!("{stem}-{count}.{extension}")));
        let is_free = |name: &String| {
            let path = self.0.join(name);
            path.symlink_metadata().is_err() || output_kind(&path).is_some_and(&is_own)
        };
        names.find(is_free).expect("a folder holds only so many")
    }

    /// As [`Self::write`], and removes those of the `optional` files that an earlier run wrote and this one does not.
    /// The first file is the one that shows that there was such a run.
    pub(super) fn replace(&self, files: Vec<File>, optional: &[&str]) -> Result<Saved> {
        // The lock is dropped first, so that Ctrl-C cannot leave its file behind.
        let (_held, lock) = self.wait_for_turn()?;
        if lock.is_exclusive() {
            self.remove_abandoned_drafts();
        }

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
        let (mut written, mut warnings, mut had_run) = (Vec::new(), Vec::new(), None);
        for ((wanted, _), draft) in files.iter().zip(drafts) {
            let kind = output_kind(draft.path());
            let name = self.free_name(wanted, |found| Some(found) == kind);
            had_run.get_or_insert(self.0.join(&name).exists());
            draft.persist(self.0.join(&name)).map_err(|error| failure(&name, error.error))?;
            if name != *wanted {
                warnings.push(format!(
                    "{} is not roofline's own, so it was left alone, and {name} written instead",
                    self.0.join(wanted).display()
                ));
            }
            written.push(name);
        }
        let stale =
            optional.iter().filter(|&&name| had_run == Some(true) && files.iter().all(|file| file.0 != name));
        let mut removed: Vec<String> = stale.map(|name| self.free_name(name, |_| true)).collect();
        removed.retain(|name| std::fs::remove_file(self.0.join(name)).is_ok());
        Ok(Saved { written, removed, warnings })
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

    /// Text that passes for one of our own files.
    fn own(text: &str) -> String {
        format!("{{\"format\": 1, \"kind\": \"{text}\"}}")
    }

    #[test]
    fn a_full_disk_leaves_every_earlier_file_and_no_drafts() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = OutputFolder::new(scratch.path()).unwrap();
        folder.write(vec![text_file("a", own("old")), text_file("b", own("old"))]).unwrap();
        let full: File =
            ("b".into(), Box::new(|out| out.write_all(b"ne").and(Err(io::ErrorKind::StorageFull.into()))));
        let error = folder.write(vec![text_file("a", own("new")), full]).unwrap_err();
        assert!(error.to_string().contains("no storage space"), "{error}");
        let contents = std::fs::read_dir(scratch.path())
            .unwrap()
            .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        assert_eq!(contents.collect::<Vec<_>>(), [own("old"), own("old")]);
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
            let waiting =
                scope.spawn(move || folder.replace(vec![text_file("a", own("new"))], &["b", "gone"]));
            std::thread::sleep(10 * LOCK_RETRY);
            let was_left_alone = other_draft.exists() && !exists("a");
            for name in ["a", "b"] {
                std::fs::write(scratch.path().join(name), own("the other run's")).unwrap();
            }
            drop(other_run);
            assert_eq!(waiting.join().unwrap().unwrap().removed, ["b"]);
            assert!(was_left_alone);
        });
        assert!(exists("a") && exists(".roofline-config"));
        assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 2);
    }
}
