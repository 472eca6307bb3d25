//! `roofline backtest`

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::console::Console;
use super::flags::{self, Builder, Format};
use super::job::JobFlags;
use crate::text::listed;
use crate::{Backtest, BacktestResult, EngineKind, Error, Formulation, Metric, Result};

/// Run a grid, and print each combo's return, drawdown and trades
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  roofline backtest --lengths 6,9,14 --timeframes 1x,15m\n  \
    roofline backtest --data prices.csv --long-when 'sma(fast=5..50) > sma(slow=20..200:5)' --where 'fast < slow' \\\n    \
    --side long --fill next-open --folds 12 --out results\n  \
    roofline backtest --data prices/ --lengths 10..100:10 --null 100")]
pub struct Args {
    /// What runs the grid. All give the same fills
    #[arg(long, default_value = "auto", value_parser = engine())]
    engine: Choice,
    /// The gpu engine's mode
    #[arg(long, value_name = "MODE", default_value = "certified", value_parser = flags::fp32_mode())]
    fp32: Formulation,
    /// The figure by which combos are ranked, and chosen in each fold
    #[arg(long, value_name = "FIGURE", value_enum, default_value_t = Metric::ReturnPct)]
    sort: Metric,
    /// Rank each combo by the median of its neighbours in the grid, so that a plateau beats a spike
    #[arg(long)]
    plateau: bool,
    /// A combo with fewer trades ranks last, and no fold chooses it
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_trades: u64,
    /// Work out exposure, equity drawdown, and the Sharpe, Sortino and Calmar ratios for every combo, not only for the table's
    #[arg(long)]
    marked: bool,
    /// Combos in the table. CSV and JSON give all of them
    #[arg(long, value_name = "N", default_value_t = crate::limits::TABLE_ROWS)]
    top: usize,
    /// Walk forward: choose the best combo on each of N blocks, and score it on the next
    #[arg(long, value_name = "N", group = "walk")]
    folds: Option<usize>,
    /// Walk forward by the calendar: choose on this much time, such as 2y
    #[arg(long, value_name = "TIME", group = "walk", requires = "test")]
    train: Option<String>,
    /// Score each of those choices on this much time, such as 6mo
    #[arg(long, value_name = "TIME", requires = "train")]
    test: Option<String>,
    /// Choose on all the bars so far
    #[arg(long, requires = "walk")]
    anchored: bool,
    /// Test for luck: run the whole search again on N shuffles of the bars, and see how often its best is as good
    #[arg(long, value_name = "N")]
    null: Option<usize>,
    #[command(flatten)]
    job: JobFlags,
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t = Format::Table, help_heading = "Output")]
    format: Format,
    /// Also write the JSON, a chart of the grid, the best combo's equity curve and trades, and the folds to this folder.
    /// A job of several symbols or shuffles that is killed resumes from it
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    out: Option<PathBuf>,
}

/// `None` is `auto`.
#[derive(Clone)]
struct Choice(Option<EngineKind>);

fn engine() -> impl TypedValueParser<Value = Choice> {
    let auto = PossibleValue::new("auto").help("The quickest CPU engine, and for a long job every GPU too");
    let named = EngineKind::value_variants().iter().filter_map(ValueEnum::to_possible_value);
    PossibleValuesParser::new([auto].into_iter().chain(named))
        .map(|name| Choice(EngineKind::from_str(&name, false).ok()))
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let job: Backtest = self.job.job(console)?;
        let job = job
            .maybe(self.engine.0, Backtest::engine)
            .fp32(self.fp32)
            .sort(self.sort)
            .min_trades(self.min_trades)
            .marked(self.marked)
            .top(self.top)
            .maybe(self.folds, Backtest::folds)
            .maybe(self.train.as_deref(), Backtest::train)
            .maybe(self.test.as_deref(), Backtest::test)
            .plateau(self.plateau)
            .anchored(self.anchored)
            .maybe(self.null, Backtest::null)
            .with_table(self.format == Format::Table)
            .with_charts(self.out.is_some())
            .maybe(self.out.as_deref(), Backtest::checkpoint);
        let folder = self.out.as_deref().map(flags::writable).transpose()?;
        let result = job.run()?;
        if self.format == Format::Csv {
            console.line(&result.report().brief());
        }
        let shown = console.show(result.report(), self.format);
        let saved = folder.map_or(Ok(()), |folder| console.save(result.report(), folder));
        saved.iter().for_each(|()| result.remove_checkpoint());
        shown.and(saved).and(skipped(&result, self.format == Format::Json))
    }
}

/// An error that names the symbols that were skipped, if any were.
fn skipped(result: &BacktestResult, with_reasons: bool) -> Result<()> {
    let names: Vec<String> = result.skipped().iter().map(|skipped| skipped.symbol.clone()).collect();
    let reasons =
        result.skipped().iter().filter(|_| with_reasons).map(|skipped| format!("\n{}", skipped.reason));
    let (all, reasons) = (result.symbols().len(), reasons.collect::<String>());
    match names.len() {
        0 => Ok(()),
        count => Err(Error::input(format!("skipped {count} of {all} symbols: {}{reasons}", listed(&names)))),
    }
}
