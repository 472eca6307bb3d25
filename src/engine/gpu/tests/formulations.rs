use super::test_gpu;
use crate::engine::gpu::{AdapterChoice, Formulation, GpuEngine};
use crate::engine::{EngineKind, Evaluator, Frame, contrast};
use crate::ledger::Divergence;
use crate::plan::Workload;
use crate::{Grid, Series};

/// The worst relative error of the first combo's averages, and the moved fills in basis points.
fn measure(formulation: Formulation, bars: usize, rule: &str, timeframe: &str) -> Option<(f64, f64)> {
    let gpu = test_gpu()?;
    let series = Series::synthetic(bars, 42).unwrap();
    let grid = Grid::builder().long_when(rule).lengths("12,40").timeframes(timeframe).build().unwrap();
    let workload = Workload::new(&series, &grid).unwrap();
    // Only a format that the adapter lacks, or prefix sums of an average that has none, may be refused.
    let is_prefix = matches!(formulation, Formulation::Fp64Prefix | Formulation::IntegerPrefix);
    let needs = match formulation {
        Formulation::F16 => wgpu::Features::SHADER_F16,
        Formulation::Fp64 | Formulation::Fp64Prefix => wgpu::Features::SHADER_F64,
        _ => wgpu::Features::empty(),
    };
    let is_offered = AdapterChoice::default().find().unwrap().unwrap().features().contains(needs);
    if let Some(obstacle) = formulation.obstacle(&gpu, &workload) {
        assert!(!is_offered || (is_prefix && rule.contains("ema")), "{formulation:?}, {rule}: {obstacle}");
        return None;
    }
    let mut engine = GpuEngine::convolving(&gpu, &workload, formulation).unwrap();
    let (comparison, frames, mut worst) =
        (workload.comparisons(grid.combo(0)).next().unwrap(), Frame::all(&workload), 0.0f64);
    for line in comparison.sides().map(|side| side.line) {
        let (exact, found) =
            (Evaluator::of_line(&workload, &frames, line).offsets(1.0), engine.probe_offset(line).unwrap());
        worst = workload
            .defined(comparison)
            .map(|bar| (found[bar] - exact[bar]).abs() / series.closes()[bar])
            .fold(worst, f64::max);
    }
    let reference = &mut *EngineKind::CpuCollapsed.build(&workload, None).unwrap();
    let comparison = contrast(reference, &mut engine, &workload, &workload.warm).unwrap();
    Some((worst, Divergence::new(&comparison.combos, 0.0).moved_bp))
}

#[test]
fn each_formulation_is_as_accurate_as_its_format_allows() {
    for (rule, timeframe) in [
        ("hma(n) < hma3(n)", "1x"),
        ("sma(n) < hma(n)", "3x"),
        ("ema(n) < alma(n)", "1x"),
        ("ema(n) < wma(n)", "3x"),
    ] {
        for (formulation, errors, most_moved_bp) in [
            (Formulation::Level, 1e-8..1e-6, 100.0),
            (Formulation::Delta, 1e-12..3e-9, 5.0),
            (Formulation::F16, 1e-8..1e-5, 100.0),
            (Formulation::Fp64, 0.0..1e-15, 0.0),
            (Formulation::Fp64Prefix, 0.0..1e-7, 5.0),
            (Formulation::IntegerPrefix, 0.0..1e-15, 0.0),
        ] {
            let Some((error, moved_bp)) = measure(formulation, 6000, rule, timeframe) else { continue };
            assert!(
                errors.contains(&error) && moved_bp <= most_moved_bp,
                "{formulation:?}, {rule}: {error}, {moved_bp}"
            );
        }
    }
}

#[test]
fn fp32_prefix_sums_work_on_a_short_series_and_collapse_on_a_long_one_where_integer_ones_do_not() {
    let error = |bars| measure(Formulation::Prefix, bars, "hma(n) < hma3(n)", "1x").map(|found| found.0);
    let (Some(short), Some(long)) = (error(100), error(150_000)) else { return };
    assert!(short < 1e-2 && long > 1.0, "{short}, {long}");
    let (error, moved_bp) = measure(Formulation::IntegerPrefix, 150_000, "hma(n) < hma3(n)", "1x").unwrap();
    assert!(error < 1e-15 && moved_bp == 0.0, "{error}, {moved_bp}");
}
