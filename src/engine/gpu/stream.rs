//! Packs commands into submissions of a measured length, and keeps two in flight.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;

use bytemuck::Pod;
use wgpu::BufferUsages as Usage;

use super::command::{Command, Size, encode};
use super::device::{Gpu, Mapping};
use super::kernel::{Kernel, Variant};
use super::layout::{GROUP_SIZE, Step};
use super::profile::Profile;
use super::scratch::{Area, Scratch};
use crate::cancel::Cancel;
use crate::engine::stopwatch::timed;
use crate::error::Result;
use crate::plan::Capacity;

/// Far inside any watchdog, and long enough to dwarf a launch. A software adapter has no watchdog.
const HARDWARE_SECONDS: f64 = 0.03;
const SOFTWARE_SECONDS: f64 = 0.4;
/// In instructions. An integrated GPU takes a tenth of a second over this, and Windows resets one after two.
const FIRST_WORK: f64 = (1u64 << 32) as f64;
const LEAST_WORK: f64 = (1u64 << 26) as f64;
const MOST_STAGED_BYTES: usize = 16 << 20;
const LEAST_CONTROL_BYTES: usize = 1 << 20;
const MOST_LISTS: usize = Capacity::LIST_HEADER / 16 - 1;
const IN_FLIGHT: usize = 2;

/// What lasts from one call to the next.
pub struct Pace {
    scratch: Scratch,
    /// The work in a submission.
    work: f64,
    submissions: u32,
    pub profile: Option<Profile>,
}

impl Pace {
    pub fn new() -> Self {
        Self { scratch: Scratch::default(), work: FIRST_WORK, submissions: 0, profile: None }
    }
}

/// The read-only buffers of a dispatch.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub table: &'a wgpu::Buffer,
    pub segment: &'a wgpu::Buffer,
}

#[derive(Default)]
struct Filling {
    commands: Vec<Command>,
    steps: Vec<u8>,
    /// The lanes of each list of doubts.
    lists: Vec<u32>,
    stamps: u32,
    work: f64,
    staged_bytes: usize,
    /// The words of each read.
    reads: Vec<usize>,
}

struct InFlight {
    submission: wgpu::SubmissionIndex,
    mapping: Mapping,
    readback: wgpu::Buffer,
    /// The words of each read, which follow the stamp.
    reads: Vec<usize>,
    stamp: u32,
    work: f64,
    started: Instant,
}

pub struct Stream<'a> {
    pub gpu: &'a Gpu,
    pace: &'a mut Pace,
    pub variant: Variant,
    cancel: &'a Cancel,
    filling: Filling,
    in_flight: VecDeque<InFlight>,
    arrived: VecDeque<Vec<u64>>,
    last_finish: Instant,
    pub readback_bytes: usize,
    pub submissions: usize,
}

/// Before a readback's contents, which it keeps aligned.
const STAMP_BYTES: usize = 8;

impl<'a> Stream<'a> {
    /// Each dispatch puts its own kernel in the variant.
    pub fn new(gpu: &'a Gpu, pace: &'a mut Pace, variant: Variant, cancel: &'a Cancel) -> Self {
        let (filling, in_flight, arrived) = Default::default();
        Self {
            gpu,
            pace,
            variant,
            cancel,
            filling,
            in_flight,
            arrived,
            last_finish: Instant::now(),
            readback_bytes: 0,
            submissions: 0,
        }
    }

    /// Its contents are lost if it has to grow.
    pub fn reserve(&mut self, area: Area, bytes: usize) -> Result<()> {
        if area == Area::Control && !self.pace.scratch.holds(area, bytes) {
            // The commands so far would stamp the old buffer. It leaves room for the next series to be longer.
            self.flush()?;
            let roomy = bytes.max(LEAST_CONTROL_BYTES).next_power_of_two().min(self.gpu.binding_bytes());
            return self.pace.scratch.reserve(self.gpu, area, roomy.max(bytes));
        }
        self.pace.scratch.reserve(self.gpu, area, bytes)
    }

    /// The work that one dispatch may have.
    pub fn most_work(&self) -> f64 {
        self.pace.work
    }

    pub fn upload(&mut self, contents: &[u8]) -> Result<wgpu::Buffer> {
        self.stage(contents.len())?;
        self.gpu.filled_buffer(contents, Usage::STORAGE)
    }

    pub fn write(&mut self, area: Area, offset: usize, contents: &[u8]) -> Result<()> {
        self.stage(contents.len())?;
        let (from, to) =
            (self.gpu.filled_buffer(contents, Usage::COPY_SRC)?, self.pace.scratch.get(area).clone());
        assert!((offset + contents.len()) as u64 <= to.size(), "{area:?} was planned too small");
        self.filling.commands.push(Command::Copy { from, to, offset, bytes: contents.len() });
        Ok(())
    }

    fn stage(&mut self, bytes: usize) -> Result<()> {
        if self.filling.staged_bytes > MOST_STAGED_BYTES {
            self.flush()?;
        }
        self.filling.staged_bytes += bytes;
        Ok(())
    }

    pub fn clear(&mut self, area: Area, bytes: usize) {
        self.filling.commands.push(Command::Clear { buffer: self.pace.scratch.get(area).clone(), bytes });
    }

    /// Runs `size` invocations. Each row of them stamps once in every [`GROUP_SIZE`].
    pub fn run(
        &mut self,
        kernel: Kernel,
        step: impl Pod,
        inputs: Inputs,
        size: [usize; 2],
        work: f64,
    ) -> Result<()> {
        self.make_room(work)?;
        let group = match kernel {
            _ if kernel.is_tuned() => [self.variant.shape.strips, self.variant.shape.tasks],
            Kernel::PrefixPrices | Kernel::PrefixRows => [size[0] as u32, 1],
            _ => [GROUP_SIZE as u32, 1],
        };
        self.filling.stamps += (size[0].div_ceil(GROUP_SIZE) * size[1]) as u32;
        self.filling.work += work;
        self.dispatch(
            kernel,
            step,
            inputs,
            Size::Known([0, 1].map(|axis| (size[axis] as u32).div_ceil(group[axis]))),
        )
    }

    /// As [`Self::run`], and then settles the doubts that the kernel lists.
    pub fn run_and_settle(
        &mut self,
        kernel: Kernel,
        mut step: Step,
        inputs: Inputs,
        size: [usize; 2],
        work: f64,
    ) -> Result<()> {
        let Some(settler) = kernel.settler().filter(|_| self.variant.is_certified) else {
            return self.run(kernel, step, inputs, size, work);
        };
        let control = self.pace.scratch.get(Area::Control).clone();
        assert!(
            (Capacity::LIST_HEADER + 8 * size[0] * size[1]) as u64 <= control.size(),
            "the list was planned too small"
        );
        self.make_room(work)?;
        step.list = 4 * (1 + self.filling.lists.len() as u32);
        self.run(kernel, step, inputs, size, work)?;
        self.filling.lists.push(step.lanes);
        self.dispatch(settler, step, inputs, Size::Listed(control, 4 * step.list as usize))
    }

    fn make_room(&mut self, work: f64) -> Result<()> {
        let step_room = self.pace.scratch.get(Area::Steps).size() as usize - self.filling.steps.len();
        let is_full = self.filling.lists.len() == MOST_LISTS || step_room < 2 * self.gpu.step_bytes();
        if is_full || self.filling.work > 0.0 && self.filling.work + work > self.pace.work {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn dispatch<T: Pod>(&mut self, kernel: Kernel, step: T, inputs: Inputs, size: Size) -> Result<()> {
        let (compiled, scratch) = (self.gpu.kernel(Variant { kernel, ..self.variant })?, &self.pace.scratch);
        let offset = self.filling.steps.len();
        self.filling.steps.extend_from_slice(bytemuck::bytes_of(&step));
        self.filling.steps.resize(offset + self.gpu.step_bytes(), 0);
        let bindings = self.gpu.bind(&compiled, |binding| match binding {
            0 => wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: scratch.get(Area::Steps),
                offset: offset as u64,
                size: std::num::NonZeroU64::new(self.gpu.step_bytes() as u64),
            }),
            10..20 => inputs.table.as_entire_binding(),
            20..30 => inputs.segment.as_entire_binding(),
            _ => scratch.get(Area::at_binding(binding)).as_entire_binding(),
        })?;
        self.filling.commands.push(Command::Dispatch { kernel, compiled, bindings, size });
        Ok(())
    }

    /// Has these bytes come back, one range after another, as they are after the commands so far.
    pub fn read(&mut self, parts: &[(Area, Range<usize>)]) -> Result<()> {
        let bytes: usize = parts.iter().map(|part| part.1.len()).sum();
        self.stage(bytes)?;
        let mut offset = readback_bytes(&self.filling.reads);
        for (area, range) in parts {
            let from = self.pace.scratch.get(*area).clone();
            self.filling.commands.push(Command::Read { from, range: range.clone(), offset });
            offset += range.len();
        }
        self.filling.reads.push(bytes.div_ceil(8));
        Ok(())
    }

    /// Whether [`Self::receive`] would not wait.
    pub fn has_arrived(&self) -> bool {
        !self.arrived.is_empty()
    }

    /// What the earliest [`Self::read`] that has not been received asked for. It must have been flushed.
    pub fn receive(&mut self) -> Result<Vec<u64>> {
        loop {
            match self.arrived.pop_front() {
                Some(words) => return Ok(words),
                None => self.land()?,
            }
        }
    }

    /// Submits the commands so far.
    pub fn flush(&mut self) -> Result<()> {
        if self.filling.commands.is_empty() {
            return Ok(());
        }
        self.cancel.check()?;
        while self.in_flight.len() >= IN_FLIGHT {
            self.land()?;
        }
        let (gpu, pace, Filling { commands, steps, lists, stamps, work, reads, .. }) =
            (self.gpu, &mut *self.pace, std::mem::take(&mut self.filling));
        pace.submissions = pace.submissions.wrapping_add(1);
        // Far from those of its neighbours, so that an earlier result cannot pass for this one.
        let first_stamp = pace.submissions.wrapping_mul(0x9e37_79b9);
        let header: Vec<[u32; 4]> =
            [[first_stamp, 0, 0, 0]].into_iter().chain(lists.iter().map(|&lanes| [0, lanes, 1, 0])).collect();
        let readback = pace.scratch.take_readback(gpu, readback_bytes(&reads))?;
        let control = pace.scratch.get(Area::Control);
        gpu.write(control, 0, bytemuck::cast_slice(&header))?;
        gpu.write(pace.scratch.get(Area::Steps), 0, &steps)?;

        let mut together = &commands[..];
        if let Some(profile) = pace.profile.as_mut().filter(|profile| profile.times_kernels) {
            for command in std::mem::take(&mut together) {
                match command {
                    Command::Dispatch { kernel, .. } => {
                        let mut state = vec![(control, Capacity::LIST_HEADER as u64)];
                        let accounts = (*kernel == Kernel::Merge).then(|| pace.scratch.get(Area::Accounts));
                        state.extend(accounts.map(|accounts| (accounts, accounts.size())));
                        profile.time(gpu, *kernel, &state, |pass| command.dispatch(pass))?;
                    }
                    _ => timed(&mut profile.copy_seconds, || {
                        gpu.run(|encoder| encode(encoder, std::slice::from_ref(command), &readback))
                    })?,
                }
            }
        }
        let (mut mapping, started) = (None, Instant::now());
        let submission = gpu.submit(|encoder| {
            encode(encoder, together, &readback);
            mapping = Some(Gpu::copy_for_reading(
                encoder,
                (control, STAMP_BYTES),
                &readback,
                readback_bytes(&reads),
            ));
        })?;
        let (mapping, stamp) =
            (mapping.expect("the submission was encoded"), first_stamp.wrapping_add(stamps));
        self.in_flight.push_back(InFlight { submission, mapping, readback, reads, stamp, work, started });
        // In a profile the host and the device take turns, so that neither is charged for the other.
        if self.pace.profile.is_some() { self.land() } else { Ok(()) }
    }

    /// Waits for the earliest submission.
    fn land(&mut self) -> Result<()> {
        let InFlight { submission, mapping, readback, reads, stamp, work, started } =
            self.in_flight.pop_front().expect("a submission is in flight");
        let mut waited = 0.0;
        timed(&mut waited, || self.gpu.wait(submission))?;
        let size = readback_bytes(&reads);
        let (found, words) = self.gpu.read(mapping, &readback, size, |read| {
            let mut rest = &read[STAMP_BYTES..];
            let next =
                |words: &usize| bytemuck::pod_collect_to_vec(rest.split_off(..8 * words).unwrap_or_default());
            (
                bytemuck::pod_read_unaligned::<u32>(&read[..4]),
                reads.iter().map(next).collect::<Vec<Vec<u64>>>(),
            )
        })?;
        if found != stamp {
            return Err(self
                .gpu
                .fail("a submission ended without writing its results, as when a watchdog kills it"));
        }
        self.arrived.extend(words);
        (self.readback_bytes, self.submissions) = (self.readback_bytes + size, self.submissions + 1);
        self.pace.scratch.return_readback(readback);
        let seconds =
            started.max(std::mem::replace(&mut self.last_finish, Instant::now())).elapsed().as_secs_f64();
        match &mut self.pace.profile {
            Some(profile) => profile.waited_seconds += waited,
            None => self.pace.work = next_work(self.pace.work, work, seconds, self.gpu.label.software),
        }
        Ok(())
    }
}

/// The work for the next submissions, after one of `done` took `seconds` at most.
fn next_work(allowed: f64, done: f64, seconds: f64, is_software: bool) -> f64 {
    let target = if is_software { SOFTWARE_SECONDS } else { HARDWARE_SECONDS };
    // A small submission is mostly its launch, so it tells only of a device that is too slow.
    if done < allowed / 4.0 && seconds < target {
        return allowed;
    }
    (done * target / seconds).clamp(LEAST_WORK.max(allowed / 16.0).min(allowed), 4.0 * allowed)
}

fn readback_bytes(reads: &[usize]) -> usize {
    STAMP_BYTES + 8 * reads.iter().sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn submissions_settle_at_the_target_length_on_a_slow_card_and_a_fast_one() {
        for rate in [1e10, 3e13] {
            let work = (0..8).fold(FIRST_WORK, |work, _| next_work(work, work, 1e-4 + work / rate, false));
            assert!((work / rate / HARDWARE_SECONDS - 1.0).abs() < 0.01, "{rate}");
            assert_eq!(next_work(work, work / 1e3, 1e-3, false), work);
        }
    }
}
