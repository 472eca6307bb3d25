//! Lists the adapters and chooses one.

use std::time::Instant;

use futures::executor::block_on;

use super::device::Gpu;
use super::label::AdapterLabel;
use crate::error::{Error, Result};
use crate::setting::setting;

pub const DRIVER_HELP: &str = "Install your GPU's Vulkan, Metal or DX12 driver. On Debian or Ubuntu, \
    `apt-get install mesa-vulkan-drivers libvulkan1` gives drivers for AMD and Intel, and a software adapter.";

pub fn no_adapter() -> Error {
    Error::device(format!("no GPU adapter was found. {DRIVER_HELP}"))
}

/// A graphics API.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Backend {
    /// Linux and Windows
    Vulkan,
    /// macOS
    Metal,
    /// Windows
    Dx12,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AdapterChoice {
    /// A number from the list, or part of a name.
    pub adapter: Option<String>,
    pub backend: Option<Backend>,
}

impl AdapterChoice {
    /// The backend's adapters, hardware first.
    fn adapters(&self) -> Vec<wgpu::Adapter> {
        let backends = match self.backend {
            Some(Backend::Vulkan) => wgpu::Backends::VULKAN,
            Some(Backend::Metal) => wgpu::Backends::METAL,
            Some(Backend::Dx12) => wgpu::Backends::DX12,
            None => wgpu::Backends::from_env().unwrap_or(wgpu::Backends::PRIMARY),
        };
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, ..descriptor });
        let mut adapters = block_on(instance.enumerate_adapters(backends));
        adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
            wgpu::DeviceType::DiscreteGpu => 0,
            wgpu::DeviceType::IntegratedGpu => 1,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
            wgpu::DeviceType::Cpu => 3,
        });
        adapters
    }

    /// The adapters, and the position of the one that would be used.
    pub fn list(&self) -> Result<(Vec<AdapterLabel>, Option<usize>)> {
        let labels: Vec<_> = self.adapters().iter().map(AdapterLabel::of).collect();
        let chosen = self.position(&labels)?;
        Ok((labels, chosen))
    }

    pub fn has_hardware(&self) -> bool {
        self.list().is_ok_and(|(labels, chosen)| chosen.is_some_and(|chosen| !labels[chosen].software))
    }

    /// `None` where there is no adapter and none was asked for.
    pub fn open(&self) -> Result<Option<Gpu>> {
        let start = Instant::now();
        let Some(adapter) = self.find()? else { return Ok(None) };
        let mut gpu = Gpu::open(&adapter, adapter.limits(), wgpu::Features::all())?;
        gpu.open_seconds = start.elapsed().as_secs_f64();
        Ok(Some(gpu))
    }

    pub(super) fn find(&self) -> Result<Option<wgpu::Adapter>> {
        let mut adapters = self.adapters();
        let labels: Vec<_> = adapters.iter().map(AdapterLabel::of).collect();
        Ok(self.position(&labels)?.map(|position| adapters.swap_remove(position)))
    }

    fn position(&self, labels: &[AdapterLabel]) -> Result<Option<usize>> {
        if let Some(backend) = self.backend.filter(|_| labels.is_empty()) {
            return Err(Error::device(format!("the {backend:?} backend has no adapter here. {DRIVER_HELP}")));
        }
        let Some(wanted) = &self.adapter else {
            return Ok((!labels.is_empty()).then_some(0));
        };
        let by_number = wanted.trim().parse().ok().filter(|&number: &usize| number < labels.len());
        // A short number is a position alone: "1" is in too many names.
        let may_be_a_name = wanted.trim().len() > 2 || wanted.trim().parse::<usize>().is_err();
        let named = |label: &AdapterLabel| {
            may_be_a_name && label.name.to_lowercase().contains(&wanted.to_lowercase())
        };
        by_number.or_else(|| labels.iter().position(named)).map(Some).ok_or_else(|| {
            let known: Vec<_> = labels
                .iter()
                .enumerate()
                .map(|(number, it)| format!("number {number}, {}", it.name))
                .collect();
            let known = if known.is_empty() { format!("none. {DRIVER_HELP}") } else { known.join("; ") };
            Error::device(format!(
                "no adapter matches {} {wanted:?}; this machine has {known}",
                setting("adapter")
            ))
        })
    }
}
