//! The library's jobs and their results. The command line and Python each only fill one in.

mod backtest;
mod backtest_result;
mod data;
mod fit;
mod job;
mod lab;
mod notes;
mod page;
mod precision;
mod report;
mod speed;
mod sweep;
mod worker;

pub use backtest::Backtest;
pub use backtest_result::BacktestResult;
pub use data::Data;
pub use fit::{Fit, SweepResult};
pub use job::Job;
pub use lab::Lab;
pub use notes::Note;
pub use page::Page;
pub use precision::{Positions, Precision};
pub use report::Report;
pub use speed::{Ladder, Roofs};
pub use sweep::Sweep;

pub use worker::Worker;
