//! Puts a record's files in a folder, in place of those of the earlier run of its kind.

use std::io::BufReader;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::backtest;
use super::document::Table;
use super::files::{File, OutputFolder, Saved, text_file};
use super::record::{FORMAT, Record};
use crate::error::Result;
use crate::search::TradeRow;

impl Record {
    /// Writes its JSON, its charts and a search's tables, with the best combo's `trades`,
    /// and removes what only the earlier run of its kind wrote.
    /// A file of such a name that the earlier run did not write is the user's, and stays.
    pub fn save(&self, folder: &OutputFolder, trades: &[TradeRow]) -> Result<Saved> {
        let name = format!("{}.json", self.kind());
        let earlier = folder.path().join(&name);
        let mut files: Vec<File> = vec![(name, Box::new(|out| self.write_json(out)))];
        files.extend(self.charts().into_iter().map(|chart| text_file(chart.file, chart.svg)));
        if let Self::Backtest(record) = self {
            if record.symbols.is_empty() {
                files.push(("trades.csv".into(), Box::new(|out| backtest::trades_csv(trades, out))));
            }
            for name in backtest::SIDE_TABLES {
                let file = |table: Table| -> File {
                    (format!("{name}.csv"), Box::new(move |out| table.write_csv(out)))
                };
                files.extend(backtest::side_table(record, name).map(file));
            }
        }
        folder.replace(files, || self.optional_files_of(&earlier))
    }

    /// Of the files that not every run of this kind writes, those that the run stored at `path` wrote.
    fn optional_files_of(&self, path: &Path) -> Vec<&'static str> {
        match self {
            Self::Backtest(_) => search_files_of(path),
            Self::Sweep(_) | Self::Fit(_) => match Self::read(path) {
                Ok(Self::Sweep(record)) if !record.divergence.is_empty() => vec!["divergence.svg"],
                Ok(Self::Fit(record)) if !record.speedup_only => match record.model().decomposition() {
                    None => vec!["timing.svg"],
                    Some(_) => vec!["timing.svg", "decomposition.svg"],
                },
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }
}

/// The file may hold millions of combos, so it is streamed and they are not kept.
fn search_files_of(path: &Path) -> Vec<&'static str> {
    #[derive(Deserialize)]
    struct Outline {
        format: u64,
        kind: String,
        walk_forward: Option<IgnoredAny>,
        best_curves: Option<IgnoredAny>,
        luck: Option<IgnoredAny>,
        symbols: Option<Vec<Symbol>>,
    }
    #[derive(Deserialize)]
    struct Symbol {
        walk_forward: Option<IgnoredAny>,
    }
    let Ok(file) = std::fs::File::open(path) else { return Vec::new() };
    let outline = serde_json::from_reader(BufReader::new(DecodeReaderBytes::new(file))).ok();
    let Some(run) = outline.filter(|run: &Outline| run.format <= FORMAT && run.kind == "backtest") else {
        return Vec::new();
    };
    let (is_one, has_folds) = (run.symbols.is_none(), run.walk_forward.is_some());
    let files = [
        ("folds.svg", has_folds),
        ("folds.csv", has_folds || run.symbols.iter().flatten().any(|symbol| symbol.walk_forward.is_some())),
        // A run that stored no curves drew none.
        ("out-of-sample.svg", has_folds && run.best_curves.is_some()),
        ("equity.svg", is_one),
        ("trades.csv", is_one),
        ("pooled.csv", !is_one),
        ("symbols.csv", !is_one),
        ("symbols.svg", !is_one),
        ("luck.svg", run.luck.is_some()),
    ];
    files.into_iter().filter(|file| file.1).map(|file| file.0).collect()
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
        let write_fold_files = || {
            folder.write(
                ["folds.svg", "folds.csv", "out-of-sample.svg"]
                    .iter()
                    .map(|&name| text_file(name, String::new()))
                    .collect(),
            )
        };

        std::fs::copy(stored, scratch.path().join("backtest.json")).unwrap();
        write_fold_files().unwrap();
        assert_eq!(without_folds.save(&folder, &[]).unwrap().removed, ["folds.svg", "folds.csv"]);

        write_fold_files().unwrap();
        assert!(without_folds.save(&folder, &[]).unwrap().removed.is_empty());
        assert!(scratch.path().join("folds.csv").exists());
    }
}
