// 64-bit integers from 32-bit ones, which needs no optional feature.

fn add(a: Wide, b: Wide) -> Wide {
    let low = a.x + b.x;
    return Wide(low, a.y + b.y + u32(low < a.x));
}

fn subtract(a: Wide, b: Wide) -> Wide {
    return Wide(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

// Signed. The two must differ by less than 2⁶³.
fn is_less(a: Wide, b: Wide) -> bool {
    return is_negative(subtract(a, b));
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
