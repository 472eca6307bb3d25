//! The symbols of a job: files, folders, or those that a table names.

use std::collections::HashSet;
use std::path::Path;

use super::file_name::{full_name, has_data_extension, is_standard_input};
use super::input::Input;
use super::member::Member;
use super::options::ReadOptions;
use super::reading::Reading;
use super::symbols::too_many_symbols;
use crate::error::{Error, Result};
use crate::limits::MAX_SYMBOLS;
use crate::own_files::output_kind;
use crate::setting::setting;
use crate::text::{listed, nearest};

/// At least one symbol. None is read until it is asked for, and none is kept.
pub struct Universe {
    members: Vec<Member>,
    options: ReadOptions,
}

impl Universe {
    /// [`ReadOptions::symbol`] may be a list, or `all`.
    pub fn open(inputs: Vec<Input>, options: ReadOptions) -> Result<Self> {
        options.check()?;
        let inputs: Vec<Input> = inputs.into_iter().map(files_of).collect::<Result<Vec<_>>>()?.concat();
        let members = match &options.symbol {
            None => inputs.into_iter().map(Member::whole).collect(),
            Some(list) => chosen(inputs, list, &options)?,
        };
        let mut seen = HashSet::new();
        if let Some(twice) = members.iter().find(|member| !seen.insert(&member.symbol)) {
            return Err(Error::input(format!(
                "the symbol {} comes twice; rename a file, or leave it out",
                twice.symbol
            )));
        }
        if members.len() > MAX_SYMBOLS { Err(too_many_symbols()) } else { Ok(Self { members, options }) }
    }

    pub fn symbols(&self) -> impl ExactSizeIterator<Item = &str> {
        self.members.iter().map(|member| member.symbol.as_str())
    }

    pub fn read(&self, symbol: usize) -> Result<Reading> {
        self.members[symbol].read(&self.options)
    }
}

/// A folder's files of data, in the order of their names, without any results that were written there.
fn files_of(input: Input) -> Result<Vec<Input>> {
    let Some(folder) = input.path().filter(|path| path.is_dir()) else {
        // It would be replaced by the results that it gave.
        if input.path().and_then(output_kind).is_some() {
            return Err(
                Error::input("is roofline's own output, not a file of prices").within(input.full_name())
            );
        }
        return Ok(vec![input]);
    };
    let failure = |problem: String| Error::input(problem).within(full_name(folder));
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = entries.map_err(|error| failure(format!("cannot be read: {error}")))?;
    // Spreadsheets and file managers leave hidden twins of the files that they open.
    let is_data = |name: &str| has_data_extension(name) && !name.starts_with(['.', '~']);
    paths.retain(|path: &std::path::PathBuf| {
        !path.is_dir()
            && path.file_name().is_some_and(|name| is_data(&name.to_string_lossy()))
            && output_kind(path).is_none()
    });
    paths.sort();
    if paths.is_empty() {
        return Err(failure(
            "holds no file of prices, such as AAPL.csv; folders within it are not searched".into(),
        ));
    }
    Ok(paths.iter().map(|path| Input::file(path).with_lines(input.lines.clone())).collect())
}

fn chosen(inputs: Vec<Input>, list: &str, options: &ReadOptions) -> Result<Vec<Member>> {
    // `ALL` is also a symbol.
    let asked: Vec<&str> =
        if list.trim() == "all" { Vec::new() } else { list.split(',').map(str::trim).collect() };
    let is_wanted = |name: &str| asked.is_empty() || asked.iter().any(|it| it.eq_ignore_ascii_case(name));
    let (is_alone, mut members, mut known) = (inputs.len() == 1, Vec::new(), Vec::new());
    for input in inputs {
        let found = match Member::split(&input, options, &is_wanted) {
            Err(error) if is_alone => return Err(error),
            Err(error) => vec![Member::unreadable(input, error)],
            Ok(None) if input.path().is_some_and(|path| is_standard_input(path) || !Path::is_file(path)) => {
                return Err(Error::input(format!(
                    "{} names no symbol; leave {} out",
                    input.full_name(),
                    setting("symbol")
                )));
            }
            Ok(None) => vec![Member::whole(input)],
            Ok(Some(mut found)) => {
                if found.len() == 1 && is_wanted(&input.symbol) && !(is_alone && asked.is_empty()) {
                    found[0].symbol = input.symbol;
                }
                found
            }
        };
        known.extend(found.iter().map(|member| member.symbol.clone()));
        members.extend(found.into_iter().filter(|member| is_wanted(&member.symbol)));
    }
    if let Some(absent) =
        asked.iter().find(|name| !known.iter().any(|known| known.eq_ignore_ascii_case(name)))
    {
        let meant = nearest(absent, known.iter().map(String::as_str).chain(["all"]));
        let meant = meant.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
        return Err(Error::input(format!(
            "{} {absent:?} is not one of {}{meant}",
            setting("symbol"),
            listed(&known)
        )));
    }
    Ok(members)
}
