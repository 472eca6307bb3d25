//! Seeded series and grids that are hard on the engines.

use super::{Engine, Workload, collect};
use crate::ledger::Directions;
use crate::market::Series;
use crate::market::random::Random;
use crate::market::time::MINUTE;
use crate::strategy::{Gap, Grid, TIE_BAND};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Walk,
    /// Few distinct prices, so exact ties are common.
    CoarseTicks,
    FlatRuns,
    /// Single bars at a thousand times the price.
    Spikes,
    /// From 1e-12 to 1e12 within one series.
    Climb,
}

pub const STYLES: [Style; 5] =
    [Style::Walk, Style::CoarseTicks, Style::FlatRuns, Style::Spikes, Style::Climb];

fn pick<T: Copy>(items: &[T], random: &mut Random) -> T {
    items[random.below(items.len())]
}

pub fn closes(style: Style, bars: usize, random: &mut Random) -> Vec<f64> {
    let (level, mut walk) = (pick(&[1e-12, 1.2, 30_000.0, 1e12], random), 0.0);
    let close = |bar: usize| {
        if style != Style::FlatRuns || random.below(40) == 0 {
            walk += random.normal();
        }
        let smooth = (0.0008 * walk).exp();
        match style {
            Style::CoarseTicks => level * (smooth * 700.0).round() / 700.0,
            Style::Spikes if random.below(300) == 0 => level * smooth * 1000.0,
            Style::Climb => smooth * 10f64.powf(24.0 * bar as f64 / bars as f64 - 12.0),
            _ => level * smooth,
        }
    };
    (0..bars).map(close).collect()
}

pub fn by_the_minute(closes: Vec<f64>) -> Series {
    Series::new("test", (0..closes.len() as i64).map(|bar| bar * MINUTE).collect(), closes).unwrap()
}

/// A walk in which many gaps lie a twentieth of the tie band to one side of its edge or the other.
/// That is some 25 times fp64's own error, and far below fp32's.
pub fn planted(gap: Gap, bars: usize, random: &mut Random) -> Vec<f64> {
    let taps = gap.taps();
    let (lead, earlier) = taps.split_last().unwrap();
    let mut closes = vec![30_000.0];
    for bar in 1..bars {
        let planted = (bar % 2 == 0 && bar > taps.len()).then(|| {
            let differences = closes[bar - taps.len()..].windows(2).map(|pair| pair[1] - pair[0]);
            let rest: f64 = differences.zip(earlier).map(|(difference, tap)| difference * tap).sum();
            let band = TIE_BAND * pick(&[0.95, 1.05], random);
            (-band * closes[bar - 1] - rest) / (lead + band)
        });
        // Larger steps would feed on each other.
        closes.push(
            closes[bar - 1] + planted.filter(|step| step.abs() < 3.0).unwrap_or_else(|| random.normal()),
        );
    }
    closes
}

/// Sizes either side of the kernels' words, tiles and stretches, with gaps in time.
pub fn awkward(seed: u64) -> (Series, Grid) {
    let random = &mut Random::new(seed);
    let bars = pick(&[3, 31, 63, 64, 65, 129, 1535, 1537, 2500, 7681, 8193, 12_289, 24_577], random);
    let mut minute = -(random.below(5000) as i64);
    let time = |_| {
        minute += if random.below(50) == 0 { 1 + random.below(400) as i64 } else { 1 };
        minute * MINUTE
    };
    let times = (0..bars).map(time).collect();
    let series =
        Series::new("test", times, closes(STYLES[seed as usize % STYLES.len()], bars, random)).unwrap();
    let rules = [
        "hma(n) < hma3(n)",
        "hma(n) < hma3(n)",
        "hma3(n) < wma(n)",
        "hma3(n) > hma3(2,7)",
        "sma(n) > sma(n)",
        "sma(1,2,3,9) > sma(1,2,9,30)",
        "ema(n) > wma(1,5,12)",
        "ema(n) < ema(3)",
        "alma(n) < hma(n)",
        "alma(1,9) < sma(n)",
    ];
    let lengths = format!("2,{},{},{}", 1 + random.below(8), 9 + random.below(20), 29 + random.below(40));
    let timeframes = pick(&["1x", "1x", "1x,2x", "1x,7m,1h", "45x,1x"], random);
    (
        series,
        Grid::builder()
            .long_when(pick(&rules, random))
            .lengths(&lengths)
            .timeframes(timeframes)
            .build()
            .unwrap(),
    )
}

pub fn directions(engine: &mut dyn Engine, workload: &Workload) -> Vec<Directions> {
    collect(engine, workload, &workload.signals(&workload.warm)).unwrap().0
}

#[track_caller]
pub fn assert_same(expected: &[Directions], found: &[Directions], workload: &Workload, case: &str) {
    assert_eq!(expected.len(), found.len());
    for ((expected, found), &combo) in expected.iter().zip(found).zip(&workload.warm) {
        let (rule, combo) = (&workload.grid.text().long_when, workload.grid.describe(combo));
        assert_eq!(
            expected.first_difference(found, &(0..workload.bars())),
            None,
            "{case}: {rule} at {combo}"
        );
    }
}
