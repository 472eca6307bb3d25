// sma, wma and the Hull averages from prefix sums of the final closes, at the same cost for any length. Each
// weighted sum is exact, and only its division rounds. A line's highest price is 2⁶¹.

// One inner window, under the outer WMA.
struct Term {
    // 2⁶³ over the sum of its weights, times 2 to the `shift`, which makes that at least 2⁶³.
    reciprocal: Wide,
    shift: u32,
    length: u32,
    coefficient: i32,
    // That of the newest close.
    lead: u32,
}

alias Task = SumsTask;

struct SumsTask {
    row: Row,
    terms: array<Term, 3>,
}

// How often the closes are summed: once for an sma, twice for a wma, and four times for a WMA of WMAs, whose outer
// length is the row's.
override ORDER: u32 = 1u;

@group(0) @binding(0) var<uniform> given: Lines;
// Each part sums the one before, up to and with each candle.
@group(0) @binding(28) var<storage, read> sums: array<Long>;

// Weights 1…length over the values that the part at this place sums.
fn ramp(at: u32, length: u32) -> Long {
    let next = at + given.stride - 1u;
    return long_subtract(long_multiple(sums[at], length), long_subtract(sums[next], sums[next - length]));
}

fn weighted_sum(at: u32, length: u32) -> Long {
    if ORDER == 1u {
        return long_subtract(sums[at], sums[at - length]);
    }
    if ORDER == 2u {
        return ramp(at, length);
    }
    let next = at + 2u * given.stride - 1u;
    let dropped = long_subtract(ramp(next, length), ramp(next - task.row.length, length));
    return long_subtract(long_multiple(ramp(at + given.stride, length), task.row.length), dropped);
}

// `running` is how far the bar's close lies above its candle's final one.
fn average(term: Term, at: u32, running: Wide) -> Wide {
    var sum = weighted_sum(at, term.length);
    if !is_zero(running) {
        sum = long_add(sum, long_multiple(Long(running, inverted(Wide(), signed_high_half(running) >> 31u)), term.lead));
    }
    return high_product(long_bits(sum, term.shift), term.reciprocal);
}

fn with_term(total: Wide, term: Term, at: u32, running: Wide) -> Wide {
    if term.coefficient == 0 {
        return total;
    }
    return add(total, negated_if(multiple_of(average(term, at, running), u32(abs(term.coefficient))), term.coefficient < 0));
}

fn start(place: u32) {
    line_error = 9.0 * f32(abs(task.terms[0].coefficient) + abs(task.terms[1].coefficient) + abs(task.terms[2].coefficient));
}

fn value_at(bit: u32) -> Wide {
    let candle = candle_at(note, bit);
    let at = given.history + candle;
    var running = Wide();
    if !ends_candle(note, bit) {
        running = subtract(close_at(32u * strip + bit), prices[given.slice.finals + candle]);
    }
    if ORDER < 4u {
        return scaled(average(task.terms[0], at, running), task.row.factor);
    }
    let two = with_term(with_term(Wide(), task.terms[0], at, running), task.terms[1], at, running);
    return scaled(with_term(two, task.terms[2], at, running), task.row.factor);
}
