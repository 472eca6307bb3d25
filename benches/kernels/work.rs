//! Instructions for each unit of a kernel's work, counted in its loops.

use std::fmt;

use crate::instructions::*;
use crate::listing::{Listing, Span, is_within};
use crate::variants::Variant;

/// A branch in a row's loop that is no longer, and holds no other, is for a rare bar, such as a strip's first.
const RARE_BRANCH: usize = 45;
/// A wide tap and a wide price.
const WORDS_PER_TAP: usize = 4;

pub struct Cost {
    pub instructions: f64,
    pub unit: &'static str,
    /// What the plan counts for it.
    pub planned: Option<f64>,
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} a {}", (self.instructions * 100.0).round() / 100.0, self.unit)?;
        self.planned.map_or(Ok(()), |planned| write!(out, " (planned {planned})"))
    }
}

/// `None` if the code does not have the loops that are counted.
pub fn costs(variant: &Variant, code: &Listing) -> Option<Vec<Cost>> {
    let (has_int64, options) = (variant.0.has_int64, variant.0.options);
    let cost =
        |instructions, unit, planned| Cost { instructions, unit, planned: has_int64.then_some(planned) };
    let per_value = |planned| Some(vec![cost(per_value(code)? as f64, "value", planned)]);
    let per_turn = |unit, planned| Some(vec![cost(longest(code.loops())?.len() as f64, unit, planned)]);
    let whole = |planned| Some(vec![cost(code.whole().len() as f64, "value", planned)]);
    let trade = if options.has_stops { STOPPED_TRADE } else { TRADE };
    match variant.name() {
        "convolve_bits" | "convolve_rows" => {
            Some(vec![cost(per_multiply_add(code)?, "multiply-add", MULTIPLY_ADD)])
        }
        "refine_bits" | "refine_rows" => Some(vec![cost(per_tap(code)?, "tap", REFINED_TAP)]),
        "flat_sum_rows" => per_value(FLAT_SUM),
        "ramp_sum_rows" => per_value(RAMP_SUM),
        "hull_sum_rows" => per_value(HULL_SUM),
        "ema_rows" => per_value(EMA),
        "rsi_rows" => per_value(RSI),
        "zscore_rows" => per_value(Z_SCORE),
        "extreme_rows" => per_value(EXTREME),
        "plain_rows" => per_value(PLAIN),
        "column_rows" => per_value(COLUMN),
        "ema_strips" => per_turn("candle", EMA_SCAN),
        "rsi_strips" => per_turn("candle", RSI_SCAN),
        "merge" if !options.has_stops => per_turn("chunk", MERGE),
        "mark_to_market" if !options.has_stops => per_turn("event", MARKED_EVENT),
        "enclose" => Some(vec![cost(code.whole().len() as f64, "strip", ENCLOSED_STRIP)]),
        "gate_and" => Some(vec![cost(code.whole().len() as f64, "strip", GATE_STRIP)]),
        "gather_values" => whole(GATHERED_VALUE),
        "linear_values" => whole(LINEAR_VALUE),
        "multiply_values" => whole(GATHERED_VALUE + PRODUCT),
        "divide_values" => whole(DIVIDED_VALUE),
        "root_values" => whole(ROOT_VALUE),
        "choose_values" => whole(CHOSEN_VALUE),
        "weigh_values" => per_turn("tap", WEIGHED_TAP),
        "scan_blocks" => per_turn("value", SCAN_STEPS[0]),
        "join_blocks" => per_turn("block", SCAN_STEPS[1]),
        "finish_blocks" => whole(SCAN_STEPS[2]),
        "compare_values" => Some(vec![cost(code.whole().len() as f64 / 32.0, "bar", ORDERED_BAR)]),
        "exit_tables" => per_turn("step", EXIT_STEP),
        "book_singly" => per_turn("bar with a trade", SINGLE_BAR + SINGLE_TRADE),
        "mark_singly" => per_turn("bar with a trade", MARKED_BAR + SINGLE_TRADE),
        "book" => {
            let [per_trade, per_strip] = per_trade_and_strip(code)?.map(|count| count as f64);
            Some(vec![cost(per_trade, "trade", trade), cost(per_strip, "strip", BOOKED_STRIP)])
        }
        "book_pairs" => {
            let [strip, scan, bar, change] = per_step_of_a_pair(code)?.map(|count| count as f64);
            Some(vec![
                cost(strip, "strip", PAIR_STRIP),
                cost(scan, "scan", SCANNED_STRIP),
                cost(bar, "refined bar", REFINED_BAR),
                cost(change / (1.0 + f64::from(options.has_mirrors)), "trade", trade),
            ])
        }
        _ => Some(Vec::new()),
    }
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

/// A turn of a row's loop.
fn per_value(code: &Listing) -> Option<usize> {
    let turn = longest(code.loops())?;
    let is_rare = |skip: &Span| {
        is_within(skip, &turn) && skip.len() <= RARE_BRANCH && !code.skips().any(|it| is_within(&it, skip))
    };
    Some(turn.len() - code.skips().filter(is_rare).map(|skip| skip.len()).sum::<usize>())
}

/// A strip whose envelopes are apart, what scanning its bars adds, a bar that is refined, and a change of position.
fn per_step_of_a_pair(code: &Listing) -> Option<[usize; 4]> {
    let [bar, change, strip] = &code.loops()[..] else { return None };
    // From the outside in, without the branch that leaves the strips' loop.
    let guards = |inner: &Span| -> Vec<usize> {
        let holds = |skip: &Span| is_within(inner, skip) && skip.end < strip.end;
        code.skips().filter(|skip| skip.start > strip.start && holds(skip)).map(|skip| skip.len()).collect()
    };
    let (&[.., scanning, refining], &[.., changing]) = (&guards(bar)[..], &guards(change)[..]) else {
        return None;
    };
    Some([
        strip.len() - scanning - changing,
        scanning - refining + changing - change.len(),
        bar.len(),
        change.len(),
    ])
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
fn per_trade_and_strip(code: &Listing) -> Option<[usize; 2]> {
    let [inner, outer] = &code.loops()[..] else { return None };
    // The first branch that passes the inner loop's end is the one taken when the strip has a change left.
    let passed = code.skips().find(|skip| is_within(skip, outer) && skip.contains(&(inner.end - 1)))?;
    is_within(inner, outer).then(|| [outer.len() - passed.len(), inner.len()])
}
