//! An axis: its range, its ticks, and where a value falls on it.

use super::dates;
use crate::statistics::extent;

#[derive(Clone)]
pub struct Scale {
    pub title: String,
    pub ticks: Vec<(f64, String)>,
    log: bool,
    /// In the axis's own units: decades, if it is logarithmic.
    low: f64,
    high: f64,
    /// Where zero stands on a logarithmic axis that has to show it.
    zero: Option<f64>,
}

fn finite(values: impl IntoIterator<Item = f64>, fallback: (f64, f64)) -> (f64, f64) {
    let (low, high) = extent(values.into_iter().filter(|value| value.is_finite()));
    if low <= high { (low.clamp(-1e150, 1e150), high.clamp(-1e150, 1e150)) } else { fallback }
}

/// The least of 1, 2 or 5 times a power of ten that is at least `rough`.
pub fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|&step| step >= rough).unwrap_or(10.0 * power)
}

impl Scale {
    pub fn linear(title: &str, values: impl IntoIterator<Item = f64>, unit: fn(f64) -> String) -> Self {
        let (low, high) = finite(values, (0.0, 1.0));
        let has_width = high - low > (1e-9 * high.abs()).max(1e-150);
        let pad = if has_width { 0.04 * (high - low) } else { 0.9 * high.abs().max(4.0) };
        let (low, high) = (low - pad, high + pad);
        let step = round_step((high - low) / 8.0);
        let ticks =
            ((low / step).ceil() as i64..=(high / step).floor() as i64).map(|index| index as f64 * step);
        Self {
            title: title.into(),
            ticks: ticks.map(|tick| (tick, unit(tick))).collect(),
            log: false,
            low,
            high,
            zero: None,
        }
    }

    /// Zero, if it is among the values, gets a place of its own below the smallest.
    pub fn log(title: &str, values: impl IntoIterator<Item = f64>, unit: fn(f64) -> String) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        let (least, most) = finite(values.iter().map(|value| value.log10()), (0.0, 1.0));
        let pad = (0.06 * (most - least)).max(0.1);
        let zero = values.contains(&0.0).then(|| least.floor() - ((most - least) / 8.0).max(0.5));
        let (low, high) = (zero.unwrap_or(least) - pad, most + pad);
        let digits: &[f64] = match high - low {
            ..0.7 => &[1.0, 1.2, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0],
            ..2.8 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let stride = ((high - low) / 10.0).ceil().max(1.0) as i32;
        let decades = (low.floor() as i32..=high.ceil() as i32).filter(|decade| decade % stride == 0);
        let floor = if zero.is_some() { least.floor() - 0.01 } else { low };
        let ticks = decades.flat_map(|decade| digits.iter().map(move |digit| digit * 10f64.powi(decade)));
        let ticks = ticks.filter(|tick| (floor..=high).contains(&tick.log10())).chain(zero.map(|_| 0.0));
        Self {
            title: title.into(),
            ticks: ticks.map(|tick| (tick, unit(tick))).collect(),
            log: true,
            low,
            high,
            zero,
        }
    }

    /// Equal cells, numbered from 0, of which up to about a dozen are labelled, the last among them.
    pub fn cells(title: &str, labels: Vec<String>) -> Self {
        let (count, longest) = (labels.len().max(1), labels.iter().map(String::len).max().unwrap_or(0));
        let stride = count.div_ceil(if longest > 6 { 8 } else { 12 });
        let is_labelled = |cell: usize| {
            cell + 1 == count || (cell.is_multiple_of(stride) && cell + stride * 3 / 4 + 1 < count)
        };
        let ticks = labels.into_iter().enumerate().filter(|it| is_labelled(it.0));
        let ticks = ticks.map(|(cell, label)| (cell as f64, label)).collect();
        Self { title: title.into(), ticks, log: false, low: -0.5, high: count as f64 - 0.5, zero: None }
    }

    /// Of seconds since 1970 began on the named clock.
    pub fn dates(seconds: impl IntoIterator<Item = f64>, clock: &str) -> Self {
        let (first, last) = finite(seconds, (0.0, 1.0));
        let [first, last] = [first, last].map(|time| time.clamp(-dates::FARTHEST, dates::FARTHEST));
        let pad = if last - first > 0.01 { 0.015 * (last - first) } else { 0.01 };
        let (low, high) = (first - pad, last + pad);
        Self {
            title: dates::title(first, last, clock),
            ticks: dates::ticks(low, high),
            log: false,
            low,
            high,
            zero: None,
        }
    }

    /// With room for a line of text above the highest value.
    pub fn with_headroom(self) -> Self {
        Self { high: self.high + 0.05 * (self.high - self.low), ..self }
    }

    /// From 0 at the low end to 1 at the high end, and beyond them for a value that is out of range.
    pub fn share(&self, value: f64) -> f64 {
        let position = match self.zero {
            Some(zero) if value <= 0.0 => zero,
            _ if self.log => value.log10(),
            _ => value,
        };
        (position - self.low) / (self.high - self.low)
    }

    /// The value at a share of the axis.
    pub fn at(&self, share: f64) -> f64 {
        let position = self.low + share * (self.high - self.low);
        if self.log { 10f64.powf(position) } else { position }
    }

    pub fn holds(&self, value: f64) -> bool {
        (0.0..=1.0).contains(&self.share(value))
    }
}
