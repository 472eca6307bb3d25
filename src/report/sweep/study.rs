//! A batch model with the timings that it came from, and what follows from it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::verdict::verdict;
use crate::measure::model::{Advice, Decomposition, Fault, GPU, LineFit, Model, Summary};
use crate::measure::sweep::SweepRecord;
use crate::measure::timings::FitRecord;
use crate::report::context;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Sweep(&'a SweepRecord),
    Table(&'a FitRecord),
}

pub struct Study<'a> {
    pub source: Source<'a>,
    pub model: Model,
    pub(super) advice: Option<Advice>,
}

/// The derived figures in a result file.
#[derive(Serialize)]
pub struct Conclusions {
    verdict: String,
    fit: Summary,
    decomposition: Option<Decomposition>,
    /// By engine.
    goodness: BTreeMap<String, Goodness>,
    advice: Option<Advice>,
}

#[derive(Serialize)]
struct Goodness {
    worst_batch: usize,
    worst_residual: f64,
    fault: Option<Fault>,
}

impl<'a> Study<'a> {
    pub fn of_sweep(record: &'a SweepRecord) -> Self {
        let model = record.model();
        let advice = record.advice_combos.map(|combos| model.advice(combos.get(), &record.startup_seconds()));
        Self { source: Source::Sweep(record), model, advice }
    }

    pub fn of_fit(record: &'a FitRecord) -> Self {
        let model = record.model();
        let combos = record.advice_combos.filter(|_| !record.speedup_only);
        let advice = combos.map(|combos| model.advice(combos.get(), &record.startup_seconds()));
        Self { source: Source::Table(record), model, advice }
    }

    pub fn speedup_only(&self) -> bool {
        matches!(self.source, Source::Table(record) if record.speedup_only)
    }

    pub(super) fn device(&self) -> &'static str {
        match self.source {
            Source::Sweep(record) => context::device(&record.context),
            Source::Table(_) => "GPU",
        }
    }

    pub(super) fn summary(&self) -> Summary {
        let all = self.model.summary();
        if self.speedup_only() {
            Summary { overhead: None, a: None, b: None, cpu_intercept: None, ..all }
        } else {
            all
        }
    }

    pub fn conclusions(&self) -> Conclusions {
        let goodness = self.fitted().map(|(name, fit)| {
            let (batch, worst_residual) = fit.worst_residual();
            (name.to_owned(), Goodness { worst_batch: batch as usize, worst_residual, fault: fit.fault() })
        });
        Conclusions {
            verdict: verdict(&self.model, self.device()),
            fit: self.summary(),
            decomposition: self.model.decomposition(),
            goodness: goodness.collect(),
            advice: self.advice.clone(),
        }
    }

    /// The engines whose times are real, slowest first and the GPU last.
    pub(super) fn fitted(&self) -> impl Iterator<Item = (&str, &LineFit)> {
        let mut fits: Vec<_> = self.model.fits.iter().map(|(name, fit)| (name.as_str(), fit)).collect();
        fits.retain(|(name, _)| !self.speedup_only() || *name == GPU);
        fits.sort_by_key(|(name, _)| *name != self.model.roles.naive);
        fits.into_iter()
    }
}
