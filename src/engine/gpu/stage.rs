//! A group as the kernels read it: one table of tasks and taps, and the dispatches that go over each stretch.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::basis::Basis;
use super::formulation::Formulation;
use super::kernel::Kernel;
use super::layout::{NONE, Operand, Packed, Task, Tile, wide};
use super::recurrence::Recurrence;
use crate::engine::bound;
use crate::engine::fp64::{Convolution, Referee};
use crate::plan::{Form, Row};
use crate::strategy::Window;

/// Taps in the second stage have this many bits after the point.
const TAP_SCALE: f64 = (1u64 << 59) as f64;
/// What a bar costs each kernel, in instructions, besides its taps.
const FIXED_COST: u32 = 16;
const TILE_COST: u32 = 80;

/// A kernel over some of the table's tasks.
pub struct Launch {
    pub kernel: Kernel,
    pub timeframe: usize,
    pub first_task: u32,
    /// Each task's, for a bar.
    pub costs: Vec<u32>,
}

/// A row that the host computes.
pub struct HostRow {
    pub plan: Row,
    pub row: usize,
    /// The first of the two rows that hold its wide values.
    pub wide_row: usize,
    /// With a line's first row, where the formulation does not take that line in fp64.
    pub recurrence: Option<Mutex<Recurrence>>,
}

pub struct Stage<'a> {
    pub referee: Referee<'a>,
    pub table: Packed,
    pub launches: Vec<Launch>,
    pub host_rows: Vec<HostRow>,
    /// The place of the first row's operand.
    pub operands: u32,
    /// The rows that it uses, and how many of those come before any prefix sums.
    pub rows: usize,
    pub plain_rows: usize,
    /// The most taps that one doubt needs on a side.
    pub most_taps: usize,
}

/// A convolution, and the planes or rows that its multiples go to.
struct Item<'a> {
    convolution: &'a Convolution,
    timeframe: usize,
    are_bars: bool,
    first_bar: usize,
    outputs: Vec<(usize, f64)>,
}

struct Builder {
    formulation: Formulation,
    table: Packed,
    /// By timeframe and then kernel, which is an order in which each finds its input.
    tasks: std::collections::BTreeMap<(usize, u8, Kernel), Vec<Task>>,
    operands: Vec<Operand>,
    rows: usize,
    prefixed: u32,
}

impl<'a> Stage<'a> {
    /// A collapsed group's gaps go to their planes, or with `probes` to rows.
    pub fn new(referee: Referee<'a>, basis: &Basis, probes: bool) -> Self {
        let (formulation, capacity) = (basis.formulation, &basis.capacity);
        let (group, workload) = (&referee.group, referee.workload);
        let whole_gaps: Vec<Row>;
        let (rows, pairs) = match &group.form {
            _ if group.family.on_host => (&[][..], &[][..]),
            Form::Rows { rows, pairs, .. } => (&rows[..], &pairs[..]),
            Form::Collapsed(_, gaps) => {
                whole_gaps =
                    (0..gaps.len()).map(|line| Row { line, multiple: 1.0, is_right: false }).collect();
                (&whole_gaps[..], &[][..])
            }
        };
        let to_planes = matches!(group.form, Form::Collapsed(..)) && !probes;
        let mut builder = Builder {
            formulation,
            table: Packed::default(),
            tasks: Default::default(),
            operands: vec![Operand::default(); rows.len()],
            rows: if to_planes { 0 } else { rows.len() },
            prefixed: 0,
        };
        let (mut items, mut host_rows, mut first) = (Vec::new(), Vec::new(), 0);
        for same_line in rows.chunk_by(|a, b| a.line == b.line) {
            let (evaluator, places) =
                (&referee.evaluators[same_line[0].line], first..first + same_line.len());
            let first_bar = match &group.form {
                Form::Rows { lines, .. } => workload.line_defined(lines[same_line[0].line]).start,
                Form::Collapsed(..) => workload.defined(referee.entries[first].comparison).start,
            };
            let mut recurrence = match &group.form {
                Form::Rows { lines, .. } => lines[same_line[0].line].indicator.average(),
                Form::Collapsed(..) => None,
            }
            .and_then(|average| Recurrence::new(average, evaluator.frame, formulation, basis.scales.real));
            if let Some(convolution) = evaluator.convolution().filter(|_| recurrence.is_none()) {
                let (timeframe, are_bars) = (evaluator.frame.timeframe, evaluator.frame.candles.are_bars());
                let outputs = places.clone().zip(same_line.iter().map(|row| row.multiple)).collect();
                let item = Item { convolution, timeframe, are_bars, first_bar, outputs };
                builder.add(&item, to_planes.then_some(group.members.start));
                items.push(item);
            } else {
                for (row, &plan) in places.clone().zip(same_line) {
                    let wide_row = builder.new_rows(2);
                    builder.operands[row] = Operand {
                        taps: wide_row as u32,
                        first_bar: first_bar as u32,
                        span: NONE,
                        ..Operand::default()
                    };
                    host_rows.push(HostRow {
                        plan,
                        row,
                        wide_row,
                        recurrence: recurrence.take().map(Mutex::new),
                    });
                }
            }
            first = places.end;
        }
        // Apart from the fp32 taps, past which the convolution reads: as floats these are subnormal, and so slow.
        for item in items.iter().filter(|_| formulation == Formulation::Certified) {
            for &(place, multiple) in &item.outputs {
                builder.operands[place] = builder.operand(item, multiple);
            }
        }
        let most_taps = items.iter().map(|item| item.convolution.taps.len()).max().unwrap_or(0);
        let Builder { mut table, tasks, operands, rows: plain_rows, prefixed, .. } = builder;
        let operands = table.push(&operands);
        let mut launches = Vec::new();
        for ((timeframe, _, kernel), mut tasks) in tasks {
            tasks.iter_mut().for_each(|task| task.operand += operands);
            let costs = tasks.iter().map(|task| 4 * task.quads + FIXED_COST).collect();
            launches.push(Launch { kernel, timeframe, first_task: table.push(&tasks), costs });
        }
        if !pairs.is_empty() {
            let tiles = tiles(rows.len(), pairs, group.members.start);
            // Any timeframe's notes hold the tie band, and those of one whose candles are bars also tell flat runs.
            let frames = || referee.evaluators.iter().map(|evaluator| evaluator.frame);
            let timeframe =
                frames().find(|frame| frame.candles.are_bars()).map_or(0, |frame| frame.timeframe);
            launches.push(Launch {
                kernel: Kernel::Compare,
                timeframe,
                first_task: table.push(&tiles),
                costs: vec![TILE_COST; tiles.len()],
            });
        }
        // The convolution fetches its taps a step ahead.
        table.push(&[0u32; 8]);
        let rows = plain_rows + (prefixed as usize + 1) * capacity.prefix_rows;
        Self { referee, table, launches, host_rows, operands, rows, plain_rows, most_taps }
    }
}

impl Builder {
    fn new_rows(&mut self, count: usize) -> usize {
        self.rows += count;
        self.rows - count
    }

    fn push_taps(&mut self, taps: impl IntoIterator<Item = f64>) -> u32 {
        let format = self.formulation.format().working();
        let place = self.table.align(format.quad_bytes());
        format.encode(taps, &mut self.table.0);
        place
    }

    /// With a first plane, the item's one output counts from that.
    fn add(&mut self, item: &Item, first_plane: Option<usize>) {
        let uses_levels = self.formulation.uses_levels();
        // On a coarser timeframe, a spread adds the running candle's own term.
        let lead = if item.are_bars { 0.0 } else { item.convolution.lead() + f64::from(uses_levels) };
        let is_direct = item.are_bars && matches!(item.outputs[..], [(_, 1.0)]);
        let output = |place: usize| (first_plane.unwrap_or(0) + place) as u32;
        let first_output = item.outputs[0].0;
        let sums = if is_direct { output(first_output) } else { self.new_rows(1) as u32 };
        let (kernel, task) = match (self.formulation.uses_prefix_sums(), is_direct && first_plane.is_some()) {
            (true, _) => (Kernel::PrefixRows, self.prefix_task(item, lead)),
            (false, true) => (Kernel::ConvolveBits, self.convolution_task(item)),
            (false, false) => (Kernel::ConvolveRows, self.convolution_task(item)),
        };
        self.tasks.entry((item.timeframe, 0, kernel)).or_default().push(Task {
            output: sums,
            operand: first_output as u32,
            ..task
        });
        for &(place, multiple) in item.outputs.iter().filter(|_| !is_direct) {
            let own = if uses_levels { 0.0 } else { multiple - 1.0 };
            let task = Task {
                taps: self.push_taps([multiple, multiple * lead, own, 0.0]),
                error_factor: bound::single_term_factor(1.0),
                output: output(place),
                source: sums,
                operand: place as u32,
                ..Task::default()
            };
            let kernel = if first_plane.is_some() { Kernel::SpreadBits } else { Kernel::SpreadRows };
            self.tasks.entry((item.timeframe, 1, kernel)).or_default().push(task);
        }
    }

    /// Its taps are oldest first, with zeros in front to make whole quads.
    fn convolution_task(&mut self, item: &Item) -> Task {
        let own = &item.convolution.taps;
        let count = own.len() + usize::from(self.formulation.uses_levels());
        let mut taps = Vec::with_capacity(count + 3);
        taps.resize(count.next_multiple_of(4) - count, 0.0);
        if self.formulation.uses_levels() {
            // Undoes the collapse: each close ends one difference and starts the next, and the newest is added back.
            let (ending, starting) = ([0.0].iter().chain(own), own.iter().chain(&[-1.0]));
            taps.extend(ending.zip(starting).map(|(ending, starting)| ending - starting));
        } else {
            taps.extend(own);
        }
        if let (false, Some(lead)) = (item.are_bars, taps.last_mut()) {
            *lead = 0.0;
        }
        Task {
            error_factor: bound::convolution_factor(
                &taps[taps.len() - own.len()..],
                item.convolution.tap_error,
                item.outputs.iter().any(|&(_, multiple)| multiple != 1.0),
            ),
            quads: (taps.len() / 4) as u32,
            span: own.len() as u32,
            taps: self.push_taps(taps),
            ..Task::default()
        }
    }

    fn prefix_task(&mut self, item: &Item, lead: f64) -> Task {
        self.tasks.insert((item.timeframe, 0, Kernel::PrefixPrices), vec![Task::default()]);
        let stack = item.convolution.gap.left.stack().expect("prefix sums accept only stacks");
        let term = |(coefficient, window): (f64, Window)| {
            [coefficient, window.length() as f64, matches!(window, Window::Ramp(_)).into(), 0.0]
        };
        let taps = self
            .push_taps([stack.outer as f64, lead, 0.0, 0.0].into_iter().chain(stack.terms().flat_map(term)));
        self.prefixed += 1;
        Task { taps, quads: 1 + stack.terms().count() as u32, source: self.prefixed - 1, ..Task::default() }
    }

    /// What the second stage needs of a multiple of the item.
    fn operand(&mut self, item: &Item, multiple: f64) -> Operand {
        let (own, scale) = (&item.convolution.taps, multiple * TAP_SCALE);
        let (taps, quads) = (self.table.align(16), own.len().div_ceil(4));
        let start = self.table.0.len() + 8 * (4 * quads - own.len());
        self.table.0.resize(start + 8 * own.len(), 0);
        for (out, tap) in self.table.0[start..].as_chunks_mut().0.iter_mut().zip(own) {
            *out = ((scale * tap) as i64).to_le_bytes();
        }
        Operand {
            level: wide(((multiple - 1.0) * TAP_SCALE) as i64),
            taps,
            quads: quads as u32,
            timeframe: item.timeframe as u32,
            first_bar: item.first_bar as u32,
            span: if item.are_bars && multiple == 1.0 { own.len() as u32 } else { NONE },
            error_per_move: bound::wide_tap_factor(multiple, item.convolution.tap_error),
        }
    }
}

/// Rows that are next to each other among the left ones, or among the right ones, share tiles.
fn tiles(rows: usize, pairs: &[[u32; 2]], first_plane: usize) -> Vec<Tile> {
    let ranks = [0, 1].map(|side| {
        let mut ranks = vec![0; rows];
        pairs.iter().for_each(|pair| ranks[pair[side] as usize] = 1);
        ranks.iter_mut().fold(0, |before, rank| before + std::mem::replace(rank, before));
        ranks
    });
    let (mut tiles, mut places, mut last) = (Vec::<Tile>::new(), FxHashMap::default(), None);
    for (&[left, right], plane) in pairs.iter().zip(first_plane as u32..) {
        let (across, down): (usize, usize) = (ranks[0][left as usize], ranks[1][right as usize]);
        // A pair comes twice only where two clauses of different sizes make it, and then gets a further tile.
        let mut layer = 0u32;
        let place = loop {
            let key = (across / 4, down / 4, layer);
            let place = match last {
                Some((known, place)) if known == key => place,
                _ => *places.entry(key).or_insert_with(|| {
                    tiles.push(Tile { left: [left; 4], right: [right; 4], planes: [[NONE; 4]; 4] });
                    tiles.len() - 1
                }),
            };
            (last, layer) = (Some((key, place)), layer + 1);
            if tiles[place].planes[across % 4][down % 4] == NONE {
                break place;
            }
        };
        let tile = &mut tiles[place];
        (tile.left[across % 4], tile.right[down % 4], tile.planes[across % 4][down % 4]) =
            (left, right, plane);
    }
    tiles
}
