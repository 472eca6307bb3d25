//! `gpu`: the collapsed convolution on the device.

use wgpu::BufferUsages as Usage;

use super::kernels::Kernels;
use super::pipeline::Pipeline;
use super::segment::{Encoder, Segment};
use super::sizing::Sizing;
use super::slot::Slot;
use super::{Formulation, Gpu};
use crate::engine::group::Grouping;
use crate::engine::{Block, Effort, Engine, Frame, Workload, timed};
use crate::error::{Error, Result};
use crate::strategy::Signal;

/// The recheck list's first size, in entries per word. It doubles whenever it overflows.
const FIRST_LIST_SHARE: f64 = 1.0 / 32.0;

pub struct GpuEngine<'a> {
    pub(super) resident: Resident<'a>,
    pub(super) state: State,
}

/// What stays the same from call to call.
pub(super) struct Resident<'a> {
    pub gpu: &'a Gpu,
    pub workload: &'a Workload<'a>,
    pub formulation: Formulation,
    pub frames: Vec<Frame<'a>>,
    pub sizing: Sizing,
    pub kernels: Kernels<'a>,
    /// For each timeframe.
    pub segments: Vec<Vec<Segment>>,
    pub rows: wgpu::Buffer,
    pub slots: [Slot; 2],
}

pub(super) struct State {
    pub submissions: u32,
    pub list_share: f64,
    pub words: Vec<u64>,
    /// While profiling: whether every kernel so far was timed by timestamp queries.
    pub profiling: Option<bool>,
}

impl Formulation {
    /// Why this cannot run the workload on this device, if it cannot.
    pub fn obstacle(self, gpu: &Gpu, workload: &Workload) -> Option<String> {
        if self.bytes_per_bar() == size_of::<f64>() && !gpu.has_f64() {
            return Some(format!("{} has no fp64 in shaders", gpu.label.name));
        }
        let sides = workload.grid.combo(0).signal.gap.sides();
        let unsupported =
            sides.into_iter().find(|average| self.uses_prefix_sums() && average.stack().is_none());
        unsupported.map(|average| format!("prefix sums cannot compute {}", average.name()))
    }
}

impl<'a> GpuEngine<'a> {
    /// Uploads the series. Each shader is compiled by the first call that needs it.
    pub fn new(gpu: &'a Gpu, workload: &'a Workload, formulation: Formulation) -> Result<Self> {
        if let Some(obstacle) = formulation.obstacle(gpu, workload) {
            return Err(Error::usage(obstacle));
        }
        let sizing = Sizing::new(gpu, workload, formulation)?;
        let kernels = Kernels::new(gpu, formulation)?;
        let frames = Frame::all(workload);
        let upload = |(frame, &history_words)| {
            Encoder::new(frame, formulation, history_words).upload(gpu, &kernels, sizing.segment_bars)
        };
        let segments = frames.iter().zip(&sizing.history_words).map(upload).collect::<Result<_>>()?;
        let rows = gpu.buffer(sizing.row_bytes, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)?;
        let slots = [Slot::new(gpu, &kernels, &rows, &sizing)?, Slot::new(gpu, &kernels, &rows, &sizing)?];
        let list_share = if formulation == Formulation::Certified { FIRST_LIST_SHARE } else { 0.0 };
        Ok(Self {
            resident: Resident { gpu, workload, formulation, frames, sizing, kernels, segments, rows, slots },
            state: State { submissions: 0, list_share, words: Vec::new(), profiling: None },
        })
    }

    /// Runs `work` with each phase waiting for the one before, so that their times can be told apart.
    /// Also returns whether the kernels' times came from timestamp queries.
    pub fn profiled<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        self.state.profiling = Some(true);
        let result = work(self);
        (result, self.state.profiling.take() == Some(true))
    }
}

impl<'a> Resident<'a> {
    pub fn grouping(&'a self) -> Grouping<'a> {
        Grouping {
            workload: self.workload,
            frames: &self.frames,
            always_pair: self.formulation.uses_levels(),
        }
    }
}

impl Engine for GpuEngine<'_> {
    fn directions(&mut self, signals: &[Signal], sink: &mut dyn FnMut(&Block)) -> Result<Effort> {
        let resident = &self.resident;
        let mut pipeline = Pipeline::new(resident, &mut self.state, sink);
        let mut start = 0;
        while start < signals.len() {
            let most_lines = resident.sizing.most_lines[signals[start].timeframe];
            let group = timed(&mut pipeline.effort.phases.taps, || {
                resident.grouping().group_at(signals, start, most_lines)
            });
            start = group.signals.end;
            pipeline.add_group(group)?;
        }
        pipeline.finish()
    }
}
