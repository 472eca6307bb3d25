//! Notices when other programs take the cores from a measurement.

use std::time::Instant;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The system counts busy time in ticks, which are too coarse for a shorter run.
const LEAST_SECONDS: f64 = 0.5;

pub struct Crowding {
    system: System,
    start: Instant,
    own_seconds: Option<f64>,
}

impl Crowding {
    pub fn watch() -> Self {
        let mut system = System::new();
        system.refresh_cpu_usage();
        Self { own_seconds: own_seconds(&mut system), system, start: Instant::now() }
    }

    /// The share of our threads' time since then that other programs took, if that can be told.
    pub fn share(mut self) -> Option<f64> {
        let seconds = Some(self.start.elapsed().as_secs_f64()).filter(|&seconds| seconds >= LEAST_SECONDS)?;
        self.system.refresh_cpu_usage();
        let own = (own_seconds(&mut self.system)? - self.own_seconds?) / seconds;
        let cores = self.system.cpus().len() as f64;
        let busy = f64::from(self.system.global_cpu_usage()) / 100.0 * cores;
        Some(taken(busy - own, cores, rayon::current_num_threads() as f64)).filter(|share| share.is_finite())
    }
}

fn own_seconds(system: &mut System) -> Option<f64> {
    let own = sysinfo::get_current_pid().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().with_cpu(),
    );
    Some(system.process(own)?.accumulated_cpu_time() as f64 / 1e3)
}

/// Others may have the cores that we have no thread for.
fn taken(others: f64, cores: f64, threads: f64) -> f64 {
    let threads = threads.min(cores);
    ((others - (cores - threads)) / threads).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::taken;

    #[test]
    fn only_cores_that_we_wanted_count_as_taken() {
        assert_eq!(
            [taken(1.0, 2.0, 2.0), taken(5.0, 8.0, 2.0), taken(7.0, 8.0, 4.0), taken(-0.1, 2.0, 9.0)],
            [0.5, 0.0, 0.75, 0.0]
        );
    }
}
