//! The command line. Each command's file fills in a job from its flags, and prints the result.

mod backtest;

mod console;
mod data;
mod devices;

mod fit;
mod flags;
mod indicators;
mod job;
mod ladder;
mod precision;
mod program;
mod report;
mod roofs;
mod sweep;

pub use program::run_command;
