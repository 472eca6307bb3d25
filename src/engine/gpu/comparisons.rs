//! The first half of a pass: from the series to each comparison's bitmask, or to the rows that are booked directly.

use std::ops::Range;

use super::command::{Command, Executor};
use super::programs::Programs;
use super::resident::Resident;
use super::scratch::Area;
use super::setup::SeriesSetup;
use super::stage::{Slicing, Stage};
use crate::error::{Error, Result};
use crate::plan::{self, Capacity, Needs};

pub struct Comparisons<'a> {
    pub stages: Vec<Stage<'a>>,
    /// Those of the comparisons, and any of gates after them.
    bitmasks: usize,
    recurrences: usize,
    /// `None` if they do not fit the device.
    programs: Option<Programs<'a>>,
    pub slice_bars: usize,
}

impl<'a> Comparisons<'a> {
    pub fn new(setup: &'a SeriesSetup, mut stages: Vec<plan::Stage>, bitmasks: usize, probes: bool) -> Self {
        let parts: Vec<_> =
            stages.extract_if(.., |stage| !stage.parts.is_empty()).flat_map(|stage| stage.parts).collect();
        let (programs, mut states) = (Programs::new(setup, &parts), 0);
        let stages: Vec<Stage> =
            stages.into_iter().map(|plan| Stage::new(setup, plan, probes, &mut states)).collect();
        let most = |amount: fn(&Stage<'a>) -> usize| stages.iter().map(amount).max().unwrap_or(0);
        let needs = Needs { rows: most(Stage::rows), bitmasks, taps: most(Stage::most_taps) };
        let slice_bars = setup.capacity.slice_bars(needs, setup.workload.bars());
        Self { stages, bitmasks, recurrences: states as usize, programs, slice_bars }
    }

    /// Forgets which bitmasks the host must decide, and the state of every `until`.
    pub fn clear_header(&self) -> Command {
        Command::Clear(Area::Bitmasks, 4 * self.header())
    }

    /// The place of the first bitmask.
    pub fn header(&self) -> usize {
        Capacity::bitmask_header(self.bitmasks)
    }

    /// Makes room, and then has `visit` record each slice of the bars that are traded.
    pub fn run(
        &mut self,
        (resident, traded): (&Resident, Range<usize>),
        executor: &mut dyn Executor,
        mut visit: impl FnMut(&mut Self, Slicing, &mut dyn Executor) -> Result<()>,
    ) -> Result<()> {
        let programs = self.programs.as_ref().ok_or_else(|| {
            let bytes = resident.setup.capacity.limits.binding_bytes;
            Error::device(format!(
                "the device's storage bindings of {bytes} bytes are too small for these expressions"
            ))
        })?;
        let (most_bars, states) = (self.slice_bars, self.recurrences * Capacity::STEP);
        let own =
            [(Area::Bitmasks, Capacity::bitmask_bytes(self.bitmasks, most_bars)), (Area::States, states)];
        let mut wanted: Vec<_> =
            self.stages.iter().flat_map(|stage| stage.reservations(most_bars)).chain(own).collect();
        // The largest first, so that none grows twice.
        wanted.sort_unstable_by_key(|it| std::cmp::Reverse(it.1));
        let mut commands: Vec<_> =
            wanted.into_iter().map(|(area, bytes)| Command::Reserve(area, bytes)).collect();
        commands.extend([self.clear_header(), Command::Clear(Area::States, states)]);
        commands.extend(programs.begin());
        executor.replay(commands)?;

        let bitmasks = self.header() as u32;
        let history: Range<usize> =
            0..if self.stages.iter().any(Stage::has_recurrences) || !programs.is_empty() {
                traded.start
            } else {
                0
            };
        resident.each_slice(history, most_bars, |segment, bars| {
            let (slicing, mut commands) = (Slicing { segment, bars: &bars, most_bars, bitmasks }, Vec::new());
            self.stages.iter_mut().for_each(|stage| stage.record_history(slicing, &mut commands));
            programs.record(slicing, false, &mut commands);
            executor.replay(commands)
        })?;
        resident.each_slice(traded, most_bars, |segment, bars| {
            visit(self, Slicing { segment, bars: &bars, most_bars, bitmasks }, executor)
        })
    }

    pub fn record_bitmasks(&mut self, slicing: Slicing) -> Vec<Command> {
        let mut commands = Vec::new();
        for stage in &mut self.stages {
            stage.record(slicing, &mut commands);
            stage.record_comparing(slicing, &mut commands);
        }
        self.programs.iter().for_each(|programs| programs.record(slicing, true, &mut commands));
        commands
    }
}
