//! Lists set bits with AVX-512, which can pack a vector's chosen lanes together in one instruction.

use std::arch::x86_64::*;

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u16x32, u32x16};

use super::chunk::CHUNK_BARS;

/// Room for every 16 bits of a chunk, and for the zeros after the last.
const UNITS: usize = CHUNK_BARS / 16 + 4;

fearless_simd::kernel!(
    /// Writes the position of each set bit, plus `origin`, and returns how many there are. The words must be a
    /// multiple of eight. `scratch` holds twice [`UNITS`], and `out` needs room for sixteen more than there are.
    #[inline(always)]
    pub fn list_bits(
        simd: Avx512,
        words: &[u64],
        origin: u32,
        scratch: &mut [u16],
        out: &mut [u32],
    ) -> usize {
        let (units, starts) = scratch[..2 * UNITS].split_at_mut(UNITS);
        let (mut listed, mut start) = (0, u16x32::from_fn(simd, |lane| 16 * lane as u16));
        for &vector in bytemuck::cast_slice(words).as_chunks().0 {
            let vector = u16x32::load_array(simd, vector);
            let has_bits = !vector.simd_eq(0);
            vector.compress(has_bits).store_slice(&mut units[listed..listed + 32]);
            start.compress(has_bits).store_slice(&mut starts[listed..listed + 32]);
            listed += has_bits.to_bitmask().count_ones() as usize;
            start += 16 * 32;
        }
        units[listed..listed + 4].fill(0);

        let (every_bit, mut count) = (u8x64::from_fn(simd, |bit| bit as u8).into(), 0);
        let fours = units.as_chunks::<4>().0.iter().zip(starts.as_chunks::<4>().0);
        for (&units, &starts) in fours.take(listed.div_ceil(4)) {
            let starts = _mm512_cvtepu16_epi32(_mm256_set1_epi64x(bytemuck::cast(starts)));
            let bits: u64 = bytemuck::cast(units);
            let (mut packed, end) =
                (_mm512_maskz_compress_epi8(bits, every_bit), count + bits.count_ones() as usize);
            while count < end {
                let places = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
                let start = _mm512_permutexvar_epi32(_mm512_srli_epi32::<4>(places), starts);
                let [places, start]: [u32x16<_>; 2] = [places.simd_into(simd), start.simd_into(simd)];
                (start + (places & 15) + origin).store_slice(&mut out[count..count + 16]);
                (packed, count) = (_mm512_alignr_epi32::<4>(packed, packed), count + 16);
            }
            count = end;
        }
        count
    }
);
