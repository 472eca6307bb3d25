//! How long a card that is not at hand would take. Nothing here is a measurement of that card.

use serde::Serialize;

use super::cards::Card;
use super::demand::Demand;
use super::model::Line;

/// The assumptions behind the likely range, each as its hopeful end and then its other one.
pub const INSTRUCTION_SHARES: [f64; 2] = [0.7, 0.25];
const BANDWIDTH_SHARES: [f64; 2] = [0.8, 0.4];
const HOST_FACTORS: [f64; 2] = [1.0, 2.0];

pub const CALL_SECONDS: [f64; 2] = [2e-4, 1e-3];
/// The first was measured, on an H200 with driver 580.
pub const STARTUP_SECONDS: [f64; 2] = [0.3, 0.6];
/// No driver opens a device sooner.
const LEAST_STARTUP_SECONDS: f64 = 0.01;

#[derive(Clone, Debug, Serialize)]
pub struct Estimate {
    pub card: String,
    pub combos: usize,
    /// With every part at its peak, and all overlapping.
    pub at_best_seconds: f64,
    /// The largest part of that.
    pub bound_by: &'static str,
    pub likely_seconds: [f64; 2],
    /// The size of search from which it would beat every CPU engine, at each end of that range.
    pub wins_from: [f64; 2],
    /// The ends of the likely range, by the size of the search.
    #[serde(skip)]
    pub lines: [Line; 2],
}

impl Demand {
    /// The ends of the likely range without start-up. At the first the parts overlap, and at the second none does.
    fn likely_seconds(&self, card: &Card) -> [f64; 2] {
        let parts = |end: usize| {
            [
                self.instructions / (card.fp32_flops / 2.0 * INSTRUCTION_SHARES[end]),
                self.memory_bytes / (card.memory_bytes * BANDWIDTH_SHARES[end]),
                self.link_bytes / (card.link_bytes * BANDWIDTH_SHARES[end]),
                self.host_seconds * HOST_FACTORS[end],
            ]
        };
        [parts(0).into_iter().fold(0.0, f64::max), parts(1).into_iter().sum()]
    }

    /// With a host that is this many times as slow, and this many times the bars. The host's work follows the combos.
    pub fn scaled(self, host: f64, bars: f64) -> Self {
        Self {
            operations: bars * self.operations,
            instructions: bars * self.instructions,
            memory_bytes: bars * self.memory_bytes,
            host_seconds: host * self.host_seconds,
            setup_seconds: bars * self.setup_seconds,
            ..self
        }
    }

    /// The likely time of a call by its size, where this is the demand of a call of `batch` combos.
    pub fn call_lines(&self, card: &Card, batch: usize) -> [Line; 2] {
        let seconds = self.likely_seconds(card);
        [0, 1].map(|end| Line { intercept: CALL_SECONDS[end], slope: seconds[end] / batch as f64 })
    }

    /// For a search of `combos`, where this is the demand of `measured` of them. `cpus` are the times to beat.
    pub fn estimate(
        &self,
        card: &Card,
        [combos, measured]: [usize; 2],
        preparation: f64,
        cpus: &[Line],
    ) -> Estimate {
        let (scale, once) = (combos as f64 / measured as f64, preparation + self.setup_seconds);
        let parts = [
            ("compute", scale * self.operations / card.fp32_flops),
            ("memory", scale * self.memory_bytes / card.memory_bytes),
            ("link", scale * self.link_bytes / card.link_bytes),
            ("host", scale * self.host_seconds),
        ];
        let (longest, seconds) = parts.into_iter().fold(parts[0], |a, b| if b.1 > a.1 { b } else { a });
        let (startup, likely) = (once + LEAST_STARTUP_SECONDS, self.likely_seconds(card));
        let lines = [0, 1]
            .map(|end| Line { intercept: once + STARTUP_SECONDS[end], slope: likely[end] / measured as f64 });
        Estimate {
            card: card.name.clone(),
            combos,
            at_best_seconds: startup + seconds,
            bound_by: if startup > seconds { "start-up" } else { longest },
            likely_seconds: lines.map(|line| line.at(combos as f64)),
            wins_from: lines.map(|line| line.wins_from(cpus.iter().copied())),
            lines,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_part_bounds_the_time_and_the_likely_range_lies_above_it() {
        let (card, cpu) = (&Card::list("mine=1/1/1").unwrap()[0], Line { intercept: 0.5, slope: 1.0 });
        let even = Demand {
            operations: 1e12,
            instructions: 0.7e12,
            memory_bytes: 1e9,
            link_bytes: 1e9,
            host_seconds: 1.0,
            setup_seconds: 0.49,
        };
        for (demand, combos, bound_by, at_best) in [
            (Demand { operations: 3e12, instructions: 2e12, ..even }, 100, "compute", 4.0),
            (Demand { memory_bytes: 3e9, ..even }, 200, "memory", 7.0),
            (Demand { link_bytes: 3e9, ..even }, 100, "link", 4.0),
            (Demand { host_seconds: 3.0, ..even }, 100, "host", 4.0),
            (even, 10, "start-up", 1.1),
        ] {
            let found = demand.estimate(card, [combos, 100], 0.5, &[cpu]);
            assert!(
                found.bound_by == bound_by && (found.at_best_seconds - at_best).abs() < 1e-12,
                "{found:?}"
            );
            assert!([at_best, found.likely_seconds[0], found.likely_seconds[1]].is_sorted());
        }
        // Two seconds of instructions for 100 combos, after 1.29 s of start-up.
        assert!((even.estimate(card, [1, 100], 0.5, &[cpu]).wins_from[0] - 0.79 / 0.98).abs() < 1e-12);
    }
}
