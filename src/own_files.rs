//! Knows the files that roofline wrote by how they start, so that it neither replaces a user's nor reads its own.

use std::io::Read;
use std::path::Path;

/// Longer than any header.
const START_BYTES: u64 = 4096;

/// Each kind's first characters without their white space, and something that follows soon.
const KINDS: [(&str, &str, &str); 9] = [
    ("result", "{\"format\":", "\"kind\":\""),
    ("chart", "<svgwidth=\"900\"", "viewBox=\"007200"),
    ("page", "<!doctypehtml>", "<title>rooflinereport</title>"),
    ("trades", "side,entry_time,entry_price,exit_time,", ",equity_pct,"),
    ("folds", "fold,combo,scored_from,", ",out_sample_trades,"),
    ("folds", "symbol,fold,combo,scored_from,", ",out_sample_trades,"),
    ("symbols", "symbol,bars,first_time,", ",own_best_combo,"),
    ("combos", "timeframe,", ",pnl_pct,"),
    ("combos", "symbol,timeframe,", ",pnl_pct,"),
];

/// `None` for anything but a plain file that roofline wrote. It makes no links.
pub fn output_kind(path: &Path) -> Option<&'static str> {
    path.symlink_metadata().ok().filter(|found| found.is_file())?;
    let mut start = Vec::new();
    std::fs::File::open(path).ok()?.take(START_BYTES).read_to_end(&mut start).ok()?;
    let start: String = String::from_utf8_lossy(&start).split_whitespace().collect();
    KINDS
        .iter()
        .find(|(_, first, later)| start.starts_with(first) && start.contains(later))
        .map(|kind| kind.0)
}
