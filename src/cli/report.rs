//! `roofline report`

use std::path::{Path, PathBuf};

use super::console::Console;
use crate::{Page, Result};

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
        let page = Page::read(&self.runs)?;
        let out = match (&self.out, &self.runs[..]) {
            (Some(out), _) => out,
            (None, [only]) if only.is_dir() => only,
            (None, _) => Path::new("plots/report"),
        };
        console.print(|out| write!(out, "{}", page.comparison().unwrap_or_default()))?;
        page.save(out).map(|saved| console.note_saved(out, saved))
    }
}
