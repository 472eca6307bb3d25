//! From a signal's comparisons, through the rules' gates, to its books.

use std::cell::RefCell;

use super::book::Book;
use super::changes::{Changes, Standing};
use super::piece::{PIECE_BARS, PIECE_WORDS, Piece};
use super::workspace::Workspace;
use crate::bits::{WORD_BITS, word_mask};
use crate::strategy::{Circuit, Source, Wire};

/// The books of the combos that share one signal.
pub struct Follower<B> {
    pub books: B,
    standing: Standing,
}

thread_local! {
    static SCRATCH: RefCell<(Changes, Workspace)> = RefCell::default();
    static GATE_WORDS: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

impl<B: Book> Follower<B> {
    pub fn new(books: B) -> Self {
        Self { books, standing: Standing::default() }
    }

    /// Takes the next words of [`Piece::long`] and [`Piece::short`]. Bits outside a book's window may hold anything.
    pub fn follow(&mut self, first_bar: usize, long: &[u64], short: Option<&[u64]>) {
        SCRATCH.with_borrow_mut(|(changes, workspace)| {
            for (index, long) in long.chunks(PIECE_WORDS).enumerate() {
                let start = first_bar + index * PIECE_BARS;
                let short = short.map(|short| &short[index * PIECE_WORDS..][..long.len()]);
                let is_mirror_image = changes.list(long, short, start, self.standing);
                let ([was_long, was_short], changes) = (self.standing.bits, changes.bars());
                let side_before = was_long as f64 - short.map_or(1 - was_long, |_| was_short) as f64;
                let bars = start..start + long.len() * WORD_BITS;
                workspace.begin(is_mirror_image);
                self.books.follow(&Piece { bars, long, short, changes, side_before }, workspace);
                self.standing = Standing {
                    bits: [long, short.unwrap_or(long)].map(|words| words[words.len() - 1] >> 63),
                    last_change: changes[changes.len() - 1],
                };
            }
        });
    }
}

/// One signal's way through a circuit.
pub struct Gates<'a> {
    circuit: &'a Circuit,
    /// For each gate: the bar at which an `until` starts, and its last bit so far.
    latches: Vec<(usize, u64)>,
}

impl<'a> Gates<'a> {
    /// `first_bar` tells where a clause is first defined.
    #[inline]
    pub fn new(circuit: &'a Circuit, first_bar: impl Fn(usize) -> usize) -> Self {
        let has_latches = circuit.gates.iter().any(|gate| gate.until.is_some());
        let latches = circuit.gates.iter().filter(|_| has_latches).map(|gate| (gate.start(&first_bar), 0));
        Self { circuit, latches: latches.collect() }
    }

    /// Hands the positions of the next `count` words to the follower. `clause` gives a clause's bits for them.
    pub fn feed<'w, B: Book>(
        &mut self,
        follower: &mut Follower<B>,
        (first_bar, count): (usize, usize),
        clause: impl Fn(usize) -> &'w [u64],
    ) {
        let circuit = self.circuit;
        if let (Wire { source: Source::Clause(only), inverted: false }, true) =
            (circuit.outputs[0], circuit.always_reverses())
        {
            return follower.follow(first_bar, &clause(only)[..count], None);
        }
        GATE_WORDS.with_borrow_mut(|words| {
            words.resize((circuit.gates.len() + 2) * count, 0);
            for (place, gate) in circuit.gates.iter().enumerate() {
                let ((earlier, out), masks) =
                    (words.split_at_mut(place * count), gate.inputs.map(Wire::mask));
                let (inputs, out) =
                    (gate.inputs.map(|wire| words_of(wire, &clause, earlier, count)), &mut out[..count]);
                match gate.until {
                    None => and(inputs, masks, out),
                    Some(_) => until(inputs, masks, first_bar / WORD_BITS, &mut self.latches[place], out),
                }
            }
            let (gates, outputs) = words.split_at_mut(circuit.gates.len() * count);
            let [long, short] = circuit.outputs;
            let sides = outputs.chunks_mut(count).zip([[long, !short], [short, !long]]).zip(circuit.allowed);
            for ((out, wires), allowed) in sides {
                match allowed {
                    true => and(
                        wires.map(|wire| words_of(wire, &clause, gates, count)),
                        wires.map(Wire::mask),
                        out,
                    ),
                    false => out.fill(0),
                }
            }
            let (long, short) = outputs.split_at(count);
            follower.follow(first_bar, long, (!circuit.always_reverses()).then_some(short));
        });
    }
}

fn words_of<'a, 'w: 'a>(
    wire: Wire,
    clause: impl Fn(usize) -> &'w [u64],
    gates: &'a [u64],
    count: usize,
) -> &'a [u64] {
    match wire.source {
        Source::Clause(place) => &clause(place)[..count],
        Source::Gate(place) => &gates[place * count..][..count],
    }
}

fn and([first, second]: [&[u64]; 2], masks: [u64; 2], out: &mut [u64]) {
    for ((out, first), second) in out.iter_mut().zip(first).zip(second) {
        *out = (first ^ masks[0]) & (second ^ masks[1]);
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
