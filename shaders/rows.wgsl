// A row is one side of some comparisons, at each bar of a slice. For each strip it has ten quads: eight of values,
// then its envelope and its errors.

alias Quad = vec4<Real>;

struct Rows {
    // The quads from one row, quad and strip to the next.
    row: u32,
    quad: u32,
    strip: u32,
    // What one unit of a wide value is among the rows' values.
    unit: f32,
}

// Two lines that the strip's values lie between: the lower one's ends, then the upper one's.
const ENVELOPE = 8u;
// x bounds the error of the values, and y that of the wide values, in their own units.
const ERRORS = 9u;
// An error that leaves every bar uncertain, and is still safe to add to.
const HOPELESS = 1e30f;

@group(0) @binding(30) var<storage, read_write> rows: array<Quad>;
// The rows again in 64-bit fixed point, bar by bar. Only an exact zero is zero.
@group(0) @binding(35) var<storage, read_write> wides: array<Wide>;

fn row_quad(row: u32, quad: u32, strip: u32) -> u32 {
    return row * given.rows.row + quad * given.rows.quad + strip * given.rows.strip;
}

fn wide_place(row: u32, bar: u32) -> u32 {
    return row + bar * given.rows.quad;
}

fn real_of(value: Wide) -> Real {
    let high = Real(signed_high_half(value));
    var low = Real(low_half(value));
    if !CERTIFIED {
        // An inexact mode must round once, as a cast would, wherever the halves part.
        low += Real(signed_high_half(value) - i32(high)) * 4294967296.0;
    }
    return (high * 4294967296.0 + low) * Real(given.rows.unit);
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

// As integers, so that a bound that is not a number certifies nothing, whatever a compiler assumes.
fn is_uncertain(margin: f32, error: f32) -> bool {
    return bitcast<u32>(abs(margin)) <= bitcast<u32>(error);
}

fn uncertain_bits(margins: vec4<f32>, error: f32, quad: u32) -> u32 {
    let uncertain = bitcast<vec4<u32>>(abs(margins)) <= vec4(bitcast<u32>(error));
    let bits = select(vec4(0u), vec4(1u, 2u, 4u, 8u) << vec4(4u * quad), uncertain);
    return bits.x | bits.y | bits.z | bits.w;
}

// A row's wide value from its line's. `factor` is 2⁶⁴ times the multiple and the ratio of their units.
fn scaled(line: Wide, factor: Wide) -> Wide {
    let value = signed_high_product(line, factor);
    return joined(low_half(value) | 1u, high_half(value));
}

fn scaled_error(error: f32, factor: Wide) -> f32 {
    return min(error * (rough_size(factor) / 18446744073709551616.0), HOPELESS) + 9.0;
}
