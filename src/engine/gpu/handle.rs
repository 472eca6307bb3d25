//! Devices that are opened when they are first needed, and then kept.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::JoinHandle;

use super::adapters::AdapterChoice;
use super::device::Gpu;
use super::preparation::likely_kernels;
use crate::error::Result;
use crate::strategy::Grid;

/// Set once the devices are open and a search's kernels compiled, or once that has failed.
pub type Opening = Arc<OnceLock<Result<Vec<Arc<Gpu>>>>>;

#[derive(Default)]
pub struct DeviceHandle {
    pub choice: AdapterChoice,
    kept: Arc<Mutex<Kept>>,
    openers: Mutex<Vec<JoinHandle<()>>>,
}

#[derive(Default)]
struct Kept {
    first: Option<Arc<Gpu>>,
    all: Option<Result<Vec<Arc<Gpu>>>>,
}

impl Kept {
    fn open_all(&mut self, choice: &AdapterChoice) -> Result<Vec<Arc<Gpu>>> {
        self.first.take_if(|gpu| gpu.check().is_err());
        self.all.take_if(|all| all.iter().flatten().any(|gpu| gpu.check().is_err()));
        let all = self.all.get_or_insert_with(|| choice.open(true, self.first.clone())).clone()?;
        self.first = all.first().cloned();
        Ok(all)
    }
}

impl DeviceHandle {
    pub fn new(choice: AdapterChoice) -> Self {
        Self { choice, kept: Arc::default(), openers: Mutex::default() }
    }

    /// `None` where there is no adapter and none was asked for. A device that has failed is opened again.
    pub fn open(&self) -> Result<Option<Arc<Gpu>>> {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.first.as_ref().is_none_or(|gpu| gpu.check().is_err()) {
            kept.first = self.choice.open(false, None)?.pop();
        }
        Ok(kept.first.clone())
    }

    /// Those that were asked for, or else every hardware GPU.
    pub fn open_all(&self) -> Result<Vec<Arc<Gpu>>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner).open_all(&self.choice)
    }

    /// The same on a thread of its own, for which no job waits.
    pub fn start_opening(&self, grid: &Grid) -> Opening {
        let (opening, kept, choice, kernels) =
            (Opening::default(), Arc::clone(&self.kept), self.choice.clone(), likely_kernels(grid));
        let (opened, mut openers) =
            (Arc::clone(&opening), self.openers.lock().unwrap_or_else(PoisonError::into_inner));
        openers.retain(|opener| !opener.is_finished());
        openers.push(std::thread::spawn(move || {
            let gpus = kept.lock().unwrap_or_else(PoisonError::into_inner).open_all(&choice);
            // A device that fails here fails its first call too.
            gpus.iter().flatten().for_each(|gpu| drop(gpu.compile_all(kernels.iter().copied())));
            opened.set(gpus).ok();
        }));
        opening
    }

    /// A process that exits while a thread is inside a driver may crash.
    pub fn finish_opening(&self) {
        self.openers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .drain(..)
            .for_each(|opener| drop(opener.join()));
    }

    /// Opens the first and compiles its kernels while `work` runs. A failure is left for what needs the device to find.
    pub fn while_preparing<T>(&self, grid: &Grid, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            scope.spawn(|| self.open().ok().flatten()?.compile_all(likely_kernels(grid).into_iter()).ok());
            work()
        })
    }
}

impl Drop for DeviceHandle {
    fn drop(&mut self) {
        self.finish_opening();
    }
}
