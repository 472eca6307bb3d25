//! The fixed point in which one family's rows are compared. `docs/numerics.md` derives it.

use super::layout::{Band, Wide, wide};
use super::scales::Scales;
use crate::plan::Workload;
use crate::statistics::larger;
use crate::strategy::{self, Indicator, TIE_BAND, Term};

/// What is 2⁶¹ in the line of an oscillator. No z-score reaches 142.
const OSCILLATOR_REACH: f64 = 128.0;
/// No row that is computed reaches this, so a number beyond may as well be here.
const FURTHEST: f64 = 3.5 * (1u64 << 60) as f64;
/// What converting a wide value's halves apart can lose besides its own share.
const CONVERSION_UNITS: f64 = 1024.0;

#[derive(Clone, Copy)]
pub struct Units {
    /// The wide units in 1.
    pub bits: i32,
    /// What is 2⁶¹ in the line of a price.
    price_reach: f64,
    band: strategy::Band,
    /// Whether any side, or the band, follows the price.
    pub has_prices: bool,
}

fn is_oscillator(indicator: Indicator) -> bool {
    matches!(indicator, Indicator::Rsi(_) | Indicator::ZScore(_))
}

fn is_given(indicator: Indicator) -> bool {
    matches!(indicator, Indicator::One | Indicator::Column(_) | Indicator::Present(_))
}

impl Units {
    /// The finest in which every computed side fits, and one side at least of each clause.
    pub fn new(workload: &Workload, family: usize, scales: Scales) -> Self {
        let (grid, band) = (workload.grid, workload.families[family].band);
        let price_reach = 2f64.powi(62) / scales.wide;
        let peak =
            |values: &[f64]| values.iter().map(|it| it.abs()).filter(|it| !it.is_nan()).fold(0.0, larger);
        let size = |term: Term| {
            let members = term.member.map_or(1, |axis| grid.axes()[axis].values.len());
            let line = match term.indicator {
                Indicator::One => 1.0,
                Indicator::Present(_) => 2.0,
                Indicator::Column(first) => {
                    (first..first + members).map(|it| workload.column(it).peak()).fold(0.0, larger)
                }
                indicator if is_oscillator(indicator) => OSCILLATOR_REACH,
                _ => price_reach,
            };
            line * term.multiple.map_or(1.0, |axis| peak(&grid.axes()[axis].values))
        };
        let (mut largest, mut has_prices) = (band.width(0.0, 0.0), band == strategy::Band::Price);
        for sides in workload.clauses_of(family).map(|clause| clause.sides()) {
            let computed = sides.into_iter().filter(|term| !is_given(term.indicator));
            has_prices |= computed.clone().any(|term| !is_oscillator(term.indicator));
            largest = largest.max(
                computed.map(size).reduce(f64::max).unwrap_or_else(|| size(sides[0]).min(size(sides[1]))),
            );
        }
        largest = largest.max(if has_prices { price_reach } else { 1e-200 });
        Self { bits: 59 - largest.log2().floor() as i32, price_reach, band, has_prices }
    }

    fn per_one(self) -> f64 {
        2f64.powi(self.bits)
    }

    /// Its unit over that of a family of plain prices, which is a power of two up to 1.
    pub fn coarsening(self) -> f64 {
        self.per_one() * self.price_reach / 2f64.powi(59)
    }

    /// The high half of its product with a line is that line's multiple in these units.
    pub fn factor(self, indicator: Indicator, multiple: f64) -> Wide {
        let reach = if is_oscillator(indicator) { OSCILLATOR_REACH } else { self.price_reach };
        wide((multiple * self.per_one() * reach * 8.0) as i64)
    }

    /// Odd unless it is exactly zero.
    pub fn number(self, value: f64) -> Wide {
        wide((value * self.per_one()).clamp(-FURTHEST, FURTHEST) as i64 | i64::from(value != 0.0))
    }

    /// A kernel that has no wide values takes the close in place of the larger side.
    pub fn band(self, is_certified: bool) -> Band {
        let share = TIE_BAND * 2f64.powi(32);
        let of_close = (share * 2f64.powi(29) * self.coarsening()) as u32;
        match self.band {
            strategy::Band::Oscillator => Band {
                constant: wide((self.band.width(0.0, 0.0) * self.per_one()) as i64),
                ..Band::default()
            },
            strategy::Band::Column if is_certified => {
                Band { of_sides: (share * 2f64.powi(32)) as u32, ..Band::default() }
            }
            _ => Band { of_close, ..Band::default() },
        }
    }

    /// What each row's fp32 error takes in, so that a gap beyond both errors is beyond the band too.
    pub fn slack(self) -> f32 {
        let widest = self.band.width(self.price_reach, FURTHEST / self.per_one()) * self.per_one();
        (widest / 2.0 + CONVERSION_UNITS) as f32
    }
}
