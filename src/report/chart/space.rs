//! Keeps labels off each other, the dots and the lines.

use std::ops::Range;

use super::canvas::{Anchor, Point};

/// From the middle of a label to a line above or below it.
const CLEARANCE: f64 = 9.0;

#[derive(PartialEq)]
enum Taker {
    Dot,
    Label,
}

pub struct Space {
    heights: Range<f64>,
    /// What each spans, and its height.
    taken: Vec<(Range<f64>, f64, Taker)>,
    on_lines: Vec<Point>,
}

impl Space {
    pub fn new(heights: Range<f64>) -> Self {
        Self { heights, taken: Vec::new(), on_lines: Vec::new() }
    }

    pub fn avoid_dot(&mut self, (x, y): Point) {
        self.taken.push((x - 5.0..x + 5.0, y, Taker::Dot));
    }

    /// An upright line has no steps across, and moving a label up or down would not clear it anyway.
    pub fn avoid(&mut self, path: &[Point]) {
        for (from, to) in path.iter().zip(path.iter().skip(1)) {
            let steps = ((to.0 - from.0).abs() / 4.0).ceil();
            let at = |share: f64| (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1));
            self.on_lines.extend((0..steps as usize).map(|step| at(step as f64 / steps)));
        }
    }

    /// The free place nearest to `(x, y)`, above it or below.
    pub fn claim(&mut self, (x, y): Point, width: f64, anchor: Anchor) -> Point {
        let start = match anchor {
            Anchor::Start => x,
            Anchor::End => x - width,
            _ => x - width / 2.0,
        };
        let is_clear = |y: f64, (across, at, _): &(Range<f64>, f64, Taker)| {
            (at - y).abs() >= 14.0 || across.end < start || across.start > start + width
        };
        let is_off_line = |y: f64, point: &Point| {
            (point.1 - y).abs() >= CLEARANCE || !(start..start + width).contains(&point.0)
        };
        let nearby = (0..60).flat_map(|shift| [y - f64::from(shift), y + f64::from(shift)]);
        let y = nearby
            .filter(|&y| self.heights.contains(&y) && self.taken.iter().all(|taken| is_clear(y, taken)))
            // Further than this from its point, a label would no longer seem to belong to it.
            .min_by_key(|&at| {
                (at - y).abs() > 24.0 || !self.on_lines.iter().all(|point| is_off_line(at, point))
            })
            .unwrap_or(y);
        self.taken.push((start..start + width, y, Taker::Label));
        (x, y)
    }

    /// A path's pieces. An upright line breaks off where it would cross a label.
    pub fn around_labels(&self, path: Vec<Point>) -> Vec<Vec<Point>> {
        let (x, mut from, end) = match path[..] {
            [(x, first), (same, second)] if x == same => (x, first.min(second), first.max(second)),
            _ => return vec![path],
        };
        let crossed = self.taken.iter().filter(|it| it.2 == Taker::Label && it.0.contains(&x));
        let mut gaps: Vec<f64> = crossed.map(|it| it.1).chain([f64::INFINITY]).collect();
        gaps.sort_by(f64::total_cmp);
        let mut pieces = Vec::new();
        for gap in gaps {
            let to = end.min(gap - CLEARANCE);
            pieces.extend((from < to).then(|| vec![(x, to), (x, from)]));
            from = from.max(gap + CLEARANCE);
        }
        pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upright_line_breaks_for_a_label_that_it_crosses_and_for_nothing_else() {
        let mut space = Space::new(0.0..400.0);
        space.avoid_dot((50.0, 300.0));
        space.claim((20.0, 100.0), 60.0, Anchor::Start);
        let upright = |x| vec![(x, 400.0), (x, 0.0)];
        assert_eq!(
            space.around_labels(upright(50.0)),
            [[(50.0, 91.0), (50.0, 0.0)], [(50.0, 400.0), (50.0, 109.0)]]
        );
        assert_eq!(space.around_labels(upright(10.0)), [upright(10.0)]);
    }
}
