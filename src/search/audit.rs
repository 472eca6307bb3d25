//! Computes a seeded sample of the device's results again in fp64.

use crate::engine::{EngineKind, outcomes};
use crate::error::{Error, Result};
use crate::ledger::{Folds, GATE_PNL, Metric, Outcome};
use crate::market::random::Random;
use crate::plan::{Work, Workload};
use crate::setting::setting;

/// Of the counted cost of the whole search on the CPU. A lone combo shares nothing, so it costs more than its count.
const BUDGET: f64 = 0.01;
const MOST_COMBOS: usize = 256;

#[derive(Default)]
pub struct Audit {
    /// How many it can afford over the whole search, once that is known.
    size: Option<usize>,
    sample: Vec<(usize, Outcome)>,
}

impl Audit {
    /// Keeps this batch's share of the sample, and at least one.
    pub fn consider(&mut self, workload: &Workload, combos: &[usize], found: &[Outcome]) {
        let size = *self.size.get_or_insert_with(|| affordable(workload));
        for place in draw(combos.len(), (size * combos.len() / workload.warm.len()).max(1), combos[0]) {
            self.sample.push((combos[place], found[place].clone()));
        }
    }

    /// Returns how many it checked.
    pub fn check(&self, workload: &Workload, folds: Option<&Folds>) -> Result<usize> {
        let combos: Vec<usize> = self.sample.iter().map(|sampled| sampled.0).collect();
        if combos.is_empty() {
            return Ok(0);
        }
        let (kind, _) = EngineKind::cheapest(workload, &Work::of_call(workload, &combos));
        let is_marked = folds.is_some_and(|folds| folds.ranking.sort.is_marked());
        let (expected, _) = outcomes(&mut *kind.build(workload, None)?, workload, &combos, folds, is_marked)?;
        for ((combo, found), expected) in self.sample.iter().zip(&expected) {
            if let Some(difference) = found.difference(expected) {
                return Err(Error::gate(format!(
                    "the GPU failed its audit at ({}): {difference} from {}. No result was kept; {} {} gives the right ones",
                    workload.grid.combo(*combo).describe(),
                    kind.name(),
                    setting("engine"),
                    kind.name(),
                )));
            }
        }
        Ok(combos.len())
    }
}

impl Outcome {
    /// The first figure or score that is not within the gate of the expected one, in words.
    pub(crate) fn difference(&self, expected: &Self) -> Option<String> {
        let is_marked = [self, expected].iter().all(|outcome| outcome.metrics.exposure.is_some());
        let metrics = Metric::ALL.into_iter().filter(|metric| is_marked || !metric.is_marked());
        let figures =
            metrics.map(|metric| (metric.name(), metric.of(&self.metrics), metric.of(&expected.metrics)));
        let scores = self
            .scores
            .iter()
            .zip(&expected.scores)
            .map(|(&found, &expected)| ("a fold's score", found, expected));
        let text = |value: Option<f64>| value.map_or("absent".into(), |value| value.to_string());
        let agree = |a: Option<f64>, b: Option<f64>| {
            a == b || a.zip(b).is_some_and(|(a, b)| (a - b).abs() <= GATE_PNL)
        };
        let (name, found, expected) =
            figures.chain(scores).find(|&(_, found, expected)| !agree(found, expected))?;
        Some(format!("{name} is {}, and {}", text(found), text(expected)))
    }
}

/// Distinct places below `count`, in order.
fn draw(count: usize, size: usize, seed: usize) -> Vec<usize> {
    let mut random = Random::new(seed as u64);
    let mut places: Vec<usize> = (0..size).map(|_| random.below(count)).collect();
    places.sort_unstable();
    places.dedup();
    places
}

fn affordable(workload: &Workload) -> usize {
    let cost = |work: &Work| EngineKind::cheapest(workload, work).1;
    let trial: Vec<usize> =
        draw(workload.warm.len(), 8, 0).into_iter().map(|place| workload.warm[place]).collect();
    let each = cost(&Work::of_call(workload, &trial)) / trial.len() as f64;
    ((BUDGET * cost(&Work::of_search(workload)) / each) as usize).min(MOST_COMBOS)
}
