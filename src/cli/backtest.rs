//! `roofline backtest`

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::caller::{Caller, Listener};
use super::console::Console;
use super::flags::{self, Format};
use super::job::JobFlags;
use crate::api::Lab;
use crate::engine::EngineKind;
use crate::engine::gpu::Formulation;
use crate::error::{Error, Result};
use crate::ledger::{Metric, Ranking};
use crate::report::{self, OutputFolder, Record};
use crate::search::{BacktestRecord, Campaign, FoldOptions, SearchOptions, Source, Trades};
use crate::strategy::Grid;
use crate::text::listed;

const NOTED_SYMBOLS: usize = 3;

/// Run a grid, and print each combo's trades and PnL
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
    /// Test for luck: run the whole search again on N shuffles of the bars, and see how often its best is as good
    #[arg(long, value_name = "N", value_parser = flags::shuffles())]
    null: Option<usize>,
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

/// A search, ready to be run or asked about again.
pub struct Prepared {
    pub grid: Grid,
    pub options: SearchOptions,
    pub lab: Lab,
    pub top: usize,
}

impl Args {
    /// As for CSV, with no figure or curve that only a table or a chart shows.
    pub fn prepare(&self, caller: &Caller) -> Result<Prepared> {
        let options = SearchOptions {
            engine: self.engine.0,
            fp32: self.fp32,
            ranking: Ranking { sort: self.sort, min_trades: self.min_trades },
            folds: self.folds.map(|count| FoldOptions { count, anchored: self.anchored }),
            marked_rows: if self.marked { usize::MAX } else { 0 },
            traces: false,
            shuffles: self.null.unwrap_or(0),
            seed: self.job.data.seed(),
        };
        let grid = self.job.grid(Grid::builder(), caller)?;
        options.check(&grid, self.job.data.interval())?;
        Ok(Prepared { grid, options, lab: self.job.lab(caller), top: self.top as usize })
    }

    pub fn search(&self, prepared: &Prepared, caller: &Caller) -> Result<(Source, BacktestRecord, Trades)> {
        let (Prepared { grid, options, lab, .. }, Caller { listener, cancel, crew, .. }) = (prepared, caller);
        let read = || self.job.source(grid, options.shuffles, caller);
        let source = match options.engine {
            Some(EngineKind::Gpu) if options.fp32.is_certified() => {
                lab.device().while_preparing(grid, read)?
            }
            _ => read()?,
        };
        let progress = &|doing: &str, share| listener.progress(doing, share);
        let (results, trades) =
            Campaign { source: &source, grid, options, device: lab.device(), cancel, crew: *crew, progress }
                .run()?;
        annotate(&results, *listener);
        Ok((source, results, trades))
    }

    pub fn run(self, console: &Console) -> Result<()> {
        let (caller, is_table) = (console.caller(), self.format == Format::Table);
        let mut prepared = self.prepare(&caller)?;
        prepared.options.marked_rows =
            prepared.options.marked_rows.max(if is_table { prepared.top } else { 0 });
        prepared.options.traces = self.out.is_some();
        let folder = self.out.as_deref().map(OutputFolder::new).transpose()?;
        let (_, results, trades) = self.search(&prepared, &caller)?;
        let caveats = (self.format == Format::Csv).then(|| report::caveats(&results).to_string());
        caveats.iter().filter(|caveats| !caveats.is_empty()).for_each(|caveats| console.line(caveats));
        let skipped = skipped(&results, self.format == Format::Json);
        let table = is_table.then(|| report::top_document(&results, prepared.top));
        let record = Record::Backtest(results.into());
        let shown = match table {
            Some(document) => console.print(|out| write!(out, "{document}")),
            None => console.show(&record, self.format),
        };
        let save = |folder| record.save(&folder, &trades).map(|saved| console.note_saved(&folder, &saved));
        shown.and(folder.map_or(Ok(()), save)).and(skipped)
    }
}

/// An error that names the symbols that were skipped, if any were.
fn skipped(results: &BacktestRecord, with_reasons: bool) -> Result<()> {
    let names: Vec<String> = results.skipped.iter().map(|skipped| skipped.symbol.clone()).collect();
    let reasons =
        results.skipped.iter().filter(|_| with_reasons).map(|skipped| format!("\n{}", skipped.reason));
    let (all, reasons) = (names.len() + results.symbols.len(), reasons.collect::<String>());
    match names.len() {
        0 => Ok(()),
        count => Err(Error::input(format!("skipped {count} of {all} symbols: {}{reasons}", listed(&names)))),
    }
}

/// Says what the results have no place for.
fn annotate(results: &BacktestRecord, listener: &dyn Listener) {
    results.symbols.iter().take(NOTED_SYMBOLS).for_each(|symbol| listener.note(&symbol.note));
    if results.symbols.len() > NOTED_SYMBOLS {
        listener.note("the JSON says what was read for each of the other symbols");
    }
    results.symbols.iter().flat_map(|symbol| &symbol.warnings).for_each(|warning| listener.warn(warning));
    if let Some(reason) = &results.chosen_because {
        listener.note(&format!(
            "auto chose {}, in batches of {}: {reason}",
            results.engine.name(),
            results.batch
        ));
    }
    results.host_work.iter().for_each(|note| listener.note(note));
    if results.audited > 0 {
        listener.note(&format!(
            "audited {} of the GPU's results in fp64, and found no difference ({:.2} ms)",
            results.audited,
            1e3 * results.audit_seconds
        ));
    }
}
