// What portable.wgsl defines, where the device has 64-bit integers. In memory, the two are the same.

// Not two halves that each operation joins: Mesa keeps those shifts, which cost more than the operations save.
alias Wide = u64;

fn joined(low: u32, high: u32) -> Wide {
    return u64(low) | (u64(high) << 32u);
}

fn low_half(value: Wide) -> u32 {
    return u32(value);
}

fn high_half(value: Wide) -> u32 {
    return u32(value >> 32u);
}

fn add(a: Wide, b: Wide) -> Wide {
    return a + b;
}

fn subtract(a: Wide, b: Wide) -> Wide {
    return a - b;
}

fn inverted(value: Wide, mask: i32) -> Wide {
    return value ^ u64(i64(mask));
}

fn is_negative(value: Wide) -> bool {
    return i64(value) < 0;
}

// With `<`, Mesa makes a slow 64-bit maximum of `greater`.
fn is_less(a: Wide, b: Wide) -> bool {
    return is_negative(a - b);
}

fn shifted(value: Wide, bits: u32) -> Wide {
    return u64(i64(value) >> bits);
}

fn product(a: u32, b: u32) -> Wide {
    return u64(a) * u64(b);
}

fn rough_high(a: u32, b: u32) -> u32 {
    return high_half(product(a, b));
}

fn is_below(a: Wide, b: Wide) -> bool {
    return a < b;
}

fn raised(value: Wide, bits: u32) -> Wide {
    return value << bits;
}

fn lowered(value: Wide, bits: u32) -> Wide {
    return value >> bits;
}
