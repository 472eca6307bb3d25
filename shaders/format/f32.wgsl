// Stores and sums in fp32.
alias Real = f32;
alias Stored = vec4<f32>;

fn widen(quad: Stored) -> vec4<Real> {
    return quad;
}
