//! A seeded generator of whole jobs. A new feature of rules, fills or searches gets a place here.

use super::scenarios::{STYLES, Style, closes, pick};
use super::writer::RuleWriter;
use crate::GridBuilder;
use crate::ledger::{Metric, Ranking};
use crate::market::Series;
use crate::market::random::Random;
use crate::market::time::{DAY, MINUTE};
use crate::strategy::{AfterStop, Fill, Grid, Side, StopTest};

const MOST_COMBOS: usize = 48;

pub struct Job {
    pub style: Style,
    pub series: Series,
    pub grid: Grid,
    /// Their count, and whether they are anchored.
    pub folds: Option<(usize, bool)>,
    pub ranking: Ranking,
    /// As [`RuleWriter::is_delicate`].
    pub is_delicate: bool,
}

fn one_in(count: usize, random: &mut Random) -> bool {
    random.below(count) == 0
}

impl Job {
    pub fn new(seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let style = pick(&[&STYLES[..], &STYLES[..3]].concat(), random);
        let series = series(style, random);
        let writes_trees = seed % 2 == 1;
        let (grid, is_delicate) = std::iter::repeat_with(|| grid(&series, writes_trees, random))
            .flatten()
            .find(|(grid, _)| grid.combos() <= MOST_COMBOS)
            .unwrap();
        let sort = pick(
            &Metric::ALL.map(|metric| if metric == Metric::OpenPct { Metric::ReturnPct } else { metric }),
            random,
        );
        let ranking = Ranking { sort, min_trades: pick(&[0, 1, 5], random), plateau: one_in(4, random) };
        let folds = one_in(3, random).then(|| (1 + random.below(6), one_in(2, random)));
        Self { style, series, grid, folds, ranking, is_delicate }
    }
}

/// Sizes either side of the kernels' words, strips and chunks, with gaps in time and in a column.
fn series(style: Style, random: &mut Random) -> Series {
    let bars = pick(
        &[3, 31, 63, 64, 65, 129, 700, 1025, 1535, 1537, 2500, 4097, 7681, 8193, 12_289, 16_385],
        random,
    );
    // Before the epoch, or before the clocks changed on 2024-03-10 in New York and on 2024-04-07 in Sydney.
    let mut minute = pick(&[0, 19_792, 19_820], random) * DAY / MINUTE - random.below(5000) as i64;
    let time = |_| {
        minute += if one_in(50, random) { 1 + random.below(400) as i64 } else { 1 };
        minute * MINUTE
    };
    let times = (0..bars).map(time).collect();
    let mut series = Series::new("job", times, closes(style, bars, random)).unwrap();
    if one_in(2, random) {
        let zone = pick(&["America/New_York", "Australia/Sydney", "+05:30"], random);
        series = series
            .with_zone(zone)
            .unwrap()
            .with_day_start(pick(&["00:00", "09:15", "17:00"], random))
            .unwrap();
    }
    with_columns(series, random)
}

pub fn with_columns(series: Series, random: &mut Random) -> Series {
    let closes = series.closes().to_vec();
    let bars = 0..closes.len();
    let opens: Vec<f64> = bars
        .clone()
        .map(|bar| closes[bar.saturating_sub(1)] * pick(&[1.0, 1.0, 1.001, 0.998], random))
        .collect();
    let mut extreme = |sign: f64| -> Vec<f64> {
        let furthest = |bar: usize| sign * (sign * opens[bar]).max(sign * closes[bar]);
        bars.clone().map(|bar| furthest(bar) * (1.0 + sign * pick(&[0.0, 0.0005, 0.002], random))).collect()
    };
    let (highs, lows) = (extreme(1.0), extreme(-1.0));
    let volume = bars
        .map(|bar| if bar == 0 || bar > 2 && one_in(30, random) { f64::NAN } else { random.below(4) as f64 })
        .collect();
    let columns = [("open", opens), ("high", highs), ("low", lows), ("volume", volume)];
    columns.into_iter().fold(series, |series, (name, values)| series.with_column(name, values).unwrap())
}

/// `None` where a rule names an axis twice, or is past a limit.
fn grid(series: &Series, writes_trees: bool, random: &mut Random) -> Option<(Grid, bool)> {
    let mut writer = RuleWriter { random, has_span: false, writes_trees, is_delicate: false };
    let mut builder = match writer.random.below(10) {
        0 if writes_trees && series.bars() > 2000 => {
            Grid::builder().long_when(pick(&LONG_TREES, writer.random))
        }
        0..=2 if writes_trees => Grid::builder().long_when(&writer.rule(0)),
        0 if series.bars() > 2000 => Grid::builder().long_when(pick(&LONG_RULES, writer.random)),
        0..=2 => Grid::builder().long_when(pick(&PLAIN_RULES, writer.random)),
        3..=6 => Grid::builder().long_when(&writer.rule(2)),
        7 => Grid::builder().short_when(&writer.rule(2)),
        _ => Grid::builder().long_when(&writer.rule(1)).short_when(&writer.rule(1)),
    };
    let RuleWriter { has_span, is_delicate, .. } = writer;
    if has_span && one_in(3, random) {
        builder = builder.keep_where("span != 3");
    }
    let lengths = format!("2,{},{}", 1 + random.below(20), 21 + random.below(48));
    builder = builder.lengths(&lengths).timeframes(pick(
        &["1x", "1x", "1x", "1x,2x", "7m,1h,1x", "45x,1x", "1d,1x", "30d,3x", "1m,1x", "1w,4h", "1mo,1x"],
        random,
    ));
    builder = builder.side(pick(&[Side::Both, Side::Both, Side::Long, Side::Short], random));
    builder = builder
        .fill(pick(&[Fill::Close, Fill::NextOpen], random))
        .stops(pick(&[StopTest::Close, StopTest::Intrabar], random));
    builder = builder
        .delays(pick(&["0", "0", "0", "1", "0,2", "70,1"], random))
        .fees(pick(&["0.09", "0.09", "0", "-0.01,0.1"], random))
        .sizes(pick(&["1", "1", "1", "0.25", "0.5,3", "100"], random));
    // A wick of 0.2% beyond an entry at the open is an exact touch of that stop.
    if one_in(2, random) {
        for set in [
            crate::GridBuilder::stop_loss,
            crate::GridBuilder::take_profit,
            crate::GridBuilder::trailing_stop,
        ] {
            builder = if one_in(2, random) {
                set(builder, pick(&["0.1", "0.2", "1", "none,0.3", "150"], random))
            } else {
                builder
            };
        }
    }
    if one_in(3, random) {
        builder = match random.below(6) {
            0 => builder.max_hold(pick(&["1", "none,5", "700"], random)),
            1 => {
                builder.sizes(pick(&["min(2, 0.001*close/atr(7))", "volume - 1", "{0.5,30}*volume"], random))
            }
            2 => builder
                .stop_loss(pick(&["k=1,3*atr(5)", "close - lowest(low, 3,9)", "0.001*close/volume"], random)),
            3 => builder.trailing_stop(pick(&["atr(n)*4", "0.002*close*volume"], random)).max_hold("40"),
            4 => builder.take_profit(pick(&["2*stdev(20)@5m", "0.002*close", "20*close"], random)),
            _ => builder,
        };
        builder = builder.after_stop(pick(&[AfterStop::Flat, AfterStop::Reenter], random));
    }
    if one_in(5, random) {
        // A date, a local time, or an instant.
        let kept = pick(&[10, 19, 25], random);
        let time = |bar: usize| series.time_text(bar).chars().take(kept).collect::<String>();
        let from = if one_in(4, random) { "warm".into() } else { time(random.below(series.bars() / 2)) };
        let to = time(series.bars() - 1 - random.below(series.bars() / 3));
        // A day that starts after midnight, or a repeated hour, may leave no bar between the two.
        let bounded = builder.clone().from(&from).to(&to);
        if bounded.clone().build().is_ok_and(|grid| grid.period().bars(series).is_ok()) {
            builder = bounded;
        }
    }
    let is_expected =
        |error: &crate::Error| ["limit", "already has"].iter().any(|it| error.message().contains(it));
    builder
        .build()
        .map(|grid| (grid, is_delicate))
        .map_err(|error| assert!(is_expected(&error), "{error}"))
        .ok()
}

const PLAIN_RULES: [&str; 10] = [
    "hma(n) < hma3(n)",
    "hma(n) < hma3(n)",
    "hma3(n) < wma(n)",
    "hma3(n) > hma3(2,7)",
    "sma(n) > sma(n)",
    "sma(1,2,3,9,10) > sma(1,2,9,10,30)",
    "ema(n) > wma(1,5,12)",
    "ema(n) < ema(3)",
    "alma(n) < hma(n)",
    "alma(1,9) < sma(n)",
];

const LONG_TREES: [&str; 4] = [
    "close > sma(high, 700,1025) + 0.5*stdev(999)",
    "macd(f={300,400,500,600}, s={700,800,900}) > macd_signal(f, s, 9)",
    "close > highest(high, 1100) until close < lowest(low, 513)[300]",
    "alma(volume, 600) < hma(volume, 300)",
];

const LONG_RULES: [&str; 6] = [
    "sma(700,701,1500) > sma(700,701,1500)",
    "wma(999,1000) < sma(666,667)",
    "ema(800,801) > ema(800,802)",
    "close > highest(300,1100) until close < lowest(1025)",
    "zscore(1200) < -1 until rsi(900) > 50",
    "alma(600) < hma(300)",
];

type Setter = fn(GridBuilder, &str) -> GridBuilder;

impl Job {
    /// With random signals in place of its rules. `None` where its stops name one of the rules' axes.
    pub fn with_signals(mut self, seed: u64) -> Option<Self> {
        let (mut random, text, bars) = (Random::new(seed), self.grid.text().clone(), self.series.bars());
        let (mut signals, members) = (crate::Signals::new(bars), 1 + random.below(4));
        for _ in 0..members {
            let (start, run, mut side) = (random.below(bars / 4 + 1), 1 + random.below(90), 0.0);
            let side_at = |bar: usize| {
                side = if random.below(run) == 0 { random.below(3) as f64 - 1.0 } else { side };
                if bar < start { f64::NAN } else { side }
            };
            signals.push("sides", &Vec::from_iter((0..bars).map(side_at))).unwrap();
        }
        let kind = [crate::SignalKind::Positions, crate::SignalKind::Entries][random.below(2)];
        let mut grid = Grid::builder()
            .signals(kind)
            .families(&[("position".into(), (0..members).map(|member| member as f64).collect())])
            .side(text.side)
            .fill(text.fill)
            .stops(text.stops)
            .after_stop(text.after_stop)
            .fee(text.fee)
            .delay(text.delay);
        let settings: [(_, Setter); 8] = [
            (text.stop_loss, GridBuilder::stop_loss),
            (text.take_profit, GridBuilder::take_profit),
            (text.trailing_stop, GridBuilder::trailing_stop),
            (text.max_hold, GridBuilder::max_hold),
            (text.sizes, GridBuilder::sizes),
            (text.delays, GridBuilder::delays),
            (text.from, GridBuilder::from),
            (text.to, GridBuilder::to),
        ];
        for (value, set) in settings {
            grid = value.iter().fold(grid, |grid, value| set(grid, value));
        }
        (self.series.signals, self.grid) = (Some(signals), grid.build().ok()?);
        Some(self)
    }
}
