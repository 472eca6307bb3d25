//! Collapses a gap into one convolution over the differences of closes.

use super::{Gap, Shape, Stack, Window};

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
}

/// Running sums make this O(taps). They hold whole numbers, so only the last scaling rounds.
fn add_stack_tails(stack: &Stack, sign: f64, tails: &mut [f64]) {
    let outer = Window::Ramp(stack.outer);
    let newest_first = tails.len();
    for (coefficient, inner) in stack.terms() {
        let total = outer.total_weight() as i64 * inner.total_weight() as i64;
        let scale = sign * coefficient / total as f64;
        let (mut tail, mut weight, mut recent) = (total, 0, 0);
        for age in 0..(stack.outer + inner.length() - 2).min(newest_first) {
            let entering = inner.weight(age) as i64;
            let leaving = age.checked_sub(stack.outer).map_or(0, |age| inner.weight(age) as i64);
            weight += stack.outer as i64 * entering - recent;
            recent += entering - leaving;
            tail -= weight;
            tails[newest_first - 1 - age] += scale * tail as f64;
        }
    }
}

fn add_weighted_tails(weight: fn(f64, f64) -> f64, sign: f64, tails: &mut [f64]) {
    let length = tails.len() + 1;
    let weights: Vec<f64> = (0..length).map(|j| weight(j as f64, length as f64)).collect();
    let scale = sign / weights.iter().sum::<f64>();
    let mut older = 0.0;
    for (tail, weight) in tails.iter_mut().zip(weights) {
        older += weight;
        *tail += scale * older;
    }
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
