//! Horizontal bars, in one panel or several.

use super::canvas::{Anchor, Canvas, Caption, Chart, Key, MARGIN, Stroke, TEXT, WIDTH, text_width};
use super::colour::{Colour, GREY, GRID, INK};
use super::scale::Scale;

const ROW: f64 = 28.0;
const THICKNESS: f64 = 18.0;
const LONGEST_LABEL: usize = 44;

pub struct Bar {
    pub label: String,
    /// Where it starts and ends. A start below the axis is drawn from the axis's low end.
    pub span: Option<(f64, f64)>,
    pub colour: Colour,
    pub note: String,
}

pub struct Panel {
    pub heading: String,
    pub scale: Scale,
    pub bars: Vec<Bar>,
}

pub fn bars(file: &str, caption: &Caption, keys: &[Key], panels: &[Panel]) -> Chart {
    let mut canvas = Canvas::new(caption, keys);
    let label = |bar: &Bar| bar.label.chars().take(LONGEST_LABEL).collect::<String>();
    let all = || panels.iter().flat_map(|panel| &panel.bars);
    let left = MARGIN + 8.0 + all().map(|bar| 0.92 * text_width(&label(bar), TEXT)).fold(0.0, f64::max);
    let notes = all().filter(|bar| bar.span.is_some()).map(|bar| text_width(&bar.note, TEXT));
    let right = WIDTH - MARGIN - notes.fold(0.0, f64::max).min(220.0);
    for panel in panels {
        if !panel.heading.is_empty() {
            canvas.paragraph(&panel.heading, 14.0, INK, true);
        }
        let (top, bottom) = (canvas.top + 2.0, canvas.top + 2.0 + ROW * panel.bars.len() as f64);
        let across = |value: f64| left + panel.scale.share(value).clamp(0.0, 1.0) * (right - left);
        for (tick, label) in &panel.scale.ticks {
            canvas.path(vec![(across(*tick), top), (across(*tick), bottom)], Stroke::thin(GRID));
            canvas.text(label, (across(*tick), bottom + 12.0), GREY, Anchor::Middle);
        }
        for (row, bar) in panel.bars.iter().enumerate() {
            let middle = top + ROW * (row as f64 + 0.5);
            let (from, to) = bar.span.map_or((left, left), |(from, to)| (across(from), across(to)));
            canvas.text(&label(bar), (left - 10.0, middle), INK, Anchor::End);
            if bar.span.is_some() {
                let (start, end) = (from.min(to), from.max(to).max(from.min(to) + 1.5));
                canvas.block((start, middle - THICKNESS / 2.0), (end, middle + THICKNESS / 2.0), bar.colour);
            }
            canvas.text(&bar.note, (from.max(to) + 8.0, middle), INK, Anchor::Start);
        }
        canvas.top = bottom + 32.0;
        if !panel.scale.title.is_empty() {
            canvas.text(&panel.scale.title, (left.midpoint(right), bottom + 34.0), INK, Anchor::Middle);
            canvas.top += 22.0;
        }
    }
    canvas.finish(file)
}
