// Stores and sums in fp32.
alias Real = f32;
alias Stored = vec4<f32>;

fn widen(quad: Stored) -> vec4<Real> {
    return quad;
}

fn sign_bit(value: Real) -> u32 {
    return bitcast<u32>(value) >> 31u;
}
