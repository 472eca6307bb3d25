// 64-bit integers in two's complement. A file from integer/ has their type, `Wide`, and the basic operations.
// Integers ignore fast-math, and their sums are the same in any order.

fn signed_high_half(value: Wide) -> i32 {
    return bitcast<i32>(high_half(value));
}

fn negated_if(value: Wide, negate: bool) -> Wide {
    return select(value, subtract(Wide(), value), negate);
}

fn greater(a: Wide, b: Wide) -> Wide {
    return select(a, b, is_less(a, b));
}

fn lesser(a: Wide, b: Wide) -> Wide {
    return select(b, a, is_less(a, b));
}

// a·b / 2⁶⁴ for unsigned numbers, too small by less than 7.
fn high_product(a: Wide, b: Wide) -> Wide {
    let first = joined(rough_high(high_half(a), low_half(b)), 0u);
    let second = joined(rough_high(low_half(a), high_half(b)), 0u);
    return add(add(product(high_half(a), high_half(b)), first), second);
}

// The same for signed numbers. It is exactly zero where either is.
fn signed_high_product(a: Wide, b: Wide) -> Wide {
    return subtract(high_product(a, b), add(select(Wide(), b, is_negative(a)), select(Wide(), a, is_negative(b))));
}

// The same where only `a` is signed.
fn share_of(a: Wide, b: Wide) -> Wide {
    return subtract(high_product(a, b), select(Wide(), b, is_negative(a)));
}

// The low 64 bits of a product.
fn multiple_of(value: Wide, by: u32) -> Wide {
    return add(product(low_half(value), by), joined(0u, high_half(value) * by));
}

fn is_zero(value: Wide) -> bool {
    return (low_half(value) | high_half(value)) == 0u;
}

fn leading_zeros(value: Wide) -> u32 {
    return select(countLeadingZeros(high_half(value)), 32u + countLeadingZeros(low_half(value)), high_half(value) == 0u);
}

fn magnitude(value: Wide) -> Wide {
    return negated_if(value, is_negative(value));
}

// No less than the value's size but for a rounding, and at most 2³² more.
fn rough_size(value: Wide) -> f32 {
    return (abs(f32(signed_high_half(value))) + 1.0) * 4294967296.0;
}
