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
            self.on_lines.extend((0..steps as usize).map(|step| along(*from, *to, step as f64 / steps)));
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

    /// A path's pieces. It breaks off where it would cross a label that found no free place.
    pub fn around_labels(&self, path: Vec<Point>) -> Vec<Vec<Point>> {
        let mut pieces = vec![Vec::from_iter(path.first().copied())];
        for (&from, &to) in path.iter().zip(path.iter().skip(1)) {
            let labels = self.taken.iter().filter(|taken| taken.2 == Taker::Label);
            let under = labels.map(|(across, y, _)| {
                let [first, second] =
                    [shares(from.0, to.0, across), shares(from.1, to.1, &(y - CLEARANCE..y + CLEARANCE))];
                first.start.max(second.start)..first.end.min(second.end)
            });
            let mut hidden: Vec<_> = under.filter(|shares| !shares.is_empty()).collect();
            hidden.sort_by(|a, b| a.start.total_cmp(&b.start));
            let mut done = 0.0;
            for gap in hidden {
                if gap.start > done {
                    pieces.last_mut().into_iter().for_each(|piece| piece.push(along(from, to, gap.start)));
                }
                done = gap.end.max(done);
                pieces.push(vec![along(from, to, done)]);
            }
            pieces.last_mut().filter(|_| done < 1.0).into_iter().for_each(|piece| piece.push(to));
        }
        pieces.retain(|piece| piece.len() > 1);
        pieces
    }
}

fn along(from: Point, to: Point, share: f64) -> Point {
    (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1))
}

/// The shares of the way from one number to another that lie within a range.
fn shares(from: f64, to: f64, range: &Range<f64>) -> Range<f64> {
    if from == to {
        return 0.0..f64::from(range.contains(&from));
    }
    let [one, other] = [range.start, range.end].map(|edge| ((edge - from) / (to - from)).clamp(0.0, 1.0));
    one.min(other)..one.max(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_for_a_label_that_it_crosses_and_for_nothing_else() {
        let mut space = Space::new(0.0..400.0);
        space.avoid_dot((50.0, 200.0));
        space.claim((20.0, 100.0), 60.0, Anchor::Start);
        let upright = |x| vec![(x, 256.0), (x, 0.0)];
        assert_eq!(
            space.around_labels(upright(50.0)),
            [[(50.0, 256.0), (50.0, 109.0)], [(50.0, 91.0), (50.0, 0.0)]]
        );
        // It enters from the left, bends under the label, and leaves by the top.
        assert_eq!(
            space.around_labels(vec![(0.0, 100.0), (32.0, 100.0), (48.0, 84.0), (90.0, 84.0)]),
            [vec![(0.0, 100.0), (20.0, 100.0)], vec![(41.0, 91.0), (48.0, 84.0), (90.0, 84.0)]]
        );
        assert_eq!(space.around_labels(upright(10.0)), [upright(10.0)]);
    }
}
