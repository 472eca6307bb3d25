//! What a search pays once: each engine's set-up, and the device's start.

use std::collections::BTreeMap;

use crate::engine::gpu::Gpu;
use crate::engine::{Check, Engine, EngineKind, timed};
use crate::error::Result;
use crate::measure::calls::Calls;
use crate::measure::sample_run::warm_up;
use crate::plan::Workload;

pub struct Started<'a> {
    /// All but the definition, with the device's last.
    pub engines: Vec<(EngineKind, Box<dyn Engine + 'a>)>,
    pub setup_seconds: BTreeMap<String, f64>,
    /// Opening it, and compiling the search's shaders.
    pub device_seconds: Option<f64>,
}

pub fn start<'a>(
    workload: &'a Workload,
    (gpu, search): (Option<&Gpu>, &Calls),
    build: impl Fn(EngineKind) -> Result<Box<dyn Engine + 'a>>,
) -> Result<Started<'a>> {
    if workload.exit_tables_pay {
        workload.build_exit_tables();
    }
    let mut started = Started { engines: Vec::new(), setup_seconds: BTreeMap::new(), device_seconds: None };
    for kind in EngineKind::able(workload, gpu.is_some()).filter(|kind| kind.description().is_swept) {
        // Each CPU engine would have built the tables that are there already.
        let mut seconds = if kind.description().on_device { 0.0 } else { workload.exit_table_seconds() };
        let mut engine = timed(&mut seconds, || build(kind))?;
        started.setup_seconds.insert(kind.name().into(), seconds);
        if let Some(gpu) = gpu.filter(|_| kind.description().on_device) {
            started.device_seconds = Some(gpu.open_seconds + warm_up(workload, search, &mut *engine)?);
        }
        started.engines.extend((kind.description().check != Check::IsDefinition).then_some((kind, engine)));
    }
    Ok(started)
}
