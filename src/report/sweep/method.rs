//! How a sweep was timed, in words.

use crate::engine::EngineKind;
use crate::measure::sweep::SweepRecord;
use crate::report::document::Document;
use crate::report::units::{count, percent, seconds, several};

/// How much of the search each engine really ran.
pub fn describe_sample_run(record: &SweepRecord, document: &mut Document) {
    let Some(sample_run) = &record.sample_run else { return };
    let ran = sample_run.engines.iter().map(|(name, found)| match (found.combo_share, found.bar_share) {
        (1.0, 1.0) => format!("{name} all of it"),
        (1.0, bars) => format!("{name} {} of the bars", percent(bars)),
        (combos, bars) => {
            format!("{name} {} of the combos on {} of the bars", percent(combos), percent(bars))
        }
    });
    document.text(format!(
        "The search's own calls were timed, and scaled where only a part was run: {}. cpu-per-bar is forecast from its line.",
        ran.collect::<Vec<_>>().join(", ")
    ));
}

pub fn describe_method(record: &SweepRecord, document: &mut Document) {
    let workload = &record.context.workload;
    let rounds = record.holdout.samples.values().map(Vec::len).max().unwrap_or(0);
    let mut method = format!(
        "Medians of {}. A call takes B combos and returns their trades and PnL.",
        several(rounds, "round")
    );
    if record.per_bar_bars < workload.bars {
        method += &format!(
            " cpu-per-bar ran the last {} bars, and is scaled to the whole series.",
            count(record.per_bar_bars as f64)
        );
    }
    for (name, batches) in &record.scaled_batches {
        let sizes: Vec<_> = batches.iter().map(usize::to_string).collect();
        method +=
            &format!(" At B = {}, {name} ran bar ranges of the series, and is scaled too.", sizes.join(", "));
    }
    if let Some(shape) = &record.tile_shape {
        method += &format!(" gpu ran in {} mode, with tiles of {shape}.", record.fp32.name());
    }
    if !record.setup_seconds.contains_key(EngineKind::CpuSliding.name()) {
        method += " cpu-sliding cannot run this rule.";
    }
    document.text(method);
    let wrapped = record
        .points
        .iter()
        .map(|point| point.batch)
        .filter(|batch| !workload.measured_combos.is_multiple_of(*batch));
    let wrapped: Vec<_> = wrapped.map(|batch| batch.to_string()).collect();
    if !wrapped.is_empty() {
        document.text(format!(
            "At B = {}, calls wrap around the grid's {} and compute the repeats again.",
            wrapped.join(", "),
            several(workload.measured_combos, "combo")
        ));
    }
    let setups: Vec<_> =
        record.setup_seconds.iter().map(|(name, &time)| format!("{name} {}", seconds(time))).collect();
    let place = if record.setup_is_in_calls { "inside every call" } else { "outside the calls" };
    let startup = record
        .device_startup_seconds
        .map(|time| format!(" Starting the device and compiling shaders took {}.", seconds(time)));
    document.text(format!(
        "Per-series set-up, {place}: {}.{}",
        setups.join(", "),
        startup.unwrap_or_default()
    ));
}
