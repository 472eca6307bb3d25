use naga::back::{hlsl, msl, pipeline_constants, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::engine::gpu::formulation::Format;
use crate::engine::gpu::kernels::Kernel::*;
use crate::engine::gpu::peaks;

fn translate(source: &str, entry_point: &str, capabilities: Capabilities, constants: &[(&str, f64)]) {
    let module = naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module).unwrap();
    let constants = constants.iter().map(|&(name, value)| (name.into(), value)).collect();
    let stage = naga::ShaderStage::Compute;
    let (module, info) =
        pipeline_constants::process_overrides(&module, &info, Some((stage, entry_point)), &constants)
            .unwrap();

    let spirv_entry = spv::PipelineOptions { shader_stage: stage, entry_point: entry_point.into() };
    assert!(spv::write_vec(&module, &info, &Default::default(), Some(&spirv_entry)).unwrap().len() > 100);

    let (mut text, options, pipeline) =
        (String::new(), hlsl::Options::default(), hlsl::PipelineOptions::default());
    let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).unwrap();
    assert!(written.entry_point_names[0].is_ok() && text.contains("numthreads"));

    // Metal has no fp64.
    if !capabilities.contains(Capabilities::FLOAT64) {
        let options = msl::Options { lang_version: (2, 1), ..Default::default() };
        let (text, written) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(written.entry_point_names[0].is_ok() && text.contains("kernel void"));
    }
}

#[test]
fn every_kernel_validates_and_translates_with_no_feature_but_its_format() {
    for (format, needs) in [
        (Format::F16, Capabilities::empty()),
        (Format::F32, Capabilities::empty()),
        (Format::F64, Capabilities::FLOAT64),
    ] {
        for kernel in [ConvolveBits, ConvolveRows, CompareBars, CompareCandles, PrefixPrices, PrefixRows] {
            translate(&kernel.source(format), kernel.entry_point(), needs, &[("CERTIFIED", 1.0)]);
        }
    }
    for (real, needs) in [
        ("f16", Capabilities::SHADER_FLOAT16),
        ("f32", Capabilities::empty()),
        ("f64", Capabilities::FLOAT64),
    ] {
        for entry_point in ["multiply_adds", "stream"] {
            translate(&peaks::source(real), entry_point, needs, &[]);
        }
    }
}
