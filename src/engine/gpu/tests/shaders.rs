use naga::back::{hlsl, msl, pipeline_constants, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::engine::gpu::kernel::{self, Format, GroupShape, Kernel, Options, Variant};
use crate::engine::gpu::{layout, peaks};
use crate::plan::{Capacity, Pair};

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

    // `scripts/check-hlsl` sets this. DX12 has no fp64.
    if let Some(dxc) =
        std::env::var_os("ROOFLINE_DXC").filter(|_| !capabilities.contains(Capabilities::FLOAT64))
    {
        let (scratch, name) = (tempfile::tempdir().unwrap(), written.entry_point_names[0].as_ref().unwrap());
        std::fs::write(scratch.path().join("kernel.hlsl"), &text).unwrap();
        let flags =
            ["-T", "cs_6_2", "-HV", "2018", "-enable-16bit-types", "-E", name, "-Fo", "out", "kernel.hlsl"];
        let compiled =
            std::process::Command::new(dxc).args(flags).current_dir(scratch.path()).output().unwrap();
        assert!(compiled.status.success(), "{entry_point}: {}", String::from_utf8_lossy(&compiled.stderr));
    }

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
        for (kernel, has_int64) in kernel::ALL.iter().flat_map(|&kernel| [(kernel, false), (kernel, true)]) {
            let variant = variant(kernel, format, has_int64);
            let needs = if has_int64 { needs | Capabilities::SHADER_INT64 } else { needs };
            if variant.options.format == format {
                translate(&variant.source(), kernel.entry_point, needs, &variant.constants());
            }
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

fn variant(kernel: &'static Kernel, format: Format, has_int64: bool) -> Variant {
    let options = Options { format, is_certified: true, has_stops: true, has_mirrors: true };
    Variant::new(kernel, options, has_int64, GroupShape::CANDIDATES[0])
}

#[test]
fn each_struct_has_the_layout_of_its_twin_and_the_size_that_was_planned() {
    let modules = kernel::ALL.iter().map(|kernel| variant(kernel, Format::F32, false).source());
    let modules: Vec<_> = modules.map(|source| naga::front::wgsl::parse_str(&source).unwrap()).collect();
    let declared = |name: &str| {
        let mut types = modules.iter().flat_map(|module| module.types.iter().map(|(_, found)| found));
        match &types.find(|found| found.name.as_deref() == Some(name)).unwrap().inner {
            naga::TypeInner::Struct { members, span } => (
                *span as usize,
                members
                    .iter()
                    .map(|it| (it.name.as_deref().unwrap(), it.offset as usize))
                    .collect::<Vec<_>>(),
            ),
            _ => panic!("{name} is no struct"),
        }
    };
    for &(name, size, fields) in layout::TWINS {
        assert_eq!(declared(name), (size, fields.to_vec()), "{name}");
    }
    assert_eq!(
        ["Summary", "Account", "Equity", "Step", "Pair"].map(|name| declared(name).0),
        [Capacity::SUMMARY, Capacity::ACCOUNT, Capacity::EQUITY, Capacity::STEP, size_of::<Pair>()]
    );
    assert!(
        variant(kernel::COMPARE, Format::F32, false)
            .source()
            .contains(&format!("ENTRIES = {}u;", Capacity::LIST_HEADER / 4))
    );
}
