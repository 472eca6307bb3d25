//! What all jobs on a grid share.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use super::data::Data;
use super::lab::Lab;
use super::notes::{Note, Notes};
use crate::cancel::Cancel;
use crate::engine::gpu::{Gpu, no_adapter};
use crate::error::Result;
use crate::plan::Workload;
use crate::search::{Source, Typical, typical};
use crate::strategy::Grid;

type OnProgress = Arc<dyn Fn(&str, f64) + Send + Sync>;

/// A grid over some prices, to be run as a [`Backtest`](crate::Backtest), a [`Sweep`](crate::Sweep), a
/// [`Ladder`](crate::Ladder), [`Roofs`](crate::Roofs) or [`Precision`](crate::Precision).
///
/// It uses the rayon pool that it is run from.
#[derive(Clone)]
#[must_use]
pub struct Job<Options> {
    pub(super) data: Data,
    pub(super) grid: Arc<Grid>,
    pub(super) lab: Lab,
    pub(super) cancel: Cancel,
    pub(super) notes: Notes,
    pub(super) progress: OnProgress,
    pub(super) options: Options,
}

pub(super) struct Measuring<'a> {
    pub workload: &'a Workload<'a>,
    pub gpu: Option<&'a Gpu>,
    pub source: &'a Source,
    pub typical: &'a Typical,
    /// What it took to load the series and lay the grid over it.
    pub preparation_seconds: f64,
}

impl<Options: Default> Job<Options> {
    /// With the command's defaults, on a lab of its own.
    pub fn new(data: impl Into<Data>, grid: &Grid) -> Self {
        let (lab, cancel, notes, options) = Default::default();
        Self {
            data: data.into(),
            grid: grid.clone().into(),
            lab,
            cancel,
            notes,
            progress: Arc::new(|_, _| ()),
            options,
        }
    }

    setters! {
        /// Runs on this lab's device, and leaves it open for the next job.
        lab(lab: &Lab).lab = lab.clone();
        /// Lets another thread stop it.
        cancel_with(cancel: &Cancel).cancel = cancel.clone();
        /// Tells each note as it is made. The result has them all too.
        on_note(tell: impl Fn(&Note) + Send + Sync + 'static).notes.listener = Some(Arc::new(tell));
        /// Tells what is being done, and the share of the whole that is finished.
        on_progress(tell: impl Fn(&str, f64) + Send + Sync + 'static).progress = Arc::new(tell);
    }

    pub(super) fn source(&self, shuffles: usize, notes: &mut Notes) -> Result<Source> {
        self.cancel.check()?;
        self.grid.notes().iter().for_each(|note| notes.note(note));
        self.grid.stops_like_levels().for_each(|warning| notes.warn(&warning));
        match self.data.source(self.grid.columns(), shuffles, notes, &self.cancel)? {
            // Its signals are kept, so that the function need not be called again.
            Source::One(series) if self.grid.has_function() => {
                Ok(Source::One(Workload::clip(&series, &self.grid)?.into_owned().into()))
            }
            source => Ok(source),
        }
    }

    /// Measures on the series, or on a typical one of several, with the device opened before any long work.
    pub(super) fn measure<T: Send>(
        &self,
        shuffles: usize,
        job: impl FnOnce(Measuring) -> Result<T> + Send,
    ) -> Result<(T, Notes)> {
        let (gpu, mut notes) = (self.lab.device().open()?, self.notes.clone());
        if gpu.is_none() {
            notes.note(no_adapter().message());
        }
        gpu.iter().for_each(|gpu| notes.warn_of_software(&gpu.label));
        let mut start = Instant::now();
        let source = &self.source(shuffles, &mut notes)?;
        let typical = &typical(source, &self.grid, &self.cancel)?;
        if let Source::Several(_) = source {
            typical.faults.iter().for_each(|fault| notes.warn(fault));
            notes.note(&format!("measuring on {}, which is of a typical length", typical.series.name()));
            start = Instant::now();
        }
        let found = self.lab.run(&typical.series, &self.grid, &self.cancel, |workload, _| {
            let preparation_seconds = typical.load_seconds + start.elapsed().as_secs_f64();
            job(Measuring { workload, gpu: gpu.as_deref(), source, typical, preparation_seconds })
        });
        Ok((found?, notes))
    }
}

impl<Options> fmt::Debug for Job<Options> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Job")
            .field("grid", self.grid.text())
            .field("lab", &self.lab)
            .finish_non_exhaustive()
    }
}
