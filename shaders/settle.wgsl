// The second stage: decides each doubtful bar again in 64-bit integers. docs/numerics.md derives its bound.
// A unit is 2⁻⁵⁷ of the price scale.

// One side of a comparison, less the close.
struct Operand {
    // The weight of the close itself, and the place of the taps, both times 2⁵⁹.
    level: Wide,
    taps: u32,
    // Zero for a row from the host, whose wide values are in the row at `taps`.
    quads: u32,
    timeframe: u32,
    first_bar: u32,
    // As a task's. `NONE` unless it is zero wherever no close has moved.
    span: u32,
    // The taps' error for each 2³² of price that the window moves.
    error_per_move: f32,
}

struct Estimate {
    value: Wide,
    error: f32,
}

// 1e-12 · 2⁵⁹
const BAND = 576461u;
const PRODUCT_ERROR = 7.0;
// Set in a plane's count of doubts where one of them could not be settled.
const UNSETTLED = 0x80000000u;

@group(0) @binding(12) var<storage, read> operands: array<Operand>;
@group(0) @binding(13) var<storage, read> wide_taps: array<array<Wide, 2>>;
@group(0) @binding(30) var<storage, read> row_bits: array<vec4<u32>>;
@group(0) @binding(31) var<storage, read_write> shared_planes: array<atomic<u32>>;
@group(0) @binding(32) var<storage, read> lists: array<u32>;

var<private> sum: Wide;
var<private> previous: Wide;
// How many differences were not zero, and the sum of their high halves' sizes.
var<private> moves: f32;
var<private> travel: f32;

fn weigh(tap: Wide, price: Wide) {
    let difference = subtract(price, previous);
    sum = add(sum, signed_high_product(tap, difference));
    moves += f32((low_half(difference) | high_half(difference)) != 0u);
    travel += abs(f32(signed_high_half(difference)));
    previous = price;
}

// `bar` counts from the start of the stretch.
fn estimate(operand: Operand, bar: u32, close: Wide) -> Estimate {
    if operand.quads == 0u {
        let start = row_quad(operand.taps, 0u, 0u);
        let two = row_bits[start + 1u + bar / 2u];
        let halves = select(two.xy, two.zw, bar % 2u == 1u);
        return Estimate(joined(halves.x, halves.y), bitcast<f32>(row_bits[start].x));
    }
    // The first prices are a directory: where each timeframe's notes and final closes are.
    let places = prices[operand.timeframe];
    let note = notes[low_half(places) + step.first_strip + bar / 32u];
    var at = high_half(places) + note.first_candle + countOneBits(note.candle_starts << (31u - bar % 32u)) - 4u * operand.quads;
    sum = signed_high_product(operand.level, close);
    previous = prices[at];
    moves = 0.0;
    travel = 0.0;
    // On a thin market most doubts are a last move that is leaving the window, with only zeros after it.
    let quiet = select(min(quiet_bars(note, bar % 32u) / 4u, operand.quads), 0u, operand.span == NONE);
    for (var quad = 0u; quad < operand.quads - quiet; quad++) {
        let early = wide_taps[operand.taps + 2u * quad];
        let late = wide_taps[operand.taps + 2u * quad + 1u];
        weigh(early[0], prices[at + 1u]);
        weigh(early[1], prices[at + 2u]);
        weigh(late[0], prices[at + 3u]);
        weigh(late[1], select(prices[at + 4u], close, quad + 1u == operand.quads));
        at += 4u;
    }
    // The last term is the rounding of the level in fp64.
    let level_error = abs(f32(signed_high_half(operand.level))) * f32(high_half(close) + 1u) * 2.3e-16;
    return Estimate(sum, PRODUCT_ERROR * (moves + 2.0) + operand.error_per_move * (travel + moves) + level_error);
}

// Of one strip: the bars that were decided again, those of them that hold, and `UNSETTLED` if one is still in doubt.
var<private> decided: u32;
var<private> holding: u32;
var<private> flags: u32;

// `right` is `NONE` for a collapsed gap.
fn settle(left: u32, right: u32, bar: u32) {
    let close = prices[step.closes + 32u * step.first_strip + bar];
    var margin = high_product(joined(BAND, 0u), close);
    var error = 2.0 * PRODUCT_ERROR;
    for (var side = 0u; side < select(2u, 1u, right == NONE); side++) {
        let found = estimate(operands[select(left, right, side == 1u)], bar, close);
        margin = add(margin, negated_if(found.value, side == 1u));
        error += found.error;
    }
    decided |= 1u << (bar % 32u);
    holding |= u32(is_negative(margin)) << (bar % 32u);
    let size = negated_if(margin, is_negative(margin));
    flags |= select(0u, UNSETTLED, is_doubtful(f32(high_half(size)) * 4294967296.0 + f32(low_half(size)), 1.02 * error));
}

// Once for a strip, since doubts come in runs and all of a plane's meet at its count.
fn deliver(plane: u32, strip: u32) {
    let at = plane_strip(plane, strip);
    atomicAnd(&shared_planes[at], holding | ~decided);
    atomicOr(&shared_planes[at], holding);
    atomicAdd(&shared_planes[plane], countOneBits(decided));
    if flags != 0u {
        atomicOr(&shared_planes[plane], flags);
    }
    decided = 0u;
    holding = 0u;
    flags = 0u;
}

// Those of a strip's bars that the series has, from the first that is defined.
fn defined(strip: u32, first_bar: u32) -> u32 {
    let start = max(first_bar, step.first_bar + 32u * strip) - step.first_bar - 32u * strip;
    let end = max(step.bars, 32u * strip) - 32u * strip;
    return select(NONE << (start % 32u), 0u, start >= 32u) & ~select(NONE << (end % 32u), 0u, end >= 32u);
}

// The doubts of an entry are dealt in turn to its lanes, so that long windows are shared out.
var<private> dealt: u32;

fn share_of(doubts: u32, lane: u32) -> u32 {
    var share = select(0u, doubts, step.lanes == 1u);
    for (var rest = doubts & ~share; rest != 0u; rest &= rest - 1u) {
        share |= select(0u, rest & (0u - rest), dealt % step.lanes == lane);
        dealt++;
    }
    return share;
}

// After a kernel that lists doubtful bars.
@compute @workgroup_size(GROUP_SIZE)
fn settle_bits(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= lists[step.list + 3u] {
        return;
    }
    let place = lists[DOUBTS + 2u * id.x];
    let task = tasks[step.first_task + (place >> 16u)];
    let strip = place & 0xffffu;
    let doubts = lists[DOUBTS + 2u * id.x + 1u] & defined(strip, operands[task.operand].first_bar);
    for (var rest = share_of(doubts, id.y); rest != 0u; rest &= rest - 1u) {
        settle(task.operand, NONE, 32u * strip + firstTrailingBit(rest));
    }
    if decided != 0u {
        deliver(task.output, strip);
    }
}

fn row_values(row: u32, bank: u32, strip: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(row_bits[row_quad(row, bank, strip)]);
}

// The doubtful bars of a pair of rows.
fn sift(left: u32, right: u32, strip: u32) -> u32 {
    let note = note_of(strip);
    // A compiler may round these margins another way than before, but the two differ by less than the bound.
    let error = row_values(left, 8u, strip).x + row_values(right, 8u, strip).x + note.band_error;
    var doubts = 0u;
    for (var quad = 0u; quad < 8u; quad++) {
        doubts |= doubtful_bits(row_values(left, quad, strip) + note.band - row_values(right, quad, strip), error, quad);
    }
    let first = operands[step.operands + left];
    let second = operands[step.operands + right];
    return without_flat_bars(doubts & defined(strip, max(first.first_bar, second.first_bar)), note, max(first.span, second.span));
}

// After `compare`, which lists a tile's doubtful pairs.
@compute @workgroup_size(GROUP_SIZE)
fn settle_tiles(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= lists[step.list + 3u] {
        return;
    }
    let place = lists[DOUBTS + 2u * id.x];
    let tile = step.first_task + (place >> 16u);
    let strip = place & 0xffffu;
    var pairs = lists[DOUBTS + 2u * id.x + 1u];
    var pair = 0u;
    var doubts = 0u;
    // One loop for all pairs, so that neighbouring invocations reach their convolutions together.
    loop {
        while doubts == 0u && pairs != 0u {
            pair = firstTrailingBit(pairs);
            pairs &= pairs - 1u;
            doubts = share_of(sift(tiles[tile].left[pair / 4u], tiles[tile].right[pair % 4u], strip), id.y);
        }
        if doubts == 0u {
            break;
        }
        let left = step.operands + tiles[tile].left[pair / 4u];
        let right = step.operands + tiles[tile].right[pair % 4u];
        settle(left, right, 32u * strip + firstTrailingBit(doubts));
        doubts &= doubts - 1u;
        if doubts == 0u {
            deliver(tiles[tile].planes[pair / 4u][pair % 4u], strip);
        }
    }
}
