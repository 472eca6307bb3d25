//! The bound against rational arithmetic, on a model of every fp32 that WGSL allows.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{FromPrimitive, ToPrimitive, Zero};

use super::*;
use crate::engine::tests::scenarios::{STYLES, closes, planted};
use crate::market::random::Random;
use crate::plan::STRIP;
use crate::statistics::extent;
use crate::strategy::{Average, Gap, Window};

#[derive(Clone, Copy, Debug)]
enum Rounding {
    Nearest,
    Up,
    Down,
}

impl Rounding {
    /// Rounds the exact sum of two doubles to fp32, flushing subnormals. A product of two fp32s is an exact double.
    fn sum(self, a: f64, b: f64) -> f64 {
        let sum = a + b;
        let lost = (a - (sum - (sum - a))) + (b - (sum - a));
        let nearest = sum as f32;
        let shortfall = (sum - f64::from(nearest)) + lost;
        flushed(match self {
            Self::Up if shortfall > 0.0 => nearest.next_up(),
            Self::Down if shortfall < 0.0 => nearest.next_down(),
            _ => nearest,
        })
    }

    /// Adds up the terms one by one, or in a random tree.
    fn total(self, mut terms: Vec<f64>, fused: bool, tree: bool, random: &mut Random) -> f64 {
        if !fused {
            terms.iter_mut().for_each(|term| *term = self.sum(*term, 0.0));
        }
        random.shuffle(&mut terms);
        while let [.., _, last] = terms[..] {
            terms.pop();
            let into = if tree { random.below(terms.len()) } else { terms.len() - 1 };
            terms[into] = self.sum(terms[into], last);
        }
        self.sum(terms[0], 0.0)
    }
}

fn flushed(value: f32) -> f64 {
    if value.is_subnormal() { 0.0 } else { value.into() }
}

/// A gap straight from its definition, as whole-number weights (newest first) over a common divisor.
struct ExactGap(Vec<(BigRational, Vec<i64>)>);

impl ExactGap {
    fn new(gap: Gap, left_multiple: f64) -> Self {
        let (mut terms, multiples) =
            (Vec::new(), [left_multiple, -1.0].map(|it| BigRational::from_float(it).unwrap()));
        for (multiple, stack) in multiples.iter().zip(gap.sides().map(|average| average.stack().unwrap())) {
            let outer = Window::Ramp(stack.outer);
            for (coefficient, inner) in stack.terms() {
                let inner_weights: Vec<i64> = (0..inner.length()).map(|age| inner.weight(age)).collect();
                let mut weights = vec![0; stack.outer + inner.length() - 1];
                for age in 0..stack.outer {
                    let factor = outer.weight(age);
                    weights[age..]
                        .iter_mut()
                        .zip(&inner_weights)
                        .for_each(|(sum, weight)| *sum += factor * weight);
                }
                let divisor: i64 = weights.iter().sum();
                terms.push((
                    multiple * BigRational::new((coefficient as i64).into(), divisor.into()),
                    weights,
                ));
            }
        }
        Self(terms)
    }

    /// `gap + band · close` at the last of these closes, which are whole numbers of 2^-128.
    fn margin(&self, closes: &[BigInt]) -> BigRational {
        let weighted = |weights: &[i64]| {
            weights.iter().zip(closes.iter().rev()).map(|(&weight, close)| close * weight).sum::<BigInt>()
        };
        let gap =
            self.0.iter().fold(BigRational::zero(), |sum, (scale, weights)| sum + scale * weighted(weights));
        (gap + BigRational::from_float(TIE_BAND).unwrap() * closes.last().unwrap()) / (BigInt::from(1) << 128)
    }
}

/// How the kernels work a gap out.
#[derive(Clone, Copy, Debug)]
enum Form {
    Collapsed,
    /// A row for each side, the left one times this.
    Rows(f64),
}

/// The largest true error over its bound, in a few strips of a series.
fn worst_share(gap: Gap, exact: &ExactGap, closes: &[f64], form: Form, random: &mut Random) -> f64 {
    let scale = scale(extent(closes.iter().copied()).1, PRICE_EXPONENT);
    let whole: Vec<BigInt> =
        closes.iter().map(|close| BigInt::from_f64(close * 2f64.powi(128)).unwrap()).collect();
    let difference = |bar: usize| flushed(((closes[bar] - closes[bar - 1]) * scale) as f32);
    let lines = match form {
        Form::Collapsed => vec![(1.0, gap.taps())],
        Form::Rows(multiple) => {
            vec![(multiple, Gap::offset(gap.left).taps()), (-1.0, Gap::offset(gap.right).taps())]
        }
    };
    // A row holds its line less the close, so a multiple of it has a share of the close too.
    let close_share = |bar: usize, rounding: Rounding| {
        rounding.sum(flushed((lines[0].0 - 1.0) as f32) * rounding.sum(closes[bar] * scale, 0.0), 0.0)
    };
    let mut worst = 0.0f64;
    for _ in 0..if gap.window() > 1000 { 2 } else { 12 } {
        let first = gap.window() + 4 + random.below(closes.len() - gap.window() - 4 - STRIP);
        let (band, band_error) = band(&closes[first..first + STRIP], scale);
        // Everything in the bound rounds down.
        let shares = (first..first + STRIP).map(|bar| close_share(bar, Rounding::Down).abs());
        let single = f64::from(single_term_factor(1.0)) * shares.fold(0.0, f64::max);
        let bound =
            lines.iter().fold(Rounding::Down.sum(flushed(band_error), single), |bound, (multiple, taps)| {
                let squares = (first - taps.len().next_multiple_of(4)..first + STRIP)
                    .map(|bar| difference(bar).powi(2));
                let norm = Rounding::Down.total(squares.collect(), false, false, random).sqrt()
                    * (1.0 - 8.0 * ROUNDING);
                let factor = f64::from(convolution_factor(taps, gap.tap_error(), multiple.abs() != 1.0));
                let own = Rounding::Down.sum(factor * flushed(norm as f32), 0.0);
                Rounding::Down.sum(bound, flushed(multiple.abs() as f32) * own)
            });
        for bar in (first..first + STRIP).step_by(if gap.window() > 1000 { 8 } else { 1 }) {
            let truth = exact.margin(&whole[..=bar]) * BigRational::from_float(scale).unwrap();
            let products = |taps: &[f64]| -> Vec<f64> {
                let weighed = taps.iter().zip(bar + 1 - taps.len()..);
                weighed.map(|(&tap, bar)| flushed(tap as f32) * difference(bar)).collect()
            };
            for rounding in [Rounding::Nearest, Rounding::Up, Rounding::Down] {
                for (fused, tree) in [(false, false), (true, false), (false, true), (true, true)] {
                    let mut terms = products(&lines[0].1);
                    if let Form::Rows(multiple) = form {
                        let [left, right] =
                            [terms, products(&lines[1].1)].map(|it| rounding.total(it, fused, tree, random));
                        let parts = vec![flushed(multiple as f32) * left, close_share(bar, rounding)];
                        terms = vec![rounding.total(parts, fused, false, random), -right];
                    }
                    terms.push(flushed(band));
                    let found = BigRational::from_float(rounding.total(terms, fused, tree, random)).unwrap();
                    worst = worst.max((found - &truth).to_f64().unwrap().abs() / bound);
                }
            }
        }
    }
    worst
}

#[test]
fn the_bound_covers_the_true_error_and_an_eighth_of_it_would_not() {
    let (random, mut worst) = (&mut Random::new(11), 0.0f64);
    let named = |name, length| Average::named(name).unwrap().with_length(length);
    let hull = |length| Gap { left: named("hma", length), right: named("hma3", length) };
    let crossing = Gap { left: named("sma", 3), right: named("wma", 50) };
    for gap in [hull(2), hull(6), hull(21), hull(200), hull(10_000), crossing] {
        let bars = gap.window() + 600;
        let mut all = STYLES.map(|style| closes(style, bars, random)).to_vec();
        all.push(planted(gap, 1, bars, random));
        for form in
            [Form::Collapsed, Form::Rows(1.0), Form::Rows(1.000_000_1), Form::Rows(0.3), Form::Rows(3.7)]
        {
            let exact = ExactGap::new(gap, if let Form::Rows(multiple) = form { multiple } else { 1.0 });
            for (case, closes) in all.iter().enumerate() {
                let share = worst_share(gap, &exact, closes, form, random);
                assert!(share < 1.0, "{gap:?}, {form:?}, case {case}: the error is {share} times its bound");
                worst = worst.max(share);
            }
        }
    }
    println!("the worst error is {worst} of its bound");
    assert!(worst > 1.0 / 8.0);
}

#[test]
fn the_model_rounds_each_way() {
    let (tiny, ulp) = (1e-30, f64::from(f32::EPSILON));
    assert_eq!(
        [Rounding::Up, Rounding::Nearest, Rounding::Down].map(|it| it.sum(1.0, tiny)),
        [1.0 + ulp, 1.0, 1.0]
    );
    assert_eq!(Rounding::Down.sum(1.0, -tiny), 1.0 - ulp / 2.0);
    assert_eq!(Rounding::Up.sum(1e-40, 0.0), 0.0);
}
