//! Every engine, described once.

use serde::{Deserialize, Serialize};

use super::contract::Engine;
use super::cpu::{Collapsed, Direct, Fp32, PerBar, Replay, Sliding, Vectorised};
use super::gpu::{Formulation, Gpu, GpuEngine, no_adapter};
use crate::error::{Error, Result};
use crate::plan::{Work, Workload};
use crate::setting::setting;
use crate::strategy::{Circuit, Clause, Grid, Term};

/// A way to run a grid. All give the same fills, the GPU in its default certified mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EngineKind {
    /// Every line from its definition at every bar: the plain reference
    CpuPerBar,
    /// One windowed pass for each WMA, on the 1x timeframe only: the published method
    CpuDirect,
    /// One fp64 convolution for each comparison or shared line
    CpuCollapsed,
    /// Running sums in fp64, which cost the same at any length
    CpuSliding,
    /// The collapsed convolution in fp32, and the ledger, on the GPU
    Gpu,
    /// The GPU's certified fp32 convolution, on the CPU
    CpuFp32,
}

/// What an engine must match before it is timed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// Nothing: it is the definition, and too slow to run on a whole workload.
    IsDefinition,
    /// The definition's bits, on the last bars. It is then the others' reference.
    Definition,
    /// The reference's trades and PnL.
    Reference,
}

type Build = for<'a> fn(&'a Workload<'a>, Option<&'a Gpu>) -> Result<Box<dyn Engine + 'a>>;

pub struct Description {
    pub name: &'static str,
    /// It needs an adapter.
    pub on_device: bool,
    /// Its first stage is fp32.
    pub is_fp32: bool,
    pub check: Check,
    /// Whether `sweep` times it.
    pub is_swept: bool,
    /// It runs only where each bar is a candle.
    only_bars: bool,
    /// What it cannot run on one side of a clause.
    lacks: fn(Term) -> Option<&'static str>,
    /// The FLOPs that its method needs for the averages, and the bytes that it reads for each candle.
    pub flops: fn(&Work) -> f64,
    pub candle_bytes: usize,
    /// The cost of its averages in multiply-adds of the collapsed kernel, if `auto` may choose it by that.
    cost: Option<fn(&Work) -> f64>,
    build: Build,
}

const USUAL: Description = Description {
    name: "cpu-collapsed",
    on_device: false,
    is_fp32: false,
    check: Check::Reference,
    is_swept: true,
    only_bars: false,
    lacks: |_| None,
    flops: |work| 2.0 * work.convolved,
    candle_bytes: 8,
    cost: None,
    build: |workload, _| Ok(Box::new(Vectorised::new(workload, Collapsed))),
};

/// Costs in multiply-adds of the collapsed kernel, from `roofline ladder`: a candle of the sliding recurrence and
/// of its tables, and a bar of another line, of rounding a row, of comparing two rows, and of booking.
const SLIDE_COST: f64 = 24.0;
const TABLE_COST: f64 = 120.0;
const OTHER_LINE_COST: f64 = 40.0;
const ROW_COST: f64 = 50.0;
const COMPARE_COST: f64 = 2.0;
const LEDGER_COST: f64 = 3.0;
/// A value of an expression's cheapest step, and a bar of comparing two expressions.
const STEP_COST: f64 = 4.0;
const EXPRESSION_COST: f64 = 2.5;
/// In fp32: a multiply-add, a candle of its tables, and refining a tie.
const NARROW_SHARE: f64 = 0.55;
const NARROW_TABLE_COST: f64 = 60.0;
const RECHECK_COST: f64 = 2000.0;

const DESCRIPTIONS: [Description; 6] = [
    Description {
        name: "cpu-per-bar",
        check: Check::IsDefinition,
        flops: |work| 2.0 * work.by_definition,
        build: |workload, _| Ok(Box::new(PerBar::new(workload, 0))),
        ..USUAL
    },
    Description {
        name: "cpu-direct",
        is_swept: false,
        only_bars: true,
        lacks: |term| match term.indicator.average().and_then(|average| average.stack()) {
            None => Some(term.indicator.name()),
            Some(_) => term.multiple.map(|_| "a multiple"),
        },
        flops: |work| 2.0 * work.passed,
        build: |workload, _| Ok(Box::new(Direct::new(workload))),
        ..USUAL
    },
    Description { check: Check::Definition, cost: Some(|work| work.convolved), ..USUAL },
    Description {
        name: "cpu-sliding",
        lacks: |term| term.indicator.convolution().filter(|it| it.stack().is_none()).map(|it| it.name()),
        flops: |work| work.slide_flops,
        candle_bytes: 16,
        cost: Some(|work| SLIDE_COST * work.slid_candles + TABLE_COST * work.table_candles),
        build: |workload, _| Ok(Box::new(Vectorised::new(workload, Sliding::new(workload)))),
        ..USUAL
    },
    Description {
        name: "gpu",
        on_device: true,
        is_fp32: true,
        candle_bytes: 4,
        build: |workload, gpu| {
            Ok(Box::new(GpuEngine::new(gpu.ok_or_else(no_adapter)?, workload, Formulation::Certified)?))
        },
        ..USUAL
    },
    Description {
        name: "cpu-fp32",
        is_fp32: true,
        candle_bytes: 4,
        cost: Some(|work| {
            // Comparing rows costs more in uncertain bars than fp32 saves.
            let share = if work.compared_bars > 0.0 { 1.0 } else { NARROW_SHARE };
            share * work.convolved + NARROW_TABLE_COST * work.table_candles + RECHECK_COST * work.tied_candles
        }),
        build: |workload, _| Ok(Box::new(Vectorised::new(workload, Fp32::new(workload)))),
        ..USUAL
    },
];

impl EngineKind {
    pub(crate) const ALL: [Self; 6] =
        [Self::CpuPerBar, Self::CpuDirect, Self::CpuCollapsed, Self::CpuFp32, Self::CpuSliding, Self::Gpu];
    pub(crate) const REFERENCE: Self = Self::CpuCollapsed;

    pub(crate) fn description(self) -> &'static Description {
        &DESCRIPTIONS[self as usize]
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    /// Why this engine cannot run the grid, as far as that can be told before the series is there. Its bars may be
    /// known to come at this interval.
    pub(crate) fn grid_obstacle(self, grid: &Grid, interval: Option<i64>) -> Option<String> {
        let clauses = Circuit::new(grid, &|_| false).clauses;
        let lacks = |clause: Clause| clause.sides().into_iter().find_map(self.description().lacks);
        let lacking =
            clauses.into_iter().find_map(lacks).map(|what| format!("{} cannot run {what}", self.name()));
        lacking.or_else(|| {
            self.only_bars(grid.timeframes().iter().any(|timeframe| timeframe.is_coarser(interval)))
        })
    }

    /// Why this engine cannot run the workload, if it cannot.
    pub(crate) fn obstacle(self, workload: &Workload) -> Option<String> {
        let is_coarser = workload.all_candles().iter().any(|candles| !candles.are_bars());
        self.grid_obstacle(workload.grid, None).or_else(|| self.only_bars(is_coarser))
    }

    fn only_bars(self, is_coarser: bool) -> Option<String> {
        (self.description().only_bars && is_coarser)
            .then(|| format!("{} runs only the 1x timeframe", self.name()))
    }

    pub(crate) fn refusal(obstacle: String) -> Error {
        Error::usage(format!("{obstacle}; use {} cpu-collapsed or auto", setting("engine")))
    }

    /// Those that can run the workload here.
    pub(crate) fn able(workload: &Workload, has_gpu: bool) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |kind| {
            kind.obstacle(workload).is_none() && (has_gpu || !kind.description().on_device)
        })
    }

    /// Whether `auto` may choose it by counting its work.
    pub(crate) fn is_counted(self) -> bool {
        self.description().cost.is_some()
    }

    /// In multiply-adds of the collapsed kernel.
    pub(crate) fn cost(self, work: &Work) -> f64 {
        let common = OTHER_LINE_COST * work.other_line_bars
            + ROW_COST * work.row_bars
            + COMPARE_COST * work.compared_bars
            + STEP_COST * work.step_values
            + EXPRESSION_COST * work.expression_bars
            + LEDGER_COST * work.booked_bars;
        let Description { cost, flops, .. } = self.description();
        common + cost.map_or_else(|| flops(work) / 2.0, |cost| cost(work))
    }

    /// The CPU engine that should do this work soonest, and its cost.
    pub(crate) fn cheapest(workload: &Workload, work: &Work) -> (Self, f64) {
        Self::cheapest_of(Self::able(workload, false), work)
    }

    /// The same, of those that share no bound with the GPU.
    pub(crate) fn cheapest_in_fp64(workload: &Workload, work: &Work) -> (Self, f64) {
        Self::cheapest_of(Self::able(workload, false).filter(|kind| !kind.description().is_fp32), work)
    }

    fn cheapest_of(kinds: impl Iterator<Item = Self>, work: &Work) -> (Self, f64) {
        let costs = kinds.filter(|kind| kind.is_counted()).map(|kind| (kind, kind.cost(work)));
        costs.min_by(|a, b| a.1.total_cmp(&b.1)).expect("the reference runs every workload")
    }

    /// Does the per-series set-up. `gpu` is needed by an engine on the device alone.
    pub(crate) fn build<'a>(
        self,
        workload: &'a Workload<'a>,
        gpu: Option<&'a Gpu>,
    ) -> Result<Box<dyn Engine + 'a>> {
        match (self.obstacle(workload), workload.signals()) {
            (Some(obstacle), _) => Err(Self::refusal(obstacle)),
            (None, Some(signals)) if self.is_counted() => Ok(Box::new(Replay { workload, signals })),
            _ => (self.description().build)(workload, gpu),
        }
    }
}
