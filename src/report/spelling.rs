//! Text on its way into a report, where settings are spelt as flags.

use std::io::{self, Write};

use crate::setting::as_flags;
use crate::text::printable;

/// For a terminal, a page or a chart.
pub fn readable(text: &str) -> String {
    printable(&as_flags(text))
}

/// For JSON. A string is split between writes only at its escapes, and a marked setting holds none.
pub struct SpeltAsFlags<W>(pub W);

impl<W: Write> Write for SpeltAsFlags<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !bytes.is_ascii()
            && let Ok(text) = str::from_utf8(bytes)
        {
            self.0.write_all(as_flags(text).as_bytes())?;
        } else {
            self.0.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::document::{Cell, Document, Table};
    use crate::setting::setting;

    #[test]
    fn every_output_spells_a_setting_as_a_flag() {
        let text = format!("é \"{}\"", setting("stop_loss"));
        let table = Table::titled([text.as_str()], [vec![Cell::text(&text)]]);
        let (mut json, mut csv, mut document) = (Vec::new(), Vec::new(), Document::default());
        serde_json::to_writer(SpeltAsFlags(&mut json), &text).unwrap();
        table.write_csv(&mut csv).unwrap();
        document.warning(&text);
        document.table(table);
        for (output, count) in [(json, 1), (csv, 2), (document.to_string().into_bytes(), 3)] {
            assert_eq!(String::from_utf8(output).unwrap().matches("--stop-loss").count(), count);
        }
    }
}
