//! `gpu`: the whole backtest on the device, in passes that each go over the series once.

use std::ops::Range;
use std::sync::Arc;

use super::device::Gpu;
use super::executor::DeviceExecutor;
use super::formulation::Formulation;
use super::meter::Meter;
use super::passes;
use super::profile::Profile;
use super::resident::Resident;
use super::setup::SeriesSetup;
use crate::engine::booked::{Booked, Wanted};
use crate::engine::contract::{Block, Effort, Engine, Sink};
use crate::engine::cpu::{Collapsed, Vectorised};
use crate::error::{Error, Result};

use crate::limits::SEARCH_BATCH;
use crate::plan::{Averaging, Call, DeviceLimits, Entry, Workload, placed_combos};
use crate::strategy::{Average, Clause, Indicator};

/// A call of this many combos times bars takes a large card a few tenths of a second, and a software adapter a minute.
const HARDWARE_CALL: usize = 1 << 41;
const SOFTWARE_CALL: usize = 1 << 35;

pub struct GpuEngine<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) resident: Resident<'a>,
    profile: Option<Profile>,
}

impl Formulation {
    /// What of the rules the device works out exactly whatever the format. Only [`Rounded`](crate::engine::Rounded) then
    /// tests this one.
    pub(crate) fn off_device(self, workload: &Workload) -> Option<String> {
        let exact_part = |clause: &Clause| {
            let sides = clause.sides();
            let other =
                sides.iter().find(|term| !matches!(term.indicator, Indicator::Average(_) | Indicator::One));
            let has_average = sides.iter().any(|term| term.length.is_some());
            other
                .map(|term| term.indicator.name())
                .or((!has_average).then_some("a comparison without an average"))
        };
        let part = workload.circuit.clauses.iter().find_map(exact_part).filter(|_| !self.is_certified())?;
        Some(format!("the device has it for moving averages, and not for {part}"))
    }

    /// Why this cannot run the workload on this device, if it cannot.
    pub(crate) fn obstacle(self, gpu: &Gpu, workload: &Workload) -> Option<String> {
        if self.bytes_per_bar() == size_of::<f64>() && !gpu.has_f64() {
            return Some(format!("{} has no fp64 in shaders", gpu.label.name));
        }
        let mut averages = workload
            .circuit
            .clauses
            .iter()
            .flat_map(|it| it.sides())
            .filter_map(|term| term.indicator.average());
        let lacking = |average: Average| match self {
            Self::Running if !average.is_recursive() => Some("running"),
            _ => (self.uses_prefix_sums() || self == Self::IntegerPrefix).then_some("prefix"),
        };
        averages.find_map(|average| {
            let sums = lacking(average).filter(|_| average.stack().is_none())?;
            Some(format!("{sums} sums cannot compute {}", average.name()))
        })
    }
}

impl<'a> GpuEngine<'a> {
    /// Fewer bars would be mostly the cost of launching.
    pub const LEAST_RANGE_BARS: usize = 2048;

    /// The combos in one of a search's calls.
    pub fn call_size(is_software: bool, bars: usize) -> usize {
        (if is_software { SOFTWARE_CALL } else { HARDWARE_CALL } / bars).max(SEARCH_BATCH)
    }

    /// Uploads the series. `certified` takes whichever method is cheapest, as a search does.
    pub fn new(gpu: &'a Gpu, workload: &'a Workload, formulation: Formulation) -> Result<Self> {
        Self::averaging(gpu, workload, formulation, Averaging::Cheapest)
    }

    /// The same for an experiment, in which `certified` convolves as the other modes and the CPU do.
    pub fn convolving(gpu: &'a Gpu, workload: &'a Workload, formulation: Formulation) -> Result<Self> {
        Self::averaging(gpu, workload, formulation, Averaging::Convolution)
    }

    /// The same, with a method for `certified`.
    pub fn averaging(
        gpu: &'a Gpu,
        workload: &'a Workload,
        formulation: Formulation,
        averaging: Averaging,
    ) -> Result<Self> {
        let engine = Self::staged(gpu, workload, formulation, averaging)?;
        gpu.run(|_| ()).map(|()| engine)
    }

    /// The same, but the last of the upload waits for the next submission.
    pub fn staged(
        gpu: &'a Gpu,
        workload: &'a Workload,
        formulation: Formulation,
        averaging: Averaging,
    ) -> Result<Self> {
        if let Some(obstacle) = formulation.obstacle(gpu, workload) {
            return Err(Error::usage(obstacle));
        }
        let limits = DeviceLimits {
            binding_bytes: gpu.binding_bytes(),
            workgroups: gpu.most_workgroups(),
            is_software: gpu.label.software,
            real_bytes: formulation.format().working().bytes(),
            uses_prefix_sums: formulation.uses_prefix_sums(),
            averaging: formulation.averaging().unwrap_or(averaging),
        };
        let setup = SeriesSetup::new(workload, formulation, limits).ok_or_else(|| {
            let (name, bytes) = (&gpu.label.name, limits.binding_bytes);
            Error::device(format!(
                "{name}'s storage bindings of {bytes} bytes are too small for these lengths"
            ))
        })?;
        let mut is_first = true;
        let mut resident = Resident::new(setup, |uploads| {
            if !std::mem::take(&mut is_first) {
                gpu.run(|_| ())?;
            }
            uploads.into_iter().try_for_each(|upload| upload.send(gpu).map(drop))
        })?;
        resident.fill_exit_tables(|| DeviceExecutor::new(gpu, None, &workload.cancel))?;
        Ok(Self { gpu, resident, profile: None })
    }

    /// As [`Engine::book`] for combos of several series, at least one, in shared submissions.
    pub fn book_together(jobs: &[(&Self, &[usize], Wanted)]) -> Result<(Vec<Booked>, Effort)> {
        let first = jobs[0].0;
        let mut executor = DeviceExecutor::new(first.gpu, None, &first.resident.setup.workload.cancel)?;
        let jobs = jobs.iter().map(|&(engine, combos, wanted)| {
            (&engine.resident, combos, wanted, 0..engine.resident.setup.workload.bars())
        });
        passes::book(&mut executor, &jobs.collect::<Vec<_>>())
    }

    /// `cpu-collapsed` for the same series, which costs next to nothing to set up from here.
    pub fn reference(&self) -> impl Engine + use<'a> {
        let setup = &self.resident.setup;
        Vectorised::on_frames(setup.workload, Arc::clone(&setup.frames), Collapsed)
    }

    /// Runs `work` with the host and the device taking turns, and with `times_kernels` each dispatch by itself.
    pub fn profiled<T>(&mut self, times_kernels: bool, work: impl FnOnce(&mut Self) -> T) -> (T, Profile) {
        self.profile = Some(Profile { times_kernels, ..Profile::default() });
        (work(self), self.profile.take().unwrap_or_default())
    }

    pub(super) fn executor(&mut self) -> Result<(&Resident<'a>, DeviceExecutor<'_>)> {
        let cancel = &self.resident.setup.workload.cancel;
        Ok((&self.resident, DeviceExecutor::new(self.gpu, self.profile.as_mut(), cancel)?))
    }
}

impl Engine for GpuEngine<'_> {
    fn chunk_bars(&self) -> usize {
        Self::LEAST_RANGE_BARS
    }

    fn most_combos(&self) -> usize {
        Self::call_size(self.gpu.label.software, self.resident.setup.workload.bars())
    }

    fn averaging(&self) -> Option<Averaging> {
        Some(self.resident.setup.capacity.limits.averaging)
    }

    fn books(&self) -> Option<Result<(), String>> {
        Some(self.resident.setup.ledger.map(drop).map_err(Into::into))
    }

    fn book(&mut self, combos: &[usize], wanted: Wanted, bars: Range<usize>) -> Result<(Booked, Effort)> {
        let (resident, mut executor) = self.executor()?;
        let (mut booked, effort) = passes::book(&mut executor, &[(resident, combos, wanted, bars)])?;
        Ok((booked.remove(0), effort))
    }

    fn bitmasks(&mut self, entries: &[Entry], bars: Range<usize>, sink: Sink) -> Result<Effort> {
        let (resident, mut executor) = self.executor()?;
        passes::bitmasks(&mut executor, resident, entries, bars, sink)
    }
}

/// The same engine for a usual card that is not there: it does all the host's work, and none of the device's.
pub struct HostOnly<'a>(Resident<'a>);

impl<'a> HostOnly<'a> {
    /// `None` if the workload fits no card.
    pub fn new(workload: &'a Workload, averaging: Averaging) -> Option<Self> {
        let setup = SeriesSetup::new(workload, Formulation::Certified, DeviceLimits::usual(averaging))?;
        let discard = |uploads: Vec<&Arc<super::upload::Upload>>| {
            uploads.into_iter().for_each(|upload| drop(upload.take()));
            Ok(())
        };
        let mut resident = Resident::new(setup, discard).ok()?;
        resident.fill_exit_tables(|| Ok(Meter::new(&workload.cancel))).ok().map(|()| Self(resident))
    }

    /// Whether the host would have to book the trades too, which [`Self::call`] leaves out.
    pub fn host_books(&self) -> bool {
        self.0.setup.ledger.is_err()
    }

    /// Returns the bytes that would cross the link.
    pub fn call(&self, combos: &[usize], bars: Range<usize>) -> Result<usize> {
        let workload = self.0.setup.workload;
        let mut meter = Meter::new(&workload.cancel);
        if self.host_books() {
            let entries = Call::new(workload, &placed_combos(workload, combos)).entries;
            passes::bitmasks(&mut meter, &self.0, &entries, bars, &mut |_: &Block| Ok(()))?;
        } else {
            std::hint::black_box(passes::book(&mut meter, &[(&self.0, combos, Wanted::default(), bars)])?);
        }
        Ok(meter.link_bytes)
    }
}
