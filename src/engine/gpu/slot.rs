//! The buffers of one submission in flight. With two, the host books one while the device runs the next.

use wgpu::BufferUsages as Usage;

use super::Gpu;
use super::device::Mapping;
use super::kernels::Kernels;
use super::sizing::Sizing;
use super::submission::{Output, Step};
use crate::engine::{Phases, timed};
use crate::error::Result;

pub struct Slot {
    table: wgpu::Buffer,
    output: wgpu::Buffer,
    readback: wgpu::Buffer,
    bindings: wgpu::BindGroup,
}

/// What to run.
pub struct Work<'a> {
    pub steps: &'a [Step<'a>],
    pub table: &'a [u8],
    pub output: Output,
    pub step_bytes: usize,
}

pub struct Ticket {
    submission: wgpu::SubmissionIndex,
    mapping: Option<Mapping>,
    bytes: usize,
}

impl Slot {
    pub fn new(gpu: &Gpu, kernels: &Kernels, rows: &wgpu::Buffer, sizing: &Sizing) -> Result<Self> {
        let output_bytes = 2 * sizing.output_words * size_of::<u32>();
        let table = gpu.buffer(sizing.table_bytes, Usage::UNIFORM | Usage::STORAGE | Usage::COPY_DST)?;
        let output = gpu.buffer(output_bytes, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)?;
        let bindings = kernels.bind_slot(&table, rows, &output)?;
        Ok(Self { table, output, readback: gpu.readback_buffer(output_bytes)?, bindings })
    }

    /// Starts the work. With a `profile`, runs it one phase at a time instead, and returns whether the kernel's
    /// time came from timestamp queries.
    pub fn launch(
        &self,
        gpu: &Gpu,
        kernels: &Kernels,
        work: &Work,
        profile: Option<&mut Phases>,
    ) -> Result<(Ticket, bool)> {
        let shape = gpu.compiled().shape;
        let pipelines = work
            .steps
            .iter()
            .map(|step| kernels.pipeline(step.job.kernel, shape))
            .collect::<Result<Vec<_>>>()?;
        let bytes = work.output.end * size_of::<u32>();
        let clear = |encoder: &mut wgpu::CommandEncoder| {
            encoder.clear_buffer(&self.output, 0, Some((work.output.list * size_of::<u32>()) as u64));
        };
        let dispatch = |pass: &mut wgpu::ComputePass| {
            for (index, (step, pipeline)) in work.steps.iter().zip(&pipelines).enumerate() {
                let [x, y] = step.workgroups(shape);
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, &self.bindings, &[(index * work.step_bytes) as u32]);
                pass.set_bind_group(1, &step.job.segment.bindings, &[]);
                pass.dispatch_workgroups(x, y, 1);
            }
        };
        let mut mapping = None;
        let mut copy = |encoder: &mut wgpu::CommandEncoder| {
            mapping = Some(Gpu::copy_for_reading(encoder, (&self.output, 0), &self.readback, bytes));
        };
        let upload = || gpu.write(&self.table, 0, work.table);
        let (submission, stamped) = if let Some(phases) = profile {
            timed(&mut phases.upload, || upload().and_then(|()| gpu.run(clear)))?;
            let time = gpu.time_pass(dispatch)?;
            phases.kernel += time.stamped.unwrap_or(time.wall);
            let copied = || gpu.submit(copy).and_then(|index| gpu.wait(index.clone()).map(|()| index));
            (timed(&mut phases.readback, copied)?, time.stamped.is_some())
        } else {
            upload()?;
            let submission = gpu.submit(|encoder| {
                clear(encoder);
                dispatch(&mut encoder.begin_compute_pass(&Default::default()));
                copy(encoder);
            })?;
            (submission, false)
        };
        Ok((Ticket { submission, mapping, bytes }, stamped))
    }

    /// Waits for the work, and lends its output to `reader`.
    pub fn collect<T>(&self, gpu: &Gpu, ticket: Ticket, reader: impl FnOnce(&[u32]) -> T) -> Result<T> {
        gpu.wait(ticket.submission)?;
        gpu.read(ticket.mapping, &self.readback, ticket.bytes, |bytes| reader(bytemuck::cast_slice(bytes)))
    }
}
