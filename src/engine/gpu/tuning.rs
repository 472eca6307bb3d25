//! Chooses the convolution's workgroup shape by measuring, since no one shape suits every GPU.

use super::engine::GpuEngine;
use super::kernel::GroupShape;
use crate::engine::contract::{Block, Engine};
use crate::engine::stopwatch::timed;
use crate::error::Result;
use crate::plan::{Call, placed_combos};

/// Enough combos to fill a large GPU. A software adapter is full with far fewer.
const HARDWARE_COMBOS: usize = 1024;
const SOFTWARE_COMBOS: usize = 8;
/// On a long series, fewer combos fill it.
const MOST_COMBO_BARS: usize = 1 << 28;
const TRIALS: usize = 3;

impl GroupShape {
    fn text(self) -> String {
        format!("{} × {}", self.strips, self.tasks)
    }
}

impl GpuEngine<'_> {
    fn trial_combos(&self) -> usize {
        let count = if self.gpu.label.software { SOFTWARE_COMBOS } else { HARDWARE_COMBOS };
        count.min(MOST_COMBO_BARS / self.resident.setup.workload.bars()).max(1)
    }

    /// On a software adapter the trials would take longer than what is measured.
    pub fn tune_on_hardware(&mut self) -> Result<String> {
        let gpu = self.gpu;
        if gpu.label.software { Ok(gpu.kept().shape.text()) } else { self.tune() }
    }

    /// Keeps the fastest shape on a sample of the workload, and returns it as `strips × tasks`.
    pub fn tune(&mut self) -> Result<String> {
        let (workload, gpu, count) = (self.resident.setup.workload, self.gpu, self.trial_combos());
        let sample: Vec<usize> =
            (0..count).map(|index| workload.warm[index * workload.warm.len() / count]).collect();
        let placed_combos = placed_combos(workload, &sample);
        let (entries, limits) = (Call::new(workload, &placed_combos).entries, gpu.device.limits());
        if self
            .resident
            .setup
            .planner()
            .comparing(&entries)
            .iter()
            .all(|it| it.convolutions().next().is_none())
        {
            return Ok(gpu.kept().shape.text());
        }
        let mut best = (f64::INFINITY, gpu.kept().shape);
        for shape in GroupShape::CANDIDATES {
            if shape.strips * shape.tasks > limits.max_compute_invocations_per_workgroup {
                continue;
            }
            gpu.kept().shape = shape;
            // The first trial also compiles the shaders, and so never wins.
            for _ in 0..TRIALS {
                let mut seconds = 0.0;
                timed(&mut seconds, || match self.resident.setup.ledger {
                    Ok(_) => self.book(&sample, Default::default(), 0..workload.bars()).map(drop),
                    Err(_) => self.bitmasks(&entries, 0..workload.bars(), &mut |_: &Block| Ok(())).map(drop),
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
