//! Instructions for each unit of a kernel's work, counted in its loops.

use std::fmt;

use crate::listing::{Listing, Span, is_within};
use crate::variants::Variant;

/// An invocation of `compare` takes 4 × 4 pairs through a strip.
const PAIR_BARS: f64 = 16.0 * 32.0;
/// A wide tap and a wide price.
const WORDS_PER_TAP: usize = 4;

pub struct Cost {
    pub instructions: f64,
    pub unit: &'static str,
    pub limit: Option<f64>,
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} a {}", (self.instructions * 100.0).round() / 100.0, self.unit)?;
        self.limit.map_or(Ok(()), |limit| write!(out, " (at most {limit})"))
    }
}

/// `None` if the code does not have the loops that are counted.
pub fn costs(variant: &Variant, code: &Listing) -> Option<Vec<Cost>> {
    let cost = |instructions, unit, limit| Cost { instructions, unit, limit };
    Some(match variant.kernel {
        "convolve_bits" | "convolve_rows" => vec![cost(per_multiply_add(code)?, "multiply-add", None)],
        "compare" => vec![cost(per_pair_and_bar(code)?, "pair and bar", Some(6.0))],
        "settle_bits" | "settle_tiles" => vec![cost(per_tap(code)?, "tap", None)],
        "book" => {
            let (trade, strip) = per_trade_and_strip(code)?;
            let limit = (variant.has_int64 && !variant.has_stops).then_some(150.0);
            vec![cost(trade as f64, "trade", limit), cost(strip as f64, "strip", None)]
        }
        _ => Vec::new(),
    })
}

fn per_unit(turn: &Span, units: usize) -> Option<f64> {
    (units > 0).then(|| turn.len() as f64 / units as f64)
}

fn longest(spans: impl IntoIterator<Item = Span>) -> Option<Span> {
    spans.into_iter().max_by_key(Span::len)
}

/// The main loop, over its multiply-adds. One in 33 of them is for the error bound.
fn per_multiply_add(code: &Listing) -> Option<f64> {
    let turn = longest(code.loops())?;
    per_unit(&turn, code.count(&turn, &["v_fma_f32", "v_fmac_f32"]))
}

/// The loop, which subtracts once for each pair and bar, and all around it but the listing of doubts.
fn per_pair_and_bar(code: &Listing) -> Option<f64> {
    let [turn] = &code.loops()[..] else { return None };
    // Only a place in the list needs an atomic that returns its old value.
    let takes_a_place = |text: &str| usize::from(text.starts_with("buffer_atomic") && text.ends_with("glc"));
    let doubts =
        longest(code.skips().filter(|skip| skip.start >= turn.end && code.sum(skip, takes_a_place) > 0));
    let once = code.whole().len() - turn.len() - doubts.map_or(0, |skip| skip.len());
    Some(per_unit(turn, code.count(turn, &["v_sub_f32", "v_subrev_f32"]))? + once as f64 / PAIR_BARS)
}

/// The longest innermost loop, over the taps that it loads.
fn per_tap(code: &Listing) -> Option<f64> {
    let turn = longest(code.innermost_loops())?;
    per_unit(&turn, code.sum(&turn, words_loaded) / WORDS_PER_TAP)
}

fn words_loaded(instruction: &str) -> usize {
    match instruction.split(' ').next().and_then(|name| name.strip_prefix("buffer_load_dword")) {
        Some(width) => width.trim_start_matches('x').parse().unwrap_or(1),
        None => 0,
    }
}

/// A turn of the outer loop that books a trade and stays in its strip, and a turn of the inner loop.
fn per_trade_and_strip(code: &Listing) -> Option<(usize, usize)> {
    let [inner, outer] = &code.loops()[..] else { return None };
    // The first branch that passes the inner loop's end is the one taken when the strip has a change left.
    let passed = code.skips().find(|skip| is_within(skip, outer) && skip.contains(&(inner.end - 1)))?;
    is_within(inner, outer).then(|| (outer.len() - passed.len(), inner.len()))
}
