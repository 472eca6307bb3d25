//! Tables, JSON, charts and the HTML page. It draws plain data, and measures nothing.

mod backtest;
mod chart;
mod context;
mod csv;
mod document;
mod files;
mod html;
mod ladder;
mod overlay;
mod precision;
mod record;
mod roofs;
mod sweep;
mod terminal;
mod units;

pub use backtest::{DEFAULT_TOP, caveats, top_document, trades_csv};
pub use context::{device, devices_table};
pub use files::{File, OutputFolder, hold_writes};
pub use html::page;
pub use overlay::{Run, overlay};
pub use record::{Record, read_versioned};
pub use sweep::verdict;

/// What the marketmaker.cc series "Backtests Without Illusions" published, for a 12-core Apple M2 Max.
/// These are shown only beside our own measurements, and labelled.
mod published {
    pub const MACHINE: &str = "Apple M2 Max";
    pub const ALGORITHM: f64 = 27.0;
    pub const HARDWARE: f64 = 6.2;
    pub const TOTAL: f64 = 167.0;
    pub const LADDER: &str = "298× = 35.3× engine × 8.4× orchestration";
    pub const COUNT_SHIFT_BP: f64 = 1.9;
    pub const INTENSITY: f64 = 10.78;
}
