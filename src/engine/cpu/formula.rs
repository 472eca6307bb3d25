//! A line whose value at any candle is a few weighted entries of a table, so that it need not be kept.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

#[derive(Clone)]
pub struct Formula {
    pub table: Arc<Vec<f64>>,
    /// A weight, and the entry that it weighs at the first candle.
    pub terms: [(f64, usize); 4],
}

impl Formula {
    #[inline(always)]
    pub fn at(&self, candle: usize) -> f64 {
        let [(a, first), (b, second), (c, third), (d, fourth)] = self.terms;
        let table = &self.table[candle..];
        (a * table[first] + b * table[second]) + (c * table[third] + d * table[fourth])
    }

    /// Writes the values from this candle on.
    pub fn fill(&self, candle: usize, out: &mut [f64]) {
        dispatch!(Level::new(), simd => weigh(simd, self, candle, out));
    }
}

#[simd]
fn weigh<S: Simd>(simd: S, formula: &Formula, candle: usize, out: &mut [f64]) {
    let [(a, first), (b, second), (c, third), (d, fourth)] = formula.terms;
    let (table, count) = (&formula.table[candle..], out.len());
    let (first, second) = (&table[first..][..count], &table[second..][..count]);
    let (third, fourth) = (&table[third..][..count], &table[fourth..][..count]);
    let lanes = S::f64s::LEN;
    let rows = first
        .chunks_exact(lanes)
        .zip(second.chunks_exact(lanes))
        .zip(third.chunks_exact(lanes).zip(fourth.chunks_exact(lanes)));
    for (out, ((first, second), (third, fourth))) in out.chunks_exact_mut(lanes).zip(rows) {
        let sum = S::f64s::from_slice(simd, second).mul_add(b, S::f64s::from_slice(simd, first) * a);
        S::f64s::from_slice(simd, fourth)
            .mul_add(d, S::f64s::from_slice(simd, third).mul_add(c, sum))
            .store_slice(out);
    }
    for (at, out) in out.iter_mut().enumerate().skip(count - count % lanes) {
        *out = formula.at(candle + at);
    }
}
