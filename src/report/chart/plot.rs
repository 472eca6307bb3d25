//! Curves, points and labels on two axes.

use super::canvas::{Anchor, Canvas, Caption, Chart, Key, MARGIN, Point, Stroke, TEXT, WIDTH, text_width};
use super::colour::{Colour, GREY, GRID, INK, SILVER};
use super::scale::Scale;
use super::shades::Shades;
use super::space::Space;

const HEIGHT: f64 = 400.0;
const LOWER_HEIGHT: f64 = 130.0;
const PANEL_GAP: f64 = 18.0;
const LEFT: f64 = 96.0;

/// In the axes' own values.
pub enum Mark {
    Line(Vec<Point>, Stroke),
    Dots(Vec<Point>, Colour),
    /// Each `x` with the lower and upper `y`.
    Band(Vec<(f64, f64, f64)>, Colour),
    Block(Point, Point, Colour),
    /// Set above its point, or as near as it can be without covering a label or a dot.
    Label(Point, String, Colour, Anchor),
    /// Set to the right of the plot, at this height.
    SideLabel(f64, String, Colour),
}

pub struct Plot {
    pub caption: Caption,
    pub x: Scale,
    pub y: Scale,
    pub keys: Vec<Key>,
    pub marks: Vec<Mark>,
    /// What the colours of its blocks stand for.
    pub shades: Option<Shades>,
    /// A shorter panel below, on the same `x`.
    pub lower: Option<(Scale, Vec<Mark>)>,
}

impl Plot {
    pub fn new(caption: Caption, x: Scale, y: Scale) -> Self {
        Self { caption, x, y, keys: Vec::new(), marks: Vec::new(), shades: None, lower: None }
    }

    /// A line through its points, with an entry in the legend. A few points are also marked.
    pub fn curve(&mut self, label: &str, points: Vec<Point>, colour: Colour) {
        self.keys.push(Key(colour, label.into()));
        self.marks.push(Mark::Line(points.clone(), Stroke::solid(colour)));
        if points.len() <= 24 {
            self.marks.push(Mark::Dots(points, colour));
        }
    }

    /// A dashed line across the plot, labelled at its right end.
    pub fn level(&mut self, y: f64, label: String, colour: Colour) {
        if self.y.holds(y) {
            self.marks
                .push(Mark::Line(vec![(self.x.at(0.0), y), (self.x.at(1.0), y)], Stroke::dashed(colour)));
            self.marks.push(Mark::SideLabel(y, label, colour));
        }
    }

    /// A dashed line up the plot, labelled at its foot.
    pub fn post(&mut self, x: f64, label: String, colour: Colour) {
        self.post_labelled_at(0.0, x, label, colour);
    }

    /// The same, labelled at this share of its height.
    pub fn post_labelled_at(&mut self, height: f64, x: f64, label: String, colour: Colour) {
        if self.x.holds(x) {
            let (anchor, beside) =
                if self.x.share(x) < 0.7 { (Anchor::Start, 0.008) } else { (Anchor::End, -0.008) };
            self.marks
                .push(Mark::Line(vec![(x, self.y.at(0.0)), (x, self.y.at(1.0))], Stroke::dashed(colour)));
            self.marks.push(Mark::Label(
                (self.x.at(self.x.share(x) + beside), self.y.at(height)),
                label,
                colour,
                anchor,
            ));
        }
    }

    /// A thin line across the plot, under whatever is added later.
    pub fn baseline(&mut self, y: f64) {
        self.marks.push(Mark::Line(vec![(self.x.at(0.0), y), (self.x.at(1.0), y)], Stroke::thin(INK)));
    }

    /// Says why the plot is empty.
    pub fn notice(&mut self, text: &str) {
        self.marks.push(Mark::Label((self.x.at(0.5), self.y.at(0.55)), text.into(), INK, Anchor::Middle));
    }

    pub fn draw(self, file: &str) -> Chart {
        let mut canvas = Canvas::new(&self.caption, &self.keys);
        if let Some(shades) = &self.shades {
            shades.draw_key(&mut canvas, LEFT..WIDTH - MARGIN);
        }
        let height = if self.lower.is_some() { HEIGHT - LOWER_HEIGHT / 2.0 } else { HEIGHT };
        self.draw_panel(&mut canvas, &self.y, &self.marks, height, self.lower.is_none());
        if let Some((y, marks)) = &self.lower {
            self.draw_panel(&mut canvas, y, marks, LOWER_HEIGHT, true);
        }
        canvas.finish(file)
    }

    fn draw_panel(&self, canvas: &mut Canvas, y_scale: &Scale, marks: &[Mark], height: f64, is_lowest: bool) {
        let (top, bottom) = (canvas.top, canvas.top + height);
        let side_label =
            |mark: &Mark| if let Mark::SideLabel(_, text, _) = mark { text_width(text, TEXT) } else { 0.0 };
        let right = WIDTH - MARGIN - 0.9 * self.marks.iter().map(side_label).fold(0.0, f64::max);
        let across = |x: f64| LEFT + self.x.share(x).clamp(0.0, 1.0) * (right - LEFT);
        let up = |y: f64| bottom - y_scale.share(y).clamp(0.0, 1.0) * height;
        let pixel = |&(x, y): &Point| (across(x), up(y));
        for (tick, label) in &self.x.ticks {
            canvas.path(vec![(across(*tick), top), (across(*tick), bottom)], Stroke::thin(GRID));
            if is_lowest {
                canvas.text(label, (across(*tick), bottom + 14.0), GREY, Anchor::Middle);
            }
        }
        for (tick, label) in &y_scale.ticks {
            canvas.path(vec![(LEFT, up(*tick)), (right, up(*tick))], Stroke::thin(GRID));
            canvas.text(label, (LEFT - 8.0, up(*tick)), GREY, Anchor::End);
        }
        canvas.path(vec![(LEFT, top), (LEFT, bottom), (right, bottom)], Stroke::thin(SILVER));
        if is_lowest {
            canvas.text(&self.x.title, (LEFT.midpoint(right), bottom + 38.0), INK, Anchor::Middle);
        }
        canvas.text(&y_scale.title, (MARGIN + 2.0, top.midpoint(bottom)), INK, Anchor::Upright);

        let within = |&&(x, y): &&Point| {
            [self.x.share(x), y_scale.share(y)].iter().all(|share| (-0.001..1.001).contains(share))
        };
        let visible = |points: &[Point]| points.iter().filter(within).map(pixel).collect::<Vec<_>>();
        let (mut labels, mut space) = (Vec::new(), Space::new(top + 6.0..bottom - 6.0));
        for mark in marks {
            match mark {
                Mark::Line(points, _) => space.avoid(&visible(points)),
                Mark::Dots(points, _) => visible(points).into_iter().for_each(|dot| space.avoid_dot(dot)),
                Mark::Label(at, text, colour, anchor) => {
                    labels.push(((across(at.0), up(at.1) - 12.0), text, *colour, *anchor))
                }
                Mark::SideLabel(y, text, colour) => {
                    labels.push(((right + 6.0, up(*y)), text, *colour, Anchor::Start))
                }
                Mark::Band(..) | Mark::Block(..) => {}
            }
        }
        for (at, text, _, anchor) in &mut labels {
            *at = space.claim(*at, 0.9 * text_width(text, TEXT), *anchor);
        }
        for mark in marks {
            match mark {
                Mark::Line(points, stroke) => space
                    .around_labels(visible(points))
                    .into_iter()
                    .for_each(|path| canvas.path(path, *stroke)),
                Mark::Dots(points, colour) => {
                    visible(points).into_iter().for_each(|dot| canvas.dot(dot, 4.0, *colour))
                }
                Mark::Band(spans, colour) => {
                    let (lower, upper) =
                        (spans.iter().map(|it| (it.0, it.1)), spans.iter().rev().map(|it| (it.0, it.2)));
                    canvas.area(lower.chain(upper).map(|point| pixel(&point)).collect(), *colour);
                }
                Mark::Block(corner, opposite, colour) => {
                    canvas.block(pixel(corner), pixel(opposite), *colour)
                }
                Mark::Label(..) | Mark::SideLabel(..) => {}
            }
        }
        labels.into_iter().for_each(|(at, text, colour, anchor)| canvas.text(text, at, colour, anchor));
        canvas.top = bottom + if is_lowest { 58.0 } else { PANEL_GAP };
    }
}
