//! What an adapter is called.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AdapterLabel {
    pub name: String,
    pub backend: String,
    /// It runs on the CPU, so its timings say nothing about any GPU.
    pub software: bool,
    pub driver: String,
    /// Its address on the PCI bus, where the backend tells it.
    #[serde(skip)]
    pub pci: String,
}

impl AdapterLabel {
    pub(super) fn of(adapter: &wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        Self {
            name: info.name,
            pci: info.device_pci_bus_id,
            backend: info.backend.to_string(),
            software: info.device_type == wgpu::DeviceType::Cpu,
            driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
        }
    }
}
