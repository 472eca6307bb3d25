//! Where the time of a call on the device goes.

use std::collections::BTreeMap;

use wgpu::BufferUsages as Usage;

use super::device::Gpu;
use super::kernel::{self, Kernel};
use super::scratch::{Area, Scratch};
use super::submission::{Step, encode};
use crate::engine::stopwatch::timed;
use crate::error::Result;
use crate::plan::Capacity;

/// A shorter pass is repeated: the card's clock has not risen yet, and the wall clock cannot vouch for its stamps.
const TRUSTED_SECONDS: f64 = 0.02;
const MOST_REPEATS: f64 = 256.0;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Whether each dispatch runs by itself, to be timed.
    pub(super) times_kernels: bool,
    /// By the kernels' stage.
    pub stage_seconds: BTreeMap<&'static str, f64>,
    /// Whether any of those is by the wall clock, for lack of sound timestamps.
    pub used_wall_clock: bool,
    pub copy_seconds: f64,
    /// For submissions to finish.
    pub waited_seconds: f64,
    /// Of the dispatches that were timed since a submission last ended.
    pub(super) pending_seconds: f64,
}

impl Profile {
    /// Runs and times one step of a submission by itself.
    pub(super) fn run(
        &mut self,
        gpu: &Gpu,
        step: &Step,
        scratch: &Scratch,
        readback: &wgpu::Buffer,
    ) -> Result<()> {
        let Step::Dispatch { kernel, .. } = *step else {
            return timed(&mut self.copy_seconds, || {
                gpu.run(|encoder| encode(encoder, std::slice::from_ref(step), readback))
            });
        };
        let changed: &[Area] = match kernel.entry_point {
            "scan_lines" => &[Area::Steps, Area::States],
            _ if kernel == kernel::MERGE => &[Area::Accounts],
            _ if kernel == kernel::ENCLOSE => &[Area::Rows],
            _ => &[],
        };
        let mut state = vec![(scratch.get(Area::Control), Capacity::LIST_HEADER as u64)];
        state.extend(changed.iter().map(|&area| (scratch.get(area), scratch.get(area).size())));
        self.time(gpu, kernel, &state, |pass| step.dispatch(pass))
    }

    /// Counts the wait for a submission, and returns the seconds that its work took.
    pub(super) fn landed(&mut self, waited: f64) -> f64 {
        self.waited_seconds += waited;
        waited + std::mem::take(&mut self.pending_seconds)
    }

    /// Runs and times one dispatch. `state` is the start of each buffer that a repeat must find as the first run did.
    fn time(
        &mut self,
        gpu: &Gpu,
        kernel: &Kernel,
        state: &[(&wgpu::Buffer, u64)],
        dispatch: impl Fn(&mut wgpu::ComputePass),
    ) -> Result<()> {
        let backups = state.iter().map(|it| gpu.buffer(it.1 as usize, Usage::COPY_SRC | Usage::COPY_DST));
        let backups = backups.collect::<Result<Vec<_>>>()?;
        let pairs = || state.iter().zip(&backups);
        gpu.run(|encoder| {
            pairs().for_each(|(it, backup)| encoder.copy_buffer_to_buffer(it.0, 0, backup, 0, it.1))
        })?;
        let mut time = gpu.time_pass(1, |_| (), &dispatch)?;
        if time.wall < TRUSTED_SECONDS {
            let restore = |encoder: &mut wgpu::CommandEncoder| {
                pairs().for_each(|(it, backup)| encoder.copy_buffer_to_buffer(backup, 0, it.0, 0, it.1));
            };
            let repeats = (TRUSTED_SECONDS / time.stamped.unwrap_or(time.wall)).ceil().min(MOST_REPEATS);
            time = gpu.time_pass(repeats as u32, restore, &dispatch)?;
        }
        *self.stage_seconds.entry(kernel.stage).or_default() += time.stamped.unwrap_or(time.wall);
        self.pending_seconds += time.wall;
        self.used_wall_clock |= time.stamped.is_none();
        Ok(())
    }
}
