//! The backtest shaders, their bindings and their pipelines.

use std::collections::HashMap;
use std::num::NonZeroU64;

use super::formulation::Format;
use super::layout::StepParameters;
use super::{Formulation, Gpu};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    ConvolveBits,
    ConvolveRows,
    CompareBars,
    CompareCandles,
    PrefixPrices,
    PrefixRows,
}

impl Kernel {
    pub fn entry_point(self) -> &'static str {
        ["convolve_bits", "convolve_rows", "compare_bars", "compare_candles", "prefix_prices", "prefix_rows"]
            [self as usize]
    }

    pub fn source(self, format: Format) -> String {
        let format = match format {
            Format::F16 => include_str!("../../../shaders/format/f16.wgsl"),
            Format::F32 => include_str!("../../../shaders/format/f32.wgsl"),
            Format::F64 => include_str!("../../../shaders/format/f64.wgsl"),
        };
        let kernel = match self {
            Self::ConvolveBits | Self::ConvolveRows => include_str!("../../../shaders/convolve.wgsl"),
            Self::CompareBars | Self::CompareCandles => include_str!("../../../shaders/compare.wgsl"),
            Self::PrefixPrices | Self::PrefixRows => include_str!("../../../shaders/prefix.wgsl"),
        };
        [format, include_str!("../../../shaders/common.wgsl"), kernel].concat()
    }

    /// It writes direction bits, not rows.
    pub fn delivers(self) -> bool {
        matches!(self, Self::ConvolveBits | Self::CompareBars | Self::CompareCandles)
    }
}

/// A workgroup's words by its tasks. Tasks in one workgroup find the same values in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileShape {
    pub words: u32,
    pub tasks: u32,
}

impl TileShape {
    /// The first is used until a measurement prefers another.
    pub const CANDIDATES: [Self; 4] = [
        Self { words: 64, tasks: 1 },
        Self { words: 256, tasks: 1 },
        Self { words: 32, tasks: 4 },
        Self { words: 64, tasks: 4 },
    ];
}

/// What a device keeps from one series to the next.
pub struct Compiled {
    pub shape: TileShape,
    pub pipelines: HashMap<(Kernel, Formulation, TileShape), wgpu::ComputePipeline>,
}

impl Default for Compiled {
    fn default() -> Self {
        Self { shape: TileShape::CANDIDATES[0], pipelines: HashMap::new() }
    }
}

impl Gpu {
    pub(super) fn pipeline(
        &self,
        source: &str,
        entry_point: &str,
        layout: Option<&wgpu::PipelineLayout>,
        constants: &[(&str, f64)],
    ) -> Result<wgpu::ComputePipeline> {
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some(entry_point),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        };
        // The counter that naga adds to every loop can keep a driver from optimising it.
        let checks =
            wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        self.guard(|| {
            // SAFETY: bounds checks stay on, and every loop in `shaders/` ends: each counts up to a bound,
            // or clears one bit of a word.
            let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(entry_point),
                layout,
                module: &module,
                entry_point: Some(entry_point),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants,
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            })
        })
    }

    pub(super) fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = (u32, wgpu::BindingResource<'a>)>,
    ) -> Result<wgpu::BindGroup> {
        let entries: Vec<_> = resources
            .into_iter()
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.guard(|| {
            self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            })
        })
    }
}

pub struct Kernels<'a> {
    gpu: &'a Gpu,
    formulation: Formulation,
    slot_layout: wgpu::BindGroupLayout,
    segment_layout: wgpu::BindGroupLayout,
}

impl<'a> Kernels<'a> {
    pub fn new(gpu: &'a Gpu, formulation: Formulation) -> Result<Self> {
        use wgpu::BufferBindingType::{Storage, Uniform};
        let layout = |types: &[wgpu::BufferBindingType]| {
            let entries = (0..).zip(types).map(|(binding, &ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty,
                    has_dynamic_offset: ty == Uniform,
                    min_binding_size: None,
                },
                count: None,
            });
            let descriptor =
                wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries.collect::<Vec<_>>() };
            gpu.guard(|| gpu.device.create_bind_group_layout(&descriptor))
        };
        let (read, write) = (Storage { read_only: true }, Storage { read_only: false });
        Ok(Self {
            gpu,
            formulation,
            slot_layout: layout(&[Uniform, read, read, write, write])?,
            segment_layout: layout(&[read; 3])?,
        })
    }

    /// One table holds the steps, the tasks and the taps, so that a submission needs one upload.
    pub fn bind_slot(
        &self,
        table: &wgpu::Buffer,
        rows: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) -> Result<wgpu::BindGroup> {
        let size = NonZeroU64::new(size_of::<StepParameters>() as u64);
        let step = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: table, offset: 0, size });
        let whole = [table, table, rows, output].map(wgpu::Buffer::as_entire_binding);
        self.gpu.bind(&self.slot_layout, (0..).zip(std::iter::once(step).chain(whole)))
    }

    pub fn bind_segment(&self, buffers: [&wgpu::Buffer; 3]) -> Result<wgpu::BindGroup> {
        self.gpu.bind(&self.segment_layout, (0..).zip(buffers.map(wgpu::Buffer::as_entire_binding)))
    }

    /// Compiles it on first use.
    pub fn pipeline(&self, kernel: Kernel, shape: TileShape) -> Result<wgpu::ComputePipeline> {
        let key = (kernel, self.formulation, shape);
        if let Some(pipeline) = self.gpu.compiled().pipelines.get(&key) {
            return Ok(pipeline.clone());
        }
        let layout = self.gpu.guard(|| {
            self.gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&self.slot_layout), Some(&self.segment_layout)],
                ..Default::default()
            })
        })?;
        let constants = [
            ("CERTIFIED", f64::from(self.formulation == Formulation::Certified)),
            ("GROUP_WORDS", shape.words.into()),
            ("GROUP_TASKS", shape.tasks.into()),
        ];
        let source = kernel.source(self.formulation.format());
        let pipeline = self.gpu.pipeline(&source, kernel.entry_point(), Some(&layout), &constants)?;
        self.gpu.compiled().pipelines.insert(key, pipeline.clone());
        Ok(pipeline)
    }
}
