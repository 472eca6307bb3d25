//! One combo's moved and extra fills, each with the gaps that moved it.

use serde::{Deserialize, Serialize};

use super::subject::subject;
use crate::bits::{WORD_BITS, word_mask};
use crate::engine::gpu::{Formulation, Gpu, GpuEngine};
use crate::engine::{Engine, EngineKind, Evaluator, Frame, Rounded, bitmasks, contrast, positions};
use crate::error::{Error, Result};
use crate::ledger::moved_fills;

use crate::plan::{Call, Entry, Workload, placed_combos};
use crate::setting::setting;

#[derive(Clone, Debug)]
pub struct Explain {
    pub formulation: Formulation,
    /// Its value on each axis, such as `5m,20`. `None` takes the combo with the most moved and extra fills.
    pub combo: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub formulation: Formulation,
    pub combo: String,
    pub moved: Vec<MovedFill>,
    /// The formulation's fills that fp64 lacks.
    pub extra: Vec<MovedFill>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MovedFill {
    pub bar: usize,
    pub time: String,
    pub price: f64,
    pub side: String,
    /// To the nearest fill on the same side. Negative is earlier.
    pub moved_by: Option<i64>,
    /// The last bar up to the fill on which one of its comparisons differs.
    pub deciding_bar: usize,
    /// `None` where a side has no value.
    pub gap_fp64: Option<f64>,
    pub gap_device: Option<f64>,
}

impl Explain {
    pub fn run(&self, workload: &Workload, gpu: &Gpu, sample: &[usize]) -> Result<Explanation> {
        let named = self.combo.as_deref().map(|text| find_combo(workload, text)).transpose()?;
        let reference = &mut *EngineKind::REFERENCE.build(workload, None)?;
        let combos = named.as_ref().map_or(sample, std::slice::from_ref);
        let engine = &mut *subject(workload, gpu, self.formulation, combos)?;
        let combo = match named {
            Some(combo) => combo,
            None => {
                let comparison = contrast(reference, engine, workload, sample)?;
                sample
                    .iter()
                    .zip(comparison.combos)
                    .max_by_key(|(_, found)| found.moved + found.extra)
                    .map_or(0, |(&combo, _)| combo)
            }
        };
        let held =
            |engine: &mut dyn Engine| Ok::<_, Error>(positions(engine, workload, &[combo])?.0.remove(0));
        let (ours, theirs) = (held(reference)?, held(engine)?);
        let placed_combos = placed_combos(workload, &[combo]);
        let entries = Call::new(workload, &placed_combos).entries;
        let bits = [bitmasks(reference, workload, &entries)?, bitmasks(engine, workload, &entries)?];
        let gaps = self.gaps(workload, gpu, combo, &entries)?;
        // An `until` may remember a comparison from long before.
        let last_difference = |entry: usize, last: usize| {
            let bars = workload.defined(entries[entry].comparison).start..last + 1;
            (0..=last / WORD_BITS).rev().find_map(|word| {
                let differing = (bits[0][entry][word] ^ bits[1][entry][word]) & word_mask(word, &bars);
                Some((word * WORD_BITS + differing.checked_ilog2()? as usize, entry))
            })
        };
        let finite = |gap: f64| gap.is_finite().then_some(gap);
        let describe = |fill: crate::ledger::MovedFill| {
            let last = ours.first_difference(&theirs, &(fill.bar..fill.bar + 1)).unwrap_or(fill.bar - 1);
            let (deciding_bar, entry) =
                (0..entries.len()).filter_map(|entry| last_difference(entry, last)).max()?;
            Some(MovedFill {
                bar: fill.bar,
                time: workload.series.time_text(fill.bar),
                price: workload.series.closes()[fill.bar],
                side: fill.position.name().into(),
                moved_by: fill.nearest.map(|nearest| nearest as i64 - fill.bar as i64),
                deciding_bar,
                gap_fp64: finite(gaps[entry][0][deciding_bar]),
                gap_device: finite(*gaps[entry][1].get(deciding_bar)?),
            })
        };
        Ok(Explanation {
            formulation: self.formulation,
            combo: workload.grid.combo(combo).describe(),
            moved: moved_fills(&ours, &theirs).into_iter().filter_map(describe).collect(),
            extra: moved_fills(&theirs, &ours).into_iter().filter_map(describe).collect(),
        })
    }

    /// For each of a combo's comparisons, its left side less its right at every bar, in fp64 and in the formulation.
    fn gaps(
        &self,
        workload: &Workload,
        gpu: &Gpu,
        combo: usize,
        entries: &[Entry],
    ) -> Result<Vec<[Vec<f64>; 2]>> {
        if Formulation::Level.off_device(workload).is_some() {
            let engines =
                [Formulation::Fp64, self.formulation].map(|it| Rounded::new(workload, it, &[combo]));
            let gap = |engine: &Rounded, entry: &Entry| {
                let [left, right] = engine.sides(entry.comparison);
                left.iter().zip(&*right).map(|(left, right)| left - right).collect()
            };
            return Ok(entries
                .iter()
                .map(|entry| engines.each_ref().map(|engine| gap(engine, entry)))
                .collect());
        }
        let (frames, mut engine) =
            (Frame::all(workload), GpuEngine::convolving(gpu, workload, self.formulation)?);
        entries
            .iter()
            .map(|entry| Ok([exact_gaps(workload, &frames, entry), engine.probe_gap(entry)?]))
            .collect()
    }
}

fn exact_gaps(workload: &Workload, frames: &[Frame], entry: &Entry) -> Vec<f64> {
    let [left, right] = entry
        .comparison
        .sides()
        .map(|side| Evaluator::of_line(workload, frames, side.line).offsets(side.multiple()));
    left.iter().zip(right).map(|(left, right)| left - right).collect()
}

/// The timeframe may be left out, and so may the last axes.
fn find_combo(workload: &Workload, text: &str) -> Result<usize> {
    let wanted: Vec<&str> = text.split([',', ':']).map(str::trim).collect();
    let skipped = usize::from(wanted[0].parse::<f64>().is_ok());
    let labels = |combo: usize| workload.grid.combo(combo).labels().split_off(skipped);
    let found =
        workload.warm.iter().copied().find(|&combo| labels(combo).iter().take(wanted.len()).eq(&wanted));
    found.ok_or_else(|| {
        let example = labels(workload.warm[0]).join(",");
        Error::usage(format!(
            "{} {text:?} names no combo of this grid that warms up; one that does is {example}",
            setting("explain")
        ))
    })
}
