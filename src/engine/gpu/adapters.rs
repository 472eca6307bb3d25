//! Lists the adapters and chooses one.

use std::sync::Arc;
use std::time::Instant;

use futures::executor::block_on;

use super::device::Gpu;
use super::label::AdapterLabel;
use super::nvidia::nvidia_remedy;
use crate::error::{Error, Result};
use crate::setting::setting;

const DRIVER_HELP: &str = "Install your GPU's Vulkan, Metal or DX12 driver. On Debian or Ubuntu, \
    `apt-get install mesa-vulkan-drivers libvulkan1` gives drivers for AMD and Intel, and a software adapter.";

fn driver_help() -> String {
    nvidia_remedy(&[]).unwrap_or(DRIVER_HELP.into())
}

pub fn no_adapter() -> Error {
    Error::device(format!("no GPU adapter was found. {}", driver_help()))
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
    /// A number from the list or part of a name, or several with commas.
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
        let chosen = self.positions(&labels)?.first().copied();
        Ok((labels, chosen))
    }

    /// Opens the adapters that were asked for. Where none was, `all` takes every hardware GPU, and else the first adapter
    /// of any kind. `first` is used again if it is open already.
    pub fn open(&self, all: bool, first: Option<Arc<Gpu>>) -> Result<Vec<Arc<Gpu>>> {
        let (start, adapters) = (Instant::now(), self.adapters());
        let labels: Vec<_> = adapters.iter().map(AdapterLabel::of).collect();
        let mut places = self.positions(&labels)?;
        if all && self.adapter.is_none() {
            // Each backend lists the same cards again.
            places = (0..labels.len())
                .filter(|&place| !labels[place].software && labels[place].backend == labels[0].backend)
                .collect();
            if places.is_empty() {
                let remedy = nvidia_remedy(&labels).map(|remedy| format!(". {remedy}"));
                return Err(Error::device(format!("there is no hardware GPU{}", remedy.unwrap_or_default())));
            }
        }
        let open = |&place: &usize| {
            let mut gpu = Gpu::open(&adapters[place], adapters[place].limits(), wgpu::Features::all())?;
            gpu.open_seconds = start.elapsed().as_secs_f64();
            Ok(Arc::new(gpu))
        };
        let others = places.iter().take(if all { usize::MAX } else { 1 }).skip(usize::from(first.is_some()));
        first.map(Ok).into_iter().chain(others.map(open)).collect()
    }

    #[cfg(test)]
    pub(super) fn find(&self) -> Result<Option<wgpu::Adapter>> {
        Ok(self.list()?.1.map(|place| self.adapters().swap_remove(place)))
    }

    fn positions(&self, labels: &[AdapterLabel]) -> Result<Vec<usize>> {
        if let Some(backend) = self.backend.filter(|_| labels.is_empty()) {
            return Err(Error::device(format!(
                "the {backend:?} backend has no adapter here. {}",
                driver_help()
            )));
        }
        let Some(wanted) = &self.adapter else {
            return Ok((0..labels.len().min(1)).collect());
        };
        // A name may hold a comma.
        let mut places: Vec<usize> = match Self::position(wanted, labels) {
            Ok(place) => vec![place],
            Err(_) => {
                wanted.split(',').map(|one| Self::position(one.trim(), labels)).collect::<Result<_>>()?
            }
        };
        let mut seen = std::collections::HashSet::new();
        places.retain(|&place| seen.insert(place));
        Ok(places)
    }

    fn position(wanted: &str, labels: &[AdapterLabel]) -> Result<usize> {
        let by_number = wanted.trim().parse().ok().filter(|&number: &usize| number < labels.len());
        // A short number is a position alone: "1" is in too many names.
        let may_be_a_name = wanted.trim().len() > 2 || wanted.trim().parse::<usize>().is_err();
        let named = |label: &AdapterLabel| {
            may_be_a_name && label.name.to_lowercase().contains(&wanted.to_lowercase())
        };
        by_number.or_else(|| labels.iter().position(named)).ok_or_else(|| {
            let known: Vec<_> = labels
                .iter()
                .enumerate()
                .map(|(number, it)| format!("number {number}, {}", it.name))
                .collect();
            let known = if known.is_empty() { format!("none. {}", driver_help()) } else { known.join("; ") };
            Error::device(format!(
                "no adapter matches {} {wanted:?}; this machine has {known}",
                setting("adapter")
            ))
        })
    }
}
