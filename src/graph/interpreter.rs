//! Runs a program on the host, a few hundred bars at a time, so that its rows stay in the cache.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::program::{Program, Storage};
use super::sources::Sources;
use super::step::{BLOCK, Kind, Source, Step};

/// A step of a scan waits for the one before, so this many blocks take little longer than one.
const ABREAST: usize = 8;
/// The bits of √½, cut to their high half.
const ROOT_HALF: u64 = 0x3fe6_a09e << 32;

pub struct Interpreter<'a> {
    sources: &'a Sources<'a>,
    program: &'a Program,
    rows: Vec<Row>,
    /// Each step's row, and for a scan: its value within the block, and its value at the end of the block before.
    states: Vec<(usize, [f64; 2])>,
    /// The bars that it ran last.
    pub bars: Range<usize>,
}

#[derive(Default)]
struct Row {
    values: Vec<f64>,
    /// The place of the first value, which is negative while the history reaches before the series.
    first: isize,
    history: usize,
}

impl Row {
    fn new(history: usize) -> Self {
        // Twice the history, so that moving it back costs no more than writing it did.
        Self { values: vec![0.0; 2 * history + Interpreter::BARS], first: -(history as isize), history }
    }

    /// From a place on, which the history may reach back to.
    #[inline(always)]
    fn from(&self, place: usize, lag: u32) -> &[f64] {
        &self.values[(place as isize - lag as isize - self.first) as usize..]
    }

    #[inline(always)]
    fn room(&mut self, places: &Range<usize>) -> &mut [f64] {
        let mut start = (places.start as isize - self.first) as usize;
        if self.history == 0 || start + places.len() > self.values.len() {
            if self.history > 0 {
                self.values.copy_within(start - self.history..start, 0);
            }
            (self.first, start) = (places.start as isize - self.history as isize, self.history);
        }
        &mut self.values[start..][..places.len()]
    }
}

impl<'a> Interpreter<'a> {
    /// The most that it runs at a time.
    pub const BARS: usize = 512;

    pub fn new(sources: &'a Sources, program: &'a Program) -> Self {
        let (storage, shared) = program.storage(&(0..program.steps.len()).collect::<Vec<_>>());
        let mut rows: Vec<Row> = (0..shared).map(|_| Row::new(0)).collect();
        let row = |storage| match storage {
            Storage::Shared(row) => row,
            Storage::Own(history) => {
                rows.push(Row::new(history));
                rows.len() - 1
            }
        };
        let states = storage.into_iter().map(row).map(|row| (row, [0.0; 2])).collect();
        Self { sources, program, rows, states, bars: 0..0 }
    }

    /// The first output at every bar.
    pub fn whole(sources: &Sources, program: &Program) -> Vec<f64> {
        let (mut run, bars) = (Interpreter::new(sources, program), sources.series.bars());
        let mut values = Vec::with_capacity(bars);
        while run.advance(bars) {
            values.extend_from_slice(run.output(0));
        }
        values
    }

    /// The first bar from this one on at which the first output is no gap, or else the number of bars.
    pub fn first_value(sources: &Sources, program: &Program, from: usize) -> usize {
        let (mut run, bars) = (Interpreter::new(sources, program), sources.series.bars());
        while from < bars && run.advance(bars) {
            let mut values = run.bars.clone().zip(run.output(0));
            if let Some((bar, _)) = values.find(|(bar, value)| *bar >= from && !value.is_nan()) {
                return bar;
            }
        }
        bars
    }

    /// Runs the next bars, unless it has reached this one.
    pub fn advance(&mut self, end: usize) -> bool {
        let is_short = self.bars.end < end;
        if is_short {
            self.bars = self.bars.end..end.min(self.bars.end + Self::BARS);
            dispatch!(Level::new(), simd => run(simd, self));
        }
        is_short
    }

    /// At the bars that it ran last.
    #[inline(always)]
    pub fn output(&self, place: usize) -> &[f64] {
        let row = &self.rows[self.states[self.program.outputs[place] as usize].0];
        &row.from(self.bars.start, 0)[..self.bars.len()]
    }
}

#[simd]
fn run<S: Simd>(_: S, interpreter: &mut Interpreter) {
    let Interpreter { sources, program, rows, states, bars } = interpreter;
    for (place, step) in program.steps.iter().enumerate() {
        let ((row, mut state), places) = (states[place], sources.places(step.timeframe, bars));
        let mut own = std::mem::take(&mut rows[row]);
        let (out, row_of) = (own.room(&places), |source: Source| &rows[states[source.step as usize].0]);
        let (source, constants) = (step.sources[0], &program.constants[step.constants as usize..]);
        match step.kind {
            Kind::Input(input) => sources.write(input, places, out),
            Kind::Finals => {
                let candles = &sources.candles[step.timeframe.map_or(0, usize::from)];
                let values = row_of(source).from(bars.start, source.lag);
                out.iter_mut()
                    .zip(places)
                    .for_each(|(out, it)| *out = values[candles.bars_of(it).end - 1 - bars.start]);
            }
            Kind::Spread(timeframe) => {
                let candles = &sources.candles[usize::from(timeframe)];
                let covered = candles.covering(bars);
                for (&value, candle) in row_of(source).from(covered.start, source.lag).iter().zip(covered) {
                    let own = candles.bars_of(candle);
                    out[own.start.max(bars.start) - bars.start..own.end.min(bars.end) - bars.start]
                        .fill(value);
                }
            }
            Kind::Weigh => {
                out.fill(0.0);
                for (age, weight) in (source.lag..).zip(&constants[..step.length as usize]) {
                    let values = row_of(source).from(places.start, age);
                    out.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
                }
                out.iter_mut().for_each(|sum| *sum = finite(*sum));
            }
            Kind::Hold => {
                for (out, &value) in out.iter_mut().zip(row_of(source).from(places.start, source.lag)) {
                    state[1] = if value.is_nan() { state[1] } else { value };
                    *out = state[1];
                }
            }
            Kind::Smooth => smooth(
                (step, constants),
                &mut state,
                places.start,
                row_of(source).from(places.start, source.lag),
                out,
            ),
            _ => {
                let [a, b] = step.sources.map(|source| row_of(source).from(places.start, source.lag));
                bar_by_bar(step, places.start, [a, b], out);
            }
        }
        (rows[row], states[place].1) = (own, state);
    }
}

/// Makes infinity a gap, and −0 plain 0.
#[inline(always)]
#[expect(clippy::eq_op)]
fn finite(value: f64) -> f64 {
    value + (value - value)
}

#[inline(always)]
fn each([a, b]: [&[f64]; 2], out: &mut [f64], of: impl Fn(f64, f64) -> f64) {
    out.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = of(a, b));
}

#[inline(always)]
fn bar_by_bar(step: &Step, first: usize, rows: [&[f64]; 2], out: &mut [f64]) {
    let [of_a, of_b, of_seed] = step.factors.map(f64::from_bits);
    let parts = |a: f64| (a >= f64::MIN_POSITIVE).then(|| a.to_bits() + (1f64.to_bits() - ROOT_HALF));
    match step.kind {
        Kind::Linear | Kind::Resume => {
            let (seeded, rest) = out.split_at_mut((step.from as usize).saturating_sub(first).min(out.len()));
            each(rows, seeded, |a, b| finite(a + of_seed * b));
            each(rows.map(|row| &row[seeded.len()..]), rest, |a, b| finite(of_a * a + of_b * b));
        }
        Kind::Multiply => each(rows, out, |a, b| finite(a * b)),
        Kind::Divide => each(rows, out, |a, b| finite(a / b)),
        Kind::Sqrt => each(rows, out, |a, _| a.sqrt()),
        Kind::Abs => each(rows, out, |a, _| a.abs()),
        Kind::Min => each(rows, out, |a, b| if (a < b) | a.is_nan() { a } else { b }),
        Kind::Max => each(rows, out, |a, b| if (b < a) | a.is_nan() { a } else { b }),
        Kind::OrElse => each(rows, out, |a, b| if a.is_nan() { b } else { a }),
        Kind::Step => each(rows, out, |a, _| if a.is_nan() { a } else { f64::from(a > 0.0) }),
        Kind::Snap => each(rows, out, |a, b| if a.abs() < b { 0.0 } else { a }),
        Kind::Exponent => {
            each(rows, out, |a, _| parts(a).map_or(f64::NAN, |it| f64::from((it >> 52) as i32 - 1023)))
        }
        Kind::Mantissa => each(rows, out, |a, _| {
            parts(a).map_or(f64::NAN, |it| f64::from_bits((it << 12 >> 12) + ROOT_HALF))
        }),
        kind => unreachable!("{kind:?} reads other bars"),
    }
}

#[inline(always)]
fn smooth(
    (step, powers): (&Step, &[f64]),
    [within, before]: &mut [f64; 2],
    first: usize,
    values: &[f64],
    out: &mut [f64],
) {
    let ([kept, share, of_seed], seeded) =
        (step.factors.map(f64::from_bits), (step.from + step.length - 1) as usize);
    let mut done = 0;
    while done < out.len() {
        let place = first + done;
        if let Some(out) =
            out[done..].first_chunk_mut().filter(|_| place.is_multiple_of(BLOCK) && place > seeded)
        {
            whole_blocks([kept, share], &powers[1..=BLOCK], before, &values[done..][..ABREAST * BLOCK], out);
            done += out.len();
            continue;
        }
        *within = if place.is_multiple_of(BLOCK) { 0.0 } else { *within };
        if place > seeded {
            *within = kept * *within + share * values[done];
        } else if place >= step.from as usize {
            *within += of_seed * values[done];
        }
        out[done] = finite(*within + powers[place.saturating_sub(seeded).min(place % BLOCK + 1)] * *before);
        *before = if place % BLOCK == BLOCK - 1 { out[done] } else { *before };
        done += 1;
    }
}

#[inline(always)]
fn whole_blocks(
    [kept, share]: [f64; 2],
    powers: &[f64],
    before: &mut f64,
    values: &[f64],
    out: &mut [f64; ABREAST * BLOCK],
) {
    out.iter_mut().zip(values).for_each(|(out, value)| *out = share * value);
    let mut within = [0.0; ABREAST];
    for place in 0..BLOCK {
        for (block, within) in within.iter_mut().enumerate() {
            *within = kept * *within + out[block * BLOCK + place];
            out[block * BLOCK + place] = *within;
        }
    }
    for (block, within) in out.as_chunks_mut::<BLOCK>().0.iter_mut().zip(within) {
        let carried = std::mem::replace(before, finite(within + powers[BLOCK - 1] * *before));
        block.iter_mut().zip(powers).for_each(|(value, power)| *value = finite(*value + power * carried));
    }
}
