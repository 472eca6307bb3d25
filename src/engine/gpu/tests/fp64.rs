//! The device's fp64, which it works out in integers, against the host's.

use wgpu::BufferUsages as Usage;

use super::varied_gpus;
use crate::engine::gpu::kernel::{self, Options};
use crate::market::random::Random;

const CASES: usize = 1 << 17;
const ENTRY_POINT: &str = "
@group(0) @binding(50) var<storage, read_write> cases: array<array<Wide, 7>>;

@compute @workgroup_size(64)
fn try_cases(@builtin(global_invocation_id) id: vec3<u32>) {
    let a = cases[id.x][0];
    let b = cases[id.x][1];
    cases[id.x] = array(a, b, sum_of(a, b), product_of(a, b), quotient_of(a, b), root_of(a), joined(u32(is_under(a, b)), 0u));
}";

/// Of every size, with long runs of equal bits, which make ties, carries and exact results.
fn number(near: f64, random: &mut Random) -> f64 {
    let mut bits = || (random.uniform() * 2f64.powi(52)) as u64;
    let (any, kept) = (bits(), u64::MAX << (bits() % 53));
    let mantissa = [any, any & kept, any | !kept, near.to_bits() ^ any & !kept][random.below(4)] % (1 << 52);
    let own = (near.to_bits() >> 52) as usize % 2048;
    let exponents =
        [random.below(2048), random.below(3), 1000 + random.below(46), own, (own + random.below(60)) % 2048];
    let exponent = exponents[random.below(5)] as u64;
    f64::from_bits((random.below(2) as u64) << 63 | exponent << 52 | mantissa) + 0.0
}

#[test]
fn sums_products_quotients_and_roots_have_the_very_bits_of_the_host() {
    let random = &mut Random::new(1);
    let case = |_| {
        let a = number(1.0, random);
        let b = number(a, random);
        [[a, b], [b * b, b], [a * b + 0.0, b]][random.below(3)]
            .map(|it| if it.is_finite() { it } else { f64::NAN })
    };
    let cases: Vec<[f64; 7]> = (0..CASES).map(case).map(|[a, b]| [a, b, 0.0, 0.0, 0.0, 0.0, 0.0]).collect();
    let gpus = varied_gpus();
    let Some(gpu) = gpus.first() else { return };
    for has_int64 in [false, gpu.has_int64()] {
        let variant = kernel::Variant { has_int64, ..gpu.variant(kernel::SCAN_BLOCKS, Options::default()) };
        let compiled = gpu.compile(&(variant.source() + ENTRY_POINT), "try_cases", &[]).unwrap();
        let buffer =
            gpu.filled_buffer(bytemuck::cast_slice(&cases), Usage::STORAGE | Usage::COPY_SRC).unwrap();
        let (bindings, bytes) =
            (gpu.bind(&compiled, |_| buffer.as_entire_binding()).unwrap(), size_of_val(&cases[..]));
        let dispatch = |pass: &mut wgpu::ComputePass| {
            pass.set_pipeline(&compiled.pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.dispatch_workgroups(CASES as u32 / 64, 1, 1);
        };
        gpu.time_pass(1, |_| (), dispatch).unwrap();
        let readback = gpu.readback_buffer(bytes).unwrap();
        let found: Vec<[f64; 7]> =
            gpu.download(&buffer, &readback, bytes, bytemuck::pod_collect_to_vec).unwrap();
        for [a, b, found @ ..] in found {
            let expected = [a + b, a * b, a / b, a.sqrt(), f64::from_bits((a < b).into())].map(|it| it + 0.0);
            let bits = |value: f64| value.is_finite().then(|| value.to_bits());
            assert_eq!(found.map(bits), expected.map(bits), "{a:e} and {b:e}");
        }
    }
}
