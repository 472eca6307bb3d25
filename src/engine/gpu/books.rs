//! The second half of a pass: from planes, through the rules' gates, to each combo's figures.

use std::ops::Range;

use rayon::prelude::*;

use super::basis::Basis;
use super::kernel::Kernel;
use super::layout::{Account, Booking, Combo, GROUP_SIZE, NONE, Packed, Step, UNSETTLED};
use super::resident::Loaded;
use super::scales::{GainUnits, LEAST_CHUNK_BARS, MOST_CHUNK_BARS};
use super::scratch::Area;
use super::segment::strips_for;
use super::stream::{Inputs, Stream};
use crate::engine::booked::Booked;
use crate::error::Result;
use crate::ledger::{Folds, Metrics, gain};
use crate::plan::{Call, Capacity, STRIP};
use crate::strategy::{Source, Stop, Wire};

/// Enough invocations to fill a large GPU.
const WANTED_CHUNKS: usize = 1 << 17;
/// The strips that one invocation of an `until` takes.
const RUN_STRIPS: usize = 64;
/// Instructions for a bar, with a trade in every eight.
const BOOK_COST: f64 = 20.0;
const SHORT: u32 = 2;

pub struct Books<'a> {
    basis: &'a Basis<'a>,
    units: GainUnits,
    call: &'a Call<'a>,
    folds: Option<&'a Folds>,
    /// Each task's ticket and signal. Those with one lag are together.
    tasks: Vec<(u32, u32)>,
    lags: Vec<(usize, Range<usize>)>,
    /// The combos, then each gate's tasks.
    table: Packed,
    first_gate: u32,
    buffer: Option<wgpu::Buffer>,
    stretches: usize,
    chunks: usize,
}

/// The accounts of each combo: the whole series', each fold's once it is closed, and the open window's.
pub fn accounts_per_combo(folds: Option<&Folds>) -> usize {
    1 + folds.map_or(0, |folds| folds.count() + 1)
}

impl<'a> Books<'a> {
    /// Does the host's work, and needs no device.
    pub fn new(basis: &'a Basis, units: GainUnits, call: &'a Call, folds: Option<&'a Folds>) -> Self {
        let (workload, grid) = (basis.workload, basis.workload.grid);
        let (circuit, signals) = (&workload.circuit, call.signals.len());
        let plane = |signal: usize, wire: Wire| match wire.source {
            Source::Clause(clause) => call.inputs(signal)[clause],
            Source::Gate(gate) => (call.entries.len() + gate * signals + signal) as u32,
        };
        let combo = |ticket: u32| grid.combo(call.tickets[ticket as usize].combo as usize);
        let of_signal = |(tickets, signal): (&Range<usize>, u32)| {
            tickets.clone().map(move |ticket| (ticket as u32, signal))
        };
        let mut tasks: Vec<(u32, u32)> = call.signals.iter().zip(0..).flat_map(of_signal).collect();
        let mut lags = vec![(combo(0).lag(), 0..tasks.len())];
        if grid.delays().len() > 1 {
            tasks.sort_by_cached_key(|task| combo(task.0).lag());
            let runs = tasks.chunk_by(|a, b| combo(a.0).lag() == combo(b.0).lag());
            lags = runs
                .scan(0, |end, run| {
                    Some((combo(run[0].0).lag(), std::mem::replace(end, *end + run.len())..*end))
                })
                .collect();
        }
        let mut next_table = 0..;
        let tables = Stop::ALL.map(|stop| -> Vec<u32> {
            let table =
                |value: &f64| if value.is_finite() { next_table.next().unwrap_or(NONE) } else { NONE };
            grid.stop_values(stop).iter().map(table).collect()
        });
        let describe = |&(ticket, signal): &(u32, u32)| Combo {
            planes: circuit.outputs.map(|wire| plane(signal as usize, wire)),
            fee: units.gain(combo(ticket).fee()),
            tables: match basis.exit_tables.is_empty() {
                true => [NONE; 3],
                false => Stop::ALL.map(|stop| tables[stop as usize][combo(ticket).stop_position(stop)]),
            },
            first_bar: workload.first_bar_of(call.comparisons(signal as usize)) as u32,
        };
        let gate_task = |task: usize| {
            let (gate, signal) = (&circuit.gates[task / signals], task % signals);
            let start = gate.start(|clause| {
                workload.defined(call.entries[call.inputs(signal)[clause] as usize].comparison).start
            });
            [
                plane(signal, gate.inputs[0]),
                plane(signal, gate.inputs[1]),
                (call.entries.len() + task) as u32,
                start as u32,
            ]
        };
        let mut table = Packed::default();
        table.push(&tasks.par_iter().with_min_len(512).map(describe).collect::<Vec<_>>());
        let gate_tasks = (0..circuit.gates.len() * signals).into_par_iter().with_min_len(512).map(gate_task);
        let first_gate = table.push(&gate_tasks.collect::<Vec<_>>());
        Self {
            basis,
            units,
            call,
            folds,
            tasks,
            lags,
            table,
            first_gate,
            buffer: None,
            stretches: 0,
            chunks: 0,
        }
    }

    pub fn begin(&mut self, stream: &mut Stream) -> Result<()> {
        let bytes = accounts_per_combo(self.folds) * self.tasks.len() * Capacity::ACCOUNT;
        stream.reserve(Area::Accounts, bytes)?;
        stream.clear(Area::Accounts, bytes);
        self.buffer = Some(stream.upload(&std::mem::take(&mut self.table.0))?);
        Ok(())
    }

    /// `header` is the place of the first plane.
    pub fn run(
        &mut self,
        stream: &mut Stream,
        loaded: &Loaded,
        stretch: &Range<usize>,
        header: usize,
    ) -> Result<()> {
        let table = self.buffer.clone().expect("the books were begun");
        let inputs = Inputs { table: &table, segment: &loaded.buffer };
        self.run_gates(stream, inputs, stretch, header)?;
        let (workload, mut chunks) = (self.basis.workload, 0);
        let (circuit, (decisive, tolerance)) = (&workload.circuit, self.units.decisive());
        for (lag, tasks) in &self.lags {
            let (first_fill, count) = (stretch.start + lag, self.tasks.len() as u32);
            let within = (first_fill - loaded.segment.first_fill) as u32;
            let booking = Booking {
                first_bar: stretch.start as u32,
                strips: strips_for(stretch.len()) as u32,
                planes: header as u32,
                fills: loaded.segment.fills + within,
                exits: loaded.segment.exits + 3 * within,
                moment: workload.prices.fill_moment(first_fill).0,
                side_exits: self.basis.capacity.fill_bars as u32,
                coarsening: self.units.coarsening(),
                masks: circuit.outputs.map(|wire| wire.mask() as u32),
                allowed: circuit.allowed.map(|allowed| if allowed { NONE } else { 0 }),
                hundred: self.units.gain(100.0),
                decisive,
                tolerance,
                window: (accounts_per_combo(self.folds) as u32 - 1) * count,
                ..Booking::default()
            };
            let mut lag_chunks = 0;
            for (fills, fold) in self.periods() {
                let part = fills.start.max(first_fill)..fills.end.min(stretch.end + lag);
                if part.is_empty() {
                    continue;
                }
                let restarts = fold == Some(0) || self.folds.is_some_and(|folds| !folds.anchored);
                let booking = Booking {
                    start: (part.start - first_fill) as u32,
                    end: (part.end - first_fill) as u32,
                    last_close: self.basis.scales.wide_price(workload.prices.closes[part.end - 1]),
                    closed: fold
                        .filter(|_| part.end == fills.end)
                        .map_or(NONE, |fold| (1 + fold as u32) * count),
                    opens_window: (restarts && part.start == fills.start).into(),
                    ends_series: (part.end == workload.bars()).into(),
                    ..booking
                };
                lag_chunks +=
                    self.book(stream, inputs, booking, tasks.clone(), 1 + usize::from(fold.is_some()))?;
            }
            chunks = chunks.max(lag_chunks);
        }
        (self.stretches, self.chunks) = (self.stretches + 1, self.chunks + chunks);
        Ok(())
    }

    /// The bars at which fills happen, cut at the edges of the blocks that folds choose on.
    fn periods(&self) -> Vec<(Range<usize>, Option<usize>)> {
        let bars = self.basis.workload.bars();
        let Some(folds) = self.folds else { return vec![(0..bars, None)] };
        let blocks = (0..folds.count()).map(|fold| (folds.block(fold), Some(fold)));
        [(0..folds.block(0).start, None)]
            .into_iter()
            .chain(blocks)
            .chain([(folds.block(folds.count()).start..bars, None)])
            .collect()
    }

    fn run_gates(
        &self,
        stream: &mut Stream,
        inputs: Inputs,
        stretch: &Range<usize>,
        header: usize,
    ) -> Result<()> {
        let (workgroups, signals) = (self.basis.capacity.limits.workgroups, self.call.signals.len());
        let (gates, strips) = (&self.basis.workload.circuit.gates, strips_for(stretch.len()));
        let (planes, runs) = (self.call.entries.len() + gates.len() * signals, strips.div_ceil(RUN_STRIPS));
        for (place, gate) in gates.iter().enumerate() {
            let most_tasks = if gate.until.is_some() { workgroups * GROUP_SIZE / runs } else { workgroups };
            for first in (0..signals).step_by(most_tasks) {
                let tasks = most_tasks.min(signals - first);
                let step = Step {
                    first_task: self.first_gate + (place * signals + first) as u32,
                    tasks: tasks as u32,
                    first_bar: stretch.start as u32,
                    strips: strips as u32,
                    planes: header as u32,
                    masks: gate.inputs.map(|wire| wire.mask() as u32),
                    // The two sets of carries take turns, since some invocations read while others write.
                    carries: [0, 1].map(|turn| ((1 + (self.stretches + turn) % 2) * planes) as u32),
                    ..Step::default()
                };
                let (kernel, size) = if gate.until.is_some() {
                    (Kernel::GateUntil, [runs * tasks, 1])
                } else {
                    (Kernel::GateAnd, [strips, tasks])
                };
                stream.run(kernel, step, inputs, size, (tasks * strips * STRIP) as f64)?;
            }
        }
        Ok(())
    }

    /// Returns the chunks that the bars were cut into. Few combos get many, so that even one spreads over the device.
    fn book(
        &self,
        stream: &mut Stream,
        inputs: Inputs,
        booking: Booking,
        tasks: Range<usize>,
        accounts: usize,
    ) -> Result<usize> {
        let (capacity, bars) = (&self.basis.capacity, (booking.end - booking.start) as usize);
        let chunk_bars = (bars * tasks.len() / WANTED_CHUNKS.min(capacity.summaries))
            .clamp(LEAST_CHUNK_BARS, MOST_CHUNK_BARS);
        let chunks = bars.div_ceil(chunk_bars);
        let affordable = (stream.most_work() / (BOOK_COST * bars as f64)) as usize;
        let most_tasks = (capacity.summaries / chunks).min(affordable.max(1));
        stream.reserve(Area::Summaries, most_tasks.min(tasks.len()) * chunks * Capacity::SUMMARY)?;
        for first in tasks.clone().step_by(most_tasks) {
            let count = most_tasks.min(tasks.end - first);
            let booking = Booking {
                first_task: first as u32,
                tasks: count as u32,
                chunk_bars: bars.div_ceil(chunks) as u32,
                chunks: chunks as u32,
                ..booking
            };
            stream.run(
                Kernel::Book,
                booking,
                inputs,
                [count * chunks, 1],
                BOOK_COST * (count * bars) as f64,
            )?;
            stream.run(Kernel::Merge, booking, inputs, [count, accounts], 0.0)?;
        }
        Ok(chunks)
    }

    fn closed_accounts(&self) -> usize {
        1 + self.folds.map_or(0, Folds::count)
    }

    /// Asks for each combo's accounts, and each comparison's count of doubts.
    pub fn end(&self, stream: &mut Stream) -> Result<()> {
        let accounts = 0..self.closed_accounts() * self.tasks.len() * Capacity::ACCOUNT;
        stream.read(&[(Area::Accounts, accounts), (Area::Planes, 0..4 * self.call.entries.len())])
    }

    /// Adds each combo's figures, where the device is sure of them. Returns how many bars the second stage decided.
    pub fn decode(&self, received: &[u64], booked: &mut Booked) -> u64 {
        let (count, workload) = (self.tasks.len(), self.basis.workload);
        let (accounts, doubts) = bytemuck::cast_slice::<_, u8>(received)
            .split_at(self.closed_accounts() * count * Capacity::ACCOUNT);
        let (accounts, doubts): (&[Account], &[u32]) =
            (bytemuck::cast_slice(accounts), bytemuck::cast_slice(doubts));
        let decode = |task: usize, combo: crate::strategy::Combo, signal: usize, scores: &mut [f64]| {
            let figures = |account: &Account| self.units.figures(&account.stats, combo.fee(), self.chunks);
            self.call
                .inputs(signal)
                .iter()
                .all(|&entry| doubts[entry as usize] & UNSETTLED == 0)
                .then_some(())?;
            let (hold, prices) = (accounts[task].hold, &workload.prices);
            let open_gain = |side| {
                gain(
                    side,
                    prices.fills[hold.entry as usize + combo.lag()],
                    prices.closes[workload.bars() - 1],
                ) + 0.0
            };
            let open_pct = Some(if hold.position == 0 {
                0.0
            } else {
                open_gain(if hold.position == SHORT { -1.0 } else { 1.0 })
            });
            for (fold, score) in scores.iter_mut().enumerate() {
                let account = &accounts[(1 + fold) * count + task];
                let found = self.folds?.ranking.window_score(&figures(account)?, account.hold.position != 0);
                *score = found.unwrap_or(f64::NAN);
            }
            Some(Metrics { open_pct, ..figures(&accounts[task])? }.bare())
        };
        let rows = booked.append(self.tasks.iter().map(|task| self.call.tickets[task.0 as usize].slot));
        rows.zip(&self.tasks).enumerate().with_min_len(1024).for_each(
            |(task, ((figures, scores), &(ticket, signal)))| {
                let combo = workload.grid.combo(self.call.tickets[ticket as usize].combo as usize);
                if let Some(found) = decode(task, combo, signal as usize, scores) {
                    *figures = found;
                }
            },
        );
        doubts[..self.call.entries.len()].iter().map(|doubts| u64::from(doubts & !UNSETTLED)).sum()
    }
}
