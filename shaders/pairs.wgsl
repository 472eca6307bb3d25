// Compares two rows over a strip: by their envelopes, else bar by bar in fp32, else by their wide values. A result is
// two words: where the left row is below the right one, and where the right is below the left.

struct Pair {
    left: u32,
    right: u32,
    // The bitmask of each result. The second is `NONE` unless the mirror image is wanted.
    bitmask: u32,
    mirror: u32,
    first_bar: u32,
}

// The tie band in wide units: a constant, and 2⁶⁴ times its shares of the wide close and of the larger side.
struct Band {
    constant: Wide,
    of_close: u32,
    of_sides: u32,
}

@group(0) @binding(10) var<storage, read> pairs: array<Pair>;

var<private> pair: Pair;
// Copies, since a compiler may load a uniform again at each turn of a loop.
var<private> strides: Rows;
var<private> band: Band;
var<private> first_close: u32;
var<private> scanned_strips: u32;
var<private> refined_bars: u32;
// Whether some bar was too near the band's edge even for the wide values.
var<private> is_unsure: bool;

fn take_pair(task: u32) {
    pair = pairs[task];
    strides = given.rows;
    band = given.band;
    first_close = close_place(0u);
}

fn quad_place(quad: u32, strip: u32) -> u32 {
    return quad * strides.quad + strip * strides.strip;
}

fn gaps(quad: u32, strip: u32) -> Quad {
    return rows[quad_place(quad, strip) + pair.left] - rows[quad_place(quad, strip) + pair.right];
}

// Whether the left row's envelope lies below the right one's, and whether above.
fn envelope_order(strip: u32) -> vec2<bool> {
    let left = rows[quad_place(ENVELOPE, strip) + pair.left];
    let right = rows[quad_place(ENVELOPE, strip) + pair.right];
    return vec2((left.z < right.x) & (left.w < right.y), (right.z < left.x) & (right.w < left.y));
}

// A row always ties with itself.
fn may_cross(order: vec2<bool>) -> bool {
    return !(order.x | order.y | (pair.left == pair.right));
}

fn errors_of(strip: u32) -> vec2<f32> {
    return vec2<f32>(rows[quad_place(ERRORS, strip) + pair.left].xy + rows[quad_place(ERRORS, strip) + pair.right].xy);
}

fn uncertain_bars(strip: u32, error: f32) -> u32 {
    var bars = 0u;
    for (var quad = 0u; quad < 8u; quad++) {
        bars |= uncertain_bits(vec4<f32>(gaps(quad, strip)), error, quad);
    }
    return bars & defined(strip, pair.first_bar);
}

// Too small by less than 4 units.
fn band_at(bar: u32, side: Wide) -> Wide {
    let size = high_half(side) ^ bitcast<u32>(signed_high_half(side) >> 31u);
    let shares = rough_high(high_half(prices[first_close + bar]), band.of_close) + rough_high(size, band.of_sides);
    return add(band.constant, joined(shares, 0u));
}

fn refined(strip: u32, errors: vec2<f32>, below: u32) -> vec2<u32> {
    let bars = uncertain_bars(strip, errors.x);
    let error = 1.02 * errors.y + 8.0;
    let limit = joined(u32(min(error, 4294967040.0)), u32(min(error / 4294967296.0, 1073741824.0)));
    var holds = vec2(below, ~below) & vec2(~bars);
    refined_bars += countOneBits(bars);
    for (var rest = bars; rest != 0u; rest &= rest - 1u) {
        let bar = 32u * strip + firstTrailingBit(rest);
        let left = wides[bar * strides.quad + pair.left];
        let gap = subtract(left, wides[bar * strides.quad + pair.right]);
        // At the band's edge the two sides are as large as each other.
        let margin = subtract(band_at(bar, left), magnitude(gap));
        let bit = select(0u, rest & (0u - rest), is_negative(margin));
        holds |= select(vec2(0u, bit), vec2(bit, 0u), is_negative(gap));
        is_unsure |= is_below(magnitude(margin), limit) & !(is_zero(left) & is_zero(gap));
    }
    return holds;
}

fn certified_order(strip: u32) -> vec2<u32> {
    let order = envelope_order(strip);
    var holds = select(vec2(0u), vec2(NONE), order);
    if may_cross(order) {
        var below = 0u;
        var nearest = Real(3e38);
        for (var done = 0u; done < 8u; done++) {
            let quad = gaps(7u - done, strip);
            below = with_signs(below, quad);
            nearest = nearer(nearest, quad);
        }
        holds = vec2(below, ~below);
        scanned_strips++;
        let errors = errors_of(strip);
        if is_uncertain(f32(nearest), errors.x) {
            holds = refined(strip, errors, below);
        }
    }
    return holds;
}

fn report_counts() {
    count_up(SCANNED_STRIPS, scanned_strips);
    count_up(REFINED_BARS, refined_bars);
}
