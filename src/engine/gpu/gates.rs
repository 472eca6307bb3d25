//! The rules' logic, from the comparisons' bitmasks to each signal's.

use rayon::prelude::*;

use super::command::{Command, Dispatch, Inputs};
use super::kernel::{self, Options};
use super::layout::{Gating, Packed};
use super::segment::strips_for;
use super::sizer::Cost;
use super::stage::Slicing;
use crate::plan::Pass;
use crate::plan::instructions::GATE_STRIP;
use crate::strategy::{Circuit, Logic, Wire, WireSource};

/// The strips that one invocation of an `until` takes.
const RUN_STRIPS: usize = 64;

pub struct Gates<'a> {
    circuit: &'a Circuit,
    first_task: u32,
    signals: usize,
    bitmasks: usize,
    slices: usize,
}

/// The gates' bitmasks follow the comparisons', gate by gate.
#[inline]
pub fn bitmask_of(pass: &Pass, circuit: &Circuit, signal: usize, wire: Wire) -> u32 {
    match wire.source {
        WireSource::Clause(clause) => pass.inputs(signal, circuit.clauses.len())[clause],
        WireSource::Gate(gate) => (pass.starts.len() + gate * pass.signals + signal) as u32,
    }
}

pub fn bitmask_count(pass: &Pass, circuit: &Circuit) -> usize {
    pass.starts.len() + circuit.gates.len() * pass.signals
}

impl<'a> Gates<'a> {
    pub fn new(pass: &Pass, circuit: &'a Circuit, table: &mut Packed) -> Self {
        let task = |task: usize| {
            let (gate, signal) = (&circuit.gates[task / pass.signals], task % pass.signals);
            let start = gate.start(|clause| {
                pass.starts[pass.inputs(signal, circuit.clauses.len())[clause] as usize] as usize
            });
            let [first, second] = gate.inputs.map(|wire| bitmask_of(pass, circuit, signal, wire));
            [first, second, (pass.starts.len() + task) as u32, start as u32]
        };
        let tasks = (0..circuit.gates.len() * pass.signals).into_par_iter().with_min_len(4096).map(task);
        let (first_task, bitmasks) = (table.par_extend(tasks), bitmask_count(pass, circuit));
        Self { circuit, first_task, signals: pass.signals, bitmasks, slices: 0 }
    }

    /// Slices must come in order.
    pub fn record(&mut self, slicing: Slicing, inputs: &Inputs, commands: &mut Vec<Command>) {
        let strips = strips_for(slicing.bars.len());
        for (place, gate) in self.circuit.gates.iter().enumerate() {
            let gating = Gating {
                first_bar: slicing.bars.start as u32,
                strips: strips as u32,
                bitmasks: slicing.bitmasks,
                masks: gate.inputs.map(|wire| wire.mask() as u32),
                // The two sets of carries take turns, since some invocations read while others write.
                carries: [0, 1].map(|turn| ((1 + (self.slices + turn) % 2) * self.bitmasks) as u32),
                ..Gating::default()
            };
            let (kernel, width) = match gate.logic {
                Logic::Until(_) => (kernel::GATE_UNTIL, strips.div_ceil(RUN_STRIPS)),
                Logic::And => (kernel::GATE_AND, strips),
                Logic::AndBefore => (kernel::GATE_AND_BEFORE, strips),
            };
            // With no event before it, each run of an `until` looks back over the whole slice.
            let least = GATE_STRIP * strips as f64;
            let cost =
                Cost { least, most: least * if kernel == kernel::GATE_UNTIL { width as f64 } else { 1.0 } };
            let first = self.first_task + (place * self.signals) as u32;
            let tasks = (first..first + self.signals as u32, width);
            commands.push(Dispatch::new((kernel, Options::default()), gating, inputs, tasks, cost).into());
        }
        self.slices += 1;
    }
}
