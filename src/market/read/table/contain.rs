//! Contains the panics that the Arrow and Parquet decoders raise on some damaged files.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `decode`, and returns nothing if it panics. Panics anywhere else are reported as before.
pub fn contained<T>(decode: impl FnOnce() -> T) -> Option<T> {
    static SILENCER: Once = Once::new();
    SILENCER.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CONTAINED.get() {
                report(panic);
            }
        }));
    });
    IS_CONTAINED.set(true);
    // Callers drop the decoder after a panic, so its broken state is never seen.
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_CONTAINED.set(false);
    outcome.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_nothing() {
        assert_eq!(contained(|| -> u8 { panic!("damaged") }), None);
        assert_eq!(contained(|| 7), Some(7));
    }
}
