//! The buffers that kernels write. They grow as they are needed, and the device keeps them from call to call.

use wgpu::BufferUsages as Usage;

use crate::error::Result;

/// Makes a buffer of this size.
pub type Allocate<'a> = &'a dyn Fn(usize, Usage) -> Result<wgpu::Buffer>;

/// In the order of their bindings, from 30.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Rows,
    Bitmasks,
    Control,
    Summaries,
    Accounts,
    Wides,
    Marks,
    Steps,
    States,
    Equities,
    Values,
    Trails,
    Parameters,
}

impl Area {
    pub const ALL: [Self; 13] = {
        use Area::*;
        [
            Rows, Bitmasks, Control, Summaries, Accounts, Wides, Marks, Steps, States, Equities, Values,
            Trails, Parameters,
        ]
    };

    pub fn at_binding(binding: u32) -> Self {
        Self::ALL[binding as usize - 30]
    }
}

#[derive(Default)]
pub struct Scratch {
    areas: [Option<wgpu::Buffer>; Area::ALL.len()],
    readbacks: Vec<wgpu::Buffer>,
}

impl Scratch {
    pub fn holds(&self, area: Area, bytes: usize) -> bool {
        self.areas[area as usize].as_ref().is_some_and(|buffer| buffer.size() >= bytes as u64)
    }

    pub fn reserve(&mut self, allocate: Allocate, area: Area, bytes: usize) -> Result<()> {
        let usage = match area {
            Area::Parameters => Usage::UNIFORM,
            Area::Control => Usage::STORAGE | Usage::COPY_SRC | Usage::INDIRECT,
            _ => Usage::STORAGE | Usage::COPY_SRC,
        };
        if !self.holds(area, bytes) {
            self.areas[area as usize] = Some(allocate(bytes, usage | Usage::COPY_DST)?);
        }
        Ok(())
    }

    pub fn get(&self, area: Area) -> &wgpu::Buffer {
        self.areas[area as usize].as_ref().expect("an area is reserved before it is used")
    }

    pub fn take_readback(&mut self, allocate: Allocate, bytes: usize) -> Result<wgpu::Buffer> {
        self.readbacks.sort_unstable_by_key(wgpu::Buffer::size);
        match self.readbacks.iter().position(|buffer| buffer.size() >= bytes as u64) {
            Some(place) => Ok(self.readbacks.remove(place)),
            None => {
                // It replaces a smaller one, so there are never more than are in use together.
                self.readbacks.pop();
                allocate(bytes, Usage::MAP_READ | Usage::COPY_DST)
            }
        }
    }

    pub fn return_readback(&mut self, buffer: wgpu::Buffer) {
        self.readbacks.push(buffer);
    }
}
