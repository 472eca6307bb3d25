//! Calls that were planned for one series, kept for the next. On a short series, planning costs as much as running.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::call::{Call, Entry, placed_combos};
use super::group::{Group, Grouping};
use super::workload::Workload;
use crate::strategy::{Clause, Line};

/// A smaller call is not worth keeping, and is seldom the same twice.
const LEAST_COMBOS: usize = 128;
/// Of all the calls that are kept.
const MOST_COMBOS: usize = 1 << 18;

/// For the workloads of one grid.
#[derive(Default)]
pub struct PlanCache(Mutex<Vec<Arc<CachedPlan>>>);

pub struct CachedPlan {
    pub call: Call<'static>,
    /// A series with gaps in a column has other clauses.
    clauses: Vec<Clause>,
    combos: Vec<usize>,
    /// The distinct lines, and each entry's two as places among them.
    lines: Vec<Line>,
    sides: Vec<[u32; 2]>,
    /// With the limits for which they were made.
    groups: OnceLock<([usize; 3], Vec<Group>)>,
}

impl CachedPlan {
    fn new(workload: &Workload, combos: &[usize]) -> Self {
        let call = Call::new(workload, &placed_combos(workload, combos)).into_owned();
        let lines_of = |entry: &Entry| entry.comparison.sides().map(|side| side.line);
        let mut lines: Vec<Line> = call.entries.iter().flat_map(lines_of).collect();
        lines.sort_unstable();
        lines.dedup();
        let place = |line: Line| lines.partition_point(|&other| other < line) as u32;
        let sides = call.entries.iter().map(|entry| lines_of(entry).map(place)).collect();
        let (clauses, combos) = (workload.circuit.clauses.clone(), combos.to_vec());
        Self { call, clauses, combos, lines, sides, groups: OnceLock::new() }
    }

    /// The bar of this series from which each entry is defined.
    pub fn starts(&self, workload: &Workload) -> Vec<u32> {
        let starts: Vec<u32> =
            self.lines.iter().map(|&line| workload.line_defined(line).start as u32).collect();
        self.sides.iter().map(|&[left, right]| starts[left as usize].max(starts[right as usize])).collect()
    }
}

impl PlanCache {
    /// `None` where the call is not one to keep.
    pub fn call(&self, workload: &Workload, combos: &[usize]) -> Option<Arc<CachedPlan>> {
        let clauses = &workload.circuit.clauses;
        let is_same = |kept: &CachedPlan| kept.combos == combos && kept.clauses == *clauses;
        let has_room = |all: &[Arc<CachedPlan>]| {
            all.iter().map(|kept| kept.combos.len()).sum::<usize>() + combos.len() <= MOST_COMBOS
        };
        if let found @ Some(_) = self.find(is_same) {
            return found;
        }
        if combos.len() < LEAST_COMBOS || !has_room(&self.lock()) {
            return None;
        }
        // Not under the lock, since this thread may take up another series while it waits for a parallel sort.
        let made = Arc::new(CachedPlan::new(workload, combos));
        let mut all = self.lock();
        if has_room(&all) && !all.iter().any(|kept| is_same(kept)) {
            all.push(Arc::clone(&made));
        }
        Some(made)
    }

    /// `None` unless the entries are those of a call that is kept.
    pub fn groups(&self, grouping: Grouping, entries: &[Entry]) -> Option<Vec<Group>> {
        let kept = self.find(|kept| std::ptr::eq(&kept.call.entries[..], entries))?;
        let (limits, groups) =
            kept.groups.get_or_init(|| (grouping.limits(), grouping.groups(entries).collect()));
        (*limits == grouping.limits()).then(|| groups.clone())
    }

    fn find(&self, is_wanted: impl Fn(&CachedPlan) -> bool) -> Option<Arc<CachedPlan>> {
        self.lock().iter().find(|kept| is_wanted(kept)).cloned()
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, Vec<Arc<CachedPlan>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
