//! A page of shapes and text with a caption, drawn through plotters. Coordinates are pixels.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::colour::{Colour, GREY, INK, WHITE};
use crate::text::printable;

pub const WIDTH: f64 = 900.0;
pub const MARGIN: f64 = 24.0;
pub const TEXT: f64 = 13.0;
/// plotters takes whole coordinates, so the page is drawn this much larger and then scaled down.
const ZOOM: f64 = 8.0;
/// plotters divides an SVG font's size by this.
const FONT_SCALE: f64 = 1.24;
/// A generous mean width of a character, in ems: no font is loaded to measure one.
const CHARACTER: f64 = 0.54;
const WARNING: Colour = Colour(160, 60, 0);

pub type Point = (f64, f64);

pub struct Chart {
    pub file: String,
    pub svg: String,
}

#[derive(Clone)]
pub struct Caption {
    pub title: String,
    pub subtitle: String,
    pub footer: String,
    pub warning: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
    /// Centred, and reading upwards.
    Upright,
}

#[derive(Clone, Copy)]
pub struct Stroke {
    pub colour: Colour,
    pub width: f64,
    pub dashed: bool,
}

impl Stroke {
    pub fn solid(colour: Colour) -> Self {
        Self { colour, width: 2.0, dashed: false }
    }

    pub fn thin(colour: Colour) -> Self {
        Self { colour, width: 1.0, dashed: false }
    }

    pub fn dashed(colour: Colour) -> Self {
        Self { colour, width: 1.25, dashed: true }
    }
}

/// An entry in a legend.
pub struct Key(pub Colour, pub String);

enum Shape {
    Path(Vec<Point>, Stroke),
    Area(Vec<Point>, RGBAColor),
    Block([Point; 2], Colour),
    Dot(Point, f64, Colour),
    Text { text: String, at: Point, size: f64, colour: Colour, anchor: Anchor, bold: bool },
}

pub struct Canvas {
    shapes: Vec<Shape>,
    footer: String,
    /// Where the free space starts.
    pub top: f64,
}

pub fn text_width(text: &str, size: f64) -> f64 {
    text.chars().count() as f64 * size * CHARACTER
}

impl Canvas {
    pub fn new(caption: &Caption, keys: &[Key]) -> Self {
        let mut canvas = Self { shapes: Vec::new(), footer: caption.footer.clone(), top: 16.0 };
        canvas.paragraph(&caption.title, 19.0, INK, true);
        canvas.paragraph(&caption.subtitle, TEXT, GREY, false);
        if let Some(warning) = &caption.warning {
            canvas.paragraph(warning, TEXT, WARNING, false);
        }
        canvas.legend(keys);
        canvas
    }

    pub fn paragraph(&mut self, text: &str, size: f64, colour: Colour, bold: bool) {
        // A long formula has wider characters than prose.
        let is_wide = bold || text.matches(['(', '*', '+']).count() > 5;
        let columns = (WIDTH - 2.0 * MARGIN) / (size * CHARACTER) * if is_wide { 0.95 } else { 1.08 };
        for line in textwrap::wrap(&printable(text), columns as usize).into_iter().take(4) {
            let at = (MARGIN, self.top + 0.75 * size);
            self.shapes.push(Shape::Text {
                text: line.into(),
                at,
                size,
                colour,
                anchor: Anchor::Start,
                bold,
            });
            self.top += 1.5 * size;
        }
    }

    fn legend(&mut self, keys: &[Key]) {
        let mut x = WIDTH;
        for Key(colour, label) in keys {
            // Wide enough for DejaVu Sans, which stands in where there is no Helvetica.
            let width = 38.0 + text_width(label, TEXT) * 1.04;
            if x + width > WIDTH {
                (x, self.top) = (MARGIN, self.top + 22.0);
            }
            self.block((x, self.top - 11.0), (x + 12.0, self.top + 1.0), *colour);
            self.text(label, (x + 18.0, self.top - 5.0), INK, Anchor::Start);
            x += width;
        }
        self.top += 14.0;
    }

    pub fn path(&mut self, points: Vec<Point>, stroke: Stroke) {
        self.shapes.push(Shape::Path(points, stroke));
    }

    pub fn area(&mut self, points: Vec<Point>, colour: Colour) {
        self.shapes.push(Shape::Area(points, colour.mix(0.16)));
    }

    pub fn block(&mut self, corner: Point, opposite: Point, colour: Colour) {
        self.shapes.push(Shape::Block([corner, opposite], colour));
    }

    pub fn dot(&mut self, at: Point, radius: f64, colour: Colour) {
        self.shapes.extend([Shape::Dot(at, radius + 1.0, WHITE), Shape::Dot(at, radius, colour)]);
    }

    /// Centred vertically on `at`.
    pub fn text(&mut self, text: &str, at: Point, colour: Colour, anchor: Anchor) {
        self.shapes.push(Shape::Text { text: printable(text), at, size: TEXT, colour, anchor, bold: false });
    }

    /// Adds the footer below [`Self::top`], and ends the page there.
    pub fn finish(mut self, file: &str) -> Chart {
        let footer = std::mem::take(&mut self.footer);
        footer.lines().for_each(|line| self.paragraph(line, 11.5, GREY, false));
        let (height, mut svg) = ((self.top + 12.0).ceil(), String::new());
        let size = ((WIDTH * ZOOM) as u32, (height * ZOOM) as u32);
        let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let drawn =
            page.fill(&WHITE).and_then(|()| self.shapes.iter().try_for_each(|shape| shape.draw(&page)));
        drawn.and_then(|()| page.present()).expect("drawing into a string cannot fail");
        drop(page);
        let zoomed = format!(r#"width="{}" height="{}""#, size.0, size.1);
        Chart {
            file: file.into(),
            svg: svg.replacen(&zoomed, &format!(r#"width="{WIDTH}" height="{height}""#), 1),
        }
    }
}

fn zoom(point: &Point) -> (i32, i32) {
    let whole = |value: f64| (value * ZOOM).round().clamp(-1e6, 1e6) as i32;
    (whole(point.0), whole(point.1))
}

impl Shape {
    fn draw(
        &self,
        page: &DrawingArea<SVGBackend, Shift>,
    ) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let zoomed = |points: &[Point]| points.iter().map(zoom).collect::<Vec<_>>();
        match self {
            Self::Path(points, stroke) => {
                let style = stroke.colour.stroke_width((stroke.width * ZOOM) as u32);
                if stroke.dashed {
                    page.draw(&DashedPathElement::new(
                        zoomed(points),
                        6 * ZOOM as i32,
                        4 * ZOOM as i32,
                        style,
                    ))
                } else {
                    page.draw(&PathElement::new(zoomed(points), style))
                }
            }
            Self::Area(points, colour) => page.draw(&Polygon::new(zoomed(points), colour.filled())),
            Self::Block(corners, colour) => {
                page.draw(&Rectangle::new(corners.each_ref().map(zoom), colour.filled()))
            }
            Self::Dot(at, radius, colour) => {
                page.draw(&Circle::new(zoom(at), (radius * ZOOM) as i32, colour.filled()))
            }
            Self::Text { text, at, size, colour, anchor, bold } => {
                let style = if *bold { FontStyle::Bold } else { FontStyle::Normal };
                let font = FontDesc::new(
                    FontFamily::Name("Helvetica, Arial, sans-serif"),
                    size * ZOOM * FONT_SCALE,
                    style,
                );
                let (font, across) = match anchor {
                    Anchor::Start => (font, HPos::Left),
                    Anchor::Middle => (font, HPos::Center),
                    Anchor::End => (font, HPos::Right),
                    Anchor::Upright => (font.transform(FontTransform::Rotate270), HPos::Center),
                };
                page.draw_text(text, &font.color(colour).pos(Pos::new(across, VPos::Center)), zoom(at))
            }
        }
    }
}
