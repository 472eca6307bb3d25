//! The instructions that the device's kernels take for a unit of their work. `make kernel-stats` counts them in the
//! machine code for RDNA2, and fails if one here is off by more than a fifth.

pub const MULTIPLY_ADD: f64 = 1.07;
/// For each tap of a bar that is convolved again in integers.
pub const REFINED_TAP: f64 = 46.0;

// For each value of a row.
pub const FLAT_SUM: f64 = 130.0;
pub const RAMP_SUM: f64 = 160.0;
pub const HULL_SUM: f64 = 650.0;
pub const EMA: f64 = 130.0;
pub const RSI: f64 = 350.0;
pub const Z_SCORE: f64 = 350.0;
pub const EXTREME: f64 = 100.0;
pub const PLAIN: f64 = 90.0;
pub const COLUMN: f64 = 120.0;
// For each candle of a recurrence's first step.
pub const EMA_SCAN: f64 = 70.0;
pub const RSI_SCAN: f64 = 160.0;

// For each strip: of a row's envelope, of a pair's envelopes, and of a pair that they do not part.
pub const ENCLOSED_STRIP: f64 = 250.0;
pub const PAIR_STRIP: f64 = 30.0;
pub const SCANNED_STRIP: f64 = 170.0;
/// For each bar of a pair that is decided by its wide values.
pub const REFINED_BAR: f64 = 50.0;

pub const TRADE: f64 = 132.0;
pub const STOPPED_TRADE: f64 = 231.0;
/// For each strip of a combo that is booked from planes.
pub const BOOKED_STRIP: f64 = 25.0;
/// For each strip of a gate.
pub const GATE_STRIP: f64 = 30.0;
/// For each chunk of a combo.
pub const MERGE: f64 = 450.0;
