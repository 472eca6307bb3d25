// What is convolved: a timeframe's differences or its prices. They lie in eight banks, one for each quad of a
// strip, so that neighbouring invocations read neighbouring memory.

struct Convolving {
    tasks: Tasks,
    slice: Slice,
    rows: Rows,
    // Where the values lie in the segment, the length of each bank, and how much of that is history.
    values: u32,
    value_strips: u32,
    history_strips: u32,
    // The slice's first strip of candles, counted from the segment's first candle.
    first_candle_strip: u32,
    bitmasks: u32,
    // The cell at which fp32 prefix sums start, after the rows, and the strips of candles that they give.
    scratch: u32,
    candle_strips: u32,
    padding: u32,
}

@group(0) @binding(0) var<uniform> given: Convolving;
@group(0) @binding(20) var<storage, read> values: array<Stored>;

// Counts from the start of the history.
fn value_place(quad: u32) -> u32 {
    return given.values + (quad & 7u) * given.value_strips + (quad >> 3u);
}
