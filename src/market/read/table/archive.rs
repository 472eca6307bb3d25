//! A zip archive: a workbook, or one file of prices.

use std::fs::File;
use std::io::{self, Read};

use zip::ZipArchive;

use super::faults::{damaged, too_large};
use crate::error::{Error, Result};
use crate::limits::{MAX_WORKBOOK_BYTES, MAX_WORKBOOK_TEXT_BYTES};
use crate::market::read::file_name::has_data_extension;
use crate::text::listed;

pub enum Archive<T> {
    Member(T),
    Workbook(File),
}

/// A member borrows its archive, so it is handed to `unpack`.
pub fn open<T>(file: File, unpack: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<Archive<T>> {
    let mut archive = ZipArchive::new(file).map_err(|error| damaged("zip archive", error))?;
    if archive.index_for_name("xl/workbook.xml").is_some() {
        // The stated sizes may be false, so it is unpacked to count them.
        // Only its sheets are streamed.
        let mut left = [MAX_WORKBOOK_BYTES, MAX_WORKBOOK_TEXT_BYTES].map(|limit| (limit, limit));
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(|error| damaged("workbook", error))?;
            let name = member.name().unwrap_or_default().to_lowercase();
            let is_held =
                ["sharedstrings", "styles", "workbook", ".rels"].iter().any(|part| name.contains(part));
            let (left, limit) = &mut left[usize::from(is_held)];
            let unpacked = if member.size() > *left {
                Ok(u64::MAX)
            } else {
                io::copy(&mut member.take(*left + 1), &mut io::sink())
            };
            *left = (left.checked_sub(unpacked.map_err(|error| damaged("workbook", error))?))
                .ok_or_else(|| too_large(*limit, "save it as CSV"))?;
        }
        return Ok(Archive::Workbook(archive.into_inner()));
    }
    let name = only_data_file(archive.file_names().flatten().map(String::from).collect())?;
    unpack(&mut archive.by_name(&name).map_err(|error| damaged("zip archive", error))?).map(Archive::Member)
}

/// Notes often come with the data, as text or under no extension of data at all.
fn only_data_file(mut names: Vec<String>) -> Result<String> {
    let is_hidden = |part: &str| part.is_empty() || part.starts_with('.') || part == "__MACOSX";
    names.retain(|name| !name.split('/').any(is_hidden));
    let tests: [fn(&str) -> bool; 2] = [has_data_extension, |name| !name.to_lowercase().ends_with(".txt")];
    for test in tests {
        if names.iter().any(|name| test(name)) {
            names.retain(|name| test(name));
        }
    }
    match &names[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::input("is an archive with no file in it; download it again")),
        _ => Err(Error::input(format!(
            "is an archive of several files, {}; unpack it, and give the folder or one file",
            listed(&names)
        ))),
    }
}
