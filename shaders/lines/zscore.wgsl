// The z-score from exact sums of the closes and of their squares. A line's 128 is 2⁶¹.

alias Task = ZScoreTask;

struct ZScoreTask {
    row: Row,
    // The bits that a price loses in the table, so that no window's sum overflows.
    shift: u32,
    // What the fp64 definition may be off by, for each unit of |z| + 1.
    host_error: f32,
}

// Up to and with a candle: the two sums, and how many in a row closed where the one before did.
struct Moments {
    squares: Long,
    sum: Wide,
    repeats: u32,
    padding: u32,
}

const ONE = 18014398509481984.0;

@group(0) @binding(0) var<uniform> given: Lines;
@group(0) @binding(28) var<storage, read> moments: array<Moments>;

fn start(place: u32) {}

fn float_of(value: Long) -> Float {
    let first = select(64u - leading_zeros(value.high), 0u, is_zero(value.high));
    return normalised(long_bits(value, first), BIAS + i32(first));
}

fn value_at(bit: u32) -> Wide {
    let length = task.row.length;
    let candle = candle_at(note, bit);
    let newest = moments[given.history + candle - 1u];
    let oldest = moments[given.history + candle - length];
    let close = close_at(32u * strip + bit);
    let own = lowered(close, task.shift);
    let sum = add(subtract(newest.sum, oldest.sum), own);
    let squares = long_add(long_subtract(newest.squares, oldest.squares), long_square(own));
    let scatter = float_of(long_subtract(long_multiple(squares, length), long_square(sum)));
    let excess = subtract(multiple_of(own, length), sum);
    let inverse = inverse_root(scatter);
    let size = in_units(times(normalised(magnitude(excess), BIAS), inverse), BIAS - 54);

    // From 2⁵³ on, a wide price is its close exactly.
    var is_flat = (newest.repeats + 2u >= length) & (high_half(close) >= 1u << 21u);
    is_flat &= is_zero(subtract(close, prices[given.slice.finals + candle - 1u]));
    if ends_candle(note, bit) {
        is_flat = moments[given.history + candle].repeats + 1u >= length;
    }
    is_flat |= length == 1u;
    // Over the standard deviation in the table's units, of which each price lost under one.
    let coarseness = ldexp(f32(length), clamp(inverse.exponent + 63 - BIAS, -100, 1));
    let error = (rough_size(size) + ONE) * (2.0 * coarseness + task.host_error);
    line_error = select(select(error, HOPELESS, (coarseness > 1.0) | is_zero(scatter.mantissa)), 0.0, is_flat);
    return scaled(select(negated_if(size, is_negative(excess)), Wide(), is_flat), task.row.factor);
}
