//! Tables with columns of their own for each symbol.

use super::columns::number_columns;
use super::names;
use super::table::Table;
use super::time_column::TimeColumn;
use crate::text::printable;

/// A symbol, and its columns with the time's, each under the name that it would have in a file of its own.
pub type SymbolColumns = (String, Vec<(usize, String)>);

/// Empty unless a header row, or each column's own name, gives a symbol.
pub fn parts(table: &Table, time: Option<&TimeColumn>) -> Vec<SymbolColumns> {
    let is_time = |index: &usize| time.is_some_and(|time| time.covers(*index));
    let shared: Vec<_> =
        (0..table.width).filter(is_time).map(|index| (index, table.name(index).into())).collect();
    let others = || (0..table.header.len()).filter(|index| !is_time(index) && !table.is_index(*index));
    let is_close = |name: &str| names::close_rank(name).is_some();
    let gather = |split: &dyn Fn(usize) -> Option<(String, String)>| {
        let mut parts: Vec<SymbolColumns> = Vec::new();
        for (index, (symbol, field)) in others().filter_map(|index| Some((index, split(index)?))) {
            let place = parts.iter().position(|part| part.0 == symbol).unwrap_or_else(|| {
                parts.push((symbol, shared.clone()));
                parts.len() - 1
            });
            parts[place].1.push((index, field));
        }
        parts.retain(|part| part.1[shared.len()..].iter().any(|column| is_close(&column.1)));
        parts
    };
    if !table.tags.is_empty() {
        return gather(&|index| Some((printable(table.tags.get(index)?), table.name(index).into())));
    }
    let joined = gather(&|index| {
        names::symbol_and_field(table.name(index)).map(|(symbol, field)| (printable(symbol), field.into()))
    });
    let has_plain_close = others().any(|index| names::close_rank(table.name(index)) == Some(0));
    if !joined.is_empty() && !has_plain_close {
        return joined;
    }
    // Closes alone, under their symbols. A few of those, such as `C` or `LOW`, may be the names of figures too.
    let numbers = number_columns(table, time);
    let is_id = |index: usize| {
        table.sample.len() > 20
            && table.column(index).all(|it| it == table.sample[0].cell(index) && !it.contains('.'))
    };
    let is_figure = |name: &str| is_close(name) || names::is_other_figure(name);
    let figures = numbers.iter().filter(|&&index| is_figure(table.name(index)) || is_id(index)).count();
    let is_long_close = |index: usize| is_close(table.name(index)) && table.name(index).len() > 3;
    if others().count() < 2 || 3 * figures > others().count() || others().any(is_long_close) {
        return Vec::new();
    }
    // One that was listed later has nothing in the sample.
    let may_be_prices = |index: usize| numbers.contains(&index) || table.column(index).next().is_none();
    gather(&|index| may_be_prices(index).then(|| (printable(table.name(index)), "close".into())))
}
