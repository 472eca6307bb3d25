//! A grid as the user describes it.

use serde::{Deserialize, Serialize};

use super::Grid;
use crate::error::{Error, Result};
use crate::limits::{MAX_COMBOS, MAX_TIMEFRAMES};
use crate::market::Timeframe;
use crate::strategy::rule::Rule;
use crate::strategy::values;

/// Describes a [`Grid`] in the command line's notation.
///
/// A value list is `6,9,14`, `6..200` (inclusive), `6..200:2` (a step) or `6..200/80` (80 values spread evenly).
#[derive(Clone, Debug)]
#[must_use]
pub struct GridBuilder(pub(super) GridText);

/// The settings as typed, which result files record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GridText {
    pub long_when: String,
    pub timeframes: String,
    pub lengths: String,
    pub stop_loss: Option<String>,
    pub take_profit: Option<String>,
    pub trailing_stop: Option<String>,
    pub fee: f64,
    pub delay: usize,
}

impl GridText {
    pub fn uses_n(&self) -> bool {
        Rule::parse(&self.long_when)
            .is_ok_and(|rule| rule.operands.iter().any(|operand| operand.lengths.is_none()))
    }
}

impl Grid {
    /// Starts from `hma(n) < hma3(n)` on `1x` with lengths `6..200/80`, a fee of 0.09, and no delay or stops.
    pub fn builder() -> GridBuilder {
        GridBuilder(GridText {
            long_when: "hma(n) < hma3(n)".into(),
            timeframes: "1x".into(),
            lengths: "6..200/80".into(),
            stop_loss: None,
            take_profit: None,
            trailing_stop: None,
            fee: 0.09,
            delay: 0,
        })
    }
}

impl GridBuilder {
    /// The rule, such as `sma(5..50) > sma(20..200:5)`, over `sma`, `wma`, `ema`, `alma`, `hma` and `hma3`.
    pub fn long_when(self, rule: &str) -> Self {
        Self(GridText { long_when: rule.into(), ..self.0 })
    }

    /// Multiples of the bar interval or durations, such as `1x,15m,4h`.
    pub fn timeframes(self, list: &str) -> Self {
        Self(GridText { timeframes: list.into(), ..self.0 })
    }

    /// The values of `n` in the rule.
    pub fn lengths(self, list: &str) -> Self {
        Self(GridText { lengths: list.into(), ..self.0 })
    }

    /// Losses, in percent, at which a position closes.
    pub fn stop_loss(self, list: &str) -> Self {
        Self(GridText { stop_loss: Some(list.into()), ..self.0 })
    }

    /// Gains, in percent, at which a position closes.
    pub fn take_profit(self, list: &str) -> Self {
        Self(GridText { take_profit: Some(list.into()), ..self.0 })
    }

    /// Retreats from the best close since entry, in percent, at which a position closes.
    pub fn trailing_stop(self, list: &str) -> Self {
        Self(GridText { trailing_stop: Some(list.into()), ..self.0 })
    }

    /// The cost of a trade, in percentage points.
    pub fn fee(self, fee: f64) -> Self {
        Self(GridText { fee, ..self.0 })
    }

    /// The bars between a signal and its fill. At 0, a signal fills at its own close.
    pub fn delay(self, bars: usize) -> Self {
        Self(GridText { delay: bars, ..self.0 })
    }

    /// Checks the settings and makes the grid.
    ///
    /// # Errors
    /// A setting is malformed, or the grid is past a limit.
    pub fn build(self) -> Result<Grid> {
        let text = self.0;
        if !(-100.0..=100.0).contains(&text.fee) {
            return Err(Error::usage(format!("--fee {:?} is not between -100 and 100 percent", text.fee)));
        }
        let rule = Rule::parse(&text.long_when).map_err(|error| error.within("--long-when"))?;
        let n = values::lengths(&text.lengths).map_err(|error| error.within("--lengths"))?;
        let stops = |flag: &str, list: &Option<String>| match list {
            Some(list) => values::percentages(list).map_err(|error| error.within(flag)),
            None => Ok(Vec::new()),
        };
        let grid = Grid {
            timeframes: timeframes(&text.timeframes).map_err(|error| error.within("--timeframes"))?,
            one_length: rule.operands.iter().all(|operand| operand.lengths.is_none()),
            long_when_greater: rule.long_when_greater,
            operands: rule.operands.map(|operand| {
                let lengths = operand.lengths.as_ref().unwrap_or(&n);
                lengths.iter().map(|&length| operand.average.with_length(length)).collect()
            }),
            stops: [
                stops("--stop-loss", &text.stop_loss)?,
                stops("--take-profit", &text.take_profit)?,
                stops("--trailing-stop", &text.trailing_stop)?,
            ],
            text,
        };
        let combos: f64 = grid.sizes().iter().map(|&size| size as f64).product();
        if combos > MAX_COMBOS as f64 {
            return Err(Error::usage(format!(
                "the grid has {combos} combos, past the limit of {MAX_COMBOS}; give a range a step, as in 6..200:2"
            )));
        }
        Ok(grid)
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
