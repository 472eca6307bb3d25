//! The instructions that the device's kernels take for a unit of their work. `make kernel-stats` counts them in the
//! machine code for RDNA2, and fails if one here is off by more than a fifth.

pub const MULTIPLY_ADD: f64 = 1.07;
/// For each tap of a bar that is convolved again in integers.
pub const REFINED_TAP: f64 = 46.0;

// For each value of a row.
pub const FLAT_SUM: f64 = 137.0;
pub const RAMP_SUM: f64 = 180.0;
pub const HULL_SUM: f64 = 937.0;
pub const EMA: f64 = 134.0;
pub const RSI: f64 = 417.0;
pub const Z_SCORE: f64 = 451.0;
pub const EXTREME: f64 = 122.0;
pub const PLAIN: f64 = 85.0;
pub const COLUMN: f64 = 148.0;
// For each candle of a recurrence's first step.
pub const EMA_SCAN: f64 = 91.0;
pub const RSI_SCAN: f64 = 216.0;

// For each strip: of a row's envelope, of a pair's envelopes, and of a pair that they do not part.
pub const ENCLOSED_STRIP: f64 = 203.0;
pub const PAIR_STRIP: f64 = 48.0;
pub const SCANNED_STRIP: f64 = 256.0;
/// For each bar of a pair that is decided by its wide values.
pub const REFINED_BAR: f64 = 74.0;

pub const TRADE: f64 = 194.0;
pub const STOPPED_TRADE: f64 = 294.0;
/// For each strip of a combo that is booked from bitmasks.
pub const BOOKED_STRIP: f64 = 34.0;
/// For each strip of a gate.
pub const GATE_STRIP: f64 = 81.0;
/// For each chunk of a combo.
pub const MERGE: f64 = 339.0;
/// For each event of an account that is marked to market, with a trade, a day's end and one turn of each loop.
pub const MARKED_EVENT: f64 = 900.0;

// For each value of an expression's step, with all its branches.
pub const GATHERED_VALUE: f64 = 91.0;
pub const LINEAR_VALUE: f64 = 543.0;
pub const MULTIPLIED_VALUE: f64 = 228.0;
pub const DIVIDED_VALUE: f64 = 297.0;
pub const ROOT_VALUE: f64 = 290.0;
pub const CHOSEN_VALUE: f64 = 275.0;
pub const WEIGHED_TAP: f64 = 297.0;
/// For a value within its block, a block's last value, and a value that takes in the block before.
pub const SCAN_STEPS: [f64; 3] = [464.0, 305.0, 383.0];
/// What a sum spares for each of its factors that is 1 or −1.
pub const PRODUCT: f64 = MULTIPLIED_VALUE - GATHERED_VALUE;
/// For each bar of a pair of an expression's rows.
pub const ORDERED_BAR: f64 = 25.0;

// Where trades are booked singly: a bar, a trade, and a bar that is marked to market. Only a bar with a trade is
// counted, and its split between the two is an estimate.
pub const SINGLE_BAR: f64 = 250.0;
pub const SINGLE_TRADE: f64 = 1087.0;
pub const MARKED_BAR: f64 = 800.0;

/// For each step of a search for a stop's exit.
pub const EXIT_STEP: f64 = 368.0;
