//! From WGSL to SPIR-V, with the options that wgpu gives naga on a device with robust buffer access.

use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, ShaderStage};

use crate::Result;

pub struct Shader {
    pub entry_point: &'static str,
    pub words: Vec<u32>,
    pub bindings: Vec<Binding>,
}

pub struct Binding {
    pub number: u32,
    pub is_uniform: bool,
}

pub fn translate(source: &str, entry_point: &'static str, constants: &[(&str, f64)]) -> Result<Shader> {
    let module = naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| error.emit_to_string(source))?;
    let constants: PipelineConstants = constants.iter().map(|&(name, value)| (name.into(), value)).collect();
    let stage = ShaderStage::Compute;
    // This also drops the other entry points, and the bindings that only they use.
    let (module, info) =
        pipeline_constants::process_overrides(&module, &info, Some((stage, entry_point)), &constants)?;
    let options = spv::Options {
        lang_version: (1, 6),
        flags: spv::WriterFlags::empty(),
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            buffer: BoundsCheckPolicy::Unchecked,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: true,
        fake_missing_bindings: true,
        ..Default::default()
    };
    let pipeline = spv::PipelineOptions { shader_stage: stage, entry_point: entry_point.into() };
    let used =
        module.global_variables.iter().filter(|&(handle, _)| !info.get_entry_point(0)[handle].is_empty());
    let bindings = used.filter_map(|(_, variable)| {
        let is_uniform = variable.space == AddressSpace::Uniform;
        Some(Binding { number: variable.binding.as_ref()?.binding, is_uniform })
    });
    let words = spv::write_vec(&module, &info, &options, Some(&pipeline))?;
    Ok(Shader { entry_point, words, bindings: bindings.collect() })
}
