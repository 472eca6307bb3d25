// What the kernels of a convolution share. An invocation owns a strip, and neighbouring ones take neighbouring strips.

// A line or a gap to convolve, to spread from its candles to bars, or to refine.
struct Task {
    taps: u32,
    quads: u32,
    // The differences that a bar depends on. `NONE` unless it is zero wherever no close has moved.
    span: u32,
    // The error bound per unit of the values' norm or, in a spread, of each term's size.
    error_factor: f32,
    // The row or bitmask that it writes, and the row that it reads.
    output: u32,
    source: u32,
    first_bar: u32,
    // Its taps times 2⁵⁹, and their error for each 2³² of price that the window moves.
    wide_taps: u32,
    error_per_move: f32,
    padding: u32,
    // As a line's.
    factor: Wide,
}

override GROUP_STRIPS: u32 = 64u;
override GROUP_TASKS: u32 = 1u;

@group(0) @binding(10) var<storage, read> tasks: array<Task>;
@group(0) @binding(11) var<storage, read> taps: array<Quad>;
@group(0) @binding(31) var<storage, read_write> bitmasks: array<u32>;

fn bitmask_strip(bitmask: u32, strip: u32) -> u32 {
    return given.bitmasks + bitmask * given.slice.strips + strip;
}

// Where no close in the window has moved, every term is exactly zero and the bar is a tie, however large
// its neighbours make the strip's bound.
fn without_flat_bars(bars: u32, note: Note, span: u32) -> u32 {
    // Each move is copied to the `span` bars from its own on, in steps that double.
    let reach = min(span, 32u);
    var kept = note.moved | (note.moved << min(reach - 1u, 1u));
    kept |= kept << (clamp(reach, 2u, 4u) - 2u);
    kept |= kept << (clamp(reach, 4u, 8u) - 4u);
    kept |= kept << (clamp(reach, 8u, 16u) - 8u);
    kept |= kept << (max(reach, 16u) - 16u);
    // The last move before the strip reaches this many of its bars.
    let reached = max(span - 1u, note.quiet_before) - note.quiet_before;
    return bars & select(kept | ~(NONE << (reached % 32u)), NONE, reached >= 32u);
}

// The list has room for an entry from every invocation of a dispatch.
fn list_uncertain(id: vec3<u32>, first_bar: u32, bars: u32) {
    let listed = bars & defined(id.x, first_bar);
    if listed != 0u {
        let entry = atomicAdd(&control[given.tasks.list + 3u], 1u);
        if entry % GROUP_SIZE == 0u {
            atomicAdd(&control[given.tasks.list], 1u);
        }
        atomicStore(&control[ENTRIES + 2u * entry], (id.y << 16u) | id.x);
        atomicStore(&control[ENTRIES + 2u * entry + 1u], listed);
        atomicAdd(&control[REFINED_BARS], countOneBits(listed));
    }
}
