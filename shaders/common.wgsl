// What every backtest kernel shares. A file from format/ goes in front of it, and one kernel's file behind.
//
// An invocation owns a word: 32 bars or candles, as eight quads of four. Arrays of quads lie in eight planes,
// one for each quad of a word, so that neighbouring invocations read neighbouring memory.

alias Quad = vec4<Real>;

// `StepParameters` in src/engine/gpu/layout.rs.
struct Step {
    first_task: u32,
    tasks: u32,
    first_tap: u32,
    words: u32,
    candle_words: u32,
    history_words: u32,
    scratch: u32,
    bits: u32,
    headers: u32,
    list: u32,
    list_capacity: u32,
    stamp: u32,
}

// `Task` in src/engine/gpu/layout.rs.
struct Task {
    taps: u32,
    quads: u32,
    span: u32,
    error_factor: f32,
    row: u32,
    other_row: u32,
    padding: vec2<u32>,
}

// `Word` in src/engine/gpu/layout.rs.
struct Word {
    band: f32,
    band_error: f32,
    moved: u32,
    quiet_before: u32,
    first_candle: u32,
    candle_starts: u32,
}

const NONE = 0xffffffffu;
const TILE_WORDS = 256u;
const HEADER_SIZE = 3u;
const ENTRY_SIZE = 3u;

override CERTIFIED: bool = false;
override GROUP_WORDS: u32 = 64u;
override GROUP_TASKS: u32 = 1u;

@group(0) @binding(0) var<uniform> step: Step;
@group(0) @binding(1) var<storage, read> tasks: array<Task>;
@group(0) @binding(2) var<storage, read> taps: array<Quad>;
// A row is eight planes of sums, then a plane whose x holds each word's error bound.
@group(0) @binding(3) var<storage, read_write> rows: array<Quad>;
// The same buffer, for kernels that address single sums.
@group(0) @binding(3) var<storage, read_write> row_cells: array<Real>;
// Entry 0 counts the recheck list.
@group(0) @binding(4) var<storage, read_write> output: array<atomic<u32>>;

@group(1) @binding(0) var<storage, read> values: array<Stored>;
@group(1) @binding(1) var<storage, read> leads: array<Quad>;
@group(1) @binding(2) var<storage, read> words: array<Word>;

// Counts from the start of the history.
fn value_quad(quad: u32) -> Quad {
    return widen(values[(quad & 7u) * (step.history_words + step.candle_words) + (quad >> 3u)]);
}

fn row_quad(row: u32, plane: u32, word: u32) -> u32 {
    return (row * 9u + plane) * step.candle_words + word;
}

fn row_cell(row: u32, candle: u32) -> u32 {
    return row_quad(row, (candle >> 2u) & 7u, candle >> 5u) * 4u + (candle & 3u);
}

// The bits of one quad of a word.
fn quad_bits(flags: vec4<bool>, quad: u32) -> u32 {
    let bits = select(vec4(0u), vec4(1u, 2u, 4u, 8u) << vec4(4u * quad), flags);
    return bits.x | bits.y | bits.z | bits.w;
}

// Where no close in the window has moved, every term is exactly zero and the bar is a tie, however large
// its neighbours make the word's bound.
fn without_flat_bars(doubts: u32, word: Word, span: u32) -> u32 {
    var kept = 0u;
    for (var rest = doubts; rest != 0u; rest &= rest - 1u) {
        let bit = firstTrailingBit(rest);
        let moved = word.moved << (31u - bit);
        let quiet = select(countLeadingZeros(moved), word.quiet_before + bit + 1u, moved == 0u);
        kept |= select(0u, 1u << bit, quiet < span);
    }
    return kept;
}

// Each tile of a task has a header: its stamps, the head of its linked list of doubts, and an overflow flag.
fn deliver(task: u32, word: u32, long: u32, doubts: u32) {
    atomicStore(&output[step.bits + task * step.words + word], long);
    let tiles = (step.words + TILE_WORDS - 1u) / TILE_WORDS;
    let header = step.headers + (task * tiles + word / TILE_WORDS) * HEADER_SIZE;
    if doubts != 0u {
        let slot = atomicAdd(&output[0], 1u);
        if slot < step.list_capacity {
            let entry = step.list + slot * ENTRY_SIZE;
            atomicStore(&output[entry], word);
            atomicStore(&output[entry + 1u], doubts);
            atomicStore(&output[entry + 2u], atomicExchange(&output[header + 1u], entry));
        } else {
            atomicStore(&output[header + 2u], 1u);
        }
    }
    // A submission that a watchdog killed can look finished, so the host adds these up.
    if word % 32u == 0u {
        atomicAdd(&output[header], step.stamp);
    }
}
