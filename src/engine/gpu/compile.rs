//! Compiles shaders, and keeps them for as long as the device is open.

use std::collections::HashSet;
use std::sync::Arc;

use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

use super::device::{Compiled, Gpu};
use super::kernel::{Kernel, Options, Variant};
use crate::error::Result;

impl Gpu {
    pub(super) fn variant(&self, kernel: &'static Kernel, options: Options) -> Variant {
        Variant::new(kernel, options, self.has_int64(), self.kept().shape)
    }

    /// Compiles it on first use, or waits for the thread that does.
    pub(super) fn kernel(&self, kernel: &'static Kernel, options: Options) -> Result<Compiled> {
        let variant = self.variant(kernel, options);
        let slot = Arc::clone(self.kept().kernels.entry(variant).or_default());
        slot.get_or_init(|| self.compile(&variant.source(), kernel.entry_point, &variant.constants())).clone()
    }

    /// Compiles those that no thread has taken up, side by side. The threads are not the pool's, which may be reading.
    pub(super) fn compile_all(
        &self,
        kernels: impl Iterator<Item = (&'static Kernel, Options)>,
    ) -> Result<()> {
        let variants = kernels.map(|(kernel, options)| self.variant(kernel, options));
        let missing: HashSet<Variant> = variants.filter(|it| !self.kept().kernels.contains_key(it)).collect();
        std::thread::scope(|scope| {
            for variant in missing {
                scope.spawn(move || self.kernel(variant.kernel, variant.options));
            }
        });
        self.check()
    }

    pub(super) fn compile(
        &self,
        source: &str,
        entry_point: &str,
        constants: &[(&str, f64)],
    ) -> Result<Compiled> {
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some(entry_point),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        };
        // The counter that naga adds to every loop can keep a driver from optimising it.
        let checks =
            wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        self.guard(|| {
            // SAFETY: bounds checks stay on, and every loop in `shaders/` ends. Each counts up to a bound, or clears
            // one bit of a word.
            let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
            let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(entry_point),
                layout: None,
                module: &module,
                entry_point: Some(entry_point),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants,
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            });
            Compiled {
                layout: pipeline.get_bind_group_layout(0),
                pipeline,
                bindings: bindings(source, entry_point).into(),
            }
        })
    }

    /// `buffer` gives what goes at each of the kernel's bindings.
    pub(super) fn bind<'a>(
        &self,
        compiled: &Compiled,
        buffer: impl Fn(u32) -> wgpu::BindingResource<'a>,
    ) -> Result<wgpu::BindGroup> {
        let entries: Vec<_> = compiled
            .bindings
            .iter()
            .map(|&binding| wgpu::BindGroupEntry { binding, resource: buffer(binding) })
            .collect();
        self.guard(|| {
            self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &compiled.layout,
                entries: &entries,
            })
        })
    }
}

/// Those that an entry point uses.
fn bindings(source: &str, entry_point: &str) -> Vec<u32> {
    let module = wgpu::naga::front::wgsl::parse_str(source).expect("the shaders are valid");
    let uses = Validator::new(ValidationFlags::empty(), Capabilities::all())
        .validate(&module)
        .expect("the shaders are valid");
    let place = module
        .entry_points
        .iter()
        .position(|entry| entry.name == entry_point)
        .expect("the entry point exists");
    let used =
        module.global_variables.iter().filter(|(handle, _)| !uses.get_entry_point(place)[*handle].is_empty());
    used.filter_map(|(_, variable)| Some(variable.binding.as_ref()?.binding)).collect()
}
