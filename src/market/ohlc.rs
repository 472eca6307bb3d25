//! A series' opens, highs and lows, checked so that trades can be filled at them.

use super::Series;
use super::column::{Adjustment, Role};
use super::time::time_text;
use crate::error::{Error, Result};
use crate::limits::PRICES;
use crate::setting::setting;

impl Series {
    /// Each bar's open. Every call checks them all.
    pub(crate) fn opens(&self) -> Result<&[f64]> {
        let opens = self.prices(Role::Open)?;
        self.refuse_unadjusted(Role::Open).map(|()| opens)
    }

    /// Each bar's open, high and low. Every call checks them all.
    pub(crate) fn ranges(&self) -> Result<[&[f64]; 3]> {
        let (opens, highs, lows) =
            (self.prices(Role::Open)?, self.prices(Role::High)?, self.prices(Role::Low)?);
        for (bar, &close) in self.closes().iter().enumerate() {
            let (open, high, low) = (opens[bar], highs[bar], lows[bar]);
            let (role, price, side, other, other_price) = if high < close {
                (Role::High, high, "below", "close", close)
            } else if high < low {
                (Role::High, high, "below", "low", low)
            } else if low > close {
                (Role::Low, low, "above", "close", close)
            } else if high < open {
                (Role::High, high, "below", "open", open)
            } else if low > open {
                (Role::Low, low, "above", "open", open)
            } else {
                continue;
            };
            let remedy = if other == "close" && self.adjustment(role) != Adjustment::AsCloses {
                format!("the likely cause is that {}", only_closes_are_adjusted(role))
            } else {
                "correct or remove the row, and check that the columns are named rightly".into()
            };
            let problem = format!("is {price}, {side} its {other} of {other_price}; {remedy}");
            return Err(self.price_fault(role, bar, &problem));
        }
        Role::ALL.into_iter().try_for_each(|role| self.refuse_unadjusted(role))?;
        Ok([opens, highs, lows])
    }

    fn prices(&self, role: Role) -> Result<&[f64]> {
        let prices = self.column(role.name()).ok_or_else(|| self.missing(role))?;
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

    fn adjustment(&self, role: Role) -> Adjustment {
        self.find_column(role.name()).map_or(Adjustment::AsCloses, |column| column.adjustment)
    }

    /// Buying at an unadjusted open and selling at an adjusted close would book the adjustment as a loss.
    fn refuse_unadjusted(&self, role: Role) -> Result<()> {
        if self.adjustment(role) == Adjustment::Differs {
            return Err(Error::input(only_closes_are_adjusted(role)).within(self.name()));
        }
        Ok(())
    }

    fn missing(&self, role: Role) -> Error {
        const MOST: usize = 20;
        let (series, name, others) = (self.name(), role.name(), self.column_names());
        if self.find_column(name).is_some() {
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
        Error::input(format!("the {} at {} {problem}", role.name(), time_text(self.times()[bar])))
            .within(self.name())
    }
}

fn only_closes_are_adjusted(role: Role) -> String {
    format!(
        "the closes are adjusted and the {}s are not; choose the unadjusted close with {}, or use data in \
         which every price is adjusted",
        role.name(),
        setting("price_column")
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::market::time::DAY;

    /// Its second bar has these prices, and closes at 10.
    fn series(prices: [f64; 3]) -> Series {
        let closes = Series::new("s", vec![0, DAY], vec![10.0; 2]).unwrap();
        let add =
            |series: Series, (role, price): (Role, f64)| series.with_column(role.name(), vec![10.0, price]);
        Role::ALL.into_iter().zip(prices).try_fold(closes, add).unwrap()
    }

    #[test]
    fn an_impossible_bar_is_named_by_its_time() {
        assert_eq!(series([9.0, 11.0, 8.0]).ranges().unwrap(), [[10.0, 9.0], [10.0, 11.0], [10.0, 8.0]]);
        for (prices, role, problem) in [
            ([f64::NAN, 11.0, 8.0], "open", "is missing"),
            ([9.0, 11.0, 0.0], "low", "is 0, which is not positive"),
            ([9.0, 9.5, 8.0], "high", "is 9.5, below its close of 10"),
            ([12.0, 11.0, 8.0], "high", "is 11, below its open of 12"),
            ([11.0, 11.0, 12.0], "high", "is 11, below its low of 12"),
            ([11.0, 11.0, 10.5], "low", "is 10.5, above its close of 10"),
            ([7.0, 11.0, 8.0], "low", "is 8, above its open of 7"),
        ] {
            let error = series(prices).ranges().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Input);
            assert!(
                error.to_string().starts_with(&format!("s: the {role} at 1970-01-02T00:00:00Z {problem}")),
                "{error}"
            );
        }
    }

    #[test]
    fn opens_need_no_highs_or_lows() {
        assert_eq!(series([9.0, f64::NAN, -1.0]).opens().unwrap(), [10.0, 9.0]);
        assert!(series([-9.0, 11.0, 8.0]).opens().is_err());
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
