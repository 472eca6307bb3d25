//! Finds where a list of numbers ends in a rule, in which `-`, `/` and `,` have other meanings too.

/// The list that this text starts with: its length, and its text with each time of day as minutes from midnight.
/// `None` if it starts with no number.
pub fn list_at(text: &str, takes_commas: bool) -> Option<(usize, String)> {
    let mut list = List { rest: text, plain: String::new() };
    list.item().then_some(())?;
    while takes_commas && list.after(",", List::item) {}
    Some((text.len() - list.rest.len(), list.plain))
}

struct List<'a> {
    rest: &'a str,
    plain: String,
}

impl List<'_> {
    fn item(&mut self) -> bool {
        let value = if time_at(self.rest.trim_start()).is_some() { Self::time } else { Self::number };
        let found = value(self);
        if found && self.after("..", value) && !self.after(":", Self::number) {
            self.after("/", Self::number);
        }
        found
    }

    /// Takes a sign and what must follow it, or neither.
    fn after(&mut self, sign: &str, then: impl FnOnce(&mut Self) -> bool) -> bool {
        let (before, written) = (self.rest, self.plain.len());
        let Some(rest) = before.trim_start().strip_prefix(sign) else { return false };
        self.rest = rest;
        self.plain += sign;
        let found = then(self);
        if !found {
            self.rest = before;
            self.plain.truncate(written);
        }
        found
    }

    fn time(&mut self) -> bool {
        let rest = self.rest.trim_start();
        time_at(rest).map(|(length, minutes)| self.take(rest, length, &minutes.to_string())).is_some()
    }

    fn number(&mut self) -> bool {
        let rest = self.rest.trim_start();
        let bytes = rest.as_bytes();
        let signed = |at: usize| at + usize::from(matches!(bytes.get(at), Some(b'+' | b'-')));
        let mut end = digits_from(bytes, signed(0));
        if bytes.get(end) == Some(&b'.') && bytes.get(end + 1) != Some(&b'.') {
            end = digits_from(bytes, end + 1);
        }
        let found = bytes[..end].iter().any(u8::is_ascii_digit);
        if matches!(bytes.get(end), Some(b'e' | b'E'))
            && digits_from(bytes, signed(end + 1)) > signed(end + 1)
        {
            end = digits_from(bytes, signed(end + 1));
        }
        if found {
            self.take(rest, end, &rest[..end]);
        }
        found
    }
}

impl<'a> List<'a> {
    fn take(&mut self, rest: &'a str, length: usize, plain: &str) {
        self.rest = &rest[length..];
        self.plain += plain;
    }
}

fn digits_from(bytes: &[u8], start: usize) -> usize {
    start + bytes.iter().skip(start).take_while(|byte| byte.is_ascii_digit()).count()
}

/// The length and the minutes of a time such as `9:30`, up to `24:00`.
fn time_at(text: &str) -> Option<(usize, u32)> {
    let colon = digits_from(text.as_bytes(), 0);
    let end = digits_from(text.as_bytes(), colon + 1);
    (text[colon..].starts_with(':') && colon <= 2 && end == colon + 3).then_some(())?;
    let [hours, minutes]: [u32; 2] = [text[..colon].parse().ok()?, text[colon + 1..end].parse().ok()?];
    (minutes < 60 && hours * 60 + minutes <= 24 * 60).then_some((end, hours * 60 + minutes))
}
