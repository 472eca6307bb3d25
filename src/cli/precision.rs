//! `roofline precision`

use super::console::Console;
use super::flags::{self, OutputFlags, ToleranceFlags};
use super::job::{Adapter, JobFlags};
use crate::engine::gpu::Formulation;
use crate::error::Result;
use crate::measure::precision::{Explain, PrecisionOptions, precision};
use crate::report::Record;
use crate::strategy::Grid;

/// Show what each number format does to the fills
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  roofline precision --data prices.csv --explain 40\n  \
    roofline precision --only delta --max-moved-bp 1")]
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
    /// Stop timing after about this long
    #[arg(long, default_value_t = 5.0, value_parser = flags::at_least_zero)]
    seconds: f64,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let held = match self.fp32 {
            Some(mode) => vec![mode],
            None if self.only.is_empty() => Formulation::FP32_MODES.into(),
            None => self.only.clone(),
        };
        let wanted = |it: &Formulation| self.only.is_empty() || self.only.contains(it) || held.contains(it);
        let options = PrecisionOptions {
            formulations: Formulation::ALL.into_iter().filter(wanted).collect(),
            budget_seconds: self.seconds,
            explain: self.explain.map(|combo| Explain { formulation: held[0], combo }),
        };
        let (grid, folder) = (self.job.grid(Grid::builder())?, self.output.folder()?);
        let record = self.job.measure(&grid, Adapter::Required, console, |workload, gpu| {
            precision(workload, gpu.expect("an adapter was required"), &options, &|doing, share| {
                console.progress(doing, share)
            })
        })?;
        let verdict = record.verdict(&self.tolerance.tolerance(), &held);
        console.show_and_save(&Record::Precision(record), self.output.format, &folder).and(verdict)
    }
}
