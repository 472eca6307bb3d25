use super::*;
use crate::error::Result;
use crate::strategy::Indicator;

fn read(text: &str) -> Result<(Rule, Names)> {
    let mut names = Names::new(vec!["1x".parse().unwrap()], vec![6.0, 9.0], &[text]);
    parse("long_when", text, &mut names).map(|rule| (rule, names))
}

fn outline(rule: &Rule) -> String {
    let pair =
        |name: &str, [first, second]: &[Rule; 2]| format!("{name}({} {})", outline(first), outline(second));
    match rule {
        Rule::Below(clause) => format!("{}<{}", clause.left.indicator.name(), clause.right.indicator.name()),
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
        ("sma(5) >= sma(9)", "       ^^", "not A < B"),
        ("sma(5 > sma(9)", "      ^", "expected )"),
        ("sma(5..x) < sma(9)", "    ^^^^", "not a length"),
        ("sma(5) < sma(9) é", "                ^", "the end of the rule"),
        ("close<1 adn close>2", "        ^^^", "did you mean and?"),
        ("close<1 && close>2", "        ^^", "did you mean and?"),
        ("(close<1", "        ^", "or )"),
        ("close > sma(9)*1.1", "              ^", "before its line"),
        ("close > sma(volume,20)", "            ^^^^^^", "always of the closes"),
        ("volume > sma(20)", "       ^", "sma(volume, 20)"),
        ("high < 2*Tick_Volume", "     ^", "with a price"),
        ("zscore(20) < -k", "             ^", "only a number can be negated"),
        ("close == 5", "       ^", "equality"),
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
    for text in [joined(33), nested(17), nested(100_000), "not ".repeat(100_000)] {
        assert!(read(&text).err().unwrap().to_string().contains("past the limit"));
    }
}
