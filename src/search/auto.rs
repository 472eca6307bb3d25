//! `--engine auto`. The CPU engines are told apart by counting their work. The GPU is considered only for a
//! job long enough to pay for starting it, and is then timed on the job's own next combos.

use super::{Search, SearchOptions, TradeRow, gpu_engine};
use crate::engine::gpu::{Formulation, Gpu};
use crate::engine::{Engine, EngineKind, Workload, timed};
use crate::error::Result;
use crate::measure::model::Line;

/// Costs in multiply-adds of the collapsed kernel, from `roofline ladder`: a candle of the sliding recurrence,
/// a candle of its tables, and a bar of comparing and booking.
const SLIDE_COST: f64 = 24.0;
const TABLE_COST: f64 = 120.0;
const LEDGER_COST: f64 = 1.0;
/// Slower than any core with vectors, so a job under [`WORTH_A_DEVICE`] at this rate surely is short.
const SLOW_MULTIPLY_ADDS_PER_SECOND: f64 = 1e10;
/// Seconds. Opening a device and compiling its shaders takes a fraction of this.
const WORTH_A_DEVICE: f64 = 2.0;
/// The CPU is timed on one part in this many of the job.
const CPU_TRIAL_PARTS: usize = 16;

pub struct Outcome {
    pub engine: EngineKind,
    pub gpu: Option<Gpu>,
    pub reason: String,
    pub trades: Vec<TradeRow>,
}

pub struct Chooser {
    cpu: EngineKind,
    multiply_adds: f64,
}

impl Chooser {
    pub fn new(workload: &Workload) -> Self {
        let ledger = LEDGER_COST * workload.warm.len() as f64 * workload.bars() as f64;
        let (mut collapsed, mut sliding) = (ledger, ledger);
        for (timeframe, candles) in workload.all_candles().iter().enumerate() {
            let (mut taps, mut lines) = (0.0, 0.0);
            for average in workload.averages(timeframe).filter(|average| !average.is_recursive()) {
                (taps, lines) = (taps + average.window() as f64, lines + 1.0);
            }
            // Unless they are shared, a signal's two averages collapse into one line.
            let per_average = if workload.grid.shares_averages() { 1.0 } else { 0.5 };
            collapsed += candles.count() as f64 * per_average * taps;
            sliding += candles.count() as f64 * (per_average * lines * SLIDE_COST + TABLE_COST);
        }
        if sliding < collapsed && EngineKind::CpuSliding.obstacle(workload).is_none() {
            return Self { cpu: EngineKind::CpuSliding, multiply_adds: sliding };
        }
        Self { cpu: EngineKind::CpuCollapsed, multiply_adds: collapsed }
    }

    pub fn run(&self, search: &mut Search, options: &SearchOptions) -> Result<Outcome> {
        let workload = search.workload;
        // An adapter that was asked for must exist, even if it goes unused.
        let asked_for = options.adapter.adapter.is_some() || options.adapter.backend.is_some();
        let mut gpu = if asked_for { options.adapter.open()? } else { None };
        let cpu = &mut *self.cpu.build(workload, None)?;
        let reason = 'on_the_cpu: {
            let too_short = "the job is too short to pay for starting a GPU".to_owned();
            let threads = rayon::current_num_threads() as f64;
            if self.multiply_adds / (threads * SLOW_MULTIPLY_ADDS_PER_SECOND) < WORTH_A_DEVICE {
                break 'on_the_cpu too_short;
            }
            let trial = search.remaining().div_ceil(CPU_TRIAL_PARTS).min(search.largest_batch());
            let per_combo = time(search, cpu, trial)? / trial as f64;
            if per_combo * (search.remaining() as f64) < WORTH_A_DEVICE || search.remaining() < 4 {
                break 'on_the_cpu too_short;
            }
            if !asked_for {
                // A device that will not open is no reason to fail a job that the CPU can do.
                gpu = options.adapter.open().ok().flatten().filter(|gpu| !gpu.label.software);
            }
            let Some(device) = &gpu else { break 'on_the_cpu "there is no hardware GPU".into() };
            let mut engine = gpu_engine(device, workload, Formulation::Certified)?;
            let line = time_gpu(search, &mut engine, trial, per_combo)?;
            let (remaining, batch) = (search.remaining(), search.largest_batch());
            let on_cpu = per_combo * remaining as f64;
            let on_gpu = line.intercept * remaining.div_ceil(batch) as f64 + line.slope * remaining as f64;
            let reason =
                format!("the rest was forecast at {on_gpu:.2} s on the GPU and {on_cpu:.2} s on the CPU");
            if on_gpu >= on_cpu {
                break 'on_the_cpu reason;
            }
            let trades = search.finish(&mut engine, options)?;
            drop(engine);
            return Ok(Outcome { engine: EngineKind::Gpu, gpu, reason, trades });
        };
        Ok(Outcome { engine: self.cpu, gpu: None, reason, trades: search.finish(cpu, options)? })
    }
}

fn time(search: &mut Search, engine: &mut dyn Engine, batch: usize) -> Result<f64> {
    let mut seconds = 0.0;
    timed(&mut seconds, || search.advance(engine, batch))?;
    Ok(seconds)
}

/// `T(B) = O + bB` from a call of one combo and a larger one, which is kept small if the GPU looks slow.
fn time_gpu(search: &mut Search, engine: &mut dyn Engine, most: usize, cpu_per_combo: f64) -> Result<Line> {
    // The first call compiles the shaders.
    search.advance(engine, 1)?;
    let single = time(search, engine, 1)?;
    let affordable = cpu_per_combo * search.remaining() as f64 / 8.0;
    let batch = ((affordable / single) as usize).min(most).min(search.remaining());
    if batch < 2 {
        return Ok(Line { intercept: 0.0, slope: single });
    }
    let slope = ((time(search, engine, batch)? - single) / (batch - 1) as f64).max(0.0);
    Ok(Line { intercept: (single - slope).max(0.0), slope })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::gpu::tests::test_gpu;
    use crate::{Grid, Series};

    #[test]
    fn the_cpu_engine_follows_the_work() {
        let series = Series::synthetic(5000, 1).unwrap();
        let chosen = |rule: &str| {
            Chooser::new(&Workload::new(&series, &Grid::builder().long_when(rule).build().unwrap()).unwrap())
                .cpu
        };
        assert_eq!(chosen("hma(n) < hma3(n)"), EngineKind::CpuSliding);
        assert_eq!(chosen("sma(2..6) < wma(3)"), EngineKind::CpuCollapsed);
        assert_eq!(chosen("alma(n) < hma(n)"), EngineKind::CpuCollapsed);
    }

    #[test]
    fn combos_that_timed_the_gpu_keep_their_results() {
        let Some(gpu) = test_gpu() else { return };
        let (series, grid) = (Series::synthetic(5000, 1).unwrap(), Grid::builder().build().unwrap());
        let workload = Workload::new(&series, &grid).unwrap();
        let options = SearchOptions::default();
        let trades = |with_gpu: bool| {
            let mut search =
                Search { workload: &workload, metrics: Vec::new(), selection: None, progress: &|_, _| () };
            if with_gpu {
                let mut engine = gpu_engine(&gpu, &workload, Formulation::Certified).unwrap();
                let line = time_gpu(&mut search, &mut engine, 10, 1e3).unwrap();
                assert!(search.remaining() == 68 && line.at(10.0) > 0.0);
            }
            search.finish(&mut *EngineKind::CpuSliding.build(&workload, None).unwrap(), &options).unwrap();
            search.metrics.iter().map(|metrics| metrics.trades).collect::<Vec<_>>()
        };
        assert_eq!(trades(true), trades(false));
    }
}
