//! A series' opens, highs and lows, checked so that trades can be filled at them.

use super::Series;
use super::column::Role;
use crate::error::{Error, Result};
use crate::limits::PRICES;
use crate::text::name_key;

/// Two prices that differ by less than this share may be one, once rounded to fp32.
const ROUNDING: f64 = 1e-6;
/// Where more than one bar in this many must be widened, the columns are probably misnamed.
const BARS_PER_FAULT: usize = 20;

impl Series {
    /// Adds a column of numbers, one for each bar, in which NaN is a gap.
    ///
    /// Names are compared without their case, padding and punctuation, and a column of the same name is
    /// replaced. `open`, `high` and `low` are taken for the bars' other prices, and a high or low that does not
    /// enclose its bar's open and close is widened to do so.
    ///
    /// ```
    /// let series = roofline::Series::new("example", vec![0, 60_000_000_000], vec![10.0, 10.5])?
    ///     .with_column("volume", vec![f64::NAN, 1200.0])?;
    /// # Ok::<(), roofline::Error>(())
    /// ```
    ///
    /// # Errors
    /// The name has no letter or digit, there is not one value for each bar, a value lies outside ±1e50, or more
    /// than a twentieth of the bars would have to be widened.
    pub fn with_column(mut self, name: &str, values: Vec<f64>) -> Result<Self> {
        let column = self.checked_column(name, vec![values.into()])?;
        self.columns.retain(|earlier| name_key(&earlier.name) != name_key(name));
        self.columns.push(column);
        if Role::named(name).is_some() {
            self.enclose()?;
        }
        Ok(self)
    }

    /// Widens each high and low that does not enclose its bar's open and close. Returns how many bars had one.
    pub(super) fn enclose(&mut self) -> Result<usize> {
        let [opens, highs, lows] =
            Role::ALL.map(|role| self.place_of(role).filter(|&it| !self.columns[it].is_line));
        let (mut widened, mut faults) = (Vec::new(), Vec::new());
        for (place, role, sign) in [(highs, Role::High, 1.0), (lows, Role::Low, -1.0)] {
            let Some(place) = place.filter(|&place| self.columns[place].is_stored()) else {
                continue;
            };
            let values = |place: usize| self.columns[place].prices(self.closes());
            let opens = opens.and_then(values).unwrap_or(self.closes());
            let mut changes = Vec::new();
            for (bar, ((&price, &open), &close)) in
                values(place).into_iter().flatten().zip(opens).zip(self.closes()).enumerate()
            {
                let (name, furthest) =
                    if open > 0.0 && sign * open > sign * close { ("open", open) } else { ("close", close) };
                // A price that is missing or not positive is refused where it is needed.
                if price > 0.0 && sign * price < sign * furthest {
                    changes.push((bar, furthest));
                    faults.extend(
                        ((price - furthest).abs() > ROUNDING * furthest)
                            .then_some((bar, role, price, name, furthest)),
                    );
                }
            }
            widened.extend(changes.iter().map(|change| change.0));
            if !changes.is_empty() {
                self.columns[place] = self.columns[place].mapped(|prices| {
                    let mut prices = prices.to_vec();
                    changes.iter().for_each(|&(bar, price)| prices[bar] = price);
                    prices
                });
            }
        }
        widened.sort_unstable();
        widened.dedup();
        faults.sort_by_key(|fault| fault.0);
        faults.dedup_by_key(|fault| fault.0);
        match faults[..] {
            [(bar, role, price, name, other), ..] if BARS_PER_FAULT * faults.len() > self.bars() => {
                Err(Error::input(format!(
                    "the {} at {} is {price}, {} its {name} of {other}. So it is for {} of {} bars, so the columns are \
                     probably misnamed, or only some are adjusted for splits",
                    role.name(),
                    self.time_text(bar),
                    if role == Role::High { "below" } else { "above" },
                    faults.len(),
                    self.bars()
                )))
            }
            _ => Ok(widened.len()),
        }
    }

    /// Each bar's open. Every call checks them all.
    pub(crate) fn opens(&self) -> Result<&[f64]> {
        self.prices(Role::Open)
    }

    /// Each bar's open, high and low. Every call checks them all, since a caller's line may stand for one.
    pub(crate) fn ranges(&self) -> Result<[&[f64]; 3]> {
        let (opens, highs, lows) =
            (self.prices(Role::Open)?, self.prices(Role::High)?, self.prices(Role::Low)?);
        for (bar, &close) in self.closes().iter().enumerate() {
            if highs[bar] < close.max(opens[bar]) || lows[bar] > close.min(opens[bar]) {
                let problem = format!(
                    "is {}, and with a low of {} does not enclose the open and the close",
                    highs[bar], lows[bar]
                );
                return Err(self.price_fault(Role::High, bar, &problem));
            }
        }
        Ok([opens, highs, lows])
    }

    fn prices(&self, role: Role) -> Result<&[f64]> {
        let prices = self.place_of(role).and_then(|place| self.columns[place].prices(self.closes()));
        let prices = prices.ok_or_else(|| self.missing(role))?;
        let Some(bar) = prices.iter().position(|price| !PRICES.contains(price)) else { return Ok(prices) };
        let problem = match prices[bar] {
            gap if gap.is_nan() => "is missing; fill it in or remove the row".into(),
            price if price <= 0.0 => {
                format!("is {price}, which is not positive; correct it or remove the row")
            }
            price => {
                format!("is {price:e}, below the limit of {:e}; correct it or remove the row", PRICES.start())
            }
        };
        Err(self.price_fault(role, bar, &problem))
    }

    fn missing(&self, role: Role) -> Error {
        const MOST: usize = 20;
        let (series, name, others) = (self.name(), role.name(), self.column_names());
        if self.place_of(role).is_some() {
            return Error::input(format!(
                "the {name} column of {series} was not read; add it to ReadOptions::columns"
            ));
        }
        let listed: String = others.iter().take(MOST).map(|other| format!(", {other}")).collect();
        let rest = if others.len() > MOST { ", …" } else { "" };
        Error::input(format!(
            "{series} has no {name} column, only close{listed}{rest}; use data that has one, named {name}"
        ))
    }

    fn price_fault(&self, role: Role, bar: usize, problem: &str) -> Error {
        Error::input(format!("the {} at {} {problem}", role.name(), self.time_text(bar))).within(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::market::time::DAY;

    /// Its last bar has these prices, and every close is 10.
    fn series(bars: usize, prices: [f64; 3]) -> Result<Series> {
        let closes = Series::new("s", (0..bars as i64).map(|bar| bar * DAY).collect(), vec![10.0; bars])?;
        let add = |series: Series, (role, price): (Role, f64)| {
            series.with_column(role.name(), [vec![10.0; bars - 1], vec![price]].concat())
        };
        Role::ALL.into_iter().zip(prices).try_fold(closes, add)
    }

    #[test]
    fn a_rare_bar_is_widened_and_many_are_refused() {
        for (prices, widened, fault) in [
            ([9.0, 9.5, 8.0], [9.0, 10.0, 8.0], "high at 1970-01-02T00:00:00Z is 9.5, below its close of 10"),
            (
                [12.0, 11.0, 8.0],
                [12.0, 12.0, 8.0],
                "high at 1970-01-02T00:00:00Z is 11, below its open of 12",
            ),
            ([7.0, 11.0, 8.0], [7.0, 11.0, 7.0], "low at 1970-01-02T00:00:00Z is 8, above its open of 7"),
        ] {
            assert_eq!(series(20, prices).unwrap().ranges().unwrap().map(|it| it[19]), widened);
            let error = series(2, prices).unwrap_err();
            assert!(error.kind() == ErrorKind::Input && error.to_string().contains(fault), "{error}");
        }
    }

    #[test]
    fn a_rounding_step_is_never_refused() {
        let series = series(2, [10.0, 10f64.next_down(), 10f64.next_up()]).unwrap();
        assert_eq!(series.ranges().unwrap(), [[10.0; 2]; 3]);
    }

    #[test]
    fn a_price_that_cannot_be_traded_is_named_where_it_is_needed() {
        let fault = |prices| series(2, prices).unwrap().ranges().unwrap_err().to_string();
        assert!(fault([f64::NAN, 11.0, 8.0]).starts_with("s: the open at 1970-01-02T00:00:00Z is missing"));
        assert!(fault([9.0, 11.0, 0.0]).contains("low at 1970-01-02T00:00:00Z is 0, which is not positive"));
        assert_eq!(series(2, [9.0, f64::NAN, -1.0]).unwrap().opens().unwrap(), [10.0, 9.0]);
    }

    #[test]
    fn a_missing_column_lists_the_others() {
        let series = Series::new("s", vec![0], vec![1.0]).unwrap().with_column("Volume", vec![5.0]).unwrap();
        assert!(
            series.opens().unwrap_err().to_string().starts_with("s has no open column, only close, Volume;")
        );
    }

    #[test]
    fn synthetic_bars_run_from_one_close_to_the_next() {
        let series = Series::synthetic(50, 1).unwrap();
        assert_eq!(series.column_names(), ["open", "high", "low"]);
        let ([opens, highs, lows], closes) = (series.ranges().unwrap(), series.closes());
        assert_eq!((opens[0], &opens[1..]), (closes[0], &closes[..49]));
        for (bar, &close) in closes.iter().enumerate() {
            assert_eq!((highs[bar], lows[bar]), (close.max(opens[bar]), close.min(opens[bar])));
        }
        assert_eq!(series.first_bars(7).column("High").unwrap(), &highs[..7]);
    }
}
