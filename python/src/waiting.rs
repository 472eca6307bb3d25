//! Runs a job on other threads, while the caller's lets go of the GIL, shows progress and watches for Ctrl-C.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use roofline::{Backend, Cancel, Lab};

use crate::errors::{InputError, InternalError, guarded, raise};

const POLL: Duration = Duration::from_millis(50);
/// A job that takes longer to stop, as within a call of a user's function, does so in the background.
const STOPPING: Duration = Duration::from_millis(400);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What stays from call to call.
#[derive(Default)]
struct Kept {
    process: u32,
    labs: Vec<(Option<String>, Option<Backend>, Lab)>,
    pools: Vec<(usize, Arc<ThreadPool>)>,
}

fn kept<T>(find: impl FnOnce(&mut Kept) -> T) -> T {
    static KEPT: Mutex<Option<Kept>> = Mutex::new(None);
    let (mut kept, process) = (lock(&KEPT), std::process::id());
    // A forked child has none of its parent's threads, so it can neither use these nor drop them.
    std::mem::forget(kept.take_if(|kept| kept.process != process));
    find(kept.get_or_insert_with(|| Kept { process, ..Kept::default() }))
}

pub fn lab(adapter: Option<String>, backend: Option<Backend>) -> Lab {
    kept(|Kept { labs, .. }| {
        let known = labs.iter().find(|known| known.0 == adapter && known.1 == backend);
        known.map(|known| known.2.clone()).unwrap_or_else(|| {
            let lab = Lab::choosing(adapter.as_deref(), backend);
            labs.push((adapter, backend, lab.clone()));
            lab
        })
    })
}

#[pyfunction]
pub fn finish_opening() {
    kept(|Kept { labs, .. }| labs.iter().for_each(|known| known.2.finish_opening()));
}

/// 0 takes a thread for each core.
fn pool(threads: usize) -> PyResult<Arc<ThreadPool>> {
    kept(|Kept { pools, .. }| {
        if let Some((_, pool)) = pools.iter().find(|known| known.0 == threads) {
            return Ok(Arc::clone(pool));
        }
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = Arc::new(
            pool.map_err(|error| InputError::new_err(format!("the threads would not start: {error}")))?,
        );
        pools.push((threads, Arc::clone(&pool)));
        Ok(pool)
    })
}

/// How one call is run.
#[pyclass(frozen, module = "roofline._native")]
pub struct Runner {
    threads: usize,
    show: Option<Py<PyAny>>,
    latest: Arc<Mutex<Option<(String, f64)>>>,
    pub cancel: Cancel,
}

#[pymethods]
impl Runner {
    #[new]
    fn new(threads: usize, progress: Option<Py<PyAny>>) -> Self {
        Self { threads, show: progress, latest: Arc::default(), cancel: Cancel::default() }
    }
}

impl Runner {
    /// Keeps a job's latest progress, for the caller's thread to show.
    pub fn progress(&self) -> impl Fn(&str, f64) + Send + Sync + use<> {
        let latest = Arc::clone(&self.latest);
        move |doing, share| *lock(&latest) = Some((doing.into(), share))
    }

    /// Shows the share of the signals that is made, until the job has progress of its own, and tells whether to go on.
    pub fn stopper(&self) -> impl Fn(f64) -> bool + Send + Sync + use<> {
        let (latest, cancel) = (Arc::clone(&self.latest), self.cancel.clone());
        move |share| {
            let mut latest = lock(&latest);
            if latest.as_ref().is_none_or(|(doing, _)| doing == "signals") {
                *latest = Some(("signals".into(), share));
            }
            !cancel.is_cancelled()
        }
    }

    /// Also lets Python act on any signal.
    pub fn show_progress(&self, py: Python) -> PyResult<()> {
        py.check_signals()?;
        let latest = lock(&self.latest).clone();
        self.show.as_ref().zip(latest).map_or(Ok(()), |(show, latest)| show.call1(py, latest).map(drop))
    }
}

pub fn wait<T: Send + 'static>(
    runner: &Bound<Runner>,
    job: impl FnOnce() -> roofline::Result<T> + Send + 'static,
) -> PyResult<T> {
    let ((py, runner), (sender, receiver)) = ((runner.py(), runner.get()), channel());
    pool(runner.threads)?.spawn(move || drop(sender.send(guarded(job))));
    let receiver = Mutex::new(receiver);
    let receive = |patience| py.detach(|| lock(&receiver).recv_timeout(patience));
    loop {
        match receive(POLL) {
            Ok(found) => return found?.map_err(raise),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(InternalError::new_err("the job ended without a result"));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Err(interruption) = runner.show_progress(py) {
            runner.cancel.cancel();
            receive(STOPPING).ok();
            return Err(interruption);
        }
    }
}
