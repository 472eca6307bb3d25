//! Describes a group's lines and members to the kernels.

use bytemuck::Zeroable;

use super::kernels::Kernel;
use super::layout::{NONE, ROW_PLANES, Task, WORD, planes};
use super::segment::Segment;
use super::{Formulation, bound};
use crate::engine::exact::{Frame, Line};
use crate::engine::group::Group;
use crate::engine::simd::SLACK;
use crate::statistics::extent;
use crate::strategy::Window;

/// The weight of the running candle's own term, which `compare_candles` adds. On `1x` it is part of the row.
pub fn lead(line: &Line, frame: &Frame, formulation: Formulation) -> f64 {
    if frame.candles.are_bars() { 0.0 } else { line.lead() + f64::from(formulation.uses_levels()) }
}

fn span(line: &Line) -> u32 {
    if line.gap.is_recursive() { NONE } else { line.taps.len() as u32 }
}

/// The task for a group's line or member, with its taps in whole quads.
pub fn describe(
    kernel: Kernel,
    formulation: Formulation,
    group: &Group,
    index: usize,
    taps: &mut Vec<f64>,
) -> Task {
    taps.clear();
    let mut task = Task { row: index as u32, other_row: NONE, ..Task::zeroed() };
    match kernel {
        Kernel::ConvolveBits | Kernel::ConvolveRows => {
            let line = &group.lines[index];
            convolution_taps(line, formulation, taps);
            if !group.frame.candles.are_bars() {
                taps.pop();
                taps.push(0.0);
            }
            task.span = span(line);
            task.error_factor = bound::convolution_factor(&taps[taps.len() - line.taps.len()..]);
        }
        Kernel::CompareBars | Kernel::CompareCandles => {
            let (left, right) = group.lines_of(index);
            let leads =
                [Some(left), right].map(|line| line.map_or(0.0, |line| lead(line, group.frame, formulation)));
            taps.extend([leads[0], leads[1], 0.0, 0.0]);
            if let Some(pairs) = &group.pairs {
                [task.row, task.other_row] = pairs[index];
            }
            task.span = span(left).max(right.map_or(0, span));
            task.error_factor = bound::single_term_factor(leads[0].abs() + leads[1].abs());
        }
        Kernel::PrefixPrices => {}
        Kernel::PrefixRows => {
            let line = &group.lines[index];
            let stack = line.gap.left.stack().expect("prefix sums accept only stacks");
            taps.extend([stack.outer as f64, lead(line, group.frame, formulation), 0.0, 0.0]);
            for (coefficient, window) in stack.terms() {
                taps.extend([
                    coefficient,
                    window.length() as f64,
                    matches!(window, Window::Ramp(_)).into(),
                    0.0,
                ]);
            }
        }
    }
    Task { quads: (taps.len() / 4) as u32, ..task }
}

/// Oldest first, with zeros in front to make whole quads.
fn convolution_taps(line: &Line, formulation: Formulation, taps: &mut Vec<f64>) {
    let count = line.taps.len() + usize::from(formulation.uses_levels());
    taps.resize(count.next_multiple_of(4) - count, 0.0);
    if formulation.uses_levels() {
        // Undoes the collapse: each close ends one difference and starts the next, and the newest is added back.
        let (ending, starting) = ([0.0].iter().chain(&line.taps), line.taps.iter().chain(&[-1.0]));
        taps.extend(ending.zip(starting).map(|(ending, starting)| ending - starting));
    } else {
        taps.extend(&line.taps);
    }
}

/// A recursive average's row, which the host computes in fp64, as `convolve_rows` would have written it.
pub fn host_row(line: &Line, frame: &Frame, segment: &Segment, formulation: Formulation) -> Vec<u8> {
    let size = segment.candle_words() * WORD;
    let mut sums = vec![0.0; size + SLACK];
    frame.candle_sums(line, segment.candles.clone(), &mut sums);
    sums.truncate(size);
    for (sum, candle) in sums.iter_mut().zip(segment.candles.clone()) {
        let level = match (formulation.uses_levels(), frame.candles.are_bars()) {
            (false, _) => 0.0,
            (true, true) => frame.closes[candle],
            (true, false) => -line.lead() * frame.candles.final_before(candle),
        };
        *sum = (*sum + level) * segment.scale;
    }
    let error = |word: &[f64]| bound::single_term_factor(extent(word.iter().map(|sum| sum.abs())).1);
    let errors = sums.chunks(WORD).flat_map(|word| [f64::from(error(word)); 4]);
    let format = formulation.format().working();
    let mut bytes = Vec::with_capacity(segment.candle_words() * ROW_PLANES * format.quad_bytes());
    format.encode(planes(&sums).chain(errors), &mut bytes);
    bytes
}
