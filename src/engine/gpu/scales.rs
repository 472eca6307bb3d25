//! The powers of two by which prices and gains are multiplied on the device. `docs/numerics.md` derives them.

use super::formulation::Formulation;
use super::kernel::Format;
use super::layout::{self, Wide, from_wide, wide};
use crate::engine::bound;
use crate::engine::fp64::Frame;
use crate::engine::simd::peak;
use crate::ledger::{DECISIVE, GATE_PNL, Metrics, Scatter, tolerance};
use crate::plan::{MOST_CHUNK_BARS, Workload};
use crate::statistics::{extent, larger};

/// Differences stored in f16 are scaled to this many bits, just inside its range.
const F16_EXPONENT: i32 = 15;
const WIDE_EXPONENT: i32 = 62;
/// With fewer bits after the point, a gain could not be told from the edge of a win.
const LEAST_GAIN_BITS: i32 = 36;

#[derive(Clone, Copy)]
pub struct Scales {
    /// For rows, and for prices as 64-bit integers.
    pub real: f64,
    pub wide: f64,
    /// `None` where the prices range too widely for the device to book.
    pub gains: Option<GainUnits>,
}

impl Scales {
    pub fn new(workload: &Workload, frames: &[Frame], formulation: Formulation) -> Self {
        let prices = &workload.prices;
        let all = [prices.closes, prices.fills].into_iter().chain(prices.ranges.into_iter().flatten());
        let (low, high) = extent(all.flat_map(|prices| <[f64; 2]>::from(extent(prices.iter().copied()))));
        // In a test for luck, the rules may see other closes than those that are traded.
        let highest_close = peak(workload.series.closes());
        let largest_move = || {
            frames.iter().map(|frame| frame.differences.largest(0..frame.candles.count())).fold(0.0, f64::max)
        };
        let real = match (formulation.format() == Format::F16).then(largest_move) {
            Some(difference) if difference > 0.0 => bound::scale(difference, F16_EXPONENT),
            _ => bound::scale(highest_close, bound::PRICE_EXPONENT),
        };
        let wide = bound::scale(high.max(highest_close), WIDE_EXPONENT);
        Self { real, wide, gains: GainUnits::new(workload, low, high, wide) }
    }

    pub fn wide_price(&self, price: f64) -> Wide {
        wide((price * self.wide) as i64)
    }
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
}

impl GainUnits {
    fn new(workload: &Workload, low: f64, high: f64, price_scale: f64) -> Option<Self> {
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
        let whole = percent * (travel + high) + fee * (workload.bars() + 1) as f64;
        let chunk = percent * high + fee + MOST_CHUNK_BARS as f64 * (percent * largest + fee);
        let bits_for = |size: f64| 61 - size.log2().ceil() as i32;
        // The reciprocals must fit in 64 bits.
        let reciprocal_bits = (low * price_scale / 101.0).log2().floor() as i32;
        let fine = bits_for(chunk.min(whole)).min(reciprocal_bits).min(bits_for(whole) + 15);
        let coarse = fine.min(bits_for(whole));
        let error = [10.0 / 2f64.powi(fine), 100.0 * (3.0 * f64::EPSILON + 3.0 / (low * price_scale))];
        (fine >= LEAST_GAIN_BITS).then(|| Self {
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

    /// `None` unless each figure is surely within the gate of the host's. It was merged from this many chunks.
    pub fn figures(&self, stats: &layout::Stats, fee: f64, chunks: usize) -> Option<Metrics> {
        let [fine_step, step] = self.steps;
        let value = |sum: Wide| from_wide(sum) as f64 * step;
        let (count, pnl_pct, won, lost) =
            (f64::from(stats.trades), value(stats.equity), value(stats.won), value(stats.lost));
        let gross = pnl_pct + fee * count;
        let unit = 2f64.powi(32) * step * step;
        let squares = (from_wide(stats.large_squares) as f64 * 2f64.powi(32)
            + from_wide(stats.small_squares) as f64)
            * unit;

        // Each chunk is merged with up to two trades before it, and each merge drops the bits of the finer unit.
        let merges = if self.fine > self.coarse { (3.0 * chunks as f64 + 1.0).min(count) } else { 0.0 };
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

        (stats.unsure == 0 && 2.0 * sum_error < GATE_PNL && is_factor_sure && is_sharpe_sure).then(|| {
            Metrics {
                trades: stats.trades.into(),
                pnl_pct,
                gross_pct: gross,
                win_rate: (count > 0.0).then(|| f64::from(stats.wins) / count),
                profit_factor: (lost > 0.0).then(|| won / lost),
                max_drawdown_pct: value(stats.drawdown),
                sharpe,
                open_pct: None,
                exposure: None,
                equity_drawdown_pct: None,
                annual_sharpe: None,
            }
        })
    }
}
