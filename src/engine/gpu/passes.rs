//! Takes combos or comparisons through the device, pass by pass. The host plans one while the device runs another.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;

use super::books::{Books, accounts_per_combo};
use super::command::{Command, Executor};
use super::comparisons::Comparisons;
use super::gates::bitmask_count;
use super::resident::Resident;
use super::scratch::Area;
use super::segment::strips_for;
use super::setup::SeriesSetup;
use crate::bits::WORD_BITS;
use crate::engine::booked::{Booked, Wanted};
use crate::engine::contract::{Block, Effort, Sink};
use crate::engine::fp64::Refiner;
use crate::engine::stopwatch::{Phases, timed};
use crate::error::Result;

use crate::plan::{Entry, Grouping, Key, Pass};

/// Where bits come back, a pass has at most this many bitmasks, so that the host books one slice while the device
/// runs the next.
const MOST_READ_BITMASKS: usize = 512;
/// Passes are prepared this many at a time, on as many threads.
const PREPARED_TOGETHER: usize = 8;

/// A series, and the combos to book on these of its bars.
pub type Booking<'a> = (&'a Resident<'a>, &'a [usize], Wanted<'a>, Range<usize>);

struct Prepared<'a> {
    job: usize,
    comparisons: Comparisons<'a>,
    books: Books<'a>,
}

/// For each series, what the device could book. The passes of several series share submissions.
pub fn book(executor: &mut dyn Executor, jobs: &[Booking]) -> Result<(Vec<Booked>, Effort)> {
    let mut phases = Phases::default();
    let keys: Vec<Vec<Key>> = timed(&mut phases.taps, || {
        jobs.par_iter().map(|(resident, combos, ..)| resident.setup.workload.keys(combos)).collect()
    });
    let squares = jobs.iter().zip(&keys).enumerate().flat_map(|(job, ((resident, _, wanted, _), keys))| {
        let SeriesSetup { workload, capacity, ledger, .. } = &resident.setup;
        let most =
            if ledger.is_ok() { capacity.most_books(workload, accounts_per_combo(wanted.folds)) } else { 0 };
        Key::squares(keys, most).map(move |keys| (job, keys))
    });
    let squares: Vec<(usize, &[Key])> = squares.collect();
    let mut booked: Vec<_> = jobs.iter().map(|job| Booked::none(job.1.len(), job.2)).collect();
    let mut waiting = VecDeque::<(usize, Books)>::new();
    let mut collect = |(job, books): (usize, Books), executor: &mut dyn Executor, seconds: &mut f64| {
        executor.receive(&mut |received| timed(seconds, || books.decode(received, &mut booked[job])))
    };
    let together = rayon::current_num_threads().min(PREPARED_TOGETHER);
    // One long series' passes each fill the threads by themselves.
    for squares in squares.chunks(if jobs.len() == 1 { 1 } else { together }) {
        let planned = squares.par_iter().flat_map_iter(|&(job, keys)| {
            jobs[job].0.setup.planner().passes(jobs[job].1, keys).into_iter().map(move |pass| (job, pass))
        });
        let mut planned: Vec<(usize, Pass)> = timed(&mut phases.taps, || planned.collect());
        while !planned.is_empty() {
            let prepared =
                planned.par_drain(..together.min(planned.len())).map(|(job, pass)| prepare(jobs, job, pass));
            for pass in timed(&mut phases.taps, || prepared.collect::<Vec<_>>()) {
                waiting.push_back(pass.run(jobs, executor)?);
                while let Some(earlier) = executor.has_arrived().then(|| waiting.pop_front()).flatten() {
                    collect(earlier, executor, &mut phases.ledger)?;
                }
            }
        }
    }
    executor.flush()?;
    waiting.into_iter().try_for_each(|books| collect(books, executor, &mut phases.ledger))?;
    let mut effort = executor.effort();
    effort.phases += phases;
    Ok((booked, effort))
}

fn prepare<'a>(jobs: &[Booking<'a>], job: usize, mut pass: Pass) -> Prepared<'a> {
    let (Resident { setup, .. }, combos, wanted, ref bars) = jobs[job];
    let family = &setup.workload.families[0];
    let has_bitmasks =
        !pass.is_bare || wanted.is_marked || family.has_average && !setup.formulation.is_certified();
    let bitmasks = if has_bitmasks { bitmask_count(&pass, &setup.workload.circuit) } else { 0 };
    let (stages, units) = (std::mem::take(&mut pass.stages), setup.ledger.expect("the device books"));
    let (comparisons, books) = rayon::join(
        || Comparisons::new(setup, stages, bitmasks, false),
        || Books::new(setup, units, (combos, pass), wanted, bars.start, has_bitmasks),
    );
    Prepared { job, comparisons, books }
}

impl<'a> Prepared<'a> {
    fn run(self, jobs: &[Booking], executor: &mut dyn Executor) -> Result<(usize, Books<'a>)> {
        let Self { job, mut comparisons, mut books } = self;
        executor.replay(books.begin())?;
        comparisons.run((jobs[job].0, jobs[job].3.clone()), executor, |comparisons, slicing, executor| {
            let mut commands = jobs[job].0.exit_tables(slicing.segment, slicing.bars);
            if books.has_bitmasks {
                commands.extend(comparisons.record_bitmasks(slicing));
                books.record(slicing, &mut commands);
            } else {
                books.record_bare(&mut comparisons.stages, slicing, &mut commands);
            }
            executor.replay(commands)
        })?;
        executor.replay(vec![books.end()])?;
        if jobs.len() == 1 {
            executor.flush()?;
        }
        Ok((job, books))
    }
}

/// Hands the comparisons' bits to `sink`.
pub fn bitmasks(
    executor: &mut dyn Executor,
    resident: &Resident,
    entries: &[Entry],
    traded: Range<usize>,
    sink: Sink,
) -> Result<Effort> {
    let (setup, mut phases) = (&resident.setup, Phases::default());
    let most = setup.capacity.most_bitmasks.min(MOST_READ_BITMASKS);
    let mut start = 0;
    while start < entries.len() {
        let rest = &entries[start..entries.len().min(start + most)];
        let (pass, mut comparisons) = timed(&mut phases.taps, || {
            let (count, stages) = setup.planner().comparing_some(rest);
            (&rest[..count], Comparisons::new(setup, stages, count, false))
        });
        let (mut waiting, mut refiners) = (None, pass.iter().map(|_| None).collect::<Vec<_>>());
        let mut deliver = |executor: &mut dyn Executor, bars: Range<usize>| {
            let (mut flags, mut words): (Vec<u32>, Vec<u64>) = Default::default();
            executor.receive(&mut |parts| {
                (flags, words) =
                    (bytemuck::pod_collect_to_vec(parts[0]), bytemuck::pod_collect_to_vec(parts[1]))
            })?;
            timed(&mut phases.recheck, || decide(setup, (pass, &mut refiners), &flags, &bars, &mut words));
            let (entries, chunk_words) = (start..start + pass.len(), strips_for(bars.len()) / 2);
            sink.take(&Block { entries, first_bar: bars.start, chunk_words, words: &words })
        };
        comparisons.run((resident, traded.clone()), executor, |comparisons, slicing, executor| {
            let (mut commands, first) = (comparisons.record_bitmasks(slicing), 4 * comparisons.header());
            let words = first..first + 4 * pass.len() * strips_for(slicing.bars.len());
            commands.push(Command::Read(vec![(Area::Bitmasks, 0..4 * pass.len()), (Area::Bitmasks, words)]));
            commands.push(comparisons.clear_header());
            executor.replay(commands)?;
            executor.flush()?;
            waiting.replace(slicing.bars.clone()).map_or(Ok(()), |earlier| deliver(executor, earlier))
        })?;
        waiting.map_or(Ok(()), |last| deliver(executor, last))?;
        start += pass.len();
    }
    let mut effort = executor.effort();
    effort.phases += phases;
    Ok(effort)
}

/// Decides again, on the host, the slice of each comparison that had a bar too near the band's edge for the device.
fn decide<'a>(
    setup: &'a SeriesSetup,
    (entries, refiners): (&'a [Entry], &mut [Option<Refiner<'a>>]),
    flags: &[u32],
    bars: &Range<usize>,
    words: &mut [u64],
) {
    if flags.iter().all(|&flag| flag == 0) {
        return;
    }
    let bitmasks = (words.par_chunks_mut(strips_for(bars.len()) / 2), entries.par_chunks(1), refiners, flags);
    bitmasks.into_par_iter().filter(|it| *it.3 != 0).for_each(|(words, entry, refiner, _)| {
        let refiner = refiner.get_or_insert_with(|| {
            let group =
                Grouping::new(setup.workload, 1, 2).groups(entry).next().expect("an entry is a group");
            Refiner::new(setup.workload, &setup.frames, entry, group, setup.workload.bars())
        });
        for (index, word) in (bars.start / WORD_BITS..).zip(words) {
            refiner.recheck(0, index, u64::MAX, word);
        }
    });
}
