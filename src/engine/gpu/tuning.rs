//! Chooses a workgroup shape by measuring, since no one shape suits every GPU.

use super::engine::GpuEngine;
use super::kernel::GroupShape;
use crate::engine::contract::{Block, Engine};
use crate::engine::stopwatch::timed;
use crate::error::Result;
use crate::plan::{Call, tickets};

/// Enough combos to fill a large GPU. A software adapter is full with far fewer.
const HARDWARE_COMBOS: usize = 1024;
const SOFTWARE_COMBOS: usize = 8;
/// On a long series, fewer combos fill it.
const MOST_COMBO_BARS: usize = 1 << 28;
const TRIALS: usize = 3;
/// Each shape also compiles its kernels, which takes as long as a large GPU needs for a million combos.
const SEARCH_OVER_TRIALS: usize = 300;

impl GpuEngine<'_> {
    fn trial_combos(&self) -> usize {
        let count = if self.resident.gpu.label.software { SOFTWARE_COMBOS } else { HARDWARE_COMBOS };
        count.min(MOST_COMBO_BARS / self.resident.basis.workload.bars()).max(1)
    }

    /// For a search, which pays for its own tuning.
    pub fn tune_if_worthwhile(&mut self) -> Result<()> {
        let trials = TRIALS * GroupShape::CANDIDATES.len() * self.trial_combos();
        let workload = self.resident.basis.workload;
        if workload.warm.len() / workload.grid.combos_per_signal() >= SEARCH_OVER_TRIALS * trials {
            self.tune()?;
        }
        Ok(())
    }

    /// For a measurement. On a software adapter the trials would take longer than what is measured.
    pub fn tune_on_hardware(&mut self) -> Result<String> {
        let gpu = self.resident.gpu;
        if gpu.label.software { Ok(gpu.kept().shape.text()) } else { self.tune() }
    }

    /// Keeps the fastest shape on a sample of the workload, and returns it as `strips × tasks`.
    pub fn tune(&mut self) -> Result<String> {
        let (workload, gpu, count) = (self.resident.basis.workload, self.resident.gpu, self.trial_combos());
        let sample: Vec<usize> =
            (0..count).map(|index| workload.warm[index * workload.warm.len() / count]).collect();
        let tickets = tickets(workload, &sample);
        let (entries, limits) = (Call::new(workload, &tickets).entries, gpu.device.limits());
        let mut best = (f64::INFINITY, gpu.kept().shape);
        for shape in GroupShape::CANDIDATES {
            if shape.strips * shape.tasks > limits.max_compute_invocations_per_workgroup {
                continue;
            }
            gpu.kept().shape = shape;
            // The first trial also compiles the shaders, and so never wins.
            for _ in 0..TRIALS {
                let mut seconds = 0.0;
                timed(&mut seconds, || match self.resident.basis.ledger {
                    Ok(_) => self.book(&sample, None).map(drop),
                    Err(_) => self.planes(&entries, &mut |_: &Block| Ok(())).map(drop),
                })?;
                if seconds < best.0 {
                    best = (seconds, shape);
                }
            }
        }
        gpu.kept().shape = best.1;
        Ok(best.1.text())
    }
}
