//! What stays the same from call to call on one series, and needs no device.

use std::sync::Arc;

use super::formulation::Formulation;
use super::gains::GainUnits;
use super::kernel::Options;
use super::recurrence::Recurrence;
use super::scales::Scales;
use super::units::Units;
use crate::engine::fp64::Frame;
use crate::ledger::ExitRules;
use crate::plan::{Booking, Capacity, DeviceLimits, Planner, Workload};
use crate::strategy::Line;

pub struct SeriesSetup<'a> {
    pub workload: &'a Workload<'a>,
    pub formulation: Formulation,
    pub frames: Arc<[Frame<'a>]>,
    pub capacity: Capacity,
    pub scales: Scales,
    /// For each family.
    pub units: Vec<Units>,
    /// Or why the host books instead.
    pub ledger: Result<GainUnits, &'static str>,
    /// For stops in percent, where the device has no tables of them.
    plain_exits: ExitRules<'a>,
}

impl<'a> SeriesSetup<'a> {
    /// `None` if the workload cannot be cut to fit the limits.
    pub fn new(workload: &'a Workload, formulation: Formulation, limits: DeviceLimits) -> Option<Self> {
        let (capacity, frames) = (Capacity::new(workload, limits)?, Frame::all(workload));
        let scales = Scales::new(workload, &frames, formulation);
        let ledger = capacity
            .ledger_obstacle
            .map_or(scales.gains.ok_or("its prices or sizes range too widely for 64-bit integers"), Err);
        let plain_exits = ExitRules::new(workload.grid, Default::default(), &[]);
        let units = (0..workload.families.len()).map(|family| Units::new(workload, family, scales)).collect();
        Some(Self {
            workload,
            formulation,
            frames: frames.into(),
            capacity,
            scales,
            units,
            ledger,
            plain_exits,
        })
    }

    pub fn segment_count(&self) -> usize {
        self.workload.bars().div_ceil(self.capacity.segment_bars)
    }

    pub fn planner(&self) -> Planner<'_> {
        Planner { workload: self.workload, capacity: &self.capacity }
    }

    /// Where the device books each trade by itself.
    pub fn exit_rules(&self) -> Option<&ExitRules<'a>> {
        (self.capacity.booking == Booking::Singly)
            .then(|| self.workload.exit_rules.as_ref().unwrap_or(&self.plain_exits))
    }

    /// Of certified kernels.
    pub fn options(&self) -> Options {
        Options {
            is_certified: true,
            has_stops: self.capacity.booking == Booking::Tabled,
            ..Options::default()
        }
    }

    /// Where the formulation has the host run this line, in its own arithmetic.
    pub fn recurrence(&self, line: Line) -> Option<Recurrence> {
        Recurrence::new(
            line.indicator.average()?,
            &self.frames[line.timeframe],
            self.formulation,
            self.scales.real,
        )
    }
}
