// The functions of portable.wgsl, where the device has 64-bit integers.

fn joined(value: Wide) -> u64 {
    return u64(value.x) | (u64(value.y) << 32u);
}

fn halves(value: u64) -> Wide {
    return Wide(u32(value), u32(value >> 32u));
}

fn add(a: Wide, b: Wide) -> Wide {
    return halves(joined(a) + joined(b));
}

fn subtract(a: Wide, b: Wide) -> Wide {
    return halves(joined(a) - joined(b));
}

fn is_less(a: Wide, b: Wide) -> bool {
    return bitcast<i64>(joined(a)) < bitcast<i64>(joined(b));
}

fn product(a: u32, b: u32) -> Wide {
    return halves(u64(a) * u64(b));
}

fn rough_high(a: u32, b: u32) -> u32 {
    return product(a, b).y;
}
