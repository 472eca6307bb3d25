//! A device that is opened when it is first needed, and then kept.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::adapters::AdapterChoice;
use super::device::Gpu;
use crate::error::Result;

#[derive(Default)]
pub struct DeviceHandle {
    pub choice: AdapterChoice,
    open: Mutex<Option<Arc<Gpu>>>,
    has_hardware: OnceLock<bool>,
}

impl DeviceHandle {
    pub fn new(choice: AdapterChoice) -> Self {
        Self { choice, ..Self::default() }
    }

    /// Listing the adapters loads their drivers, so it is done once.
    pub fn has_hardware(&self) -> bool {
        *self.has_hardware.get_or_init(|| self.choice.has_hardware())
    }

    /// `None` where there is no adapter and none was asked for. A device that has failed is opened again.
    pub fn open(&self) -> Result<Option<Arc<Gpu>>> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if open.as_ref().is_none_or(|gpu| gpu.check().is_err()) {
            *open = self.choice.open()?.map(Arc::new);
        }
        Ok(open.clone())
    }
}
