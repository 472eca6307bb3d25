//! From a vector for each step to a run of steps for each lane.

use super::vector::Lanes;

/// Puts the results of the steps from `done` on in each lane's run of `steps`.
#[inline(always)]
pub fn deal<S, V: Lanes<S, LANES>, const LANES: usize>(
    results: &mut [V],
    out: &mut [f64],
    steps: usize,
    done: usize,
) {
    let squares = results.as_chunks_mut::<LANES>().0;
    for square in &mut *squares {
        transpose(square);
    }
    for (lane, out) in out.chunks_mut(steps).take(LANES).enumerate() {
        let (whole, rest) = out.get_mut(done..).unwrap_or_default().as_chunks_mut::<LANES>();
        for (out, square) in whole.iter_mut().zip(&*squares) {
            square[lane].write(out);
        }
        if let Some(square) = squares.get(whole.len()) {
            let mut last = [0.0; LANES];
            square[lane].write(&mut last);
            rest.copy_from_slice(&last[..rest.len()]);
        }
    }
}

#[inline(always)]
fn transpose<S, V: Lanes<S, LANES>, const LANES: usize>(square: &mut [V; LANES]) {
    for _ in 0..LANES.ilog2() {
        let rows = *square;
        for row in 0..LANES / 2 {
            (square[2 * row], square[2 * row + 1]) = rows[row].zipped(rows[row + LANES / 2]);
        }
    }
}
