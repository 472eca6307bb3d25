//! Hands a job's searches to other machines, as bytes, and runs them there.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::driver::{Driver, MOST_BARS};
use super::found::{Found, Packed, mismatch, pack, unpack};
use super::rounds::search_each;
use super::source::{FileStamp, Loaded, Source, SymbolShuffle, loaded};
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::market::read::{Input, ReadOptions, read_file};
use crate::market::{Parcel, Series, Shuffle};
use crate::plan::Workload;

/// Each worker runs one bundle while the next wait for it, so that it never waits for the driver.
const BUNDLES_PER_WORKER: usize = 3;
/// A bundle holds no more searches or results than these, and no more than a share of the job.
const MOST_SEARCHES: usize = 128;
const MOST_ROWS: usize = 1 << 20;
/// A guess, for a file that the driver does not read.
const BYTES_PER_BAR: u64 = 40;
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Other machines that run a backtest's symbols and shuffles, each on a [`Worker`](crate::Worker).
pub trait Workers: Send + Sync {
    /// How many there are now.
    fn count(&self) -> usize;

    /// Takes what each worker must be made with. It comes once, before any bundle.
    fn share(&self, common: Vec<u8>) -> Result<()>;

    /// Has any worker run a bundle, and returns a ticket for the reply at once.
    fn send(&self, bundle: Vec<u8>) -> Result<u64>;

    /// Waits for that reply.
    fn receive(&self, ticket: u64) -> Result<Vec<u8>>;

    /// That reply will not be asked for.
    fn forget(&self, ticket: u64);
}

#[derive(Serialize, Deserialize)]
struct Common {
    /// A worker of another version might read the rest wrongly, so this comes first.
    version: String,
    /// Where the job has only one.
    series: Option<Parcel>,
}

#[derive(Serialize, Deserialize)]
struct Bundle {
    /// How many searches this worker will have in all, about.
    share: usize,
    searches: Vec<(Prices, Option<Shuffle>)>,
}

#[derive(Serialize, Deserialize)]
enum Prices {
    Common,
    File(FileStamp),
    /// With its note and warnings.
    Sent(Box<(Parcel, String, Vec<String>)>),
    Unreadable(String),
}

/// `None` if the worker cannot reach one of the files.
type Reply = Option<Vec<Packed>>;

/// The driver's side.
pub struct Farm<'a> {
    workers: &'a dyn Workers,
    source: &'a Source,
    cancel: &'a Cancel,
    /// Until one of them cannot.
    workers_read: bool,
}

impl<'a> Farm<'a> {
    pub fn new(
        workers: &'a dyn Workers,
        source: &'a Source,
        driver: &Driver,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let parcel =
            |series: &Series| Parcel::new(series, !Workload::outside_columns(series, driver.grid).is_empty());
        let series = if let Source::One(series) = source { Some(parcel(series)) } else { None };
        workers.share(pack(&Common { version: VERSION.into(), series }))?;
        Ok(Self { workers, source, cancel, workers_read: true })
    }

    /// As [`search_each`].
    pub fn search_each(
        &mut self,
        driver: &Driver,
        mut parts: impl Iterator<Item = SymbolShuffle>,
        visit: &mut dyn FnMut(SymbolShuffle, Result<Found>) -> Result<()>,
    ) -> Result<()> {
        let (mut sent, mut returned) = (VecDeque::<(u64, Vec<SymbolShuffle>)>::new(), VecDeque::new());
        loop {
            while sent.len() < BUNDLES_PER_WORKER * self.workers.count().max(1) {
                let (own, bundle) = self.bundle(
                    driver,
                    &mut std::iter::from_fn(|| returned.pop_front().or_else(|| parts.next())),
                )?;
                if own.is_empty() {
                    break;
                }
                sent.push_back((self.workers.send(pack(&bundle))?, own));
            }
            let Some((ticket, own)) = sent.pop_front() else { return Ok(()) };
            match unpack::<Reply>(&self.workers.receive(ticket)?)? {
                Some(all) if all.len() == own.len() => own
                    .into_iter()
                    .zip(all)
                    .try_for_each(|(part, found)| visit(part, Found::unpacked(found)?))?,
                None if self.workers_read => {
                    sent.iter().for_each(|later| self.workers.forget(later.0));
                    returned.extend(own.into_iter().chain(sent.drain(..).flat_map(|later| later.1)));
                    self.workers_read = false;
                }
                _ => return Err(mismatch("a reply was cut short")),
            }
        }
    }

    /// Takes parts until it is full.
    fn bundle(
        &self,
        driver: &Driver,
        parts: &mut impl Iterator<Item = SymbolShuffle>,
    ) -> Result<(Vec<SymbolShuffle>, Bundle)> {
        let share = driver.tasks.div_ceil(self.workers.count().max(1));
        let most = (MOST_ROWS / driver.grid.combos())
            .min(share.div_ceil(2 * BUNDLES_PER_WORKER))
            .clamp(1, MOST_SEARCHES);
        let (mut own, mut searches, mut bars) = (Vec::new(), Vec::new(), 0);
        let step = if let Source::One(_) = self.source { 1 } else { rayon::current_num_threads() };
        while own.len() < most && bars < MOST_BARS {
            let next: Vec<SymbolShuffle> = parts.by_ref().take(step.min(most - own.len())).collect();
            if next.is_empty() {
                break;
            }
            let found: Vec<_> = next.par_iter().map(|part| self.prices(part.0)).collect();
            self.cancel.check()?;
            bars += found.iter().map(|it| it.1).sum::<usize>();
            searches.extend(found.into_iter().zip(&next).map(|(prices, part)| (prices.0, part.1.clone())));
            own.extend(next);
        }
        Ok((own, Bundle { share, searches }))
    }

    /// With about how many bars they have.
    fn prices(&self, symbol: usize) -> (Prices, usize) {
        if let Source::One(series) = self.source {
            return (Prices::Common, series.bars());
        }
        if let Some(file) = self.source.file(symbol).filter(|_| self.workers_read) {
            let bars = (file.bytes / BYTES_PER_BAR) as usize;
            return (Prices::File(file), bars);
        }
        match self.source.load(symbol, self.cancel) {
            Ok((series, note, warnings)) => {
                (Prices::Sent((Parcel::new(&series, true), note, warnings).into()), series.bars())
            }
            Err(error) => (Prices::Unreadable(error.message().into()), 0),
        }
    }
}

/// The series that every bundle of a job is about, if it has only one.
pub fn open_common(common: &[u8]) -> Result<Option<Arc<Series>>> {
    let version: String = unpack(common)?;
    if version != VERSION {
        return Err(mismatch(format!("one has {version}")));
    }
    unpack::<Common>(common)?.series.map(|parcel| parcel.open().map(Arc::new)).transpose()
}

/// A worker's side.
pub fn work(
    bundle: &[u8],
    driver: &mut Driver,
    common: Option<&Arc<Series>>,
    options: &ReadOptions,
    cancel: &Cancel,
) -> Result<Vec<u8>> {
    let Bundle { share, searches } = unpack(bundle)?;
    // Another file may lie at the same path.
    let is_elsewhere = |prices: &Prices| matches!(prices, Prices::File(file) if FileStamp::of(Path::new(&file.path)).as_ref() != Some(file));
    if searches.iter().any(|search| is_elsewhere(&search.0)) {
        return Ok(pack(&Reply::None));
    }
    let (mut sources, mut parts) = (Vec::<Result<Loaded, Result<String>>>::new(), Vec::new());
    for (prices, shuffle) in searches {
        parts.push((sources.len(), shuffle));
        sources.push(match prices {
            Prices::Common => Ok((
                Arc::clone(common.ok_or_else(|| mismatch("a series is missing"))?),
                String::new(),
                Vec::new(),
            )),
            Prices::Sent(sent) => Ok((sent.0.open()?.into(), sent.1, sent.2)),
            Prices::File(file) => Err(Ok(file.path)),
            Prices::Unreadable(reason) => Err(Err(Error::input(reason))),
        });
    }
    let load = |place: usize| {
        sources[place].clone().or_else(|path| read_file(Input::file(path?), options, cancel).map(loaded))
    };
    let mut reply = Vec::new();
    driver.tasks = share;
    search_each(driver, parts.into_iter(), load, &mut |_, found| {
        reply.push(Found::packed(found));
        Ok(())
    })?;
    Ok(pack(&Some(reply)))
}
