//! A stage as the kernels read it: one table of tasks, and the commands that take it over a slice.

use std::ops::Range;
use std::sync::Arc;

use super::command::{Command, Dispatch};
use super::convolutions::{Convolutions, Item, Output};
use super::kernel::{self, Format, Kernel, Options};
use super::layout::{Band, Comparing, Enclosing, Packed, Rows};
use super::lines::{Lines, Origin};
use super::recording::Recording;
use super::scratch::Area;
use super::segment::Segment;
use super::setup::SeriesSetup;
use super::sizer::Cost;
use super::units::Units;
use super::upload::Upload;
use crate::plan::instructions::{ENCLOSED_STRIP, PAIR_STRIP, REFINED_BAR, SCANNED_STRIP};
use crate::plan::{self, Capacity, Method, NO_BITMASK, STRIP, StageRow};
use crate::strategy::Gap;

/// Enough invocations to fill a large GPU.
const WANTED_RUNS: usize = 1 << 18;
const MOST_RUN_STRIPS: usize = 32;

/// Of comparing one pair over one strip.
pub const PAIR_COST: Cost =
    Cost { least: PAIR_STRIP, most: PAIR_STRIP + 2.0 * SCANNED_STRIP + STRIP as f64 * REFINED_BAR };

pub struct Stage<'a> {
    setup: &'a SeriesSetup<'a>,
    pub plan: plan::Stage,
    units: Units,
    options: Options,
    table: Arc<Upload>,
    convolutions: Convolutions,
    lines: Lines<'a>,
    /// Its pairs' places in the table.
    pub pairs: Range<u32>,
}

impl<'a> Stage<'a> {
    /// With `probes`, its gaps go to rows, and its rows are offsets from each bar's close. `states` counts the pass's
    /// recurrences.
    pub fn new(setup: &'a SeriesSetup, mut plan: plan::Stage, probes: bool, states: &mut u32) -> Self {
        let (formulation, units) = (setup.formulation, setup.units[plan.family]);
        let options = match setup.workload.families[plan.family].has_average {
            true => Options {
                format: formulation.format(),
                is_certified: formulation.is_certified(),
                ..setup.options()
            },
            false => setup.options(),
        };
        for row in plan.rows.iter_mut().filter(|row| setup.recurrence(row.operand.line).is_some()) {
            row.method = Method::Column;
        }
        let (items, mut table) = (items(&plan, units), Packed::default());
        let rows = plan.rows.len() + if probes { plan.gaps.len() } else { 0 };
        let convolutions = Convolutions::new(setup, &items, (rows, units.coarsening()), &mut table);
        let origin = match () {
            _ if !units.has_prices || formulation.uses_levels() && !options.is_certified => Origin::Zero,
            _ if probes || !items.is_empty() || !options.is_certified => Origin::Bar,
            _ => Origin::Strip,
        };
        let in_integers =
            (0..).zip(plan.rows.iter().copied()).filter(|(_, row)| row.method != Method::Convolution);
        let lines = Lines::new(setup, in_integers, (units, origin), &mut table, states);
        let first_pair = table.push(&plan.pairs);
        let pairs = first_pair..first_pair + plan.pairs.len() as u32;
        Self { setup, plan, units, options, table: Upload::new(table.0), convolutions, lines, pairs }
    }

    /// With those that are spread from, and the room of prefix sums in floating point.
    pub fn rows(&self) -> usize {
        self.convolutions.rows + (self.convolutions.summed_lines + 1) * self.setup.capacity.prefix_rows
    }

    pub fn most_taps(&self) -> usize {
        self.convolutions.most_taps()
    }

    pub fn is_certified(&self) -> bool {
        self.options.is_certified
    }

    pub fn has_recurrences(&self) -> bool {
        self.lines.scanned_lines() > 0
    }

    pub fn has_mirrors(&self) -> bool {
        self.plan.pairs.iter().any(|pair| pair.mirror != NO_BITMASK)
    }

    pub fn format(&self) -> Format {
        self.options.format.working()
    }

    pub fn band(&self) -> Band {
        self.units.band(self.options.is_certified)
    }

    /// The room that it needs for slices of this many bars.
    pub fn reservations(&self, slice_bars: usize) -> [(Area, usize); 5] {
        let (strips, capacity) = (Capacity::row_strips(slice_bars), &self.setup.capacity);
        let compared =
            if self.options.is_certified && !self.plan.rows.is_empty() { self.convolutions.rows } else { 0 };
        let listed = (self.convolutions.listing_tasks() * strips).min(capacity.list_entries);
        [
            (Area::Rows, self.rows() * strips * Capacity::QUADS * self.format().quad_bytes()),
            (Area::Wides, compared * strips * STRIP * size_of::<u64>()),
            (
                Area::Marks,
                usize::from(self.convolutions.refines_rows()) * compared * strips * size_of::<u32>(),
            ),
            (Area::Steps, self.lines.scanned_lines() * strips * Capacity::STEP),
            (Area::Control, Capacity::LIST_HEADER + 8 * listed),
        ]
    }

    /// Rows that are compared lie side by side, as neighbouring invocations take them. Others lie strip after strip.
    pub fn layout(&self, slice_bars: usize) -> Rows {
        let (rows, strips, quads) =
            (self.convolutions.rows as u32, Capacity::row_strips(slice_bars) as u32, Capacity::QUADS as u32);
        let unit = (8.0 * self.setup.scales.real / self.setup.scales.wide) as f32;
        match self.plan.rows.is_empty() {
            true => Rows { row: quads * strips, quad: strips, strip: 1, unit },
            false => Rows { row: 1, quad: rows, strip: quads * rows, unit },
        }
    }

    /// What a row's values, and its wide ones, are multiplied by.
    pub fn scales(&self) -> [f64; 2] {
        let wide = 2f64.powi(self.units.bits);
        [wide * f64::from(self.layout(0).unit), wide]
    }

    /// Writes its gaps' bitmasks, or its rows with all that comparing them needs.
    pub fn record(&mut self, slicing: Slicing, commands: &mut Vec<Command>) {
        let table = Arc::clone(&self.table);
        let on = &self.recording_with(&table, slicing);
        let cells = self.convolutions.rows * Capacity::row_strips(slicing.most_bars) * Capacity::QUADS * 4;
        self.convolutions.record(on, cells as u32, commands);
        self.lines.record(on, true, commands);
        if !self.options.is_certified || self.pairs.is_empty() {
            return;
        }
        let enclosing = Enclosing { rows: on.rows, slack: self.units.slack(), ..Enclosing::default() };
        let (tasks, cost) = ((0..self.plan.rows.len() as u32, on.strips()), Cost::fixed(ENCLOSED_STRIP));
        let kernel = (kernel::ENCLOSE, on.options);
        commands.push(Dispatch::new(kernel, enclosing, &on.inputs(), tasks, cost.times(on.strips())).into());
        if self.convolutions.refines_rows() {
            commands
                .push(Command::Clear(Area::Marks, self.convolutions.rows * on.strips() * size_of::<u32>()));
            commands.push(self.over_pairs(kernel::MARK, on).into());
            self.convolutions.record_refining(on, commands);
        }
    }

    /// Takes its recurrences' states past a slice that is not traded.
    pub fn record_history(&mut self, slicing: Slicing, commands: &mut Vec<Command>) {
        let table = Arc::clone(&self.table);
        let on = self.recording_with(&table, slicing);
        self.lines.record(&on, false, commands);
    }

    /// Writes its pairs' bitmasks from its rows.
    pub fn record_comparing(&self, slicing: Slicing, commands: &mut Vec<Command>) {
        if !self.pairs.is_empty() {
            commands.push(self.over_pairs(kernel::COMPARE, &self.recording(slicing)).into());
        }
    }

    pub fn recording<'r>(&'r self, slicing: Slicing<'r>) -> Recording<'r> {
        self.recording_with(&self.table, slicing)
    }

    fn recording_with<'r>(&self, table: &'r Arc<Upload>, slicing: Slicing<'r>) -> Recording<'r>
    where
        'a: 'r,
    {
        let Slicing { segment, bars, most_bars, bitmasks } = slicing;
        Recording {
            setup: self.setup,
            segment,
            bars,
            table,
            options: self.options,
            rows: self.layout(most_bars),
            bitmasks,
        }
    }

    fn over_pairs(&self, kernel: &'static Kernel, on: &Recording) -> Dispatch {
        let run_strips = (self.pairs.len() * on.strips() / WANTED_RUNS).clamp(2, MOST_RUN_STRIPS);
        let comparing = Comparing {
            slice: on.slice(0),
            rows: on.rows,
            band: self.band(),
            bitmasks: on.bitmasks,
            run_strips: run_strips as u32,
            ..Comparing::default()
        };
        let tasks = (self.pairs.clone(), on.strips().div_ceil(run_strips));
        Dispatch::new((kernel, on.options), comparing, &on.inputs(), tasks, PAIR_COST.times(on.strips()))
    }
}

/// One slice of a pass.
#[derive(Clone, Copy)]
pub struct Slicing<'a> {
    pub segment: &'a Segment,
    pub bars: &'a Range<usize>,
    /// Of any of the pass's slices.
    pub most_bars: usize,
    /// The place of the first bitmask.
    pub bitmasks: u32,
}

fn items(plan: &plan::Stage, units: Units) -> Vec<Item> {
    let of_gap = |it: &plan::StageGap| {
        let outputs = vec![Output { place: it.bitmask, multiple: 1.0, factor: Default::default() }];
        Item { timeframe: it.timeframe, gap: it.gap, first_bar: it.first_bar, outputs }
    };
    let mut items: Vec<Item> = plan.gaps.iter().map(of_gap).collect();
    let mut places = 0..;
    for rows in plan.rows.chunk_by(StageRow::shares_line) {
        let line = rows[0].operand.line;
        let output = |(row, place): (&StageRow, u32)| {
            let multiple = row.operand.multiple();
            Output { place, multiple, factor: units.factor(line.indicator, multiple) }
        };
        let outputs = rows.iter().zip(&mut places).map(output).collect();
        if let Some(average) = line.indicator.average().filter(|_| rows[0].method == Method::Convolution) {
            items.push(Item {
                timeframe: line.timeframe,
                gap: Gap::offset(average),
                first_bar: rows[0].first_bar,
                outputs,
            });
        }
    }
    items
}
