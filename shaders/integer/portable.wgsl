// 64-bit integers from 32-bit ones, which needs no optional feature.

// The low half is first.
alias Wide = vec2<u32>;

fn joined(low: u32, high: u32) -> Wide {
    return Wide(low, high);
}

fn low_half(value: Wide) -> u32 {
    return value.x;
}

fn high_half(value: Wide) -> u32 {
    return value.y;
}

fn add(a: Wide, b: Wide) -> Wide {
    let low = a.x + b.x;
    // Against `b`, so that a running sum can be overwritten in place.
    return Wide(low, a.y + b.y + u32(low < b.x));
}

fn subtract(a: Wide, b: Wide) -> Wide {
    let high = a.y - b.y - u32(a.x < b.x);
    return Wide(a.x - b.x, high);
}

// `mask` is 0, which changes nothing, or −1.
fn inverted(value: Wide, mask: i32) -> Wide {
    return value ^ Wide(bitcast<u32>(mask));
}

fn is_negative(value: Wide) -> bool {
    return bitcast<i32>(value.y) < 0;
}

// Signed. Both must be below 2⁶² in size.
fn is_less(a: Wide, b: Wide) -> bool {
    return bitcast<i32>(a.y) < bitcast<i32>(b.y + u32(a.x < b.x));
}

// Rounds down. `bits` is below 32.
fn shifted(value: Wide, bits: u32) -> Wide {
    return Wide((value.x >> bits) | ((value.y << 1u) << (31u - bits)), bitcast<u32>(bitcast<i32>(value.y) >> bits));
}

fn product(a: u32, b: u32) -> Wide {
    let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return Wide(a * b, (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u));
}

// The high half of a product, too small by less than 3.
fn rough_high(a: u32, b: u32) -> u32 {
    return (a >> 16u) * (b >> 16u) + (((a >> 16u) * (b & 0xffffu)) >> 16u) + (((a & 0xffffu) * (b >> 16u)) >> 16u);
}

// Unsigned.
fn is_below(a: Wide, b: Wide) -> bool {
    return select(a.y < b.y, a.x < b.x, a.y == b.y);
}

// Unsigned shifts, by fewer than 64 bits.
fn raised(value: Wide, bits: u32) -> Wide {
    let low = value.x << (bits % 32u);
    return select(Wide(low, (value.y << (bits % 32u)) | ((value.x >> 1u) >> (31u - bits % 32u))), Wide(0u, low), bits >= 32u);
}

fn lowered(value: Wide, bits: u32) -> Wide {
    let high = value.y >> (bits % 32u);
    return select(Wide((value.x >> (bits % 32u)) | ((value.y << 1u) << (31u - bits % 32u)), high), Wide(high, 0u), bits >= 32u);
}
