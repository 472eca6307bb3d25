//! Rows that are not convolutions, which the host computes and writes as the kernels would have.

use std::ops::Range;

use super::formulation::Formulation;
use super::layout::{Packed, wide};
use super::scales::Scales;
use super::stage::HostRow;
use crate::engine::bound;
use crate::engine::fp64::{Estimate, ROUNDING, Referee};
use crate::engine::simd::{SLACK, peak};
use crate::plan::{Capacity, Form, MOST_DEVICE_MULTIPLE, STRIP};
use crate::strategy::Band;

/// A wide price over a unit of the second stage.
const PRICE_OVER_UNIT: f64 = 32.0;
/// No row of an average lies this many price scales from the close, so a value beyond may as well be here.
const FURTHEST: f64 = 5.0 * MOST_DEVICE_MULTIPLE + 4.0;

/// The contents of some rows that share a line, each with the number of the row that it starts at.
pub fn encode(
    referee: &Referee,
    rows: &[HostRow],
    (stretch, row_strips): (&Range<usize>, usize),
    (formulation, scales): (Formulation, Scales),
) -> Vec<(usize, Vec<u8>)> {
    let Form::Rows { lines, .. } = &referee.group.form else {
        unreachable!("only a group of rows has host rows")
    };
    let (line, band) = (rows[0].plan.line, referee.group.family.band);
    let (evaluator, closes) = (&referee.evaluators[line], &referee.workload.series.closes()[stretch.clone()]);
    let mut own = vec![0.0; row_strips * STRIP + SLACK];
    let estimate = match rows[0].recurrence.as_ref().and_then(|recurrence| recurrence.lock().ok()) {
        Some(mut recurrence) => {
            recurrence.offsets(evaluator.frame, stretch, &mut own);
            Estimate::default()
        }
        None => evaluator.values(stretch.clone(), &mut own),
    };
    let (furthest, unit_scale) = (FURTHEST * 2f64.powi(62) / scales.wide, scales.wide / PRICE_OVER_UNIT);
    let mut written = Vec::new();
    for host in rows {
        let (mut row, form) =
            (own.clone(), evaluator.row_form(estimate, host.plan.multiple, Band::Price, stretch));
        let mut error = form.error(form.apply(&mut row, closes).min(furthest));
        row[closes.len()..].fill(0.0);
        if band != Band::Price && lines[line].indicator.average().is_none() {
            // The kernels add the price band, so this side trades that for its own. At the edge both sides are
            // as large as this one.
            let sign = if host.plan.is_right { -1.0 } else { 1.0 };
            for (value, &close) in row.iter_mut().zip(closes) {
                *value += sign * (band.width(close, (*value + close).abs()) - Band::Price.width(close, 0.0));
            }
            error = 2.0 * error + ROUNDING * band.width(0.0, 0.0);
        }
        row.iter_mut().for_each(|value| *value = value.clamp(-furthest, furthest));
        if formulation == Formulation::Certified {
            let mut packed = Packed::default();
            packed.push(&[(error * unit_scale + 2.0) as f32; 4]);
            packed.push(
                &row[..closes.len().next_multiple_of(2)]
                    .iter()
                    .map(|value| wide((value * unit_scale) as i64))
                    .collect::<Vec<_>>(),
            );
            written.push((host.wide_row, packed.0));
        }
        if formulation.uses_levels() {
            row.iter_mut().zip(closes).for_each(|(value, close)| *value += close);
        }
        let (format, row) = (formulation.format().working(), &row[..row_strips * STRIP]);
        let bound = |strip: &[f64]| {
            [f64::from(bound::single_term_factor(peak(strip) * scales.real)) + 1.02 * error * scales.real; 4]
        };
        let mut bytes = Vec::with_capacity(row_strips * Capacity::BANKS * format.quad_bytes());
        format.encode(super::layout::banks(row).map(|value| value * scales.real), &mut bytes);
        format.encode(row.chunks(STRIP).flat_map(bound), &mut bytes);
        written.push((host.row, bytes));
    }
    written
}
