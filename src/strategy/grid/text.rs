//! A grid's settings as typed, which result files record.

use serde::{Deserialize, Serialize};

use crate::strategy::trading::{AfterStop, Fill, Side, Stop, StopTest};
use crate::strategy::values::is_expression;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GridText {
    /// Empty where there is only a short rule.
    pub long_when: String,
    pub timeframes: String,
    pub lengths: String,
    pub stop_loss: Option<String>,
    pub take_profit: Option<String>,
    pub trailing_stop: Option<String>,
    /// The first, where there are several.
    pub fee: f64,
    pub delay: usize,
    pub short_when: Option<String>,
    #[serde(rename = "where")]
    pub constraint: Option<String>,
    /// Where there are several.
    pub fees: Option<String>,
    pub delays: Option<String>,
    /// Unless it is 1.
    pub sizes: Option<String>,
    pub side: Side,
    pub fill: Fill,
    pub stops: StopTest,
    pub max_hold: Option<String>,
    pub after_stop: AfterStop,
    pub from: Option<String>,
    pub to: Option<String>,
    /// The columns that hold several lines, each with a label for every line.
    pub families: Vec<(String, Vec<f64>)>,
}

impl GridText {
    /// The long rule and the short one, each with its setting's name.
    pub fn rules(&self) -> [(&'static str, Option<&str>); 2] {
        let long = Some(self.long_when.as_str()).filter(|rule| !rule.is_empty() || self.short_when.is_none());
        [("long_when", long), ("short_when", self.short_when.as_deref())]
    }

    /// The three stops and the size, each with its setting's name, where they are expressions.
    pub fn amounts(&self) -> [Option<(&'static str, &str)>; 4] {
        let ([loss, profit, trailing], names) = (self.stop_lists(), Stop::ALL.map(Stop::name));
        let all =
            [(names[0], loss), (names[1], profit), (names[2], trailing), ("size", self.sizes.as_deref())];
        all.map(|(name, text)| Some((name, text.filter(|text| is_expression(text))?)))
    }

    pub fn stop_lists(&self) -> [Option<&str>; 3] {
        [&self.stop_loss, &self.take_profit, &self.trailing_stop].map(Option::as_deref)
    }
}
