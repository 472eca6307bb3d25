//! What the best combo of the pooled ranking makes on each symbol.

use crate::report::backtest::symbols::pooled_best;
use crate::report::chart::colour::{BLUE, INK, RED};
use crate::report::chart::{Chart, Mark, Plot, Scale};
use crate::report::context;
use crate::report::units::{percent, several, short, two_places};
use crate::search::BacktestRecord;
use crate::statistics::evenly;

const MOST_BARS: usize = 120;

pub fn chart(record: &BacktestRecord) -> Option<Chart> {
    let (results, pooled, best) = (&record.combos, record.pooled()?, pooled_best(record)?);
    let pnl =
        |symbol: usize| Some((results.figure(results.gain(), symbol * results.combos() + best)?, symbol));
    let mut all: Vec<(f64, usize)> = (0..results.symbols.len()).filter_map(pnl).collect();
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shown = evenly(&all, MOST_BARS);
    let names = shown.iter().map(|bar| results.symbols[bar.1].chars().take(14).collect()).collect();
    let y = Scale::linear(record.style(results.gain()).0, shown.iter().map(|bar| bar.0).chain([0.0]), short);
    let sample = if shown.len() < all.len() {
        format!(" {MOST_BARS} are drawn, evenly by rank.")
    } else {
        String::new()
    };
    let method = format!(
        "The combo was chosen with hindsight, by its median {}. It is in profit on {} of {}.{sample}",
        record.ranked_by(),
        percent(pooled.share_in_profit(best)?),
        several(all.len(), "symbol")
    );
    let title = format!("The best combo on each symbol: {}", results.describe(best));
    let mut plot = Plot::new(
        context::caption(&record.context, &title, &method),
        Scale::cells("symbol, best first", names),
        y,
    );
    for (place, &(pnl, _)) in shown.iter().enumerate() {
        let (middle, colour) = (place as f64, if pnl > 0.0 { BLUE } else { RED });
        plot.marks.push(Mark::Block((middle - 0.4, pnl.max(0.0)), (middle + 0.4, pnl.min(0.0)), colour));
    }
    plot.baseline(0.0);
    let median = crate::statistics::median(&all.iter().map(|bar| bar.0).collect::<Vec<_>>());
    plot.level(median, format!("median {}", two_places(median)), INK);
    Some(plot.draw("symbols.svg"))
}
