//! A document as plain text.

use std::fmt;

use comfy_table::{CellAlignment, presets};

use super::document::{Document, Part, Table};
use crate::text::printable;

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let columns = self.filled_columns();
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(columns.iter().map(|&column| printable(&self.columns[column].1)));
        table.add_rows(
            self.rows.iter().map(|row| columns.iter().map(|&column| row[column].shown()).collect::<Vec<_>>()),
        );
        for (shown, _) in
            table.column_iter_mut().zip(&columns).filter(|(_, column)| self.is_numeric(**column))
        {
            shown.set_cell_alignment(CellAlignment::Right);
        }
        writeln!(out, "{}", table.trim_fmt())
    }
}

impl fmt::Display for Document {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.parts.iter().enumerate().try_for_each(|(index, part)| {
            let gap = if index == 0 { "" } else { "\n" };
            match part {
                Part::Heading(text) => {
                    writeln!(out, "{gap}{}\n{}", printable(text), "─".repeat(text.chars().count()))
                }
                Part::Text(text) => writeln!(out, "{}", printable(text)),
                Part::Warning(text) => writeln!(out, "Warning: {}", printable(text)),
                Part::Verdict(text) if index == 0 => writeln!(out, "Verdict: {}\n", printable(text)),
                Part::Verdict(text) => writeln!(out, "{gap}Verdict: {}", printable(text)),
                Part::Fold => Ok(()),
                Part::Table(table) => write!(out, "{table}"),
            }
        })
    }
}
