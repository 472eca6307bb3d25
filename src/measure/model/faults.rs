//! Says how a line fails to fit its points, if it does.

use serde::Serialize;

use super::line::{LineFit, best_line};
use crate::statistics::evenly;

/// A smaller residual is ordinary noise.
const TOLERATED: f64 = 0.1;
/// An explanation must leave no more than this share of the squared residuals.
const EXPLAINED: f64 = 0.15;
const MOST_CANDIDATES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// One batch size took `factor` times what the others predict.
    Outlier { batch: f64, factor: f64 },
    /// Every batch size from this one took `factor` times what the smaller ones predict.
    Step { batch: f64, factor: f64 },
    /// The points do not lie on a line, and no one size is to blame.
    Curved,
}

fn squared_residuals(batches: &[f64], times: &[f64]) -> f64 {
    let line = best_line(batches, times);
    batches.iter().zip(times).map(|(&batch, time)| (time / line.at(batch)).ln().powi(2)).sum()
}

impl LineFit {
    pub fn fault(&self) -> Option<Fault> {
        if self.worst_residual().1.abs() <= TOLERATED {
            return None;
        }
        let limit = EXPLAINED * squared_residuals(&self.batches, &self.times);
        let explanations = self.outliers().chain(self.steps()).filter(|(left, _)| *left <= limit);
        Some(explanations.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Fault::Curved, |(_, fault)| fault))
    }

    /// Each with the squared residuals that it leaves. Too few sizes would let any explanation fit.
    fn outliers(&self) -> impl Iterator<Item = (f64, Fault)> {
        let mut suspects: Vec<_> = self.residuals().map(|(_, residual)| residual.abs()).enumerate().collect();
        suspects.sort_by(|a, b| b.1.total_cmp(&a.1));
        suspects.truncate(if self.batches.len() >= 5 { MOST_CANDIDATES } else { 0 });
        suspects.into_iter().map(|(index, _)| {
            let (mut batches, mut times) = (self.batches.clone(), self.times.clone());
            let (batch, time) = (batches.remove(index), times.remove(index));
            (
                squared_residuals(&batches, &times),
                Fault::Outlier { batch, factor: time / best_line(&batches, &times).at(batch) },
            )
        })
    }

    fn steps(&self) -> impl Iterator<Item = (f64, Fault)> {
        let splits: Vec<usize> =
            if self.batches.len() >= 6 { (2..self.batches.len() - 1).collect() } else { Vec::new() };
        evenly(&splits, MOST_CANDIDATES).into_iter().flat_map(move |split| {
            (-100..=100).map(|step| 1.03f64.powi(step)).map(move |factor| {
                let mut times = self.times.clone();
                times[split..].iter_mut().for_each(|time| *time /= factor);
                (squared_residuals(&self.batches, &times), Fault::Step { batch: self.batches[split], factor })
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(time: impl Fn(f64) -> f64) -> Option<Fault> {
        let samples = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0].map(|batch| (batch, [time(batch)]));
        LineFit::new(&samples.each_ref().map(|(batch, time)| (*batch, &time[..])), 0).fault()
    }

    #[test]
    fn each_kind_is_told_apart() {
        assert_eq!(fault(|batch| 5.0 + batch), None);
        let outlier = fault(|batch| (5.0 + batch) * if batch == 8.0 { 1.6 } else { 1.0 });
        assert!(
            matches!(outlier, Some(Fault::Outlier { batch: 8.0, factor }) if (factor - 1.6).abs() < 1e-6)
        );
        let step = fault(|batch| (5.0 + batch) * if batch >= 32.0 { 2.0 } else { 1.0 });
        assert!(matches!(step, Some(Fault::Step { batch: 32.0, factor }) if (factor - 2.0).abs() < 0.04));
        assert_eq!(fault(|batch| batch * batch), Some(Fault::Curved));
    }
}
