//! The program: its commands, and its exit status.

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use super::console::{Console, exit_now};

use super::{backtest, devices, fit, indicators, ladder, precision, report, roofs, sweep};
use crate::{Error, ErrorKind, Naming, Result};

/// When does a GPU pay off for a backtest sweep, and what does fp32 do to the fills?
#[derive(Parser)]
#[command(name = "roofline", version, max_term_width = 110)]
#[command(after_help = "Example:\n  roofline sweep --batch 1..64\n\n\
    Exit status: 0 success, 1 bad input or a failed device, 2 bad usage, 3 a failed gate.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// CPU threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Sweep(sweep::Args),
    Backtest(backtest::Args),
    Precision(precision::Args),
    Ladder(ladder::Args),
    Roofs(roofs::Args),
    Fit(fit::Args),
    Report(report::Args),
    Devices(devices::Args),
    Indicators(indicators::Args),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  roofline completions bash > ~/.local/share/bash-completion/completions/roofline"
    )]
    Completions {
        /// The shell that will load the script
        shell: clap_complete::Shell,
    },
}

/// Runs the `roofline` program on these arguments, the first of which is its name, and ends the process.
pub fn run_command(arguments: impl IntoIterator<Item = OsString>) -> ! {
    Naming::Flags.set();
    let cli = Cli::parse_from(arguments);
    let console = Console::new();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.map_or(0, usize::from)).build();
    let pool = pool.map_err(|error| Error::input(format!("the threads would not start: {error}")));
    let Err(error) = pool.and_then(|pool| pool.install(|| run(cli.command, &console))) else {
        exit_now(0);
    };
    console.line(&format!("error: {error}"));
    exit_now(match error.kind() {
        ErrorKind::Input | ErrorKind::Device | ErrorKind::Caller => 1,
        ErrorKind::Usage => 2,
        ErrorKind::Gate => 3,
        ErrorKind::Cancelled => 130,
    })
}

fn run(command: Command, console: &Console) -> Result<()> {
    match command {
        Command::Sweep(args) => args.run(console),
        Command::Backtest(args) => args.run(console),
        Command::Precision(args) => args.run(console),
        Command::Ladder(args) => args.run(console),
        Command::Roofs(args) => args.run(console),
        Command::Fit(args) => args.run(console),
        Command::Report(args) => args.run(console),
        Command::Devices(args) => args.run(console),
        Command::Indicators(args) => args.run(console),
        Command::Completions { shell } => {
            // Generated in memory, since the generator panics if a write fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "roofline", &mut script);
            console.print(|out| out.write_all(&script))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example() {
        let cli = Cli::command();
        cli.clone().debug_assert();
        for command in cli.get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains(&format!("  roofline {}", command.get_name())), "{}", command.get_name());
        }
    }
}
