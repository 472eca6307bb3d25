//! Messages name settings as the program's users type them.

use std::sync::atomic::{AtomicBool, Ordering};

static ARE_KEYWORDS: AtomicBool = AtomicBool::new(false);

/// How messages and reports name a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// `--stop-loss`, which is the default.
    Flags,
    /// `stop_loss`, as in Python.
    Keywords,
}

impl Naming {
    /// Uses it for all the process's messages from now on.
    pub fn set(self) {
        ARE_KEYWORDS.store(self == Self::Keywords, Ordering::Relaxed);
    }
}

pub fn setting(name: &str) -> String {
    match (ARE_KEYWORDS.load(Ordering::Relaxed), name) {
        (false, _) => format!("--{}", name.replace('_', "-")),
        (true, "from" | "with") => format!("{name}_"),
        (true, "format csv") => ".combos".into(),
        (true, _) => name.into(),
    }
}
