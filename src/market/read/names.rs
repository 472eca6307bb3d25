//! What a column's name says about it.

const CLOSES: &str = "close closeprice closingprice closelast closing c schluss schlusskurs cierre clôture \
                      cloture chiusura fechamento zamkniecie slot 收盘 收盘价 終値 종가";
const LAST_PRICES: &str = "last lastprice pxlast ltp price tradeprice zuletzt dernier último ultimo kurs";
const OTHER_FIGURES: &str = "open high low o h l v vol volume tickvol qty quantity size amount count trades \
                             spread change return returns ret";
/// Beside `close`, these make a column something other than this bar's close.
const NOT_THIS_CLOSE: &str =
    "prev previous pre prior next change chg pct return ret log diff lag volume sma ema ma";
const TIME_WORDS: &str = "time date datetime timestamp ts t dt day unix epoch utc gmt start begin period \
                          datum zeit uhrzeit fecha hora data heure 日期 时间 日付";
const TIME_ENDINGS: [&str; 3] = ["time", "timestamp", "date"];
const TIMES_OF_DAY: &str = "time bartime tradetime timeofday hhmm hhmmss zeit uhrzeit hora heure 时间";
/// Times that a bar carries besides its own.
const SECONDARY_TIMES: &str = "close end recv received local updated update created expiry expiration";
/// Best first: a continuous future keeps its symbol while its contract changes.
const SYMBOLS: &str = "symbol ticker sym tic pair instrument instid productid tscode code isin secid \
                       security stock asset coin market name instrumentname contract instrumentid";

/// A name without its case, padding and punctuation.
pub fn key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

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
    let key = key(name);
    if position(CLOSES, &key).is_some() {
        Some(0)
    } else if time_rank(name).is_some() || has_word(name, NOT_THIS_CLOSE) {
        None
    } else if key.contains("adj") {
        (key.contains("close") || key.ends_with("adjusted")).then_some(3)
    } else if has_word(name, "close closing") || ["bidclose", "askclose", "midclose"].contains(&key.as_str())
    {
        Some(1)
    } else if position(LAST_PRICES, &key).is_some() {
        Some(2)
    } else {
        (has_word(name, "price") && !is_other_figure(name)).then_some(4)
    }
}

/// Whether a name is that of the close and no more, unlike the title `EURUSD close`.
pub fn is_just_close(name: &str) -> bool {
    close_rank(name).is_some_and(|rank| rank == 0 || !name.contains(' ') || key(name).starts_with("adj"))
}

/// How surely a name is that of the bar's time; lower is surer.
pub fn time_rank(name: &str) -> Option<u8> {
    let key = key(name);
    let is_time = has_word(name, TIME_WORDS) || TIME_ENDINGS.iter().any(|ending| key.ends_with(ending));
    is_time.then(|| u8::from(has_word(name, SECONDARY_TIMES) || key.starts_with("close")))
}

/// Whether a bare `930` under this name is a time of day.
pub fn is_time_of_day(name: &str) -> bool {
    position(TIMES_OF_DAY, &key(name)).is_some()
}

/// How surely a name is that of the symbol; lower is surer.
pub fn symbol_rank(name: &str) -> Option<usize> {
    position(SYMBOLS, &key(name))
}

/// Whether a name is that of a figure which must not pass for the close.
pub fn is_other_figure(name: &str) -> bool {
    position(OTHER_FIGURES, &key(name)).is_some()
        || has_word(name, "open high low volume")
        || has_word(name, NOT_THIS_CLOSE)
}

/// Whether a name is one that data frames give their index.
pub fn is_index(name: &str) -> bool {
    let key = key(name);
    matches!(
        key.trim_end_matches(|c: char| c.is_ascii_digit()),
        "" | "index" | "indexlevel" | "unnamed" | "id"
    )
}
