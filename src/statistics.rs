//! Summaries of samples.

/// Interpolates between neighbours. Zero for no values.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let Some(last) = sorted.len().checked_sub(1) else { return 0.0 };
    let position = share * last as f64;
    let (low, high) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    if low == high { low } else { low + (high - low) * position.fract() }
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// The standard error of the median, from the median absolute deviation, so that a stall does not inflate it.
pub fn median_error(values: &[f64]) -> f64 {
    /// For normal noise: 1.4826 turns that deviation into σ, and a median varies √(π/2) times as much as a mean.
    const SCALE: f64 = 1.4826 * 1.2533;
    let centre = median(values);
    let deviations: Vec<f64> = values.iter().map(|value| (value - centre).abs()).collect();
    SCALE * median(&deviations) / (values.len().max(1) as f64).sqrt()
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f64::max(count, 1.0)
}

/// Unlike `f64::max`, this is one instruction.
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

pub fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The least and the greatest.
pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (smaller(value, low), larger(value, high))
    })
}

/// As [`extent`], four at a time, so that the comparisons need not wait for each other.
#[inline(always)]
pub fn slice_extent(values: &[f64]) -> (f64, f64) {
    let ((quads, rest), mut lows, mut highs) =
        (values.as_chunks::<4>(), [f64::INFINITY; 4], [f64::NEG_INFINITY; 4]);
    for quad in quads {
        for lane in 0..4 {
            (lows[lane], highs[lane]) = (smaller(quad[lane], lows[lane]), larger(quad[lane], highs[lane]));
        }
    }
    let (low, high) = extent(rest.iter().copied());
    (lows.into_iter().fold(low, smaller), highs.into_iter().fold(high, larger))
}

/// At most `count` items, each from the middle of an equal part.
pub fn spread<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|index| items[(2 * index + 1) * items.len() / (2 * count)]).collect()
}

/// At most `count` items, evenly spaced, the first and the last among them.
pub fn evenly<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|index| items[index * (items.len() - 1) / (count - 1).max(1)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries() {
        assert_eq!(median(&[9.0, 1.0, 2.0, 4.0]), 3.0);
        assert_eq!(quantile(&[0.0, 10.0], 0.25), 2.5);
        assert_eq!(quantile(&[1.0, f64::INFINITY, f64::INFINITY], 0.9), f64::INFINITY);
        assert_eq!(mean([1.0, 2.0]), 1.5);
        assert_eq!(extent([3.0, -1.0, 2.0]), (-1.0, 3.0));
        assert_eq!(slice_extent(&[3.0, -1.0, 2.0, 0.0, 4.0]), (-1.0, 4.0));
    }
}
