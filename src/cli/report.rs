//! `roofline report`

use std::path::{Path, PathBuf};

use super::console::Console;
use crate::error::{Error, Result};
use crate::report::{OutputFolder, Record, Run, overlay, page};

/// Redraw every chart from stored results, and write one HTML page
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  roofline report plots/latest\n  roofline report plots/laptop plots/server --out comparison"
)]
pub struct Args {
    /// Folders of results, or single result files. Several are compared with the first
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// The folder for report.html and the charts [default: DIR itself, or plots/report for several]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut runs = self.runs.iter().map(|path| read_run(path)).collect::<Result<Vec<_>>>()?;
        let names: Vec<String> = runs.iter().map(|run| run.name.clone()).collect();
        for (run, number) in runs.iter_mut().zip(1..) {
            if names.iter().filter(|&name| *name == run.name).count() > 1 {
                run.name += &format!(" ({number})");
            }
        }
        let out = match (&self.out, &self.runs[..]) {
            (Some(out), _) => out,
            (None, [only]) if only.is_dir() => only,
            (None, _) => Path::new("plots/report"),
        };
        let folder = OutputFolder::new(out)?;
        if let Some((comparison, _)) = overlay(&runs) {
            console.print(|out| write!(out, "{comparison}"))?;
        }
        folder.write(page(&runs)).map(|saved| console.note_saved(&folder, &saved))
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
