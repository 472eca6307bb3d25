//! How much work goes into one submission.

/// In instructions: the fewest that the work can take, and the most that any prices could make it take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub least: f64,
    pub most: f64,
}

impl Cost {
    pub fn fixed(instructions: f64) -> Self {
        Self { least: instructions, most: instructions }
    }

    pub fn times(self, count: usize) -> Self {
        Self { least: self.least * count as f64, most: self.most * count as f64 }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { least: self.least + other.least, most: self.most + other.most }
    }
}

/// In seconds and instructions a second.
#[derive(Clone, Copy)]
struct Aims {
    /// Long enough to dwarf a launch, and short enough to cancel.
    usual: f64,
    /// If the prices were the worst there are. Windows resets a card after two seconds.
    longest: f64,
    /// Until it has been seen to be faster: an integrated GPU's, or one core's.
    first_rate: f64,
}

const HARDWARE: Aims = Aims { usual: 0.03, longest: 0.5, first_rate: 4e10 };
const SOFTWARE: Aims = Aims { usual: 0.4, longest: 10.0, first_rate: 1e9 };

#[derive(Clone, Copy)]
pub struct SubmissionSizer {
    aims: Aims,
    /// From the fewest instructions that submissions can have had, so the device is at least this fast.
    rate: f64,
}

impl SubmissionSizer {
    pub fn new(is_software: bool) -> Self {
        let aims = if is_software { SOFTWARE } else { HARDWARE };
        Self { aims, rate: aims.first_rate }
    }

    /// How many tasks of this cost fit into a submission that has `spent` already.
    pub fn room(&self, spent: Cost, each: Cost) -> usize {
        let by_least = (self.rate * self.aims.usual - spent.least) / each.least;
        by_least.min((self.rate * self.aims.longest - spent.most) / each.most) as usize
    }

    /// Learns from a submission that took `seconds` at most.
    pub fn observe(&mut self, cost: Cost, seconds: f64) {
        // A short submission is mostly its launch, so it cannot show that the device is slower than was thought.
        let slowed = self.rate * (self.aims.usual / seconds).clamp(1.0 / 16.0, 1.0);
        self.rate = slowed.max(cost.least / seconds).max(self.aims.first_rate / 64.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_change_in_the_prices_makes_a_submission_outlast_a_watchdog_and_calm_ones_still_fill_it() {
        let each = Cost { least: 1e4, most: 3e6 };
        for rate in [4e10, 3e13] {
            let mut sizer = SubmissionSizer::new(false);
            let mut submit = |instructions: f64| {
                let tasks = sizer.room(Cost::default(), each);
                let seconds = 1e-4 + tasks as f64 * instructions / rate;
                sizer.observe(each.times(tasks), seconds);
                seconds
            };
            let calm = (0..12).map(|_| submit(2.0 * each.least)).last().unwrap();
            assert!((1e-3..=HARDWARE.usual).contains(&calm), "{calm}");
            let wild: Vec<f64> = (0..6).map(|_| submit(each.most)).collect();
            assert!(wild[0] < 1.01 * HARDWARE.longest && wild[5] < 1.1 * HARDWARE.usual, "{wild:?}");
        }
    }
}
