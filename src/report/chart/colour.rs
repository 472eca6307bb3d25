//! Okabe and Ito's palette, which colour-blind readers can tell apart, with a few neutrals.

pub use plotters::style::RGBColor as Colour;

pub const BLUE: Colour = Colour(0, 114, 178);
pub const ORANGE: Colour = Colour(230, 159, 0);
pub const GREEN: Colour = Colour(0, 158, 115);
pub const RED: Colour = Colour(213, 94, 0);
pub const PINK: Colour = Colour(204, 121, 167);
pub const SKY: Colour = Colour(86, 180, 233);
pub const PURPLE: Colour = Colour(106, 61, 154);
pub const INK: Colour = Colour(33, 37, 41);
pub const GREY: Colour = Colour(105, 112, 119);
pub const SILVER: Colour = Colour(176, 182, 188);
pub const GRID: Colour = Colour(231, 234, 237);
pub const WHITE: Colour = Colour(255, 255, 255);

pub fn nth(index: usize) -> Colour {
    [BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY][index % 7]
}

/// Apart from those of the engines that are drawn beside cards.
pub fn of_card(index: usize) -> Colour {
    [INK, SKY, Colour(140, 86, 75), PURPLE, GREY][index % 5]
}

/// An engine has the same colour on every chart.
pub fn of_engine(name: &str) -> Colour {
    match name {
        "cpu-per-bar" | "naive" => ORANGE,
        "cpu-collapsed" | "cpu" => BLUE,
        "cpu-sliding" => GREEN,
        "cpu-fp32" => RED,
        "gpu" | "gpu-sums" => PINK,
        _ => SKY,
    }
}
