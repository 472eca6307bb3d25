//! The CPU's roofs.

use std::hint::black_box;

use rayon::prelude::*;

use crate::engine::simd;
use crate::error::Result;
use crate::market::random::Random;
use crate::measure::rounds::wall_clock;
use crate::statistics::extent;

/// Several times the largest last cache.
const STREAM_VALUES: usize = (512 << 20) / size_of::<f64>();
const PEAK_STEPS: usize = 1 << 17;
const TRIALS: usize = 5;

pub fn seconds_per_flop(peak: fn(usize, f64) -> f64) -> Result<(f64, f64)> {
    let (pieces, mut flops) = (32 * rayon::current_num_threads(), 0.0);
    let (seconds, spent) = wall_clock(|| {
        let piece = |index: usize| peak(PEAK_STEPS, black_box((1 + index) as f64 / (2 + pieces) as f64));
        flops = (0..pieces).into_par_iter().with_max_len(1).map(piece).sum();
        Ok(())
    })?;
    Ok((seconds / flops, spent))
}

pub fn memory_bandwidth() -> Result<f64> {
    const PIECE: usize = 1 << 18;
    let mut values = vec![0.0; STREAM_VALUES];
    values.par_chunks_mut(PIECE).enumerate().for_each(|(seed, piece)| {
        let mut random = Random::new(seed as u64);
        piece.fill_with(|| random.uniform());
    });
    let read = || {
        black_box(values.par_chunks(PIECE).map(simd::stream).sum::<f64>());
        Ok(())
    };
    let times = (0..TRIALS).map(|_| Ok(wall_clock(read)?.0)).collect::<Result<Vec<_>>>()?;
    Ok(size_of_val(&values[..]) as f64 / extent(times).0)
}
