// Wilder's RSI. Its sums float, since a flat run shrinks both and keeps their ratio. A line's 128 is 2⁶¹.

alias Task = RsiTask;

struct RsiTask {
    row: Row,
    // In fp64: the share of its sums that each candle keeps.
    kept: Wide,
    // What it and the fp64 definition may be off by together, in the line's units.
    error: f32,
    padding: u32,
}

// A strip takes each sum to its own and `decay` times that one. A state has only the sums.
struct Step {
    rises: Float,
    moves: Float,
    decay: Float,
    @size(16) candles: u32,
}

// In fp64, each of the segment's closes less the final close of the candle before its own.
@group(0) @binding(28) var<storage, read> own_moves: array<Wide>;

var<private> sums: Step;
var<private> kept: Float;

fn with_bar(before: Step, bit: u32) -> Step {
    let bits = own_moves[32u * (given.slice.first_strip + strip) + bit];
    let size = from_fp64(bits);
    let rise = Float(select(size.mantissa, Wide(), is_negative(bits)), select(size.exponent, 0, is_negative(bits)));
    return Step(plus(before.rises, rise), plus(before.moves, size), before.decay, before.candles + 1u);
}

// The first moves add up to the mean that it starts as.
fn faded(step: Step, candle: u32) -> Step {
    if candle < task.row.length {
        return step;
    }
    return Step(times(step.rises, kept), times(step.moves, kept), times(step.decay, kept), step.candles);
}

fn step_of() -> Step {
    kept = from_fp64(task.kept);
    var step = Step(Float(), Float(), normalised(joined(1u, 0u), BIAS), 0u);
    for (var rest = note.candle_ends; rest != 0u; rest &= rest - 1u) {
        step = faded(with_bar(step, firstTrailingBit(rest)), first_candle() + step.candles);
    }
    return step;
}

fn entering(state: Step, step: Step) -> Step {
    return state;
}

fn after(state: Step, step: Step) -> Step {
    if step.candles == 0u {
        return state;
    }
    return Step(plus(step.rises, times(state.rises, step.decay)), plus(step.moves, times(state.moves, step.decay)), Float(), 0u);
}

fn start(place: u32) {
    kept = from_fp64(task.kept);
    sums = steps[step_place(place, strip)];
    line_error = task.error;
}

fn value_at(bit: u32) -> Wide {
    let own = with_bar(sums, bit);
    if ends_candle(note, bit) {
        sums = faded(own, given.slice.first_candle + candle_at(note, bit));
    }
    let inverse = inverse_root(own.moves);
    let share = in_units(times(times(own.rises, inverse), inverse), BIAS - 54);
    return scaled(multiple_of(select(share, joined(0u, 1u << 21u), is_zero(own.moves.mantissa)), 100u), task.row.factor);
}
