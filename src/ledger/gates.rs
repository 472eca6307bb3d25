//! From a signal's comparisons, through the rules' gates, to its wanted positions.

use super::chunk::Words;
use crate::bits::{WORD_BITS, word_mask};
use crate::strategy::{Circuit, Logic, Wire, WireSource};

/// One signal's way through a circuit.
pub struct Gates<'a> {
    circuit: &'a Circuit,
    /// For each gate: the bar at which an `until` starts, and the last bit that it carries.
    latches: Vec<(usize, u64)>,
}

impl<'a> Gates<'a> {
    /// `first_bar` tells where a clause is first defined.
    #[inline(always)]
    pub fn new(circuit: &'a Circuit, first_bar: impl Fn(usize) -> usize) -> Self {
        let has_latches = circuit.gates.iter().any(|gate| gate.logic != Logic::And);
        let latches = circuit.gates.iter().map(|gate| (gate.start(&first_bar), 0));
        Self { circuit, latches: if has_latches { latches.collect() } else { Vec::new() } }
    }

    /// The next `count` words. `clause` gives a clause's bits for them.
    #[inline(always)]
    pub fn positions<'w>(
        &mut self,
        (first_bar, count): (usize, usize),
        clause: impl Fn(usize) -> &'w [u64],
        room: &'w mut Vec<u64>,
    ) -> Words<'w> {
        match (self.circuit.outputs[0], self.circuit.always_reverses()) {
            (Wire { source: WireSource::Clause(only), inverted: false }, true) => {
                (&clause(only)[..count], None, None)
            }
            _ => self.evaluate((first_bar, count), &clause, room),
        }
    }

    fn evaluate<'w>(
        &mut self,
        (first_bar, count): (usize, usize),
        clause: &dyn Fn(usize) -> &'w [u64],
        words: &'w mut Vec<u64>,
    ) -> Words<'w> {
        let circuit = self.circuit;
        words.resize((circuit.gates.len() + 3) * count, 0);
        for (place, gate) in circuit.gates.iter().enumerate() {
            let ((earlier, out), masks) = (words.split_at_mut(place * count), gate.inputs.map(Wire::mask));
            let (inputs, out) =
                (gate.inputs.map(|wire| words_of(wire, clause, earlier, count)), &mut out[..count]);
            match gate.logic {
                Logic::And => and(inputs, masks, out),
                Logic::AndBefore => and_before(inputs, masks, &mut self.latches[place].1, out),
                Logic::Until(_) => until(inputs, masks, first_bar / WORD_BITS, &mut self.latches[place], out),
            }
        }
        let (gates, outputs) = words.split_at_mut(circuit.gates.len() * count);
        let [long, short] = circuit.outputs;
        let sides = outputs.chunks_mut(count).zip([[long, !short], [short, !long]]).zip(circuit.allowed);
        for ((out, wires), allowed) in sides {
            match allowed {
                true => {
                    and(wires.map(|wire| words_of(wire, clause, gates, count)), wires.map(Wire::mask), out)
                }
                false => out.fill(0),
            }
        }
        let (sides, entries) = outputs.split_at_mut(2 * count);
        let has_entries = circuit.entries != [None; 2];
        if has_entries {
            entries.fill(u64::MAX);
        }
        for (wanted, wire) in sides.chunks(count).zip(circuit.entries).filter_map(|it| Some((it.0, it.1?))) {
            let conditions = wanted.iter().zip(words_of(wire, clause, gates, count));
            entries
                .iter_mut()
                .zip(conditions)
                .for_each(|(entry, (wanted, met))| *entry &= !wanted | (met ^ wire.mask()));
        }
        let (long, short) = sides.split_at(count);
        (long, (!circuit.always_reverses()).then_some(short), has_entries.then_some(entries))
    }
}

fn words_of<'a, 'w: 'a>(
    wire: Wire,
    clause: impl Fn(usize) -> &'w [u64],
    gates: &'a [u64],
    count: usize,
) -> &'a [u64] {
    match wire.source {
        WireSource::Clause(place) => &clause(place)[..count],
        WireSource::Gate(place) => &gates[place * count..][..count],
    }
}

fn and([first, second]: [&[u64]; 2], masks: [u64; 2], out: &mut [u64]) {
    for ((out, first), second) in out.iter_mut().zip(first).zip(second) {
        *out = (first ^ masks[0]) & (second ^ masks[1]);
    }
}

fn and_before([first, second]: [&[u64]; 2], masks: [u64; 2], last: &mut u64, out: &mut [u64]) {
    for ((out, first), second) in out.iter_mut().zip(first).zip(second) {
        let second = second ^ masks[1];
        *out = (first ^ masks[0]) & (second << 1 | std::mem::replace(last, second >> 63));
    }
}

/// A bar that neither sets nor resets passes the state on, as an adder passes a carry.
fn until(
    inputs: [&[u64]; 2],
    masks: [u64; 2],
    first_word: usize,
    (start, last): &mut (usize, u64),
    out: &mut [u64],
) {
    for (((out, set), reset), word) in out.iter_mut().zip(inputs[0]).zip(inputs[1]).zip(first_word..) {
        let alive = !(reset ^ masks[1]) & word_mask(word, &(*start..usize::MAX));
        let set = (set ^ masks[0]) & alive;
        *out = set | alive & !alive.wrapping_add(set).wrapping_add(*last);
        *last = *out >> 63;
    }
}
