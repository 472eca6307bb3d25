//! The memory of a job of many searches. Fresh pages cost as much as a short series' trades.

use std::sync::Once;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::error::{Error, Result};
use crate::ledger::BareFigures;

/// glibc gives freed memory back unless it is under twice the largest block that has been freed.
const FREED_BLOCK_BYTES: usize = 16 << 20;

/// Refuses results that this machine cannot hold.
pub fn check(symbols: usize, combos: usize) -> Result<()> {
    let needed = symbols as u64 * (combos * size_of::<BareFigures>()) as u64;
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    match system.total_memory() {
        has @ 1.. if needed > has => Err(Error::usage(format!(
            "the results of {combos} combos on {symbols} symbols need {} GiB, and this machine has {}; take fewer at a time",
            needed >> 30,
            has >> 30
        ))),
        _ => Ok(()),
    }
}

/// Has the allocator keep what some searches free for the next.
pub fn keep_freed() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(FREED_BLOCK_BYTES))));
}

/// Makes room for this many values in all, in huge pages where Linux has them.
pub fn reserve_large(values: &mut Vec<f64>, room: usize) {
    if values.capacity() >= room {
        return;
    }
    values.reserve_exact(room - values.len());
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let spare = values.spare_capacity_mut().as_mut_ptr_range();
        let start = spare.start.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        let bytes = spare.end.addr().saturating_sub(start.addr()) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the pages are the vector's own, and this advice changes nothing that they hold.
        unsafe { libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}
