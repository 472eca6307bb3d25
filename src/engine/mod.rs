//! Engines turn signals into one direction bit per bar. [`call()`] joins an engine to the ledger.

mod block;
mod call;
mod cpu;
mod exact;
pub mod gpu;
mod group;
#[cfg(test)]
mod scenarios;
pub mod simd;
mod stopwatch;
#[cfg(test)]
mod tests;
mod workload;

use serde::{Deserialize, Serialize};

pub use block::Block;
pub use call::{Comparison, call, collect, compare, totals};
pub use cpu::PerBar;
pub use exact::Frame;
pub use stopwatch::{Phases, timed};
pub use workload::Workload;

use crate::error::{Error, Result};
use crate::strategy::Signal;

pub trait Engine: Send {
    /// Hands the signals' directions to `sink`, each signal's bars in order. Every signal must warm up.
    fn directions(&mut self, signals: &[Signal], sink: &mut dyn FnMut(&Block)) -> Result<Effort>;
}

/// What a call took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// Bars whose direction a faster method left to the fp64 convolution.
    pub rechecked: u64,
    pub phases: Phases,
}

/// A way to compute directions. All give the same fills, the GPU in its default certified mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EngineKind {
    /// Both averages from their definitions at every bar: the plain reference
    CpuPerBar,
    /// One windowed pass for each WMA, on the 1x timeframe only: the published method
    CpuDirect,
    /// One fp64 convolution for each combo
    CpuCollapsed,
    /// Running sums in fp64, which cost the same at any length
    CpuSliding,
    /// The collapsed convolution in fp32, on the GPU
    Gpu,
}

impl EngineKind {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["cpu-per-bar", "cpu-direct", "cpu-collapsed", "cpu-sliding", "gpu"][self as usize]
    }

    /// Why this engine cannot run the workload, if it cannot.
    pub(crate) fn obstacle(self, workload: &Workload) -> Option<String> {
        let signal = workload.grid.combo(0).signal;
        let unsupported = signal.gap.sides().into_iter().find(|average| match self {
            Self::CpuDirect => average.stack().is_none(),
            Self::CpuSliding => average.stack().is_none() && !average.is_recursive(),
            _ => false,
        });
        if let Some(average) = unsupported {
            return Some(format!("{} cannot run {}", self.name(), average.name()));
        }
        let coarser = workload.all_candles().iter().any(|candles| !candles.are_bars());
        (self == Self::CpuDirect && coarser).then(|| format!("{} runs only the 1x timeframe", self.name()))
    }

    /// Does the per-series set-up. `gpu` is needed by the GPU engine alone.
    pub(crate) fn build<'a>(
        self,
        workload: &'a Workload,
        gpu: Option<&'a gpu::Gpu>,
    ) -> Result<Box<dyn Engine + 'a>> {
        if let Some(obstacle) = self.obstacle(workload) {
            return Err(Error::usage(format!("{obstacle}; use --engine cpu-collapsed or auto")));
        }
        Ok(match self {
            Self::CpuPerBar => Box::new(PerBar::new(workload, 0)),
            Self::CpuDirect => Box::new(cpu::Direct::new(workload)),
            Self::CpuCollapsed => Box::new(cpu::Vectorised::new(workload, cpu::Collapsed)),
            Self::CpuSliding => Box::new(cpu::Vectorised::new(workload, cpu::Sliding::new(workload))),
            Self::Gpu => {
                let gpu = gpu.ok_or_else(gpu::no_adapter)?;
                Box::new(gpu::GpuEngine::new(gpu, workload, gpu::Formulation::Certified)?)
            }
        })
    }
}
