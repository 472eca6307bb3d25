// Stores in f16 and sums in fp32. Unpacking needs no optional feature.
alias Real = f32;
alias Stored = vec2<u32>;

fn widen(quad: Stored) -> vec4<Real> {
    return vec4(unpack2x16float(quad.x), unpack2x16float(quad.y));
}

fn sign_bit(value: Real) -> u32 {
    return bitcast<u32>(value) >> 31u;
}
