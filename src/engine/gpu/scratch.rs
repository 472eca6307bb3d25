//! The buffers that kernels write, which grow as they are needed and are then reused.

use wgpu::BufferUsages as Usage;

use super::device::Gpu;
use crate::error::Result;

/// In the order of their bindings, from 30.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Rows,
    Planes,
    Control,
    Summaries,
    Accounts,
    Steps,
}

impl Area {
    pub fn at_binding(binding: u32) -> Self {
        [Self::Rows, Self::Planes, Self::Control, Self::Summaries, Self::Accounts][binding as usize - 30]
    }
}

#[derive(Default)]
pub struct Scratch {
    areas: [Option<wgpu::Buffer>; 6],
    readbacks: Vec<wgpu::Buffer>,
}

impl Scratch {
    pub fn holds(&self, area: Area, bytes: usize) -> bool {
        self.areas[area as usize].as_ref().is_some_and(|buffer| buffer.size() >= bytes as u64)
    }

    pub fn reserve(&mut self, gpu: &Gpu, area: Area, bytes: usize) -> Result<()> {
        assert!(bytes <= gpu.binding_bytes(), "{area:?} was planned at {bytes} bytes, past one binding");
        let usage = match area {
            Area::Steps => Usage::UNIFORM,
            Area::Control => Usage::STORAGE | Usage::COPY_SRC | Usage::INDIRECT,
            _ => Usage::STORAGE | Usage::COPY_SRC,
        };
        if !self.holds(area, bytes) {
            self.areas[area as usize] = Some(gpu.buffer(bytes, usage | Usage::COPY_DST)?);
        }
        Ok(())
    }

    pub fn get(&self, area: Area) -> &wgpu::Buffer {
        self.areas[area as usize].as_ref().expect("an area is reserved before it is used")
    }

    pub fn take_readback(&mut self, gpu: &Gpu, bytes: usize) -> Result<wgpu::Buffer> {
        self.readbacks.sort_unstable_by_key(wgpu::Buffer::size);
        match self.readbacks.iter().position(|buffer| buffer.size() >= bytes as u64) {
            Some(place) => Ok(self.readbacks.remove(place)),
            None => {
                // It replaces a smaller one, so there are never more than are in flight together.
                self.readbacks.pop();
                gpu.readback_buffer(bytes)
            }
        }
    }

    pub fn return_readback(&mut self, buffer: wgpu::Buffer) {
        self.readbacks.push(buffer);
    }
}
