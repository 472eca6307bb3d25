//! The second half of a pass: from bitmasks, or straight from pairs of rows, to each combo's figures.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::command::{Command, Dispatch, Inputs};
use super::gains::{Course, GainUnits, largest_size};
use super::gates::{Gates, bitmask_of};
use super::kernel::{self, Options};
use super::layout::{Account, Booking, Combo, Crossing, Equity, Following, Merging, NONE, Packed, Signals};
use super::marking;
use super::periods::{Period, periods};
use super::scratch::Area;
use super::segment::strips_for;
use super::setup::SeriesSetup;
use super::singles::{self, Singles};
use super::sizer::Cost;
use super::stage::{PAIR_COST, Slicing, Stage};
use super::upload::Upload;
use crate::engine::booked::{Booked, Wanted};
use crate::ledger::{Folds, Stake, gain};
use crate::plan::instructions::{BOOKED_STRIP, MERGE, STOPPED_TRADE, TRADE};
use crate::plan::{Capacity, NO_BITMASK, Pass, STRIP};
use crate::strategy::{self, Stop};

const THREAD_COMBOS: usize = 2048;
const LONG: u32 = 1;
const SHORT: u32 = 2;

pub struct Books<'a> {
    setup: &'a SeriesSetup<'a>,
    units: GainUnits,
    /// The caller's, and the pass over some of them.
    combos: &'a [usize],
    pass: Pass,
    wanted: Wanted<'a>,
    /// Where there are several lags, each task's place in the pass. Those with one lag are together.
    order: Vec<u32>,
    lags: Vec<(usize, Range<u32>)>,
    /// The combos, then each gate's tasks. Without bitmasks: the shared terms, then each combo's first bar.
    table: Arc<Upload>,
    first_bars: u32,
    pub has_bitmasks: bool,

    /// The first combo's, which in a bare pass are those of all.
    terms: Combo,
    gates: Gates<'a>,
    /// The size of all, where each trade takes a share of it.
    size: Option<f64>,
    /// The most that any account has been merged from.
    chunks: usize,
}

/// The accounts of each combo: the whole series', and each fold's.
pub fn accounts_per_combo(folds: Option<&Folds>) -> usize {
    1 + folds.map_or(0, Folds::count)
}

impl<'a> Books<'a> {
    pub fn new(
        setup: &'a SeriesSetup,
        units: GainUnits,
        (combos, pass): (&'a [usize], Pass),
        wanted: Wanted<'a>,
        first_bar: usize,
        has_bitmasks: bool,
    ) -> Self {
        let (workload, grid, count) = (setup.workload, setup.workload.grid, pass.slots.len());
        let first_bar = first_bar.max(workload.earliest_bar());
        let combo = |place: usize| grid.combo(combos[pass.slots[place] as usize]);
        let (mut order, mut lags) = (Vec::new(), vec![(combo(0).lag(), 0..count as u32)]);
        if grid.delays().len() > 1 {
            let lag = |place: &u32| combo(*place as usize).lag();
            order.extend(0..count as u32);
            order.sort_by_cached_key(lag);
            let runs = order.chunk_by(|a, b| lag(a) == lag(b));
            lags = runs
                .scan(0, |end, run| {
                    Some((lag(&run[0]), std::mem::replace(end, *end + run.len() as u32)..*end))
                })
                .collect();
        }
        let (mut next_table, size) = (0.., largest_size(workload));
        let tables = Stop::ALL.map(|stop| -> Vec<u32> {
            let table =
                |value: &f64| if value.is_finite() { next_table.next().unwrap_or(NONE) } else { NONE };
            grid.stop_values(stop).iter().map(table).collect()
        });
        let own_terms = |combo: strategy::Combo| Combo {
            bitmasks: [NONE; 2],
            fee: units.gain(combo.fee()),
            tables: Stop::ALL.map(|stop| tables[stop as usize][combo.stop_position(stop)]),
            first_bar: first_bar as u32,
            stake: units.gain(100.0 / size.unwrap_or(combo.size())),
            padding: [0; 2],
        };
        let (terms, circuit) = (own_terms(combo(0)), &workload.circuit);
        let place = |task: usize| order.get(task).map_or(task, |&place| place as usize);
        let describe = |task: usize| {
            let place = place(task);
            let (signal, own) = (
                pass.signal(place),
                if grid.combos_per_signal() > 1 { own_terms(combo(place)) } else { terms },
            );
            let start = pass.first_bar(workload, place, combos).max(first_bar);
            let bitmasks = circuit.outputs.map(|wire| bitmask_of(&pass, circuit, signal, wire));
            Combo { bitmasks, first_bar: start as u32, ..own }
        };
        let (mut table, mut first_bars) = (Packed::default(), 0);
        let tasks = (0..count).into_par_iter().with_min_len(THREAD_COMBOS);
        if let Some(rules) = setup.exit_rules() {
            table.par_extend(tasks.map(|task| {
                let entry = |wire| bitmask_of(&pass, circuit, pass.signal(place(task)), wire);
                let number = combos[pass.slots[place(task)] as usize];
                singles::describe(
                    setup,
                    rules,
                    (number, describe(task)),
                    circuit.entries.map(|it| it.map_or(NONE, entry)),
                )
            }));
        } else if has_bitmasks {
            table.par_extend(tasks.map(describe));
        } else {
            table.push(&[terms]);
            first_bars = table.push(&pass.starts);
        }

        let gates = Gates::new(&pass, circuit, &mut table);
        Self {
            setup,
            units,
            combos,
            pass,
            wanted,
            order,
            lags,
            table: Upload::new(table.0),
            first_bars,
            has_bitmasks,

            terms,
            gates,
            size,
            chunks: 0,
        }
    }

    fn count(&self) -> usize {
        self.pass.slots.len()
    }

    /// The accounts, and those of them that are marked to market, with their bytes.
    fn areas(&self) -> [(Area, usize); 2] {
        let accounts = accounts_per_combo(self.wanted.folds);
        [
            (Area::Accounts, accounts * self.count() * Capacity::ACCOUNT),
            (Area::Equities, self.marked(accounts) * self.count() * Capacity::EQUITY),
        ]
    }

    /// Of a combo's accounts, those that are marked to market. Windows are only where the folds choose by that.
    fn marked(&self, accounts: usize) -> usize {
        let marks_windows = self.wanted.folds.is_some_and(|folds| folds.ranking.sort.is_marked());
        usize::from(self.wanted.is_marked) * if marks_windows { accounts } else { 1 }
    }

    /// Among the trails of combos that are booked singly: the first that is marked, the first that is handed over,
    /// and their end.
    fn trails(&self) -> [usize; 3] {
        let accounts = accounts_per_combo(self.wanted.folds);
        [0, self.marked(accounts), self.marked(accounts) + 1].map(|more| (accounts + more) * self.count())
    }

    pub fn begin(&self) -> Vec<Command> {
        let trails = self.setup.exit_rules().map(|_| (Area::Trails, self.trails()[2] * Capacity::TRAIL));
        let areas = self.areas().into_iter().chain(trails).filter(|area| area.1 > 0);
        areas.flat_map(|(area, bytes)| [Command::Reserve(area, bytes), Command::Clear(area, bytes)]).collect()
    }

    /// Books a slice whose bitmasks are written.
    pub fn record(&mut self, slicing: Slicing, commands: &mut Vec<Command>) {
        let (inputs, circuit) = (self.inputs(slicing), &self.setup.workload.circuit);
        self.gates.record(slicing, &inputs, commands);
        let mut most_chunks = 0;
        for (lag, tasks) in &self.lags {
            let mut chunks = 0;
            for period in self.periods(slicing, *lag, tasks.len()) {
                let (booking, width) = (period.merging.booking, period.merging.chunks as usize);
                let signals = Signals {
                    masks: circuit.outputs.map(|wire| wire.mask() as u32),
                    allowed: circuit.allowed.map(|allowed| if allowed { NONE } else { 0 }),
                    bitmasks: slicing.bitmasks,
                    strips: strips_for(slicing.bars.len()) as u32,
                    ..Signals::default()
                };
                if self.setup.exit_rules().is_some() {
                    let ([marked, handed, _], tasks) =
                        (self.trails().map(|place| place as u32), tasks.clone());
                    let (setup, trails) = (self.setup, [marked, handed]);
                    let singles =
                        Singles { setup, slicing, inputs: &inputs, period: &period, signals, tasks, trails };
                    if self.wanted.is_marked {
                        singles.mark(self.marked(period.accounts), commands);
                    }
                    chunks += singles.book(commands);
                    continue;
                }
                if self.wanted.is_marked {
                    let marked = (&period, self.marked(period.accounts));
                    marking::record((self.setup, slicing.segment, &inputs), marked, signals, tasks, commands);
                }
                let cost = self.cost(booking, Cost::fixed(BOOKED_STRIP), 1);
                for tasks in runs(tasks.clone(), self.setup.capacity.summaries / width) {
                    self.book(&period, (tasks.clone(), &inputs), commands, |booking| {
                        let kernel = (kernel::BOOK, self.setup.options());
                        Dispatch::new(
                            kernel,
                            Following { booking, signals, ..Following::default() },
                            &inputs,
                            (tasks, width),
                            cost,
                        )
                    });
                }
                chunks += width;
            }
            most_chunks = most_chunks.max(chunks);
        }
        self.chunks += most_chunks;
    }

    /// Books a slice of a bare pass, whose bitmasks are its combos, from each stage's rows in turn.
    pub fn record_bare(&mut self, stages: &mut [Stage], slicing: Slicing, commands: &mut Vec<Command>) {
        let (inputs, circuit) = (self.inputs(slicing), &self.setup.workload.circuit);
        let position = |holds: bool| {
            let [long, short] = circuit.outputs.map(|wire| holds != wire.inverted);
            LONG * u32::from(long && !short && circuit.allowed[0])
                + SHORT * u32::from(short && !long && circuit.allowed[1])
        };
        let pairs = stages.iter().map(|stage| stage.pairs.len()).min().unwrap_or(0);
        let periods = self.periods(slicing, self.lags[0].0, pairs);
        for stage in stages {
            stage.record(slicing, commands);
            let (on, has_mirrors) = (stage.recording(slicing), stage.has_mirrors());
            let (kernel, followed) =
                ((kernel::BOOK_PAIRS, Options { has_mirrors, ..on.options }), 1 + usize::from(has_mirrors));
            let crossing = Crossing {
                slice: on.slice(0),
                rows: on.rows,
                band: stage.band(),
                terms: self.terms,
                positions: [false, true].map(position),
                ..Crossing::default()
            };
            for period in &periods {
                let (width, cost) =
                    (period.merging.chunks as usize, self.cost(period.merging.booking, PAIR_COST, followed));
                for pairs in runs(stage.pairs.clone(), self.setup.capacity.summaries / width / followed) {
                    let [first, last] = [pairs.start, pairs.end - 1]
                        .map(|it| stage.plan.pairs[(it - stage.pairs.start) as usize]);
                    let tasks =
                        first.bitmask..1 + if last.mirror == NO_BITMASK { last.bitmask } else { last.mirror };
                    self.book(period, (tasks, &inputs), commands, |booking| {
                        Dispatch::new(
                            kernel,
                            Crossing { booking, ..crossing },
                            &on.inputs(),
                            (pairs, width),
                            cost,
                        )
                    });
                }
            }
        }
        self.chunks += periods.iter().map(|period| period.merging.chunks as usize).sum::<usize>();
    }

    fn inputs(&self, slicing: Slicing) -> Inputs {
        Inputs { table: Arc::clone(&self.table), segment: Arc::clone(&slicing.segment.upload), lookup: None }
    }

    /// Of a task that follows this many combos, each of which may trade on every bar.
    fn cost(&self, booking: Booking, strip: Cost, combos: usize) -> Cost {
        let trade = if self.setup.options().has_stops { STOPPED_TRADE } else { TRADE };
        let trades = Cost { least: 0.0, most: (combos * STRIP) as f64 * trade };
        strip.plus(trades).times(((booking.end - booking.start) as usize).div_ceil(STRIP))
    }

    /// Has `summarise` sum up each chunk of these tasks, and merges them.
    fn book(
        &self,
        period: &Period,
        (tasks, inputs): (Range<u32>, &Inputs),
        commands: &mut Vec<Command>,
        summarise: impl FnOnce(Booking) -> Dispatch,
    ) {
        let booking =
            Booking { first_combo: tasks.start, combos: tasks.len() as u32, ..period.merging.booking };
        let merging = Merging { booking, first_bars: self.first_bars, ..period.merging };
        let chunks = merging.chunks as usize;

        let (kernel, cost) =
            ((kernel::MERGE, self.setup.options()), Cost::fixed(MERGE).times(chunks * period.accounts));
        commands.extend([
            Command::Reserve(Area::Summaries, tasks.len() * chunks * Capacity::SUMMARY),
            summarise(booking).into(),
            Dispatch::new(kernel, merging, inputs, (tasks, period.accounts), cost).into(),
        ]);
    }

    fn periods(&self, slicing: Slicing, lag: usize, tasks: usize) -> Vec<Period> {
        periods((self.setup, &self.units, self.wanted.folds), slicing, lag, [tasks, self.count()])
    }

    /// Asks for each combo's accounts and for which bitmasks the host must decide.
    pub fn end(&self) -> Command {
        let flags = (Area::Bitmasks, if self.has_bitmasks { 4 * self.pass.starts.len() } else { 0 });
        Command::Read(self.areas().into_iter().chain([flags]).map(|(area, bytes)| (area, 0..bytes)).collect())
    }

    /// Adds each combo's figures, where the device is sure of them.
    pub fn decode(&self, received: &[&[u8]], booked: &mut Booked) {
        let (count, workload, pass) = (self.count(), self.setup.workload, &self.pass);
        let accounts: &[Account] = bytemuck::cast_slice(received[0]);
        let (equities, flags): (&[Equity], &[u32]) =
            (bytemuck::cast_slice(received[1]), bytemuck::cast_slice(received[2]));
        let place = |task: usize| self.order.get(task).map_or(task, |&place| place as usize);
        let terms = |place: usize| {
            let combo = workload.grid.combo(self.combos[pass.slots[place] as usize]);
            (Stake { fee: combo.fee(), size: self.size.unwrap_or(combo.size()) }, combo.lag())
        };
        let (common, prices) = ((workload.grid.combos_per_signal() == 1).then(|| terms(0)), &workload.prices);
        let decode = |task: usize, scores: &mut [f64]| {
            let (stake, lag) = common.unwrap_or_else(|| terms(place(task)));
            let inputs = pass.inputs(pass.signal(place(task)), workload.circuit.clauses.len());
            (flags.is_empty() || inputs.iter().all(|&bitmask| flags[bitmask as usize] == 0)).then_some(())?;
            let hold = Some(accounts[task].hold).filter(|hold| hold.unsure == 0 || hold.position == 0)?;
            let sized = workload.exit_rules.as_ref().filter(|_| self.size.is_some());
            let open_size = sized.map_or(stake.size, |rules| {
                rules.of(self.combos[pass.slots[place(task)] as usize]).scale(hold.entry as usize)
            });
            let figures = |at: usize, bars: Range<usize>, open_pct| {
                let course =
                    Course { stake, chunks: self.chunks, open_pct, open_size, years: prices.years(&bars) };
                let metrics = self.units.figures(&accounts[at].stats, course)?;
                let Some(equity) = equities.get(at) else { return Some(metrics) };
                Some(metrics.with_marks(self.units.marks(
                    equity,
                    &metrics,
                    course,
                    [bars.len(), prices.days(&bars)],
                )?))
            };
            for (fold, score) in scores.iter_mut().enumerate() {
                let (at, folds) = ((1 + fold) * count + task, self.wanted.folds?);
                let window = figures(at, folds.in_sample(fold), None)?;
                *score =
                    folds.ranking.window_score(&window, accounts[at].hold.position != 0).unwrap_or(f64::NAN);
            }
            let open_gain = |side| {
                gain(side, prices.fills[hold.entry as usize + lag], prices.closes[workload.bars() - 1]) + 0.0
            };
            let open_pct = match hold.position {
                LONG => open_gain(1.0),
                SHORT => open_gain(-1.0),
                _ => 0.0,
            };
            let first_bar =
                pass.first_bar(workload, place(task), self.combos).max(self.terms.first_bar as usize);
            figures(task, first_bar.min(workload.bars() - 1)..workload.bars(), Some(open_pct))
        };
        booked.append((0..count).map(|task| pass.slots[place(task)]), decode);
    }
}

/// Of about the same size, and at most this one.
fn runs(all: Range<u32>, most: usize) -> impl Iterator<Item = Range<u32>> {
    let size = all.len().div_ceil(all.len().div_ceil(most.max(1)));
    all.clone().step_by(size).map(move |start| start..all.end.min(start + size as u32))
}
