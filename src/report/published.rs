//! What the marketmaker.cc series "Backtests Without Illusions" published, for a 12-core Apple M2 Max.
//! These are shown only beside our own measurements, and labelled.

/// Said wherever they first appear.
pub fn introduction() -> String {
    format!(
        "Published figures are from marketmaker.cc's series \"Backtests Without Illusions\", on an {MACHINE}."
    )
}

pub const MACHINE: &str = "Apple M2 Max";
pub const ALGORITHM: f64 = 27.0;
pub const HARDWARE: f64 = 6.2;
pub const TOTAL: f64 = 167.0;
pub const LADDER: &str = "298× = 35.3× engine × 8.4× orchestration";
pub const COUNT_SHIFT_BP: f64 = 1.9;
pub const INTENSITY: f64 = 10.78;
