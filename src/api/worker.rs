//! One of the machines that a backtest is spread over.

use std::sync::Arc;

use super::backtest::Backtest;
use crate::error::Result;
use crate::market::Series;
use crate::search::{self, Choice, Driver};

/// Runs the bundles that [`Workers`](crate::Workers) are given. It chooses its engine once, for all of them.
pub struct Worker {
    job: Backtest,
    common: Option<Arc<Series>>,
    choice: Option<Choice>,
}

impl Worker {
    /// The job must have the driver's grid and settings, and needs no prices. `common` is what the driver shared.
    pub fn new(job: Backtest, common: &[u8]) -> Result<Self> {
        Ok(Self { job, common: search::open_common(common)?, choice: None })
    }

    /// Returns the reply.
    pub fn run(&mut self, bundle: &[u8]) -> Result<Vec<u8>> {
        let (job, options) = (&self.job, self.job.search_options()?.0.for_symbols(2));
        let mut driver = Driver::new(&job.grid, &options, job.lab.device(), &job.cancel, 1);
        let mut reading = job.data.read_options(job.grid.columns());
        (reading.symbol, driver.choice) = (None, self.choice.take());
        let reply = search::work(bundle, &mut driver, self.common.as_ref(), &reading, &job.cancel);
        self.choice = driver.choice;
        reply
    }
}
