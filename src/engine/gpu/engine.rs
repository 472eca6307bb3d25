//! `gpu`: the whole backtest on the device, in passes that each go over the series once.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::comparisons::Comparisons;
use super::device::Gpu;
use super::formulation::Formulation;
use super::layout::UNSETTLED;
use super::passes::book;
use super::profile::Profile;
use super::resident::Resident;
use super::scratch::Area;
use super::segment::strips_for;
use super::stream::{Pace, Stream};
use crate::bits::WORD_BITS;
use crate::engine::booked::Booked;
use crate::engine::contract::{Block, Effort, Engine, Sink};
use crate::engine::cpu::{Collapsed, Vectorised};
use crate::engine::stopwatch::timed;
use crate::error::{Error, Result};
use crate::ledger::Folds;
use crate::plan::{Entry, Workload};
use crate::strategy::Average;

/// Where bits come back, a pass has at most this many planes, so that the host books one stretch while the device
/// runs the next.
const MOST_READ_PLANES: usize = 512;

pub struct GpuEngine<'a> {
    pub(super) resident: Resident<'a>,
    pub(super) pace: Pace,
}

impl Formulation {
    /// Why this cannot run the workload on this device, if it cannot.
    pub fn obstacle(self, gpu: &Gpu, workload: &Workload) -> Option<String> {
        if self.bytes_per_bar() == size_of::<f64>() && !gpu.has_f64() {
            return Some(format!("{} has no fp64 in shaders", gpu.label.name));
        }
        let mut averages = workload
            .circuit
            .clauses
            .iter()
            .flat_map(|it| it.sides())
            .filter_map(|term| term.indicator.average());
        let lacking = |average: Average| match self {
            Self::Running if !average.is_recursive() => Some("running"),
            _ => self.uses_prefix_sums().then_some("prefix"),
        };
        averages.find_map(|average| {
            let sums = lacking(average).filter(|_| average.stack().is_none())?;
            Some(format!("{sums} sums cannot compute {}", average.name()))
        })
    }
}

impl<'a> GpuEngine<'a> {
    /// Fewer bars would be mostly the cost of launching.
    pub const LEAST_EXCERPT_BARS: usize = 2048;

    /// Uploads the series. Each shader is compiled by the first call that needs it.
    pub fn new(gpu: &'a Gpu, workload: &'a Workload, formulation: Formulation) -> Result<Self> {
        let engine = Self::staged(gpu, workload, formulation)?;
        gpu.run(|_| ()).map(|()| engine)
    }

    /// The same, but the upload waits for the next submission.
    pub fn staged(gpu: &'a Gpu, workload: &'a Workload, formulation: Formulation) -> Result<Self> {
        match formulation.obstacle(gpu, workload) {
            Some(obstacle) => Err(Error::usage(obstacle)),
            None => Ok(Self { resident: Resident::new(gpu, workload, formulation)?, pace: Pace::new() }),
        }
    }

    /// As [`Engine::book`] for all the combos of several series, at least one, in shared submissions.
    pub fn book_together(jobs: &[(&Self, Option<&Folds>)]) -> Result<(Vec<Booked>, Effort)> {
        let (first, mut pace) = (&jobs[0].0.resident, Pace::new());
        let mut stream = Stream::new(first.gpu, &mut pace, first.variant(), &first.basis.workload.cancel);
        let jobs = jobs
            .iter()
            .map(|(engine, folds)| (&engine.resident, &engine.resident.basis.workload.warm[..], *folds));
        book(&mut stream, &jobs.collect::<Vec<_>>())
    }

    /// `cpu-collapsed` for the same series, which costs next to nothing to set up from here.
    pub fn reference(&self) -> impl Engine + use<'a> {
        let basis = &self.resident.basis;
        Vectorised::on_frames(basis.workload, Arc::clone(&basis.frames), Collapsed)
    }

    /// Runs `work` with the host and the device taking turns, and with `times_kernels` each dispatch by itself.
    pub fn profiled<T>(&mut self, times_kernels: bool, work: impl FnOnce(&mut Self) -> T) -> (T, Profile) {
        self.pace.profile = Some(Profile { times_kernels, ..Profile::default() });
        (work(self), self.pace.profile.take().unwrap_or_default())
    }

    pub(super) fn stream(&mut self) -> (&Resident<'a>, Stream<'_>) {
        let resident = &self.resident;
        (
            resident,
            Stream::new(resident.gpu, &mut self.pace, resident.variant(), &resident.basis.workload.cancel),
        )
    }
}

impl Engine for GpuEngine<'_> {
    fn stretch_bars(&self) -> usize {
        Self::LEAST_EXCERPT_BARS
    }

    fn books(&self) -> Option<Result<(), String>> {
        Some(self.resident.basis.ledger.map(drop).map_err(Into::into))
    }

    fn book(&mut self, combos: &[usize], folds: Option<&Folds>) -> Result<(Booked, Effort)> {
        let (resident, mut stream) = self.stream();
        let (mut booked, effort) = book(&mut stream, &[(resident, combos, folds)])?;
        Ok((booked.remove(0), effort))
    }

    fn planes(&mut self, entries: &[Entry], sink: Sink) -> Result<Effort> {
        let ((resident, mut stream), mut effort, mut start) = (self.stream(), Effort::default(), 0);
        while start < entries.len() {
            let sizes = std::iter::successors(Some((entries.len() - start).min(MOST_READ_PLANES)), |size| {
                Some(size.div_ceil(2))
            });
            let size = sizes
                .take_while(|&size| size > 1)
                .find(|&size| resident.basis.capacity.admits(&entries[start..][..size], 0));
            let pass = &entries[start..][..size.unwrap_or(1)];
            let mut comparisons =
                timed(&mut effort.phases.taps, || Comparisons::new(&resident.basis, pass, 0));
            comparisons.begin(&mut stream)?;
            let mut waiting = None;
            let mut deliver = |comparisons: &Comparisons, stream: &mut Stream, stretch: Range<usize>| {
                let mut received = stream.receive()?;
                let (header, words) = received.split_at_mut(comparisons.header() / 2);
                effort.rechecked += timed(&mut effort.phases.recheck, || {
                    referee(comparisons, bytemuck::cast_slice(header), &stretch, words)
                });
                let stretch_words = strips_for(stretch.len()) / 2;
                sink.take(&Block {
                    entries: start..start + pass.len(),
                    first_bar: stretch.start,
                    stretch_words,
                    words,
                })
            };
            resident.each_stretch(&mut stream, comparisons.stretch_bars, |stream, loaded, stretch| {
                comparisons.run(stream, loaded, &stretch)?;
                stream.read(&[(
                    Area::Planes,
                    0..4 * (comparisons.header() + pass.len() * strips_for(stretch.len())),
                )])?;
                stream.flush()?;
                comparisons.clear_header(stream);
                waiting.replace(stretch).map_or(Ok(()), |earlier| deliver(&comparisons, stream, earlier))
            })?;
            waiting.map_or(Ok(()), |last| deliver(&comparisons, &mut stream, last))?;
            start += pass.len();
        }
        Ok(Effort { readback_bytes: stream.readback_bytes, ..effort })
    }
}

/// Decides again, on the host, each comparison's stretch in which the second stage left a bar unsettled.
/// Returns how many bars the first stage had left in doubt.
fn referee(comparisons: &Comparisons, doubts: &[u32], stretch: &Range<usize>, words: &mut [u64]) -> u64 {
    let planes = words.par_chunks_mut(strips_for(stretch.len()) / 2).zip(doubts).enumerate().with_min_len(8);
    let settle = |(entry, (words, &doubts)): (usize, (&mut [u64], &u32))| {
        let mut referees = comparisons.stages.iter().map(|stage| &stage.referee);
        if let Some(referee) =
            referees.find(|it| doubts & UNSETTLED != 0 && it.group.members.contains(&entry))
        {
            for (index, word) in (stretch.start / WORD_BITS..).zip(words) {
                referee.recheck(entry - referee.group.members.start, index, u64::MAX, word);
            }
        }
        u64::from(doubts & !UNSETTLED)
    };
    planes.map(settle).sum()
}
