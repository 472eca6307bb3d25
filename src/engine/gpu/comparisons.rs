//! The first half of a pass: from the series to a plane of bits for each comparison.

use std::ops::Range;

use rayon::prelude::*;

use super::basis::Basis;
use super::host_rows;
use super::kernel::Kernel;
use super::layout::Step;
use super::resident::Loaded;
use super::scratch::Area;
use super::segment::strips_for;
use super::stage::{Launch, Stage};
use super::stream::{Inputs, Stream};
use crate::bits::WORD_BITS;
use crate::engine::contract::Block;
use crate::engine::cpu::{Collapsed, SharedRows};
use crate::engine::fp64::Referee;
use crate::error::Result;
use crate::plan::{Capacity, Entry, Group, Needs, STRIP};

/// The steps that one submission may have.
const MOST_STEPS: usize = 256;
const PREFIX_SCANNERS: usize = 256;
/// The host takes its own comparisons this many bars at a time.
const HOST_STRETCH_BARS: usize = 8192;

/// Takes bytes for an offset in one of the device's buffers.
type Write<'a> = &'a mut dyn FnMut(Area, usize, &[u8]) -> Result<()>;

pub struct Comparisons<'a> {
    basis: &'a Basis<'a>,
    pub stages: Vec<Stage<'a>>,
    /// The entries' planes come first among these.
    pub planes: usize,
    pub stretch_bars: usize,
    needs: Needs,
    tables: Vec<wgpu::Buffer>,
    on_host: SharedRows,
}

impl<'a> Comparisons<'a> {
    /// Does the host's work, and needs no device. The capacity must admit the entries and the other planes.
    pub fn new(basis: &'a Basis, entries: &'a [Entry], other_planes: usize) -> Self {
        let grouping = basis.capacity.grouping(basis.workload).apart_if(basis.formulation.uses_levels());
        Self::of_groups(basis, entries, grouping.groups(entries).collect(), other_planes, false)
    }

    pub fn of_groups(
        basis: &'a Basis,
        entries: &'a [Entry],
        groups: Vec<Group>,
        other_planes: usize,
        probes: bool,
    ) -> Self {
        let Basis { workload, frames, capacity, .. } = basis;
        let stage = |group| Stage::new(Referee::new(workload, frames, entries, group), basis, probes);
        let stages: Vec<Stage> = groups.into_par_iter().map(stage).collect();
        let needs = Needs {
            rows: stages.iter().map(|stage| stage.rows).max().unwrap_or(0),
            planes: entries.len() + other_planes,
        };
        let (stretch_bars, on_host) = (
            capacity.stretch_bars(needs, workload.bars()),
            SharedRows::new(HOST_STRETCH_BARS, workload.bars()),
        );
        Self { basis, stages, planes: needs.planes, stretch_bars, needs, tables: Vec::new(), on_host }
    }

    /// Uploads its tables, and makes room on the device.
    pub fn begin(&mut self, stream: &mut Stream) -> Result<()> {
        let (capacity, gpu) = (&self.basis.capacity, stream.gpu);
        let listing = self
            .stages
            .iter()
            .flat_map(|stage| &stage.launches)
            .filter(|launch| launch.kernel.settler().is_some());
        let invocations =
            listing.map(|launch| launch.costs.len()).max().unwrap_or(0) * self.stretch_bars / STRIP;
        stream.reserve(Area::Steps, (MOST_STEPS * gpu.step_bytes()).min(gpu.binding_bytes()))?;
        stream.reserve(Area::Control, Capacity::LIST_HEADER + 8 * invocations.min(capacity.list_entries))?;
        stream.reserve(Area::Rows, capacity.row_bytes(self.needs.rows, self.stretch_bars))?;
        stream.reserve(Area::Planes, capacity.plane_bytes(self.planes, self.stretch_bars))?;
        for stage in &mut self.stages {
            assert!(stage.table.0.len() <= gpu.binding_bytes(), "a table was planned past one binding");
            self.tables.push(stream.upload(&std::mem::take(&mut stage.table.0))?);
        }
        self.clear_header(stream);
        Ok(())
    }

    /// Forgets the counts of doubts, and the state of every `until`.
    pub fn clear_header(&self, stream: &mut Stream) {
        stream.clear(Area::Planes, 4 * self.header());
    }

    /// The place of the first plane.
    pub fn header(&self) -> usize {
        Capacity::plane_header(self.planes)
    }

    pub fn row_strips(&self) -> usize {
        Capacity::row_strips(self.stretch_bars)
    }

    pub fn run(&mut self, stream: &mut Stream, loaded: &Loaded, stretch: &Range<usize>) -> Result<()> {
        for place in 0..self.stages.len() {
            self.host_share(place, stretch, &mut |area, offset, bytes| stream.write(area, offset, bytes))?;
            let (stage, inputs) =
                (&self.stages[place], Inputs { table: &self.tables[place], segment: &loaded.buffer });
            for launch in &stage.launches {
                let step = Step {
                    row_strips: self.row_strips() as u32,
                    planes: self.header() as u32,
                    operands: stage.operands,
                    scratch: (stage.plain_rows * Capacity::BANKS * self.row_strips() * 4) as u32,
                    lanes: self.lanes(launch.kernel, stage.most_taps),
                    ..loaded.segment.step(&self.basis.frames[launch.timeframe], stretch)
                };
                self.launch(stream, launch, step, inputs)?;
            }
        }
        Ok(())
    }

    /// Enough that no invocation of the second stage loops more than Mesa's software driver allows, were every
    /// bar in doubt: 32 of them, or a tile's 512 with two sides each.
    fn lanes(&self, kernel: Kernel, taps: usize) -> u32 {
        let lanes =
            if kernel == Kernel::Compare { taps.div_ceil(128) } else { taps.div_ceil(256).min(STRIP) };
        lanes.clamp(1, self.basis.capacity.limits.workgroups) as u32
    }

    /// In as many dispatches as the limits and the pace ask for.
    fn launch(&self, stream: &mut Stream, launch: &Launch, step: Step, inputs: Inputs) -> Result<()> {
        let (capacity, kernel) = (&self.basis.capacity, launch.kernel);
        let strips = if matches!(kernel, Kernel::ConvolveRows | Kernel::PrefixRows) {
            step.candle_strips
        } else {
            step.strips
        } as usize;
        let width = if matches!(kernel, Kernel::PrefixPrices | Kernel::PrefixRows) {
            PREFIX_SCANNERS
        } else {
            strips
        };
        let most_tasks = capacity
            .limits
            .workgroups
            .min(kernel.settler().map_or(usize::MAX, |_| capacity.list_entries / strips));
        let (bars, mut done) = ((strips * STRIP) as f64, 0);
        while done < launch.costs.len() {
            let (allowed, mut cost, mut tasks) = ((stream.most_work() / bars) as u64, 0, 0);
            for &task_cost in launch.costs[done..].iter().take(most_tasks) {
                if tasks > 0 && cost + u64::from(task_cost) > allowed {
                    break;
                }
                (cost, tasks) = (cost + u64::from(task_cost), tasks + 1);
            }
            let step = Step { first_task: launch.first_task + done as u32, tasks: tasks as u32, ..step };
            stream.run_and_settle(kernel, step, inputs, [width, tasks], cost as f64 * bars)?;
            done += tasks;
        }
        Ok(())
    }

    /// Computes the rows or planes of a stage that the device does not.
    pub fn host_share(&mut self, stage: usize, stretch: &Range<usize>, write: Write) -> Result<()> {
        match self.stages[stage].referee.group.family.on_host {
            true => self.write_host_planes(write, stage, stretch),
            false => self.write_host_rows(write, &self.stages[stage], stretch),
        }
    }

    fn write_host_rows(&self, write: Write, stage: &Stage, stretch: &Range<usize>) -> Result<()> {
        let (basis, row_strips) = (self.basis, self.row_strips());
        let by_line: Vec<_> = stage.host_rows.chunk_by(|a, b| a.plan.line == b.plan.line).collect();
        let encode = |rows: &&[_]| {
            host_rows::encode(&stage.referee, rows, (stretch, row_strips), (basis.formulation, basis.scales))
        };
        for lines in by_line.chunks(4 * rayon::current_num_threads()) {
            for (row, bytes) in lines.par_iter().map(encode).collect::<Vec<_>>().into_iter().flatten() {
                write(Area::Rows, basis.capacity.row_bytes(row, self.stretch_bars), &bytes)?;
            }
        }
        Ok(())
    }

    fn write_host_planes(&mut self, write: Write, stage: usize, stretch: &Range<usize>) -> Result<()> {
        let (referee, words) = (&self.stages[stage].referee, strips_for(stretch.len()) / 2);
        let members = &referee.group.members;
        let mut planes = vec![0u64; members.len() * words];
        self.on_host.run(&Collapsed, referee, stretch.clone(), &mut |block: &Block| {
            for entry in block.entries.clone() {
                for (first_bar, found) in block.stretches(entry, stretch.end) {
                    let start = (entry - members.start) * words + (first_bar - stretch.start) / WORD_BITS;
                    planes[start..][..found.len()].copy_from_slice(found);
                }
            }
            Ok(())
        })?;
        write(Area::Planes, 4 * self.header() + 8 * members.start * words, bytemuck::cast_slice(&planes))
    }
}
