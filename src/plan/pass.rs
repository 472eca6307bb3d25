//! As many combos as the device takes over the series at once.

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::call::Entry;
use super::capacity::Booking;
use super::key::Key;
use super::stage::{Planner, Stage, THREAD_KEYS};
use super::workload::Workload;
use crate::strategy::Operand;

pub struct Pass {
    /// Its combos' places in the caller's list.
    pub slots: Vec<u32>,
    /// Each one's signal. Empty where each has its own.
    signal_of: Vec<u32>,
    pub signals: usize,
    /// For each signal and clause, its comparison's bitmask.
    inputs: Vec<u32>,
    /// For each bitmask of a comparison, the bar from which it is defined.
    pub starts: Vec<u32>,
    pub stages: Vec<Stage>,
    /// Whether each combo is just its own pair of rows, so that one kernel can compare and book it.
    pub is_bare: bool,
}

impl Workload<'_> {
    /// Of the clause with the most comparisons, sorted, and each tagged with its combo's place in the list.
    pub fn keys(&self, combos: &[usize]) -> Vec<Key> {
        let (clause, operands) = (self.largest_clause(), self.operands());
        let mut laps = Vec::new();
        if !combos.is_sorted_by(|earlier, later| earlier < later) {
            let mut seen = FxHashMap::<usize, u32>::default();
            laps.extend(
                combos.iter().map(|&combo| *seen.entry(combo).and_modify(|lap| *lap += 1).or_default()),
            );
        }
        let key = |(slot, &combo): (usize, &usize)| {
            let (sides, lap) = (operands.numbers(self.grid.combo(combo), clause), laps.get(slot));
            Key::new(self.standings[clause].family, lap.copied().unwrap_or(0), sides, slot as u32)
        };
        let mut keys: Vec<Key> = combos.par_iter().enumerate().with_min_len(THREAD_KEYS).map(key).collect();
        keys.par_sort_unstable();
        keys
    }

    /// These combos, which are in order, in calls of at most this many. Where they share lines, each call is a square block
    /// of the grid with its mirror image, which needs far fewer lines than as many rows of it would.
    pub fn calls<'c>(&self, all: &'c [usize], most: usize) -> Vec<Cow<'c, [usize]>> {
        if all.len() <= most || !self.shares_lines() {
            return all.chunks(most).map(Cow::from).collect();
        }
        let keys = self.keys(all);
        let call = |keys: &[Key]| {
            let mut combos: Vec<usize> = keys.iter().map(|key| all[key.tag() as usize]).collect();
            combos.sort_unstable();
            combos.into()
        };
        Key::squares(&keys, most).collect::<Vec<_>>().into_par_iter().map(call).collect()
    }
}

impl Planner<'_> {
    /// The keys are some of [`Workload::keys`] for these combos. They are halved until their taps are few enough
    /// for the host to make the next pass's while the device runs one.
    pub fn passes(self, combos: &[usize], keys: &[Key]) -> Vec<Pass> {
        let pass = self.pass(combos, keys);
        let taps = pass.stages.iter().map(Stage::taps).sum();
        if keys.len() == 1
            || self.capacity.holds_taps(taps, pass.starts.len()) && self.holds_programs(&pass.stages)
        {
            return vec![pass];
        }
        drop(pass);
        let (first, second) = keys.split_at(Key::halfway(keys));
        let (mut passes, later) = rayon::join(|| self.passes(combos, first), || self.passes(combos, second));
        passes.extend(later);
        passes
    }

    fn pass(self, combos: &[usize], keys: &[Key]) -> Pass {
        let (workload, clauses) = (self.workload, self.workload.circuit.clauses.len());
        let (operands, combo) =
            (workload.operands(), |key: &Key| workload.grid.combo(combos[key.tag() as usize]));
        let (mut leaders, mut signal_of) = (Vec::new(), Vec::new());
        if workload.grid.combos_per_signal() > 1 {
            for run in keys.chunk_by(|a, b| a.compares_as(*b) && combo(a).signal() == combo(b).signal()) {
                signal_of.resize(signal_of.len() + run.len(), leaders.len() as u32);
                leaders.push(run[0]);
            }
        }
        let leaders = if signal_of.is_empty() { keys } else { &leaders };
        let used = |input: usize| match clauses {
            1 => leaders[input].tagged(input as u32),
            _ => {
                let (leader, clause) = (&leaders[input / clauses], input % clauses);
                let sides = operands.numbers(combo(leader), clause);
                Key::new(workload.standings[clause].family, leader.lap(), sides, input as u32)
            }
        };
        let mut uses: Vec<Key> =
            (0..leaders.len() * clauses).into_par_iter().with_min_len(THREAD_KEYS).map(used).collect();
        if clauses > 1 {
            uses.par_sort_unstable();
        }
        let inputs = keep_distinct(&mut uses);
        let stages = self.stages(&uses, &|number| operands.operand(number));
        let has_logic = clauses > 1
            || !workload.circuit.gates.is_empty()
            || workload.grid.delays().len() > 1
            || self.capacity.booking == Booking::Singly;
        let has_pairs = stages.iter().all(|stage| stage.gaps.is_empty() && stage.parts.is_empty());
        Pass {
            slots: keys.par_iter().with_min_len(THREAD_KEYS).map(|key| key.tag()).collect(),
            is_bare: !has_logic && has_pairs && signal_of.is_empty() && uses.len() == keys.len(),
            signal_of,
            signals: leaders.len(),
            inputs,
            starts: starts(&stages, uses.len()),
            stages,
        }
    }

    /// As [`Self::comparing`], for as many of the first entries as fit one pass. Also returns that number.
    pub fn comparing_some(self, entries: &[Entry]) -> (usize, Vec<Stage>) {
        match self.comparing(entries) {
            stages if entries.len() == 1 || self.holds_programs(&stages) => (entries.len(), stages),
            _ => self.comparing_some(&entries[..entries.len() / 2]),
        }
    }

    /// Just these comparisons, whose bitmasks are in the same order.
    pub fn comparing(self, entries: &[Entry]) -> Vec<Stage> {
        let mut operands: Vec<Operand> = entries.iter().flat_map(|entry| entry.comparison.sides()).collect();
        operands.sort_unstable();
        operands.dedup();
        let number = |side: Operand| operands.partition_point(|&it| it < side) as u32;
        let key = |(entry, bitmask): (&Entry, u32)| {
            Key::new(entry.family, entry.lap, entry.comparison.sides().map(number), bitmask)
        };
        let mut keys: Vec<Key> = entries.iter().zip(0..).map(key).collect();
        keys.sort_unstable();
        self.stages(&keys, &|number| operands[number as usize])
    }
}

/// Tags each distinct one with its place among them, and returns that place for each of the tags that they had.
fn keep_distinct(keys: &mut Vec<Key>) -> Vec<u32> {
    let (mut places, mut kept) = (vec![0; keys.len()], 0);
    for place in 0..keys.len() {
        let key = keys[place];
        if kept == 0 || !key.compares_as(keys[kept - 1]) {
            keys[kept] = key.tagged(kept as u32);
            kept += 1;
        }
        places[key.tag() as usize] = kept as u32 - 1;
    }
    keys.truncate(kept);
    places
}

fn starts(stages: &[Stage], bitmasks: usize) -> Vec<u32> {
    let mut starts = vec![0; bitmasks];
    stages
        .iter()
        .flat_map(Stage::bitmasks)
        .for_each(|(bitmask, first_bar)| starts[bitmask as usize] = first_bar);
    starts
}

impl Pass {
    /// That of the combo at this place among its slots.
    #[inline]
    pub fn signal(&self, place: usize) -> usize {
        self.signal_of.get(place).map_or(place, |&signal| signal as usize)
    }

    /// As [`Workload::first_bar`], for the combo at this place among its slots.
    #[inline]
    pub fn first_bar(&self, workload: &Workload, place: usize, combos: &[usize]) -> usize {
        let inputs = self.inputs(self.signal(place), workload.circuit.clauses.len());
        let start = workload.circuit.start(|clause| self.starts[inputs[clause] as usize] as usize);
        let earliest = workload
            .exit_rules
            .as_ref()
            .map(|_| workload.earliest_bar_of(combos[self.slots[place] as usize]));
        start.max(earliest.unwrap_or(workload.earliest_bar()))
    }

    /// A signal's bitmask for each of this many clauses.
    #[inline]
    pub fn inputs(&self, signal: usize, clauses: usize) -> &[u32] {
        &self.inputs[signal * clauses..][..clauses]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Averaging, Capacity, DeviceLimits, Method, NO_BITMASK};
    use crate::{Grid, Series};

    fn planned<T>(series: &Series, rule: &str, laps: usize, read: impl Fn(&Pass) -> T) -> T {
        let grid = Grid::builder().long_when(rule).build().unwrap();
        let workload = Workload::new(series, &grid).unwrap();
        let capacity = Capacity::new(&workload, DeviceLimits::usual(Averaging::Cheapest)).unwrap();
        let combos = workload.warm.repeat(laps);
        let passes =
            Planner { workload: &workload, capacity: &capacity }.passes(&combos, &workload.keys(&combos));
        assert_eq!(passes.len(), 1, "{rule}");
        read(&passes[0])
    }

    #[test]
    fn a_grid_of_pairs_is_one_bare_pass_with_each_line_once_and_its_mirror_images_shared() {
        let series = Series::synthetic(3000, 1).unwrap();
        for laps in [1, 2] {
            planned(&series, "sma(2..301) > sma(2..301)", laps, |pass| {
                let [stage] = &pass.stages[..] else { panic!("it has several stages") };
                let mirrored = stage.pairs.iter().filter(|pair| pair.mirror != NO_BITMASK).count();
                assert!(pass.is_bare && stage.rows.iter().all(|row| row.method == Method::FlatSum));
                assert_eq!(
                    [stage.rows.len(), stage.pairs.len(), mirrored],
                    [300, 45_150, 44_850].map(|it| laps * it)
                );
            });
        }
    }

    #[test]
    fn the_convolution_is_chosen_just_where_it_takes_fewer_instructions() {
        let walk = Series::synthetic(30_000, 1).unwrap();
        let ticks = walk.closes().iter().map(|close| 1.0 + 1e-4 * (close.to_bits() % 2) as f64).collect();
        let ticks = Series::new("ticks", walk.times().to_vec(), ticks).unwrap();
        for (series, rule, is_convolved) in [
            (&walk, "hma(n) < hma3(n)", true),
            (&walk, "hma(k=5000..5009) < hma3(k)", false),
            (&walk, "sma(100) < sma(200)", true),
            (&ticks, "sma(100) < sma(200)", false),
            (&walk, "sma(1000) < sma(2000)", false),
            (&walk, "sma(20..59) < sma(140..179)", false),
            (&ticks, "close < alma(1000..1009)", true),
        ] {
            let found =
                planned(series, rule, 1, |pass| pass.stages.iter().all(|stage| stage.pairs.is_empty()));
            assert_eq!(found, is_convolved, "{rule} on {}", series.name());
        }
    }

    #[test]
    fn a_large_grids_calls_are_square_blocks_with_their_mirror_images() {
        let series = Series::synthetic(2000, 1).unwrap();
        let grid = Grid::builder().long_when("sma(2..1001) > sma(2..1001)").build().unwrap();
        let workload = Workload::new(&series, &grid).unwrap();
        let calls = workload.calls(&workload.warm, 1 << 16);
        let mut lines = 0;
        for call in &calls {
            assert!(call.len() <= 1 << 16);
            assert!(
                call.iter().all(|combo| call.binary_search(&(combo % 1000 * 1000 + combo / 1000)).is_ok())
            );
            lines += call.iter().map(|combo| combo % 1000).collect::<rustc_hash::FxHashSet<_>>().len();
        }
        // Sixteen runs of whole rows would take 16,000.
        assert!(lines < 6500, "{lines}");
        let mut all = calls.concat();
        all.sort_unstable();
        assert!(all == workload.warm);
    }
}
