//! A comparison as one whole number, by which the device's work and a large grid's calls are ordered.

/// From the top: the family, the lap, the place along a Z curve over the two operands' numbers, whether the left one
/// is the greater, and 32 bits for the caller. Any run of keys holds many pairs for few lines, and a pair's mirror
/// image comes next to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u128);

const SWAPPED: u32 = 32;
const CURVE: u32 = 33;
const LAP: u32 = 97;
const FAMILY: u32 = 120;
const MASKS: [u64; 6] = [
    0x0000_0000_ffff_ffff,
    0x0000_ffff_0000_ffff,
    0x00ff_00ff_00ff_00ff,
    0x0f0f_0f0f_0f0f_0f0f,
    0x3333_3333_3333_3333,
    0x5555_5555_5555_5555,
];

#[inline]
fn spread_out(number: u32) -> u64 {
    (1..6).fold(number.into(), |bits, step| (bits | bits << (32 >> step)) & MASKS[step])
}

#[inline]
fn gathered(bits: u64) -> u32 {
    (1..6).rev().fold(bits & MASKS[5], |bits, step| (bits | bits >> (32 >> step)) & MASKS[step - 1]) as u32
}

impl Key {
    /// A timed call may repeat a combo, and the repeat must cost as much: `lap` counts those before it.
    #[inline]
    pub fn new(family: u8, lap: u32, [left, right]: [u32; 2], tag: u32) -> Self {
        let curve = spread_out(left.min(right)) << 1 | spread_out(left.max(right));
        let top = u128::from(family) << FAMILY | u128::from(lap) << LAP;
        Self(top | u128::from(curve) << CURVE | u128::from(left > right) << SWAPPED | u128::from(tag))
    }

    pub fn family(self) -> usize {
        (self.0 >> FAMILY) as usize
    }

    pub fn lap(self) -> u32 {
        (self.0 >> LAP) as u32 & ((1 << (FAMILY - LAP)) - 1)
    }

    #[inline]
    pub fn sides(self) -> [u32; 2] {
        let curve = (self.0 >> CURVE) as u64;
        let [lesser, greater] = [gathered(curve >> 1), gathered(curve)];
        if self.0 >> SWAPPED & 1 == 1 { [greater, lesser] } else { [lesser, greater] }
    }

    pub fn tag(self) -> u32 {
        self.0 as u32
    }

    pub fn tagged(self, tag: u32) -> Self {
        Self(self.0 >> SWAPPED << SWAPPED | u128::from(tag))
    }

    pub fn compares_as(self, other: Self) -> bool {
        self.0 >> SWAPPED == other.0 >> SWAPPED
    }

    pub fn mirrors(self, other: Self) -> bool {
        (self.0 ^ other.0) >> SWAPPED == 1
    }

    /// Where to halve sorted keys: at the edge of the largest square of the grid that they span, if that leaves
    /// neither part tiny. There must be two.
    pub fn halfway(keys: &[Self]) -> usize {
        let (start, end) = (keys.len() / 4, keys.len() - keys.len() / 4);
        let leap = (keys[start].0 ^ keys[end - 1].0).checked_ilog2().filter(|&leap| leap >= CURVE);
        leap.map_or(keys.len() / 2, |leap| keys.partition_point(|key| key.0 >> leap <= keys[start].0 >> leap))
    }

    /// Cuts sorted keys into runs of at most this many, each as near to a square as it can be.
    pub fn squares(mut keys: &[Self], most: usize) -> impl Iterator<Item = &[Self]> {
        std::iter::from_fn(move || {
            let size = match keys.get(most) {
                None => keys.len(),
                Some(next) => {
                    let leap = (keys[most / 2].0 ^ next.0).checked_ilog2().filter(|&leap| leap >= CURVE);
                    leap.map_or(most, |leap| keys.partition_point(|key| key.0 >> leap < next.0 >> leap))
                }
            };
            keys.split_off(..size).filter(|run| !run.is_empty())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_gives_back_what_it_was_made_of() {
        for sides in [[0, 0], [5, 4_000_000_000], [u32::MAX, 77]] {
            let key = Key::new(31, 1 << 20, sides, 9);
            assert_eq!((key.family(), key.lap(), key.sides(), key.tag()), (31, 1 << 20, sides, 9));
            assert_eq!(key.mirrors(Key::new(31, 1 << 20, [sides[1], sides[0]], 3)), sides[0] != sides[1]);
        }
    }
}
