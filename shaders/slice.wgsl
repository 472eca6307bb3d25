// The bars that a dispatch goes over, on one timeframe. They are cut into strips of 32.

struct Slice {
    // Where it starts in the series and in its segment, its bars and its strips.
    first_bar: u32,
    first_strip: u32,
    bars: u32,
    strips: u32,
    // The segment's first close, note and final close, and that candle's place in the series.
    closes: u32,
    notes: u32,
    finals: u32,
    first_candle: u32,
}

// What a kernel knows of a strip of bars besides their prices.
struct Note {
    // The first bar's tie band, and how far any bar's may be from it.
    band: f32,
    band_error: f32,
    // The bars whose close differs from the one before, and how many in a row did not just before this strip.
    moved: u32,
    quiet_before: u32,
    // The first bar's candle within the segment, the later bars that start one, and the bars that end one.
    first_candle: u32,
    candle_starts: u32,
    candle_ends: u32,
}

@group(0) @binding(22) var<storage, read> notes: array<Note>;
// Scaled so that the highest has 62 bits.
@group(0) @binding(23) var<storage, read> prices: array<Wide>;

fn note_of(strip: u32) -> Note {
    return notes[given.slice.notes + given.slice.first_strip + strip];
}

// `bar` counts from the start of the slice.
fn close_place(bar: u32) -> u32 {
    return given.slice.closes + 32u * given.slice.first_strip + bar;
}

fn close_at(bar: u32) -> Wide {
    return prices[close_place(bar)];
}

// Within the segment.
fn candle_at(note: Note, bit: u32) -> u32 {
    return note.first_candle + countOneBits(note.candle_starts << (31u - bit));
}

fn ends_candle(note: Note, bit: u32) -> bool {
    return ((note.candle_ends >> bit) & 1u) == 1u;
}

// Those of a strip's bars that the slice has, from this bar of the series on.
fn defined(strip: u32, first_bar: u32) -> u32 {
    let own = given.slice.first_bar + 32u * strip;
    let start = max(first_bar, own) - own;
    let end = max(given.slice.bars, 32u * strip) - 32u * strip;
    return select(NONE << (start % 32u), 0u, start >= 32u) & ~select(NONE << (end % 32u), 0u, end >= 32u);
}
