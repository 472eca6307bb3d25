//! Writes random rules, and random trees of expressions, for the generator of jobs.

use super::scenarios::pick;
use crate::market::random::Random;

pub struct RuleWriter<'a> {
    pub random: &'a mut Random,
    pub has_span: bool,
    /// Whether comparisons are mostly of expressions.
    pub writes_trees: bool,
    /// It divides by what may be zero but for rounding, where a plain reading has no tie band to tell it so.
    pub is_delicate: bool,
}

impl RuleWriter<'_> {
    pub fn rule(&mut self, depth: usize) -> String {
        match if depth == 0 { 0 } else { self.random.below(8) } {
            0..=2 => self.clause(),
            3 => format!("not ({})", self.rule(depth - 1)),
            join => format!(
                "({}) {} ({})",
                self.rule(depth - 1),
                ["and", "or", "until", "until"][join - 4],
                self.rule(depth - 1)
            ),
        }
    }

    fn clause(&mut self) -> String {
        let [left, right] =
            if self.writes_trees && self.random.below(4) > 0 { self.trees() } else { self.lines() };
        match self.random.below(12) {
            0 => format!("crossover({left}, {right})"),
            1 => format!("crossunder({left}, {right})"),
            _ => format!(
                "{left} {} {right}",
                pick(&["<", ">", "<", ">", "<", ">", "<=", ">=", "=="], self.random)
            ),
        }
    }

    fn lines(&mut self) -> [String; 2] {
        match self.random.below(13) {
            0 => [self.line(&["rsi"]), pick(&["50", "{30,70}", "100"], self.random).into()],
            1 => [self.line(&["zscore"]), pick(&["0", "{-1,2}", "-2"], self.random).into()],
            2 => ["volume".into(), pick(&["0", "{1,2}", "2*volume"], self.random).into()],
            3 => [self.price(), pick(&["open", "high", "1.001*low"], self.random).into()],
            4 => [self.line(&["rsi", "zscore"]), self.line(&["rsi", "zscore", "sma"])],
            5 => [self.price(), pick(&["1.2", "30000", "1e40"], self.random).into()],
            6 => pick(&[["clock", "{09:30,16:00}"], ["weekday", "4"], ["day", "month"]], self.random)
                .map(Into::into),
            _ => [self.price(), self.price()],
        }
    }

    fn price(&mut self) -> String {
        let multiple =
            pick(&["", "", "", "", "", "1*", "1.001*", "{0.999,1}*", "-1*", "4*", "7*"], self.random);
        let names = ["sma", "sma", "wma", "ema", "alma", "hma", "hma3", "highest", "lowest"];
        format!("{multiple}{}", if self.random.below(4) == 0 { "close".into() } else { self.line(&names) })
    }

    fn line(&mut self, names: &[&str]) -> String {
        format!("{}({}){}", pick(names, self.random), self.length(), self.timeframe())
    }

    fn timeframe(&mut self) -> &'static str {
        pick(&["", "", "", "", "", "", "@5m", "@1x", "@1h"], self.random)
    }

    fn length(&mut self) -> String {
        match self.random.below(if self.writes_trees { 9 } else { 5 }) {
            0 => "n".into(),
            1 if std::mem::replace(&mut self.has_span, true) => "span".into(),
            1 => "span={2,3,14}".into(),
            2 => format!("{{{},{}}}", 1 + self.random.below(6), 7 + self.random.below(60)),
            3 | 4 => (1 + self.random.below(40)).to_string(),
            _ => (1 + self.random.below(6)).to_string(),
        }
    }

    /// Two sides of about the same size, so that each is sometimes the lower.
    fn trees(&mut self) -> [String; 2] {
        let depth = 1 + self.random.below(3);
        match self.random.below(10) {
            0 => {
                let timeframe = self.timeframe();
                ["macd(fast={2,3,5,8}, slow={4,6,9,13})", "macd_signal(fast, slow, {1,3})"].map(|side| {
                    // The names are taken once.
                    side.replace("fast", &format!("fast{depth}")).replace("slow", &format!("slow{depth}"))
                        + timeframe
                })
            }
            1 => [self.oscillator(), pick(&["50", "{20,80}", "sma(stoch(5), 3)"], self.random).into()],
            2 => [
                self.of_source("volume", depth),
                format!("{{1,1.5}}*{}", self.of_source("volume", depth - 1)),
            ],
            3 => [
                format!("({})/close", self.change(depth)),
                pick(&["0", "0.0005", "roc(3)/100"], self.random).into(),
            ],
            4 | 5 => [self.change(depth), self.change(depth - 1)],
            _ => [self.level(depth), self.level(depth - 1)],
        }
    }

    fn function(&mut self, source: &str) -> String {
        let names = ["sma", "wma", "ema", "ema", "rma", "alma", "hma", "hma3", "highest", "lowest", "["];
        match pick(&names, self.random) {
            "[" => format!("({source})[{}]{}", self.length(), self.timeframe()),
            name => format!("{name}({source}, {}){}", self.length(), self.timeframe()),
        }
    }

    fn of_source(&mut self, source: &str, depth: usize) -> String {
        (0..depth).fold(source.into(), |source, _| self.function(&source))
    }

    /// About as large as the price.
    fn level(&mut self, depth: usize) -> String {
        match if depth == 0 { 0 } else { self.random.below(9) } {
            0 => pick(&["close", "close", "close", "open", "high", "low"], self.random).into(),
            1 | 2 => format!(
                "{} {} {{0.5,2}}*({})",
                self.level(depth - 1),
                pick(&["+", "-"], self.random),
                self.change(depth - 1)
            ),
            3 => format!(
                "{}({}, {})",
                pick(&["min", "max"], self.random),
                self.level(depth - 1),
                self.level(depth - 1)
            ),
            4 => format!("sqrt(({})*({}))", self.level(depth - 1), self.level(depth - 1)),
            5 => format!("sum(({})*volume, 5)/sum(volume, 5)", self.level(depth - 1)),
            _ => {
                let source = self.level(depth - 1);
                self.function(&source)
            }
        }
    }

    /// About as large as the price's moves.
    fn change(&mut self, depth: usize) -> String {
        match if depth == 0 { self.random.below(2) } else { self.random.below(10) } {
            0 => pick(&["tr", "close - open", "high - low", "close - close[1]"], self.random).into(),
            1 => self.line(&["atr", "stdev"]),
            2 => format!("stdev({}, {})", self.level(depth - 1), self.length()),
            3 => format!("{}({})", pick(&["abs", "-"], self.random), self.change(depth - 1)),
            4 => format!(
                "({})/{}",
                self.change(depth - 1),
                pick(&["volume", "2", "(volume - 1)"], self.random)
            ),
            5 => format!("close*log(({})/open)", self.level(depth - 1)),
            6 => {
                self.is_delicate = true;
                format!(
                    "sqrt(({})*({}))*tr/({})",
                    self.change(depth - 1),
                    self.change(0),
                    self.change(depth - 1)
                )
            }
            7 => format!("{} - ({})", self.level(depth - 1), self.level(depth - 1)),
            _ => {
                let source = self.change(depth - 1);
                self.function(&source)
            }
        }
    }

    fn oscillator(&mut self) -> String {
        match self.random.below(5) {
            0 | 1 => self.line(&["stoch", "adx"]),
            2 => format!("rsi({}, {})", pick(&["high", "volume"], self.random), self.length()),
            3 => format!("50 + 20*zscore({}, {})", pick(&["low", "volume"], self.random), self.length()),
            _ => {
                self.is_delicate = true;
                format!(
                    "{}({}, {})",
                    pick(&["rsi", "50 + 20*zscore"], self.random),
                    self.level(2),
                    self.length()
                )
            }
        }
    }
}
