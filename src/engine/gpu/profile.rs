//! Where the time of a call on the device goes.

use std::collections::BTreeMap;

use wgpu::BufferUsages as Usage;

use super::device::Gpu;
use super::kernel::Kernel;
use crate::error::Result;

/// A shorter pass is repeated: the card's clock has not risen yet, and the wall clock cannot vouch for its stamps.
const TRUSTED_SECONDS: f64 = 0.02;
const MOST_REPEATS: f64 = 256.0;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Whether each dispatch runs by itself, to be timed.
    pub(super) times_kernels: bool,
    /// By [`Kernel::stage`].
    pub stage_seconds: BTreeMap<&'static str, f64>,
    /// Whether any of those is by the wall clock, for lack of sound timestamps.
    pub used_wall_clock: bool,
    pub copy_seconds: f64,
    /// For submissions to finish.
    pub waited_seconds: f64,
}

impl Profile {
    /// Runs and times one dispatch. `state` is the start of each buffer that a repeat must find as the first run did.
    pub(super) fn time(
        &mut self,
        gpu: &Gpu,
        kernel: Kernel,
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
        *self.stage_seconds.entry(kernel.stage()).or_default() += time.stamped.unwrap_or(time.wall);
        self.used_wall_clock |= time.stamped.is_none();
        Ok(())
    }
}
