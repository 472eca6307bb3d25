//! A pass's expressions: their steps as tasks, and the dispatches that take them over a slice, level by level.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::command::{Command, Dispatch, Inputs};
use super::kernel::{self, Kernel, Options};
use super::layout::{Evaluating, Operation, Ordering, Packed, RowPair, wide};
use super::scratch::Area;
use super::segment::strips_for;
use super::setup::SeriesSetup;
use super::sizer::Cost;
use super::stage::Slicing;
use super::upload::Upload;
use crate::graph::{BLOCK, Input, Kind, Step, Storage};
use crate::plan::instructions::{ORDERED_BAR, SCAN_STEPS};
use crate::plan::{Gathered, Layout, STRIP, StagePart, device_cost};
use crate::runs::runs;

pub struct Programs<'a> {
    setup: &'a SeriesSetup<'a>,
    layout: Layout,
    parts: Vec<Tasks>,
}

/// One part's.
struct Tasks {
    bars: Range<usize>,
    run_bars: usize,
    table: Arc<Upload>,
    launches: Vec<Launch>,
    pairs: Range<u32>,
}

/// Steps of one level, kernel and timeframe.
struct Launch {
    kernel: &'static Kernel,
    timeframe: Option<u8>,
    tasks: Range<u32>,
    /// Of the dearest one's value.
    instructions: f64,
}

/// A step's kernel, and its kind among that kernel's.
fn method(step: &Step) -> (&'static Kernel, u32) {
    match step.kind {
        Kind::Input(Input::One) => (kernel::GATHER, 0),
        Kind::Input(_) => (kernel::GATHER, 1),
        Kind::Finals | Kind::Spread(_) => (kernel::GATHER, 2),
        Kind::Linear | Kind::Resume => (kernel::LINEAR, 0),
        Kind::Multiply => (kernel::MULTIPLY, 0),
        Kind::Divide => (kernel::DIVIDE, 0),
        Kind::Sqrt => (kernel::ROOT, 0),
        Kind::Weigh => (kernel::WEIGH, 0),
        Kind::Min => (kernel::CHOOSE, 0),
        Kind::Max => (kernel::CHOOSE, 1),
        Kind::Abs => (kernel::CHOOSE, 2),
        Kind::OrElse => (kernel::CHOOSE, 3),
        Kind::Step => (kernel::CHOOSE, 4),
        Kind::Snap => (kernel::CHOOSE, 5),
        Kind::Exponent => (kernel::CHOOSE, 6),
        Kind::Mantissa => (kernel::CHOOSE, 7),
        Kind::Hold => (kernel::SCAN_BLOCKS, 0),
        Kind::Smooth => (kernel::SCAN_BLOCKS, 1),
    }
}

impl<'a> Programs<'a> {
    /// `None` if they do not fit the device.
    pub fn new(setup: &'a SeriesSetup, parts: &[StagePart]) -> Option<Self> {
        let layout = Layout::new(&setup.capacity, parts.iter())?;
        let input_rows: FxHashMap<Gathered, u32> = layout.inputs.iter().copied().zip(0..).collect();
        let tasks = (parts, &layout.places).into_par_iter();
        let parts =
            tasks.map(|(part, &place)| Tasks::new(part, (place, layout.own_values), &input_rows)).collect();
        Some(Self { setup, layout, parts })
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn begin(&self) -> Vec<Command> {
        let bytes = |values: usize| values * size_of::<f64>();
        let Layout { own_values, shared_values, .. } = self.layout;
        let room = [
            Command::Reserve(Area::Values, bytes(own_values + shared_values)),
            Command::Clear(Area::Values, bytes(own_values)),
        ];
        room.into_iter().filter(|_| !self.is_empty()).collect()
    }

    /// Slices must come in order from the first bar. Without `compares`, it only takes the programs past this one.
    pub fn record(&self, slicing: Slicing, compares: bool, commands: &mut Vec<Command>) {
        let end = self.parts.iter().map(|part| part.bars.end).max().unwrap_or(0).min(slicing.bars.end);
        for run in runs(slicing.bars.start..end, self.layout.run_bars) {
            let lookup = Some(self.inputs(&run));
            for part in &self.parts {
                let (table, segment) = (Arc::clone(&part.table), Arc::clone(&slicing.segment.upload));
                let inputs = Inputs { table, segment, lookup: lookup.clone() };
                for bars in runs(run.start..run.end.min(part.bars.end), part.run_bars) {
                    part.launches
                        .iter()
                        .for_each(|launch| self.launch(launch, (&run, &bars), &inputs, commands));
                    let compared = bars.start.max(part.bars.start)..bars.end;
                    if compares && !compared.is_empty() {
                        commands.push(part.compare(slicing, compared, &inputs).into());
                    }
                }
            }
        }
    }

    /// The host's rows for some bars.
    fn inputs(&self, bars: &Range<usize>) -> Arc<Upload> {
        let sources = &self.setup.workload.sources;
        let mut values = vec![0.0; self.layout.inputs.len() * bars.len()];
        for (row, &input) in values.chunks_mut(bars.len()).zip(&self.layout.inputs) {
            let mut write = |places: &mut dyn Iterator<Item = usize>| {
                row.iter_mut().zip(places).for_each(|(cell, place)| *cell = f64::from_bits(place as u64))
            };
            match input {
                Gathered::Values(input) => sources.write(input, bars.clone(), row),
                Gathered::Candles(it) => {
                    write(&mut sources.candles[usize::from(it)].walk(bars.clone()).map(|it| it.1))
                }
                Gathered::LastBars(it) => write(
                    &mut sources
                        .places(Some(it), bars)
                        .map(|candle| sources.candles[usize::from(it)].bars_of(candle).end - 1),
                ),
            }
        }
        Upload::new(bytemuck::cast_slice(&values).to_vec())
    }

    /// Over some bars of a run whose inputs have been uploaded.
    fn launch(
        &self,
        launch: &Launch,
        (run, bars): (&Range<usize>, &Range<usize>),
        inputs: &Inputs,
        commands: &mut Vec<Command>,
    ) {
        let [of_run, places] =
            [run, bars].map(|bars| self.setup.workload.sources.places(launch.timeframe, bars));
        let given = Evaluating {
            first: places.start as u32,
            count: places.len() as u32,
            input_place: (places.start - of_run.start) as u32,
            input_stride: run.len() as u32,
            ..Evaluating::default()
        };
        let mut push = |kernel, width, instructions: f64| {
            let (tasks, cost) =
                ((launch.tasks.clone(), width), Cost::fixed(instructions).times(places.len()));
            commands.push(Dispatch::new((kernel, Options::default()), given, inputs, tasks, cost).into());
        };
        if places.is_empty() {
        } else if launch.kernel == kernel::SCAN_BLOCKS {
            push(kernel::SCAN_BLOCKS, places.end.div_ceil(BLOCK) - places.start / BLOCK, SCAN_STEPS[0]);
            push(kernel::JOIN_BLOCKS, 1, SCAN_STEPS[1] / BLOCK as f64);
            push(kernel::FINISH_BLOCKS, places.len(), SCAN_STEPS[2]);
        } else {
            push(launch.kernel, places.len(), launch.instructions);
        }
    }
}

impl Tasks {
    /// Its own rows start at `next`, and the rows that all parts share at `shared`.
    fn new(
        StagePart { part, bitmasks, levels, storage, .. }: &StagePart,
        ((run_bars, mut next), shared): ((usize, usize), usize),
        input_rows: &FxHashMap<Gathered, u32>,
    ) -> Self {
        let (program, mut table) = (&part.program, Packed::default());
        let mut claim = |values: usize| {
            next += values;
            (next - values) as u32
        };
        let ring = |storage: &Storage| match *storage {
            Storage::Shared(row) => [(shared + row * run_bars) as u32, run_bars as u32 - 1],
            Storage::Own(history) => {
                let values = Layout::ring(history, run_bars);
                [claim(values), values as u32 - 1]
            }
        };
        let (rings, first_constant): (Vec<[u32; 2]>, _) =
            (storage.iter().map(ring).collect(), table.push(&program.constants));
        let launch_of = |&place: &usize| {
            (levels[place], method(&program.steps[place]).0.name, program.steps[place].timeframe)
        };
        let mut order: Vec<usize> = (0..program.steps.len()).collect();
        order.sort_by_cached_key(launch_of);
        let mut operation = |place: usize| {
            let step = &program.steps[place];
            let [of_a, of_b, of_seed] = step.factors.map(|bits| wide(bits as i64));
            let [a, b] = step.sources.map(|source| rings[source.step as usize]);
            Operation {
                kind: method(step).1,
                start: step.from,
                length: step.length,
                table: Gathered::by(step).map_or(first_constant + step.constants, |input| input_rows[&input]),
                own: rings[place],
                a,
                b,
                lags: step.sources.map(|source| source.lag),
                of_a,
                of_b,
                of_seed,
                state: claim(usize::from(step.is_scan()) * Layout::SCAN_VALUES),
                padding: 0,
            }
        };
        let launch = |places: &[usize]| {
            let (first, step) =
                (table.extend(places.iter().map(|&place| operation(place))), &program.steps[places[0]]);
            let instructions =
                places.iter().map(|&place| device_cost(&program.steps[place])).fold(0.0, f64::max);
            Launch {
                kernel: method(step).0,
                timeframe: step.timeframe,
                tasks: first..first + places.len() as u32,
                instructions,
            }
        };
        let launches = order.chunk_by(|a, b| launch_of(a) == launch_of(b)).map(launch).collect();
        let first_pair = table.extend(part.pairs.iter().zip(bitmasks).map(|(rows, &(bitmask, _))| {
            let [left, right] = rows.map(|row| rings[program.outputs[row as usize] as usize]);
            RowPair { left, right, bitmask, padding: 0 }
        }));
        let pairs = first_pair..first_pair + part.pairs.len() as u32;
        Self { bars: part.bars.clone(), run_bars, table: Upload::new(table.0), launches, pairs }
    }

    fn compare(&self, slicing: Slicing, bars: Range<usize>, inputs: &Inputs) -> Dispatch {
        let ordering = Ordering {
            first_bar: bars.start as u32,
            bitmasks: slicing.bitmasks + ((bars.start - slicing.bars.start) / STRIP) as u32,
            strips: strips_for(slicing.bars.len()) as u32,
            ..Ordering::default()
        };
        let (tasks, cost) =
            ((self.pairs.clone(), strips_for(bars.len())), Cost::fixed(ORDERED_BAR).times(bars.len()));
        Dispatch::new((kernel::COMPARE_VALUES, Options::default()), ordering, inputs, tasks, cost)
    }
}
