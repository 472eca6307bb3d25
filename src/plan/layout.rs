//! Where a pass's programs keep their rows on the device, and how many bars they take at a time.

use super::capacity::Capacity;
use super::instructions::*;
use super::part::Part;
use crate::bits::WORD_BITS;
use crate::graph::{BLOCK, Input, Kind, Step, Storage};

/// A part as the device runs it: all the steps of one level together.
pub struct StagePart {
    pub part: Part,
    /// Each pair's bitmask, with the bar from which it is defined.
    pub bitmasks: Vec<(u32, u32)>,
    pub levels: Vec<usize>,
    pub storage: Vec<Storage>,
    shared_rows: usize,
}

/// A row that the host gives the device.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gathered {
    Values(Input),
    /// On a timeframe: each bar's candle, and each candle's last bar.
    Candles(u8),
    LastBars(u8),
}

/// In fp64 values. First come the rows and states that each part keeps, and then the rows that parts use in turn.
pub struct Layout {
    /// The bars that the inputs are uploaded for at a time.
    pub run_bars: usize,
    pub inputs: Vec<Gathered>,
    /// For each part, the bars that it takes at a time, and where its own values start.
    pub places: Vec<(usize, usize)>,
    pub own_values: usize,
    pub shared_values: usize,
}

impl StagePart {
    pub(super) fn new(part: Part, bitmasks: Vec<(u32, u32)>) -> Self {
        let levels = part.program.levels();
        let (storage, shared_rows) = part.program.storage(&levels);
        Self { part, bitmasks, levels, storage, shared_rows }
    }

    fn own_values(&self, run_bars: usize) -> usize {
        let of_step = |(storage, step): (&Storage, &Step)| {
            let ring = if let Storage::Own(history) = storage { Layout::ring(*history, run_bars) } else { 0 };
            ring + usize::from(step.is_scan()) * Layout::SCAN_VALUES
        };
        self.storage.iter().zip(&self.part.program.steps).map(of_step).sum()
    }
}

impl Gathered {
    pub fn by(step: &Step) -> Option<Self> {
        match step.kind {
            Kind::Input(Input::One) => None,
            Kind::Input(input) => Some(Self::Values(input)),
            Kind::Spread(timeframe) => Some(Self::Candles(timeframe)),
            Kind::Finals => step.timeframe.map(Self::LastBars),
            _ => None,
        }
    }
}

impl Layout {
    pub const SCAN_VALUES: usize = 3;

    /// The length of a row that keeps a history.
    pub fn ring(history: usize, run_bars: usize) -> usize {
        (history + run_bars).next_power_of_two()
    }

    /// The one with the longest runs. `None` if even runs of a word do not fit.
    pub fn new<'p>(capacity: &Capacity, parts: impl Iterator<Item = &'p StagePart> + Clone) -> Option<Self> {
        let (most_values, mut seen) = (capacity.most_values(), rustc_hash::FxHashSet::default());
        let steps = parts.clone().flat_map(|it| &it.part.program.steps);
        let inputs: Vec<Gathered> =
            steps.filter_map(Gathered::by).filter(|&input| seen.insert(input)).collect();
        let with_runs = |run_bars: usize| {
            let (mut places, mut own_values, mut shared_values) = (Vec::new(), 0, 0);
            for part in parts.clone() {
                let fitting = (most_values / 2 / part.shared_rows.max(1)).max(WORD_BITS);
                let bars = run_bars
                    .min(1 << fitting.ilog2())
                    .min(part.part.bars.end.next_power_of_two().max(WORD_BITS));
                places.push((bars, own_values));
                own_values += part.own_values(bars);
                shared_values = shared_values.max(part.shared_rows * bars);
            }
            let fits = (own_values + shared_values).max(inputs.len() * run_bars) <= most_values;
            fits.then(|| Self { run_bars, inputs: inputs.clone(), places, own_values, shared_values })
        };
        (WORD_BITS.ilog2()..=capacity.most_run_bars().ilog2()).rev().find_map(|power| with_runs(1 << power))
    }
}

/// The instructions that the device takes for a step's value.
pub fn device_cost(step: &Step) -> f64 {
    match step.kind {
        Kind::Input(_) | Kind::Finals | Kind::Spread(_) => GATHERED_VALUE,
        Kind::Linear | Kind::Resume => {
            let products =
                step.factors[..2].iter().filter(|&&bits| f64::from_bits(bits).abs() != 1.0).count();
            LINEAR_VALUE - (2 - products) as f64 * PRODUCT
        }
        Kind::Multiply => MULTIPLIED_VALUE,
        Kind::Divide => DIVIDED_VALUE,
        Kind::Sqrt => ROOT_VALUE,
        Kind::Weigh => WEIGHED_TAP * f64::from(step.length),
        Kind::Hold | Kind::Smooth => SCAN_STEPS[0] + SCAN_STEPS[1] / BLOCK as f64 + SCAN_STEPS[2],
        _ => CHOSEN_VALUE,
    }
}
