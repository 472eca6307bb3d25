//! Which worker runs which batch. It needs no forecast: the CPU goes through the batches from the front, and skips only
//! those that are finished, while each GPU takes runs of them from the back. So the job takes no longer than the
//! fastest would alone, and a worker that is slow or has failed holds nothing up.

pub const CPU: usize = 0;
/// Of what is waiting, a GPU takes this share before its speed is known.
const FIRST_SHARE: f64 = 0.125;
/// The CPU leaves its cores to feed a GPU that is this many times as fast.
const OUTPACED: f64 = 4.0;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Running(usize),
    Finished,
}

/// Work is in combos times bars, and times are seconds from the start of the job.
#[derive(Clone, Copy, Default)]
struct Worker {
    joined: Option<f64>,
    has_left: bool,
    /// What shows its speed: all that the CPU has started, and all that a GPU has ended.
    work: f64,
    /// What it was the first to finish.
    kept: f64,
}

#[derive(Default)]
pub struct Schedule {
    batches: Vec<(f64, State)>,
    workers: Vec<Worker>,
}

impl Schedule {
    /// The work of each of the next batches. The workers' speeds are remembered.
    pub fn begin(&mut self, work: impl Iterator<Item = f64>) {
        self.batches = work.map(|work| (work, State::Waiting)).collect();
    }

    fn worker(&mut self, worker: usize) -> &mut Worker {
        self.workers.resize(self.workers.len().max(worker + 1), Worker::default());
        &mut self.workers[worker]
    }

    fn speeds(&self, now: f64) -> impl Iterator<Item = f64> {
        self.workers.iter().map(move |worker| {
            worker
                .joined
                .filter(|_| !worker.has_left)
                .map_or(0.0, |joined| worker.work / (now - joined).max(1e-9))
        })
    }

    pub fn is_finished(&self, batch: usize) -> bool {
        self.batches[batch].1 == State::Finished
    }

    pub fn share_finished(&self) -> f64 {
        (0..self.batches.len()).filter(|&batch| self.is_finished(batch)).count() as f64
            / self.batches.len() as f64
    }

    pub fn cpu_rests(&self, now: f64) -> bool {
        let cpu = self.speeds(now).next().unwrap_or(0.0);
        self.speeds(now).skip(1).any(|gpu| gpu > OUTPACED * cpu)
    }

    /// Whether the CPU should run this batch.
    pub fn start_on_cpu(&mut self, batch: usize, now: f64) -> bool {
        if self.is_finished(batch) || self.cpu_rests(now) {
            return false;
        }
        let (work, cpu) = (self.batches[batch].0, self.worker(CPU));
        (cpu.joined, cpu.work) = (Some(0.0), cpu.work + work);
        if self.batches[batch].1 == State::Waiting {
            self.batches[batch].1 = State::Running(CPU);
        }
        true
    }

    /// A GPU's next batches: its share of those that are waiting or, once none is, those that others are still running.
    pub fn take(&mut self, gpu: usize, most_work: f64, now: f64) -> Vec<usize> {
        self.worker(gpu).joined.get_or_insert(now);
        let speeds: Vec<f64> = self.speeds(now).collect();
        let all_speeds: f64 = speeds[usize::from(self.cpu_rests(now))..].iter().sum();
        let share = if speeds[gpu] > 0.0 { speeds[gpu] / all_speeds } else { FIRST_SHARE };
        let waiting: f64 =
            self.batches.iter().filter(|batch| batch.1 == State::Waiting).map(|batch| batch.0).sum();
        let (mut room, mut taken) =
            (if waiting > 0.0 { most_work.min(share * waiting) } else { most_work }, Vec::new());
        for (batch, (work, state)) in self.batches.iter_mut().enumerate().rev() {
            if *state == State::Waiting || (waiting == 0.0 && *state != State::Finished) {
                taken.push(batch);
                (*state, room) = (State::Running(gpu), room - *work);
                if room <= 0.0 {
                    break;
                }
            }
        }
        taken
    }

    pub fn finish(&mut self, worker: usize, batches: &[usize]) {
        for &batch in batches {
            let (work, was_finished) = (self.batches[batch].0, self.is_finished(batch));
            self.batches[batch].1 = State::Finished;
            self.worker(worker).kept += if was_finished { 0.0 } else { work };
            self.worker(worker).work += if worker == CPU { 0.0 } else { work };
        }
    }

    /// For a GPU that has failed.
    pub fn leave(&mut self, gpu: usize) {
        self.worker(gpu).has_left = true;
        self.batches
            .iter_mut()
            .filter(|batch| batch.1 == State::Running(gpu))
            .for_each(|batch| batch.1 = State::Waiting);
    }

    /// Of all the work so far, what this worker was the first to finish.
    pub fn share_of(&self, worker: usize) -> f64 {
        self.workers
            .get(worker)
            .map_or(0.0, |it| it.kept / self.workers.iter().map(|it| it.kept).sum::<f64>().max(1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPENING: f64 = 0.3;

    /// The seconds that a job of one unit of work takes, by a made-up clock. A GPU's call has at most half a second's work.
    fn simulate(batches: usize, cpu_seconds: f64, gpus: &[f64], submission: f64) -> f64 {
        let (mut schedule, each) = (Schedule::default(), 1.0 / batches as f64);
        schedule.begin(std::iter::repeat_n(each, batches));
        let mut free: Vec<(f64, Vec<usize>)> =
            (0..=gpus.len()).map(|it| (if it == CPU { 0.0 } else { OPENING }, Vec::new())).collect();
        loop {
            let worker = (0..free.len()).min_by(|&a, &b| free[a].0.total_cmp(&free[b].0)).unwrap();
            let now = free[worker].0;
            schedule.finish(worker, &free[worker].1);
            if schedule.share_finished() == 1.0 {
                return now;
            }
            free[worker] = if worker == CPU {
                let next = (0..batches).find(|&batch| schedule.start_on_cpu(batch, now));
                (now + next.map_or(0.001, |_| each * cpu_seconds), Vec::from_iter(next))
            } else {
                let taken = schedule.take(worker, 0.5 / gpus[worker - 1], now);
                (now + 2.0 * submission + taken.len() as f64 * each * gpus[worker - 1], taken)
            };
        }
    }

    #[test]
    fn no_job_takes_much_longer_than_on_the_better_engine_alone() {
        let mut worst = 0.0f64;
        for (cpu, speedup) in [0.1, 0.3, 0.5, 1.0, 3.0, 10.0, 100.0, 3000.0]
            .into_iter()
            .flat_map(|it| [0.01, 0.3, 1.0, 3.0, 5.0, 30.0, 1000.0].map(|by| (it, by)))
        {
            for (batches, submission) in [1, 2, 5, 16, 62].into_iter().flat_map(|it| [(it, 1e-4), (it, 1e-3)])
            {
                let alone = f64::min(cpu, OPENING + 2.0 * submission + cpu / speedup);
                worst = worst.max(simulate(batches, cpu, &[cpu / speedup], submission) / alone);
                assert!(
                    worst <= 1.15,
                    "{worst} for {cpu} s in {batches} batches, with a GPU of {speedup} times its speed"
                );
            }
        }
        println!("at worst {worst} times the better engine's time");
    }

    #[test]
    fn a_long_job_gains_from_every_worker() {
        assert!(simulate(62, 100.0, &[100.0], 1e-3) < 55.0 && simulate(62, 100.0, &[10.0, 10.0], 1e-3) < 6.0);
    }
}
