//! Books combos on the device, pass by pass. The passes of several series share submissions.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::books::{Books, accounts_per_combo};
use super::comparisons::Comparisons;
use super::resident::Resident;
use super::stream::Stream;
use crate::engine::booked::Booked;
use crate::engine::contract::Effort;
use crate::engine::stopwatch::timed;
use crate::error::Result;
use crate::ledger::Folds;
use crate::plan::tickets;

/// A series, and the combos to book on it.
pub type Booking<'a> = (&'a Resident<'a>, &'a [usize], Option<&'a Folds>);

/// For each series, what the device could book.
pub fn book(stream: &mut Stream, jobs: &[Booking]) -> Result<(Vec<Booked>, Effort)> {
    let mut effort = Effort::default();
    let tickets: Vec<_> = timed(&mut effort.phases.taps, || {
        jobs.par_iter().map(|(resident, combos, _)| tickets(resident.basis.workload, combos)).collect()
    });
    let passes =
        jobs.par_iter().zip(&tickets).enumerate().flat_map_iter(|(job, ((resident, _, folds), tickets))| {
            let (basis, most_books) =
                (&resident.basis, resident.basis.capacity.most_books(accounts_per_combo(*folds)));
            let units = basis.ledger.ok().filter(|_| most_books > 0).into_iter();
            units.flat_map(move |units| {
                basis.passes(tickets, most_books).into_iter().map(move |call| (job, units, call))
            })
        });
    let passes: Vec<_> = timed(&mut effort.phases.taps, || passes.collect());
    let mut booked: Vec<_> = jobs.iter().map(|job| Booked::none(job.1.len(), job.2)).collect();
    let mut collect = |(job, books): (usize, Books), stream: &mut Stream, effort: &mut Effort| {
        let received = stream.receive()?;
        effort.rechecked += timed(&mut effort.phases.ledger, || books.decode(&received, &mut booked[job]));
        Ok(())
    };
    let mut waiting = VecDeque::new();
    // The host prepares some passes on all its cores while the device is still on those before.
    for passes in passes.chunks(rayon::current_num_threads().min(8)) {
        let prepared = passes.par_iter().map(|(job, units, call)| {
            let (basis, folds) = (&jobs[*job].0.basis, jobs[*job].2);
            let comparisons = || Comparisons::new(basis, &call.entries, basis.gate_planes(call));
            (*job, rayon::join(comparisons, || Books::new(basis, *units, call, folds)))
        });
        for (job, (mut comparisons, mut books)) in
            timed(&mut effort.phases.taps, || prepared.collect::<Vec<_>>())
        {
            let resident = jobs[job].0;
            stream.variant = resident.variant();
            timed(&mut effort.phases.upload, || {
                comparisons.begin(stream).and_then(|()| books.begin(stream))
            })?;
            resident.each_stretch(stream, comparisons.stretch_bars, |stream, loaded, stretch| {
                comparisons.run(stream, loaded, &stretch)?;
                books.run(stream, loaded, &stretch, comparisons.header())
            })?;
            books.end(stream)?;
            if jobs.len() == 1 {
                stream.flush()?;
            }
            waiting.push_back((job, books));
            while let Some(earlier) = stream.has_arrived().then(|| waiting.pop_front()).flatten() {
                collect(earlier, stream, &mut effort)?;
            }
        }
    }
    stream.flush()?;
    waiting.into_iter().try_for_each(|books| collect(books, stream, &mut effort))?;
    Ok((booked, Effort { readback_bytes: stream.readback_bytes, submissions: stream.submissions, ..effort }))
}
