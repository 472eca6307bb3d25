//! The series as the device holds it: every timeframe, and the ledger's tables, over one range of bars.

use std::ops::Range;

use rayon::prelude::*;

use super::formulation::{Format, Formulation};
use super::layout::{NONE, Note, Packed, Step, Wide, banks};
use super::scales::{GainUnits, Scales};
use crate::bits::WORD_BITS;
use crate::engine::bound;
use crate::engine::fp64::Frame;
use crate::ledger::{ExitTable, Moment, gain};
use crate::plan::{Capacity, STRIP, Workload};

/// An even number, since the host's words are twice as wide.
pub fn strips_for(count: usize) -> usize {
    count.next_multiple_of(WORD_BITS) / STRIP
}

/// Where a segment's parts lie in its buffer.
pub struct Segment {
    pub bars: Range<usize>,
    /// For each timeframe: its candles, and the fields of a step that describe it.
    timeframes: Vec<(Range<usize>, Step)>,
    /// The first bar of the ledger's tables, and the places of its fills and its exits.
    pub first_fill: usize,
    pub fills: u32,
    pub exits: u32,
}

impl Segment {
    /// A step over some of its bars, on a timeframe.
    pub fn step(&self, frame: &Frame, stretch: &Range<usize>) -> Step {
        let (candles, step) = &self.timeframes[frame.timeframe];
        let (touched, strips) = (frame.candles.covering(stretch), strips_for(stretch.len()));
        let first = (touched.start - candles.start) / STRIP;
        Step {
            first_bar: stretch.start as u32,
            first_strip: ((stretch.start - self.bars.start) / STRIP) as u32,
            bars: stretch.len() as u32,
            strips: strips as u32,
            first_candle_strip: first as u32,
            candle_strips: ((touched.end - candles.start).div_ceil(STRIP) - first) as u32,
            ..*step
        }
    }
}

pub struct Encoder<'a> {
    pub workload: &'a Workload<'a>,
    pub frames: &'a [Frame<'a>],
    pub capacity: &'a Capacity,
    pub formulation: Formulation,
    pub scales: Scales,
    /// `None` where the host books.
    pub ledger: Option<(GainUnits, &'a [&'a ExitTable])>,
}

impl Encoder<'_> {
    pub fn encode(&self, index: usize) -> (Segment, Vec<u8>) {
        let size = self.capacity.segment_bars;
        let bars = index * size..self.workload.bars().min((index + 1) * size);
        let frame_parts = |frame| {
            (
                self.values(frame, &bars),
                self.leads(frame, &bars),
                self.notes(frame, &bars),
                self.finals(frame, &bars),
            )
        };
        let first_fill = bars.start + self.workload.least_lag();
        let (parts, (fills, exits)) = rayon::join(
            || self.frames.par_iter().map(frame_parts).collect::<Vec<_>>(),
            || self.ledger_tables(first_fill),
        );

        let (format, mut packed) = (self.formulation.format(), Packed::default());
        packed.push(&vec![Wide::default(); self.frames.len()]);
        let (mut timeframes, mut closes) = (Vec::new(), None);
        for (frame, (values, leads, notes, finals)) in self.frames.iter().zip(parts) {
            let history_strips = self.capacity.history_strips[frame.timeframe];
            let mut push_quads = |format: Format, bytes: &[u8]| {
                (packed.align(format.quad_bytes()), packed.0.extend_from_slice(bytes)).0
            };
            let step = Step {
                values: push_quads(format, &values),
                value_strips: (values.len() / format.bytes() / STRIP) as u32,
                history_strips: history_strips as u32,
                leads: if leads.is_empty() { NONE } else { push_quads(format.working(), &leads) },
                lead_strips: strips_for(bars.len()) as u32,
                notes: packed.push(&notes),
                close_scale: (self.scales.real / self.scales.wide) as f32,
                ..Step::default()
            };
            let first_final = packed.push(&finals) + (history_strips * STRIP) as u32;
            packed.0[8 * frame.timeframe..][..8]
                .copy_from_slice(bytemuck::bytes_of(&[step.notes, first_final]));
            closes = closes.or(frame.candles.are_bars().then_some(first_final));
            timeframes.push((frame.candles.covering(&bars), step));
        }
        let closes =
            closes.unwrap_or_else(|| packed.push(&self.wide(self.workload.series.closes(), &bars, 0)));
        timeframes.iter_mut().for_each(|(_, step)| step.closes = closes);
        let fills = packed.push(&fills);
        let first_exit = packed.align(size_of::<u32>());
        exits.iter().for_each(|exits| packed.0.extend_from_slice(bytemuck::cast_slice(exits)));
        (Segment { bars, timeframes, first_fill, fills, exits: first_exit }, packed.0)
    }

    /// A history, which is zeros before the first value, then whole strips from this range.
    fn with_history<T: Clone + Default>(
        source: &[f64],
        range: &Range<usize>,
        history: usize,
        convert: impl Fn(f64) -> T,
    ) -> Vec<T> {
        let known = history.min(range.start);
        let mut values = vec![T::default(); history - known];
        values.extend(source[range.start - known..range.end].iter().map(|&value| convert(value)));
        values.resize(history + strips_for(range.len()) * STRIP, T::default());
        values
    }

    fn history(&self, frame: &Frame) -> usize {
        self.capacity.history_strips[frame.timeframe] * STRIP
    }

    fn wide(&self, prices: &[f64], range: &Range<usize>, history: usize) -> Vec<Wide> {
        Self::with_history(prices, range, history, |price| self.scales.wide_price(price))
    }

    /// What the second stage reads.
    fn finals(&self, frame: &Frame, bars: &Range<usize>) -> Vec<Wide> {
        self.wide(frame.candles.finals(), &frame.candles.covering(bars), self.history(frame))
    }

    /// What the convolution reads.
    fn values(&self, frame: &Frame, bars: &Range<usize>) -> Vec<u8> {
        let (candles, history) = (frame.candles.covering(bars), self.history(frame));
        let values = if self.formulation.uses_levels() {
            Self::with_history(frame.candles.finals(), &candles, history, |close| close)
        } else {
            let mut differences = vec![0.0; history + strips_for(candles.len()) * STRIP];
            frame.differences.write(history, candles.start, &mut differences[..history + candles.len()]);
            differences
        };
        self.in_banks(self.formulation.format(), &values)
    }

    /// Each bar's own term on a coarser timeframe.
    fn leads(&self, frame: &Frame, bars: &Range<usize>) -> Vec<u8> {
        if frame.candles.are_bars() {
            return Vec::new();
        }
        let lead = |(bar, candle): (usize, usize)| {
            if self.formulation.uses_levels() { frame.closes[bar] } else { frame.own_move(bar, candle) }
        };
        let mut leads: Vec<f64> = frame.candles.walk(bars.clone()).map(lead).collect();
        leads.resize(strips_for(bars.len()) * STRIP, 0.0);
        self.in_banks(self.formulation.format().working(), &leads)
    }

    fn in_banks(&self, format: Format, values: &[f64]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(values.len() * format.bytes());
        format.encode(banks(values).map(|value| value * self.scales.real), &mut bytes);
        bytes
    }

    fn notes(&self, frame: &Frame, bars: &Range<usize>) -> Vec<Note> {
        let (closes, candles) = (frame.closes, frame.candles);
        let has_moved = |bar: usize| closes[bar] != closes[bar.saturating_sub(1)];
        let mut quiet =
            (0..bars.start).rev().take(self.history(frame)).take_while(|&bar| !has_moved(bar)).count() as u32;
        let (first_candle, mut previous) = (candles.candle_of(bars.start), 0);
        // A strip past the end reads the last candle.
        let last_candle = (candles.candle_of(bars.end - 1) - first_candle) as u32;
        let mut notes = vec![Note { first_candle: last_candle, ..Note::default() }; strips_for(bars.len())];
        for (bar, candle) in candles.walk(bars.clone()) {
            let (note, bit) = (&mut notes[(bar - bars.start) / STRIP], bar % STRIP);
            if bit == 0 {
                (note.band, note.band_error) =
                    bound::band(&closes[bar..bars.end.min(bar + STRIP)], self.scales.real);
                (note.quiet_before, note.first_candle) = (quiet, (candle - first_candle) as u32);
            } else {
                note.candle_starts |= u32::from(candle != previous) << bit;
            }
            note.moved |= u32::from(has_moved(bar)) << bit;
            quiet = if has_moved(bar) { 0 } else { quiet + 1 };
            previous = candle;
        }
        notes
    }

    /// Each fill's price and its reciprocal, and for each table of exits and each side, a moment and a gain.
    fn ledger_tables(&self, first_fill: usize) -> (Vec<[Wide; 2]>, Vec<Vec<[u32; 3]>>) {
        let Some((units, tables)) = self.ledger else { return Default::default() };
        let prices = &self.workload.prices;
        let bars = (first_fill..first_fill + self.capacity.fill_bars).into_par_iter().with_min_len(4096);
        let bars = bars.map(|bar| bar.min(self.workload.bars() - 1));
        let fill = |bar: usize| {
            [
                self.scales.wide_price(prices.fills[bar]),
                units.reciprocal(prices.fills[bar] * self.scales.wide),
            ]
        };
        let side = |(table, side): (&ExitTable, f64)| {
            let exit = |bar: usize| {
                table.exit(prices, side, bar).map_or([Moment::NEVER.0, 0, 0], |exit| {
                    let [low, high] = units.gain(gain(side, prices.fills[bar], exit.price));
                    [exit.moment.0, low, high]
                })
            };
            bars.clone().map(exit).collect()
        };
        let exits = tables.iter().flat_map(|&table| [(table, 1.0), (table, -1.0)]).map(side).collect();
        (bars.map(fill).collect(), exits)
    }
}
