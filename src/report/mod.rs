//! Tables, JSON, charts and the HTML page. It draws plain data, and measures nothing.

mod backtest;
mod chart;
mod columns;
mod context;
mod csv;
mod document;
mod files;
mod folder_lock;
mod html;
mod indicators;
mod ladder;
mod migration;
mod overlay;
mod positions;
mod precision;
mod published;
mod record;
mod roofs;
mod save;
mod sweep;
mod terminal;
mod units;

pub use backtest::{summary, top_document, trade_columns};
pub use columns::{Columns, Values};
pub use context::{cards_table, devices_table};
pub use document::Document;
pub use files::{OutputFolder, Saved, hold_writes};
pub use html::{page, section_body};
pub use overlay::{Run, overlay};
pub use record::{Record, SideTable, read_versioned};
pub use sweep::Study;

pub use indicators::{functions, indicators_table};
