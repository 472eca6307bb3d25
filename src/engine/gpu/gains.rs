//! The integers in which the device books, and the figures that they prove. `docs/numerics.md` derives the bounds.

use std::sync::LazyLock;

use super::layout::{self, Wide, from_float, from_wide, wide};
use crate::engine::simd::peak;
use crate::ledger::{
    DECISIVE, Days, GATE_PNL, MarkedFigures, Metrics, Scatter, Stake, factor, return_pct, tolerance,
};
use crate::limits::SIZES;
use crate::plan::{Capacity, MOST_CHUNK_BARS, Workload};
use crate::statistics::{extent, larger};

/// With fewer bits after the point, a gain could not be told from the edge of a win.
const LEAST_GAIN_BITS: i32 = 36;
/// The stake must be a number that `logarithm` takes.
const MOST_SIZE: f64 = 1024.0;
/// The bits after the point in the device's logarithm, and what that of a factor may be off by, fp64's rounding included.
const LOGARITHM_BITS: i32 = 56;
const LOGARITHM_ERROR: f64 = 6.0 * f64::EPSILON;
/// Nearer to ruin, a gain's error grows too much in its logarithm.
const LEAST_FACTOR: f64 = 1.0 / 256.0;
/// Above that factor, a logarithm is at most this many times the relative change.
const STEEPEST: f64 = 6.0;
/// What the device's eˣ − 1 may be off by: a fixed part, and a share of itself.
const CHANGE_ERROR: [f64; 2] = [4.0 * f64::EPSILON, 4096.0 * f64::EPSILON];

/// For each run of mantissas: the logarithm of its end, and its reciprocal in 32 bits.
pub static LOGARITHMS: LazyLock<Vec<[Wide; 2]>> = LazyLock::new(|| {
    let entry = |place: usize| {
        let reciprocal = ((Capacity::LOGARITHMS as u64) << 32) / (Capacity::LOGARITHMS + 1 + place) as u64;
        let logarithm = -(reciprocal as f64 / 2f64.powi(32)).ln();
        [wide((logarithm * 2f64.powi(LOGARITHM_BITS)) as i64), wide(reciprocal as i64)]
    };
    (0..Capacity::LOGARITHMS).map(entry).collect()
});

/// Where the size is an expression, the power of two that each trade takes a share of.
pub fn largest_size(workload: &Workload) -> Option<f64> {
    Some(workload.exit_rules.as_ref()?.largest_size?.max(*SIZES.start()).log2().ceil().exp2())
}

/// What the worst gain of an account shows.
enum Solvency {
    Ruined,
    /// With a bound under every factor.
    Solvent(f64),
}

/// An account's trades and time.
#[derive(Clone, Copy)]
pub struct Course {
    pub stake: Stake,
    /// The most chunks that it was merged from.
    pub chunks: usize,
    /// `None` for a window.
    pub open_pct: Option<f64>,
    /// That position's size. The stake has the largest.
    pub open_size: f64,
    pub years: f64,
}

/// Gains are whole numbers of a fine unit within a chunk, and of a coarser one once chunks are merged.
#[derive(Clone, Copy)]
pub struct GainUnits {
    /// Units in a percentage point.
    fine: f64,
    coarse: f64,
    /// The reciprocals of those two, which are exact.
    steps: [f64; 2],
    /// A gain's error, in percentage points: a fixed part, and a part for each unit of exit price over entry price.
    error: [f64; 2],
    /// The bits that a logarithm loses within a chunk, and what its last bit then is, there and once merged.
    pub growth_shift: u32,
    growth_steps: [f64; 2],
}

impl GainUnits {
    pub fn new(workload: &Workload, low: f64, high: f64, price_scale: f64) -> Option<Self> {
        let (prices, mut travel, mut largest) = (&workload.prices, 0.0, 0.0);
        for (bar, (&close, &fill)) in prices.closes.iter().zip(prices.fills).enumerate() {
            let before = prices.closes[bar.saturating_sub(1)];
            let within = prices.ranges.map_or(0.0, |[opens, highs, lows]| {
                (opens[bar] - before).abs() + 3.0 * (highs[bar] - lows[bar])
            });
            let path = (fill - before).abs() + (close - fill).abs() + within;
            (travel, largest) = (travel + path, larger(path, largest));
        }
        // No sum of trades' sizes passes their fees and the price's whole path over its lowest.
        let (fee, percent) = (peak(workload.grid.fees()), 100.0 / low);
        let (least_size, most_size) =
            largest_size(workload).map_or(extent(workload.grid.sizes().iter().copied()), |size| (size, size));
        let reach = percent * high + fee + 100.0 / least_size;
        let whole = reach + percent * travel + fee * workload.bars() as f64;
        let chunk = reach + MOST_CHUNK_BARS as f64 * (percent * largest + fee);
        let bits_for = |size: f64| 61 - size.log2().ceil() as i32;
        // The reciprocals must fit in 64 bits.
        let reciprocal_bits = (low * price_scale / 101.0).log2().floor() as i32;
        let fine = bits_for(chunk.min(whole)).min(reciprocal_bits).min(bits_for(whole) + 15);
        let coarse = fine.min(bits_for(whole));
        // Taking a gain's share of the size costs eight more units.
        let units = if largest_size(workload).is_some() { 18.0 } else { 10.0 };
        let error = [units / 2f64.powi(fine), 100.0 * (3.0 * f64::EPSILON + 3.0 / (low * price_scale))];
        let growth = LOGARITHM_BITS.min(fine + (100.0 / (STEEPEST * most_size)).log2().floor() as i32);
        (fine >= LEAST_GAIN_BITS && most_size <= MOST_SIZE).then(|| Self {
            growth_shift: (LOGARITHM_BITS - growth) as u32,
            growth_steps: [2f64.powi(-growth), 2f64.powi(fine - coarse - growth)],
            fine: 2f64.powi(fine),
            coarse: 2f64.powi(coarse),
            steps: [2f64.powi(-fine), 2f64.powi(-coarse)],
            error,
        })
    }

    pub fn gain(&self, percent: f64) -> Wide {
        wide((percent * self.fine) as i64)
    }

    /// The high half of its product with a wide price is 100 times that price over this one.
    pub fn reciprocal(&self, wide_price: f64) -> Wide {
        wide((100.0 * self.fine * 2f64.powi(64) / wide_price) as u64 as i64)
    }

    pub fn coarsening(&self) -> u32 {
        (self.fine / self.coarse).log2() as u32
    }

    /// The size from which the device counts a win or a loss, and how far past it a win may be none to the host.
    pub fn decisive(&self) -> (Wide, u32) {
        // A trade that just covers the largest fee has doubled the price at most.
        let error = self.error[0] + 2.0 * self.error[1];
        (self.gain(DECISIVE - error), (2.0 * error * self.fine) as u32 + 2)
    }

    /// Each chunk is merged with up to two trades before it, and each merge drops the bits of the finer unit.
    #[inline]
    fn merges(&self, trades: f64, course: Course) -> f64 {
        if self.fine > self.coarse { (3.0 * course.chunks as f64 + 1.0).min(trades) } else { 0.0 }
    }

    /// `None` where it is too near ruin to tell.
    #[inline]
    fn solvency(&self, worst: i32, size: f64) -> Option<Solvency> {
        let width = 0.01 * size * 2f64.powi(32) * self.steps[0];
        match 1.0 + f64::from(worst) * width {
            least if least + 2.0 * width < 0.0 => Some(Solvency::Ruined),
            least => (least >= LEAST_FACTOR.max(2.0 * width)).then_some(Solvency::Solvent(least)),
        }
    }

    /// What the logarithm of a factor may be off by, where that factor is 1. For a smaller one it is more in proportion.
    #[inline]
    fn growth_error(&self, size: f64) -> f64 {
        LOGARITHM_ERROR + 0.01 * size * (1.1 * self.error[0] + 2.0 * self.error[1]) + self.error[1] * 0.01
    }

    /// `None` unless each figure is surely within the gate of the host's. These are the other figures of the same account.
    pub fn marks(
        &self,
        equity: &layout::Equity,
        of: &Metrics,
        course: Course,
        [bars, days]: [usize; 2],
    ) -> Option<MarkedFigures> {
        let exposure = f64::from(equity.held_closes) / bars as f64;
        let Solvency::Solvent(least) = self.solvency(equity.worst, course.stake.size)? else {
            return Some(MarkedFigures::ruined(exposure));
        };
        let [rises, falls, rising_squares, falling_squares] =
            [equity.rises, equity.falls, equity.rising_squares, equity.falling_squares].map(from_float);
        let days = Days {
            count: days as f64,
            sum: rises - falls,
            squares: rising_squares + falling_squares,
            falling_squares,
        };
        let (trades, each) = (of.trades as f64, self.growth_error(course.stake.size) / least);
        // At worst, all the trades fall on one day.
        let error = (trades / days.count.sqrt() + 2.0) * each * (1.0 + rising_squares.sqrt().min(7.0))
            + CHANGE_ERROR[0]
            + CHANGE_ERROR[1] * (days.squares / days.count).sqrt();
        let drawdown_pct = 0.0 - return_pct(-from_wide(equity.drawdown) as f64 * 2f64.powi(-LOGARITHM_BITS));
        let ratios = days.sure_ratios(course.years, error)?;
        let (marks, fall_error) =
            (MarkedFigures { exposure, drawdown_pct, ratios }, 100.0 * (trades + 2.0) * each);
        let is_calmar_sure =
            of.with_marks(marks).calmar.filter(|calmar| calmar.is_finite()).is_none_or(|calmar| {
                let growth_error = trades * (each + self.growth_steps[0])
                    + self.merges(trades, course) * self.growth_steps[1];
                let rate_error = (100.0 + calmar * drawdown_pct) * growth_error / course.years;
                2.0 * (rate_error + calmar.abs() * fall_error) / drawdown_pct
                    < calmar.hypot(1.0) * tolerance(calmar.asinh())
            });
        (equity.unsure == 0 && 2.0 * fall_error < GATE_PNL && is_calmar_sure).then_some(marks)
    }

    /// The logarithm of the last equity, and the closed-trade drawdown. `None` unless the figures that follow are sure.
    #[inline]
    fn growth(&self, stats: &layout::Stats, course: Course, [lost, merges]: [f64; 2]) -> Option<[f64; 2]> {
        let (size, count, [fine_step, step]) =
            (course.stake.size, f64::from(stats.trades), self.growth_steps);
        let Solvency::Solvent(least) = self.solvency(stats.worst, size)? else {
            return Some([f64::NEG_INFINITY, 100.0]);
        };
        // Each factor under a half has lost half the stake.
        let steepness = (count / least).min(2.0 * count + 0.02 * size * lost / least);
        let error = 100.0 * (steepness * self.growth_error(size) + count * fine_step + merges * step);
        let growth = from_wide(stats.growth) as f64 * step
            + factor(0.01 * course.open_size, course.open_pct.unwrap_or(0.0)).ln();
        let is_rate_sure =
            course.years.is_nan() || 2.0 * error < course.years * tolerance(100.0 * growth / course.years);
        (2.0 * error < GATE_PNL && is_rate_sure)
            .then(|| [growth, 0.0 - return_pct(-from_wide(stats.drawdown) as f64 * step)])
    }

    /// `None` unless each figure is surely within the gate of the host's.
    pub fn figures(&self, stats: &layout::Stats, course: Course) -> Option<Metrics> {
        let ([fine_step, step], fee) = (self.steps, course.stake.fee);
        let value = |sum: Wide| from_wide(sum) as f64 * step;
        let (count, pnl_pct, won, lost) =
            (f64::from(stats.trades), value(stats.pnl), value(stats.won), value(stats.lost));
        let gross = pnl_pct + fee * count;
        let unit = 2f64.powi(32) * step * step;
        let squares = (from_wide(stats.large_squares) as f64 * 2f64.powi(32)
            + from_wide(stats.small_squares) as f64)
            * unit;

        let merges = self.merges(count, course);
        let sum_error = count * (self.error[0] + self.error[1])
            + self.error[1] * (won + lost + fee.abs() * count) * 0.01
            + merges * step;
        let is_factor_sure =
            lost == 0.0 || (sum_error + DECISIVE) * (1.0 + won / lost) < lost * tolerance(won / lost) / 2.0;

        let (scatter, share) = (squares - gross * gross / count, 1.0 / count);
        let (size, count_root) = (squares.sqrt(), count.sqrt());
        let trade_error = self.error[0] + self.error[1] * (1.0 + size * 0.01);
        let dropped = count * 2f64.powi(50) * fine_step * fine_step
            + 4.0 * size * count_root * fine_step
            + merges * (2.0 * unit + 2.0 * gross.abs() * share * step);
        let scatter_error = 2.0 * (scatter.abs() * count).sqrt() * trade_error
            + count * trade_error * trade_error
            + dropped
            + (8.0 + count_root) * f64::EPSILON * squares;
        let sharpe_at = |scatter: f64| Scatter { count, mean: pnl_pct * share, scatter }.of_trades(squares);
        // The host's scatter lies between these, and the larger it is, the more surely it gives a ratio.
        let (sharpe, is_sharpe_sure) = match sharpe_at(scatter - scatter_error) {
            None => (None, sharpe_at(scatter + scatter_error).is_none()),
            Some(_) => {
                let inverse = ((count - 1.0) / scatter).sqrt();
                let sharpe = pnl_pct * share * inverse;
                let error = sharpe.abs() * scatter_error / scatter + sum_error * share * inverse;
                (Some(sharpe), error < tolerance(sharpe) / 2.0)
            }
        };

        let [growth, max_drawdown_pct] = self.growth(stats, course, [lost, merges])?;
        (stats.unsure == 0 && 2.0 * sum_error < GATE_PNL && is_factor_sure && is_sharpe_sure).then(|| {
            Metrics {
                trades: stats.trades.into(),
                pnl_pct,
                gross_pct: gross,
                win_rate: (count > 0.0).then(|| f64::from(stats.wins) / count),
                profit_factor: (lost > 0.0).then(|| won / lost),
                max_drawdown_pct,
                sharpe,
                open_pct: course.open_pct,
                ..Metrics::NO_TRADE
            }
            .with_return(growth, course.years)
        })
    }
}
