//! Words of bits. Bit `i % 64` of word `i / 64` stands for bar `i`.

use std::ops::Range;

pub const WORD_BITS: usize = 64;

/// The bits of a word whose bars lie in a range.
pub fn word_mask(word: usize, bars: &Range<usize>) -> u64 {
    let from =
        |bar: usize| u64::MAX.unbounded_shl(bar.saturating_sub(word * WORD_BITS).min(WORD_BITS) as u32);
    from(bars.start) & !from(bars.end)
}

/// The positions of a word's set bits, lowest first.
pub fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

/// Runs a test with each instruction set that this machine has, and so at each of its vector widths.
#[cfg(test)]
pub fn at_every_level(mut test: impl FnMut(fearless_simd::Level)) {
    use fearless_simd::Level;
    let best = Level::new();
    test(best);
    test(Level::baseline());
    #[cfg(target_arch = "x86_64")]
    [best.as_sse4_2().map(Level::Sse4_2), best.as_avx2().map(Level::Avx2)]
        .into_iter()
        .flatten()
        .for_each(test);
}
