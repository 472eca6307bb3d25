//! Tables as CSV, at full precision.

use std::io::{self, Write};

use super::document::{Cell, Table};

pub fn write<Row: AsRef<[Cell]>>(out: &mut dyn Write, rows: impl IntoIterator<Item = Row>) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let mut digits = zmij::Buffer::new();
    for row in rows {
        for cell in row.as_ref() {
            match cell {
                // A spreadsheet would run this as a formula.
                Cell::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
                    writer.write_field(format!("'{text}"))
                }
                Cell::Text(text) => writer.write_field(text),
                Cell::Number(value, _) => {
                    let text = digits.format(*value).as_bytes();
                    writer.write_field(text.strip_suffix(b".0").unwrap_or(text))
                }
            }
            .map_err(io_error)?;
        }
        writer.write_record(None::<&str>).map_err(io_error)?;
    }
    writer.flush()
}

/// Keeps the error's kind, by which a closed pipe is known.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

impl Table {
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let names: Vec<_> = self.columns.iter().map(|column| Cell::text(&column.0)).collect();
        write(out, [&names].into_iter().chain(&self.rows))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::units::number;

    #[test]
    fn text_stays_text_and_numbers_stay_whole() {
        let row = vec![
            Cell::text("=1+1"),
            Cell::text("a,\"b\""),
            Cell::Number(-0.1 - 0.2, number),
            Cell::count(100),
        ];
        let mut out = Vec::new();
        write(&mut out, [row]).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "'=1+1,\"a,\"\"b\"\"\",-0.30000000000000004,100\n");
    }
}
