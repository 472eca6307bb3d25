//! Computes a seeded sample of the device's results again in fp64.

use std::time::Instant;

use crate::engine::{Engine, EngineKind, Wanted, host_outcomes};
use crate::error::{Error, Result};
use crate::ledger::{Metric, Outcome, tolerance};
use crate::market::random::Random;
use crate::plan::{Work, Workload};
use crate::setting::setting;
use crate::strategy::Comparison;

/// Of the counted cost of the whole search on the CPU. A lone combo shares nothing, so it costs more than its count.
const BUDGET: f64 = 0.01;
const MOST_COMBOS: usize = 256;
/// Combos that are drawn to learn what one costs.
const TRIALS: usize = 8;

#[derive(Default)]
pub struct Audit {
    /// How many it can afford over the whole search, once that is known.
    size: Option<usize>,
    /// Yet to be checked.
    sample: Vec<(usize, Outcome)>,
    pub checked: usize,
    pub seconds: f64,
}

impl Audit {
    /// Keeps this batch's share of the sample, or else one cheap combo. `found` gives the outcome at a place.
    pub fn consider(&mut self, workload: &Workload, combos: &[usize], found: impl Fn(usize) -> Outcome) {
        let start = Instant::now();
        let size = *self.size.get_or_insert_with(|| affordable(workload));
        let mut places = draw(combos.len(), size * combos.len() / workload.warm.len(), combos[0]);
        if places.is_empty() {
            let cost = |&place: &usize| {
                let comparisons = workload.comparisons(workload.grid.combo(combos[place]));
                comparisons.map(Comparison::multiply_adds_by_definition).sum::<usize>()
            };
            places.extend(draw(combos.len(), TRIALS, combos[0]).into_iter().min_by_key(cost));
        }
        self.sample.extend(places.into_iter().map(|place| (combos[place], found(place))));
        self.seconds += start.elapsed().as_secs_f64();
    }

    /// Builds an engine unless it is given the one that it needs, which is most often the `reference`.
    pub fn check(
        &mut self,
        workload: &Workload,
        wanted: Wanted,
        reference: Option<&mut dyn Engine>,
    ) -> Result<()> {
        let (start, sample) = (Instant::now(), std::mem::take(&mut self.sample));
        let combos: Vec<usize> = sample.iter().map(|sampled| sampled.0).collect();
        if combos.is_empty() {
            return Ok(());
        }
        let (kind, _) = EngineKind::cheapest_in_fp64(workload, &Work::of_call(workload, &combos));

        let run = |engine: &mut dyn Engine| host_outcomes(engine, workload, &combos, wanted);
        let (expected, _) = match reference.filter(|_| kind == EngineKind::REFERENCE) {
            Some(engine) => run(engine)?,
            None => run(&mut *kind.build(workload, None)?)?,
        };
        for ((combo, found), expected) in sample.iter().zip(&expected) {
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
        (self.checked, self.seconds) =
            (self.checked + combos.len(), self.seconds + start.elapsed().as_secs_f64());
        Ok(())
    }
}

impl Outcome {
    /// The first figure or score that is not within the gate of the expected one, in words.
    pub(crate) fn difference(&self, expected: &Self) -> Option<String> {
        let is_marked = [self, expected].iter().all(|outcome| outcome.metrics.exposure.is_some());
        let metrics = Metric::ALL.into_iter().filter(|metric| is_marked || !metric.is_marked());
        let agree =
            |[a, b]: [Option<f64>; 2]| a == b || a.zip(b).is_some_and(|(a, b)| (a - b).abs() <= tolerance(b));
        let both = [&self.metrics, &expected.metrics];
        let differs = |metric: &Metric| {
            !agree(both.map(|it| if metric.compounds() { Some(metric.score(it)) } else { metric.of(it) }))
        };
        let figures = metrics.filter(differs).map(|metric| (metric.name(), both.map(|it| metric.of(it))));
        let scores = self
            .scores
            .iter()
            .zip(&expected.scores)
            .map(|(&found, &expected)| ("a fold's score", [found, expected]));
        let (name, [found, expected]) = figures.chain(scores.filter(|it| !agree(it.1))).next()?;
        let text = |value: Option<f64>| value.map_or("absent".into(), |value| value.to_string());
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
    let trial: Vec<usize> =
        draw(workload.warm.len(), TRIALS, 0).into_iter().map(|place| workload.warm[place]).collect();
    let each =
        EngineKind::cheapest_in_fp64(workload, &Work::of_call(workload, &trial)).1 / trial.len() as f64;
    ((BUDGET * EngineKind::cheapest(workload, &Work::of_search(workload)).1 / each) as usize).min(MOST_COMBOS)
}
