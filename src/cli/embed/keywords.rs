//! A flag's keyword is its name with underscores.

use std::collections::HashSet;
use std::sync::LazyLock;

use clap::{Arg, Args, Command, FromArgMatches};

use super::failure::Failure;
use crate::cli::{backtest, ladder, precision, sweep};
use crate::error::Error;
use crate::setting::as_flags;
use crate::text::nearest;

/// What a keyword was given.
#[derive(Clone)]
pub enum Value {
    /// A flag that takes no value, and whether it is set.
    Switch(bool),
    /// As on the command line.
    Text(String),
}

/// A call's keywords.
pub type Keywords = [(String, Value)];

/// Python reserves these words, so their keywords end in an underscore.
const RESERVED: [&str; 2] = ["from", "with"];
/// Flags about printing, for which a result has methods.
const UNAVAILABLE: [&str; 5] = ["format", "out", "verbose", "positions", "help"];

fn keyword(flag: &str) -> String {
    flag.replace('-', "_") + if RESERVED.contains(&flag) { "_" } else { "" }
}

fn command<A: Args>() -> Command {
    A::augment_args(Command::new("roofline").no_binary_name(true))
}

/// `has_data` is whether the caller gives the prices.
pub(super) fn parse<A: Args + FromArgMatches>(keywords: &Keywords, has_data: bool) -> Result<A, Failure> {
    let command = command::<A>();
    let flags =
        || command.get_arguments().filter_map(Arg::get_long).filter(|flag| !UNAVAILABLE.contains(flag));
    let mut arguments: Vec<String> = has_data.then(|| "--data=-".into()).into_iter().collect();
    for (name, value) in keywords {
        let flag = name.trim_end_matches('_').replace('_', "-");
        if !flags().any(|known| known == flag) {
            let meant = nearest(&flag, flags()).map(|flag| format!("; did you mean {}?", keyword(flag)));
            return Err(Failure::Keyword(format!("unexpected keyword {name}{}", meant.unwrap_or_default())));
        }
        let is_switch = command.get_arguments().find(|it| it.get_long() == Some(&flag)).and_then(|it| {
            let may_stand_alone = it.get_num_args().is_some_and(|count| count.min_values() == 0);
            (!may_stand_alone).then(|| !it.get_action().takes_values())
        });
        match value {
            Value::Switch(true) if is_switch == Some(false) => {
                return Err(Failure::Keyword(format!("{name} takes a value, not True")));
            }
            Value::Text(text) if is_switch == Some(true) => {
                return Err(Failure::Keyword(format!("{name} is True or False, not {text:?}")));
            }
            Value::Switch(is_set) => arguments.extend(is_set.then(|| format!("--{flag}"))),
            Value::Text(text) => arguments.push(format!("--{flag}={text}")),
        }
    }
    let parsed = command.try_get_matches_from(arguments).and_then(|matches| A::from_arg_matches(&matches));
    parsed.map_err(|error| Error::usage(without_usage(&error.to_string())).into())
}

/// What clap says, in one line, and without what only a shell's user needs.
fn without_usage(message: &str) -> String {
    let lines =
        message.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let mut text = lines.flat_map(str::split_whitespace).skip(1).collect::<Vec<_>>().join(" ");
    let placeholder = |text: &str| {
        text.match_indices(" <").find_map(|(start, _)| {
            let (name, _) = text[start + 2..].split_once('>')?;
            name.bytes().all(|byte| byte.is_ascii_uppercase()).then(|| start..start + name.len() + 3)
        })
    };
    while let Some(range) = placeholder(&text) {
        text.replace_range(range, "");
    }
    text
}

/// The text with every flag and setting in it spelt as its keyword.
pub fn as_keywords(text: &str) -> String {
    static FLAGS: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let commands = [
            command::<backtest::Args>(),
            command::<sweep::Args>(),
            command::<ladder::Args>(),
            command::<precision::Args>(),
        ];
        let flags = commands.iter().flat_map(Command::get_arguments).filter_map(Arg::get_long);
        flags.chain(["batches", "startup", "threads"]).map(Into::into).collect()
    });
    let text = as_flags(text).replace("--format csv", ".combos");
    let mut parts = text.split("--");
    let mut spelt = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_in_flag = |c: char| c.is_ascii_alphanumeric() || c == '-';
        match part.split_at(part.find(|c| !is_in_flag(c)).unwrap_or(part.len())) {
            (flag, rest) if FLAGS.contains(flag) => spelt += &(keyword(flag) + rest),
            _ => spelt += &format!("--{part}"),
        }
    }
    spelt
}
