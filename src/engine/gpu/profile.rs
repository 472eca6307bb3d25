//! Where the time of a call on the device goes.

use std::collections::BTreeMap;

use super::device::PassTime;
use super::kernel::Kernel;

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
    pub(super) fn add(&mut self, kernel: Kernel, time: PassTime) {
        *self.stage_seconds.entry(kernel.stage()).or_default() += time.stamped.unwrap_or(time.wall);
        self.used_wall_clock |= time.stamped.is_none();
    }
}
