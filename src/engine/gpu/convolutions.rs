//! A stage's convolutions: their tasks and taps, and the dispatches that take them over a slice.

use std::collections::BTreeMap;
use std::ops::Range;

use super::command::{Command, Dispatch};
use super::kernel::{self, Kernel};
use super::layout::{Convolving, NONE, Packed, Refining, Spreading, Task, Wide};
use super::recording::Recording;
use super::setup::SeriesSetup;
use super::sizer::Cost;
use crate::engine::bound;
use crate::engine::fp64::Convolution;
use crate::plan::instructions::{MULTIPLY_ADD, REFINED_TAP};
use crate::plan::{BAR_INSTRUCTIONS, STRIP};
use crate::strategy::{Gap, Window};

/// Wide taps have this many bits after the point.
const TAP_SCALE: f64 = (1u64 << 59) as f64;
const PREFIX_SCANNERS: usize = 256;
/// The taps that one invocation refines, were all its bars uncertain. Mesa's software driver ends longer loops.
const MOST_REFINED_TAPS: usize = 8192;

/// A gap or a line to convolve.
pub struct Item {
    pub timeframe: usize,
    pub gap: Gap,
    pub first_bar: u32,
    pub outputs: Vec<Output>,
}

/// A bitmask, or the row of a multiple.
#[derive(Clone, Copy)]
pub struct Output {
    pub place: u32,
    pub multiple: f64,
    /// A row's, as its units give it.
    pub factor: Wide,
}

/// In an order in which each finds its input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    SumPrices,
    Convolve { to_bitmasks: bool },
    Spread,
    RefineRows,
}

struct Launch {
    timeframe: usize,
    step: Step,
    tasks: Range<u32>,
    /// The fewest and the most that any of its tasks has.
    taps: [usize; 2],
}

#[derive(Default)]
pub struct Convolutions {
    launches: Vec<Launch>,
    to_bitmasks: bool,
    /// The stage's own, and those that are spread from.
    pub rows: usize,
    /// The lines that have prefix sums in floating point.
    pub summed_lines: usize,
}

struct Builder<'a> {
    setup: &'a SeriesSetup<'a>,
    table: &'a mut Packed,
    /// Of the rows' unit, against a plain price's.
    coarsening: f64,
    tasks: BTreeMap<(usize, Step), Vec<Task>>,
    found: Convolutions,
}

impl Convolutions {
    /// The outputs are bitmasks where the stage has no `rows`.
    pub fn new(
        setup: &SeriesSetup,
        items: &[Item],
        (rows, coarsening): (usize, f64),
        table: &mut Packed,
    ) -> Self {
        let found = Self { rows, to_bitmasks: rows == 0, ..Self::default() };
        let mut builder = Builder { setup, table, coarsening, tasks: BTreeMap::new(), found };
        let convolutions: Vec<Convolution> = items.iter().map(|item| Convolution::new(item.gap)).collect();
        // Apart from the fp32 taps, past which the convolution reads: as floats these are subnormal, and so slow.
        let refined: Vec<Task> =
            items.iter().zip(&convolutions).map(|(item, it)| builder.wide_task(item, it)).collect();
        for ((item, convolution), task) in items.iter().zip(&convolutions).zip(refined) {
            builder.add(item, convolution, task);
        }
        let Builder { table, tasks, mut found, .. } = builder;
        // The convolution fetches its taps a step ahead.
        table.push(&[0u32; 8]);
        for ((timeframe, step), tasks) in tasks {
            let (first, quads) = (table.push(&tasks), || tasks.iter().map(|task| 4 * task.quads as usize));
            let taps = [quads().min(), quads().max()].map(Option::unwrap_or_default);
            found.launches.push(Launch { timeframe, step, tasks: first..first + tasks.len() as u32, taps });
        }
        found
    }

    pub fn most_taps(&self) -> usize {
        self.launches.iter().map(|launch| launch.taps[1]).max().unwrap_or(0)
    }

    /// The most tasks of a dispatch that lists uncertain bars.
    pub fn listing_tasks(&self) -> usize {
        self.launches.iter().filter(|_| self.to_bitmasks).map(|launch| launch.tasks.len()).max().unwrap_or(0)
    }

    pub fn refines_rows(&self) -> bool {
        self.launches.iter().any(|launch| launch.step == Step::RefineRows)
    }

    /// Writes the bitmasks, or the rows without their wide values. Prefix sums start at the cell `scratch`.
    pub fn record(&self, on: &Recording, scratch: u32, commands: &mut Vec<Command>) {
        for launch in self.launches.iter().filter(|launch| launch.step != Step::RefineRows) {
            let (frame, strips) = (&on.setup.frames[launch.timeframe], on.strips());
            let (held, (first_candle_strip, candle_strips)) =
                (&on.segment.timeframes[launch.timeframe], on.segment.candle_strips(frame, on.bars));
            let (slice, rows, bitmasks) = (on.slice(launch.timeframe), on.rows, on.bitmasks);
            let convolving = Convolving {
                slice,
                rows,
                bitmasks,
                first_candle_strip,
                candle_strips,
                scratch,
                ..held.convolving
            };
            let spreading = Spreading { slice, rows, bitmasks, first_candle_strip, ..held.spreading };
            let cost = |strips: usize, taps: [usize; 2]| {
                let [least, most] = taps.map(|taps| BAR_INSTRUCTIONS + MULTIPLY_ADD * taps as f64);
                Cost { least, most }.times(strips * STRIP)
            };
            let convolve = |kernel, width, cost| {
                Dispatch::new(
                    (kernel, on.options),
                    convolving,
                    &on.inputs(),
                    (launch.tasks.clone(), width),
                    cost,
                )
            };
            let spread = |kernel: &'static Kernel| {
                let tasks = (launch.tasks.clone(), strips);
                Dispatch::new((kernel, on.options), spreading, &on.inputs(), tasks, cost(strips, [0; 2]))
            };
            let summing = cost(held.convolving.value_strips as usize, [STRIP; 2]);
            commands.push(Command::Run(match launch.step {
                Step::SumPrices => convolve(kernel::PREFIX_PRICES, PREFIX_SCANNERS, summing),
                Step::Convolve { .. } if on.setup.formulation.uses_prefix_sums() => {
                    convolve(kernel::PREFIX_ROWS, PREFIX_SCANNERS, summing)
                }
                Step::Convolve { to_bitmasks: true } => {
                    launch.refined(convolve(kernel::CONVOLVE_BITS, strips, cost(strips, launch.taps)), on)
                }
                Step::Convolve { to_bitmasks: false } => {
                    let strips = candle_strips as usize;
                    convolve(kernel::CONVOLVE_ROWS, strips, cost(strips, launch.taps))
                }
                _ if self.to_bitmasks => launch.refined(spread(kernel::SPREAD_BITS), on),
                _ => spread(kernel::SPREAD_ROWS),
            }));
        }
    }

    /// Gives the rows their wide values at the bars that have been marked.
    pub fn record_refining(&self, on: &Recording, commands: &mut Vec<Command>) {
        for launch in self.launches.iter().filter(|launch| launch.step == Step::RefineRows) {
            let turn_bars = (MOST_REFINED_TAPS / launch.taps[1]).clamp(1, STRIP);
            let most = BAR_INSTRUCTIONS + (turn_bars * launch.taps[1]) as f64 * REFINED_TAP;
            for first in (0..STRIP).step_by(turn_bars) {
                let bars = (((1u64 << turn_bars) - 1) << first) as u32;
                let refining = Refining {
                    slice: on.slice(launch.timeframe),
                    rows: on.rows,
                    bars,
                    ..Refining::default()
                };
                let (tasks, cost) =
                    ((launch.tasks.clone(), on.strips()), Cost { least: BAR_INSTRUCTIONS, most });
                let kernel = (kernel::REFINE_ROWS, on.options);
                commands.push(
                    Dispatch::new(kernel, refining, &on.inputs(), tasks, cost.times(on.strips())).into(),
                );
            }
        }
    }
}

impl Launch {
    /// Has a dispatch that writes bitmasks followed by one that refines their uncertain bars.
    fn refined(&self, mut dispatch: Dispatch, on: &Recording) -> Dispatch {
        if on.options.is_certified {
            let most_lanes = STRIP.min(on.setup.capacity.limits.workgroups);
            let lanes = (STRIP * self.taps[1]).div_ceil(MOST_REFINED_TAPS).clamp(1, most_lanes) as u32;
            let refining = Refining {
                slice: on.slice(self.timeframe),
                bitmasks: on.bitmasks,
                lanes,
                ..Refining::default()
            };
            dispatch.cost.most += (on.bars.len() * self.taps[1]) as f64 * REFINED_TAP;
            dispatch.refining = Some((bytemuck::bytes_of(&refining).to_vec(), lanes));
        }
        dispatch
    }
}

impl Builder<'_> {
    fn push_taps(&mut self, taps: impl IntoIterator<Item = f64>) -> u32 {
        let format = self.setup.formulation.format().working();
        let place = self.table.align(format.quad_bytes());
        format.encode(taps, &mut self.table.0);
        place
    }

    fn queue(&mut self, item: &Item, step: Step, task: Task) {
        self.tasks.entry((item.timeframe, step)).or_default().push(task);
    }

    /// What refining needs of an item, which each of its tasks starts from.
    fn wide_task(&mut self, item: &Item, convolution: &Convolution) -> Task {
        let (own, quads) = (&convolution.taps, convolution.taps.len().div_ceil(4));
        let wide_taps = self.table.align(16);
        if self.setup.formulation.is_certified() {
            self.table.0.resize(self.table.0.len() + 8 * (4 * quads - own.len()), 0);
            self.table.0.extend(own.iter().flat_map(|tap| ((TAP_SCALE * tap) as i64).to_le_bytes()));
        }
        Task {
            quads: quads as u32,
            span: if self.setup.workload.candles(item.timeframe).are_bars() {
                own.len() as u32
            } else {
                NONE
            },
            first_bar: item.first_bar,
            wide_taps,
            error_per_move: bound::wide_tap_factor(convolution.tap_error),
            ..Task::default()
        }
    }

    fn add(&mut self, item: &Item, convolution: &Convolution, task: Task) {
        let (formulation, are_bars) = (self.setup.formulation, task.span != NONE);
        // On a coarser timeframe, a spread adds the running candle's own term.
        let lead = if are_bars { 0.0 } else { convolution.lead() + f64::from(formulation.uses_levels()) };
        let is_direct =
            are_bars && self.coarsening == 1.0 && matches!(item.outputs[..], [Output { multiple: 1.0, .. }]);
        let sums = if is_direct { item.outputs[0].place } else { self.found.rows as u32 };
        self.found.rows += usize::from(!is_direct);
        let own = match formulation.uses_prefix_sums() {
            true => self.prefix_task(item, lead),
            false => self.convolution_task(item, convolution, task),
        };
        let step = Step::Convolve { to_bitmasks: is_direct && self.found.to_bitmasks };
        self.queue(item, step, Task { output: sums, ..own });
        for &Output { place, multiple, factor } in &item.outputs {
            if !is_direct {
                // A wide close has three bits more than a row of it.
                let of_close = if formulation.uses_levels() { 0.0 } else { (multiple - 1.0) / 8.0 };
                let taps =
                    self.push_taps([multiple, multiple * lead, of_close, 0.0].map(|it| it * self.coarsening));
                let error_factor = bound::single_term_factor(1.0);
                self.queue(
                    item,
                    Step::Spread,
                    Task { taps, error_factor, output: place, source: sums, ..task },
                );
            }
            if formulation.is_certified() && !self.found.to_bitmasks {
                self.queue(item, Step::RefineRows, Task { output: place, factor, ..task });
            }
        }
    }

    /// Its taps are oldest first, with zeros in front to make whole quads.
    fn convolution_task(&mut self, item: &Item, convolution: &Convolution, task: Task) -> Task {
        let (own, uses_levels) = (&convolution.taps, self.setup.formulation.uses_levels());
        let count = own.len() + usize::from(uses_levels);
        let mut taps = Vec::with_capacity(count + 3);
        taps.resize(count.next_multiple_of(4) - count, 0.0);
        if uses_levels {
            // Undoes the collapse: each close ends one difference and starts the next, and the newest is added back.
            let (ending, starting) = ([0.0].iter().chain(own), own.iter().chain(&[-1.0]));
            taps.extend(ending.zip(starting).map(|(ending, starting)| ending - starting));
        } else {
            taps.extend(own);
        }
        if let (NONE, Some(lead)) = (task.span, taps.last_mut()) {
            *lead = 0.0;
        }
        let is_multiplied = item.outputs.iter().any(|output| output.multiple != 1.0);
        Task {
            error_factor: bound::convolution_factor(
                &taps[taps.len() - own.len()..],
                convolution.tap_error,
                is_multiplied,
            ),
            quads: (taps.len() / 4) as u32,
            taps: self.push_taps(taps),
            ..task
        }
    }

    fn prefix_task(&mut self, item: &Item, lead: f64) -> Task {
        self.tasks.insert((item.timeframe, Step::SumPrices), vec![Task::default()]);
        let stack = item.gap.left.stack().expect("prefix sums accept only stacks");
        let term = |(coefficient, window): (f64, Window)| {
            [coefficient, window.length() as f64, matches!(window, Window::Ramp(_)).into(), 0.0]
        };
        let taps = self
            .push_taps([stack.outer as f64, lead, 0.0, 0.0].into_iter().chain(stack.terms().flat_map(term)));
        self.found.summed_lines += 1;
        let (quads, source) = (1 + stack.terms().count() as u32, self.found.summed_lines as u32 - 1);
        Task { taps, quads, source, ..Task::default() }
    }
}
