//! A grid laid over a series.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::family::{Family, Standing, families};
use super::operands::Operands;
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::graph::{Sources, Starts};
use crate::ledger::{ExitRules, ExitTable, Prices, Stake, Terms};
use crate::market::{Candles, FLAT, LineValues, POSITION, Series, Signals, Timing};
use crate::setting::setting;
use crate::strategy::{Circuit, Clause, Combo, Comparison, Fill, Grid, Indicator, Line, Stop, Stops};

/// Building one table costs about as much as finding this many signals' exits bar by bar.
const SIGNALS_PER_TABLE: usize = 128;

pub struct Workload<'a> {
    pub series: &'a Series,
    pub grid: &'a Grid,
    pub circuit: Circuit,
    pub prices: Prices<'a>,
    /// The combos that warm up. The rest have no result.
    pub warm: Vec<usize>,
    pub families: Vec<Family>,
    pub cancel: Cancel,
    /// Whether the host would spend less on exit tables than they save it.
    pub exit_tables_pay: bool,
    /// For each clause.
    pub(super) standings: Vec<Standing>,
    operands: OnceLock<Operands>,
    pub sources: Sources<'a>,
    /// For each of the grid's inequalities.
    pub starts: Vec<Starts>,
    /// Where its trades are booked singly.
    pub exit_rules: Option<ExitRules<'a>>,
    /// The distinct lines that have enough candles, in order. Expressions are not among them.
    pub(super) lines: Vec<Line>,
    from_bar: usize,
    /// The lag, the fee and the stops, where all combos have the same.
    common_terms: Option<(usize, Stake, Stops)>,

    /// For each kind of stop and each of its values, and the seconds that they took.
    pub(super) exit_tables: OnceLock<([Vec<Option<ExitTable>>; 3], f64)>,
}

impl<'a> Workload<'a> {
    /// The series as [`Self::new`] must be given it: cut, and with the signals of any function that the grid has.
    pub fn clip(series: &'a Series, grid: &Grid) -> Result<Cow<'a, Series>> {
        grid.signalled(Self::cut(series, grid)?)
    }

    /// The series without the bars after the grid's period.
    pub fn cut(series: &'a Series, grid: &Grid) -> Result<Cow<'a, Series>> {
        let bars = grid.period().bars(series)?;
        Ok(if bars == series.bars() { Cow::Borrowed(series) } else { Cow::Owned(series.first_bars(bars)) })
    }

    /// The columns that the rules name, and that cannot be worked out again for shuffled prices.
    pub fn outside_columns(series: &Series, grid: &Grid) -> Vec<String> {
        let named = grid.rule_columns().iter().filter(|column| column.member == 0).map(|column| &column.name);
        let is_made =
            |name: &str| grid.books_signals() && (name == FLAT || name == POSITION && grid.has_function());
        named
            .filter(|name| {
                !is_made(name) && !series.is_own_price(name) && series.family_member(name, 0).is_some()
            })
            .cloned()
            .collect()
    }

    /// Fails where the series lacks what the grid needs, or no combo warms up.
    pub fn new(series: &'a Series, grid: &'a Grid) -> Result<Self> {
        Self::booked_on(series, series, grid)
    }

    /// The same, with the positions that the rules want on `series` filled at other prices, which have the same times.
    pub fn booked_on(series: &'a Series, prices: &'a Series, grid: &'a Grid) -> Result<Self> {
        let from_bar = grid.period().first_bar(series)?;
        let needs_times = grid.timeframes().iter().find(|timeframe| timeframe.own_span().is_some());
        if let Some(timeframe) = needs_times.filter(|_| series.local().timing == Timing::Unknown) {
            return Err(Error::input(format!(
                "{} has no times, which the timeframe {} needs; give a multiple such as 5x, or the bars' spacing with {}",
                series.name(),
                timeframe.text(),
                setting("interval")
            )));
        }
        let sources = Sources::new(series, grid)?;
        let circuit = Circuit::new(grid, &|column| sources.has_gaps(column));
        let (families, standings) = families(grid, &circuit.clauses);
        let starts = grid.inequalities().iter().map(|inequality| Starts::new(&sources, inequality)).collect();
        let exit_rules = grid.books_singly().then(|| Self::exit_rules_of(&sources)).transpose()?;
        let of_lines = circuit.clauses.iter().filter(|clause| clause.inequality().is_none());
        let terms = of_lines.flat_map(|&clause| clause.sides().map(|term| (clause, term)));
        let mut lines: Vec<Line> = terms.flat_map(|(clause, term)| grid.lines_of(clause, term)).collect();
        let has_candles = |line: &Line| line.indicator.window() <= sources.candles[line.timeframe].count();
        let has_every_line = lines.iter().all(has_candles);
        lines.retain(has_candles);
        lines.sort_unstable();
        lines.dedup();
        let mut workload = Self {
            series,
            grid,
            circuit,
            prices: Prices::new(prices, grid.text().fill, grid.tests_intrabar())?,
            warm: Vec::new(),
            families,
            cancel: Cancel::default(),
            exit_tables_pay: false,
            standings,
            operands: OnceLock::new(),
            sources,
            starts,
            exit_rules,
            lines,
            from_bar,
            common_terms: (grid.combos_per_signal() == 1).then(|| own_terms(grid.combo(0))),

            exit_tables: OnceLock::new(),
        };
        workload.warm = workload.warm_combos(has_every_line);
        if grid.period().starts_warm {
            let first_bars = workload.warm.par_iter().map(|&combo| workload.first_bar(combo));
            workload.from_bar = first_bars.max().unwrap_or(0);
            workload.warm = workload.warm_combos(has_every_line);
        }
        let signals = workload.warm.len() / grid.combos_per_signal();
        workload.exit_tables_pay = workload.exit_rules.is_none()
            && (1..=signals / SIGNALS_PER_TABLE).contains(&workload.stop_values());
        if workload.warm.is_empty() { Err(workload.too_short()) } else { Ok(workload) }
    }

    pub(super) fn longest_delay(&self) -> usize {
        self.grid.delays().iter().copied().fold(0.0, f64::max) as usize
    }

    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    pub fn bars(&self) -> usize {
        self.series.bars()
    }

    /// A signal before this bar is filled within the series, whatever its delay.
    pub fn bar_range_limit(&self) -> usize {
        self.bars().saturating_sub(self.longest_delay()).saturating_sub(1)
    }

    pub fn candles(&self, timeframe: usize) -> &Candles<'a> {
        &self.sources.candles[timeframe]
    }

    pub fn all_candles(&self) -> &[Candles<'a>] {
        &self.sources.candles
    }

    pub fn column(&self, column: usize) -> &LineValues {
        &self.sources.columns[column].values
    }

    /// Where it books a caller's own, in place of rules.
    pub fn signals(&self) -> Option<&'a Signals> {
        self.series.signals.as_ref().filter(|_| self.grid.books_signals())
    }

    /// The distinct lines that have enough candles on a timeframe.
    pub fn lines(&self, timeframe: usize) -> &[Line] {
        let before = |timeframe| self.lines.partition_point(|line| line.timeframe < timeframe);
        &self.lines[before(timeframe)..before(timeframe + 1)]
    }

    pub(super) fn operands(&self) -> &Operands {
        self.operands.get_or_init(|| Operands::new(self.grid, &self.circuit.clauses, &self.standings))
    }

    pub fn clauses_of(&self, family: usize) -> impl Iterator<Item = Clause> {
        let clauses = self.circuit.clauses.iter().zip(&self.standings);
        clauses.filter(move |(_, standing)| usize::from(standing.family) == family).map(|(&clause, _)| clause)
    }

    /// The one with the most comparisons.
    pub(super) fn largest_clause(&self) -> usize {
        let standing = |clause: &usize| (self.standings[*clause].family, self.standings[*clause].rank);
        (0..self.standings.len()).max_by_key(standing).unwrap_or(0)
    }

    /// The most candles that any line looks over, unless it is a recurrence.
    pub fn reach(&self, timeframe: usize) -> usize {
        let indicators = self.lines(timeframe).iter().map(|line| line.indicator);
        indicators.filter(|it| !it.is_recursive()).map(Indicator::window).max().unwrap_or(1)
    }

    /// A combo's comparison for each clause.
    pub fn comparisons(&self, combo: Combo) -> impl Iterator<Item = Comparison> {
        self.circuit.clauses.iter().map(move |clause| combo.comparison(clause))
    }

    /// Empty if the line is never defined.
    #[inline]
    pub fn line_defined(&self, line: Line) -> Range<usize> {
        let (candles, window) = (self.candles(line.timeframe), line.indicator.window());
        let first = match line.indicator {
            Indicator::Column(column) => self.sources.columns[column].start,
            Indicator::Expression(it) => {
                self.starts[usize::from(it.inequality)].bars[usize::from(it.side)][it.index as usize] as usize
            }
            _ if window <= candles.count() => candles.bars_of(window - 1).start,
            _ => self.bars(),
        };
        first..self.bars()
    }

    /// The bars at which both sides are defined.
    #[inline]
    pub fn defined(&self, comparison: Comparison) -> Range<usize> {
        self.line_defined(comparison.left.line).start.max(self.line_defined(comparison.right.line).start)
            ..self.bars()
    }

    /// The first bar whose wanted position is acted on.
    pub fn first_bar(&self, combo: usize) -> usize {
        let start = |clause: usize| {
            self.defined(self.grid.combo(combo).comparison(&self.circuit.clauses[clause])).start
        };
        self.circuit.start(start).max(self.earliest_bar_of(combo))
    }

    /// No combo's first bar is before this.
    pub fn earliest_bar(&self) -> usize {
        self.from_bar
    }

    /// Its first bar is not before this, whatever its rules.
    #[inline(always)]
    pub fn earliest_bar_of(&self, combo: usize) -> usize {
        self.exit_rules.as_ref().map_or(0, |rules| rules.start(combo)).max(self.from_bar)
    }

    /// Of a combo that warms up.
    pub fn terms(&self, combo: usize) -> Terms<'_> {
        self.terms_from(combo, self.first_bar(combo))
    }

    /// The same, where the bar from which its rules are defined is known.
    #[inline(always)]
    pub fn terms_from(&self, number: usize, start: usize) -> Terms<'_> {
        let (combo, first_bar) = (self.grid.combo(number), start.max(self.earliest_bar_of(number)));
        let (lag, Stake { fee, size }, stops) = self.common_terms.unwrap_or_else(|| own_terms(combo));
        let tables = self.exit_tables.get().filter(|_| self.exit_tables_pay);
        Terms {
            prices: &self.prices,
            first_bar,
            end: self.bars() - lag,
            lag,
            fee,
            size,
            stops,
            rules: self.exit_rules.as_ref().map(|rules| (rules, number as u32)),
            tables: tables.map(|(tables, _)| {
                Stop::ALL.map(|stop| tables[stop as usize][combo.stop_position(stop)].as_ref())
            }),
        }
    }

    /// Whether a line serves several comparisons.
    pub fn shares_lines(&self) -> bool {
        self.families.iter().any(|family| family.shares)
    }

    /// Whether combos share lines or signals.
    pub fn shares_work(&self) -> bool {
        self.shares_lines() || self.grid.combos_per_signal() > 1
    }

    /// The most by which two combos' delays differ, within the series.
    pub fn lag_span(&self) -> usize {
        let (least, most) =
            crate::statistics::extent(self.grid.delays().iter().map(|delay| delay.min(self.bars() as f64)));
        (most - least) as usize
    }

    /// The fewest bars from a signal to its fill.
    pub fn least_lag(&self) -> usize {
        let least = self.grid.delays().iter().copied().fold(f64::INFINITY, f64::min);
        least as usize + usize::from(self.grid.text().fill == Fill::NextOpen)
    }

    /// How many combos' whole positions may be in memory together.
    pub fn combos_held_at_once(&self) -> usize {
        const HELD_BITS: usize = 1 << 27;
        (HELD_BITS / self.bars()).max(1)
    }
}

fn own_terms(combo: Combo) -> (usize, Stake, Stops) {
    (combo.lag(), Stake { fee: combo.fee(), size: combo.size() }, combo.stops())
}
