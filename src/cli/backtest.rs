//! `roofline backtest`

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::console::Console;
use super::flags::{self, Format};
use super::job::JobFlags;
use crate::engine::EngineKind;
use crate::engine::gpu::Formulation;
use crate::error::Result;
use crate::ledger::{Metric, Ranking};
use crate::report::{self, OutputFolder, Record};
use crate::search::{BacktestRecord, FoldOptions, SearchOptions, backtest};
use crate::strategy::Grid;

/// Run a grid, and print each combo's trades and PnL
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  roofline backtest --lengths 6,9,14 --timeframes 1x,15m\n  \
    roofline backtest --data prices.csv --long-when 'sma(fast=5..50) > sma(slow=20..200:5)' --where 'fast < slow' \\\n    \
    --side long --fill next-open --folds 12 --out results")]
pub struct Args {
    /// What runs the grid. All give the same fills
    #[arg(long, default_value = "auto", value_parser = engine())]
    engine: Choice,
    /// The gpu engine's mode
    #[arg(long, value_name = "MODE", default_value = "certified", value_parser = flags::fp32_mode())]
    fp32: Formulation,
    /// The figure by which combos are ranked, and chosen in each fold
    #[arg(long, value_name = "FIGURE", value_enum, default_value_t = Metric::PnlPct)]
    sort: Metric,
    /// A combo with fewer trades ranks last, and no fold chooses it
    #[arg(long, value_name = "N", default_value_t = Ranking::default().min_trades)]
    min_trades: u64,
    /// Work out exposure, equity drawdown and annual Sharpe for every combo, not only for the table's
    #[arg(long)]
    marked: bool,
    /// Combos in the table. CSV and JSON give all of them
    #[arg(long, value_name = "N", default_value_t = report::DEFAULT_TOP as u32, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// Walk forward: choose the best combo on each of N blocks, and score it on the next
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// Choose on all blocks so far, instead of the last
    #[arg(long, requires = "folds")]
    anchored: bool,
    #[command(flatten)]
    job: JobFlags,
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t = Format::Table, help_heading = "Output")]
    format: Format,
    /// Also write the JSON, a chart of the grid, the best combo's equity curve and trades, and the folds to this folder
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    out: Option<PathBuf>,
}

/// `None` is `auto`.
#[derive(Clone)]
struct Choice(Option<EngineKind>);

fn engine() -> impl TypedValueParser<Value = Choice> {
    let auto = PossibleValue::new("auto").help("The one that should finish first");
    let named = EngineKind::value_variants().iter().filter_map(ValueEnum::to_possible_value);
    PossibleValuesParser::new([auto].into_iter().chain(named))
        .map(|name| Choice(EngineKind::from_str(&name, false).ok()))
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let shown = if self.format == Format::Table { self.top as usize } else { 0 };
        let options = SearchOptions {
            engine: self.engine.0,
            fp32: self.fp32,
            ranking: Ranking { sort: self.sort, min_trades: self.min_trades },
            folds: self.folds.map(|count| FoldOptions { count, anchored: self.anchored }),
            marked_rows: if self.marked { usize::MAX } else { shown },
            traces: self.out.is_some(),
        };
        let grid = self.job.grid(Grid::builder())?;
        options.check(&grid, self.job.interval())?;
        let folder = self.out.as_deref().map(OutputFolder::new).transpose()?;
        let (results, trades) = self.job.run(&grid, console, |workload, device| {
            backtest(workload, &options, device, &|doing, share| console.progress(doing, share))
        })?;
        self.annotate(&results, console);

        let folds = results.walk_forward.as_ref().map(|walk| walk.table(&results));
        let table = (self.format == Format::Table).then(|| report::top_document(&results, self.top as usize));
        let record = Record::Backtest(results.into());
        let shown = match table {
            Some(document) => console.print(|out| write!(out, "{document}")),
            None => console.show(&record, self.format),
        };
        let Some(folder) = folder else { return shown };
        let mut files: Vec<report::File> =
            vec![("trades.csv".into(), Box::new(|out| report::trades_csv(&trades, out)))];
        if let Some(folds) = folds {
            files.push(("folds.csv".into(), Box::new(move |out| folds.write_csv(out))));
        }
        shown.and(record.save(&folder, files).map(|saved| console.note_saved(&folder, &saved)))
    }

    /// Says on standard error what the chosen format has no place for.
    fn annotate(&self, results: &BacktestRecord, console: &Console) {
        if let Some(reason) = &results.chosen_because {
            console.note(&format!(
                "auto chose {}, in batches of {}: {reason}",
                results.engine.name(),
                results.batch
            ));
        }
        results.host_work.iter().for_each(|note| console.note(note));
        if results.audited > 0 {
            console.note(&format!(
                "audited {} of the GPU's results in fp64, and found no difference ({:.2} ms)",
                results.audited,
                1e3 * results.audit_seconds
            ));
        }
        if self.format == Format::Csv {
            let notes = report::caveats(results).to_string();
            if !notes.is_empty() {
                console.line(&notes);
            }
        }
    }
}
