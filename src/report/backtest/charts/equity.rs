//! The best combo's equity.

use super::history;
use crate::report::backtest::figures::style;
use crate::report::chart::colour::BLUE;
use crate::report::chart::{Chart, Mark, Plot, Scale, Stroke};
use crate::report::context;
use crate::report::units::{count, several, short};
use crate::search::BacktestRecord;
use crate::setting::setting;

pub fn chart(record: &BacktestRecord) -> Option<Chart> {
    let best = *record.combos.best(record.ranking(), 1).first()?;
    let trades = record.combos.metrics(best)?.trades;
    let title = format!("Equity of the best combo: {}", record.combos.describe(best));
    let choice = choice(record, trades);
    let plot = match &record.best_curves {
        Some(curves) => {
            let caption =
                context::caption(&record.context, &title, &format!("{choice}\n{}", history::METHOD));
            history::plot(caption, curves, |_| Vec::new())
        }
        None => by_bar(record, &title, &choice, trades),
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
    format!(
        "The combo was chosen with hindsight, by {}. It closed {closed}.{shortfall}",
        style(record.sort).0
    )
}

/// For a stored file that has the closed trades' running PnL at most.
fn by_bar(record: &BacktestRecord, title: &str, choice: &str, trades: u64) -> Plot {
    let (workload, curve) = (&record.context.workload, &record.best_equity);
    let x = Scale::linear("bar", [0.0, workload.bars as f64], count);
    let y = Scale::linear(
        "net PnL %, summed over closed trades",
        curve.iter().map(|point| point.1).chain([0.0]),
        short,
    );
    let method = format!("From {} to {}. {choice}", workload.first_time, workload.last_time);
    let mut plot = Plot::new(context::caption(&record.context, title, &method), x, y);
    plot.baseline(0.0);
    if trades == 0 {
        plot.notice("It closed no trade.");
    } else if curve.is_empty() {
        plot.notice(&format!(
            "The curve was not recorded; run the backtest with {} to keep it.",
            setting("out")
        ));
    } else {
        let points = [(0.0, 0.0)].into_iter().chain(curve.iter().copied());
        plot.marks.push(Mark::Line(points.collect(), Stroke { width: 1.5, ..Stroke::solid(BLUE) }));
    }
    plot
}
