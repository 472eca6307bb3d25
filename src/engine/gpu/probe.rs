//! Reads back the values that a formulation computes, which a backtest never needs.

use super::command::Command;
use super::comparisons::Comparisons;
use super::engine::GpuEngine;
use super::layout::{Wide, from_wide};
use crate::error::Result;
use crate::plan::{Entry, Method, STRIP, Stage};
use crate::strategy::{Line, Operand};

impl GpuEngine<'_> {
    /// A comparison's left side less its right, at every bar. The rows are the device's; subtracting them is done
    /// here, in fp64.
    pub fn probe_gap(&mut self, entry: &Entry) -> Result<Vec<f64>> {
        let (planner, family) = (self.resident.setup.planner(), usize::from(entry.family));
        let mut stage = planner.comparing(std::slice::from_ref(entry)).remove(0);
        if stage.gaps.is_empty() || planner.workload.families[family].shares {
            let rows = entry.comparison.sides().map(|side| planner.row(0, side)).into();
            stage = Stage { family, rows, ..Stage::default() };
        }
        let mut rows = self.probe(stage)?.into_iter();
        let (left, right) = (rows.next().unwrap_or_default(), rows.next().unwrap_or_default());
        Ok(left.iter().enumerate().map(|(bar, left)| left - right.get(bar).unwrap_or(&0.0)).collect())
    }

    /// How far one of the rules' averages lies above the close, at every bar.
    pub fn probe_offset(&mut self, line: Line) -> Result<Vec<f64>> {
        let planner = self.resident.setup.planner();
        let family = planner.workload.families.iter().position(|family| family.has_average).unwrap_or(0);
        let rows = vec![planner.row(0, Operand::new(1.0, line))];
        Ok(self.probe(Stage { family, rows, ..Stage::default() })?.remove(0))
    }

    /// Its gap, or each of its rows less the close. A row's wide values are read where it has them.
    fn probe(&mut self, plan: Stage) -> Result<Vec<Vec<f64>>> {
        let (resident, mut executor) = self.executor()?;
        let (setup, count) = (&resident.setup, plan.rows.len() + plan.gaps.len());
        let (mut comparisons, mut values) =
            (Comparisons::new(setup, vec![plan], 1, true), vec![Vec::new(); count]);
        let closes = setup.workload.series.closes();
        comparisons.run(
            (resident, 0..setup.workload.bars()),
            &mut executor,
            |comparisons, slicing, executor| {
                let mut commands = comparisons.record_bitmasks(slicing);
                let stage = &comparisons.stages[0];
                let [rows, wides, ..] = stage.reservations(slicing.most_bars);
                commands.push(Command::Read([rows, wides].map(|(area, bytes)| (area, 0..bytes)).into()));
                executor.replay(commands)?;
                executor.flush()?;
                let (layout, [real_scale, wide_scale]) = (stage.layout(slicing.most_bars), stage.scales());
                let [row_stride, quad_stride, strip_stride] =
                    [layout.row, layout.quad, layout.strip].map(|it| it as usize);
                executor.receive(&mut |parts| {
                    let (reals, wides): (_, &[Wide]) =
                        (stage.format().decode(parts[0]), bytemuck::cast_slice(parts[1]));
                    for (row, values) in values.iter_mut().enumerate() {
                        let is_wide =
                            stage.plan.rows.get(row).is_some_and(|it| it.method != Method::Convolution);
                        values.extend(closes[slicing.bars.clone()].iter().enumerate().map(|(bar, close)| {
                            if is_wide && stage.is_certified() {
                                let close = (close * wide_scale) as i64;
                                return (from_wide(wides[bar * quad_stride + row]) - close) as f64
                                    / wide_scale;
                            }
                            let quad =
                                row * row_stride + bar % STRIP / 4 * quad_stride + bar / STRIP * strip_stride;
                            reals[4 * quad + bar % 4] / real_scale
                                - f64::from(setup.formulation.uses_levels()) * close
                        }));
                    }
                })
            },
        )?;
        Ok(values)
    }
}
