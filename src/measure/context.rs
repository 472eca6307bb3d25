//! What was measured, and on what.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::engine::gpu::{AdapterLabel, Gpu};
use crate::engine::simd;

use crate::plan::Workload;
use crate::statistics::mean;
use crate::strategy::GridText;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Context {
    pub roofline_version: String,
    pub workload: WorkloadLabel,
    pub machine: Machine,
    pub adapter: Option<AdapterLabel>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkloadLabel {
    pub series: String,
    pub bars: usize,
    pub interval: String,
    pub first_time: String,
    pub last_time: String,
    /// The local time's zone, unless that is UTC or the rows give several offsets.
    pub zone: Option<String>,
    pub day_start: Option<String>,
    /// Tells series apart, whatever their files are called.
    pub mean_close: f64,
    #[serde(flatten)]
    pub grid: GridText,
    pub combos: usize,
    /// Combos that never warm up, and so are left out.
    pub cold_combos: usize,
    /// Fewer than the rest where the grid was sampled.
    pub measured_combos: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    pub cpu: String,
    pub threads: usize,
    pub simd: String,
    pub os: String,
    /// The share of its threads' time that other programs took during a measurement.
    pub crowding: Option<f64>,
}

static CPU: LazyLock<String> = LazyLock::new(|| {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
    brand.unwrap_or(std::env::consts::ARCH).into()
});

impl Context {
    pub fn new(workload: &Workload, measured_combos: usize, gpu: Option<&Gpu>) -> Self {
        let (series, combos) = (workload.series, workload.grid.combos());
        Self {
            roofline_version: env!("CARGO_PKG_VERSION").into(),
            workload: WorkloadLabel {
                series: series.name().into(),
                bars: series.bars(),
                interval: series.interval_text(),
                first_time: series.time_text(0),
                last_time: series.time_text(series.bars() - 1),
                zone: series.local().zone_name(),
                day_start: series.local().day_start_text(),
                mean_close: mean(series.closes().iter().copied()),
                grid: workload.grid.text().clone(),
                combos,
                cold_combos: combos - workload.warm.len(),
                measured_combos,
            },
            machine: Machine {
                cpu: CPU.clone(),
                threads: rayon::current_num_threads(),
                simd: simd::name(),
                os: std::env::consts::OS.into(),
                crowding: None,
            },
            adapter: gpu.map(|gpu| gpu.label.clone()),
        }
    }

    pub fn with_crowding(mut self, share: Option<f64>) -> Self {
        self.machine.crowding = share;
        self
    }

    pub fn is_software(&self) -> bool {
        self.adapter.as_ref().is_some_and(|adapter| adapter.software)
    }
}

impl WorkloadLabel {
    /// Allows for the last digits of `exp`, which differ between systems.
    pub fn has_series(&self, bars: usize, mean_close: f64) -> bool {
        self.bars == bars && (self.mean_close / mean_close - 1.0).abs() < 1e-9
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.has_series(other.bars, other.mean_close)
            && (&self.grid, &self.zone, &self.day_start) == (&other.grid, &other.zone, &other.day_start)
    }
}
