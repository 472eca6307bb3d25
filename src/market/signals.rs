//! A caller's own signals, as two bits for each bar of each combo.

use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::SpooledTempFile;

use crate::bits::WORD_BITS;
use crate::error::{Error, Result};

/// What rules call them, and a line of zeros to compare them with.
pub const POSITION: &str = "position";
pub const FLAT: &str = "flat";
/// The rest go to a temporary file.
pub const SIGNAL_MEMORY_BYTES: usize = 64 << 20;

/// A signal of -1, 0 or 1 at each bar, for each member of a family. Clones share them.
#[derive(Clone, Debug)]
pub struct Signals {
    /// For each member, a bitmask of the bars at 1, and one of those at -1.
    store: Arc<Mutex<SpooledTempFile>>,
    pub(super) rows: usize,
    /// Each one's first byte in the store, and its first bar with a value.
    members: Arc<Vec<(u64, usize)>>,
}

/// Refuses anything but -1, 0 and 1, and NaN before the first value. Returns the bar of that.
pub fn check_positions<T: Copy + Into<f64>>(name: &str, column: usize, values: &[T]) -> Result<usize> {
    let start = values.iter().take_while(|&&value| value.into().is_nan()).count();
    let is_position = |&value: &T| (value.into() == 0.0) | (value.into().abs() == 1.0);
    if values[start..].iter().fold(true, |all, value| all & is_position(value)) {
        return Ok(start);
    }
    let bar = start + values[start..].iter().take_while(|value| is_position(value)).count();
    let value: f64 = values[bar].into();
    let remedy = match value.is_nan() {
        true => {
            "only the bars before a combo's first position may lack one, so fill it with 0 or the one before"
        }
        false => "a position is -1, 0 or 1",
    };
    Err(Error::input(format!("{name} has {value} at bar {bar} of column {column}; {remedy}")))
}

impl Signals {
    /// With no member yet. Each will have this many values.
    pub fn new(rows: usize) -> Self {
        Self {
            store: Mutex::new(SpooledTempFile::new(SIGNAL_MEMORY_BYTES)).into(),
            rows,
            members: Arc::default(),
        }
    }

    /// Adds a member. `name` is for messages.
    ///
    /// # Errors
    /// It has another length, a value is not -1, 0, 1 or a leading NaN, or the temporary file cannot be written.
    pub fn push<T: Copy + Into<f64> + PartialOrd + Default>(
        &mut self,
        name: &str,
        values: &[T],
    ) -> Result<()> {
        if values.len() != self.rows {
            let (count, rows) = (values.len(), self.rows);
            return Err(Error::input(format!(
                "{name} has {count} values for {rows} bars; give a row for each bar, and a column for each combo"
            )));
        }
        let start = check_positions(name, self.count(), values)?;
        let word = |values: &[T], is_short: bool| {
            let mut bytes = [0; WORD_BITS];
            let is_set = |value: T| if is_short { value < T::default() } else { value > T::default() };
            bytes.iter_mut().zip(values).for_each(|(byte, &value)| *byte = is_set(value).into());
            // The product gathers eight bytes' low bits in its top byte.
            let eight =
                |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            bytes.as_chunks().0.iter().rfold(0, |word, bytes| word << 8 | eight(bytes))
        };
        let words = [false, true]
            .map(|is_short| Vec::from_iter(values.chunks(WORD_BITS).map(|it| word(it, is_short))));
        self.push_words(start, &words.concat())
    }

    /// Both its bitmasks, one after the other.
    pub(super) fn push_words(&mut self, start: usize, words: &[u64]) -> Result<()> {
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        let place = store
            .seek(SeekFrom::End(0))
            .and_then(|end| store.write_all(bytemuck::cast_slice(words)).map(|()| end));
        let place = place.map_err(|error| {
            Error::input(format!(
                "the signals do not fit in a temporary file: {error}; set TMPDIR, or take fewer combos"
            ))
        })?;
        Arc::make_mut(&mut self.members).push((place, start));
        Ok(())
    }

    pub(crate) fn count(&self) -> usize {
        self.members.len()
    }

    /// Past the last bar if it has no value.
    pub(super) fn start(&self, member: usize) -> usize {
        self.members[member].1
    }

    /// Fills `words` from one of a member's bitmasks.
    pub(crate) fn read(&self, member: usize, is_short: bool, first_word: usize, words: &mut [u64]) {
        let (place, start) = self.members[member];
        if start >= self.rows {
            return words.fill(0);
        }
        let first_word = first_word + usize::from(is_short) * self.rows.div_ceil(WORD_BITS);
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        let sought = store.seek(SeekFrom::Start(place + (first_word * size_of::<u64>()) as u64));
        sought.and_then(|_| store.read_exact(bytemuck::cast_slice_mut(words))).expect("these were written");
    }

    /// As [`Self::push_words`] takes them.
    pub(super) fn words(&self, member: usize) -> Vec<u64> {
        let mut words = vec![0; 2 * self.rows.div_ceil(WORD_BITS)];
        self.read(member, false, 0, &mut words);
        words
    }

    /// Its members become these of a larger family, whose others are never defined.
    pub(crate) fn spread(self, places: &[usize], count: usize) -> Self {
        let mut members = vec![(0, self.rows); count];
        places.iter().zip(self.members.iter()).for_each(|(&place, &member)| members[place] = member);
        Self { members: members.into(), ..self }
    }

    pub(super) fn at_rows(&self, rows: &[usize]) -> Result<Self> {
        let mut picked = Self::new(rows.len());
        for member in 0..self.count() {
            let words = self.words(member);
            let bit = |words: &[u64], row: usize| words[row / WORD_BITS] >> (row % WORD_BITS) & 1;
            let both = words.chunks(words.len() / 2).flat_map(|words| {
                rows.chunks(WORD_BITS)
                    .map(move |rows| rows.iter().rfold(0, |word, &row| word << 1 | bit(words, row)))
            });
            let start = rows.iter().take_while(|&&row| row < self.start(member)).count();
            picked.push_words(start, &both.collect::<Vec<_>>())?;
        }
        Ok(picked)
    }
}

impl PartialEq for Signals {
    fn eq(&self, other: &Self) -> bool {
        let member = |signals: &Self, member| (signals.start(member), signals.words(member));
        (self.rows, self.count()) == (other.rows, other.count())
            && (0..self.count()).all(|it| member(self, it) == member(other, it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::LineValues;
    use crate::market::random::Random;

    #[test]
    fn every_signal_comes_back_from_memory_and_from_disk() {
        let (mut random, mut signals) = (Random::new(1), Signals::new(200));
        let mut member = |start| {
            (0..200).map(|bar| if bar < start { f64::NAN } else { random.below(3) as f64 - 1.0 }).collect()
        };
        let members: [Vec<f64>; 4] = [member(0), member(70), member(200), member(199)];
        members.iter().for_each(|values| signals.push("x", values).unwrap());
        let rows: Vec<usize> = (3..200).step_by(2).collect();
        for _ in 0..2 {
            let picked = signals.at_rows(&rows).unwrap();
            for (member, values) in members.iter().enumerate() {
                let text = |signals: &Signals| {
                    format!("{:?}", LineValues::of_signals(signals, member, signals.rows).to_vec())
                };
                assert_eq!(text(&signals), format!("{values:?}"));
                assert_eq!(
                    text(&picked),
                    format!("{:?}", Vec::from_iter(rows.iter().map(|&row| values[row])))
                );
            }
            signals.store.lock().unwrap().roll().unwrap();
        }
    }
}
