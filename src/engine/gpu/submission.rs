//! Commands as wgpu takes them, gathered until they are worth submitting.

use std::ops::Range;
use std::sync::Arc;

use super::device::Compiled;
use super::kernel::Kernel;
use super::sizer::Cost;
use super::upload::Upload;

/// A readback starts with the control buffer's counts.
pub const COUNTS_BYTES: usize = 16;

#[derive(Default)]
pub struct Submission {
    pub steps: Vec<Step>,
    pub parameters: Vec<u8>,
    /// The lanes of each list of uncertain bars.
    pub lists: Vec<u32>,
    pub stamps: u32,
    pub cost: Cost,
    /// Those that it reads, and the bytes that cross the link for it.
    pub uploads: Vec<Arc<Upload>>,
    pub staged_bytes: usize,
    /// Where each read's parts lie in its readback.
    pub reads: Vec<Vec<Range<usize>>>,
}

impl Submission {
    pub fn readback_bytes(&self) -> usize {
        self.reads.iter().flatten().last().map_or(COUNTS_BYTES, |part| part.end.next_multiple_of(8))
    }
}

pub enum Step {
    Dispatch {
        kernel: &'static Kernel,
        compiled: Compiled,
        bindings: wgpu::BindGroup,
        size: Size,
    },
    Clear {
        buffer: wgpu::Buffer,
        bytes: usize,
    },
    /// To this offset in the submission's readback.
    Read {
        from: wgpu::Buffer,
        range: Range<usize>,
        offset: usize,
    },
}

pub enum Size {
    Known([u32; 2]),
    /// As a list's header in this buffer says.
    Listed(wgpu::Buffer, usize),
}

pub fn encode(encoder: &mut wgpu::CommandEncoder, steps: &[Step], readback: &wgpu::Buffer) {
    let is_dispatch = |step: &Step| matches!(step, Step::Dispatch { .. });
    for run in steps.chunk_by(|a, b| is_dispatch(a) && is_dispatch(b)) {
        match &run[0] {
            Step::Clear { buffer, bytes } => encoder.clear_buffer(buffer, 0, Some(*bytes as u64)),
            Step::Read { from, range, offset } => encoder.copy_buffer_to_buffer(
                from,
                range.start as u64,
                readback,
                *offset as u64,
                range.len() as u64,
            ),
            Step::Dispatch { .. } => {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                run.iter().for_each(|step| step.dispatch(&mut pass));
            }
        }
    }
}

impl Step {
    pub fn dispatch(&self, pass: &mut wgpu::ComputePass) {
        let Self::Dispatch { compiled, bindings, size, .. } = self else { return };
        pass.set_pipeline(&compiled.pipeline);
        pass.set_bind_group(0, bindings, &[]);
        match size {
            Size::Known([x, y]) => pass.dispatch_workgroups(*x, *y, 1),
            Size::Listed(control, offset) => pass.dispatch_workgroups_indirect(control, *offset as u64),
        }
    }
}
