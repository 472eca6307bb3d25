//! Runs a job on other threads, while the caller's lets go of the GIL, shows progress and watches for Ctrl-C.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use roofline::Cancel;
use roofline::embed::{Caller, Crew, Failure, Given, Labs, Listener, Workers, as_keywords};

use crate::errors::{InternalError, guarded};
use crate::functions::RemoteCrew;

const POLL: Duration = Duration::from_millis(50);
/// A job that takes longer to stop, as within a long read, does so in the background.
const STOPPING: Duration = Duration::from_millis(400);

/// The notes, and the warnings.
pub type Words = [Vec<String>; 2];

#[derive(Default)]
pub struct Heard {
    words: Mutex<Words>,
    progress: Mutex<Option<(String, f64)>>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Heard {
    pub fn words(&self) -> Words {
        lock(&self.words).each_ref().map(|texts| texts.iter().map(|text| as_keywords(text)).collect())
    }
}

impl Listener for Heard {
    fn note(&self, text: &str) {
        lock(&self.words)[0].push(text.into());
    }

    fn warn(&self, text: &str) {
        lock(&self.words)[1].push(text.into());
    }

    fn progress(&self, doing: &str, share: f64) {
        *lock(&self.progress) = Some((doing.into(), share));
    }
}

/// What stays from call to call.
struct Kept {
    process: u32,
    labs: Arc<Labs>,
    pools: Vec<(usize, Arc<Workers>)>,
}

/// The pool with this many threads, or for 0 one on each core, and the devices.
fn kept(threads: usize) -> PyResult<(Arc<Workers>, Arc<Labs>)> {
    static KEPT: Mutex<Option<Kept>> = Mutex::new(None);
    let (mut kept, process) = (lock(&KEPT), std::process::id());
    // A forked child has none of its parent's threads, so it can neither use these nor drop them.
    std::mem::forget(kept.take_if(|kept| kept.process != process));
    let kept = kept.get_or_insert_with(|| Kept { process, labs: Arc::default(), pools: Vec::new() });
    let place = match kept.pools.iter().position(|pool| pool.0 == threads) {
        Some(place) => place,
        None => {
            kept.pools.push((threads, guarded(|| Workers::new(threads))?.into()));
            kept.pools.len() - 1
        }
    };
    Ok((Arc::clone(&kept.pools[place].1), Arc::clone(&kept.labs)))
}

/// How a call is run.
#[pyclass(frozen, module = "roofline._native")]
pub struct Runner {
    threads: usize,
    progress: Option<Py<PyAny>>,
}

#[pymethods]
impl Runner {
    #[new]
    fn new(threads: usize, progress: Option<Py<PyAny>>) -> Self {
        Self { threads, progress }
    }
}

impl Runner {
    /// Also lets Python act on any signal.
    pub fn show_progress(&self, py: Python, heard: &Heard) -> PyResult<()> {
        py.check_signals()?;
        let latest = lock(&heard.progress).clone();
        self.progress.as_ref().zip(latest).map_or(Ok(()), |(show, latest)| show.call1(py, latest).map(drop))
    }

    pub fn wait<T: Send + 'static, E: Into<Failure>>(
        runner: &Bound<Self>,
        given: Given,
        crew: Option<Arc<RemoteCrew>>,
        job: impl FnOnce(&Caller) -> Result<T, E> + Send + 'static,
    ) -> PyResult<(T, Words)> {
        let (py, runner) = (runner.py(), runner.get());
        let ((pool, labs), (sender, receiver)) = (kept(runner.threads)?, channel());
        let (heard, cancel) = (Arc::new(Heard::default()), Cancel::default());
        let (listener, stop) = (Arc::clone(&heard), cancel.clone());
        pool.spawn(move || {
            let crew = crew.as_deref().map(|crew| crew as &dyn Crew);
            let caller = Caller { listener: &*listener, labs: &labs, cancel: stop, given, crew };
            sender.send(guarded(|| job(&caller))).ok();
        });
        let receiver = Mutex::new(receiver);
        let receive = |patience| py.detach(|| lock(&receiver).recv_timeout(patience));
        loop {
            match receive(POLL) {
                Ok(found) => return found.map(|found| (found, heard.words())),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(InternalError::new_err("the job ended without a result"));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Err(interruption) = runner.show_progress(py, &heard) {
                cancel.cancel();
                receive(STOPPING).ok();
                return Err(interruption);
            }
        }
    }
}
