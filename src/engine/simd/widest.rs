//! Runs a kernel on the machine's widest vectors.

use fearless_simd::prelude::*;
use fearless_simd::{Level, SimdFloatElement, dispatch, f64x2, f64x4};
use fearless_simd_macros::simd;

#[cfg(target_arch = "x86_64")]
use super::avx512f::{Avx512F, F32x16, F64x8};
use super::vector::{FEW_SUMS, Lanes, MANY_SUMS, Vector};

pub trait Real: SimdFloatElement {
    #[cfg(target_arch = "x86_64")]
    type Wide: Vector<Avx512F, Number = Self>;
}

impl Real for f32 {
    #[cfg(target_arch = "x86_64")]
    type Wide = F32x16;
}

impl Real for f64 {
    #[cfg(target_arch = "x86_64")]
    type Wide = F64x8;
}

/// A kernel along the bars. It may keep as many sums going as the registers hold.
pub trait Sums<T>: Sized {
    fn run<S: Copy, V: Vector<S, Number = T>, const SUMS: usize>(self, set: S);
}

/// A kernel in which each lane follows its own run of bars.
pub trait Runs: Sized {
    fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(self, set: S);
}

pub fn run_sums<T: Real>(kernel: impl Sums<T>) {
    run_sums_at(None, kernel);
}

/// With this instruction set, or else the widest.
pub fn run_sums_at<T: Real>(level: Option<Level>, kernel: impl Sums<T>) {
    #[simd]
    fn portable<S: Simd, T: Real>(simd: S, kernel: impl Sums<T>) {
        const SUMS: usize = if cfg!(target_arch = "aarch64") { MANY_SUMS } else { FEW_SUMS };
        kernel.run::<S, T::Native<S>, SUMS>(simd);
    }
    #[cfg(target_arch = "x86_64")]
    if let (Some(set), None) = (Avx512F::new(), level) {
        return set.run(
            #[inline(always)]
            || kernel.run::<_, T::Wide, MANY_SUMS>(set),
        );
    }
    dispatch!(level.unwrap_or_else(Level::new), simd => portable(simd, kernel));
}

pub fn run_lanes(kernel: impl Runs) {
    #[simd]
    fn portable<S: Simd>(simd: S, kernel: impl Runs) {
        match S::f64s::LEN {
            2 => kernel.run::<S, f64x2<S>, 2>(simd),
            _ => kernel.run::<S, f64x4<S>, 4>(simd),
        }
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(set) = Avx512F::new() {
        return set.run(
            #[inline(always)]
            || kernel.run::<_, F64x8, 8>(set),
        );
    }
    dispatch!(Level::new(), simd => portable(simd, kernel));
}

/// The fp64 values in a vector.
pub fn lanes() -> usize {
    struct Count<'a>(&'a mut usize);
    impl Runs for Count<'_> {
        #[inline(always)]
        fn run<S: Copy, V: Lanes<S, LANES>, const LANES: usize>(self, _: S) {
            *self.0 = LANES;
        }
    }
    let mut lanes = 0;
    run_lanes(Count(&mut lanes));
    lanes
}

/// The instruction set in use.
pub fn name() -> String {
    let portable = format!("{:?}", Level::new()).split('(').next().unwrap_or_default().to_uppercase();
    if lanes() == 8 && portable == "AVX2" { "AVX512F".into() } else { portable }
}
