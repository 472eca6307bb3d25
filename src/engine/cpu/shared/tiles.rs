//! Cuts a group's pairs into tiles of neighbours, and finds the sets of rows that tiles have in common.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::row::RowValues;
use crate::engine::simd::{self, Bounds, MOST_PAIRS};
use crate::plan::Entry;

/// Screening a tile costs about as much as comparing two pairs, and spares half of the words.
const LEAST_SCREENED_PAIRS: usize = 12;

pub struct Tiling {
    pub pairs: Vec<[u32; 2]>,
    /// Each tile's members.
    pub members: Vec<Range<usize>>,
    pub tiles: Vec<Tile>,
    envelopes: Vec<Envelope>,
}

pub struct Tile {
    /// The places, among its own, of the pairs that are neither ties nor mirror images.
    pub distinct: Vec<u8>,
    /// Those of its left rows and of its right ones, if it is worth screening.
    envelopes: Option<[usize; 2]>,
}

/// The least and the greatest of some rows, at each bar of a chunk.
struct Envelope {
    rows: Vec<u32>,
    bounds: Vec<Bounds>,
}

impl Tiling {
    /// It has about as many envelopes as there are rows, at most.
    pub fn new(entries: &[Entry], pairs: &[[u32; 2]], rows: usize) -> Self {
        let after = |start: usize| {
            (start < pairs.len()).then(|| start..start + tile_size(&entries[start..], &pairs[start..]))
        };
        let members: Vec<_> = std::iter::successors(after(0), |last| after(last.end)).collect();
        let (mut envelopes, mut known) = (Vec::new(), FxHashMap::default());
        let tile = |members: &Range<usize>| {
            let pairs = &pairs[members.clone()];
            let is_distinct = |pair: usize| pairs[pair][0] != pairs[pair][1] && !is_mirror_image(pairs, pair);
            let distinct: Vec<u8> = (0..pairs.len() as u8).filter(|&pair| is_distinct(pair.into())).collect();
            let sides = [0, 1].map(|side| {
                let mut rows: Vec<u32> =
                    distinct.iter().map(|&pair| pairs[usize::from(pair)][side]).collect();
                rows.sort_unstable();
                rows.dedup();
                rows
            });
            let pays = distinct.len() >= LEAST_SCREENED_PAIRS.max(sides[0].len() + sides[1].len() + 1);
            let has_room = envelopes.len() < rows;
            let place = |rows: Vec<u32>| {
                *known.entry(rows).or_insert_with_key(|rows| {
                    envelopes.push(Envelope { rows: rows.clone(), bounds: Vec::new() });
                    envelopes.len() - 1
                })
            };
            Tile { distinct, envelopes: (pays && has_room).then(|| sides.map(place)) }
        };
        Self { pairs: pairs.to_vec(), tiles: members.iter().map(tile).collect(), members, envelopes }
    }

    pub fn fill_envelopes(&mut self, rows: &[RowValues], words: usize) {
        self.envelopes.par_iter_mut().for_each(|envelope| {
            let rows: Vec<_> = envelope.rows.iter().map(|&row| &rows[row as usize].coarse[..]).collect();
            envelope.bounds.resize(words, Bounds::ZERO);
            simd::envelope(&rows, &mut envelope.bounds);
        });
    }

    pub fn bounds(&self, tile: usize) -> Option<[&[Bounds]; 2]> {
        Some(self.tiles[tile].envelopes?.map(|envelope| &self.envelopes[envelope].bounds[..]))
    }
}

/// A tile ends at the curve's longest leap, so that it is a whole square of the grid where it can be.
fn tile_size(entries: &[Entry], pairs: &[[u32; 2]]) -> usize {
    let mut originals = (0..pairs.len()).filter(|&pair| !is_mirror_image(pairs, pair));
    let Some(most) = originals.nth(MOST_PAIRS) else { return pairs.len() };
    (1..=most).max_by_key(|&size| entries[size - 1].leap_to(&entries[size])).unwrap_or(most)
}

/// Whether a pair has the same close calls as the one before, and elsewhere the opposite bits.
#[inline]
pub fn is_mirror_image(pairs: &[[u32; 2]], pair: usize) -> bool {
    let reverses = |pair: usize| match pairs.get(pair.wrapping_sub(1)..=pair) {
        Some(&[before, [left, right]]) => before == [right, left] && left != right,
        _ => false,
    };
    reverses(pair) && !reverses(pair - 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Call, Form, Grouping, Workload, placed_combos};
    use crate::{Grid, Series};

    #[test]
    fn tiles_are_whole_squares_that_share_their_envelopes() {
        let series = Series::synthetic(500, 1).unwrap();
        // The first has three lengths short of a square on one side, and the second has mirror images.
        for (rule, sizes, envelopes) in [
            ("sma(11..23) > sma(32..47)", vec![40, 40, 64, 64], 4),
            ("sma(8..23) > sma(8..23)", vec![64, 128, 64], 6),
        ] {
            let grid = Grid::builder().long_when(rule).build().unwrap();
            let workload = Workload::new(&series, &grid).unwrap();
            let placed_combos = placed_combos(&workload, &workload.warm);
            let entries = Call::new(&workload, &placed_combos).entries;
            let group = Grouping::new(&workload, 500, 500).groups(&entries).next().unwrap();
            let Form::Rows { rows, pairs, .. } = &group.form else { panic!("{rule} shares its lines") };
            let tiling = Tiling::new(&entries, pairs, rows.len());
            assert_eq!(tiling.members.iter().map(Range::len).collect::<Vec<_>>(), sizes, "{rule}");
            assert_eq!(tiling.envelopes.len(), envelopes, "{rule}");
        }
    }
}
