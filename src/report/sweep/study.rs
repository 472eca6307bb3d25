//! A batch model with the timings that it came from, and what follows from it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::verdict::verdict;
use crate::measure::estimate::Estimate;
use crate::measure::model::{Advice, BatchFit, Decomposition, Fault, GPU, LineFit, Model};
use crate::measure::outlook::Outlook;
use crate::measure::sweep::SweepRecord;
use crate::measure::timings::FitRecord;
use crate::report::context;

#[derive(Clone, Copy)]
pub enum Timings<'a> {
    Sweep(&'a SweepRecord),
    Table(&'a FitRecord),
}

pub struct Study<'a> {
    pub source: Timings<'a>,
    pub model: Model,
    pub(super) advice: Option<Advice>,
    /// Where the search itself was sampled.
    pub(super) outlook: Option<Outlook>,
    pub(super) estimates: Vec<Estimate>,
    /// The CPU alone, where the cards are estimated in another machine.
    pub(super) host: Option<Outlook>,
}

/// The derived figures in a result file.
#[derive(Serialize)]
pub struct Conclusions {
    verdict: String,
    fit: BatchFit,
    decomposition: Option<Decomposition>,
    /// By engine.
    goodness: BTreeMap<String, Goodness>,
    advice: Option<Advice>,
    predictions: Vec<Estimate>,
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
        let outlook = record.outlook(&model);
        let from_calls = |combos| model.advice(combos, &record.once_seconds(!record.setup_is_in_calls));
        let advice = match &outlook {
            Some(outlook) => Some(outlook.correct(from_calls(outlook.combos))),
            None => record.advice_combos.map(|combos| from_calls(combos.get())),
        };
        let estimates = outlook.iter().flat_map(|outlook| record.estimates(outlook, 1.0)).collect();
        let host = outlook.as_ref().and_then(|outlook| record.host_outlook(outlook));
        Self { source: Timings::Sweep(record), model, advice, outlook, estimates, host }
    }

    pub fn of_fit(record: &'a FitRecord) -> Self {
        let model = record.model();
        let combos = record.advice_combos.filter(|_| !record.speedup_only);
        let advice = combos.map(|combos| model.advice(combos.get(), &record.startup_seconds()));
        Self {
            source: Timings::Table(record),
            model,
            advice,
            outlook: None,
            estimates: Vec::new(),
            host: None,
        }
    }

    /// On the whole search where that was sampled, and else on batch sizes.
    pub fn verdict(&self) -> String {
        match (self.source, &self.outlook) {
            (Timings::Sweep(record), Some(outlook)) => self.search_verdict(record, outlook),
            _ => self.batch_verdict(),
        }
    }

    pub(super) fn batch_verdict(&self) -> String {
        match self.source {
            Timings::Table(_) if self.model.is_gpu_flat() => {
                "none, since the GPU's time does not grow with the batch size.".into()
            }
            _ => verdict(&self.model, self.device()),
        }
    }

    pub fn speedup_only(&self) -> bool {
        matches!(self.source, Timings::Table(record) if record.speedup_only)
    }

    pub(super) fn device(&self) -> &'static str {
        match self.source {
            Timings::Sweep(record) => context::device(&record.context),
            Timings::Table(_) => "GPU",
        }
    }

    pub fn summary(&self) -> BatchFit {
        let all = self.model.summary();
        if self.speedup_only() {
            BatchFit { overhead: None, a: None, b: None, cpu_intercept: None, ..all }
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
            verdict: self.verdict(),
            fit: self.summary(),
            decomposition: self.model.decomposition(),
            goodness: goodness.collect(),
            advice: self.advice.clone(),
            predictions: self.estimates.clone(),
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
