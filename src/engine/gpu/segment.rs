//! The series as the device holds it: every timeframe, and the ledger's tables, over one range of bars.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::gains::{LOGARITHMS, largest_size};
use super::kernel::Format;
use super::layout::{Convolving, NONE, Note, Packed, Slice, Spreading, Wide, banks};
use super::lookup::{Finals, own_moves};
use super::setup::SeriesSetup;

use super::upload::Upload;
use crate::bits::WORD_BITS;
use crate::engine::bound;
use crate::engine::fp64::Frame;
use crate::ledger::SIZE;
use crate::plan::{Averaging, Booking, Capacity, Method, STRIP};

/// An even number, since the host's words are twice as wide.
pub fn strips_for(count: usize) -> usize {
    count.next_multiple_of(WORD_BITS) / STRIP
}

pub struct Segment {
    pub bars: Range<usize>,
    pub upload: Arc<Upload>,
    pub timeframes: Vec<Timeframe>,
    /// The first bar of the ledger's tables, and the places of its fills and its exits.
    pub first_fill: usize,
    pub fills: u32,
    pub exits: u32,
    /// The same for what booking singly reads.
    pub ranges: u32,
    pub amounts: u32,
    /// By timeframe and method. Each is made when it is first needed.
    lookups: BTreeMap<(usize, Method), OnceLock<Arc<Upload>>>,
    /// The same for what marking to market reads.
    pub closes: OnceLock<Arc<Upload>>,
}

/// Its candles, and the parameters that say where it lies in the segment.
pub struct Timeframe {
    candles: Range<usize>,
    slice: Slice,
    pub convolving: Convolving,
    pub spreading: Spreading,
}

impl Segment {
    /// Some of its bars, on a timeframe.
    pub fn slice(&self, timeframe: usize, bars: &Range<usize>) -> Slice {
        Slice {
            first_bar: bars.start as u32,
            first_strip: ((bars.start - self.bars.start) / STRIP) as u32,
            bars: bars.len() as u32,
            strips: strips_for(bars.len()) as u32,
            ..self.timeframes[timeframe].slice
        }
    }

    /// The first of the strips of candles that these bars touch, and how many they are.
    pub fn candle_strips(&self, frame: &Frame, bars: &Range<usize>) -> (u32, u32) {
        let (touched, start) = (frame.candles.covering(bars), self.timeframes[frame.timeframe].candles.start);
        let first = (touched.start - start) / STRIP;
        (first as u32, ((touched.end - start).div_ceil(STRIP) - first) as u32)
    }

    /// Those that have been made.
    pub fn uploads(&self) -> impl Iterator<Item = &Arc<Upload>> {
        self.lookups.values().filter_map(OnceLock::get).chain([&self.upload])
    }

    /// The length of each part of a lookup table, and the place in it of the first candle.
    pub fn lookup_shape(&self, setup: &SeriesSetup, timeframe: usize) -> (u32, u32) {
        let history = setup.history(&setup.frames[timeframe]) + Capacity::LOOKUP_MARGIN;
        ((history + strips_for(self.timeframes[timeframe].candles.len()) * STRIP) as u32, history as u32)
    }

    /// `None` for a method that has no table.
    pub fn lookup(&self, setup: &SeriesSetup, timeframe: usize, method: Method) -> Option<Arc<Upload>> {
        let (frame, longest) = (&setup.frames[timeframe], *setup.capacity.longest.get(&(timeframe, method))?);
        let table = || {
            if method == Method::Rsi {
                return own_moves(frame, &self.bars);
            }
            let (candles, history) =
                (&self.timeframes[timeframe].candles, self.lookup_shape(setup, timeframe).1);
            let closes = with_history(frame.candles.finals(), candles, history as usize, |close| close);
            let wide = closes.iter().map(|close| (close * setup.scales.wide) as u64).collect();
            Finals { closes, wide }.table(method, longest)
        };
        Some(Arc::clone(self.lookups.get(&(timeframe, method))?.get_or_init(|| Upload::new(table()))))
    }
}

/// A history, which is zeros before the first value, then this range, and its last value up to a whole pair of strips.
fn with_history<T: Clone + Default>(
    source: &[f64],
    range: &Range<usize>,
    history: usize,
    convert: impl Fn(f64) -> T,
) -> Vec<T> {
    let (known, length) = (history.min(range.start), history + strips_for(range.len()) * STRIP);
    let mut values = Vec::with_capacity(length);
    values.resize(history - known, T::default());
    values.extend(source[range.start - known..range.end].iter().map(|&value| convert(value)));
    values.resize(length, convert(source[range.end - 1]));
    values
}

impl SeriesSetup<'_> {
    pub fn encode(&self, index: usize) -> Segment {
        let size = self.capacity.segment_bars;
        let bars = index * size..self.workload.bars().min((index + 1) * size);
        let frame_parts = |frame| {
            let convolved = || (self.values(frame, &bars), self.leads(frame, &bars));
            rayon::join(convolved, || (self.notes(frame, &bars), self.finals(frame, &bars)))
        };
        let first_fill = bars.start + self.workload.least_lag();
        let (parts, fills) = rayon::join(
            || self.frames.par_iter().map(frame_parts).collect::<Vec<_>>(),
            || self.fills(first_fill),
        );

        let (format, mut packed) = (self.formulation.format(), Packed::default());
        let (mut timeframes, mut closes) = (Vec::new(), None);
        packed.push(if self.ledger.is_ok() { &LOGARITHMS[..] } else { &[] });
        for (frame, ((values, leads), (notes, finals))) in self.frames.iter().zip(parts) {
            let mut push_quads = |format: Format, bytes: &[u8]| {
                (packed.align(format.quad_bytes()), packed.0.extend_from_slice(bytes)).0
            };
            let convolving = Convolving {
                values: push_quads(format, &values),
                value_strips: (values.len() / format.bytes() / STRIP) as u32,
                history_strips: (self.history(frame) / STRIP) as u32,
                ..Convolving::default()
            };
            let spreading = Spreading {
                leads: if leads.is_empty() { NONE } else { push_quads(format.working(), &leads) },
                lead_strips: strips_for(bars.len()) as u32,
                ..Spreading::default()
            };
            let candles = frame.candles.covering(&bars);
            let slice = Slice {
                notes: packed.push(&notes),
                finals: packed.push(&finals) + self.history(frame) as u32,
                first_candle: candles.start as u32,
                ..Slice::default()
            };
            closes = closes.or(frame.candles.are_bars().then_some(slice.finals));
            timeframes.push(Timeframe { candles, slice, convolving, spreading });
        }
        let closes =
            closes.unwrap_or_else(|| packed.push(&self.wide(self.workload.series.closes(), &bars, 0)));
        timeframes.iter_mut().for_each(|timeframe| timeframe.slice.closes = closes);
        let fills = packed.push(&fills);
        let [ranges, amounts] = self.push_single_tables(&bars, first_fill, &mut packed);
        // The device fills these.
        let tables = usize::from(self.ledger.is_ok() && self.capacity.booking == Booking::Tabled)
            * self.workload.stop_values();
        let (first_exit, room) =
            (packed.align(size_of::<u32>()), tables * self.capacity.fill_bars * Capacity::EXITS);
        let tabled =
            self.capacity.longest.iter().filter(|((_, method), longest)| method.lookup(**longest).is_some());
        let lookups = tabled.map(|(&key, _)| (key, OnceLock::new())).collect();
        let segment = Segment {
            bars,
            upload: Upload::with_room(packed.0, room),
            timeframes,
            first_fill,
            fills,
            exits: first_exit,
            ranges,
            amounts,
            lookups,
            closes: OnceLock::new(),
        };
        // Where every clause may be one convolution, the sums may never be needed.
        let may_convolve = self.capacity.limits.averaging != Averaging::Sums
            && self.workload.families.iter().all(|family| family.collapses && !family.shares);
        let needed = segment.lookups.par_iter().filter(|_| !may_convolve);
        needed.for_each(|(&(timeframe, method), _)| drop(segment.lookup(self, timeframe, method)));
        segment
    }

    fn history(&self, frame: &Frame) -> usize {
        self.capacity.history_strips[frame.timeframe] * STRIP
    }

    fn wide(&self, prices: &[f64], range: &Range<usize>, history: usize) -> Vec<Wide> {
        with_history(prices, range, history, |price| self.scales.wide_price(price))
    }

    /// What the kernels in integers read.
    fn finals(&self, frame: &Frame, bars: &Range<usize>) -> Vec<Wide> {
        self.wide(frame.candles.finals(), &frame.candles.covering(bars), self.history(frame))
    }

    /// What the convolution reads.
    fn values(&self, frame: &Frame, bars: &Range<usize>) -> Vec<u8> {
        let (candles, history) = (frame.candles.covering(bars), self.history(frame));
        let values = if self.formulation.uses_levels() {
            with_history(frame.candles.finals(), &candles, history, |close| close)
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
            note.candle_ends |= u32::from(bar + 1 == candles.bars_of(candle).end) << bit;
            note.moved |= u32::from(has_moved(bar)) << bit;
            quiet = if has_moved(bar) { 0 } else { quiet + 1 };
            previous = candle;
        }
        notes
    }

    /// Each fill's price and its reciprocal.
    fn fills(&self, first_fill: usize) -> Vec<[Wide; 2]> {
        let Ok(units) = self.ledger else { return Vec::new() };
        let prices = &self.workload.prices;
        let bars = (first_fill..first_fill + self.capacity.fill_bars).into_par_iter().with_min_len(4096);
        let bars = bars.map(|bar| bar.min(self.workload.bars() - 1));
        let fill = |bar: usize| {
            [
                self.scales.wide_price(prices.fills[bar]),
                units.reciprocal(prices.fills[bar] * self.scales.wide),
            ]
        };
        bars.map(fill).collect()
    }

    /// Adds the ranges of the fills' bars, and the rows of the stops and sizes for the signals. Returns their places.
    fn push_single_tables(&self, bars: &Range<usize>, first_fill: usize, packed: &mut Packed) -> [u32; 2] {
        let (Some(rules), prices) =
            (self.exit_rules().filter(|_| self.ledger.is_ok()), &self.workload.prices)
        else {
            return [0; 2];
        };
        let [opens, highs, lows] = prices.ranges.unwrap_or([prices.closes; 3]);
        let fills = (first_fill..).take(self.capacity.fill_bars).map(|bar| bar.min(prices.closes.len() - 1));
        let ranges = fills.flat_map(|bar| {
            [[opens, prices.closes], [highs, lows]].map(|it| it.map(|it| self.scales.wide_price(it[bar])))
        });
        let places = [packed.extend(ranges), packed.align(size_of::<u64>())];
        for (values, _) in rules.rows[..SIZE].iter().flatten() {
            packed.push(&values[bars.clone()]);
        }
        let scale = 2f64.powi(64) / largest_size(self.workload).unwrap_or(1.0);
        for (sizes, _) in &rules.rows[SIZE] {
            packed.extend(sizes[bars.clone()].iter().map(|size| (size * scale) as u64));
        }
        places
    }
}
