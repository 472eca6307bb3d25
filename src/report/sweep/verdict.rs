//! The answer, in plain words.

use crate::engine::gpu::DRIVER_HELP;
use crate::measure::model::Model;
use crate::report::units::{count, factor, number, span};

/// Judges `device` against the best CPU engine.
pub fn verdict(model: &Model, device: &str) -> String {
    let cpu = model.best_cpu();
    let (Some(break_even), Some(ceiling)) = (model.break_even(cpu), model.ceiling(cpu)) else {
        return format!(
            "no GPU adapter was found, so only the CPU was measured, and {cpu} is its fastest engine. {DRIVER_HELP}"
        );
    };
    let rival =
        if model.rivals().len() > 1 { format!("{cpu}, the best CPU engine") } else { "the CPU".into() };
    let largest = model.largest_batch();
    let limit = match model.wider_batch() {
        Some(wider) => format!(
            "Its ceiling is not resolved by B = {largest}: time batch sizes up to {wider} (--batch 1..{wider})."
        ),
        None => {
            format!("Its speedup levels off at {} (95%: {}).", factor(ceiling.value), span(ceiling, factor))
        }
    };
    let answer = if break_even.low.is_infinite() {
        format!(
            "never pays off for this workload: each further combo costs it {} what it costs {rival}.",
            factor(1.0 / ceiling.value)
        )
    } else if break_even.value.is_infinite() {
        format!("probably never pays off for this workload, though it is within the noise of {rival}.")
    } else if break_even.high <= 1.0 {
        format!("pays off at every batch size, against {rival}.")
    } else {
        let sure = if break_even.high.is_finite() { "pays" } else { "may pay" };
        let beyond = if break_even.value > largest as f64 { ", which is beyond the sizes timed" } else { "" };
        let from = count(break_even.value.ceil().max(1.0));
        format!(
            "{sure} off from a batch size of {from} (95%: {}){beyond}, against {rival}.",
            span(break_even, number)
        )
    };
    format!("this {device} {answer} {limit}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::model::{Point, Roles};

    fn verdict_on(overhead: f64, per_combo: f64) -> String {
        let point = |batch: usize| {
            let times = [("cpu", batch as f64), ("gpu", overhead + per_combo * batch as f64)];
            Point::new(batch, times.map(|(name, time)| (name.into(), vec![time])).into())
        };
        verdict(&Model::new([1, 4, 16, 64].map(point).into(), Roles::TABLE), "GPU")
    }

    #[test]
    fn each_outcome_has_its_words() {
        assert!(verdict_on(3.2, 0.5).starts_with("this GPU pays off from a batch size of 7 "));
        assert!(
            verdict_on(0.1, 0.25)
                .contains("every batch size, against the CPU. Its speedup levels off at 4.00×")
        );
        assert!(
            verdict_on(1.0, 2.0)
                .contains("never pays off for this workload: each further combo costs it 2.00×")
        );
        assert!(
            verdict_on(100.0, 0.1)
                .contains("beyond the sizes timed, against the CPU. Its ceiling is not resolved")
        );
    }
}
