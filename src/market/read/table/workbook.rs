//! An xlsx workbook's first sheet that holds anything, as CSV, so that the rules for text apply to it.

use std::fs::File;
use std::io::{BufReader, Cursor};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::faults::damaged;
use crate::error::Result;
use crate::limits::MAX_WORKBOOK_BYTES;
use crate::panics;

/// Of any sheet.
const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;

/// A line for each of the sheet's rows, so that their numbers stay.
pub fn as_csv(file: File) -> Result<Cursor<Vec<u8>>> {
    let converted = panics::contain(|| first_sheet(file)).unwrap_or_else(|message| Err(message.into()));
    converted.map(Cursor::new).map_err(|cause| damaged("workbook", cause))
}

fn first_sheet(file: File) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut workbook = Xlsx::new(BufReader::new(file))?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    for sheet in sheets {
        let mut reader = workbook.worksheet_cells_reader(&sheet.name)?;
        let mut csv = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        let (mut row, mut cells, mut width) = (0, Vec::new(), 0);
        while let Some(cell) = reader.next_cell()? {
            let ((down, across), text) = (cell.get_position(), text(cell.get_value()));
            if text.is_empty() {
                continue;
            }
            let is_within = (row..MOST_ROWS).contains(&down) && across < MOST_COLUMNS;
            if !is_within || csv.get_ref().len() as u64 > MAX_WORKBOOK_BYTES {
                return Err("its cells are out of order, or too far apart".into());
            }
            if down > row {
                // A sheet leaves out a row's last cells if they are empty, where text would seem cut short.
                cells.resize(width, String::new());
                csv.write_record(cells.drain(..))?;
                (row + 1..down).try_for_each(|_| csv.write_record([""]))?;
                row = down;
            }
            width = width.max(across as usize + 1);
            cells.resize(width, String::new());
            cells[across as usize] = text;
        }
        if width > 0 {
            csv.write_record(cells)?;
            return Ok(csv.into_inner()?);
        }
    }
    Ok(Vec::new())
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => value.to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.replace('\n', " ")
        }
        DataRef::SharedString(text) => text.replace('\n', " "),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let clock = format!("{hour:02}:{minute:02}:{second:02}.{milli:03}");
            if time.as_f64() < 1.0 { clock } else { format!("{year}-{month:02}-{day:02} {clock}") }
        }
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
