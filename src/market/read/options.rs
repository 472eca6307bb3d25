//! What a caller may say about a price file.

use encoding_rs::Encoding;

use super::cell::quoted;
use super::time_format::TimeFormat;
use crate::error::{Error, Result};
use crate::market::zone::{parse_day_start, parse_zone};
use crate::market::{Span, Timeframe};
use crate::setting::setting;

/// Settles what cannot be inferred from a price file. The default infers everything.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, next_help_heading = "Data"))]
#[non_exhaustive]
pub struct ReadOptions {
    /// The column of times: its name, or its number counted from 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLUMN"))]
    pub time_column: Option<String>,
    /// The column of closes: its name, or its number counted from 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLUMN"))]
    pub price_column: Option<String>,
    /// A strftime pattern, an epoch unit (`s`, `ms`, `us`, `ns`), `day-first` or `month-first`.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FORMAT"))]
    pub time_format: Option<String>,
    /// Other columns of numbers to read besides the close, by name, without regard to case or punctuation.
    ///
    /// `open`, `high` and `low` are found by their role, whatever the file calls them. A name that the file
    /// lacks is no error: the series is then without that column.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub columns: Vec<String>,
    /// Names for a table's columns, in order, such as `time,low,high,open,close,volume`.
    #[cfg_attr(feature = "cli", arg(long = "columns", value_name = "LIST"))]
    pub column_names: Option<String>,
    /// A workbook's sheet: its name, or its number counted from 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHEET"))]
    pub sheet: Option<String>,
    /// Reads the files as parts of one series, and not as a symbol each.
    #[cfg_attr(feature = "cli", arg(long))]
    pub join: bool,
    /// From a file that holds several symbols in a column or a header row: one, a list such as `A,B`, or `all`.
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIST"))]
    pub symbol: Option<String>,
    /// The column of symbols: its name, its number counted from 1, or `none` where all rows are one series.
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLUMN"))]
    pub symbol_column: Option<String>,
    /// Builds bars of this duration, such as `1m`, from ticks or finer bars.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub resample: Option<String>,
    /// The text's encoding, such as `shift_jis`, `gbk` or `windows-1251`, unless it is UTF-8 or has a byte-order mark.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// The zone by whose clock candles and days are cut: an IANA name or an offset. The default is the data's own.
    #[cfg_attr(feature = "cli", arg(long, value_name = "ZONE", allow_hyphen_values = true))]
    pub zone: Option<String>,
    /// The local time from which days and candles count, such as `09:15`. A start after noon opens the next date.
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub day_start: Option<String>,
    /// The spacing of closes that have no times, such as `1d`.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub interval: Option<String>,
}

impl ReadOptions {
    /// Refuses what no file could mend.
    pub(crate) fn check(&self) -> Result<()> {
        self.zone.as_deref().map(parse_zone).transpose()?;
        self.day_start.as_deref().map(parse_day_start).transpose()?;
        self.text_encoding().and(self.resampled_span()).and(self.interval_span()).and(self.format()).map(drop)
    }

    pub(super) fn format(&self) -> Result<TimeFormat> {
        TimeFormat::from_option(self.time_format.as_deref())
    }

    pub(super) fn text_encoding(&self) -> Result<Option<&'static Encoding>> {
        let find = |name: &String| {
            Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
                Error::usage(format!(
                    "{} {} is unknown; give a name that browsers know, such as shift_jis, gbk, big5, euc-kr, \
                     windows-1251, latin1 or utf-16le",
                    setting("encoding"),
                    quoted(name)
                ))
            })
        };
        self.encoding.as_ref().map(find).transpose()
    }

    pub(super) fn resampled_span(&self) -> Result<Option<Span>> {
        span("resample", self.resample.as_deref())
    }

    pub(super) fn interval_span(&self) -> Result<Option<Span>> {
        span("interval", self.interval.as_deref())
    }
}

fn span(name: &str, text: Option<&str>) -> Result<Option<Span>> {
    let parse = |text: &str| {
        text.parse().ok().as_ref().and_then(Timeframe::own_span).ok_or_else(|| {
            Error::usage(format!(
                "{} {} is not a duration such as 30s, 1m, 4h or 1d",
                setting(name),
                quoted(text)
            ))
        })
    };
    text.map(parse).transpose()
}
