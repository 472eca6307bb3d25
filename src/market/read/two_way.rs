//! A column that follows one of two conventions, which only the whole of it can tell apart:
//! `01/02/2024` is day first or month first, and `1,234` has a decimal or a thousands comma.

use super::cell::Cell;

/// What a cell means under each of the two conventions, if anything.
pub type Readings<T> = [Option<T>; 2];

/// A cell to show in a message.
#[derive(Clone, Debug)]
pub struct Witness {
    pub row: u64,
    pub quoted: String,
}

pub enum Verdict {
    /// The conventions agree on every cell.
    Indifferent,
    Settled(usize),
    /// Both fit every cell, and differ on this one.
    Open(Witness),
    /// Each of these fits its own convention only.
    Mixed([Witness; 2]),
}

#[derive(Clone, Default)]
pub struct TwoWayColumn<T> {
    values: Vec<T>,
    /// The second reading of each cell that was pushed while both conventions were possible.
    second_readings: Vec<(usize, T)>,
    gaps: usize,
    first_open: Option<Witness>,
    proofs: [Option<Witness>; 2],
}

impl<T: Copy + PartialEq> TwoWayColumn<T> {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Adds a cell, unless it has no reading at all.
    #[inline(always)]
    pub fn push(&mut self, readings: Readings<T>, row: u64, cell: Cell) {
        let witness = || Witness { row, quoted: cell.quoted() };
        let value = match readings {
            [None, None] => return,
            [Some(first), Some(second)] if first == second || self.proofs[0].is_some() => first,
            [Some(_), Some(second)] if self.proofs[1].is_some() => second,
            [Some(first), Some(second)] => {
                self.first_open.get_or_insert_with(witness);
                self.second_readings.push((self.values.len(), second));
                first
            }
            [Some(only), None] | [None, Some(only)] => {
                self.proofs[usize::from(readings[0].is_none())].get_or_insert_with(witness);
                only
            }
        };
        self.values.push(value);
    }

    /// Of values that need no choice of convention.
    pub fn of(values: Vec<T>) -> Self {
        Self { values, second_readings: Vec::new(), gaps: 0, first_open: None, proofs: [None, None] }
    }

    /// Takes in the cells below.
    pub fn append(&mut self, mut below: Self) {
        let (start, is_open) = (self.values.len(), self.proofs[0].is_none());
        self.second_readings
            .extend(below.second_readings.iter().filter(|_| is_open).map(|&(at, it)| (start + at, it)));
        self.values.append(&mut below.values);
        self.gaps += below.gaps;
        self.first_open = self.first_open.take().or(below.first_open);
        self.proofs =
            [0, 1].map(|convention| self.proofs[convention].take().or(below.proofs[convention].take()));
    }

    pub fn verdict(&self) -> Verdict {
        match self.proofs.clone() {
            [Some(first), Some(second)] => Verdict::Mixed([first, second]),
            [Some(_), None] => Verdict::Settled(0),
            [None, Some(_)] => Verdict::Settled(1),
            [None, None] => self.first_open.clone().map_or(Verdict::Indifferent, Verdict::Open),
        }
    }

    /// Whether the conventions differ on every cell that is no gap.
    pub fn is_open_throughout(&self) -> bool {
        self.second_readings.len() + self.gaps == self.values.len()
    }

    pub fn into_values(mut self, convention: usize) -> Vec<T> {
        if convention == 1 {
            for (index, value) in self.second_readings {
                self.values[index] = value;
            }
        }
        self.values
    }
}

impl TwoWayColumn<f64> {
    pub fn push_gap(&mut self) {
        self.values.push(f64::NAN);
        self.gaps += 1;
    }
}
