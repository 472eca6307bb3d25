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
use crate::ledger::{ExitTable, Prices, Stake, Terms};

use crate::market::{Candles, Series, Timing};
use crate::setting::setting;
use crate::strategy::{
    Circuit, Clause, Combo, Comparison, Fill, Grid, Indicator, Line, RuleColumn, Stop, Stops,
};
use crate::text::{best_matches, nearest};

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
    candles: Vec<Candles<'a>>,
    /// Each with its first value's bar.
    columns: Vec<(&'a [f64], usize)>,
    /// The distinct lines that have enough candles, in order.
    lines: Vec<Line>,
    from_bar: usize,
    /// The lag, the fee and the stops, where all combos have the same.
    common_terms: Option<(usize, Stake, Stops)>,

    /// For each kind of stop and each of its values, and the seconds that they took.
    exit_tables: OnceLock<([Vec<Option<ExitTable>>; 3], f64)>,
}

impl<'a> Workload<'a> {
    /// The series without the bars after the grid's period, which is what [`Self::new`] must be given.
    pub fn clip(series: &'a Series, grid: &Grid) -> Result<Cow<'a, Series>> {
        let bars = grid.period().bars(series)?;
        Ok(if bars == series.bars() { Cow::Borrowed(series) } else { Cow::Owned(series.first_bars(bars)) })
    }

    /// The columns that the rules name, and that cannot be worked out again for shuffled prices.
    pub fn outside_columns(series: &Series, grid: &Grid) -> Vec<String> {
        let named = grid.rule_columns().iter().filter(|column| column.member == 0).map(|column| &column.name);
        named.filter(|name| !series.is_own_price(name)).cloned().collect()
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
        let columns = columns(series, grid)?;
        let has_gaps = |first: usize| {
            let members = 1 + grid.rule_columns()[first + 1..].iter().take_while(|it| it.member > 0).count();
            columns[first..][..members]
                .iter()
                .any(|(values, start)| values[*start..].iter().any(|it| it.is_nan()))
        };
        let circuit = Circuit::new(grid.rules(), grid.text().side, &has_gaps);
        let (families, standings) = families(grid, &circuit.clauses);
        let candles: Vec<_> =
            grid.timeframes().par_iter().map(|timeframe| Candles::new(series, timeframe)).collect();
        let terms = circuit.clauses.iter().flat_map(|&clause| clause.sides().map(|term| (clause, term)));
        let mut lines: Vec<Line> = terms.flat_map(|(clause, term)| grid.lines_of(clause, term)).collect();
        let has_candles = |line: &Line| line.indicator.window() <= candles[line.timeframe].count();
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
            candles,
            columns,
            lines,
            from_bar,
            common_terms: (grid.combos_per_signal() == 1).then(|| own_terms(grid.combo(0))),

            exit_tables: OnceLock::new(),
        };
        workload.warm = workload.warm_combos(has_every_line);
        if grid.period().starts_warm {
            let first_bars = workload.warm.par_iter().map(|&combo| workload.first_bar(grid.combo(combo)));
            workload.from_bar = first_bars.max().unwrap_or(0);
            workload.warm = workload.warm_combos(has_every_line);
        }
        let signals = workload.warm.len() / grid.combos_per_signal();
        workload.exit_tables_pay = (1..=signals / SIGNALS_PER_TABLE).contains(&workload.stop_values());
        if workload.warm.is_empty() { Err(workload.too_short()) } else { Ok(workload) }
    }

    fn warm_combos(&self, has_every_line: bool) -> Vec<usize> {
        let warms_up = |&combo: &usize| {
            let combo = self.grid.combo(combo);
            self.first_bar(combo).saturating_add(combo.lag()) < self.bars()
        };
        match has_every_line && self.latest_fill() < self.bars() {
            true => (0..self.grid.combos()).collect(),
            false => (0..self.grid.combos()).into_par_iter().filter(warms_up).collect(),
        }
    }

    /// No combo whose lines have enough candles has its first fill after this bar.
    fn latest_fill(&self) -> usize {
        let starts = self.lines.iter().map(|&line| self.line_defined(line).start);
        starts.fold(self.from_bar, usize::max).saturating_add(self.longest_delay()).saturating_add(1)
    }

    fn longest_delay(&self) -> usize {
        self.grid.delays().iter().copied().fold(0.0, f64::max) as usize
    }

    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    fn too_short(&self) -> Error {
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
        &self.candles[timeframe]
    }

    pub fn all_candles(&self) -> &[Candles<'a>] {
        &self.candles
    }

    pub fn column(&self, column: usize) -> &'a [f64] {
        self.columns[column].0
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

    /// The bar from which all its lines are defined and traded, if one is a recurrence.
    pub fn recurrences_start(&self) -> Option<usize> {
        let starts = self.lines.iter().map(|&line| self.line_defined(line).start);
        self.lines
            .iter()
            .any(|line| line.indicator.is_recursive())
            .then(|| starts.fold(self.from_bar, usize::max))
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
            Indicator::Column(column) => self.columns[column].1,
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
    pub fn first_bar(&self, combo: Combo) -> usize {
        self.comparisons(combo)
            .map(|comparison| self.defined(comparison).start)
            .fold(self.earliest_bar(), usize::max)
    }

    /// No combo's first bar is before this.
    #[inline]
    pub fn earliest_bar(&self) -> usize {
        self.from_bar
    }

    /// Of a combo that warms up.
    pub fn terms(&self, combo: usize) -> Terms<'_> {
        self.terms_from(combo, self.first_bar(self.grid.combo(combo)))
    }

    /// The same, where its [`Self::first_bar`] is known.
    #[inline(always)]
    pub fn terms_from(&self, combo: usize, first_bar: usize) -> Terms<'_> {
        let combo = self.grid.combo(combo);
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

    /// The fewest bars from a signal to its fill.
    pub fn least_lag(&self) -> usize {
        let least = self.grid.delays().iter().copied().fold(f64::INFINITY, f64::min);
        least as usize + usize::from(self.grid.text().fill == Fill::NextOpen)
    }

    fn set_stops(&self) -> impl Iterator<Item = Stop> {
        let values =
            |stop| self.grid.stop_values(stop).iter().filter(|value| value.is_finite()).map(move |_| stop);
        Stop::ALL.into_iter().flat_map(values)
    }

    /// How many exit tables it has.
    pub fn stop_values(&self) -> usize {
        self.set_stops().count()
    }

    /// For each kind of stop and each of its values. They are built by the first call, which must not come from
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

fn columns<'a>(series: &'a Series, grid: &Grid) -> Result<Vec<(&'a [f64], usize)>> {
    let columns = grid.rule_columns().iter().map(|RuleColumn { name, member, place }| {
        let values = series.family_member(name, *member).ok_or_else(|| {
            let known = series.column_names();
            let candidates = known
                .iter()
                .map(String::as_str)
                .chain(["close"])
                .chain(Indicator::names().map(|it| -> &str { it }));
            let remedy = match nearest(name, candidates) {
                Some(meant) if Indicator::named(meant).is_some() => format!("did you mean {meant}(20)?"),
                _ if best_matches(name, known.iter().map(String::as_str)).len() > 1 => {
                    "several have a name like it, so write one as it was given".into()
                }
                Some(meant) if meant.eq_ignore_ascii_case(name) => {
                    "it was not among the columns asked for".into()
                }
                Some(meant) => {
                    format!("did you mean {}?", meant.replace(|c: char| !c.is_alphanumeric(), "_"))
                }
                None if known.is_empty() => "it has only closes".into(),
                None => format!("it has close, {}", known.join(", ")),
            };
            Error::input(place.describe(&format!("{} has no column {name}; {remedy}", series.name())))
        })?;
        // One line of a family that is never defined is as a length that never warms up.
        let is_family = series.family_member(name, 1).is_some();
        let first = values.iter().position(|value| !value.is_nan()).or(is_family.then_some(values.len()));
        Ok((
            values,
            first.ok_or_else(|| Error::input(place.describe(&format!("the column {name} has no value"))))?,
        ))
    });
    columns.collect()
}
