//! The two kinds of chart, and the look that they share.

mod bars;
mod canvas;
pub mod colour;
mod dates;
mod plot;
mod scale;
mod shades;
mod space;

pub use bars::{Bar, Panel, bars};
pub use canvas::{Anchor, Caption, Chart, Key, Stroke};
pub use colour::Colour;
pub use plot::{Mark, Plot};
pub use scale::Scale;
pub use shades::Shades;
