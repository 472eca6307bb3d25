//! Where a call's time goes.

use std::time::Instant;

use serde::{Deserialize, Serialize};

/// Seconds. A CPU engine's time is all `kernel` and `ledger`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Phases {
    pub taps: f64,
    pub upload: f64,
    pub kernel: f64,
    pub readback: f64,
    pub recheck: f64,
    pub ledger: f64,
}

impl Phases {
    pub fn named(&self) -> [(&'static str, f64); 6] {
        [
            ("taps", self.taps),
            ("upload", self.upload),
            ("kernel", self.kernel),
            ("readback", self.readback),
            ("recheck", self.recheck),
            ("ledger", self.ledger),
        ]
    }

    pub fn total(&self) -> f64 {
        self.named().iter().map(|phase| phase.1).sum()
    }
}

impl std::ops::AddAssign for Phases {
    fn add_assign(&mut self, other: Self) {
        self.taps += other.taps;
        self.upload += other.upload;
        self.kernel += other.kernel;
        self.readback += other.readback;
        self.recheck += other.recheck;
        self.ledger += other.ledger;
    }
}

/// Adds the time that `work` takes to `seconds`.
pub fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}
