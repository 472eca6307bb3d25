//! What stays the same from call to call on one series.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use wgpu::BufferUsages as Usage;

use super::device::Gpu;
use super::formulation::Formulation;
use super::kernel::{Kernel, Variant};
use super::scales::{GainUnits, Scales};
use super::segment::{Encoder, Segment};
use super::stream::Stream;
use crate::engine::fp64::Frame;
use crate::error::{Error, Result};
use crate::ledger::ExitTable;
use crate::plan::{Capacity, DeviceLimits, Workload};

/// Segments are encoded this many at a time, which bounds the staging memory.
const UPLOAD_BATCH: usize = 4;

pub struct Loaded {
    pub segment: Segment,
    pub buffer: wgpu::Buffer,
}

pub struct Resident<'a> {
    pub gpu: &'a Gpu,
    pub workload: &'a Workload<'a>,
    pub formulation: Formulation,
    pub frames: Vec<Frame<'a>>,
    pub capacity: Capacity,
    pub scales: Scales,
    /// Or why the host books instead.
    pub ledger: Result<GainUnits, &'static str>,
    /// In the order of the stops and their values.
    exit_tables: Vec<&'a ExitTable>,
    /// Empty where the series is too long to stay on the device.
    segments: Vec<Arc<Loaded>>,
}

impl<'a> Resident<'a> {
    pub fn new(gpu: &'a Gpu, workload: &'a Workload, formulation: Formulation) -> Result<Self> {
        let limits = DeviceLimits {
            binding_bytes: gpu.binding_bytes(),
            workgroups: gpu.device.limits().max_compute_workgroups_per_dimension.min(u16::MAX.into())
                as usize,
            is_software: gpu.label.software,
            real_bytes: formulation.format().working().bytes(),
            uses_prefix_sums: formulation.uses_prefix_sums(),
        };
        let capacity = Capacity::new(workload, limits).ok_or_else(|| {
            let (name, bytes) = (&gpu.label.name, limits.binding_bytes);
            Error::device(format!(
                "{name}'s storage bindings of {bytes} bytes are too small for these lengths"
            ))
        })?;
        let frames = Frame::all(workload);
        let scales = Scales::new(workload, &frames, formulation);
        let ledger = capacity
            .ledger_obstacle
            .map_or(scales.gains.ok_or("its prices range too widely for 64-bit integers"), Err);
        let tables = ledger
            .and_then(|_| workload.exit_tables().ok_or("the tables of its stops would take too much memory"));
        let (ledger, exit_tables) =
            (tables.and(ledger), tables.into_iter().flatten().flatten().flatten().collect());
        let mut resident = Self {
            gpu,
            workload,
            formulation,
            frames,
            capacity,
            scales,
            ledger,
            exit_tables,
            segments: Vec::new(),
        };
        let kept: Vec<usize> =
            (0..resident.segment_count()).filter(|_| resident.capacity.is_resident).collect();
        for indices in kept.chunks(UPLOAD_BATCH) {
            for (segment, bytes) in
                indices.par_iter().map(|&index| resident.encode(index)).collect::<Vec<_>>()
            {
                resident
                    .segments
                    .push(Arc::new(Loaded { segment, buffer: gpu.filled_buffer(&bytes, Usage::STORAGE)? }));
            }
            gpu.run(|_| ())?;
        }
        Ok(resident)
    }

    pub fn segment_count(&self) -> usize {
        self.workload.bars().div_ceil(self.capacity.segment_bars)
    }

    fn encode(&self, index: usize) -> (Segment, Vec<u8>) {
        let &Self { workload, formulation, scales, .. } = self;
        let ledger = self.ledger.ok().map(|units| (units, &self.exit_tables[..]));
        let encoded =
            Encoder { workload, frames: &self.frames, capacity: &self.capacity, formulation, scales, ledger }
                .encode(index);
        assert!(
            encoded.1.len() <= self.capacity.limits.binding_bytes,
            "a segment was planned past one binding"
        );
        encoded
    }

    /// Visits the whole series in order, at most this many bars at a time.
    pub fn each_stretch(
        &self,
        stream: &mut Stream,
        stretch_bars: usize,
        mut visit: impl FnMut(&mut Stream, &Loaded, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        for index in 0..self.segment_count() {
            let loaded = match self.segments.get(index) {
                Some(loaded) => Arc::clone(loaded),
                None => {
                    let (segment, bytes) = self.encode(index);
                    Arc::new(Loaded { segment, buffer: stream.upload(&bytes)? })
                }
            };
            let bars = &loaded.segment.bars;
            for start in bars.clone().step_by(stretch_bars) {
                visit(stream, &loaded, start..bars.end.min(start + stretch_bars))?;
            }
        }
        Ok(())
    }

    pub fn variant(&self) -> Variant {
        Variant {
            kernel: Kernel::ConvolveBits,
            format: self.formulation.format(),
            is_certified: self.formulation == Formulation::Certified,
            has_stops: !self.exit_tables.is_empty(),
            has_int64: self.gpu.has_int64(),
            shape: self.gpu.kept().shape,
        }
    }
}
