//! Seeded random numbers, drawn exactly as `numpy.random.default_rng` draws them.

use std::sync::LazyLock;

use rand_pcg::Pcg64;
use rand_pcg::rand_core::Rng;

/// Where the ziggurat's tail starts, and the area of each of its 256 layers (Marsaglia and Tsang).
const TAIL_START: f64 = 3.654_152_885_361_009;
const LAYER_AREA: f64 = 0.004_928_673_233_974_658;

static LAYER_WIDTHS: LazyLock<[f64; 256]> = LazyLock::new(|| {
    let mut widths = [TAIL_START; 256];
    for layer in (1..255).rev() {
        let wider = widths[layer + 1];
        widths[layer] = (-2.0 * (LAYER_AREA / wider + density(wider)).ln()).sqrt();
    }
    widths[0] = LAYER_AREA / density(TAIL_START);
    widths
});

fn density(x: f64) -> f64 {
    (-0.5 * x * x).exp()
}

pub struct Random(Pcg64);

impl Random {
    pub fn new(seed: u64) -> Self {
        let (state, stream) = seed_sequence(seed);
        Self(Pcg64::new(state, stream))
    }

    /// Uniform on [0, 1).
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform on `0..count`.
    pub fn below(&mut self, count: usize) -> usize {
        (self.uniform() * count as f64) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// Standard normal.
    #[inline]
    pub fn normal(&mut self) -> f64 {
        let widths = &*LAYER_WIDTHS;
        loop {
            let draw = self.0.next_u64();
            // A branch on the sign would be mispredicted half of the time.
            let signed = |value: f64, bit: u32| f64::from_bits(value.to_bits() ^ draw >> bit << 63);
            let layer = (draw & 0xff) as usize;
            let z = (draw >> 9 & ((1 << 52) - 1)) as f64 / (1u64 << 52) as f64 * widths[layer];
            let inner_edge = match layer {
                0 => TAIL_START,
                1 => 0.0,
                _ => widths[layer - 1],
            };
            if z < inner_edge {
                return signed(z, 8);
            }
            if layer == 0 {
                return signed(self.tail(), 17);
            }
            let floor = density(widths[layer]);
            if floor + self.uniform() * (density(inner_edge) - floor) < density(z) {
                return signed(z, 8);
            }
        }
    }

    fn tail(&mut self) -> f64 {
        loop {
            let beyond = -(-self.uniform()).ln_1p() / TAIL_START;
            let height = -(-self.uniform()).ln_1p();
            if 2.0 * height > beyond * beyond {
                return TAIL_START + beyond;
            }
        }
    }
}

/// numpy's `SeedSequence`: spreads a seed over the generator's state and stream.
fn seed_sequence(seed: u64) -> (u128, u128) {
    let hasher = |mut constant: u32, factor: u32| {
        move |value: u32| {
            let value = value ^ constant;
            constant = constant.wrapping_mul(factor);
            let value = value.wrapping_mul(constant);
            value ^ value >> 16
        }
    };
    let mut hash = hasher(0x43b0_d7e5, 0x931e_8875);
    let mut pool = [seed as u32, (seed >> 32) as u32, 0, 0].map(&mut hash);
    for source in 0..4 {
        for other in (0..4).filter(|&other| other != source) {
            let hashed = hash(pool[source]).wrapping_mul(0x4973_f715);
            let mixed = pool[other].wrapping_mul(0xca01_f9dd).wrapping_sub(hashed);
            pool[other] = mixed ^ mixed >> 16;
        }
    }
    let mut hash = hasher(0x8b51_f9dd, 0x58f3_8ded);
    let mut draw = || {
        let [a, b, c, d] = pool.map(&mut hash).map(u128::from);
        (b << 32 | a) << 64 | d << 32 | c
    };
    (draw(), draw())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seed_42_matches_numpy() {
        let expected = (0x9f1e2e6dcd540ab7d57873dc79fb94b6, 0x7d282a1b64d420b7336579714692d5ff);
        assert_eq!(seed_sequence(42), expected);
        let mut random = Random::new(42);
        for expected in [0.30471707975443135, -1.0399841062404955, 0.7504511958064572] {
            assert!((random.normal() - expected).abs() < 1e-13);
        }
    }
}
