//! Each command, from its keywords to its outcome.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::failure::Failure;
use super::keywords::{Keywords, parse};
use super::outcome::Outcome;
use crate::cli::caller::{Caller, Listener};
use crate::cli::{backtest, devices, ladder, precision, roofs, sweep};
use crate::error::Error;
use crate::limits::MAX_FAMILY;
use crate::market::Series;
use crate::market::read::{GivenLine, check_positions};
use crate::measure::callables::{Functions, time_callables};
use crate::measure::timings::FitRecord;
use crate::report::{Columns, Record};
use crate::search::{self, Waves};
use crate::strategy::{Grid, values};

/// Runs `backtest`, `sweep`, `ladder` or `roofs`.
pub fn run(command: &str, keywords: &Keywords, caller: &Caller) -> Result<Outcome, Failure> {
    let has_data = !caller.given.inputs.is_empty();
    if let Some((name, labels)) = caller.given.families.iter().find(|it| it.1.len() > MAX_FAMILY) {
        let count = labels.len();
        return Err(Error::usage(format!(
            "{name} has {count} columns, outside the limit of 1 to {MAX_FAMILY}"
        ))
        .into());
    }
    let record = match command {
        "backtest" => {
            let args: backtest::Args = parse(keywords, has_data)?;
            let prepared = args.prepare(caller)?;
            let (source, record, _) = args.search(&prepared, caller)?;
            return Ok(Outcome::of_search(record, prepared, source));
        }
        "sweep" => {
            let args: sweep::Args = parse(keywords, has_data)?;
            args.measure(&args.prepare(caller)?, caller)?
        }
        "ladder" => {
            let args: ladder::Args = parse(keywords, has_data)?;
            let (record, verdict) = args.measure(&args.job.grid(Grid::builder(), caller)?, caller)?;
            verdict.map(|()| record)?
        }
        "roofs" => {
            let args: roofs::Args = parse(keywords, has_data)?;
            args.measure(&args.job.grid(Grid::builder(), caller)?, caller)?
        }
        _ => return Err(Error::usage(format!("{command} is not a command")).into()),
    };
    Ok(Outcome::of(record))
}

/// Runs a bundle that a [`Crew`](super::Crew) was given by the `backtest` of these keywords, and returns the reply.
pub fn work(keywords: &Keywords, bundle: &[u8], caller: &Caller) -> Result<Vec<u8>, Failure> {
    let job = parse::<backtest::Args>(keywords, true)?.prepare(caller)?;
    Ok(search::work(bundle, |tasks| {
        Waves::new(&job.grid, &job.options, job.lab.device(), &caller.cancel, tasks)
    })?)
}

/// The table of adapters.
pub fn devices(keywords: &Keywords) -> Result<Columns, Failure> {
    Ok(parse::<devices::Args>(keywords, false)?.table()?)
}

/// The series of `precision`, if its keywords or the caller give one.
pub fn series(keywords: &Keywords, caller: &Caller) -> Result<Option<Arc<Series>>, Failure> {
    Ok(parse::<precision::Args>(keywords, !caller.given.inputs.is_empty())?.series(caller)?)
}

/// Runs `precision` on a reference's positions and a candidate's, each with a member for every combo.
pub fn compare(
    keywords: &Keywords,
    (sets, rounding_only): (&[GivenLine; 2], bool),
    series: Option<&Series>,
    caller: &Caller,
) -> Result<Outcome, Failure> {
    let sets =
        sets.each_ref().map(|set| (set.name.as_str(), set.members.iter().map(|sides| &sides[..]).collect()));
    let (record, verdict) = parse::<precision::Args>(keywords, series.is_some())?.compare(
        (sets, rounding_only),
        series,
        caller,
    )?;
    Ok(verdict.map(|()| Outcome::of(record))?)
}

/// The lines that book given positions, and the long rule and the short rule over them.
pub fn positions_as_lines(positions: GivenLine) -> Result<([GivenLine; 2], [String; 2]), Failure> {
    check_positions("positions", positions.members.iter().map(|sides| &sides[..]))?;
    let bars = positions.members.first().map_or(0, |sides| sides.len());
    let rules = [">", "<"].map(|sign| format!("{} {sign} flat", positions.name));
    Ok(([positions, GivenLine { name: "flat".into(), members: vec![vec![0.0; bars].into()] }], rules))
}

/// Times the functions, and fits the batch model.
pub fn fit(
    functions: &mut dyn Functions,
    batches: &str,
    (seconds, combos): (f64, Option<NonZeroUsize>),
    listener: &dyn Listener,
) -> Result<Outcome, Failure> {
    let batches = values::batches(batches).map_err(|error| error.within("batches"))?;
    if !(0.0..f64::INFINITY).contains(&seconds) {
        return Err(Error::usage("seconds must be a number, zero or more").into());
    }
    let timed =
        time_callables(functions, &batches, seconds, &|doing, share| listener.progress(doing, share))?;
    let record = FitRecord { advice_combos: combos, ..timed };
    record.disagreement.iter().for_each(|how| listener.warn(how));
    Ok(Outcome::of(Record::Fit(record)))
}
