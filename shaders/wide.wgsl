// 64-bit integers in two's complement, the low half first. A file from integer/ has the basic operations.
// Integers ignore fast-math, and their sums are the same in any order.

alias Wide = vec2<u32>;

fn is_negative(value: Wide) -> bool {
    return bitcast<i32>(value.y) < 0;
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

// Rounds down. `bits` is below 32.
fn shifted(value: Wide, bits: u32) -> Wide {
    return Wide((value.x >> bits) | ((value.y << 1u) << (31u - bits)), bitcast<u32>(bitcast<i32>(value.y) >> bits));
}

// a·b / 2⁶⁴ for unsigned numbers, too small by less than 7.
fn high_product(a: Wide, b: Wide) -> Wide {
    return add(add(product(a.y, b.y), Wide(rough_high(a.y, b.x), 0u)), Wide(rough_high(a.x, b.y), 0u));
}

// The same for signed numbers. It is exactly zero where either is.
fn signed_high_product(a: Wide, b: Wide) -> Wide {
    return subtract(high_product(a, b), add(select(Wide(), b, is_negative(a)), select(Wide(), a, is_negative(b))));
}
