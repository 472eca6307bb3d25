//! A job that is spread over workers, here in one process.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use roofline::{
    Backtest, BacktestResult, Data, EngineKind, Grid, Input, ReadOptions, Result, Series, Worker, Workers,
};

#[derive(Default)]
struct State {
    worker: Option<Worker>,
    waiting: HashMap<u64, Vec<u8>>,
    bundles: u64,
    bytes: usize,
    most_waiting: usize,
}

/// Runs a bundle only when its reply is asked for. Meanwhile it may hide a folder, as from another machine.
struct Late(Mutex<State>, Option<PathBuf>);

fn job(data: Data) -> Backtest {
    let grid = Grid::builder().long_when("sma(2..5) > sma(9,12)").build().unwrap();
    Backtest::new(data, &grid).null(9).engine(EngineKind::CpuSliding)
}

impl Workers for Late {
    fn count(&self) -> usize {
        2
    }

    fn share(&self, common: Vec<u8>) -> Result<()> {
        self.0.lock().unwrap().worker = Some(Worker::new(job(Data::default()), &common)?);
        Ok(())
    }

    fn send(&self, bundle: Vec<u8>) -> Result<u64> {
        let state = &mut *self.0.lock().unwrap();
        (state.bundles, state.bytes) = (state.bundles + 1, state.bytes + bundle.len());
        state.waiting.insert(state.bundles, bundle);
        state.most_waiting = state.most_waiting.max(state.waiting.len());
        Ok(state.bundles)
    }

    fn receive(&self, ticket: u64) -> Result<Vec<u8>> {
        let state = &mut *self.0.lock().unwrap();
        self.1.iter().for_each(|folder| std::fs::rename(folder, folder.with_extension("hidden")).unwrap());
        let reply = state.worker.as_mut().unwrap().run(&state.waiting.remove(&ticket).unwrap());
        self.1.iter().for_each(|folder| std::fs::rename(folder.with_extension("hidden"), folder).unwrap());
        reply
    }

    fn forget(&self, ticket: u64) {
        self.0.lock().unwrap().waiting.remove(&ticket);
    }
}

/// Checks that it gives the results of one machine, and returns the bytes that were sent.
fn sent(data: &Data, hidden: Option<PathBuf>) -> usize {
    let workers = Arc::new(Late(Mutex::default(), hidden));
    let summary =
        |result: BacktestResult| format!("{:?}", (&result[..], result.luck(), result.skipped().len()));
    assert_eq!(
        summary(job(data.clone()).workers(workers.clone()).run().unwrap()),
        summary(job(data.clone()).run().unwrap())
    );
    let state = workers.0.lock().unwrap();
    assert!(state.waiting.is_empty() && state.most_waiting == 6, "{}", state.most_waiting);
    state.bytes
}

#[test]
fn series_are_sent_only_to_workers_that_cannot_read_them() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("prices");
    std::fs::create_dir(&folder).unwrap();
    for (symbol, bars) in [2000, 3000, 5, 2500, 2000].into_iter().enumerate() {
        let series = Series::synthetic(bars, symbol as u64).unwrap();
        let rows = series
            .closes()
            .iter()
            .zip(0..)
            .map(|(close, bar)| format!("{},{close}\n", 1_700_000_040 + 60 * bar));
        std::fs::write(folder.join(format!("{symbol}.csv")), rows.collect::<String>()).unwrap();
    }
    let data = Data::new(vec![Input::file(&folder)], ReadOptions::default());
    assert!(sent(&data, None) < 16_000);
    assert!(sent(&data, Some(folder)) > 1_000_000);
}

#[test]
fn one_series_is_sent_once_for_all_its_shuffles() {
    assert!(sent(&Data::default().bars(5000), None) < 1000);
}
