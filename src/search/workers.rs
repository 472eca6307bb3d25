//! Hands a job's tasks to other machines, as bytes, and runs them there.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::driver::{Driver, Task};
use super::figures::Figures;
use super::record::BacktestRecord;
use super::results::Results;
use crate::error::{Error, Result};
use crate::market::{Parcel, Shuffle};

/// Other machines that run a backtest's symbols and shuffles, each with [`Backtest::work`](crate::Backtest::work).
pub trait Workers: Send + Sync {
    /// How many bundles it runs at a time.
    fn count(&self) -> usize;

    /// Has a worker run each bundle, and returns their replies in order. `None` if it failed or was stopped.
    fn run(&self, bundles: Vec<Vec<u8>>) -> Option<Vec<Vec<u8>>>;
}

#[derive(Serialize, Deserialize)]
struct Bundle {
    /// A worker of another version might read the rest wrongly, so this comes first.
    version: String,
    /// How many tasks this worker will have in all, about.
    share: usize,
    series: Vec<Parcel>,
    /// A place among the series, and any shuffle.
    tasks: Vec<(usize, Option<Shuffle>)>,
}

/// For each task: its record as JSON and its figures, or what is wrong with its series.
type Reply = Vec<Result<(String, Figures), String>>;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn pack(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("it holds only lists of known length")
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(mismatch)
}

fn mismatch(cause: impl std::fmt::Display) -> Error {
    Error::input(format!(
        "the machines do not understand each other ({cause}); install roofline {VERSION} on all"
    ))
}

/// As [`Driver::run`], in bundles of at most `size`. The records hold their figures, and no axes.
pub fn farm_out(
    workers: &dyn Workers,
    tasks: &[Task],
    size: usize,
    job_tasks: usize,
) -> Result<Vec<Result<BacktestRecord>>> {
    let bundle = |tasks: &[Task]| {
        let mut series = Vec::new();
        let runs = tasks.chunk_by(|a, b| Arc::ptr_eq(&a.series, &b.series)).enumerate();
        let tasks = runs.flat_map(|(place, run)| {
            series.push(Parcel::new(&run[0].series));
            run.iter().map(move |task| (place, task.shuffle.clone()))
        });
        let (tasks, share) = (tasks.collect(), job_tasks.div_ceil(workers.count()));
        pack(&Bundle { version: VERSION.into(), share, series, tasks })
    };
    let size = size.min(tasks.len().div_ceil(workers.count())).max(1);
    let replies = workers.run(tasks.chunks(size).map(bundle).collect()).ok_or_else(Error::cancelled)?;
    let replies = replies.iter().map(|reply| unpack::<Reply>(reply)).collect::<Result<Vec<_>>>()?;
    let open = |found: Result<(String, Figures), String>| {
        let Ok((json, figures)) = found else {
            return Ok(Err(Error::input(found.err().unwrap_or_default())));
        };
        let mut record: BacktestRecord = serde_json::from_str(&json).map_err(mismatch)?;
        record.combos.figures = figures;
        Ok(Ok(record))
    };
    replies.into_iter().flatten().map(open).collect()
}

/// A worker's side. `driver` is told how many tasks to expect.
pub fn work<'a>(bundle: &[u8], driver: impl FnOnce(usize) -> Driver<'a>) -> Result<Vec<u8>> {
    let version: String = unpack(bundle)?;
    if version != VERSION {
        return Err(mismatch(format!("one has {version}")));
    }
    let Bundle { share, series, tasks, .. } = unpack(bundle)?;
    let series = series.into_iter().map(|parcel| parcel.open().map(Arc::new)).collect::<Result<Vec<_>>>()?;
    let tasks: Vec<_> =
        tasks.into_iter().map(|(at, shuffle)| Task { series: Arc::clone(&series[at]), shuffle }).collect();
    let reply = |record: Result<BacktestRecord>| {
        let mut record = record.map_err(|error| error.message().to_owned())?;
        let Results { figures, .. } = std::mem::take(&mut record.combos);
        Ok((serde_json::to_string(&record).expect("a record has only named fields"), figures))
    };
    Ok(pack(&driver(share).run(&tasks, &|_, _| ())?.into_iter().map(reply).collect::<Reply>()))
}
