//! Seeded series that are hard on the engines.

use crate::engine::{Engine, positions};
use crate::ledger::Positions;
use crate::market::Series;
use crate::market::random::Random;
use crate::market::time::MINUTE;
use crate::plan::Workload;
use crate::strategy::{Circuit, Gap, Grid, TIE_BAND};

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
    /// Few distinct prices, and single bars at a ten-thousandth or a millionth of them.
    BadTicks,
    /// A stablecoin's: two prices, with runs of every kind between them.
    TwoTicks,
}

pub const STYLES: [Style; 7] = [
    Style::Walk,
    Style::CoarseTicks,
    Style::FlatRuns,
    Style::Spikes,
    Style::Climb,
    Style::BadTicks,
    Style::TwoTicks,
];

pub fn pick<T: Copy>(items: &[T], random: &mut Random) -> T {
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
            Style::BadTicks if random.below(60) == 0 => level * pick(&[1e-4, 1e-6], random),
            Style::CoarseTicks | Style::BadTicks => level * (smooth * 700.0).round() / 700.0,
            // They alternate while the walk is above its start, and else are drawn.
            Style::TwoTicks => level * [1.0, 1.0001][if walk > 0.0 { bar % 2 } else { random.below(2) }],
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

/// A walk in which many of a gap's values, on candles of `span` bars, lie a twentieth of the tie band to one side
/// of its edge or the other. That is some 25 times fp64's own error, and far below fp32's.
pub fn planted(gap: Gap, span: usize, bars: usize, random: &mut Random) -> Vec<f64> {
    let taps = gap.sides().map(|average| Gap::offset(average).taps());
    let (mut closes, mut finals, mut offsets) = (Vec::new(), vec![30_000.0], [0.0; 2]);
    for bar in 0..bars {
        let (before, is_warm) = (finals[finals.len() - 1], finals.len() > gap.window() + 1);
        // Each side's offset from the close is `lead · own + rest`, where `own` is the close less the last final.
        let [left, right] = [0, 1].map(|side| {
            let (average, (lead, earlier)) = (gap.sides()[side], taps[side].split_last().unwrap());
            if average.is_recursive() && finals.len() > average.window() {
                let kept = 1.0 - 2.0 / (average.window() + 1) as f64;
                return (-kept, kept * offsets[side]);
            }
            let differences = finals.windows(2).rev().map(|pair| pair[1] - pair[0]);
            (*lead, differences.zip(earlier.iter().rev()).map(|(difference, tap)| difference * tap).sum())
        });
        let band = TIE_BAND * pick(&[0.95, 1.05], random);
        let own = (-band * before - (left.1 - right.1)) / (left.0 - right.0 + band);
        // Larger steps would feed on each other, and so would one at the end of every candle.
        let is_planted = is_warm && bar % (span + 1) == 0 && own.abs() < 3.0;
        closes.push(before + if is_planted { own } else { random.normal() });
        if bar % span == span - 1 {
            offsets = [left, right].map(|(lead, rest)| lead * (closes[bar] - before) + rest);
            finals.push(closes[bar]);
        }
    }
    closes
}

/// The gap of a grid's first comparison, whose sides must be averages.
pub fn first_gap(grid: &Grid) -> Gap {
    let clause = Circuit::new(grid, &|_| false).clauses[0];
    let [left, right] =
        grid.combo(0).comparison(&clause).sides().map(|side| side.line.indicator.average().unwrap());
    Gap { left, right }
}

pub fn all_positions(engine: &mut dyn Engine, workload: &Workload) -> Vec<Positions> {
    positions(engine, workload, &workload.warm).unwrap().0
}

#[track_caller]
pub fn assert_same(expected: &[Positions], found: &[Positions], workload: &Workload, case: &str) {
    assert_eq!(expected.len(), found.len());
    for ((expected, found), &combo) in expected.iter().zip(found).zip(&workload.warm) {
        let (rule, combo) = (&workload.grid.text().long_when, workload.grid.combo(combo).describe());
        assert_eq!(
            expected.first_difference(found, &(0..workload.bars())),
            None,
            "{case}: {rule} at {combo}"
        );
    }
}
