//! Puts a record's files in a folder, in place of those of the earlier run of its kind.

use std::io::BufReader;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::files::{File, OutputFolder, Saved, text_file};
use super::record::{FORMAT, Record};
use crate::error::Result;

const FOLD_FILES: &[&str] = &["folds.svg", "folds.csv", "out-of-sample.svg"];

impl Record {
    /// Writes its JSON, its charts and `extra`, and removes what only the earlier run of its kind wrote.
    /// A file of such a name that the earlier run did not write is the user's, and stays.
    pub fn save(&self, folder: &OutputFolder, extra: Vec<File>) -> Result<Saved> {
        let name = format!("{}.json", self.kind());
        let earlier = folder.path().join(&name);
        let mut files: Vec<File> = vec![(name, Box::new(|out| self.write_json(out)))];
        files.extend(self.charts().into_iter().map(|chart| text_file(chart.file, chart.svg)));
        files.extend(extra);
        folder.replace(files, || self.optional_files_of(&earlier))
    }

    /// Of the files that not every run of this kind writes, those that the run stored at `path` wrote.
    fn optional_files_of(&self, path: &Path) -> &'static [&'static str] {
        match self {
            Self::Backtest(_) => fold_files_of(path),
            Self::Sweep(_) | Self::Fit(_) => match Self::read(path) {
                Ok(Self::Sweep(record)) if !record.divergence.is_empty() => &["divergence.svg"],
                Ok(Self::Fit(record)) if !record.speedup_only => match record.model().decomposition() {
                    None => &["timing.svg"],
                    Some(_) => &["timing.svg", "decomposition.svg"],
                },
                _ => &[],
            },
            _ => &[],
        }
    }
}

/// The file may hold millions of combos, so it is streamed and they are not kept.
fn fold_files_of(path: &Path) -> &'static [&'static str] {
    #[derive(Deserialize)]
    struct Outline {
        format: u64,
        kind: String,
        walk_forward: Option<IgnoredAny>,
        best_curves: Option<IgnoredAny>,
    }
    let Ok(file) = std::fs::File::open(path) else { return &[] };
    match serde_json::from_reader(BufReader::new(DecodeReaderBytes::new(file))) {
        Ok(Outline { format, kind, walk_forward: Some(_), best_curves })
            if format <= FORMAT && kind == "backtest" =>
        {
            // A run that stored no curves drew none.
            &FOLD_FILES[..FOLD_FILES.len() - usize::from(best_curves.is_none())]
        }
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fold_files_go_only_with_the_run_that_wrote_them() {
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1/backtest.json");
        let Record::Backtest(mut without_folds) = Record::read(&stored).unwrap() else { panic!() };
        assert!(without_folds.walk_forward.take().is_some());
        let (without_folds, scratch) = (Record::Backtest(without_folds), tempfile::tempdir().unwrap());
        let folder = OutputFolder::new(scratch.path()).unwrap();
        let write_fold_files =
            || folder.write(FOLD_FILES.iter().map(|&name| text_file(name, String::new())).collect());

        std::fs::copy(stored, scratch.path().join("backtest.json")).unwrap();
        write_fold_files().unwrap();
        assert_eq!(without_folds.save(&folder, Vec::new()).unwrap().removed, ["folds.svg", "folds.csv"]);

        write_fold_files().unwrap();
        assert!(without_folds.save(&folder, Vec::new()).unwrap().removed.is_empty());
        assert!(scratch.path().join("folds.csv").exists());
    }
}
