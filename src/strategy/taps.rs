//! Collapses a gap into one convolution over the differences of closes.

use super::average::{Gap, Shape, Stack};

impl Gap {
    /// The weights, oldest first, that turn the last `window − 1` differences into this gap.
    ///
    /// An average lies below the close by each difference times the weight of all closes older than
    /// that difference, so a tap is the right average's tail weight less the left one's.
    /// A recursive average gives the taps of its seed.
    pub fn taps(self) -> Vec<f64> {
        let mut taps = vec![0.0; self.window().max(2) - 1];
        if self.left != self.right {
            for (sign, average) in [(-1.0, self.left), (1.0, self.right)] {
                let start = taps.len() + 1 - average.window();
                let tails = &mut taps[start..];
                match average.shape() {
                    Shape::Stack(stack) => add_stack_tails(&stack, sign, tails),
                    Shape::Weighted(_, weight) => add_weighted_tails(weight, sign, tails),
                    Shape::Exponential(_) => add_weighted_tails(|_, _| 1.0, sign, tails),
                }
            }
        }
        taps
    }

    /// The most by which any of [`Self::taps`] is off. Each of its terms is at most its coefficient in size, and
    /// meets six roundings of its own and one for each term that is added.
    pub fn tap_error(self) -> f64 {
        let (mut terms, mut size) = (0.0, 0.0);
        for average in self.sides().into_iter().filter(|average| average.window() > 1) {
            let stack = average.stack();
            terms += stack.map_or(1, |stack| stack.terms().count()) as f64;
            size += stack.map_or(1.0, |stack| stack.terms().map(|term| term.0.abs()).sum());
        }
        (6.0 + terms) * size * f64::EPSILON / 2.0
    }
}

/// The tails are whole numbers, so only their scaling rounds.
fn add_stack_tails(stack: &Stack, sign: f64, tails: &mut [f64]) {
    for (coefficient, inner) in stack.terms() {
        let (weights, mut tail) = stack.whole_weights(inner);
        let scale = sign * coefficient / tail as f64;
        for (out, weight) in tails.iter_mut().rev().zip(weights) {
            tail -= weight;
            *out += scale * tail as f64;
        }
    }
}

fn add_weighted_tails(weight: fn(f64, f64) -> f64, sign: f64, tails: &mut [f64]) {
    let length = tails.len() + 1;
    // Kahan's sums, so that the error does not grow with the length.
    let (mut sum, mut lost) = (0.0, 0.0);
    let older = (0..length).map(|j| {
        let (before, term) = (sum, weight(j as f64, length as f64) - lost);
        sum += term;
        lost = (sum - before) - term;
        sum
    });
    let older: Vec<f64> = older.collect();
    let scale = sign / older[length - 1];
    tails.iter_mut().zip(older).for_each(|(tail, older)| *tail += scale * older);
}

#[cfg(test)]
mod tests {
    use crate::strategy::{Average, Gap};

    fn offset_taps(name: &str, length: u32) -> Vec<f64> {
        Gap::offset(Average::named(name).unwrap().with_length(length)).taps()
    }

    #[test]
    fn small_averages_by_hand() {
        assert_eq!(offset_taps("sma", 4), [-0.25, -0.5, -0.75]);
        assert_eq!(offset_taps("wma", 3), [-1.0 / 6.0, -0.5]);
        assert_eq!(offset_taps("sma", 1), [0.0]);
        // hma(2) is 2·close − wma(2).
        assert_eq!(offset_taps("hma", 2), [1.0 / 3.0]);
    }

    #[test]
    fn a_wma_lags_a_straight_line_by_a_third_of_its_window() {
        let lag: f64 = offset_taps("wma", 20_000).iter().sum();
        assert!((lag + 19_999.0 / 3.0).abs() < 1e-9);
    }
}
