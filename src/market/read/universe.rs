//! The symbols of a job: files, folders, or those that a table names.

use std::collections::HashMap;
use std::path::Path;

use super::file_name::{full_name, has_data_extension};
use super::input::Input;
use super::member::{Member, Rows};
use super::options::ReadOptions;
use super::reading::Reading;
use super::symbols::too_many_symbols;
use crate::cancel::Cancel;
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
    pub fn open(given: Vec<Input>, options: ReadOptions, cancel: &Cancel) -> Result<Self> {
        options.check()?;
        let named = |input: Input| if options.join { input.named(&given[0].symbol) } else { input };
        let inputs =
            given.iter().cloned().map(files_of).collect::<Result<Vec<_>>>()?.into_iter().flatten().map(named);
        let found = match &options.symbol {
            None => inputs.map(|input| Member::new(input, Rows::All)).collect(),
            Some(list) => cancel.explain(chosen(inputs.collect(), list, &options, cancel))?,
        };
        let (mut members, mut places) = (Vec::<Member>::new(), HashMap::new());
        for member in found {
            match *places.entry(member.symbol.clone()).or_insert(members.len()) {
                place if place == members.len() => members.push(member),
                place if options.join => members[place].parts.extend(member.parts),
                _ => {
                    let (symbol, join) = (member.symbol, setting("join"));
                    return Err(Error::input(format!(
                        "the symbol {symbol} comes twice; rename a file, leave it out, or give {join} if they are its parts"
                    )));
                }
            }
        }
        if members.len() > MAX_SYMBOLS { Err(too_many_symbols()) } else { Ok(Self { members, options }) }
    }

    pub fn symbols(&self) -> impl ExactSizeIterator<Item = &str> {
        self.members.iter().map(|member| member.symbol.as_str())
    }

    pub fn read(&self, symbol: usize, cancel: &Cancel) -> Result<Reading> {
        cancel.explain(self.members[symbol].read(&self.options, cancel))
    }

    /// A symbol's file, where that is all that it takes to read it.
    pub fn file(&self, symbol: usize) -> Option<&Path> {
        let [(input, Rows::All)] = &self.members[symbol].parts[..] else { return None };
        input.path().filter(|_| input.can_be_read_again() && input.given.is_empty())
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
    Ok(paths.iter().map(|path| Input { given: input.given.clone(), ..Input::file(path) }).collect())
}

fn chosen(inputs: Vec<Input>, list: &str, options: &ReadOptions, cancel: &Cancel) -> Result<Vec<Member>> {
    // `ALL` is also a symbol.
    let asked: Vec<&str> =
        if list.trim() == "all" { Vec::new() } else { list.split(',').map(str::trim).collect() };
    let is_wanted = |name: &str| asked.is_empty() || asked.iter().any(|it| it.eq_ignore_ascii_case(name));
    let (is_alone, mut members, mut known) = (inputs.len() == 1, Vec::new(), Vec::new());
    for input in inputs {
        let found = match Member::split(&input, options, &is_wanted, cancel) {
            Err(error) if is_alone || options.join => return Err(error.within(input.full_name())),
            Err(error) => vec![Member::new(input, Rows::Unreadable(error))],
            Ok(found) if found.is_empty() && !input.can_be_read_again() => {
                let (name, flag) = (input.full_name(), setting("symbol"));
                return Err(Error::input(format!("{name} names no symbol; leave {flag} out")));
            }
            Ok(found) if found.is_empty() => vec![Member::new(input, Rows::All)],
            Ok(mut found) => {
                if found.len() == 1
                    && is_wanted(&input.symbol)
                    && !((is_alone || options.join) && asked.is_empty())
                {
                    found[0].symbol = input.symbol;
                }
                found
            }
        };
        known.extend(found.iter().map(|member| member.symbol.clone()));
        members.extend(found.into_iter().filter(|member| is_wanted(&member.symbol)));
    }
    let absent = asked.iter().find(|name| !known.iter().any(|known| known.eq_ignore_ascii_case(name)));
    if let Some(absent) = absent {
        let meant = nearest(absent, known.iter().map(String::as_str).chain(["all"]));
        let meant = meant.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
        let (flag, known) = (setting("symbol"), listed(&known));
        return Err(Error::input(format!("{flag} {absent:?} is not one of {known}{meant}")));
    }
    Ok(members)
}
