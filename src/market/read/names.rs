//! What a column's name says about it.

use crate::market::column::Role;
use crate::text::name_key;

const CLOSES: &str = "close closeprice closingprice closelast closing c schluss schlusskurs cierre clôture \
                      cloture chiusura fechamento zamkniecie slot 收盘 收盘价 終値 종가";
const OPENS: &str = "open openprice openingprice opening pxopen o eröffnung eroeffnung eröffnungskurs erster \
                     ouverture ouv apertura abertura otwarcie openingskoers 开盘 开盘价 始値 시가";
const HIGHS: &str = "high highprice highestprice pxhigh h max hoch höchst höchstkurs tageshoch haut plushaut \
                     máximo maximo máxima maxima massimo najwyzszy hoog hoogste 最高 最高价 高値 고가";
const LOWS: &str = "low lowprice lowestprice pxlow l min tief tiefst tiefstkurs tagestief bas plusbas \
                    mínimo minimo mínima minima najnizszy laag laagste 最低 最低价 安値 저가";
/// What stands for the close within a longer name. An adjusted open is sought before a plain one.
const CLOSE_PARTS: [&str; 6] = ["close", "closing", "last", "adjustedclose", "adjclose", "adjusted"];
const LAST_PRICES: &str =
    "last lastprice pxlast ltp price prc px tradeprice zuletzt dernier último ultimo kurs";
const OTHER_FIGURES: &str = "open high low o h l v vol volume tickvol qty quantity size amount count trades \
                             spread change return returns ret";
/// Beside `close`, these make a column something other than this bar's close.
const NOT_THIS_CLOSE: &str = "prev previous pre prior next change chg pct return ret log diff lag volume sma ema ma \
    yest yesterday yday";
pub const ADJUSTED_RANK: u8 = 3;
const TIME_WORDS: &str = "time date datetime timestamp ts t dt day unix epoch utc gmt start begin period \
                          datum zeit uhrzeit fecha hora data heure 日期 时间 日付";
const TIME_ENDINGS: [&str; 3] = ["time", "timestamp", "date"];
const TIMES_OF_DAY: &str = "time bartime tradetime timeofday hhmm hhmmss zeit uhrzeit hora heure 时间";
/// Times that a bar carries besides its own.
const SECONDARY_TIMES: &str = "close end recv received local updated update created expiry expiration";
/// Best first: a continuous future keeps its symbol while its contract changes.
const SYMBOLS: &str = "symbol ticker sym tic pair instrument instid productid tscode code isin secid \
                       security stock asset coin market name instrumentname contract instrumentid";

/// From the year to the second.
const TIME_PARTS: [&str; 6] = [
    "year yr yyyy jahr année año 年",
    "month mon mo monat mois mes 月",
    "day dd tag jour día dia 日",
    "hour hr hh stunde 时 時",
    "minute minuten 分",
    "second sec ss 秒",
];
const SUMS: &str = "volume vol v tickvol qty quantity size amount count trades turnover";
/// What a name such as `AAPL.Close` or `('Adj Close', 'AAPL')` may hold besides its symbol. Longer ones come first.
const FIELDS: [&str; 8] = ["adj close", "adj_close", "adjusted", "close", "open", "high", "low", "volume"];

/// The words of `AAPL.Close`, `adj_close` or `bidClose`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphabetic() { c } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn position(list: &str, word: &str) -> Option<usize> {
    list.split(' ').position(|listed| listed == word)
}

fn has_word(name: &str, list: &str) -> bool {
    words(name).iter().any(|word| position(list, word).is_some())
}

/// How surely a name is that of the close; lower is surer.
pub fn close_rank(name: &str) -> Option<u8> {
    let key = name_key(name);
    if position(CLOSES, &key).is_some() {
        Some(0)
    } else if time_rank(name).is_some() || has_word(name, NOT_THIS_CLOSE) {
        None
    } else if key.contains("adj") {
        (key.contains("close") || key.ends_with("adjusted")).then_some(ADJUSTED_RANK)
    } else if has_word(name, "close closing") && ends_with_a_lag(name) {
        Some(5)
    } else if has_word(name, "close closing") || ["bidclose", "askclose", "midclose"].contains(&key.as_str())
    {
        Some(1)
    } else if position(LAST_PRICES, &key).is_some() {
        Some(2)
    } else {
        (has_word(name, "price") && !is_other_figure(name)).then_some(4)
    }
}

/// As in `PX_CLOSE_1D` or `close_t-1`, which are an earlier bar's.
fn ends_with_a_lag(name: &str) -> bool {
    let key = name_key(name);
    let counted = key.strip_suffix(['d', 'w', 'm', 'y']).unwrap_or(&key);
    let stem = counted.trim_end_matches(|c: char| c.is_ascii_digit());
    (1..=2).contains(&(counted.len() - stem.len())) && stem.trim_end_matches('t').ends_with("close")
}

/// Whether a name is that of the close and no more, unlike the title `EURUSD close`.
pub fn is_just_close(name: &str) -> bool {
    close_rank(name).is_some_and(|rank| rank == 0 || !name.contains(' ') || name_key(name).starts_with("adj"))
}

/// How surely a name is that of the open, high or low which goes with the close of this name; lower is surer.
pub fn role_rank(name: &str, role: Role, close_name: &str) -> Option<usize> {
    let listed = match role {
        Role::Open => OPENS,
        Role::High => HIGHS,
        Role::Low => LOWS,
    };
    let rank = |name: &str, close: &str| {
        let is_twin = |part: &&str| close.contains(part) && close.replace(part, role.name()) == name;
        CLOSE_PARTS.iter().position(is_twin).or(position(listed, name).map(|_| CLOSE_PARTS.len()))
    };
    // `mid.o` goes with `mid.c`, and `1. open` with `4. close`.
    let spelled_out = |name: &str, short: &str, long: &str| -> String {
        words(name).iter().map(|word| if word == short { long } else { word }).collect()
    };
    let (letters, close_letters) =
        (spelled_out(name, &role.name()[..1], role.name()), spelled_out(close_name, "c", "close"));
    let by_key = rank(&name_key(name), &name_key(close_name)).map(|rank| 2 * rank);
    by_key.into_iter().chain(rank(&letters, &close_letters).map(|rank| 2 * rank + 1)).min()
}

/// Whether a name says that its prices allow for splits and dividends.
pub fn is_adjusted(name: &str) -> bool {
    let key = name_key(name);
    key.contains("adj") && !key.contains("unadj")
}

/// How surely a name is that of the bar's time; lower is surer.
pub fn time_rank(name: &str) -> Option<u8> {
    let key = name_key(name);
    let is_time = has_word(name, TIME_WORDS) || TIME_ENDINGS.iter().any(|ending| key.ends_with(ending));
    is_time.then(|| u8::from(has_word(name, SECONDARY_TIMES) || key.starts_with("close")))
}

/// Whether a bare `930` under this name is a time of day.
pub fn is_time_of_day(name: &str) -> bool {
    position(TIMES_OF_DAY, &name_key(name)).is_some()
}

/// 0 for the name of the year, 1 for that of the month, and so on to the second.
pub fn time_part(name: &str) -> Option<usize> {
    TIME_PARTS.iter().position(|names| position(names, &name_key(name)).is_some())
}

/// Whether a longer bar's value is the sum of its parts', and not the last of them.
pub fn is_sum(name: &str) -> bool {
    has_word(name, SUMS) || name_key(name).ends_with("volume")
}

/// The symbol and the field of a name that joins the two, in either order.
pub fn symbol_and_field(name: &str) -> Option<(&str, &str)> {
    const JOINS: [char; 11] = ['(', ')', '\'', '"', ',', ' ', '.', '_', ':', '/', '|'];
    let name = name.trim_matches(JOINS);
    let split = |field: &&str| {
        let (start, rest) = name.split_at_checked(field.len())?;
        let (before, end) = name.split_at_checked(name.len() - field.len())?;
        let leads = (start.eq_ignore_ascii_case(field) && rest.starts_with(JOINS)).then_some((rest, start));
        leads.or((end.eq_ignore_ascii_case(field) && before.ends_with(JOINS)).then_some((before, end)))
    };
    let (symbol, field) =
        FIELDS.iter().find_map(split).filter(|_| !FIELDS.contains(&&*name.to_lowercase()))?;
    Some((symbol.trim_matches(JOINS), field))
}

/// The symbol in a name such as `AAPL.Close`, but not in `Close Price` or `5. adjusted close`.
pub fn symbol_of(name: &str) -> Option<&str> {
    let is_symbol =
        |text: &&str| text.contains(char::is_alphabetic) && close_rank(text).is_none() && !is_adjusted(text);
    symbol_and_field(name).map(|parts| parts.0).filter(is_symbol)
}

/// How surely a name is that of the symbol; lower is surer.
pub fn symbol_rank(name: &str) -> Option<usize> {
    position(SYMBOLS, &name_key(name))
}

/// Whether a name is that of a figure which must not pass for the close.
pub fn is_other_figure(name: &str) -> bool {
    position(OTHER_FIGURES, &name_key(name)).is_some()
        || has_word(name, "open high low volume")
        || has_word(name, NOT_THIS_CLOSE)
}

/// Whether a name is one that data frames give their index.
pub fn is_index(name: &str) -> bool {
    let key = name_key(name);
    matches!(
        key.trim_end_matches(|c: char| c.is_ascii_digit()),
        "" | "index" | "indexlevel" | "unnamed" | "id"
    )
}
