//! What a submission is made of.

use std::ops::Range;

use super::device::Compiled;
use super::kernel::Kernel;

pub(super) enum Command {
    Dispatch {
        kernel: Kernel,
        compiled: Compiled,
        bindings: wgpu::BindGroup,
        size: Size,
    },
    Copy {
        from: wgpu::Buffer,
        to: wgpu::Buffer,
        offset: usize,
        bytes: usize,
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

pub(super) enum Size {
    Known([u32; 2]),
    /// As a list's header in this buffer says.
    Listed(wgpu::Buffer, usize),
}

pub(super) fn encode(encoder: &mut wgpu::CommandEncoder, commands: &[Command], readback: &wgpu::Buffer) {
    let is_dispatch = |command: &Command| matches!(command, Command::Dispatch { .. });
    for run in commands.chunk_by(|a, b| is_dispatch(a) && is_dispatch(b)) {
        match &run[0] {
            Command::Copy { from, to, offset, bytes } => {
                encoder.copy_buffer_to_buffer(from, 0, to, *offset as u64, *bytes as u64)
            }
            Command::Clear { buffer, bytes } => encoder.clear_buffer(buffer, 0, Some(*bytes as u64)),
            Command::Read { from, range, offset } => encoder.copy_buffer_to_buffer(
                from,
                range.start as u64,
                readback,
                *offset as u64,
                range.len() as u64,
            ),
            Command::Dispatch { .. } => {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                run.iter().for_each(|command| command.dispatch(&mut pass));
            }
        }
    }
}

impl Command {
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
