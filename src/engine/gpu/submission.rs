//! Packs tasks into dispatches, and dispatches into one submission.

use std::ops::Range;
use std::sync::Arc;

use super::formulation::Format;
use super::kernels::{Kernel, TileShape};
use super::layout::{ENTRY_SIZE, HEADER_SIZE, ROW_PLANES, StepParameters, TILE_WORDS, Task, WORD};
use super::segment::Segment;
use super::sizing::{Sizing, output_words};
use crate::engine::group::Group;

/// What a task costs a word beyond its taps, in taps.
const FIXED_COST: usize = 16;
/// The recheck list always has this much room, which costs little to read back.
const LEAST_LIST: usize = 1024;

/// A kernel applied to a group over a segment.
#[derive(Clone)]
pub struct Job<'a> {
    pub kernel: Kernel,
    pub group: Arc<Group<'a>>,
    pub segment: &'a Segment,
}

/// One dispatch.
pub struct Step<'a> {
    pub job: Job<'a>,
    /// The group's lines or, for a kernel that delivers bits, its members.
    pub indices: Range<usize>,
    first_task: usize,
    /// Where its headers and bits start, within their parts of the output.
    pub headers: usize,
    pub bits: usize,
}

impl Step<'_> {
    pub fn workgroups(&self, shape: TileShape) -> [u32; 2] {
        let (segment, tasks) = (self.job.segment, self.indices.len() as u32);
        let words = match self.job.kernel {
            Kernel::PrefixPrices | Kernel::PrefixRows => return [1, tasks],
            Kernel::ConvolveRows => segment.candle_words(),
            _ => segment.words(),
        };
        [(words as u32).div_ceil(shape.words), tasks.div_ceil(shape.tasks)]
    }
}

/// Where the parts of a submission's output lie, in `u32`s: the list's counter, the headers, the list, the bits.
#[derive(Clone, Copy)]
pub struct Output {
    pub list: usize,
    pub list_capacity: usize,
    pub bits: usize,
    pub end: usize,
    pub stamp: u32,
}

impl Output {
    pub const HEADERS: usize = 1;
}

#[derive(Default)]
pub struct Submission<'a> {
    pub steps: Vec<Step<'a>>,
    tasks: Vec<Task>,
    taps: Vec<u8>,
    multiply_adds: usize,
    headers: usize,
    bits: usize,
}

impl<'a> Submission<'a> {
    /// `sizing` sees to it that any one task fits an empty submission.
    pub fn has_room(&self, job: &Job, task: &Task, format: Format, sizing: &Sizing) -> bool {
        let output = if job.kernel.delivers() { output_words(job.segment.words()) } else { 0 };
        let table = (self.steps.len() + 1) * sizing.step_bytes
            + (self.tasks.len() + 1) * size_of::<Task>()
            + self.taps.len()
            + (task.quads as usize + 1) * format.quad_bytes();
        self.steps.is_empty()
            || (self.multiply_adds + multiply_adds(job, task) <= sizing.multiply_adds
                && self.headers + self.bits + output <= sizing.output_words
                && table <= sizing.table_bytes)
    }

    pub fn push(
        &mut self,
        job: &Job<'a>,
        index: usize,
        (task, taps): (Task, &[f64]),
        format: Format,
        sizing: &Sizing,
    ) {
        let continues = |step: &&mut Step| {
            (step.job.kernel, step.indices.end) == (job.kernel, index)
                && step.indices.len() < sizing.step_tasks
                && Arc::ptr_eq(&step.job.group, &job.group)
                && std::ptr::eq(step.job.segment, job.segment)
        };
        match self.steps.last_mut().filter(continues) {
            Some(step) => step.indices.end += 1,
            None => self.steps.push(Step {
                job: job.clone(),
                indices: index..index + 1,
                first_task: self.tasks.len(),
                headers: self.headers,
                bits: self.bits,
            }),
        }
        self.tasks.push(Task { taps: (self.taps.len() / format.quad_bytes()) as u32, ..task });
        format.encode(taps.iter().copied(), &mut self.taps);
        self.multiply_adds += multiply_adds(job, &task);
        if job.kernel.delivers() {
            self.headers += HEADER_SIZE * job.segment.words().div_ceil(TILE_WORDS);
            self.bits += job.segment.words();
        }
    }

    /// `list_share` is the room in the recheck list, in entries per word.
    pub fn output(&self, list_share: f64, stamp: u32, sizing: &Sizing) -> Output {
        let wanted = ((list_share * self.bits as f64) as usize).max(LEAST_LIST).min(self.bits);
        let list_capacity =
            if list_share > 0.0 { wanted.min((sizing.output_words - 2) / ENTRY_SIZE) } else { 0 };
        let list = Output::HEADERS + self.headers;
        let bits = (list + ENTRY_SIZE * list_capacity).next_multiple_of(2);
        Output { list, list_capacity, bits, end: bits + self.bits, stamp }
    }

    /// The one upload: every step's parameters, then the tasks, then the taps.
    pub fn table(&self, output: &Output, format: Format, sizing: &Sizing) -> Vec<u8> {
        let tasks_at = self.steps.len() * sizing.step_bytes;
        let taps_at = tasks_at + size_of_val(&self.tasks[..]);
        let mut table = vec![0; tasks_at];
        for (step, place) in self.steps.iter().zip(table.chunks_mut(sizing.step_bytes)) {
            let segment = step.job.segment;
            let parameters = StepParameters {
                first_task: (tasks_at / size_of::<Task>() + step.first_task) as u32,
                tasks: step.indices.len() as u32,
                first_tap: (taps_at / format.quad_bytes()) as u32,
                words: segment.words() as u32,
                candle_words: segment.candle_words() as u32,
                history_words: segment.history_words as u32,
                scratch: (step.job.group.lines.len() * ROW_PLANES * segment.candle_words() * 4) as u32,
                bits: (output.bits + step.bits) as u32,
                headers: (Output::HEADERS + step.headers) as u32,
                list: output.list as u32,
                list_capacity: output.list_capacity as u32,
                stamp: output.stamp,
            };
            place[..size_of::<StepParameters>()].copy_from_slice(bytemuck::bytes_of(&parameters));
        }
        table.extend_from_slice(bytemuck::cast_slice(&self.tasks));
        table.extend(&self.taps);
        table
    }
}

fn multiply_adds(job: &Job, task: &Task) -> usize {
    let words = if job.kernel.delivers() { job.segment.words() } else { job.segment.candle_words() };
    words * WORD * (4 * task.quads as usize + FIXED_COST)
}
