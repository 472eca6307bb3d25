//! Reads back the values that a formulation computes, which a backtest never needs.

use std::sync::Arc;

use super::engine::GpuEngine;
use super::layout::{WORD, plane_position};
use super::pipeline::Pipeline;
use super::tasks;
use crate::engine::Block;
use crate::engine::group::Group;
use crate::error::Result;
use crate::strategy::{Average, Gap};

impl GpuEngine<'_> {
    /// A gap at every bar. The rows are the device's; adding them up is done here, in fp64.
    pub fn probe_gap(&mut self, timeframe: usize, gap: Gap) -> Result<Vec<f64>> {
        let Self { resident, .. } = self;
        if resident.formulation.uses_levels()
            || gap.is_recursive()
            || resident.workload.grid.shares_averages()
        {
            let (left, right) =
                (self.probe_offset(timeframe, gap.left)?, self.probe_offset(timeframe, gap.right)?);
            return Ok(left.iter().zip(right).map(|(left, right)| left - right).collect());
        }
        self.probe_line(timeframe, gap)
    }

    /// How far an average lies above the close, at every bar.
    pub fn probe_offset(&mut self, timeframe: usize, average: Average) -> Result<Vec<f64>> {
        self.probe_line(timeframe, Gap::offset(average))
    }

    fn probe_line(&mut self, timeframe: usize, gap: Gap) -> Result<Vec<f64>> {
        let resident = &self.resident;
        let (frame, formulation) = (&resident.frames[timeframe], resident.formulation);
        let group = Arc::new(Group::of_line(frame, timeframe, gap));
        let (format, lead) =
            (formulation.format().working(), tasks::lead(&group.lines[0], frame, formulation));
        let mut values = Vec::with_capacity(frame.closes.len());
        for segment in &resident.segments[timeframe] {
            let mut no_bits = |_: &Block| ();
            let mut pipeline = Pipeline::new(resident, &mut self.state, &mut no_bits);
            pipeline.add_rows(&group, segment)?;
            pipeline.finish()?;
            let words = segment.candle_words();
            let row =
                format.decode(&resident.gpu.download(&resident.rows, 0, words * WORD * format.bytes())?);
            values.extend(frame.candles.walk(segment.bars.clone()).map(|(bar, candle)| {
                let sum = row[plane_position(candle - segment.candles.start, words)] / segment.scale;
                let close = frame.closes[bar];
                if formulation.uses_levels() {
                    sum + lead * close - close
                } else {
                    sum + lead * (close - frame.candles.final_before(candle))
                }
            }));
        }
        if gap.is_recursive() {
            // As in a backtest, the host supplies the candle on which it starts.
            for bar in frame.candles.bars_of(gap.window() - 1) {
                values[bar] = frame.value_at(&group.lines[0], bar);
            }
        }
        Ok(values)
    }
}
