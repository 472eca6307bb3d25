//! Stored results, drawn again.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::report::{OutputFolder, Record, Run, Saved, overlay, page};

/// Stored results as one HTML page, as `roofline report` makes it.
pub struct Page(Vec<Run>);

impl Page {
    /// Each path is a folder of results, or one result file.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut runs = paths.iter().map(|path| read_run(path.as_ref())).collect::<Result<Vec<_>>>()?;
        let names: Vec<String> = runs.iter().map(|run| run.name.clone()).collect();
        for (run, number) in runs.iter_mut().zip(1..) {
            if names.iter().filter(|&name| *name == run.name).count() > 1 {
                run.name += &format!(" ({number})");
            }
        }
        Ok(Self(runs))
    }

    /// How the later runs differ from the first. `None` for one run.
    pub fn comparison(&self) -> Option<String> {
        overlay(&self.0).map(|(document, _)| document.to_string())
    }

    /// Writes `report.html` and every chart to a folder, which is made if need be.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<Saved> {
        OutputFolder::new(folder.as_ref())?.write(page(&self.0))
    }
}

fn read_run(path: &Path) -> Result<Run> {
    let whole = path.canonicalize().map_err(|error| Error::input(format!("{}: {error}", path.display())))?;
    let names = Record::KINDS.map(|kind| format!("{kind}.json"));
    let files: Vec<PathBuf> = if whole.is_dir() {
        names.iter().map(|name| path.join(name)).filter(|file| file.exists()).collect()
    } else {
        vec![path.into()]
    };
    if files.is_empty() {
        return Err(Error::input(format!("{} holds no result file: {}", path.display(), names.join(", "))));
    }
    let name = whole.file_name().unwrap_or(whole.as_os_str()).to_string_lossy().into();
    Ok(Run { name, records: files.iter().map(|file| Record::read(file)).collect::<Result<_>>()? })
}
