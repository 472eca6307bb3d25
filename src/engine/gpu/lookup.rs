//! The tables from which the device reads a line in a few steps at any length. All lines of one method share them.

use std::ops::Range;

use crate::engine::fp64::Frame;
use crate::plan::{Method, STRIP};

/// The bits that a price loses in a table of moments, so that the sum of the longest window has 62.
pub fn moment_shift(longest: u32) -> u32 {
    longest.next_power_of_two().ilog2()
}

/// A segment's final closes on one timeframe, in fp64 and as wide prices, each after the same history.
pub struct Finals {
    pub closes: Vec<f64>,
    pub wide: Vec<u64>,
}

impl Finals {
    /// For lines up to this length. `lines/` in the shaders has each table's form.
    pub fn table(&self, method: Method, longest: u32) -> Vec<u8> {
        let (parts, entry_bytes) = method.lookup(longest).expect("the method has a table");
        let mut table = Vec::with_capacity(parts * entry_bytes * self.wide.len());
        match method {
            Method::ZScore => self.moments(moment_shift(longest), &mut table),
            Method::Highest => self.greatest(1, parts, &mut table),
            Method::Lowest => self.greatest(-1, parts, &mut table),
            _ => self.sums(parts, &mut table),
        }
        table
    }

    fn sums(&self, parts: usize, table: &mut Vec<u8>) {
        let mut values: Vec<u128> = self.wide.iter().map(|&price| price.into()).collect();
        for _ in 0..parts {
            values.iter_mut().fold(0, |sum, value| {
                *value = value.wrapping_add(sum);
                *value
            });
            table.extend_from_slice(bytemuck::cast_slice(&values));
        }
    }

    fn moments(&self, shift: u32, table: &mut Vec<u8>) {
        let (mut squares, mut sum, mut repeats, mut before) = (0u128, 0u64, 0u64, 0.0);
        for (&close, price) in self.closes.iter().zip(self.wide.iter().map(|price| price >> shift)) {
            (squares, sum) = (squares.wrapping_add(u128::from(price).pow(2)), sum.wrapping_add(price));
            repeats = if std::mem::replace(&mut before, close) == close { repeats + 1 } else { 0 };
            table.extend_from_slice(bytemuck::cast_slice(&[
                squares as u64,
                (squares >> 64) as u64,
                sum,
                repeats,
            ]));
        }
    }

    /// Halved, as a line is.
    fn greatest(&self, sign: i64, parts: usize, table: &mut Vec<u8>) {
        let mut values: Vec<i64> = self.wide.iter().map(|&price| sign * (price / 2) as i64).collect();
        table.extend_from_slice(bytemuck::cast_slice(&values));
        for doubling in 0..2 * (parts - 1) {
            let span = 1 << doubling;
            (span..values.len()).rev().for_each(|at| values[at] = values[at].max(values[at - span]));
            if doubling % 2 == 1 {
                table.extend_from_slice(bytemuck::cast_slice(&values));
            }
        }
    }
}

/// Each bar's close less the final close of the candle before its own, for whole pairs of strips.
pub fn own_moves(frame: &Frame, bars: &Range<usize>) -> Vec<u8> {
    let moves = frame.candles.walk(bars.clone()).map(|(bar, candle)| frame.own_move(bar, candle));
    let mut table: Vec<u8> = moves.flat_map(f64::to_le_bytes).collect();
    table.resize(table.len().next_multiple_of(2 * STRIP * size_of::<f64>()), 0);
    table
}
