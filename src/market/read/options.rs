//! What a caller may say about a price file.

use encoding_rs::Encoding;

use super::cell::quoted;
use super::time_format::TimeFormat;
use crate::error::{Error, Result};
use crate::market::Timeframe;
use crate::setting::setting;

/// Settles what cannot be inferred from a price file. The default infers everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The column of times: its name, or its number counted from 1.
    pub time_column: Option<String>,
    /// The column of closes: its name, or its number counted from 1.
    pub price_column: Option<String>,
    /// A strftime pattern, an epoch unit (`s`, `ms`, `us`, `ns`), `day-first` or `month-first`.
    pub time_format: Option<String>,
    /// Other columns of numbers to read besides the close, by name, without regard to case or punctuation.
    ///
    /// `open`, `high` and `low` are found by their role, whatever the file calls them. A name that the file
    /// lacks is no error: the series is then without that column.
    pub columns: Vec<String>,
    /// The symbol to read, from a file that holds several in a column or in a header row.
    pub symbol: Option<String>,
    /// The column of symbols: its name, its number counted from 1, or `none` where all rows are one series.
    pub symbol_column: Option<String>,
    /// Builds bars of this duration, such as `1m`, from ticks or finer bars.
    pub resample: Option<String>,
    /// The text's encoding, such as `shift_jis`, `gbk` or `windows-1251`, unless it is UTF-8 or has a byte-order mark.
    pub encoding: Option<String>,
}

impl ReadOptions {
    /// Refuses what no file could mend.
    pub(crate) fn check(&self) -> Result<()> {
        self.text_encoding().and(self.bar_duration()).and(self.format()).map(drop)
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

    pub(super) fn bar_duration(&self) -> Result<Option<i64>> {
        let parse = |text: &String| {
            text.parse().ok().and_then(Timeframe::fixed_duration).ok_or_else(|| {
                let name = setting("resample");
                Error::usage(format!("{name} {} is not a duration such as 30s, 1m, 4h or 1d", quoted(text)))
            })
        };
        self.resample.as_ref().map(parse).transpose()
    }
}
