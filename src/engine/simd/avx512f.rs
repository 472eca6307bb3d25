//! AVX-512 as Skylake and Cascade Lake servers have it. `fearless_simd` asks for Ice Lake's, and would leave half of
//! their arithmetic idle.

use std::arch::x86_64::*;
use std::ops::{Add, Mul, Sub};

use super::vector::{Lanes, Vector};

/// Exists only on a machine that has the instructions, and so do the vectors that are made from it.
#[derive(Clone, Copy)]
pub struct Avx512F(());

impl Avx512F {
    #[inline]
    pub fn new() -> Option<Self> {
        is_x86_feature_detected!("avx512f").then_some(Self(()))
    }

    /// `kernel` must be inlined, with all that it calls.
    #[inline(always)]
    pub fn run<T>(self, kernel: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f")]
        fn enabled<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        // SAFETY: `self` proves that the machine has the feature.
        unsafe { enabled(kernel) }
    }
}

/// For use where an [`Avx512F`], or one of its vectors, is at hand.
macro_rules! proven {
    ($intrinsics:expr) => {
        // SAFETY: that value proves that the machine has them, and none takes a pointer.
        unsafe { $intrinsics }
    };
}

macro_rules! vector {
    ($name:ident($raw:ty) = [$number:ty; $width:literal], [$fused:ident $compare:ident $min:ident $abs:ident], $($operator:ident $method:ident $intrinsic:ident),*) => {
        #[derive(Clone, Copy)]
        pub struct $name($raw);

        impl Vector<Avx512F> for $name {
            type Number = $number;
            const WIDTH: usize = $width;

            #[inline(always)]
            fn filled(_: Avx512F, value: $number) -> Self {
                Self(bytemuck::cast([value; $width]))
            }

            #[inline(always)]
            fn read(_: Avx512F, values: &[$number]) -> Self {
                Self(bytemuck::cast::<[$number; $width], _>(*values.first_chunk().expect("a vector fits")))
            }

            #[inline(always)]
            fn write(self, out: &mut [$number]) {
                *out.first_chunk_mut::<$width>().expect("a vector fits") = bytemuck::cast(self.0);
            }

            #[inline(always)]
            fn fused(self, factor: Self, term: Self) -> Self {
                Self(proven!($fused(self.0, factor.0, term.0)))
            }

            #[inline(always)]
            fn below(self, other: Self) -> u64 {
                proven!($compare::<_CMP_LT_OQ>(self.0, other.0)).into()
            }

            #[inline(always)]
            fn nearer(self, other: Self) -> Self {
                Self(proven!($min(self.0, $abs(other.0))))
            }
        }

        $(impl $operator for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(proven!($intrinsic(self.0, other.0)))
            }
        })*
    };
}

vector!(F32x16(__m512) = [f32; 16], [_mm512_fmadd_ps _mm512_cmp_ps_mask _mm512_min_ps _mm512_abs_ps],
    Add add _mm512_add_ps, Sub sub _mm512_sub_ps, Mul mul _mm512_mul_ps);
vector!(F64x8(__m512d) = [f64; 8], [_mm512_fmadd_pd _mm512_cmp_pd_mask _mm512_min_pd _mm512_abs_pd],
    Add add _mm512_add_pd, Sub sub _mm512_sub_pd, Mul mul _mm512_mul_pd);

impl F64x8 {
    #[inline(always)]
    fn bits(self) -> __m512i {
        bytemuck::cast(self.0)
    }
}

impl Lanes<Avx512F, 8> for F64x8 {
    #[inline(always)]
    fn push_sign(self, next: Self) -> Self {
        let sign = bytemuck::cast([i64::MIN; 8]);
        Self(bytemuck::cast(proven!(_mm512_or_si512(
            _mm512_srli_epi64::<1>(self.bits()),
            _mm512_and_si512(next.bits(), sign)
        ))))
    }

    #[inline(always)]
    fn signs(self) -> [u64; 8] {
        bytemuck::cast(self.0)
    }

    #[inline(always)]
    fn least_halves(self, other: Self) -> Self {
        Self(bytemuck::cast(proven!(_mm512_min_epu32(self.bits(), other.bits()))))
    }

    #[inline(always)]
    fn zipped(self, other: Self) -> (Self, Self) {
        let [low, high]: [__m512i; 2] =
            bytemuck::cast([0i64, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15]);
        (
            Self(proven!(_mm512_permutex2var_pd(self.0, low, other.0))),
            Self(proven!(_mm512_permutex2var_pd(self.0, high, other.0))),
        )
    }
}
