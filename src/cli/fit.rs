//! `roofline fit`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use super::console::Console;
use super::flags::{self, Builder, OutputFlags};
use crate::{Fit, Result};

/// Fit the batch model to timings from any program
#[derive(clap::Args)]
#[command(after_help = "Example:\n  roofline fit timings.csv --combos 100000 --startup 1.5")]
// Its charts have the names of a sweep's, so they go elsewhere.
#[command(mut_arg("out", |out| out.default_value("plots/fit")))]
pub struct Args {
    /// A table of batch, cpu_s and gpu_s (seconds per call) with an optional naive_s, or of batch and speedup.
    /// Batch sizes may repeat; - reads standard input
    file: PathBuf,
    /// Also predict the time of a whole search of this many combos
    #[arg(long, value_name = "N")]
    combos: Option<NonZeroUsize>,
    /// What starting the device and compiling its kernels took, for that prediction
    #[arg(long, value_name = "SECONDS", requires = "combos", value_parser = flags::seconds)]
    startup: Option<Duration>,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let result = Fit::default()
            .maybe(self.combos, Fit::combos)
            .maybe(self.startup, Fit::startup)
            .read(&self.file)?;
        console.show_and_save(result.report(), self.output.format, self.output.folder()?)
    }
}
