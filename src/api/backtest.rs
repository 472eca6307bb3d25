//! A search for its results.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::backtest_result::{BacktestResult, Lines, Origin};
use super::job::Job;
use super::notes::Notes;
use super::report::Report;
use crate::engine::EngineKind;
use crate::engine::gpu::Formulation;
use crate::error::{Error, Result};
use crate::ledger::Metric;
use crate::limits::{MAX_COMBOS, TABLE_ROWS, check_count};
use crate::report::Record;
use crate::search::{BacktestRecord, Calendar, Cut, Fold, FoldOptions, SearchJob, SearchOptions, Workers};
use crate::setting::setting;

const NOTED_SYMBOLS: usize = 3;

/// Runs every combo of a grid on one symbol or many, as `roofline backtest` does.
pub type Backtest = Job<Options>;

#[derive(Clone, Default)]
pub struct Options {
    search: SearchOptions,
    folds: Option<usize>,
    train: Option<String>,
    test: Option<String>,
    anchored: bool,
    top: Option<usize>,
    has_table: bool,
    workers: Option<Arc<dyn Workers>>,
    checkpoint: Option<PathBuf>,
}

impl Backtest {
    setters! {
        /// Uses this engine, in place of the one that should finish first.
        engine(engine: EngineKind).options.search.engine = Some(engine);
        /// Runs the GPU in this mode: level, delta or, by default, certified.
        fp32(mode: Formulation).options.search.fp32 = mode;
        /// Also works out every combo's mark-to-market figures, such as the annual Sharpe ratio.
        marked(marked: bool).options.search.marked_rows = if marked { usize::MAX } else { 0 };
        /// The figure by which combos are ranked, and chosen in each fold. The default is the return.
        sort(metric: Metric).options.search.ranking.sort = metric;
        /// Ranks each combo by the median of its neighbours in the grid, so that a plateau beats a spike.
        plateau(plateau: bool).options.search.ranking.plateau = plateau;
        /// A combo with fewer trades ranks last, and no fold chooses it. The default is 1.
        min_trades(trades: u64).options.search.ranking.min_trades = trades;
        /// Cuts the series into `folds + 1` blocks, chooses the best combo on each, and scores it on the next.
        folds(folds: usize).options.folds = Some(folds);
        /// Walks forward by the calendar: each fold chooses on this much time, such as `2y`. It needs [`Self::test`].
        train(time: &str).options.train = Some(time.into());
        /// The time that each of those folds is scored on, such as `6mo`.
        test(time: &str).options.test = Some(time.into());
        /// Has each fold choose on all the bars so far.
        anchored(anchored: bool).options.anchored = anchored;
        /// Tests for luck, by running the whole search again on this many shuffles of the bars.
        null(shuffles: usize).options.search.shuffles = shuffles;
        /// The combos that the report's table shows. The default is 100.
        top(rows: usize).options.top = Some(rows);
        /// Works out that table's mark-to-market figures at once, which is quicker than [`BacktestResult::detailed`].
        with_table(wanted: bool).options.has_table = wanted;
        /// The same for the best combo's trades and the curves that charts show.
        with_charts(wanted: bool).options.search.traces = wanted;
        /// Spreads the symbols and the shuffles over other machines.
        workers(workers: Arc<dyn Workers>).options.workers = Some(workers);
        /// Keeps each finished symbol and shuffle in this folder, and takes up those of the same job that are there. Call
        /// [`BacktestResult::remove_checkpoint`] once the results are saved.
        checkpoint(folder: &Path).options.checkpoint = Some(folder.into());
    }

    pub(super) fn search_options(&self) -> Result<(SearchOptions, usize)> {
        let Options { ref search, folds, ref train, ref test, anchored, top, has_table, .. } = self.options;
        let cut = match (folds, train, test) {
            (None, Some(train), Some(test)) => Some(Cut::Calendar(Calendar::parse(train, test)?)),
            (count, None, None) => count.map(Cut::Blocks),
            _ => {
                let [folds, train, test] = ["folds", "train", "test"].map(setting);
                return Err(Error::usage(format!(
                    "to walk forward, give either {folds}, or both {train} and {test}"
                )));
            }
        };
        check_count("top", top.map(|top| top.min(MAX_COMBOS)), MAX_COMBOS)?;
        let top = top.unwrap_or(TABLE_ROWS);
        let options = SearchOptions {
            folds: cut.map(|cut| FoldOptions { cut, anchored }),
            marked_rows: search.marked_rows.max(if has_table { top } else { 0 }),
            seed: self.data.seed_or_default(),
            ..search.clone()
        };
        options.check(&self.grid, self.data.interval()).map(|()| (options, top))
    }

    /// Returns every combo's result, in the grid's order.
    ///
    /// # Errors
    /// The prices cannot be read or lack a column that the grid needs, no combo warms up, the engine cannot run the
    /// rule, the GPU is missing, fails or fails its audit, or the job was cancelled.
    pub fn run(&self) -> Result<BacktestResult> {
        let ((options, top), mut notes) = (self.search_options()?, self.notes.clone());
        let (grid, device, cancel) = (&*self.grid, self.lab.device(), &self.cancel);
        let mut read = || self.source(options.shuffles, &mut notes);
        let source = match options.engine {
            Some(EngineKind::Gpu) if options.fp32.is_certified() => device.while_preparing(grid, read)?,
            _ => read()?,
        };
        let (workers, progress) = (self.options.workers.as_deref(), &*self.progress);
        let job = SearchJob { source: &source, grid, options: &options, device, cancel, progress };
        let reading = format!("{:?}", self.data.read_options(grid.columns()));
        let checkpoint = self.options.checkpoint.as_ref().map(|folder| job.checkpoint(folder, &reading));
        let (mut checkpoint, lines) =
            (checkpoint.transpose()?.flatten(), Lines::new(self.data.given_lines()));
        // From inside the pool, a call need not wake a sleeping thread to begin.
        let record = rayon::scope(|_| job.run(workers, checkpoint.as_mut()))?;
        if let Some(kept) = checkpoint.as_ref().filter(|kept| kept.recalled > 0) {
            notes.note(&format!(
                "resumed, with {} finished symbols and shuffles from {}",
                kept.recalled,
                kept.path.display()
            ));
        }
        annotate(&record, &mut notes);
        let checkpoint = checkpoint.map(|kept| kept.path.clone());
        let report = Report { top, ..Report::new(Record::Backtest(record.into()), notes) };
        Ok(BacktestResult::new(
            report,
            Origin {
                source,
                grid: Arc::clone(&self.grid),
                options,
                lab: self.lab.clone(),
                lines,
                checkpoint,
            },
        ))
    }

    /// Runs it with [`Self::folds`], and returns those alone.
    pub fn walk_forward(&self, folds: usize) -> Result<Vec<Fold>> {
        Ok(self.clone().folds(folds).run()?.folds().to_vec())
    }
}

/// Says what the tables have no place for.
fn annotate(record: &BacktestRecord, notes: &mut Notes) {
    record.symbols.iter().take(NOTED_SYMBOLS).for_each(|symbol| notes.note(&symbol.note));
    if record.symbols.len() > NOTED_SYMBOLS {
        notes.note("the JSON says what was read for each of the other symbols");
    }
    record.symbols.iter().flat_map(|symbol| &symbol.warnings).for_each(|warning| notes.warn(warning));
    if let Some(reason) = &record.chosen_because {
        notes.note(&format!("ran on {}, in batches of {}: {reason}", record.engine.name(), record.batch));
    }
    record.context.adapter.iter().for_each(|adapter| notes.warn_of_software(adapter));
    record.host_work.iter().for_each(|note| notes.note(note));
    if record.audited > 0 {
        let (count, milliseconds) = (record.audited, 1e3 * record.audit_seconds);
        notes.note(&format!(
            "audited {count} of the GPU's results in fp64, and found no difference ({milliseconds:.2} ms)"
        ));
    }
}
