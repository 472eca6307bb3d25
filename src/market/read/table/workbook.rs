//! A sheet of an xlsx workbook, with a line for each of its rows, so that their numbers stay.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::faults::damaged;
use super::outline::Places;
use super::transcript::{Transcript, cell_text};
use crate::error::{Error, Result};
use crate::setting::setting;
use crate::text::{best_matches, listed};

/// Of any sheet.
const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;

/// Takes the sheet that is asked for by name or number, or else the first visible one that holds anything.
pub fn transcribe(file: File, asked: Option<&str>, out: &mut Transcript) -> Result<Places> {
    let fault = |cause: calamine::XlsxError| damaged("workbook", cause);
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(fault)?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible || asked == Some(&sheet.name));
    let mut names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(asked) = asked {
        let numbered = asked.parse::<usize>().ok().and_then(|number| names.get(number.wrapping_sub(1)));
        let named = best_matches(asked, names.iter().map(String::as_str)).first().map(|&place| &names[place]);
        let absent =
            || Error::input(format!("{} {asked:?} is not one of {}", setting("sheet"), listed(&names)));
        names = vec![named.or(numbered).ok_or_else(absent)?.clone()];
    }
    let places = if names.len() > 1 { Places::FirstSheet } else { Places::Rows };
    for name in names {
        let mut reader = workbook.worksheet_cells_reader(&name).map_err(fault)?;
        // A sheet leaves out a row's last cells if they are empty, where text would seem cut short.
        let (mut row, mut cells) = (0, Vec::<String>::new());
        while let Some(cell) = reader.next_cell().map_err(fault)? {
            let ((down, across), text) = (cell.get_position(), text(cell.get_value()));
            if text.is_empty() {
                continue;
            }
            if !(row..MOST_ROWS).contains(&down) || across >= MOST_COLUMNS {
                return Err(damaged("workbook", "its cells are out of order, or too far apart"));
            }
            for _ in std::mem::replace(&mut row, down)..down {
                out.write(&cells)?;
                cells.fill(String::new());
            }
            cells.resize(cells.len().max(across as usize + 1), String::new());
            cells[across as usize] = text;
        }
        if !cells.is_empty() {
            return out.write(&cells).map(|()| places);
        }
    }
    Ok(places)
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => value.to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => cell_text(text),
        DataRef::SharedString(text) => cell_text(text),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let clock = format!("{hour:02}:{minute:02}:{second:02}.{milli:03}");
            if time.as_f64() < 1.0 { clock } else { format!("{year}-{month:02}-{day:02} {clock}") }
        }
        DataRef::Error(_) => "#N/A".into(),
        DataRef::Empty => String::new(),
    }
}
