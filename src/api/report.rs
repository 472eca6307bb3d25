//! What a job found, in every form.

use std::path::Path;
use std::{fmt, io};

use super::notes::{Note, Notes};
use crate::error::Result;
use crate::limits::TABLE_ROWS;
use crate::report::{self, Columns, Document, OutputFolder, Record, Saved, SideTable};

/// What a job found. It displays as the command prints it.
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) record: Record,
    pub(super) notes: Vec<Note>,
    pub(super) gate: Result<()>,
    /// The rows of a backtest's table.
    pub(super) top: usize,
}

impl Report {
    pub(super) fn new(record: Record, notes: Notes) -> Self {
        Self { record, notes: notes.kept, gate: Ok(()), top: TABLE_ROWS }
    }

    fn document(&self) -> Document {
        match &self.record {
            Record::Backtest(record) => report::top_document(record, self.top),
            record => record.document(),
        }
    }

    /// Without a backtest's table, which takes long to make.
    fn words(&self) -> Document {
        match &self.record {
            Record::Backtest(record) => report::summary(record),
            record => record.document(),
        }
    }

    /// What the job said while it ran.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The warnings that its text holds, such as that the adapter is a software one.
    pub fn caveats(&self) -> Vec<String> {
        self.words().warnings().collect()
    }

    /// The answer in plain words, where there is one.
    pub fn verdict(&self) -> Option<String> {
        self.words().last_verdict().map(Into::into)
    }

    /// Fails where an engine's fills differed from the reference's by more than is allowed.
    pub fn gate(&self) -> Result<()> {
        self.gate.clone()
    }

    /// Its main table, with the CSV's columns.
    pub fn table(&self) -> Columns {
        self.record.columns()
    }

    /// Another of its tables, if it has that one.
    pub fn side_table(&self, table: SideTable) -> Option<Columns> {
        self.record.side_table(table).map(|table| table.columns())
    }

    /// Its text without the timings and the fit, or for a backtest without the tables of combos.
    pub fn brief(&self) -> String {
        self.words().brief().to_string()
    }

    /// Its words, tables and charts, as part of a page.
    pub fn html(&self) -> String {
        report::section_body(&self.document(), &self.record.charts())
    }

    /// Writes its main table.
    pub fn write_csv(&self, out: &mut dyn io::Write) -> io::Result<()> {
        self.record.write_csv(out)
    }

    /// Writes its result file.
    pub fn write_json(&self, out: &mut dyn io::Write) -> io::Result<()> {
        self.record.write_json(out)
    }

    /// Writes its result file, charts and tables to a folder, which is made if need be.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<Saved> {
        self.record.save(&OutputFolder::new(folder.as_ref())?)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.document().fmt(out)
    }
}
