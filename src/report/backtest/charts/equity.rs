//! The best combo's equity.

use super::history;

use crate::report::chart::{Chart, Plot, Scale};
use crate::report::context;
use crate::report::units::{several, short};
use crate::search::BacktestRecord;
use crate::setting::setting;

pub fn chart(record: &BacktestRecord) -> Option<Chart> {
    let best = *record.combos.best(record.ranking(), 1).first()?;
    let trades = record.combos.metrics(best)?.trades;
    let title = format!("Equity of the best combo: {}", record.combos.describe(best));
    let choice = choice(record, trades);
    let plot = match &record.best_curves {
        Some(curves) => history::plot(
            context::caption(
                &record.context,
                &title,
                &format!("{choice}\n{}", history::method(record, curves)),
            ),
            (record, curves),
            |_| Vec::new(),
        ),
        None => {
            let [x, y] = [("bar", record.context.workload.bars as f64), ("return %", 1.0)]
                .map(|(name, end)| Scale::linear(name, [0.0, end], short));
            let mut plot = Plot::new(context::caption(&record.context, &title, &choice), x, y);
            plot.notice(&format!(
                "The curve was not recorded; run the backtest with {} to keep it.",
                setting("out")
            ));
            plot
        }
    };
    Some(plot.draw("equity.svg"))
}

fn choice(record: &BacktestRecord, trades: u64) -> String {
    let closed = if trades == 0 { "no trade".into() } else { several(trades as usize, "trade") };
    let shortfall = if trades < record.min_trades {
        format!(" No combo has as many as {} asks for.", setting("min_trades"))
    } else {
        String::new()
    };
    format!("The combo was chosen with hindsight, by {}. It closed {closed}.{shortfall}", record.ranked_by())
}
