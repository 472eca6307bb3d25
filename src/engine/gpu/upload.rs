//! Bytes for a device, which cross the link once, when a command first needs them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use wgpu::BufferUsages as Usage;

use super::device::Gpu;
use crate::error::Result;

/// What a device keeps for later uploads, at most.
const SPARE_BYTES: u64 = 64 << 20;

pub struct Upload {
    /// Empty once they have crossed.
    bytes: Mutex<Vec<u8>>,
    /// After those, the bytes that a kernel will write.
    room: usize,
    lease: OnceLock<Lease>,
}

struct Lease {
    buffer: wgpu::Buffer,
    spares: Arc<Mutex<Vec<wgpu::Buffer>>>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut spares = self.spares.lock().unwrap_or_else(PoisonError::into_inner);
        spares.push(self.buffer.clone());
        while spares.iter().map(wgpu::Buffer::size).sum::<u64>() > SPARE_BYTES {
            spares.remove(0);
        }
    }
}

impl Upload {
    pub fn new(bytes: Vec<u8>) -> Arc<Self> {
        Self::with_room(bytes, 0)
    }

    pub fn with_room(bytes: Vec<u8>, room: usize) -> Arc<Self> {
        Arc::new(Self { bytes: Mutex::new(bytes), room, lease: OnceLock::new() })
    }

    /// The bytes that have yet to cross.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.bytes.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Has them cross before the next submission, and returns how many will. The upload must be kept until every
    /// dispatch that reads it has been submitted, since its buffer then serves another.
    pub fn send(&self, gpu: &Gpu) -> Result<usize> {
        if self.lease.get().is_some() {
            return Ok(0);
        }
        let bytes = self.take();
        let size = bytes.len() + self.room;
        assert!(size <= gpu.binding_bytes(), "an upload was planned past one binding");
        let spare = {
            let mut spares = gpu.spares.lock().unwrap_or_else(PoisonError::into_inner);
            let sizes = size as u64..=2 * size as u64 + 1024;
            spares.iter().position(|it| sizes.contains(&it.size())).map(|place| spares.remove(place))
        };
        let buffer = spare.map_or_else(|| gpu.buffer(size, Usage::STORAGE | Usage::COPY_DST), Ok)?;
        gpu.write(&buffer, 0, &bytes)?;
        self.lease.get_or_init(|| Lease { buffer, spares: Arc::clone(&gpu.spares) });
        Ok(bytes.len())
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.lease.get().expect("an upload is sent before it is bound").buffer
    }
}
