//! A series on a device.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use wgpu::BufferUsages as Usage;

use super::basis::Basis;
use super::device::Gpu;
use super::formulation::Formulation;
use super::kernel::{Kernel, Variant};
use super::segment::Segment;
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::plan::{DeviceLimits, Workload};

/// Segments are encoded this many at a time, which bounds the staging memory.
const UPLOAD_BATCH: usize = 4;

pub struct Loaded {
    pub segment: Segment,
    pub buffer: wgpu::Buffer,
}

pub struct Resident<'a> {
    pub gpu: &'a Gpu,
    pub basis: Basis<'a>,
    /// Empty where the series is too long to stay on the device.
    segments: Vec<Arc<Loaded>>,
}

impl<'a> Resident<'a> {
    /// Its last segments go to the device with the next submission.
    pub fn new(gpu: &'a Gpu, workload: &'a Workload, formulation: Formulation) -> Result<Self> {
        let limits = DeviceLimits {
            binding_bytes: gpu.binding_bytes(),
            workgroups: gpu.device.limits().max_compute_workgroups_per_dimension.min(u16::MAX.into())
                as usize,
            is_software: gpu.label.software,
            real_bytes: formulation.format().working().bytes(),
            uses_prefix_sums: formulation.uses_prefix_sums(),
        };
        let basis = Basis::new(workload, formulation, limits).ok_or_else(|| {
            let (name, bytes) = (&gpu.label.name, limits.binding_bytes);
            Error::device(format!(
                "{name}'s storage bindings of {bytes} bytes are too small for these lengths"
            ))
        })?;
        let kept: Vec<usize> = (0..basis.segment_count()).filter(|_| basis.capacity.is_resident).collect();
        let mut segments = Vec::new();
        for indices in kept.chunks(UPLOAD_BATCH) {
            if !segments.is_empty() {
                gpu.run(|_| ())?;
            }
            for (segment, bytes) in indices.par_iter().map(|&index| basis.encode(index)).collect::<Vec<_>>() {
                segments
                    .push(Arc::new(Loaded { segment, buffer: gpu.filled_buffer(&bytes, Usage::STORAGE)? }));
            }
        }
        Ok(Self { gpu, basis, segments })
    }

    /// Visits the bars in order, at most this many at a time.
    pub fn each_stretch(
        &self,
        stream: &mut Stream,
        stretch_bars: usize,
        mut visit: impl FnMut(&mut Stream, &Loaded, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        for index in 0..self.basis.segment_count() {
            let mut stretches = self.basis.stretches(index, stretch_bars).peekable();
            let loaded = match self.segments.get(index) {
                _ if stretches.peek().is_none() => continue,
                Some(loaded) => Arc::clone(loaded),
                None => {
                    let (segment, bytes) = self.basis.encode(index);
                    Arc::new(Loaded { segment, buffer: stream.upload(&bytes)? })
                }
            };
            stretches.try_for_each(|stretch| visit(stream, &loaded, stretch))?;
        }
        Ok(())
    }

    pub fn variant(&self) -> Variant {
        Variant {
            kernel: Kernel::ConvolveBits,
            format: self.basis.formulation.format(),
            is_certified: self.basis.formulation == Formulation::Certified,
            has_stops: !self.basis.exit_tables.is_empty(),
            has_int64: self.gpu.has_int64(),
            shape: self.gpu.kept().shape,
        }
    }
}
