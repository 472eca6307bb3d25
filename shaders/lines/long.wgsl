// 128-bit integers that wrap around. A prefix sum may overflow them, and the difference of two is still exact.

struct Long {
    low: Wide,
    high: Wide,
}

fn long_add(a: Long, b: Long) -> Long {
    let low = add(a.low, b.low);
    return Long(low, add(add(a.high, b.high), joined(u32(is_below(low, b.low)), 0u)));
}

fn long_subtract(a: Long, b: Long) -> Long {
    return Long(subtract(a.low, b.low), subtract(subtract(a.high, b.high), joined(u32(is_below(a.low, b.low)), 0u)));
}

fn long_multiple(value: Long, by: u32) -> Long {
    let first = product(low_half(value.low), by);
    let second = add(product(high_half(value.low), by), joined(high_half(first), 0u));
    return Long(joined(low_half(first), low_half(second)), add(multiple_of(value.high, by), joined(high_half(second), 0u)));
}

// Of a value below 2⁶³.
fn long_square(value: Wide) -> Long {
    let middle = product(low_half(value), 2u * high_half(value));
    let ends = Long(product(low_half(value), low_half(value)), product(high_half(value), high_half(value)));
    return long_add(ends, Long(joined(0u, low_half(middle)), joined(high_half(middle), 0u)));
}

// The 64 bits from this one up, which is below 64.
fn long_bits(value: Long, first: u32) -> Wide {
    return add(lowered(value.low, first), raised(raised(value.high, 1u), 63u - first));
}
