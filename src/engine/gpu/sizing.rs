//! Cuts a workload to fit the device's limits and its watchdog.

use super::layout::{HEADER_SIZE, ROW_PLANES, TILE_WORDS, Task, WORD};
use super::{Formulation, Gpu};
use crate::engine::Workload;
use crate::error::{Error, Result};
use crate::ledger::WORD_BITS;

const MOST_SEGMENT_BARS: usize = 1 << 18;
const MOST_ROW_BYTES: usize = 64 << 20;
const MOST_TABLE_BYTES: usize = 2 << 20;
/// Small enough that the host books one submission while the device runs the next.
const MOST_OUTPUT_WORDS: usize = 1 << 20;
const MOST_LINES: usize = 512;
/// Under a tenth of a second on an integrated GPU. Windows resets a device after two seconds.
const HARDWARE_MULTIPLY_ADDS: usize = 1 << 33;
const SOFTWARE_MULTIPLY_ADDS: usize = 1 << 31;
/// The narrowest workgroup's words.
const LEAST_GROUP_WORDS: usize = 32;

pub struct Sizing {
    /// The series lies on the device in segments of this many bars, each with its own history.
    pub segment_bars: usize,
    /// For each timeframe.
    pub history_words: Vec<usize>,
    pub most_lines: Vec<usize>,
    pub row_bytes: usize,
    /// The rest bound one submission.
    pub table_bytes: usize,
    /// For bits and headers. The recheck list may take as many again.
    pub output_words: usize,
    pub multiply_adds: usize,
    pub step_tasks: usize,
    pub step_bytes: usize,
}

/// A task's share of the output.
pub fn output_words(segment_words: usize) -> usize {
    segment_words + HEADER_SIZE * segment_words.div_ceil(TILE_WORDS)
}

impl Sizing {
    pub fn new(gpu: &Gpu, workload: &Workload, formulation: Formulation) -> Result<Self> {
        let (limits, binding) = (gpu.device.limits(), gpu.binding_bytes());
        let step_tasks = limits.max_compute_workgroups_per_dimension as usize;
        let step_bytes = limits.min_uniform_buffer_offset_alignment.max(64) as usize;
        let (table_bytes, row_budget) = (MOST_TABLE_BYTES.min(binding), MOST_ROW_BYTES.min(binding));
        let most_output = MOST_OUTPUT_WORDS.min(binding / 16);
        let real = formulation.format().working().bytes();
        let timeframes = 0..workload.all_candles().len();
        let history_words: Vec<_> = timeframes.clone().map(|it| workload.reach(it).div_ceil(WORD)).collect();
        let history = WORD * history_words.iter().copied().max().unwrap_or(0);

        // The prefix kernels keep two sums for each value of each line, and of the prices.
        let scratch =
            |candles: usize| usize::from(formulation.uses_prefix_sums()) * 2 * (history + candles) * real;
        let line_bytes = |candles: usize| candles / WORD * ROW_PLANES * 4 * real + scratch(candles);
        let lines_that_fit =
            |candles| (row_budget.saturating_sub(scratch(candles)) / line_bytes(candles)).min(MOST_LINES);
        let fits = |bars: usize| {
            (history + bars) * real <= binding
                && lines_that_fit(bars) >= 2
                && bars / WORD <= step_tasks * LEAST_GROUP_WORDS
                && output_words(bars / WORD) <= most_output
                && history * real + size_of::<Task>() + 4 * step_bytes <= table_bytes
        };
        let mut sizes = (WORD_BITS.ilog2()..=MOST_SEGMENT_BARS.ilog2())
            .rev()
            .map(|power| 1 << power)
            .filter(|&bars| fits(bars));
        let largest = sizes.clone().next().ok_or_else(|| {
            Error::device(format!(
                "{}'s storage bindings of {binding} bytes are too small for these lengths",
                gpu.label.name
            ))
        })?;
        // Shorter segments leave room for more of a two-length grid's averages at once.
        let shared =
            if workload.grid.shares_averages() { workload.averages(0).count().min(MOST_LINES) } else { 0 };
        let segment_bars =
            sizes.find(|&bars| lines_that_fit(bars) >= shared && bars >= history).unwrap_or(largest);

        let pairs =
            formulation.uses_levels() || shared > 0 || workload.grid.combo(0).signal.gap.is_recursive();
        let mut row_bytes = 0;
        let most_lines = timeframes.map(|timeframe| {
            let candles = workload.candles(timeframe);
            let stretches = (0..workload.bars())
                .step_by(segment_bars)
                .map(|start| start..workload.bars().min(start + segment_bars));
            let widest = stretches
                .map(|bars| candles.covering(&bars).len())
                .max()
                .unwrap_or(1)
                .next_multiple_of(WORD_BITS);
            if candles.are_bars() && !pairs {
                // Only a probe writes a row.
                row_bytes = row_bytes.max(line_bytes(widest));
                return MOST_LINES;
            }
            let lines = lines_that_fit(widest);
            row_bytes = row_bytes.max(lines * line_bytes(widest) + scratch(widest));
            lines
        });
        Ok(Self {
            segment_bars,
            most_lines: most_lines.collect(),
            history_words,
            row_bytes,
            table_bytes,
            output_words: most_output,
            multiply_adds: if gpu.label.software { SOFTWARE_MULTIPLY_ADDS } else { HARDWARE_MULTIPLY_ADDS },
            step_tasks,
            step_bytes,
        })
    }
}
