//! What may be asked of any engine.

use rayon::prelude::*;

use super::booked::{Booked, BookedRow, Wanted};
use super::call::{Closed, call, call_in_any_order};
use super::contract::{Block, Effort, Engine};
use crate::bits::WORD_BITS;
use crate::error::Result;
use crate::ledger::{
    Account, BareFigures, ComboDivergence, FoldBooks, Journal, Marked, Marks, Metrics, Outcome, Positions,
    Stats, Summary, Totals, Trade, WindowBooks,
};
use crate::plan::{Entry, Workload};

/// A device follows each account's equity in one invocation. With fewer combos on more bars, it would be mostly idle.
const LEAST_MARKED_COMBOS: usize = 512;
const MOST_MARKED_BARS: usize = 1 << 18;

/// Whether an engine that books its own combos also marks them to market.
pub fn marks_on_device(workload: &Workload) -> bool {
    workload.warm.len() >= LEAST_MARKED_COMBOS || workload.bars() <= MOST_MARKED_BARS
}

/// Has the engine book what it can, unless it has `booked` already. Also returns the combos that it left to the host.
fn book_on_device(
    engine: &mut dyn Engine,
    (workload, combos, wanted): (&Workload, &[usize], Wanted),
    booked: Option<Booked>,
) -> Result<Option<(Booked, Vec<usize>, Effort)>> {
    let (booked, effort) = match (booked, engine.books()) {
        (Some(booked), _) => (booked, Effort::default()),
        (None, None) => return Ok(None),
        (None, Some(Ok(()))) if !wanted.is_marked || marks_on_device(workload) => {
            engine.book(combos, wanted, engine.bars(workload))?
        }
        (None, Some(_)) => (Booked::none(combos.len(), wanted), Effort::default()),
    };
    let left: Vec<usize> =
        booked.rows().zip(combos).filter(|(row, _)| row.is_none()).map(|(_, &combo)| combo).collect();
    let effort = Effort { left_to_host: left.len(), ..effort };
    Ok(Some((booked, left, effort)))
}

/// As [`book_on_device`], and books the rest `on_host`.
fn book_anywhere<T: Send>(
    engine: &mut dyn Engine,
    (workload, combos, wanted): (&Workload, &[usize], Wanted),
    booked: Option<Booked>,
    convert: impl Fn(BookedRow) -> T + Sync,
    on_host: impl FnOnce(&mut dyn Engine, &[usize]) -> Result<(Vec<T>, Effort)>,
) -> Result<(Vec<T>, Effort)> {
    let Some((booked, left, mut effort)) = book_on_device(engine, (workload, combos, wanted), booked)? else {
        return on_host(engine, combos);
    };
    let (rest, host_effort) = on_host(engine, &left)?;
    effort += host_effort;
    let (on_device, mut rest): (Vec<_>, _) =
        (booked.rows().map(|row| row.map(&convert)).collect(), rest.into_iter());
    Ok((on_device.into_iter().filter_map(|found| found.or_else(|| rest.next())).collect(), effort))
}

/// The call that is timed: each combo's trades and PnL.
pub fn totals(
    engine: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
) -> Result<(Vec<Totals>, Effort)> {
    book_anywhere(
        engine,
        (workload, combos, Wanted::default()),
        None,
        |row| Metrics::from_row(row.figures).into(),
        |engine, combos| call(engine, workload, combos, Account::new, Account::finish),
    )
}

fn outcome<T: Summary>(account: Account<T>) -> Outcome {
    account.metrics().into()
}

/// Each combo's figures, and its score in each fold. The device may have `booked` some of the combos already.
pub fn outcomes(
    engine: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
    wanted: Wanted,
    booked: Option<Booked>,
) -> Result<(Vec<Outcome>, Effort)> {
    let on_host = |engine: &mut dyn Engine, combos: &[usize]| host_outcomes(engine, workload, combos, wanted);
    book_anywhere(engine, (workload, combos, wanted), booked, |row| row.outcome(), on_host)
}

/// The same from the engine's bitmasks, which for a few combos is quicker than a device's own books.
pub fn host_outcomes(
    engine: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
    wanted: Wanted,
) -> Result<(Vec<Outcome>, Effort)> {
    match (wanted.folds, wanted.is_marked) {
        (None, false) => call(engine, workload, combos, Account::<Stats>::new, outcome),
        (None, true) => call(engine, workload, combos, Account::<Marked>::new, outcome),
        (Some(folds), false) => {
            call(engine, workload, combos, |terms| FoldBooks::new(terms, folds), FoldBooks::finish)
        }
        (Some(folds), true) if folds.ranking.sort.is_marked() => {
            call(engine, workload, combos, |terms| WindowBooks::new(terms, folds), WindowBooks::finish)
        }
        (Some(folds), true) => {
            let open = |terms| (FoldBooks::new(terms, folds), Account::<Marks>::new(terms));
            call(engine, workload, combos, open, |(folds, marks)| {
                let outcome = folds.finish();
                Outcome { metrics: outcome.metrics.with_marks(marks.figures()), ..outcome }
            })
        }
    }
}

/// A call's figures as each engine left them, which spares a copy.
pub struct Bare {
    pub on_device: Option<Booked>,
    /// The combos that the device left, if there was one.
    left: Vec<usize>,
    on_host: Closed<BareFigures>,
}

impl Bare {
    /// Each with its combo, which is one of the call's.
    pub fn on_host<'a>(&'a self, combos: &'a [usize]) -> impl Iterator<Item = (usize, &'a BareFigures)> {
        let left = if self.on_device.is_some() { &self.left } else { combos };
        self.on_host.iter().map(|(slot, figures)| (left[slot], figures))
    }
}

/// As [`outcomes`] with nothing more wanted.
pub fn bare_figures(
    engine: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
    booked: Option<Booked>,
) -> Result<(Bare, Effort)> {
    let (on_device, left, mut effort) =
        match book_on_device(engine, (workload, combos, Wanted::default()), booked)? {
            Some((booked, left, effort)) => (Some(booked), left, effort),
            None => Default::default(),
        };
    let (on_host, host_effort) = call_in_any_order(
        engine,
        workload,
        if on_device.is_some() { &left } else { combos },
        Account::<Stats>::new,
        #[inline(always)]
        |account| account.metrics().bare(),
    )?;
    effort += host_effort;
    Ok((Bare { on_device, left, on_host }, effort))
}

/// One combo's trades.
pub fn journal(engine: &mut dyn Engine, workload: &Workload, combo: usize) -> Result<Vec<Trade>> {
    let (mut journals, _) = call(engine, workload, &[combo], Account::<Journal>::new, Account::finish)?;
    Ok(journals.remove(0).0)
}

/// Each combo's wanted positions, whole.
pub fn positions(
    engine: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
) -> Result<(Vec<Positions>, Effort)> {
    call(engine, workload, combos, Positions::new, |positions| positions)
}

/// Each comparison's bits, whole.
pub fn bitmasks(engine: &mut dyn Engine, workload: &Workload, entries: &[Entry]) -> Result<Vec<Vec<u64>>> {
    let mut bitmasks = vec![vec![0; workload.bars().div_ceil(WORD_BITS)]; entries.len()];
    engine.bitmasks(entries, engine.bars(workload), &mut |block: &Block| {
        block.entries.clone().for_each(|entry| block.store(entry, &mut bitmasks[entry]));
        workload.cancel.check()
    })?;
    Ok(bitmasks)
}

/// Two engines' results for the same combos.
pub struct Contrast {
    pub combos: Vec<ComboDivergence>,
    /// The share of the candidate's bars that it rechecked.
    pub rechecked: f64,
}

/// As [`contrast_fills`], but a candidate that books its own combos is held to those figures.
pub fn contrast(
    reference: &mut dyn Engine,
    candidate: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
) -> Result<Contrast> {
    let mut found = contrast_fills(reference, candidate, workload, combos)?;
    if candidate.books() == Some(Ok(())) {
        let booked = totals(candidate, workload, combos)?.0;
        found.combos.iter_mut().zip(booked).for_each(|(found, totals)| found.candidate = totals);
    }
    Ok(found)
}

/// Sets two engines side by side, fill by fill.
pub fn contrast_fills(
    reference: &mut dyn Engine,
    candidate: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
) -> Result<Contrast> {
    let (mut found, mut rechecked, mut bars, traded) = (Vec::new(), 0, 0, candidate.bars(workload));
    for combos in combos.chunks(workload.combos_held_at_once()) {
        let (ours, _) = positions(reference, workload, combos)?;
        let (theirs, effort) = positions(candidate, workload, combos)?;
        rechecked += effort.rechecked;
        let placed_combos = crate::plan::placed_combos(workload, combos);
        let entries = crate::plan::Call::new(workload, &placed_combos).entries;
        let computed = |entry: &Entry| workload.defined(entry.comparison).len().min(traded.len());
        bars += entries.iter().map(computed).sum::<usize>();
        let pairs = (combos, &ours, &theirs).into_par_iter();
        found.par_extend(pairs.map(|(&combo, ours, theirs)| {
            ComboDivergence::new(ours, theirs, workload.terms(combo).within(&traded))
        }));
    }
    Ok(Contrast { combos: found, rechecked: rechecked as f64 / bars as f64 })
}
