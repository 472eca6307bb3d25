//! What the kernels that are bound by arithmetic ask of a vector. It is little, so that [`super::widest`] can offer
//! them an instruction set that `fearless_simd` does not.

use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x4, u32x4, u32x8};

/// With three taps and one input, twelve sums fill sixteen registers.
pub const FEW_SUMS: usize = 12;
/// An Apple core needs sixteen to hide the latency of its four multiply-add units.
pub const MANY_SUMS: usize = 24;

/// A value of `Set` proves that the machine has its instructions.
pub trait Vector<Set>: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    type Number: Copy + From<i8>;
    const WIDTH: usize;

    fn filled(set: Set, value: Self::Number) -> Self;
    /// From the start of a slice.
    fn read(set: Set, values: &[Self::Number]) -> Self;
    fn write(self, out: &mut [Self::Number]);
    /// `self · factor + term`
    fn fused(self, factor: Self, term: Self) -> Self;
    /// A bit for each lane in which it is the less.
    fn below(self, other: Self) -> u64;
    /// The lesser of itself and the other's magnitude.
    fn nearer(self, other: Self) -> Self;
}

/// fp64 lanes that each follow their own run of bars. With a constant width, a table's rows are arrays and need no
/// bounds checks.
pub trait Lanes<Set, const LANES: usize>: Vector<Set, Number = f64> {
    /// Adds each lane's sign to those that its bits hold.
    fn push_sign(self, next: Self) -> Self;
    /// The last 64 that were pushed, the first of them in the lowest bit.
    fn signs(self) -> [u64; LANES];
    /// The lesser of each 32 bits, as unsigned integers.
    fn least_halves(self, other: Self) -> Self;
    /// A lane of each in turn.
    fn zipped(self, other: Self) -> (Self, Self);
}

impl<S: Simd, V: SimdFloat<S>> Vector<S> for V {
    type Number = V::Element;
    const WIDTH: usize = V::LEN;

    #[inline(always)]
    fn filled(simd: S, value: V::Element) -> Self {
        V::splat(simd, value)
    }

    #[inline(always)]
    fn read(simd: S, values: &[V::Element]) -> Self {
        V::from_slice(simd, &values[..V::LEN])
    }

    #[inline(always)]
    fn write(self, out: &mut [V::Element]) {
        self.store_slice(&mut out[..V::LEN]);
    }

    #[inline(always)]
    fn fused(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }

    #[inline(always)]
    fn below(self, other: Self) -> u64 {
        self.simd_lt(other).to_bitmask()
    }

    #[inline(always)]
    fn nearer(self, other: Self) -> Self {
        self.min(other.abs())
    }
}

macro_rules! portable_lanes {
    ($vector:ident, $halves:ident, $lanes:literal) => {
        impl<S: Simd> Lanes<S, $lanes> for $vector<S> {
            /// Two shifts need no register for a mask.
            #[inline(always)]
            fn push_sign(self, next: Self) -> Self {
                Self::from_bits(self.to_bits() << 1 | next.to_bits() >> 63)
            }

            #[inline(always)]
            fn signs(self) -> [u64; $lanes] {
                self.to_bits().reverse_bits().into()
            }

            #[inline(always)]
            fn least_halves(self, other: Self) -> Self {
                self.bitcast::<$halves<S>>().min(other.bitcast::<$halves<S>>()).bitcast()
            }

            #[inline(always)]
            fn zipped(self, other: Self) -> (Self, Self) {
                self.interleave(other)
            }
        }
    };
}

portable_lanes!(f64x2, u32x4, 2);
portable_lanes!(f64x4, u32x8, 4);
