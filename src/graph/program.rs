//! The steps that some rows need, and where their values are kept.

use super::builder::Builder;
use super::step::{Source, Step};

pub struct Program {
    /// Each comes after its sources.
    pub steps: Vec<Step>,
    pub constants: Vec<f64>,
    /// The steps of the rows that were asked for.
    pub outputs: Vec<u32>,
}

/// Where a step's values are kept while a run of bars is computed.
#[derive(Clone, Copy)]
pub enum Storage {
    /// In one of the rows that steps use in turn.
    Shared(usize),
    /// In a row of its own, since later runs read this many of its last values.
    Own(usize),
}

impl Program {
    pub(super) fn new(builder: &Builder, outputs: &[u32]) -> Self {
        let mut is_needed = vec![false; builder.steps.len()];
        outputs.iter().for_each(|&output| is_needed[output as usize] = true);
        for (place, step) in builder.steps.iter().enumerate().rev() {
            for source in step.read() {
                is_needed[source.step as usize] |= is_needed[place];
            }
        }
        let (mut steps, mut places) = (Vec::new(), vec![0; builder.steps.len()]);
        for (place, step) in builder.steps.iter().enumerate().filter(|(place, _)| is_needed[*place]) {
            places[place] = steps.len() as u32;
            let sources = step.sources.map(|source| Source { step: places[source.step as usize], ..source });
            steps.push(Step { sources, ..*step });
        }
        let outputs = outputs.iter().map(|&output| places[output as usize]).collect();
        Self { steps, constants: builder.constants.clone(), outputs }
    }

    /// For each step, the longest chain of steps before it. Those of one level can run together.
    pub fn levels(&self) -> Vec<usize> {
        let mut levels: Vec<usize> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            levels.push(step.read().iter().map(|source| levels[source.step as usize] + 1).max().unwrap_or(0));
        }
        levels
    }

    /// For steps that run at these turns. Also returns how many rows are shared.
    pub fn storage(&self, turns: &[usize]) -> (Vec<Storage>, usize) {
        let (mut reaches, mut last_turns) = (vec![0; self.steps.len()], turns.to_vec());
        for (step, &turn) in self.steps.iter().zip(turns) {
            for source in step.read() {
                let place = source.step as usize;
                reaches[place] = reaches[place].max((source.lag + step.lookback()) as usize);
                last_turns[place] = last_turns[place].max(turn);
            }
        }
        self.outputs.iter().for_each(|&output| last_turns[output as usize] = usize::MAX);
        let mut starting: Vec<usize> = (0..self.steps.len()).filter(|&place| reaches[place] == 0).collect();
        let mut ending = starting.clone();
        starting.sort_by_key(|&place| turns[place]);
        ending.sort_by_key(|&place| last_turns[place]);
        let (mut storage, mut free, mut count): (Vec<_>, _, _) =
            (reaches.into_iter().map(Storage::Own).collect(), Vec::new(), 0);
        let mut ending = ending.into_iter().peekable();
        for place in starting {
            while let Some(ended) = ending.next_if(|&ended| last_turns[ended] < turns[place]) {
                free.push(storage[ended]);
            }
            storage[place] = free.pop().unwrap_or_else(|| {
                count += 1;
                Storage::Shared(count - 1)
            });
        }
        (storage, count)
    }
}
