//! Puts a record's files in a folder, in place of those of the earlier run of its kind.

use super::backtest;
use super::document::Table;
use super::files::{File, OutputFolder, Saved, text_file};
use super::record::{Record, SideTable};
use crate::error::Result;

impl Record {
    /// Writes its JSON, its charts and a search's tables, and removes what only the earlier run of its kind wrote.
    pub fn save(&self, folder: &OutputFolder) -> Result<Saved> {
        let name = format!("{}.json", self.kind());

        let mut files: Vec<File> = vec![(name, Box::new(|out| self.write_json(out)))];
        files.extend(self.charts().into_iter().map(|chart| text_file(chart.file, chart.svg)));
        if let Self::Backtest(record) = self {
            if let Some(trades) = &record.trades {
                files.push(("trades.csv".into(), Box::new(|out| backtest::trades_csv(trades, out))));
            }
            for (table, name) in
                [(SideTable::Folds, "folds"), (SideTable::Pooled, "pooled"), (SideTable::Symbols, "symbols")]
            {
                let file = |table: Table| -> File {
                    (format!("{name}.csv"), Box::new(move |out| table.write_csv(out)))
                };
                files.extend(self.side_table(table).map(file));
            }
        }
        let optional = match self {
            Self::Backtest(_) => {
                "folds.svg folds.csv out-of-sample.svg equity.svg trades.csv pooled.csv symbols.csv symbols.svg luck.svg"
            }
            Self::Sweep(_) => "divergence.svg payoff-by-bars.svg",
            Self::Fit(_) => "timing.svg decomposition.svg",
            _ => "",
        };
        folder.replace(files, &optional.split_whitespace().collect::<Vec<_>>())
    }
}
