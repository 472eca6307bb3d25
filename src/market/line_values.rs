//! A line's value at each bar, wherever it is held.

use std::hash::Hasher;
use std::ops::Range;

use arrow_buffer::ScalarBuffer;
use twox_hash::XxHash64;

use super::signals::Signals;
use crate::bits::WORD_BITS;
use crate::runs::runs;

/// The values that are read at a time where they must be gathered.
const RUN: usize = 1024;

/// The values of a line, in which NaN is a gap. They may lie in a caller's own matrix, and clones share them.
#[derive(Clone, Debug)]
pub struct LineValues {
    store: Store,
    len: usize,
}

#[derive(Clone, Debug)]
enum Store {
    /// With the step from one value to the next.
    Numbers(ScalarBuffer<f64>, usize),
    /// With the member.
    Signals(Signals, usize),
}

impl From<Vec<f64>> for LineValues {
    fn from(values: Vec<f64>) -> Self {
        Self { len: values.len(), store: Store::Numbers(values.into(), 1) }
    }
}

impl Default for LineValues {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl LineValues {
    /// Every `step`th value of a buffer, `len` in all, which are read in place.
    ///
    /// # Panics
    /// The buffer is too short.
    pub fn strided(buffer: ScalarBuffer<f64>, step: usize, len: usize) -> Self {
        assert!(len == 0 || (len - 1) * step < buffer.len(), "the buffer holds every value");
        Self { store: Store::Numbers(buffer, step), len }
    }

    pub(super) fn of_signals(signals: &Signals, member: usize, len: usize) -> Self {
        Self { store: Store::Signals(signals.clone(), member), len }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn first(&self, len: usize) -> Self {
        Self { store: self.store.clone(), len: len.min(self.len) }
    }

    /// Where they lie side by side.
    pub(crate) fn as_slice(&self) -> Option<&[f64]> {
        if let Store::Numbers(values, 1) = &self.store { Some(&values[..self.len]) } else { None }
    }

    pub(crate) fn at(&self, bar: usize) -> f64 {
        let mut value = [0.0];
        self.write(bar..bar + 1, &mut value, |value| value);
        value[0]
    }

    /// Writes what `map` makes of these bars' values.
    #[inline]
    pub(crate) fn write(&self, bars: Range<usize>, out: &mut [f64], map: impl Fn(f64) -> f64) {
        match &self.store {
            Store::Numbers(values, 1) => {
                out.iter_mut().zip(&values[bars]).for_each(|(out, &it)| *out = map(it))
            }
            Store::Numbers(values, step) => {
                out.iter_mut().zip(bars).for_each(|(out, bar)| *out = map(values[bar * step]))
            }
            Store::Signals(signals, member) => {
                let (first_word, start) = (bars.start / WORD_BITS, signals.start(*member));
                let [long, short] = [false, true].map(|is_short| {
                    let mut words = vec![0; bars.end.div_ceil(WORD_BITS) - first_word];
                    signals.read(*member, is_short, first_word, &mut words);
                    words
                });
                for (out, bar) in out.iter_mut().zip(bars) {
                    let bit =
                        |words: &[u64]| (words[bar / WORD_BITS - first_word] >> (bar % WORD_BITS) & 1) as f64;
                    *out = map(if bar < start { f64::NAN } else { bit(&long) - bit(&short) });
                }
            }
        }
    }

    pub(crate) fn to_vec(&self) -> Vec<f64> {
        let mut values = vec![0.0; self.len];
        self.write(0..self.len, &mut values, |value| value);
        values
    }

    /// Visits all its values, in runs, each with its first bar.
    pub(crate) fn each_run(&self, mut visit: impl FnMut(usize, &[f64])) {
        if let Some(values) = self.as_slice() {
            return visit(0, values);
        }
        let mut run = [0.0; RUN];
        for bars in runs(0..self.len, RUN) {
            self.write(bars.clone(), &mut run, |value| value);
            visit(bars.start, &run[..bars.len()]);
        }
    }

    /// The bar of its first value, and whether there is a gap after that.
    pub(crate) fn start_and_gaps(&self) -> (usize, bool) {
        if let Store::Signals(signals, member) = &self.store {
            return (signals.start(*member).min(self.len), false);
        }
        let (mut start, mut gaps) = (self.len, 0);
        self.each_run(|first, values| {
            if start == self.len {
                start = values.iter().position(|value| !value.is_nan()).map_or(start, |bar| first + bar);
            }
            gaps += values.iter().filter(|value| value.is_nan()).count();
        });
        (start, gaps > start)
    }

    /// The largest magnitude.
    pub(crate) fn peak(&self) -> f64 {
        let mut peak: f64 = 0.0;
        self.each_run(|_, values| peak = values.iter().fold(peak, |peak, value| peak.max(value.abs())));
        peak
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = XxHash64::default();
        self.each_run(|_, values| hasher.write(bytemuck::cast_slice(values)));
        hasher.finish()
    }
}
