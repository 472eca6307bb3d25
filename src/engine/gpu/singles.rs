//! Books combos trade by trade, where their stops or sizes are expressions, or they have a longest hold or re-enter.

use std::ops::Range;

use super::command::{Command, Dispatch, Inputs};
use super::kernel;
use super::layout::{Booking, Combo, NONE, Signals, SingleCombo, Singling, Wide, wide};
use super::marking;
use super::periods::Period;
use super::scratch::Area;
use super::setup::SeriesSetup;
use super::sizer::Cost;
use super::stage::Slicing;
use crate::ledger::ExitRules;
use crate::plan::instructions::{MARKED_BAR, MERGE, SINGLE_BAR, SINGLE_TRADE};
use crate::plan::{Capacity, MOST_CHUNK_BARS};
use crate::strategy::Fill;

/// An invocation may go on past its chunk, so a dispatch covers no more bars than one chunk's sums can hold.
const PIECE_BARS: usize = MOST_CHUNK_BARS;
const CHUNK_BARS: usize = 512;
/// No series has this many bars.
const NO_MAX_HOLD: u32 = 1 << 30;

/// As `follow.wgsl` has them.
const REENTERS: u32 = 1;
const FILLS_AT_OPEN: u32 = 2;
const HAS_STOPS: u32 = 4;

/// `entries` are the bitmasks of its entry conditions.
pub fn describe(
    setup: &SeriesSetup,
    rules: &ExitRules,
    (number, combo): (usize, Combo),
    entries: [u32; 2],
) -> SingleCombo {
    let (own, variants) = (rules.of(number), rules.variants(number));
    let first_row = |amount: usize| rules.rows[..amount].iter().map(Vec::len).sum::<usize>();
    let [loss, profit, trailing] = own.multiples.map(|multiple| wide(multiple.to_bits() as i64));
    SingleCombo {
        combo,
        entries,
        max_hold: own.max_hold.map_or(NO_MAX_HOLD, |bars| bars as u32),
        flags: REENTERS * u32::from(own.reenters)
            + FILLS_AT_OPEN * u32::from(setup.workload.grid.text().fill == Fill::NextOpen)
            + HAS_STOPS * u32::from(own.multiples.iter().any(|multiple| multiple.is_finite())),
        rows: std::array::from_fn(|amount| {
            variants[amount].map_or(NONE, |it| (first_row(amount) + it) as u32)
        }),
        loss,
        profit,
        trailing,
        padding: Wide::default(),
    }
}

/// One period of some of a pass's combos.
pub struct Singles<'a> {
    pub setup: &'a SeriesSetup<'a>,
    pub slicing: Slicing<'a>,
    pub inputs: &'a Inputs,
    pub period: &'a Period,
    pub signals: Signals,
    pub tasks: Range<u32>,
    /// Among the trails, the first of the accounts that are marked, and the first that a chunk hands over.
    pub trails: [u32; 2],
}

impl Singles<'_> {
    /// The parameters for each run of at most this many of its bars.
    fn pieces(&self, most_bars: usize) -> impl Iterator<Item = Singling> {
        let (merging, segment) = (self.period.merging, self.slicing.segment);
        let entries = self.setup.workload.circuit.entries;
        self.period.pieces(most_bars).map(move |(booking, windows)| Singling {
            booking,
            signals: self.signals,
            windows,
            last_close: merging.last_close,
            coarsening: merging.coarsening,
            entry_masks: entries.map(|wire| wire.map_or(0, |wire| wire.mask() as u32)),
            ranges: segment.ranges + 2 * (booking.fills - segment.fills),
            amounts: segment.amounts + (self.slicing.bars.start - segment.bars.start) as u32,
            amount_stride: segment.bars.len() as u32,
            handovers: self.trails[1],
            ..Singling::default()
        })
    }

    /// Returns how many chunks each account is merged from.
    pub fn book(&self, commands: &mut Vec<Command>) -> usize {
        let (options, accounts, mut merged) = (self.setup.options(), self.period.accounts, 0);
        for piece in self.pieces(PIECE_BARS) {
            let bars = (piece.booking.end - piece.booking.start) as usize;
            let chunks = bars.div_ceil(CHUNK_BARS);
            let following = Cost { least: SINGLE_BAR, most: SINGLE_BAR + 2.0 * SINGLE_TRADE }.times(bars);
            let merging =
                Cost { least: 0.0, ..following }.plus(Cost::fixed(MERGE).times(chunks)).times(accounts);
            let most = (self.setup.capacity.summaries / chunks).max(1);
            for first in self.tasks.clone().step_by(most) {
                let tasks = first..self.tasks.end.min(first + most as u32);
                let (first_combo, combos, chunk_bars) = (first, tasks.len() as u32, CHUNK_BARS as u32);
                let booking = Booking { first_combo, combos, chunk_bars, ..piece.booking };
                let given = Singling { booking, chunks: chunks as u32, ..piece };
                commands.extend([
                    Command::Reserve(Area::Summaries, tasks.len() * chunks * Capacity::SUMMARY),
                    Dispatch::new(
                        (kernel::BOOK_SINGLY, options),
                        given,
                        self.inputs,
                        (tasks.clone(), chunks),
                        following,
                    )
                    .into(),
                    Dispatch::new(
                        (kernel::MERGE_SINGLY, options),
                        given,
                        self.inputs,
                        (tasks, accounts),
                        merging,
                    )
                    .into(),
                ]);
            }
            merged += chunks;
        }
        merged
    }

    /// For this many of each combo's accounts.
    pub fn mark(&self, accounts: usize, commands: &mut Vec<Command>) {
        let (inputs, days) = marking::inputs(self.setup, self.slicing.segment, self.inputs, self.period);
        for piece in self.pieces(marking::most_bars(self.setup)) {
            let bar = Cost { least: MARKED_BAR, most: MARKED_BAR + 3.0 * SINGLE_TRADE };
            let (given, cost) = (
                Singling { trails: self.trails[0], days, ..piece },
                bar.times(accounts * piece.booking.chunk_bars as usize),
            );
            let kernel = (kernel::MARK_SINGLY, self.setup.options());
            commands.push(Dispatch::new(kernel, given, &inputs, (self.tasks.clone(), accounts), cost).into());
        }
    }
}
