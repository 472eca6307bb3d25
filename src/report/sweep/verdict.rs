//! The answer, in plain words.

use crate::measure::model::{GPU, Model};
use crate::report::context::DRIVER_HELP;
use crate::report::units::{at_least_one, factor, span};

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
    let (largest, lines) = (model.largest_batch(), [cpu, GPU].map(|name| model.fits[name].line));
    let limit = match model.wider_batch() {
        Some(wider) => {
            format!("Its ceiling is not resolved by B = {largest}: time batch sizes up to {wider}.")
        }
        None => {
            format!("Its speedup levels off at {} (95%: {}).", factor(ceiling.value), span(ceiling, factor))
        }
    };
    let answer = if break_even.value.is_infinite() && lines[1].at(1.0) < lines[0].at(1.0) {
        let until = Some(lines[1].crossing(lines[0])).filter(|batch| batch.is_finite());
        let until =
            until.map_or(String::new(), |batch| format!(", below a batch size of {}", at_least_one(batch)));
        format!(
            "is ahead of {rival} only through its smaller cost per call{until}. Each further combo costs it no less."
        )
    } else if break_even.low.is_infinite() && ceiling.value.is_normal() {
        format!(
            "never pays off for this workload: each further combo costs it {} what it costs {rival}.",
            factor(1.0 / ceiling.value)
        )
    } else if break_even.value.is_infinite() {
        format!(
            "does not pay off at any batch size timed, against {rival}, and the timings cannot show whether it would at a far larger one."
        )
    } else if break_even.high <= 1.0 {
        format!("pays off at every batch size, against {rival}.")
    } else {
        let sure = if break_even.high.is_finite() { "pays" } else { "may pay" };
        let beyond = if break_even.value > largest as f64 { ", which is beyond the sizes timed" } else { "" };
        format!(
            "{sure} off from a batch size of {} (95%: {}){beyond}, against {rival}.",
            at_least_one(break_even.value),
            span(break_even, at_least_one)
        )
    };
    format!("this {device} {answer} {limit}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::model::{Point, Roles};

    fn verdict_on(overhead: f64, per_combo: f64) -> String {
        verdict_with(0.0, overhead, per_combo)
    }

    fn verdict_with(cpu_overhead: f64, overhead: f64, per_combo: f64) -> String {
        let point = |batch: usize| {
            let times = [("cpu", cpu_overhead + batch as f64), ("gpu", overhead + per_combo * batch as f64)];
            Point::new(batch, times.map(|(name, time)| (name.into(), vec![time])).into())
        };
        verdict(&Model::new([1, 4, 16, 64].map(point).into(), Roles::TABLE), "GPU")
    }

    #[test]
    fn each_outcome_has_its_words() {
        assert!(verdict_on(3.2, 0.5).starts_with("this GPU pays off from a batch size of 7 (95%: 7 to 7)"));
        assert!(
            verdict_with(10.0, 1.5, 2.0)
                .contains("only through its smaller cost per call, below a batch size of 9.")
        );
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
