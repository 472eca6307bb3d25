//! Colours that stand for ranges of a figure, and their key.

use std::ops::Range;

use super::canvas::{Anchor, Canvas};
use super::colour::{Colour, INK};
use super::scale::round_step;

/// Light, middle and deep. Blue and orange stay apart in every common kind of colour blindness.
const BLUES: [Colour; 3] = [Colour(214, 232, 245), Colour(77, 152, 202), Colour(8, 62, 120)];
const ORANGES: [Colour; 3] = [Colour(253, 229, 200), Colour(238, 144, 52), Colour(140, 58, 4)];
/// One value in this many, at each end, is left out in choosing the ranges, lest a few flatten the rest.
const VALUES_PER_OUTLIER: usize = 20;
const WIDEST_SWATCH: f64 = 90.0;

pub struct Shades {
    /// The least value, the edges between the shades, and the greatest. A value on an edge takes the lower shade.
    bounds: Vec<f64>,
    colours: Vec<Colour>,
    unit: fn(f64) -> String,
}

impl Shades {
    /// Blue above the turn and orange up to it, each deeper away from it. `None` without values.
    pub fn diverging(values: &[f64], turn: f64, unit: fn(f64) -> String) -> Option<Self> {
        let values = sorted(values);
        let (below, above) = values.split_at(values.partition_point(|&value| value <= turn));
        let (mut edges, mut colours) = (Vec::new(), Vec::new());
        let has_both = !below.is_empty() && !above.is_empty();
        let most_shades = if has_both { 5.0 } else { 9.0 };
        if !below.is_empty() {
            let (low, high) = bulk(below);
            edges = round_edges(low..if has_both { turn } else { high }, most_shades);
            colours.extend(ramp(ORANGES, edges.len() + 1).rev());
        }
        edges.extend(has_both.then_some(turn));
        if !above.is_empty() {
            let (low, high) = bulk(above);
            let upper = round_edges(if has_both { turn } else { low }..high, most_shades);
            colours.extend(ramp(BLUES, upper.len() + 1));
            edges.extend(upper);
        }
        Self::new(&values, edges, colours, unit)
    }

    /// Blue, deepest at the high end or at the low one. `None` without values.
    pub fn one_hue(values: &[f64], is_high_deep: bool, unit: fn(f64) -> String) -> Option<Self> {
        let values = sorted(values);
        let (low, high) = bulk(&values);
        let edges = round_edges(low..high, 9.0);
        let mut colours: Vec<_> = ramp(BLUES, edges.len() + 1).collect();
        if !is_high_deep {
            colours.reverse();
        }
        Self::new(&values, edges, colours, unit)
    }

    fn new(sorted: &[f64], edges: Vec<f64>, colours: Vec<Colour>, unit: fn(f64) -> String) -> Option<Self> {
        Some(Self { bounds: [vec![*sorted.first()?], edges, vec![*sorted.last()?]].concat(), colours, unit })
    }

    pub fn colour(&self, value: f64) -> Colour {
        self.colours[self.bounds[1..self.colours.len()].partition_point(|&edge| edge < value)]
    }

    pub(super) fn draw_key(&self, canvas: &mut Canvas, room: Range<f64>) {
        let width = ((room.end - room.start - 24.0) / self.colours.len() as f64).min(WIDEST_SWATCH);
        let (top, left) = (canvas.top, |place: usize| room.start + width * place as f64);
        for (place, &colour) in self.colours.iter().enumerate() {
            canvas.block((left(place), top), (left(place + 1) - 1.0, top + 12.0), colour);
        }
        for (place, &bound) in self.bounds.iter().enumerate() {
            canvas.text(&(self.unit)(bound), (left(place), top + 24.0), INK, Anchor::Middle);
        }
        canvas.top += 44.0;
    }
}

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The extent of the finite values, less their outliers.
fn bulk(sorted: &[f64]) -> (f64, f64) {
    let finite: Vec<f64> = sorted.iter().copied().filter(|value| value.is_finite()).collect();
    let outliers = if finite.len() < 8 { 0 } else { finite.len().div_ceil(VALUES_PER_OUTLIER) };
    finite.get(outliers).map_or((0.0, 0.0), |&low| (low, finite[finite.len() - 1 - outliers]))
}

/// Round numbers well inside the span, no closer than three digits can tell apart.
fn round_edges(span: Range<f64>, most_steps: f64) -> Vec<f64> {
    let finest = span.start.abs().max(span.end.abs()) / 50.0;
    let step = round_step(((span.end - span.start) / most_steps).max(finest));
    let first = (span.start / step).floor();
    let multiples = (1..=most_steps as u8).map(|count| (first + f64::from(count)) * step);
    multiples.filter(|edge| span.start + step / 10.0 < *edge && *edge < span.end - step / 10.0).collect()
}

/// From light to deep.
fn ramp(hue: [Colour; 3], count: usize) -> impl DoubleEndedIterator<Item = Colour> {
    (0..count).map(move |place| {
        let depth = if count == 1 { 0.7 } else { 2.0 * place as f64 / (count.max(3) - 1) as f64 };
        let (from, to, share) =
            if depth < 1.0 { (hue[0], hue[1], depth) } else { (hue[1], hue[2], depth - 1.0) };
        let mix = |from: u8, to: u8| (f64::from(from) + share * (f64::from(to) - f64::from(from))) as u8;
        Colour(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
    })
}
