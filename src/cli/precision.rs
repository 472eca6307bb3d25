//! `roofline precision`

use std::path::PathBuf;
use std::time::Duration;

use super::console::Console;
use super::flags::{self, Builder, OutputFlags};
use super::job::JobFlags;
use crate::{Formulation, Precision, Result};

/// Show what each number format does to the fills
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  roofline precision --data prices.csv --explain 40\n  \
    roofline precision --only delta --max-moved-bp 1\n  \
    roofline precision --positions fp64.csv fp32.csv --data prices.csv")]
pub struct Args {
    /// Run only these formulations [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<Formulation>,
    /// The mode that the tolerances and --explain apply to [default: tolerances hold for those in --only or else
    /// for all three fp32 modes, and --explain takes the first of those]
    #[arg(long, value_name = "MODE", value_parser = flags::fp32_mode())]
    fp32: Option<Formulation>,
    /// List one combo's moved fills. Name it as LENGTH or TIMEFRAME,LENGTH,LENGTH2 [default: the one with the most]
    #[arg(long, value_name = "COMBO")]
    explain: Option<Option<String>>,
    /// Compare two tables of positions from any program instead: a reference and a candidate, each with a row for
    /// every bar and a column of -1, 0 or 1 for every combo. With --data, their PnL too
    #[arg(long, num_args = 2, value_names = ["A", "B"])]
    positions: Vec<PathBuf>,
    /// Stop timing after about this long
    #[arg(long, default_value = "5", value_parser = flags::seconds)]
    seconds: Duration,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    tolerance: crate::Tolerance,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let job: Precision = self.job.job(console)?;
        let job = job
            .only(&self.only)
            .maybe(self.fp32, Precision::fp32)
            .maybe(self.explain.as_ref().map(Option::as_deref), Precision::explain)
            .budget(self.seconds)
            .tolerance(self.tolerance);
        let folder = (self.positions.is_empty() || self.output.out.is_some())
            .then(|| self.output.folder())
            .transpose()?;
        let report = match &self.positions[..] {
            [reference, candidate, ..] => job.positions()?.compare_files([reference, candidate])?,
            _ => job.run()?,
        };
        match folder {
            Some(folder) => console.show_and_save(&report, self.output.format, folder),
            None => console.show(&report, self.output.format).and(report.gate()),
        }
    }
}
