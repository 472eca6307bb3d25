//! Writes result files so that a failed run leaves the earlier ones whole.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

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

pub struct OutputFolder(PathBuf);

impl OutputFolder {
    /// Makes the folder and tries it, so that a bad one is known before any long work.
    pub fn new(path: &Path) -> Result<Self> {
        let folder = Self(path.into());
        let _held = hold_writes();
        let tried = std::fs::create_dir_all(path).and_then(|()| folder.draft()?.write_all(b"\n"));
        tried.map_err(|error| {
            Error::input(format!(
                "cannot write to the folder {}: {error}; choose another with --out",
                path.display()
            ))
        })?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        // Opened as any file is, since a temporary file's own permissions would hide it from other users.
        tempfile::Builder::new().prefix(".roofline-").make_in(&self.0, |path| std::fs::File::create_new(path))
    }

    /// Writes every file in full before any replaces an earlier one. `stale` files are then removed.
    pub fn write(&self, files: Vec<File>, stale: &[&str]) -> Result<Vec<String>> {
        let _held = hold_writes();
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
        let names: Vec<String> = files.into_iter().map(|file| file.0).collect();
        for (name, draft) in names.iter().zip(drafts) {
            draft.persist(self.0.join(name)).map_err(|error| failure(name, error.error))?;
        }
        for name in stale {
            // The user may have removed it already.
            std::fs::remove_file(self.0.join(name)).ok();
        }
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_leaves_every_earlier_file_and_no_drafts() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = OutputFolder::new(scratch.path()).unwrap();
        folder.write(vec![text_file("a", "old".into()), text_file("b", "old".into())], &[]).unwrap();
        let full: File =
            ("b".into(), Box::new(|out| out.write_all(b"ne").and(Err(io::ErrorKind::StorageFull.into()))));
        let error = folder.write(vec![text_file("a", "new".into()), full], &[]).unwrap_err();
        assert!(error.to_string().contains("no storage space"), "{error}");
        let contents = std::fs::read_dir(scratch.path())
            .unwrap()
            .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        assert_eq!(contents.collect::<Vec<_>>(), ["old", "old"]);
    }
}
