//! One call's flow of submissions: the host fills the next and books the last while the device runs one.

use std::sync::Arc;

use rayon::prelude::*;

use super::engine::{Resident, State};
use super::kernels::Kernel;
use super::receive::receive;
use super::segment::Segment;
use super::slot::{Ticket, Work};
use super::submission::{Job, Output, Submission};
use super::tasks;
use crate::engine::group::Group;
use crate::engine::{Block, Effort, timed};
use crate::error::Result;

struct InFlight<'a> {
    submission: Submission<'a>,
    output: Output,
    slot: usize,
    ticket: Ticket,
}

pub struct Pipeline<'a> {
    resident: &'a Resident<'a>,
    state: &'a mut State,
    sink: &'a mut dyn FnMut(&Block),
    filling: Submission<'a>,
    in_flight: Option<InFlight<'a>>,
    taps: Vec<f64>,
    pub effort: Effort,
}

impl<'a> Pipeline<'a> {
    pub fn new(resident: &'a Resident<'a>, state: &'a mut State, sink: &'a mut dyn FnMut(&Block)) -> Self {
        let (filling, effort) = Default::default();
        Self { resident, state, sink, filling, in_flight: None, taps: Vec::new(), effort }
    }

    pub fn add_group(&mut self, group: Group<'a>) -> Result<()> {
        let group = Arc::new(group);
        let kernel = match (group.frame.candles.are_bars(), &group.pairs) {
            (true, None) => Kernel::ConvolveBits,
            (true, Some(_)) => Kernel::CompareBars,
            (false, _) => Kernel::CompareCandles,
        };
        for segment in &self.resident.segments[group.timeframe] {
            if kernel != Kernel::ConvolveBits {
                self.add_rows(&group, segment)?;
            }
            self.add(&Job { kernel, group: Arc::clone(&group), segment }, 0..group.signals.len())?;
        }
        Ok(())
    }

    /// Has each of the group's lines written to the row of the same number.
    pub fn add_rows(&mut self, group: &Arc<Group<'a>>, segment: &'a Segment) -> Result<()> {
        let Resident { gpu, formulation, rows, .. } = self.resident;
        let job = |kernel| Job { kernel, group: Arc::clone(group), segment };
        let (on_host, on_device): (Vec<_>, Vec<_>) =
            (0..group.lines.len()).partition(|&line| group.lines[line].gap.is_recursive());
        if !on_host.is_empty() {
            // Work that is still waiting reads the rows that these replace.
            self.flush()?;
            let encode = |&line: &usize| {
                (line, tasks::host_row(&group.lines[line], group.frame, segment, *formulation))
            };
            for lines in on_host.chunks(rayon::current_num_threads() * 4) {
                let encoded: Vec<_> =
                    timed(&mut self.effort.phases.taps, || lines.par_iter().map(encode).collect());
                encoded.iter().try_for_each(|(line, row)| gpu.write(rows, line * row.len(), row))?;
            }
        }
        if formulation.uses_prefix_sums() {
            self.add(&job(Kernel::PrefixPrices), 0..1)?;
            return self.add(&job(Kernel::PrefixRows), on_device);
        }
        self.add(&job(Kernel::ConvolveRows), on_device)
    }

    fn add(&mut self, job: &Job<'a>, indices: impl IntoIterator<Item = usize>) -> Result<()> {
        let Resident { formulation, sizing, .. } = self.resident;
        let format = formulation.format().working();
        for index in indices {
            let describe = || tasks::describe(job.kernel, *formulation, &job.group, index, &mut self.taps);
            let task = timed(&mut self.effort.phases.taps, describe);
            if !self.filling.has_room(job, &task, format, sizing) {
                self.flush()?;
            }
            self.filling.push(job, index, (task, &self.taps), format, sizing);
        }
        Ok(())
    }

    /// Launches what has been filled, then books what was launched before it.
    fn flush(&mut self) -> Result<()> {
        if self.filling.steps.is_empty() {
            return Ok(());
        }
        let Resident { gpu, formulation, sizing, kernels, slots, .. } = self.resident;
        let submission = std::mem::take(&mut self.filling);
        self.state.submissions = self.state.submissions.wrapping_add(1);
        let slot = self.state.submissions as usize % slots.len();
        // Odd, so that no small multiple of it is zero, and far from its neighbours' multiples.
        let stamp = self.state.submissions.wrapping_mul(0x9e37_79b9) | 1;
        let output = submission.output(self.state.list_share, stamp, sizing);
        let table = submission.table(&output, formulation.format().working(), sizing);
        let work = Work { steps: &submission.steps, table: &table, output, step_bytes: sizing.step_bytes };
        let profile = self.state.profiling.map(|_| &mut self.effort.phases);
        let (ticket, stamped) = slots[slot].launch(gpu, kernels, &work, profile)?;
        self.state.profiling = self.state.profiling.map(|so_far| so_far && stamped);
        let previous = self.in_flight.replace(InFlight { submission, output, slot, ticket });
        previous.map_or(Ok(()), |previous| self.book(previous))
    }

    fn book(&mut self, InFlight { submission, output, slot, ticket }: InFlight) -> Result<()> {
        let (gpu, state, effort) = (self.resident.gpu, &mut *self.state, &mut self.effort);
        let whole = self.resident.slots[slot].collect(gpu, ticket, |written| {
            for step in submission.steps.iter().filter(|step| step.job.kernel.delivers()) {
                effort.rechecked +=
                    timed(&mut effort.phases.recheck, || receive(step, &output, written, &mut state.words))?;
                let (first, segment) = (step.job.group.signals.start, step.job.segment);
                (self.sink)(&Block {
                    signals: first + step.indices.start..first + step.indices.end,
                    first_bar: segment.bars.start,
                    stretch_words: segment.words() / 2,
                    words: &state.words,
                });
            }
            if written[0] as usize > output.list_capacity {
                state.list_share = (2.0 * state.list_share).min(1.0);
            }
            Some(())
        })?;
        whole.ok_or_else(|| {
            gpu.fail("a submission ended without writing its results, as when a watchdog kills it")
        })
    }

    pub fn finish(mut self) -> Result<Effort> {
        self.flush()?;
        self.in_flight.take().map_or(Ok(()), |last| self.book(last))?;
        Ok(self.effort)
    }
}
