// What every backtest kernel shares. A number format and wide.wgsl go in front of it, and one kernel's file behind.
// src/engine/gpu/layout.rs has each struct's twin, and a test compares their offsets.
//
// An invocation owns a strip: 32 bars or candles, as eight quads of four. Arrays of quads lie in eight banks,
// one for each quad of a strip, so that neighbouring invocations read neighbouring memory.

alias Quad = vec4<Real>;

// One dispatch over one stretch of bars. Places count the elements of the array that they are in.
struct Step {
    first_task: u32,
    tasks: u32,
    // The stretch: where it starts in the series and in its segment, its bars and its strips.
    first_bar: u32,
    first_strip: u32,
    bars: u32,
    strips: u32,
    // The strips of candles that it touches, counted from the segment's first candle.
    first_candle_strip: u32,
    candle_strips: u32,
    // Where the timeframe lies in the segment, and the length of each of its banks.
    values: u32,
    value_strips: u32,
    history_strips: u32,
    leads: u32,
    lead_strips: u32,
    notes: u32,
    closes: u32,
    // From a wide price to the scale of the rows.
    close_scale: f32,
    row_strips: u32,
    planes: u32,
    operands: u32,
    // Its place in `control`, and the invocations that share each entry of its list of doubts.
    list: u32,
    lanes: u32,
    // The cell at which the prefix sums start, after the rows.
    scratch: u32,
    // What a gate's inputs are XORed with, and where its last bits are read and written.
    masks: vec2<u32>,
    carries: vec2<u32>,
}

// A line to convolve, or to spread from its candles to bars.
struct Task {
    taps: u32,
    quads: u32,
    // The differences that a bar depends on.
    span: u32,
    // The error bound per unit of the values' norm or, in a spread, of each term's size.
    error_factor: f32,
    // The row or plane that it writes, and the row that it reads.
    output: u32,
    source: u32,
    operand: u32,
    padding: u32,
}

// Four left rows by four right ones, and the plane of each pair.
struct Tile {
    left: vec4<u32>,
    right: vec4<u32>,
    planes: array<vec4<u32>, 4>,
}

// What a kernel knows of a strip of bars besides their prices.
struct Note {
    // The first bar's tie band, and how far any bar's may be from it.
    band: f32,
    band_error: f32,
    // The bars whose close differs from the one before, and how many in a row did not just before this strip.
    moved: u32,
    quiet_before: u32,
    // The first bar's candle within the segment, and the later bars that start one.
    first_candle: u32,
    candle_starts: u32,
}

const NONE = 0xffffffffu;
const GROUP_SIZE = 64u;
const DOUBTS = 272u;

override CERTIFIED: bool = false;
override GROUP_STRIPS: u32 = 64u;
override GROUP_TASKS: u32 = 1u;

// A binding's number tells its buffer: the step, then the table from 10, the segment from 20, and the scratch.
@group(0) @binding(0) var<uniform> step: Step;
@group(0) @binding(10) var<storage, read> tasks: array<Task>;
@group(0) @binding(10) var<storage, read> tiles: array<Tile>;
@group(0) @binding(11) var<storage, read> taps: array<Quad>;
@group(0) @binding(20) var<storage, read> values: array<Stored>;
@group(0) @binding(21) var<storage, read> leads: array<Quad>;
@group(0) @binding(22) var<storage, read> notes: array<Note>;
@group(0) @binding(23) var<storage, read> prices: array<Wide>;
// A row is eight banks of values, then a bank whose x holds each strip's error bound.
@group(0) @binding(30) var<storage, read_write> rows: array<Quad>;
@group(0) @binding(31) var<storage, read_write> planes: array<u32>;
// The stamp, then four numbers for each list (the size of its dispatch, and its length), then the doubts.
@group(0) @binding(32) var<storage, read_write> control: array<atomic<u32>>;

// Counts from the start of the history.
fn value_place(quad: u32) -> u32 {
    return step.values + (quad & 7u) * step.value_strips + (quad >> 3u);
}

fn row_quad(row: u32, bank: u32, strip: u32) -> u32 {
    return (row * 9u + bank) * step.row_strips + strip;
}

fn plane_strip(plane: u32, strip: u32) -> u32 {
    return step.planes + plane * step.strips + strip;
}

fn note_of(strip: u32) -> Note {
    return notes[step.notes + step.first_strip + strip];
}

// Shifts in a bit for each of a quad's values, set where it is negative. A strip's last quad goes first.
fn with_signs(bits: u32, quad: Quad) -> u32 {
    var shifted = (bits << 1u) | sign_bit(quad.w);
    shifted = (shifted << 1u) | sign_bit(quad.z);
    shifted = (shifted << 1u) | sign_bit(quad.y);
    return (shifted << 1u) | sign_bit(quad.x);
}

fn nearer(size: Real, quad: Quad) -> Real {
    return min(min(min(min(size, abs(quad.x)), abs(quad.y)), abs(quad.z)), abs(quad.w));
}

// As integers, so that a bound that is not a number doubts everything, whatever a compiler assumes.
fn is_doubtful(margin: f32, error: f32) -> bool {
    return bitcast<u32>(abs(margin)) <= bitcast<u32>(error);
}

fn doubtful_bits(margins: vec4<f32>, error: f32, quad: u32) -> u32 {
    let doubtful = bitcast<vec4<u32>>(abs(margins)) <= vec4(bitcast<u32>(error));
    let bits = select(vec4(0u), vec4(1u, 2u, 4u, 8u) << vec4(4u * quad), doubtful);
    return bits.x | bits.y | bits.z | bits.w;
}

// How many bars in a row, up to this one of the strip, closed where the one before did.
fn quiet_bars(note: Note, bit: u32) -> u32 {
    let moved = note.moved << (31u - bit);
    return select(countLeadingZeros(moved), note.quiet_before + bit + 1u, moved == 0u);
}

// Where no close in the window has moved, every term is exactly zero and the bar is a tie, however large
// its neighbours make the strip's bound.
fn without_flat_bars(doubts: u32, note: Note, span: u32) -> u32 {
    // Each move is copied to the `span` bars from its own on, in steps that double.
    let reach = min(span, 32u);
    var kept = note.moved | (note.moved << min(reach - 1u, 1u));
    kept |= kept << (clamp(reach, 2u, 4u) - 2u);
    kept |= kept << (clamp(reach, 4u, 8u) - 4u);
    kept |= kept << (clamp(reach, 8u, 16u) - 8u);
    kept |= kept << (max(reach, 16u) - 16u);
    // The last move before the strip reaches this many of its bars.
    let reached = max(span - 1u, note.quiet_before) - note.quiet_before;
    return doubts & select(kept | ~(NONE << (reached % 32u)), NONE, reached >= 32u);
}

// The list has room for an entry from every invocation of a dispatch.
fn list_doubts(task: u32, strip: u32, doubts: u32) {
    if doubts != 0u {
        let entry = atomicAdd(&control[step.list + 3u], 1u);
        if entry % GROUP_SIZE == 0u {
            atomicAdd(&control[step.list], 1u);
        }
        atomicStore(&control[DOUBTS + 2u * entry], (task << 16u) | strip);
        atomicStore(&control[DOUBTS + 2u * entry + 1u], doubts);
    }
}

// A submission that a watchdog killed can look finished, so the host counts these.
fn stamp(index: u32, count: u32) {
    if index % GROUP_SIZE == GROUP_SIZE - 1u || index == count - 1u {
        atomicAdd(&control[0], 1u);
    }
}
