// fp64 in integers, rounded as IEEE 754 rounds it, so that a device with no fp64 gets the host's very bits. A number
// is held as its bits. What is not finite is a gap, and zero has no sign.

const SIGN = 0x80000000u;
const EXPONENT = 0x7ff00000u;
// The high halves of 1 and of √½.
const ONE_HIGH = 0x3ff00000u;
const ROOT_HALF_HIGH = 0x3fe6a09eu;

// A size: mantissa · 2^(exponent − 1075).
struct Unpacked {
    mantissa: Wide,
    exponent: i32,
}

fn gap() -> Wide {
    return joined(0u, 0x7ff80000u);
}

fn is_gap(value: Wide) -> bool {
    return (high_half(value) & EXPONENT) == EXPONENT;
}

fn absolute(value: Wide) -> Wide {
    return joined(low_half(value), high_half(value) & ~SIGN);
}

// False with a gap.
fn is_under(a: Wide, b: Wide) -> bool {
    let are_negative = bitcast<i32>(high_half(a) & high_half(b)) >> 31u;
    let flip = joined(0u, SIGN);
    return is_below(inverted(a, are_negative) ^ flip, inverted(b, are_negative) ^ flip) & !is_gap(a) & !is_gap(b);
}

fn unpacked(value: Wide) -> Unpacked {
    let exponent = extractBits(high_half(value), 20u, 11u);
    return Unpacked(joined(low_half(value), (high_half(value) & 0xfffffu) | (min(exponent, 1u) << 20u)), i32(max(exponent, 1u)));
}

// With bit 52 set even in a subnormal number.
fn normal(value: Wide) -> Unpacked {
    let parts = unpacked(value);
    let zeros = leading_zeros(parts.mantissa) - 11u;
    return Unpacked(raised(parts.mantissa, zeros), parts.exponent - i32(zeros));
}

// The last bit is set where any bit was lost, which is all that rounding needs to know of them.
fn with_sticky_bit(value: Wide, is_inexact: bool) -> Wide {
    return value | joined(u32(is_inexact), 0u);
}

fn lowered_stickily(value: Wide, bits: i32) -> Wide {
    let by = u32(clamp(bits, 0, 63));
    let kept = lowered(value, by);
    return with_sticky_bit(kept, !is_zero(raised(kept, by) ^ value));
}

// The nearest number to mantissa · 2^(exponent − 1085), or the even one of two. The mantissa is below 2⁶³.
fn rounded(sign: u32, mantissa: Wide, exponent: i32) -> Wide {
    let shift = min(i32(leading_zeros(mantissa)) - 1, exponent - 1);
    var aligned = raised(mantissa, u32(max(shift, 0)));
    if shift < 0 {
        aligned = lowered_stickily(mantissa, -shift);
    }
    let kept = lowered(add(aligned, joined(0x1ffu + extractBits(low_half(aligned), 10u, 1u), 0u)), 10u);
    // The leading bit, or the carry out of it, adds to the exponent.
    let high = high_half(kept) + (u32(min(exponent - shift, 0x7ff) - 1) << 20u);
    return select(joined(low_half(kept), min(high, EXPONENT) | (sign & SIGN)), Wide(), is_zero(kept));
}

fn sum_of(a: Wide, b: Wide) -> Wide {
    let swaps = is_below(absolute(a), absolute(b));
    let larger = select(a, b, swaps);
    let first = unpacked(larger);
    let second = unpacked(select(b, a, swaps));
    let aligned = lowered_stickily(raised(second.mantissa, 9u), first.exponent - second.exponent);
    let sum = add(raised(first.mantissa, 9u), negated_if(aligned, is_negative(a ^ b)));
    return select(rounded(high_half(larger), sum, first.exponent + 1), gap(), is_gap(larger));
}

fn product_of(a: Wide, b: Wide) -> Wide {
    let first = normal(a);
    let second = normal(b);
    let x = first.mantissa;
    let y = second.mantissa;
    let low = product(low_half(x), low_half(y));
    let crossed = add(product(low_half(x), high_half(y)), product(high_half(x), low_half(y)));
    let middle = add(crossed, joined(high_half(low), 0u));
    // The 106 bits without their last 43.
    let top = add(raised(product(high_half(x), high_half(y)), 21u), lowered(middle, 11u));
    let mantissa = with_sticky_bit(top, (low_half(low) | (low_half(middle) & 0x7ffu)) != 0u);
    return select(rounded(high_half(a ^ b), mantissa, first.exponent + second.exponent - 1022), gap(), is_gap(a) | is_gap(b));
}

fn roughly(value: Wide) -> f32 {
    return f32(signed_high_half(value)) * 4294967296.0 + f32(low_half(value));
}

// Long division, 18 bits at a time. fp32 guesses each digit, too small by less than two, and the remainder is exact.
fn quotient_of(a: Wide, b: Wide) -> Wide {
    let above = normal(a);
    let below = normal(b);
    let doubling = u32(is_below(above.mantissa, below.mantissa));
    let scale = 262144.0 / max(roughly(below.mantissa), 1.0);
    var remainder = raised(above.mantissa, doubling);
    var quotient = Wide();
    for (var place = 0u; place < 3u; place++) {
        let digit = u32(clamp(roughly(remainder) * scale - 0.5, 0.0, 1048576.0));
        remainder = subtract(raised(remainder, 18u), multiple_of(below.mantissa, digit));
        quotient = add(raised(quotient, 18u), joined(digit, 0u));
    }
    let is_short = !is_below(remainder, below.mantissa);
    let is_inexact = !is_zero(subtract(remainder, select(Wide(), below.mantissa, is_short)));
    let mantissa = with_sticky_bit(raised(add(quotient, joined(u32(is_short), 0u)), 7u), is_inexact);
    let found = rounded(high_half(a ^ b), mantissa, above.exponent - below.exponent - i32(doubling) + 1024);
    return select(found, gap(), is_gap(a) | is_gap(b) | is_zero(below.mantissa));
}

// The low 64 bits.
fn square_of(value: Wide) -> Wide {
    return add(product(low_half(value), low_half(value)), joined(0u, 2u * low_half(value) * high_half(value)));
}

// 14 more bits of the root of `whole`, by a step of Newton's method. The last is too small by less than two.
fn finer_root(root: Wide, whole: Wide) -> Wide {
    let correction = i32(floor(roughly(subtract(whole, square_of(root))) * 8192.0 / max(roughly(root), 1.0) - 0.5));
    return add(raised(root, 14u), joined(bitcast<u32>(correction), bitcast<u32>(correction >> 31u)));
}

fn root_of(a: Wide) -> Wide {
    let parts = normal(a);
    let doubling = u32(parts.exponent + 1) & 1u;
    let whole = raised(parts.mantissa, doubling);
    let guess = joined(u32(sqrt(roughly(whole))), 0u);
    let root = finer_root(finer_root(guess, whole), raised(whole, 28u));
    let remainder = subtract(raised(whole, 56u), square_of(root));
    let next = add(add(root, root), joined(1u, 0u));
    let is_short = !is_below(remainder, next);
    let is_inexact = !is_zero(subtract(remainder, select(Wide(), next, is_short)));
    let mantissa = with_sticky_bit(raised(add(root, joined(u32(is_short), 0u)), 7u), is_inexact);
    let found = rounded(0u, mantissa, ((parts.exponent - i32(doubling) - 1075) >> 1u) + 1050);
    return select(select(found, gap(), is_gap(a) | is_negative(a)), Wide(), is_zero(a));
}
