//! One engine's or program's place on the speed ladder.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rung {
    pub name: String,
    /// Another program, not one of our engines.
    pub peer: bool,
    pub threads: usize,
    /// Backtests per second. A rung that failed its gate has none.
    pub per_second: Option<f64>,
    pub trades: Option<u64>,
    /// The share of the call, from 0 to 1, that the ledger took. The averages took the rest.
    pub ledger_share: Option<f64>,
    /// Seconds per call.
    pub samples: Vec<f64>,
    /// The share of the work that was timed and then scaled, unless all was timed.
    pub timed_share: Option<f64>,
    /// For an uncertified fp32 rung.
    pub inexact: Option<Inexact>,
    pub failure: Option<String>,
    /// Why it could not run.
    pub absence: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Inexact {
    pub count_shift: u64,
    pub worst_pnl_bp: f64,
}
