//! A grid as the user describes it.

use std::sync::Arc;

use super::combos::{Grid, Written};
use super::constraint::Constraint;
use super::period::Period;
use super::signals::{Function, Level, SignalFunction, SignalKind, level_axes};
use super::text::GridText;
use crate::error::{Error, Result};
use crate::limits::{MAX_COMBOS, MAX_FAMILY, MAX_PRODUCT, MAX_TIMEFRAMES, check_count};
use crate::market::Timeframe;

use crate::setting::setting;
use crate::strategy::axis::{Axis, Role};
use crate::strategy::rule::{Names, parse, parse_expression};
use crate::strategy::trading::{AfterStop, Fill, Side, Stop, StopTest};
use crate::strategy::values;
use crate::text::name_key;

const DEFAULT_RULE: &str = "hma(n) < hma3(n)";

/// Describes a [`Grid`] in the command line's notation.
///
/// A value list is `6,9,14`, `6..200` (inclusive), `6..200:2` (a step) or `6..200/80` (80 values spread evenly).
#[derive(Clone, Debug)]
#[must_use]
pub struct GridBuilder {
    text: GridText,
    long_when: Option<String>,
    timeframes: Option<String>,
    lengths: Option<String>,
    levels: Vec<Level>,
    signals: Option<SignalKind>,
    function: Option<Function>,
}

impl Grid {
    /// Starts from `hma(n) < hma3(n)` on `1x` with lengths `6..200/80`, a fee of 0.09, and no delay or stops.
    pub fn builder() -> GridBuilder {
        GridBuilder {
            text: GridText { fee: 0.09, ..GridText::default() },
            long_when: None,
            timeframes: None,
            lengths: None,
            levels: Vec::new(),
            signals: None,
            function: None,
        }
    }
}

impl GridBuilder {
    setters! {
        /// When to be long, such as `sma(fast=5..50) > sma(20..200:5) and close > ema(50)@1h`. Without a short rule,
        /// the position is short otherwise.
        long_when(rule: &str).long_when = Some(rule.into());
        /// When to be short. The position is flat where neither rule holds, or both do.
        short_when(rule: &str).text.short_when = Some(rule.into());
        /// Keeps the combos for which comparisons of axes and numbers hold, such as `fast < slow and fast > 4`.
        keep_where(constraint: &str).text.constraint = Some(constraint.into());
        /// Multiples of the bar interval or durations, such as `1x,15m,4h,1w,1mo`.
        timeframes(list: &str).timeframes = Some(list.into());
        /// The values of `n` in the rules.
        lengths(list: &str).lengths = Some(list.into());
        /// The positions that may be held.
        side(side: Side).text.side = side;
        /// The price at which a change of position fills.
        fill(fill: Fill).text.fill = fill;
        /// The prices on which stops are tested.
        stops(test: StopTest).text.stops = test;
        /// Losses, in percent, at which a position closes. The list may hold `none`. Any stop may also be an expression,
        /// such as `k=1..3*atr(14)`, which is a distance in price.
        stop_loss(list: &str).text.stop_loss = Some(list.into());
        /// Gains, in percent, at which a position closes. The list may hold `none`.
        take_profit(list: &str).text.take_profit = Some(list.into());
        /// Retreats from the best price since entry, in percent, at which a position closes. The list may hold `none`.
        trailing_stop(list: &str).text.trailing_stop = Some(list.into());
        /// The bars after which a position closes. The list may hold `none`.
        max_hold(list: &str).text.max_hold = Some(list.into());
        /// What follows once a stop has closed a position.
        after_stop(then: AfterStop).text.after_stop = then;
        /// The cost of a trade, in percentage points.
        fee(fee: f64).text.fees = Some(fee.to_string());
        /// Several fees, as an axis.
        fees(list: &str).text.fees = Some(list.into());
        /// The share of the balance that a position takes. The default is 1, and more is leverage.
        size(size: f64).text.sizes = Some(size.to_string());
        /// Several sizes, as an axis, or an expression that is read at the signal bar.
        sizes(list: &str).text.sizes = Some(list.into());
        /// The bars between a signal and its fill. At 0, a signal fills at its own close.
        delay(bars: usize).text.delays = Some(bars.to_string());
        /// Several delays, as an axis.
        delays(list: &str).text.delays = Some(list.into());
        /// Starts trading at the first bar at or after this local date or time, or with `warm` at the first where every
        /// combo is defined. Earlier bars only warm the rules up.
        from(time: &str).text.from = Some(time.into());
        /// Drops the bars after this local time. A date alone keeps that whole day.
        to(time: &str).text.to = Some(time.into());
        /// Books the data's own [`Signals`](crate::Signals) in place of rules. Several are the family `position`.
        signals(kind: SignalKind).signals = Some(kind);
        /// Has a function make those signals.
        signal_function(function: Arc<dyn SignalFunction>).function = Some(Function(function));
        /// Gives families the parameters that results show, and that a constraint may name.
        levels(levels: Vec<Level>).levels = levels;
    }

    /// Where no rule is set, takes `1x,5x,15x,60x` and `6..200/16` unless they are set too, as `roofline sweep` does.
    pub fn or_multi(mut self) -> Self {
        if self.long_when.is_none() && self.text.short_when.is_none() && self.signals.is_none() {
            self.timeframes.get_or_insert("1x,5x,15x,60x".into());
            self.lengths.get_or_insert("6..200/16".into());
        }
        self
    }

    /// Names the [`GivenLine`](crate::GivenLine)s that rules may use. One with a label for each member is an axis.
    pub fn families(mut self, families: &[(String, Vec<f64>)]) -> Self {
        // A single line matters only where a rule's name for it could pass for a family's.
        let is_like_a_family =
            |name: &str| families.iter().any(|it| !it.1.is_empty() && name_key(&it.0) == name_key(name));
        self.text.families = families.iter().filter(|it| is_like_a_family(&it.0)).cloned().collect();
        self
    }

    /// Checks the settings and makes the grid.
    ///
    /// # Errors
    /// A setting is malformed, or the grid is empty or past a limit.
    pub fn build(self) -> Result<Grid> {
        let (mut text, has_lengths) = (self.text, self.lengths.is_some());
        text.timeframes = self.timeframes.unwrap_or("1x".into());
        text.lengths = self.lengths.unwrap_or("6..200/80".into());
        if self.signals.is_some() && (self.long_when.is_some() || text.short_when.is_some()) {
            let [long, short] = ["long_when", "short_when"].map(setting);
            return Err(Error::usage(format!(
                "signals take the place of {long} and {short}; give the one or the other"
            )));
        }
        text.long_when =
            self.long_when.unwrap_or(if text.short_when.is_none() { DEFAULT_RULE } else { "" }.into());
        self.signals.iter().for_each(|kind| kind.write_rules(&mut text));
        let members = text.families.iter().map(|family| family.1.len()).max();
        check_count("lines", members, MAX_FAMILY)
            .map_err(|error| error.within("a family has too many columns"))?;
        let (written, mut names) = text.parse_rules()?;
        let trading = text.trading_axes()?;
        let is_shown = |axis: &&Axis| axis.varies() || axis.role == Role::MaxHold && text.max_hold.is_some();
        let levels = level_axes(self.levels, &names.axes)?;
        let own = || names.axes.iter().chain(levels.iter().map(|level| &level.1));
        let is_taken = |axis: &&Axis| own().any(|own| own.name == axis.name);
        if let Some(Axis { name, .. }) = trading.iter().filter(is_shown).find(is_taken) {
            return Err(Error::usage(format!(
                "{} has a list, so the rule's axis called {name} needs another name",
                setting(name)
            )));
        }
        names.axes.extend(trading);
        let product: f64 = names.axes.iter().map(|axis| axis.values.len() as f64).product();
        let most = if text.constraint.is_some() { MAX_PRODUCT } else { MAX_COMBOS };
        check_size(product, most, if text.constraint.is_some() { " before any is left out" } else { "" })?;
        // A level hides any axis of its name.
        let is_hidden = |axis: &Axis| levels.iter().any(|level| level.1.name == axis.name);
        let named_axes = |axis: &Axis| {
            if is_hidden(axis) { Axis::new("", Role::Timeframe, Vec::new()) } else { axis.clone() }
        };
        let (places, all): (Vec<usize>, Vec<Axis>) = match text.constraint {
            Some(_) => names.axes.iter().map(named_axes).enumerate().chain(levels.clone()).unzip(),
            None => Default::default(),
        };
        let constraint = text.constraint.as_deref().map(|text| Constraint::parse(text, &all, names.n));
        let constraint = named("where", constraint.transpose())?;
        let period = Period::new(&text)?;
        let has_stops = text.stop_lists().iter().flatten().any(|&list| list != "none");
        let unused = [
            (
                text.after_stop == AfterStop::Reenter && !has_stops && text.max_hold.is_none(),
                "after_stop",
                " reenter is not used, since no stop is set",
            ),
            (has_lengths && names.n.is_none(), "lengths", " is not used, since the rule has no n"),
            (
                text.stops == StopTest::Intrabar && !has_stops,
                "stops",
                " intrabar is not used, since no stop is set",
            ),
        ];
        let mut grid = Grid::new(text, written, names, period);
        (grid.levels, grid.books_signals, grid.function) = (levels, self.signals.is_some(), self.function);
        grid.notes.extend(unused.into_iter().filter(|it| it.0).map(|(_, name, why)| setting(name) + why));
        if let Some(constraint) = constraint {
            grid.keep(|combo| constraint.holds(|axis| all[axis].values[combo.position(places[axis])]));
            check_size(grid.combos() as f64, MAX_COMBOS, "")?;
            if grid.combos() == 0 {
                return Err(Error::usage(format!(
                    "{} leaves none of the grid's {product} combos",
                    setting("where")
                )));
            }
        }
        Ok(grid)
    }
}

fn named<T>(name: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| error.within(setting(name)))
}

fn check_size(combos: f64, most: usize, when: &str) -> Result<()> {
    if combos > most as f64 {
        return Err(Error::usage(format!(
            "the grid has {combos} combos{when}, past the limit of {most}; give a range a step, as in 6..200:2"
        )));
    }
    Ok(())
}

impl GridText {
    pub fn uses_n(&self) -> bool {
        self.parse_rules().is_ok_and(|(_, names)| names.n.is_some())
    }

    fn parse_rules(&self) -> Result<(Written, Names)> {
        let timeframes = named("timeframes", timeframes(&self.timeframes))?;
        let texts = self.rules().into_iter().filter_map(|rule| rule.1);
        let texts: Vec<&str> = texts.chain(self.amounts().into_iter().flatten().map(|it| it.1)).collect();
        let mut names = Names::new(timeframes, named("lengths", values::lengths(&self.lengths))?, &texts);
        names.families.clone_from(&self.families);
        let mut written = Written::default();
        for (rule, (name, text)) in written.rules.iter_mut().zip(self.rules()) {
            *rule = text.map(|text| parse(name, text, &mut names)).transpose()?;
        }
        written.signal_axes = names.axes.len();
        for (amount, (name, text)) in
            written.amounts.iter_mut().zip(self.amounts()).filter_map(|it| Some((it.0, it.1?)))
        {
            let node = *amount.insert(parse_expression(name, text, &mut names)?);
            if names.expressions.is_number(node) {
                let problem = "an expression needs a price or a column, as in 2*atr(14); give plain numbers as a list, with no name";
                return named(name, Err(Error::usage(problem)));
            }
        }
        Ok((written, names))
    }

    /// The delay, the fee, the size, the stops and the longest hold. A list of one delay or fee is recorded as that value.
    fn trading_axes(&mut self) -> Result<Vec<Axis>> {
        let delays =
            named("delay", self.delays.as_deref().map_or(Ok(vec![self.delay as f64]), values::delays))?;
        let fees = named("fee", self.fees.as_deref().map_or(Ok(vec![self.fee]), values::fees))?;
        if let Some(fee) = fees.iter().find(|fee| !(-100.0..=100.0).contains(*fee)) {
            return Err(Error::usage(format!(
                "{} {fee:?} is not between -100 and 100 percent",
                setting("fee")
            )));
        }
        (self.delay, self.fee) = (delays[0] as usize, fees[0]);
        self.delays.take_if(|_| delays.len() == 1);
        self.fees.take_if(|_| fees.len() == 1);
        let list = |text: Option<&'_ str>, usual| {
            text.filter(|it| !values::is_expression(it)).unwrap_or(usual).to_owned()
        };
        let sizes = named("size", values::sizes(&list(self.sizes.as_deref(), "1")))?;
        self.sizes.take_if(|text| sizes == [1.0] && !values::is_expression(text));
        let mut axes = vec![
            Axis::new("delay", Role::Delay, delays),
            Axis::new("fee", Role::Fee, fees),
            Axis::new("size", Role::Size, sizes),
        ];
        for (stop, text) in Stop::ALL.into_iter().zip(self.stop_lists()) {
            let values = named(stop.name(), values::stops(&list(text, "none")))?;
            axes.push(Axis::new(stop.name(), Role::Stop(stop), values));
        }
        let holds = named("max_hold", values::holds(self.max_hold.as_deref().unwrap_or("none")))?;
        axes.push(Axis::new("max_hold", Role::MaxHold, holds));
        Ok(axes)
    }
}

fn timeframes(list: &str) -> Result<Vec<Timeframe>> {
    let mut timeframes = Vec::new();
    for text in list.split(',') {
        let timeframe = text.parse()?;
        if !timeframes.contains(&timeframe) {
            timeframes.push(timeframe);
        }
        if timeframes.len() > MAX_TIMEFRAMES {
            return Err(Error::usage(format!("the list is past the limit of {MAX_TIMEFRAMES} timeframes")));
        }
    }
    Ok(timeframes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_multiply_and_n_moves_both_sides() {
        let builder = || Grid::builder().timeframes("1x,5m").lengths("6,9,14");
        assert_eq!(builder().build().unwrap().combos(), 6);
        let grid = builder().long_when("sma(n) > ema(20,30)").take_profit("1,2").build().unwrap();
        assert_eq!(grid.combos(), 24);
        assert_eq!(grid.combo(22).describe(), "5m, length 14, length2 30, take_profit 1");
    }

    #[test]
    fn a_constraint_keeps_the_order_and_sees_every_axis() {
        let builder = Grid::builder()
            .short_when("sma(fast=2..4) < sma(n)")
            .lengths("3,4")
            .stop_loss("none,1")
            .fees("0,0.1");
        let grid = builder.keep_where("fast<n AND fee != 0 and stop_loss >= 2").build().unwrap();
        let described: Vec<_> =
            (0..grid.combos()).map(|combo| grid.combo(combo).labels().join(" ")).collect();
        assert_eq!(described, ["1x 2 3 0.1 none", "1x 2 4 0.1 none", "1x 3 4 0.1 none"]);
    }

    #[test]
    fn refusals_name_the_setting_and_the_cause() {
        let pair = || Grid::builder().long_when("sma(fast=1..2100) < sma(slow=1..2100)");
        assert_eq!(pair().keep_where("fast < slow").build().unwrap().combos(), 2100 * 2099 / 2);
        for (builder, cause) in [
            (Grid::builder().long_when("sma(1..20000) < sma(1..20000)"), "400000000 combos, past the limit"),
            (pair().keep_where("fast > 0"), "4410000 combos, past the limit"),
            (pair().keep_where("fats < slow"), "did you mean fast?"),
            (pair().keep_where("fast < 0"), "--where leaves none"),
            (pair().keep_where("fast < 3 or fast > 5"), "or cannot be used here"),
            (pair().keep_where("fast"), "not a comparison"),
            (Grid::builder().fees("0,101"), "--fee 101.0 is not between"),
            (Grid::builder().delays("-1"), "--delay: "),
            (Grid::builder().sizes("0,1"), "--size: "),
            (Grid::builder().sizes("10000"), "is a share of the balance"),
            (Grid::builder().long_when("close > sma(size=2,3)").sizes("1,2"), "needs another name"),
            (Grid::builder().from("2024-02-01").to("2024-01-31"), "--from is later than --to"),
        ] {
            let message = builder.build().unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
