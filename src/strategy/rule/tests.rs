use super::*;
use crate::error::Result;
use crate::market::Series;
use crate::market::random::Random;
use crate::strategy::{Grid, Indicator};

fn read(text: &str) -> Result<(Rule, Names)> {
    let mut names = Names::new(vec!["1x".parse().unwrap()], vec![6.0, 9.0], &[text]);
    parse("long_when", text, &mut names).map(|rule| (rule, names))
}

fn outline(rule: &Rule) -> String {
    let pair =
        |name: &str, [first, second]: &[Rule; 2]| format!("{name}({} {})", outline(first), outline(second));
    match rule {
        Rule::Below(clause) => format!("{}<{}", clause.left.indicator.name(), clause.right.indicator.name()),
        Rule::NotBelow(clause) => {
            format!("{}>={}", clause.left.indicator.name(), clause.right.indicator.name())
        }
        Rule::Rise(rule) => format!("rise({})", outline(rule)),
        Rule::Not(rule) => format!("not({})", outline(rule)),
        Rule::And(rules) => pair("and", rules),
        Rule::Or(rules) => pair("or", rules),
        Rule::Until(rules) => pair("until", rules),
    }
}

#[test]
fn not_binds_tightest_and_until_loosest() {
    let (rule, _) =
        read("NOT rsi(2)>wma(3) or hma(4)<ema(5) AND(lowest(2)<sma(3))until alma(2)<hma3(3)").unwrap();
    assert_eq!(outline(&rule), "until(or(not(wma<rsi) and(hma<ema lowest<sma)) alma<hma3)");
}

#[test]
fn each_list_is_an_axis_and_a_bare_name_is_the_same_one() {
    let text =
        " SMA (slow)>hma3( N ) and up = 1.5, 2e-1*wma(slow=5..7)@1h < -2..-1:0.5 or Signal>up*ema(9) or n>7";
    let (_, names) = read(text).unwrap();
    let axes: Vec<_> = names.axes[1..].iter().map(|axis| (axis.name.as_str(), &axis.values[..])).collect();
    let expected: [(_, &[f64]); 6] = [
        ("slow", &[5.0, 6.0, 7.0]),
        ("length", &[6.0, 9.0]),
        ("up", &[1.5, 0.2]),
        ("value", &[-2.0, -1.5, -1.0]),
        ("length2", &[9.0]),
        ("value2", &[7.0]),
    ];
    assert_eq!(axes, expected);
    assert_eq!(
        (names.n, names.timeframes[1].text(), names.columns[0].name.as_str()),
        (Some(2), "1h", "Signal")
    );
    assert!(
        matches!(read("x>1").unwrap().0, Rule::Below(clause) if clause.right.indicator == Indicator::Column(0))
    );
}

#[test]
fn a_typo_is_underlined_and_named() {
    for (text, underline, says) in [
        ("sma(5) > smaa(9)", "         ^^^^", "did you mean sma?"),
        ("sma(5) != sma(9)", "       ^^", "not A == B"),
        ("sma(5 > sma(9)", "      ^", "expected )"),
        ("sma(5..x) < sma(9)", "    ^^^^", "not a length"),
        ("sma(5) < sma(9) é", "                ^", "the end of the rule"),
        ("close<1 adn close>2", "        ^^^", "did you mean and?"),
        ("close<1 && close>2", "        ^^", "did you mean and?"),
        ("(close<1", "        ^", "or )"),
        ("close > supertrend(9)", "        ^^^^^^^^^^", "lines="),
        ("close > sma(volume)", "            ^^^^^^", "sma(volume, 20)"),
        ("close > sma(20, close)", "                ^^^^^", "a source comes before it"),
        ("macd(8,12,26) > 0", "         ^", "in braces"),
        ("macd(12) > 0", "       ^", "write macd(fast, slow)"),
        ("close[0] > 1", "      ^", "above zero"),
        ("1 < crossover(close, 2)", "    ^^^^^^^^^", "true or false"),
        ("close > _peak(9)", "        ^^^^^", "no function"),
        ("ema(volume, 5) > high + atr(3)", "               ^", "with a price"),
        ("volume > sma(20)", "       ^", "sma(volume, 20)"),
        ("high < 2*Tick_Volume", "     ^", "with a price"),
        ("day = weekday", "      ^", "equality is =="),
        ("sma(fast=2) < sma(fats)", "                  ^^^^", "did you mean fast?"),
        ("sma(a=2) < sma(a=3)", "               ^", "already has its values"),
        ("sma(trades=2) < close", "    ^^^^^^", "another name"),
        ("k=0.5*close < sma(k)", "                  ^", "used as a length"),
        ("close < sma(5)@1y", "               ^^", "not a timeframe"),
        ("close < 1 and", "             ^", "expected a number or a line"),
        ("1<2 until 1<2 until 1<2", "              ^^^^^", "brackets"),
        ("", "^", "expected a number or a line"),
    ] {
        let message = read(text).err().unwrap().to_string();
        assert!(
            message.ends_with(&format!("\n  {text}\n  {underline}")) && message.contains(says),
            "{message}"
        );
    }
}

#[test]
fn size_and_nesting_are_limited() {
    let joined = |count| vec!["close>1"; count].join(" or ");
    let nested = |depth: usize| format!("{}close>1{}", "(".repeat(depth), ")".repeat(depth));
    assert!(read(&joined(32)).is_ok() && read(&nested(16)).is_ok());
    let summed = |count| vec!["close"; count].join("+") + ">1";
    assert!(read(&summed(255)).is_ok());
    let called = format!("{}1{}>1", "abs(".repeat(17), ")".repeat(17));
    for text in [
        summed(256),
        called,
        "-".repeat(100_000),
        joined(33),
        nested(17),
        nested(100_000),
        "not ".repeat(100_000),
    ] {
        assert!(read(&text).err().unwrap().to_string().contains("past the limit"));
    }
}

#[test]
fn signs_and_commas_end_a_list_where_the_grammar_has_them() {
    let axes = |text: &str| read(text).unwrap().1.axes.drain(1..).map(|axis| axis.values).collect::<Vec<_>>();
    assert_eq!(axes("close -2 < 1..3/3/4"), [&[2.0][..], &[1.0, 2.0, 3.0], &[4.0]]);
    assert_eq!(axes("min(1,2) < max({3,4}, (5,6))"), [&[1.0][..], &[2.0], &[3.0, 4.0], &[5.0, 6.0]]);
    assert_eq!(axes("sma(2*high, 5,20) < sma(1e1,3)"), [&[2.0][..], &[5.0, 20.0], &[10.0, 3.0]]);
    assert_eq!(axes("clock >= 09:30..10:00:15,16:00"), [[570.0, 585.0, 600.0, 960.0]]);
    assert_eq!(axes("(high + low)/2 > 1 and (weekday == 1 or (low)[3] < 4)").len(), 5);
    assert_eq!(
        outline(&read("crossunder(rsi(2), 5) or sma(2)*2 <= ema(3)").unwrap().0),
        "or(rise(rsi<a number) ema>=sma)"
    );
}

/// Pieces of rules in any order, and valid rules with a piece changed. Some must still be valid.
#[test]
fn any_text_gives_a_grid_or_an_error_that_points_into_it() {
    let pieces: Vec<&str> = "( ( ) ) [ ] { } , , = == < > <= - + * / .. : @ @1h é \u{a0} 0 1 2 9 0.5 1e9 1e- . 09:30 n k k= \
        close high volume tr clock not and or until sma( ema( rsi( atr( adx( macd( macd_signal( min( log( crossover( _peak("
        .split(' ')
        .collect();
    let valid = [
        "close > ema( k= 2 .. 9 ) + 0.5 * atr( 9 ) until crossover( close [ 1 ] @1h , sma( high , k ) )",
        "not ( macd( { 1 , 2 } , 9 ) <= macd_signal( n , 9 , 2 ) or - log( close ) / ( tr + 1 ) == 0 )",
    ];
    let (random, series, mut built) = (&mut Random::new(1), Series::synthetic(200, 1).unwrap(), 0);
    for round in 0..40_000 {
        let mut words: Vec<&str> = valid.get(round % 3).map_or(vec![""; 9], |rule| rule.split(' ').collect());
        for _ in 0..if round % 3 == 2 { 12 } else { 1 + random.below(2) } {
            let place = random.below(words.len());
            words[place] = pieces[random.below(pieces.len())];
        }
        let text = words.join(if round % 5 == 0 { "" } else { " " });
        let grid = Grid::builder().lengths("2,3");
        match if round % 7 == 0 { grid.stop_loss(&text) } else { grid.long_when(&text) }.build() {
            Ok(grid) => built += usize::from(crate::plan::Workload::new(&series, &grid).is_ok()),
            Err(error) => assert!(round % 7 == 0 || error.message().contains(['^', ';']), "{text}: {error}"),
        }
    }
    assert!(built > 200, "{built}");
}
