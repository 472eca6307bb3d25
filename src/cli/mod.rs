//! The command line. Each command's file holds its flags and its wiring.

mod backtest;
mod caller;
mod console;
mod data;
mod devices;
pub mod embed;
mod fit;
mod flags;
mod job;
mod ladder;
mod precision;
mod program;
mod report;
mod roofs;
mod sweep;
mod workers;

/// Runs the `roofline` program on this process's arguments.
pub fn main() -> std::process::ExitCode {
    program::program(std::env::args_os()).into()
}
