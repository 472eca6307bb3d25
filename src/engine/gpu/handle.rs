//! A device that is opened when it is first needed, and then kept.

use std::sync::{Arc, Mutex, PoisonError};

use super::adapters::AdapterChoice;
use super::device::Gpu;
use crate::error::Result;

#[derive(Default)]
pub struct DeviceHandle {
    pub choice: AdapterChoice,
    open: Mutex<Option<Arc<Gpu>>>,
}

impl DeviceHandle {
    pub fn new(choice: AdapterChoice) -> Self {
        Self { choice, open: Mutex::default() }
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
