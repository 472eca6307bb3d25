//! The handle that jobs run on.

use std::fmt;
use std::sync::Arc;

use crate::cancel::Cancel;
use crate::engine::gpu::{AdapterChoice, Backend, DeviceHandle};
use crate::error::Result;
use crate::market::Series;
use crate::plan::Workload;
use crate::report::{Columns, devices_table};
use crate::strategy::Grid;

/// Keeps a GPU and its compiled kernels open from one job to the next, whatever their series. Clones share them.
///
/// The device is opened by the first job that needs it, and again after it has failed.
#[derive(Clone, Default)]
pub struct Lab {
    device: Arc<DeviceHandle>,
}

impl Lab {
    /// A lab that uses a hardware GPU if there is one. A backtest with no named engine uses them all.
    pub fn new() -> Self {
        Self::default()
    }

    /// A lab that uses this adapter: its number in `roofline devices`, or part of its name. A backtest
    /// shares its work among several, such as `0,1`.
    pub fn on_adapter(adapter: &str) -> Self {
        Self::choosing(Some(adapter), None)
    }

    /// As [`Self::on_adapter`], among one graphics API's adapters. `None` leaves that choice open.
    pub fn choosing(adapter: Option<&str>, backend: Option<Backend>) -> Self {
        Self {
            device: Arc::new(DeviceHandle::new(AdapterChoice { adapter: adapter.map(Into::into), backend })),
        }
    }

    /// The adapters, and which of them this lab uses, as `roofline devices` lists them.
    ///
    /// # Errors
    /// No adapter matches the lab's choice.
    pub fn devices(&self) -> Result<Columns> {
        self.device.choice.list().map(|(adapters, chosen)| devices_table(&adapters, chosen).columns())
    }

    /// Waits for any GPU that `auto` began to open and then did not need. Dropping the last clone does so too. A process
    /// that exits while a driver is starting may crash.
    pub fn finish_opening(&self) {
        self.device.finish_opening();
    }

    /// Lays a grid over a series, and runs a job on that.
    pub(crate) fn run<T: Send>(
        &self,
        series: &Series,
        grid: &Grid,
        cancel: &Cancel,
        job: impl FnOnce(&Workload, &DeviceHandle) -> Result<T> + Send,
    ) -> Result<T> {
        // From inside the pool, a call need not wake a sleeping thread to begin.
        rayon::scope(|_| {
            cancel.check()?;
            let series = Workload::clip(series, grid)?;
            job(&Workload::new(&series, grid)?.cancelled_by(cancel), &self.device)
        })
    }

    pub(crate) fn device(&self) -> &DeviceHandle {
        &self.device
    }
}

impl fmt::Debug for Lab {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Lab").field(&self.device.choice).finish()
    }
}
