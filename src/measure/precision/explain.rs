//! One combo's moved fills, each with the gaps that moved it.

use serde::{Deserialize, Serialize};

use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind, Frame, Workload, collect, compare};
use crate::error::{Error, Result};
use crate::ledger::moved_fills;
use crate::market::time::time_text;
use crate::strategy::Axis;

pub struct Explain {
    pub formulation: Formulation,
    /// Its value on each axis, such as `5m,20`. `None` takes the combo with the most moved fills.
    pub combo: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub formulation: Formulation,
    pub combo: String,
    pub moved: Vec<MovedFill>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MovedFill {
    pub bar: usize,
    pub time: String,
    pub price: f64,
    pub side: String,
    /// To the nearest fill on the same side. Negative is earlier.
    pub moved_by: Option<i64>,
    /// The bar on which the two directions differ: the fill's own, or the one before it.
    pub deciding_bar: usize,
    pub gap_fp64: f64,
    pub gap_device: f64,
}

impl Explain {
    pub fn run(&self, workload: &Workload, gpu: &Gpu, sample: &[usize]) -> Result<Explanation> {
        let named = self.combo.as_deref().map(|text| find_combo(workload, text)).transpose()?;
        let reference = &mut *EngineKind::CpuCollapsed.build(workload, None)?;
        let mut engine = GpuEngine::new(gpu, workload, self.formulation)?;
        let combo = match named {
            Some(combo) => combo,
            None => {
                let comparison = compare(reference, &mut engine, workload, sample)?;
                sample
                    .iter()
                    .zip(comparison.combos)
                    .max_by_key(|(_, found)| found.moved)
                    .map_or(0, |(&combo, _)| combo)
            }
        };
        let signal = workload.grid.combo(combo).signal;
        let directions =
            |engine: &mut dyn Engine| Ok::<_, Error>(collect(engine, workload, &[signal])?.0.remove(0));
        let (ours, theirs) = (directions(reference)?, directions(&mut engine)?);
        let frames = Frame::all(workload);
        let [left, right] = signal.gap.sides().map(|average| frames[signal.timeframe].offsets(average));
        let device_gaps = engine.probe_gap(signal.timeframe, signal.gap)?;
        let moved = moved_fills(&ours, &theirs).into_iter().map(|fill| {
            let deciding_bar =
                ours.first_difference(&theirs, &(fill.bar..fill.bar + 1)).unwrap_or(fill.bar - 1);
            MovedFill {
                bar: fill.bar,
                time: time_text(workload.series.times()[fill.bar]),
                price: workload.series.closes()[fill.bar],
                side: if fill.long { "long" } else { "short" }.into(),
                moved_by: fill.nearest.map(|nearest| nearest as i64 - fill.bar as i64),
                deciding_bar,
                gap_fp64: left[deciding_bar] - right[deciding_bar],
                gap_device: device_gaps[deciding_bar],
            }
        });
        Ok(Explanation {
            formulation: self.formulation,
            combo: workload.grid.describe(combo),
            moved: moved.collect(),
        })
    }
}

/// The timeframe may be left out, and so may stops, which do not change the directions.
fn find_combo(workload: &Workload, text: &str) -> Result<usize> {
    let grid = workload.grid;
    let wanted: Vec<&str> = text.split([',', ':']).map(str::trim).collect();
    let skipped = usize::from(wanted[0].parse::<f64>().is_ok());
    let axes: Vec<Axis> = grid.axes().into_iter().skip(skipped).collect();
    let labels = |combo: usize| {
        let place = grid.combo(combo).place;
        axes.iter().map(move |&axis| grid.label(axis, place[axis as usize]))
    };
    let found = workload
        .warm
        .iter()
        .copied()
        .find(|&combo| labels(combo).take(wanted.len()).eq(wanted.iter().copied()));
    found.ok_or_else(|| {
        let example = labels(workload.warm[0]).collect::<Vec<_>>().join(",");
        Error::usage(format!(
            "--explain {text:?} names no combo of this grid that warms up; one that does is {example}"
        ))
    })
}
