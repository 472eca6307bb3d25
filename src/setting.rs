//! Messages name settings, and each front end spells them its own way.

use std::fmt;

/// Noncharacters, which no text is meant to hold.
const START: char = '\u{fdd0}';
const END: char = '\u{fdd1}';

/// Marks a setting's name, such as `stop_loss`, within a message.
pub fn setting(name: &str) -> impl fmt::Display {
    format!("{START}{name}{END}")
}

/// The message with each marked name as `spell` writes it.
pub fn spelled(message: &str, spell: impl Fn(&str) -> String) -> String {
    let mut parts = message.split(START);
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = part.split_once(END).unwrap_or((part, ""));
        text += &(spell(name) + rest);
    }
    text
}

/// The spelling of the command line, and of anything that is displayed without choosing one.
pub fn as_flags(message: &str) -> String {
    spelled(message, |name| format!("--{}", name.replace('_', "-")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_a_flag_or_a_keyword() {
        let message = format!("{} needs {}.", setting("stop_loss"), setting("fee"));
        assert_eq!(as_flags(&message), "--stop-loss needs --fee.");
        assert_eq!(spelled(&message, |name| format!("{name}=")), "stop_loss= needs fee=.");
    }
}
