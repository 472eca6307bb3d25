//! A grid laid over a series.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use std::time::Instant;

use rayon::prelude::*;

use super::family::{Family, Standing, families};
use super::operands::Operands;
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::graph::{Sources, Starts, amount_rows};
use crate::ledger::{ExitRules, ExitTable, Prices, Stake, Terms};

use crate::limits::MAX_EXIT_ROW_BYTES;
use crate::market::{Candles, FLAT, LineValues, POSITION, Series, Signals, Timing};
use crate::setting::setting;
use crate::strategy::{Circuit, Clause, Combo, Comparison, Fill, Grid, Indicator, Line, Stop, Stops};

const MOST_TABLE_BYTES: usize = 2 << 30;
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
    lines: Vec<Line>,
    from_bar: usize,
    /// The lag, the fee and the stops, where all combos have the same.
    common_terms: Option<(usize, Stake, Stops)>,

    /// For each kind of stop and each of its values, and the seconds that they took.
    exit_tables: OnceLock<([Vec<Option<ExitTable>>; 3], f64)>,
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
        let exit_rules = grid.books_singly().then(|| exit_rules(&sources)).transpose()?;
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

    fn warm_combos(&self, has_every_line: bool) -> Vec<usize> {
        let warms_up =
            |&combo: &usize| self.first_bar(combo).saturating_add(self.grid.combo(combo).lag()) < self.bars();
        match has_every_line && self.latest_fill() < self.bars() {
            true => (0..self.grid.combos()).collect(),
            false => (0..self.grid.combos()).into_par_iter().filter(warms_up).collect(),
        }
    }

    /// No combo whose lines have enough candles has its first fill after this bar.
    fn latest_fill(&self) -> usize {
        self.all_starts()
            .fold(self.from_bar, usize::max)
            .saturating_add(self.longest_delay())
            .saturating_add(2)
    }

    /// The first bar of each line and of each row of an expression.
    fn all_starts(&self) -> impl Iterator<Item = usize> {
        let of_rules =
            self.starts.iter().flat_map(|starts| starts.bars.iter().flatten()).map(|&bar| bar as usize);
        let of_exits = self.exit_rules.iter().flat_map(|rules| rules.rows.iter().flatten()).map(|row| row.1);
        self.lines.iter().map(|&line| self.line_defined(line).start).chain(of_rules).chain(of_exits)
    }

    fn longest_delay(&self) -> usize {
        self.grid.delays().iter().copied().fold(0.0, f64::max) as usize
    }

    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    fn too_short(&self) -> Error {
        if !self.starts.is_empty() || self.grid.amounts().iter().any(Option::is_some) {
            return Error::input(format!(
                "the series is too short for any combo to warm up: none has a value for all its expressions, and then \
                 a bar to fill at, within {} bars; use more bars, shorter lengths or a finer timeframe",
                self.bars()
            ));
        }
        let shortfall =
            |line: &Line| line.indicator.window().saturating_sub(self.candles(line.timeframe).count());
        let neediest = |combo: Combo| {
            let lines =
                self.comparisons(combo).flat_map(|comparison| comparison.sides().map(|side| side.line));
            lines.max_by_key(|line| (shortfall(line), line.indicator.window())).expect("a rule has a line")
        };
        let combos = (0..self.grid.combos()).map(|combo| self.grid.combo(combo));
        let combo = combos.min_by_key(|&combo| shortfall(&neediest(combo))).expect("a grid has a combo");
        let (line, text) = (neediest(combo), self.grid.text());
        let mut then =
            text.from.as_ref().map(|_| format!(" and a bar from {} on", setting("from"))).unwrap_or_default();
        if combo.lag() > 0 {
            let at_open = usize::from(text.fill == Fill::NextOpen);
            then += &format!(" and then a {} of {} bars", setting("delay"), combo.lag() - at_open);
            then += if at_open == 1 { " and an open to fill at" } else { "" };
        }
        Error::input(format!(
            "the series is too short for any combo to warm up: even ({}) needs {} candles{then}, \
             and the series has {}; use more bars, shorter lengths or a finer timeframe",
            combo.describe(),
            line.indicator.window(),
            self.candles(line.timeframe).count(),
        ))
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

    /// The bar from which all its lines are defined and traded, if one must be run from the start of the series.
    pub fn recurrences_start(&self) -> Option<usize> {
        let recurs = !self.starts.is_empty() || self.lines.iter().any(|line| line.indicator.is_recursive());
        let settled = self.starts.iter().map(|starts| starts.settled);
        recurs.then(|| {
            self.all_starts().chain(settled).filter(|&bar| bar < self.bars()).fold(self.from_bar, usize::max)
        })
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

    fn set_stops(&self) -> impl Iterator<Item = Stop> {
        let values =
            |stop| self.grid.stop_values(stop).iter().filter(|value| value.is_finite()).map(move |_| stop);
        Stop::ALL.into_iter().filter(|_| self.exit_rules.is_none()).flat_map(values)
    }

    /// How many exit tables it has.
    pub fn stop_values(&self) -> usize {
        self.set_stops().count()
    }

    /// The host's, for each kind of stop and each of its values. They are built by the first call, which must not come from
    /// parallel work. `None` where they would take too much memory.
    pub fn exit_tables(&self) -> Option<&[Vec<Option<ExitTable>>; 3]> {
        let bytes: usize = self.set_stops().map(|stop| ExitTable::bytes(&self.prices, stop)).sum();
        let tables = |stop| {
            let table =
                |&percent: &f64| percent.is_finite().then(|| ExitTable::new(&self.prices, stop, percent));
            self.grid.stop_values(stop).par_iter().map(table).collect()
        };
        let start = Instant::now();
        let build = || (Stop::ALL.map(tables), start.elapsed().as_secs_f64());
        (bytes <= MOST_TABLE_BYTES).then(|| &self.exit_tables.get_or_init(build).0)
    }

    /// Zero until they are built.
    pub fn exit_table_seconds(&self) -> f64 {
        self.exit_tables.get().map_or(0.0, |built| built.1)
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

fn exit_rules<'a>(sources: &Sources<'a>) -> Result<ExitRules<'a>> {
    let (grid, closes) = (sources.grid, sources.series.closes());
    let rows: usize = grid.amounts().iter().flatten().map(|amount| amount.row.variants).sum();
    if rows > MAX_EXIT_ROW_BYTES / size_of_val(closes) {
        return Err(Error::input(format!(
            "the stops and the size have {rows} different expressions, and the limit for {} bars is {}; use fewer \
             lengths in them. The multiples of a stop, as in k=1..3*atr(14), count as one",
            closes.len(),
            MAX_EXIT_ROW_BYTES / size_of_val(closes)
        )));
    }
    let rows = grid
        .amounts()
        .each_ref()
        .map(|it| it.as_ref().map_or_else(Vec::new, |it| amount_rows(sources, &it.row)));
    Ok(ExitRules::new(grid, rows, closes))
}
