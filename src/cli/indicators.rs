//! `roofline indicators`

use super::console::Console;
use super::flags::Format;
use crate::error::Result;
use crate::report::indicators_table;

/// List the functions that rules, stops and sizes may use
#[derive(clap::Args)]
#[command(after_help = "Example:\n  roofline indicators")]
pub struct Args {
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let functions = crate::report::functions();
        console.print(|out| match self.format {
            Format::Table => write!(
                out,
                "{}\nx is any expression, and may be left out for the close: sma(20), sma(volume, 20).\n",
                indicators_table(&functions)
            ),
            Format::Csv => indicators_table(&functions).write_csv(out),
            Format::Json => writeln!(out, "{:#}", serde_json::json!(functions)),
        })
    }
}
