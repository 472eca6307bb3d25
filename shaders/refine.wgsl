// Convolves each uncertain bar again in 64-bit integers. docs/numerics.md derives the bound.

struct Refining {
    tasks: Tasks,
    slice: Slice,
    rows: Rows,
    bitmasks: u32,
    // The invocations that share each entry of the list.
    lanes: u32,
    // The bars of each strip that this dispatch refines in rows.
    bars: u32,
    padding: u32,
}

// In units of 2⁻⁵⁷ of the price scale.
struct Estimate {
    value: Wide,
    error: f32,
}

// 1e-12 · 2⁵⁹
const BAND = 576461u;
const PRODUCT_ERROR = 7.0;

@group(0) @binding(0) var<uniform> given: Refining;
@group(0) @binding(13) var<storage, read> wide_taps: array<array<Wide, 2>>;
@group(0) @binding(31) var<storage, read_write> shared_bitmasks: array<atomic<u32>>;
@group(0) @binding(32) var<storage, read> lists: array<u32>;
@group(0) @binding(36) var<storage, read> marks: array<u32>;

var<private> sum: Wide;
var<private> previous: Wide;
// How many differences were not zero, and the sum of their high halves' sizes.
var<private> moves: f32;
var<private> travel: f32;

fn weigh(tap: Wide, price: Wide) {
    let difference = subtract(price, previous);
    sum = add(sum, signed_high_product(tap, difference));
    moves += f32(!is_zero(difference));
    travel += abs(f32(signed_high_half(difference)));
    previous = price;
}

// How many bars in a row, up to this one of the strip, closed where the one before did.
fn quiet_bars(note: Note, bit: u32) -> u32 {
    let moved = note.moved << (31u - bit);
    return select(countLeadingZeros(moved), note.quiet_before + bit + 1u, moved == 0u);
}

// A gap, or a line's offset from the close.
fn estimate(task: Task, bar: u32, close: Wide) -> Estimate {
    let note = note_of(bar / 32u);
    var at = given.slice.finals + candle_at(note, bar % 32u) - 4u * task.quads;
    sum = Wide();
    previous = prices[at];
    moves = 0.0;
    travel = 0.0;
    // On a thin market most uncertain bars have a last move that is leaving the window, with only zeros after it.
    let quiet = select(min(quiet_bars(note, bar % 32u) / 4u, task.quads), 0u, task.span == NONE);
    for (var quad = 0u; quad < task.quads - quiet; quad++) {
        let early = wide_taps[task.wide_taps + 2u * quad];
        let late = wide_taps[task.wide_taps + 2u * quad + 1u];
        weigh(early[0], prices[at + 1u]);
        weigh(early[1], prices[at + 2u]);
        weigh(late[0], prices[at + 3u]);
        weigh(late[1], select(prices[at + 4u], close, quad + 1u == task.quads));
        at += 4u;
    }
    return Estimate(sum, PRODUCT_ERROR * (moves + 2.0) + task.error_per_move * (travel + moves));
}

// An entry's bars are dealt in turn to its lanes, so that long windows are shared out.
fn dealt_to(lane: u32, bars: u32) -> u32 {
    var own = select(0u, bars, given.lanes == 1u);
    var dealt = 0u;
    for (var rest = bars & ~own; rest != 0u; rest &= rest - 1u) {
        own |= select(0u, rest & (0u - rest), dealt % given.lanes == lane);
        dealt++;
    }
    return own;
}

// Mends the bitmasks of gaps, after a kernel that lists their uncertain bars.
@compute @workgroup_size(GROUP_SIZE)
fn refine_bits(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= lists[given.tasks.list + 3u] {
        return;
    }
    let place = lists[ENTRIES + 2u * id.x];
    let task = tasks[given.tasks.first + (place >> 16u)];
    let strip = place & 0xffffu;
    let bars = dealt_to(id.y, lists[ENTRIES + 2u * id.x + 1u]);
    var holding = 0u;
    for (var rest = bars; rest != 0u; rest &= rest - 1u) {
        let bar = 32u * strip + firstTrailingBit(rest);
        let close = close_at(bar);
        let gap = estimate(task, bar, close);
        let margin = add(gap.value, high_product(joined(BAND, 0u), close));
        holding |= u32(is_negative(margin)) << (bar % 32u);
        let size = magnitude(margin);
        if is_uncertain(f32(high_half(size)) * 4294967296.0 + f32(low_half(size)), 1.02 * (gap.error + 2.0 * PRODUCT_ERROR)) {
            atomicStore(&shared_bitmasks[task.output], 1u);
        }
    }
    atomicAnd(&shared_bitmasks[bitmask_strip(task.output, strip)], holding | ~bars);
    atomicOr(&shared_bitmasks[bitmask_strip(task.output, strip)], holding);
}

// Gives convolved rows their wide values, at the bars that `mark` found. Each is made once, however many pairs ask.
@compute @workgroup_size(GROUP_SIZE)
fn refine_rows(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let task = tasks[task_of(id.x)];
    let strip = part_of(id.x);
    for (var rest = marks[wide_place(task.output, strip)] & given.bars; rest != 0u; rest &= rest - 1u) {
        let bar = 32u * strip + firstTrailingBit(rest);
        let close = close_at(bar);
        let offset = estimate(task, bar, close);
        let line = add(lowered(close, 1u), raised(offset.value, 4u));
        wides[wide_place(task.output, bar)] = scaled(line, task.factor);
        let errors = row_quad(task.output, ERRORS, strip);
        rows[errors].y = max(rows[errors].y, Real(scaled_error(16.0 * offset.error + 1.0, task.factor)));
    }
    stamp(id.x, invocations());
}
