//! A stage's rows that the device computes in integers: their tasks, and the dispatches that take them over a slice.

use std::collections::BTreeMap;
use std::ops::Range;

use super::command::{Command, Dispatch, Inputs};
use super::host_lines::HostLines;
use super::kernel::{self, Kernel};
use super::layout::{self, Packed, Row, Scanning, Term, Wide, wide};
use super::lookup::moment_shift;
use super::recording::Recording;
use super::setup::SeriesSetup;
use super::sizer::Cost;
use super::units::Units;
use crate::engine::bound;
use crate::plan::{Method, STRIP, StageRow};
use crate::strategy::{Indicator, Stack, Window};

/// What one strip of a line costs the step that goes along the series.
const CARRY_INSTRUCTIONS: f64 = 200.0;

/// A method's kernels, of which the last writes its rows.
pub fn kernels(method: Method) -> &'static [&'static Kernel] {
    match method {
        Method::Convolution => &[kernel::CONVOLVE_ROWS],
        Method::FlatSum => &[kernel::FLAT_SUM_ROWS],
        Method::RampSum => &[kernel::RAMP_SUM_ROWS],
        Method::HullSum => &[kernel::HULL_SUM_ROWS],
        Method::Ema => &[kernel::EMA_STRIPS, kernel::EMA_LINES, kernel::EMA_ROWS],
        Method::Rsi => &[kernel::RSI_STRIPS, kernel::RSI_LINES, kernel::RSI_ROWS],
        Method::ZScore => &[kernel::Z_SCORE_ROWS],
        Method::Highest | Method::Lowest => &[kernel::EXTREME_ROWS],
        Method::Plain => &[kernel::PLAIN_ROWS],
        Method::Column => &[kernel::COLUMN_ROWS],
    }
}

/// What the rows' values are offsets from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Zero,
    /// A strip's first close, against which a long average is smooth.
    Strip,
    /// Each bar's close, as a convolution has it.
    Bar,
}

struct Launch {
    timeframe: usize,
    method: Method,
    tasks: Range<u32>,
    /// Where it is a recurrence, its first line's place among the pass's states.
    states: Option<u32>,
}

pub struct Lines<'a> {
    launches: Vec<Launch>,
    origin: Wide,
    host: HostLines<'a>,
}

impl<'a> Lines<'a> {
    /// Each row comes with its place in the stage. `states` counts the pass's recurrences.
    pub fn new(
        setup: &'a SeriesSetup,
        rows: impl Iterator<Item = (u32, StageRow)>,
        (units, origin): (Units, Origin),
        table: &mut Packed,
        states: &mut u32,
    ) -> Self {
        let mut groups: BTreeMap<(usize, Method), Vec<(Row, StageRow)>> = BTreeMap::new();
        for (place, planned) in rows {
            let (line, multiple) = (planned.operand.line, planned.operand.multiple());
            let row = Row {
                factor: match planned.method {
                    Method::Lowest => units.factor(line.indicator, -multiple),
                    _ if planned.method == Method::Column || line.indicator == Indicator::One => {
                        Wide::default()
                    }
                    _ => units.factor(line.indicator, multiple),
                },
                place,
                first_bar: planned.first_bar,
                length: line.indicator.length(),
                origin_mask: if origin == Origin::Bar { 0 } else { STRIP as u32 - 1 },
            };
            let timeframe =
                if matches!(planned.method, Method::Plain | Method::Column) { 0 } else { line.timeframe };
            groups.entry((timeframe, planned.method)).or_default().push((row, planned));
        }
        let (mut launches, mut host) = (Vec::new(), HostLines::new(setup));
        for ((timeframe, method), rows) in groups {
            let first = push_tasks(setup, (timeframe, method), &rows, units, table, &mut host);
            let own_states =
                (kernels(method).len() > 1).then(|| std::mem::replace(states, *states + rows.len() as u32));
            launches.push(Launch {
                timeframe,
                method,
                tasks: first..first + rows.len() as u32,
                states: own_states,
            });
        }
        let origin = units.factor(Indicator::CLOSE, if origin == Origin::Zero { 0.0 } else { 0.5 });
        Self { launches, origin, host }
    }

    /// The most recurrences that run together.
    pub fn scanned_lines(&self) -> usize {
        self.launches.iter().filter(|it| it.states.is_some()).map(|it| it.tasks.len()).max().unwrap_or(0)
    }

    /// Without `writes_rows`, it only takes the recurrences' states past the slice.
    pub fn record(&mut self, on: &Recording, writes_rows: bool, commands: &mut Vec<Command>) {
        for launch in self.launches.iter().filter(|launch| writes_rows || launch.states.is_some()) {
            let Launch { timeframe, method, .. } = *launch;
            let (mut stride, history) = on.segment.lookup_shape(on.setup, timeframe);
            let lookup = match method {
                Method::Column => {
                    stride = (on.strips() * STRIP) as u32;
                    Some(self.host.values(on.bars))
                }
                _ => on.segment.lookup(on.setup, timeframe, method),
            };
            let (slice, rows, origin) = (on.slice(timeframe), on.rows, self.origin);
            let inputs = Inputs { lookup, ..on.inputs() };
            let [per_bar, per_candle] = method.instructions().map(|each| each * on.bars.len() as f64);
            let (tasks, of_rows) = (|width| (launch.tasks.clone(), width), Cost::fixed(per_bar));
            let kernel = |step: usize| (kernels(method)[step], on.options);
            let Some(states) = launch.states else {
                let given = layout::Lines { slice, rows, origin, stride, history, ..Default::default() };
                commands.push(Dispatch::new(kernel(0), given, &inputs, tasks(on.strips()), of_rows).into());
                continue;
            };
            let (first_line, lines) = (launch.tasks.start, launch.tasks.len() as u32);
            let given = Scanning { slice, rows, origin, first_line, lines, states, ..Default::default() };
            let of_strips =
                Cost { least: per_candle * on.setup.workload.candles_per_bar(timeframe), most: per_candle };
            let of_lines = Cost::fixed(CARRY_INSTRUCTIONS).times(on.strips());
            let steps = [(on.strips(), of_strips), (1, of_lines), (on.strips(), of_rows)];
            for (step, (width, cost)) in steps.into_iter().enumerate().take(2 + usize::from(writes_rows)) {
                commands.push(Dispatch::new(kernel(step), given, &inputs, tasks(width), cost).into());
            }
        }
    }
}

/// Returns the first one's place.
fn push_tasks(
    setup: &SeriesSetup,
    (timeframe, method): (usize, Method),
    rows: &[(Row, StageRow)],
    units: Units,
    table: &mut Packed,
    host: &mut HostLines,
) -> u32 {
    let (rows, bits) = (rows.iter().copied(), |value: f64| wide(value.to_bits() as i64));
    match method {
        Method::FlatSum | Method::RampSum | Method::HullSum => table.extend(rows.map(|(row, planned)| {
            let stack = planned.operand.line.indicator.average().and_then(|average| average.stack());
            sums_task(row, stack.expect("only a stack is summed"))
        })),
        Method::Ema => table.extend(rows.map(|(row, _)| {
            // As the fp64 definition rounds it.
            let share = 1.0 - (1.0 - 2.0 / f64::from(row.length + 1));
            let seed_share = u64::MAX / u64::from(row.length);
            layout::EmaTask {
                row,
                share: wide((share * 2f64.powi(64)) as u64 as i64),
                seed_share: wide(seed_share as i64),
            }
        })),
        Method::Rsi => table.extend(rows.map(|(row, _)| layout::RsiTask {
            row,
            kept: bits(1.0 - 1.0 / f64::from(row.length)),
            error: (2f64.powi(54) * bound::rsi_error(row.length, setup.workload.candles(timeframe))) as f32,
            padding: 0,
        })),
        Method::ZScore => table.extend(rows.map(|(row, _)| layout::ZScoreTask {
            row,
            shift: moment_shift(setup.capacity.longest[&(timeframe, method)]),
            host_error: bound::z_score_factor(row.length) as f32,
        })),
        Method::Highest | Method::Lowest => table.extend(rows.map(|(row, _)| layout::ExtremeTask { row })),
        Method::Plain => table.extend(rows.map(|(row, planned)| {
            let multiple = planned.operand.multiple();
            // A multiple of the close whose factor rounds to zero is still not exactly zero.
            let number = match planned.operand.line.indicator {
                Indicator::One => units.number(multiple),
                _ => wide((multiple != 0.0).into()),
            };
            layout::PlainTask { row, number }
        })),
        Method::Column => table.extend(rows.map(|(row, planned)| layout::ColumnTask {
            row,
            multiple: bits(planned.operand.multiple()),
            unit_bits: units.bits,
            column: host.column_of(planned),
        })),
        Method::Convolution => unreachable!("a convolution is no line in integers"),
    }
}

fn sums_task(row: Row, stack: Stack) -> layout::SumsTask {
    let mut terms = [Term::default(); Stack::MOST_TERMS];
    for (term, (coefficient, window)) in terms.iter_mut().zip(stack.terms()) {
        let total = Window::Ramp(stack.outer).total_weight() as u64 * window.total_weight() as u64;
        let shift = total.next_power_of_two().ilog2();
        *term = Term {
            reciprocal: wide(((1u128 << (63 + shift)) / u128::from(total)) as i64),
            shift,
            length: window.length() as u32,
            coefficient: coefficient as i32,
            lead: stack.outer as u32 * window.weight(0) as u32,
        };
    }
    layout::SumsTask { row: Row { length: stack.outer as u32, ..row }, terms }
}
