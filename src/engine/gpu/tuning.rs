//! Chooses a tile shape by measuring, since no one shape suits every GPU.

use super::engine::GpuEngine;
use super::kernels::TileShape;
use crate::engine::{Engine, timed};
use crate::error::Result;

/// Enough signals to fill a large GPU. A software adapter is full with far fewer.
const HARDWARE_SIGNALS: usize = 256;
const SOFTWARE_SIGNALS: usize = 8;
/// On a long series, fewer signals fill it.
const MOST_SIGNAL_BARS: usize = 1 << 26;
const TRIALS: usize = 3;
const SEARCH_OVER_TRIALS: usize = 50;

impl GpuEngine<'_> {
    fn trial_signals(&self) -> usize {
        let count = if self.resident.gpu.label.software { SOFTWARE_SIGNALS } else { HARDWARE_SIGNALS };
        count.min(MOST_SIGNAL_BARS / self.resident.workload.bars()).max(1)
    }

    /// For a search, which pays for its own tuning.
    pub fn tune_if_worthwhile(&mut self) -> Result<()> {
        let trials = TRIALS * TileShape::CANDIDATES.len() * self.trial_signals();
        let workload = self.resident.workload;
        if workload.warm.len() / workload.grid.combos_per_signal() >= SEARCH_OVER_TRIALS * trials {
            self.tune()?;
        }
        Ok(())
    }

    /// Keeps the fastest shape on a sample of the workload, and returns it as `words × tasks`.
    pub fn tune(&mut self) -> Result<String> {
        let (workload, gpu) = (self.resident.workload, self.resident.gpu);
        let count = self.trial_signals();
        let sample: Vec<usize> =
            (0..count).map(|index| workload.warm[index * workload.warm.len() / count]).collect();
        let signals = workload.signals(&sample);
        let limits = gpu.device.limits();
        let mut best = (f64::INFINITY, gpu.compiled().shape);
        for shape in TileShape::CANDIDATES {
            if shape.words * shape.tasks > limits.max_compute_invocations_per_workgroup {
                continue;
            }
            gpu.compiled().shape = shape;
            // The first trial also compiles the shaders, and so never wins.
            for _ in 0..TRIALS {
                let mut seconds = 0.0;
                timed(&mut seconds, || self.directions(&signals, &mut |_| ()))?;
                if seconds < best.0 {
                    best = (seconds, shape);
                }
            }
        }
        gpu.compiled().shape = best.1;
        Ok(format!("{} × {}", best.1.words, best.1.tasks))
    }
}
