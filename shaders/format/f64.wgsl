// Stores and sums in fp64.
enable wgpu_f64;

alias Real = f64;
alias Stored = vec4<f64>;

fn widen(quad: Stored) -> vec4<Real> {
    return quad;
}

fn sign_bit(value: Real) -> u32 {
    return u32(value < 0);
}
