//! Replays commands on a device, in submissions of a bounded length, of which two are in flight.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;

use super::command::{Command, Dispatch, Executor};
use super::device::{Gpu, Mapping};
use super::kernel::{self, Kernel, Workgroup};
use super::layout::{GROUP_SIZE, Tasks};
use super::profile::Profile;
use super::scratch::{Area, Scratch};
use super::sizer::{Cost, SubmissionSizer};
use super::submission::{COUNTS_BYTES, Size, Step, Submission, encode};
use crate::cancel::Cancel;
use crate::engine::contract::Effort;
use crate::engine::stopwatch::timed;
use crate::error::Result;
use crate::plan::Capacity;

const MOST_STAGED_BYTES: usize = 16 << 20;
const LEAST_CONTROL_BYTES: usize = 1 << 20;
const MOST_LISTS: usize = Capacity::LIST_HEADER / 16 - 1;
const MOST_DISPATCHES: usize = 256;
const IN_FLIGHT: usize = 2;

struct InFlight {
    submission: wgpu::SubmissionIndex,
    mapping: Mapping,
    readback: Readback,
    stamp: u32,
    cost: Cost,
    started: Instant,
}

/// It stays mapped until its last read is received, which spares a copy.
struct Readback {
    buffer: wgpu::Buffer,
    bytes: usize,
    reads: VecDeque<Vec<Range<usize>>>,
}

/// For one call. It borrows the device's buffers, and gives them back with what it has learnt of its speed.
pub struct DeviceExecutor<'a> {
    gpu: &'a Gpu,
    scratch: Scratch,
    sizer: SubmissionSizer,
    profile: Option<&'a mut Profile>,
    cancel: &'a Cancel,
    filling: Submission,
    in_flight: VecDeque<InFlight>,
    arrived: VecDeque<Readback>,
    last_finish: Instant,
    effort: Effort,
}

impl Drop for DeviceExecutor<'_> {
    fn drop(&mut self) {
        let mut kept = self.gpu.kept();
        kept.sizer = self.sizer;
        kept.scratches.push(std::mem::take(&mut self.scratch));
    }
}

impl Executor for DeviceExecutor<'_> {
    fn replay(&mut self, commands: Vec<Command>) -> Result<()> {
        let dispatches =
            commands.iter().filter_map(|it| if let Command::Run(run) = it { Some(run) } else { None });
        let kernels = dispatches.flat_map(|it| {
            let refiner = it.refining.as_ref().map(|_| kernel::REFINE_BITS);
            refiner.into_iter().chain([it.kernel]).map(|kernel| (kernel, it.options))
        });
        self.gpu.compile_all(kernels)?;
        commands.into_iter().try_for_each(|command| match command {
            Command::Reserve(area, bytes) => self.reserve(area, bytes),
            Command::Clear(area, bytes) => {
                self.filling.steps.push(Step::Clear { buffer: self.scratch.get(area).clone(), bytes });
                Ok(())
            }
            Command::Run(dispatch) => self.run(&dispatch),
            Command::Read(parts) => self.read(&parts),
        })
    }

    fn flush(&mut self) -> Result<()> {
        if self.filling.steps.is_empty() {
            return Ok(());
        }
        self.cancel.check()?;
        while self.in_flight.len() >= IN_FLIGHT {
            self.land()?;
        }
        let (gpu, bytes) = (self.gpu, self.filling.readback_bytes());
        // The uploads are dropped only once the submission is made.
        let Submission { steps, parameters, lists, stamps, cost, reads, uploads: _uploads, .. } =
            std::mem::take(&mut self.filling);
        let first_stamp = gpu.next_stamp();
        let header: Vec<[u32; 4]> =
            [[first_stamp, 0, 0, 0]].into_iter().chain(lists.iter().map(|&lanes| [0, lanes, 1, 0])).collect();
        let buffer = self.scratch.take_readback(&|bytes, usage| gpu.buffer(bytes, usage), bytes)?;
        let control = self.scratch.get(Area::Control);
        gpu.write(control, 0, bytemuck::cast_slice(&header))?;
        gpu.write(self.scratch.get(Area::Parameters), 0, &parameters)?;

        let mut together = &steps[..];
        if let Some(profile) = self.profile.as_mut().filter(|profile| profile.times_kernels) {
            let one_by_one = std::mem::take(&mut together);
            one_by_one.iter().try_for_each(|step| profile.run(gpu, step, &self.scratch, &buffer))?;
        }
        let (mut mapping, started) = (None, Instant::now());
        let submission = gpu.submit(|encoder| {
            encode(encoder, together, &buffer);
            mapping = Some(Gpu::copy_for_reading(encoder, (control, COUNTS_BYTES), &buffer, bytes));
        })?;
        let (mapping, stamp) =
            (mapping.expect("the submission was encoded"), first_stamp.wrapping_add(stamps));
        let readback = Readback { buffer, bytes, reads: reads.into() };
        self.in_flight.push_back(InFlight { submission, mapping, readback, stamp, cost, started });
        // In a profile the host and the device take turns, so that neither is charged for the other.
        if self.profile.is_some() { self.land() } else { Ok(()) }
    }

    fn has_arrived(&self) -> bool {
        !self.arrived.is_empty()
    }

    fn receive(&mut self, reader: &mut dyn FnMut(&[&[u8]])) -> Result<()> {
        while self.arrived.is_empty() {
            self.land()?;
        }
        let mut readback = self.arrived.pop_front().expect("a read has arrived");
        let parts = readback.reads.pop_front().unwrap_or_default();
        self.gpu.read(&readback.buffer, readback.bytes, |bytes| {
            reader(&parts.into_iter().map(|part| &bytes[part]).collect::<Vec<_>>())
        })?;
        if readback.reads.is_empty() {
            return self.release(readback);
        }
        self.arrived.push_front(readback);
        Ok(())
    }

    fn effort(&self) -> Effort {
        self.effort
    }
}

impl<'a> DeviceExecutor<'a> {
    pub fn new(gpu: &'a Gpu, profile: Option<&'a mut Profile>, cancel: &'a Cancel) -> Result<Self> {
        let (mut scratch, sizer) = {
            let mut kept = gpu.kept();
            (kept.scratches.pop().unwrap_or_default(), kept.sizer)
        };
        for area in Area::ALL {
            let bytes = match area {
                Area::Parameters => MOST_DISPATCHES * gpu.parameter_bytes(),
                Area::Control => LEAST_CONTROL_BYTES,
                // A kernel's every binding needs a buffer, even where its options leave that unused.
                _ => 0,
            };
            scratch.reserve(
                &|bytes, usage| gpu.buffer(bytes, usage),
                area,
                bytes.min(gpu.binding_bytes()),
            )?;
        }
        let (filling, in_flight, arrived, effort) = Default::default();
        Ok(Self {
            gpu,
            scratch,
            sizer,
            profile,
            cancel,
            filling,
            in_flight,
            arrived,
            last_finish: Instant::now(),
            effort,
        })
    }

    fn reserve(&mut self, area: Area, bytes: usize) -> Result<()> {
        if area == Area::Control && !self.scratch.holds(area, bytes) {
            // The commands so far would stamp the old buffer.
            self.flush()?;
        }
        assert!(bytes <= self.gpu.binding_bytes(), "{area:?} was planned at {bytes} bytes, past one binding");
        self.scratch.reserve(&|bytes, usage| self.gpu.buffer(bytes, usage), area, bytes)
    }

    fn stage(&mut self, bytes: usize) -> Result<()> {
        if self.filling.staged_bytes > MOST_STAGED_BYTES {
            self.flush()?;
        }
        self.filling.staged_bytes += bytes;
        Ok(())
    }

    fn read(&mut self, parts: &[(Area, Range<usize>)]) -> Result<()> {
        self.stage(parts.iter().map(|part| part.1.len()).sum())?;
        self.filling.reads.push(Vec::new());
        for (area, range) in parts {
            let (from, offset) = (self.scratch.get(*area).clone(), self.filling.readback_bytes());
            self.filling.steps.push(Step::Read { from, range: range.clone(), offset });
            self.filling
                .reads
                .last_mut()
                .into_iter()
                .for_each(|read| read.push(offset..offset + range.len()));
        }
        Ok(())
    }

    /// In as many real dispatches as the device's limits and the sizer ask for.
    fn run(&mut self, dispatch: &Dispatch) -> Result<()> {
        let Dispatch { kernel, width, cost, .. } = *dispatch;
        for upload in dispatch.inputs.all() {
            timed(&mut self.effort.phases.upload, || upload.send(self.gpu))
                .and_then(|bytes| self.stage(bytes))?;
        }
        let mut most_tasks = match kernel.workgroup {
            Workgroup::Flat => GROUP_SIZE * self.gpu.most_workgroups() / width,
            Workgroup::Tuned | Workgroup::PerTask => self.gpu.most_workgroups(),
        };
        if dispatch.refining.is_some() {
            let entries = (self.scratch.get(Area::Control).size() as usize - Capacity::LIST_HEADER) / 8;
            most_tasks = most_tasks.min(entries.min(GROUP_SIZE * self.gpu.most_workgroups()) / width);
        }
        assert!(most_tasks > 0, "one task of {} was planned past a dispatch", kernel.name);
        let mut rest = dispatch.tasks.clone();
        while !rest.is_empty() {
            let wanted = rest.len().min(most_tasks);
            // A piece that only tops a submission up might be too small to fill the device.
            if self.is_full()
                || self.filling.cost.most > 0.0 && self.sizer.room(self.filling.cost, cost) < wanted
            {
                self.flush()?;
            }
            let count = wanted.div_ceil(wanted.div_ceil(self.sizer.room(self.filling.cost, cost).max(1)));
            self.run_tasks(dispatch, rest.start, count)?;
            rest.start += count as u32;
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        let room = self.scratch.get(Area::Parameters).size() as usize - self.filling.parameters.len();
        self.filling.lists.len() == MOST_LISTS || room < 2 * self.gpu.parameter_bytes()
    }

    /// Each row of invocations stamps once in every [`GROUP_SIZE`].
    fn run_tasks(&mut self, dispatch: &Dispatch, first: u32, count: usize) -> Result<()> {
        let (width, shape) = (dispatch.width, self.gpu.kept().shape);
        let (size, group) = match dispatch.kernel.workgroup {
            Workgroup::Flat => ([count * width, 1], [GROUP_SIZE, 1]),
            Workgroup::Tuned => ([width, count], [shape.strips as usize, shape.tasks as usize]),
            Workgroup::PerTask => ([width, count], [width, 1]),
        };
        self.filling.stamps += (size[0].div_ceil(GROUP_SIZE) * size[1]) as u32;
        self.filling.cost = self.filling.cost.plus(dispatch.cost.times(count));
        self.filling.uploads.extend(dispatch.inputs.all().cloned());
        let list = 4 * (1 + self.filling.lists.len() as u32);
        let tasks = Tasks { first, count: count as u32, width: width as u32, list };
        let groups = Size::Known([0, 1].map(|axis| size[axis].div_ceil(group[axis]) as u32));
        self.push(dispatch, (dispatch.kernel, &dispatch.parameters), tasks, groups)?;
        let Some((parameters, lanes)) = &dispatch.refining else { return Ok(()) };
        self.filling.lists.push(*lanes);
        let listed = Size::Listed(self.scratch.get(Area::Control).clone(), 4 * list as usize);
        self.push(dispatch, (kernel::REFINE_BITS, parameters), tasks, listed)
    }

    fn push(
        &mut self,
        Dispatch { options, inputs, .. }: &Dispatch,
        (kernel, parameters): (&'static Kernel, &[u8]),
        tasks: Tasks,
        size: Size,
    ) -> Result<()> {
        let (compiled, offset) = (self.gpu.kernel(kernel, *options)?, self.filling.parameters.len());
        self.filling.parameters.extend_from_slice(bytemuck::bytes_of(&tasks));
        self.filling.parameters.extend_from_slice(&parameters[size_of::<Tasks>()..]);
        self.filling.parameters.resize(offset + self.gpu.parameter_bytes(), 0);
        let bindings = self.gpu.bind(&compiled, |binding| match binding {
            0 => wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: self.scratch.get(Area::Parameters),
                offset: offset as u64,
                size: std::num::NonZeroU64::new(self.gpu.parameter_bytes() as u64),
            }),
            10..20 => inputs.table.buffer().as_entire_binding(),
            20..28 => inputs.segment.buffer().as_entire_binding(),
            28..30 => inputs.lookup.as_ref().expect("the kernel has its table").buffer().as_entire_binding(),
            _ => self.scratch.get(Area::at_binding(binding)).as_entire_binding(),
        })?;
        self.filling.steps.push(Step::Dispatch { kernel, compiled, bindings, size });
        Ok(())
    }

    /// Waits for the earliest submission.
    fn land(&mut self) -> Result<()> {
        let InFlight { submission, mapping, readback, stamp, cost, started } =
            self.in_flight.pop_front().expect("a submission is in flight");
        let mut waited = 0.0;
        timed(&mut waited, || self.gpu.wait(submission))?;
        self.gpu.wait_for_mapping(mapping)?;
        let [found, scanned, refined, _]: [u32; 4] =
            self.gpu.read(&readback.buffer, readback.bytes, |bytes| {
                bytemuck::pod_read_unaligned(&bytes[..COUNTS_BYTES])
            })?;
        if found != stamp {
            return Err(self
                .gpu
                .fail("a submission ended without writing its results, as when a watchdog kills it"));
        }
        self.effort += Effort {
            scanned_strips: scanned.into(),
            rechecked: refined.into(),
            readback_bytes: readback.bytes,
            submissions: 1,
            ..Effort::default()
        };
        let seconds =
            started.max(std::mem::replace(&mut self.last_finish, Instant::now())).elapsed().as_secs_f64();
        self.sizer.observe(cost, self.profile.as_mut().map_or(seconds, |profile| profile.landed(waited)));
        if readback.reads.is_empty() {
            return self.release(readback);
        }
        self.arrived.push_back(readback);
        Ok(())
    }

    fn release(&mut self, readback: Readback) -> Result<()> {
        self.gpu.guard(|| readback.buffer.unmap())?;
        self.scratch.return_readback(readback.buffer);
        Ok(())
    }
}
