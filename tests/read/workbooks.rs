//! Sheets, error cells and shared strings.

use roofline::ReadOptions;

use crate::packed::zip;
use crate::read_bytes;

/// Each sheet has a name, and rows of cells. One that starts with `#` is an error.
fn workbook(sheets: &[(&str, &[[&str; 2]])], shared_strings: &str) -> Vec<u8> {
    let cell = |text: &&str| match text.starts_with('#') {
        true => format!("<c t=\"e\"><v>{text}</v></c>"),
        false => format!("<c t=\"inlineStr\"><is><t>{text}</t></is></c>"),
    };
    let (mut listed, mut related, mut files) = (String::new(), String::new(), Vec::new());
    for (place, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!("<sheet name=\"{name}\" sheetId=\"{place}\" r:id=\"r{place}\"/>");
        related += &format!(
            "<Relationship Id=\"r{place}\" Type=\"{KIND}/worksheet\" Target=\"worksheets/{place}.xml\"/>"
        );
        let rows = rows.iter().map(|row| format!("<row>{}</row>", row.iter().map(cell).collect::<String>()));
        let sheet = format!("<worksheet><sheetData>{}</sheetData></worksheet>", rows.collect::<String>());
        files.push((format!("xl/worksheets/{place}.xml"), sheet));
    }
    let root = format!("<Relationship Id=\"r\" Type=\"{KIND}/officeDocument\" Target=\"xl/workbook.xml\"/>");
    files.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        (
            "xl/workbook.xml".into(),
            format!("<workbook xmlns:r=\"{KIND}\"><sheets>{listed}</sheets></workbook>"),
        ),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{related}</Relationships>")),
        ("xl/sharedStrings.xml".into(), format!("<sst>{shared_strings}</sst>")),
    ]);
    zip(&Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), text.as_bytes()))))
}

const KIND: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

#[test]
fn a_sheet_is_chosen_by_name_or_number() {
    let bytes = workbook(&[("One", &[["2024-01-02", "1"]]), ("Daily bars", &[["2024-01-02", "2"]])], "");
    let read = |bytes: &[u8], sheet: Option<&str>| {
        let mut options = ReadOptions::default();
        options.sheet = sheet.map(Into::into);
        read_bytes(bytes, &options).map(|series| series.closes()[0]).map_err(|error| error.to_string())
    };
    assert_eq!(
        [None, Some("daily bars"), Some("2")].map(|sheet| read(&bytes, sheet)),
        [Ok(1.0), Ok(2.0), Ok(2.0)]
    );
    assert!(read(&bytes, Some("3")).unwrap_err().contains("is not one of One, Daily bars"));
    assert!(read(b"2024-01-02,1\n", Some("One")).unwrap_err().contains("is not a workbook"));
}

#[test]
fn an_error_cell_is_blank_in_a_workbook_and_in_its_export() {
    let rows = [
        ["Date", "Close"],
        ["#NAME?", "9"],
        ["2024-01-02", "10"],
        ["2024-01-03", "#DIV/0!"],
        ["2024-01-04", "11"],
    ];
    for bytes in [workbook(&[("A", &rows)], ""), rows.map(|row| row.join(",")).join("\n").into_bytes()] {
        assert_eq!(read_bytes(bytes, &ReadOptions::default()).unwrap().closes(), [10.0, 11.0]);
    }
}

#[test]
fn more_shared_strings_than_memory_should_hold_are_refused() {
    let bytes = workbook(&[("A", &[["2024-01-02", "1"]])], &"<si/>".repeat(27 << 20));
    assert!(read_bytes(bytes, &ReadOptions::default()).unwrap_err().to_string().contains("limit of 128 MiB"));
}
