//! The host's share of the `gpu` engine's work, done with no device, so that it can be timed on any machine.

use std::hint::black_box;

use rayon::prelude::*;

use super::basis::Basis;
use super::books::Books;
use super::comparisons::Comparisons;
use super::formulation::Formulation;
use crate::engine::booked::Booked;
use crate::error::Result;
use crate::plan::{Call, Capacity, DeviceLimits, Workload, tickets};

const USUAL_CARD: DeviceLimits = DeviceLimits {
    binding_bytes: 1 << 30,
    workgroups: u16::MAX as usize,
    is_software: false,
    real_bytes: size_of::<f32>(),
    uses_prefix_sums: false,
};

pub struct DryRun<'a> {
    basis: Basis<'a>,
}

impl<'a> DryRun<'a> {
    /// `None` if the workload fits no card.
    pub fn new(workload: &'a Workload) -> Option<Self> {
        let basis = Basis::new(workload, Formulation::Certified, USUAL_CARD)?;
        (0..basis.segment_count()).into_par_iter().for_each(|segment| drop(black_box(basis.encode(segment))));
        Some(Self { basis })
    }

    /// Whether the host would have to book the trades too, which a dry run leaves out.
    pub fn host_books(&self) -> bool {
        self.basis.ledger.is_err()
    }

    /// Returns the bytes that would cross the link.
    pub fn call(&self, combos: &[usize]) -> Result<usize> {
        let (basis, tickets) = (&self.basis, tickets(self.basis.workload, combos));
        let mut booked = Booked::none(combos.len(), None);
        let pass = |call: &Call| {
            let mut comparisons = Comparisons::new(basis, &call.entries, basis.gate_planes(call));
            let mut bytes: usize = comparisons.stages.iter().map(|stage| stage.table.0.len()).sum();
            let stretch_bars = comparisons.stretch_bars;
            for stretch in (0..basis.segment_count()).flat_map(|it| basis.stretches(it, stretch_bars)) {
                for stage in 0..comparisons.stages.len() {
                    comparisons.host_share(stage, &stretch, &mut |_, _, written| {
                        bytes += written.len();
                        Ok(())
                    })?;
                }
                bytes += usize::from(self.host_books()) * call.entries.len() * stretch.len() / 8;
            }
            if let Ok(units) = basis.ledger {
                let received = call.tickets.len() * Capacity::ACCOUNT + 4 * call.entries.len();
                let books = Books::new(basis, units, call, None);
                black_box(books.decode(&vec![0; received.div_ceil(8)], &mut booked));
                bytes += received;
            }
            basis.workload.cancel.check().map(|()| bytes)
        };
        basis.passes(&tickets, basis.capacity.most_books(1)).iter().map(pass).sum()
    }
}
