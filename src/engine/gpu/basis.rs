//! What stays the same from call to call on one series, and needs no device.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::formulation::Formulation;
use super::scales::{GainUnits, Scales};
use super::segment::{Encoder, Segment};
use crate::engine::fp64::Frame;
use crate::ledger::ExitTable;
use crate::plan::{Call, Capacity, DeviceLimits, Ticket, Workload};

pub struct Basis<'a> {
    pub workload: &'a Workload<'a>,
    pub formulation: Formulation,
    pub frames: Arc<[Frame<'a>]>,
    pub capacity: Capacity,
    pub scales: Scales,
    /// Or why the host books instead.
    pub ledger: Result<GainUnits, &'static str>,
    /// In the order of the stops and their values.
    pub exit_tables: Vec<&'a ExitTable>,
}

impl<'a> Basis<'a> {
    /// `None` if the workload cannot be cut to fit the limits.
    pub fn new(workload: &'a Workload, formulation: Formulation, limits: DeviceLimits) -> Option<Self> {
        let (capacity, frames) = (Capacity::new(workload, limits)?, Frame::all(workload));
        let scales = Scales::new(workload, &frames, formulation);
        let ledger = capacity
            .ledger_obstacle
            .map_or(scales.gains.ok_or("its prices range too widely for 64-bit integers"), Err);
        let tables = ledger
            .and_then(|_| workload.exit_tables().ok_or("the tables of its stops would take too much memory"));
        let (ledger, exit_tables) =
            (tables.and(ledger), tables.into_iter().flatten().flatten().flatten().collect());
        Some(Self { workload, formulation, frames: frames.into(), capacity, scales, ledger, exit_tables })
    }

    pub fn segment_count(&self) -> usize {
        self.workload.bars().div_ceil(self.capacity.segment_bars)
    }

    pub fn encode(&self, index: usize) -> (Segment, Vec<u8>) {
        let &Self { workload, formulation, scales, .. } = self;
        let ledger = self.ledger.ok().map(|units| (units, &self.exit_tables[..]));
        let encoded =
            Encoder { workload, frames: &self.frames, capacity: &self.capacity, formulation, scales, ledger }
                .encode(index);
        assert!(
            encoded.1.len() <= self.capacity.limits.binding_bytes,
            "a segment was planned past one binding"
        );
        encoded
    }

    /// A segment's bars that are to be computed, at most this many at a time.
    pub fn stretches(&self, segment: usize, most_bars: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (wanted, size) = (self.workload.computed_bars(), self.capacity.segment_bars);
        let bars = wanted.start.max(segment * size)..wanted.end.min((segment + 1) * size);
        bars.clone().step_by(most_bars).map(move |start| start..bars.end.min(start + most_bars))
    }

    pub fn gate_planes(&self, call: &Call) -> usize {
        self.workload.circuit.gates.len() * call.signals.len()
    }

    /// Cuts the tickets into passes that fit the device, each of at most `most_books`.
    pub fn passes<'t>(&self, tickets: &'t [Ticket], most_books: usize) -> Vec<Call<'t>> {
        let fits = |call: &Call| self.capacity.admits(&call.entries, self.gate_planes(call));
        let parts =
            tickets.par_chunks(tickets.len().div_ceil(tickets.len().div_ceil(most_books).max(1)).max(1));
        parts.flat_map_iter(|part| Call::cut(self.workload, part, &fits)).collect()
    }
}
