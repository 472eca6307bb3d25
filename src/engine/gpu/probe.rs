//! Reads back the values that a formulation computes, which a backtest never needs.

use super::comparisons::Comparisons;
use super::engine::GpuEngine;
use super::layout::bank_position;
use super::scratch::Area;
use crate::error::Result;
use crate::plan::{Entry, Family, Form, Group, Row};
use crate::strategy::{Band, Line};

impl GpuEngine<'_> {
    /// A comparison's left side less its right, at every bar. The rows are the device's; subtracting them is done
    /// here, in fp64. `None` for one that the host makes.
    pub fn probe_gap(&mut self, entry: &Entry) -> Result<Option<Vec<f64>>> {
        let (resident, entries) = (&self.resident, std::slice::from_ref(entry));
        let family = resident.basis.workload.families[usize::from(entry.family)];
        let grouping = resident
            .basis
            .capacity
            .grouping(resident.basis.workload)
            .apart_if(resident.basis.formulation.uses_levels() || family.shares);
        let Some(group) = grouping.groups(entries).next().filter(|_| !family.on_host) else {
            return Ok(None);
        };
        let Form::Rows { pairs, .. } = &group.form else {
            return Ok(self.probe(entries, group, &[0])?.pop());
        };
        let pair = pairs[0].map(|row| row as usize);
        let rows = self.probe(entries, group, &pair)?;
        Ok(Some(rows[0].iter().zip(&rows[1]).map(|(left, right)| left - right).collect()))
    }

    /// How far an average lies above the close, at every bar.
    pub fn probe_offset(&mut self, line: Line) -> Result<Vec<f64>> {
        let family = Family { band: Band::Price, collapses: false, shares: false, on_host: false };
        let form = Form::Rows {
            lines: vec![line],
            rows: vec![Row { line: 0, multiple: 1.0, is_right: false }],
            pairs: Vec::new(),
        };
        let mut offsets = self.probe(&[], Group { members: 0..0, family, form }, &[0])?.remove(0);
        if self.resident.basis.formulation.uses_levels() {
            offsets
                .iter_mut()
                .zip(self.resident.basis.workload.series.closes())
                .for_each(|(value, close)| *value -= close);
        }
        Ok(offsets)
    }

    fn probe(&mut self, entries: &[Entry], group: Group, rows: &[usize]) -> Result<Vec<Vec<f64>>> {
        let (resident, mut stream) = self.stream();
        let mut comparisons = Comparisons::of_groups(&resident.basis, entries, vec![group], 1, true);
        let (stretch_bars, mut values) = (comparisons.stretch_bars, vec![Vec::new(); rows.len()]);
        let place = |row: usize| resident.basis.capacity.row_bytes(row, stretch_bars);
        comparisons.begin(&mut stream)?;
        resident.each_stretch(&mut stream, stretch_bars, |stream, loaded, stretch| {
            comparisons.run(stream, loaded, &stretch)?;
            for (&row, values) in rows.iter().zip(&mut values) {
                stream.read(&[(Area::Rows, place(row)..place(row + 1))])?;
                stream.flush()?;
                let row = resident
                    .basis
                    .formulation
                    .format()
                    .working()
                    .decode(bytemuck::cast_slice(&stream.receive()?));
                values.extend((0..stretch.len()).map(|bar| {
                    row[bank_position(bar, comparisons.row_strips())] / resident.basis.scales.real
                }));
            }
            Ok(())
        })?;
        Ok(values)
    }
}
