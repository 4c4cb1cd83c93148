//! `exp` and `ln` without branches or tables, so that loops over them vectorise.
//!
//! They are accurate to two ulps and give the same bits in every lane. Outside `vectorized!` they
//! are slower than the standard library's.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// ln 2 in two parts; the first times any exponent is exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
/// Adding this leaves the nearest integer in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
const TWO_52: f64 = 4_503_599_627_370_496.0;

/// Estrin's rule, the lowest power first. Horner's would make each step wait for the one before.
#[inline(always)]
fn cubic(x: f64, [a, b, c, d]: [f64; 4]) -> f64 {
    (x * x).mul_add(x.mul_add(d, c), x.mul_add(b, a))
}

/// e^x. Below -708 it is 0, so that slow subnormal numbers never arise.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // A Chebyshev fit of 2 (e^r - 1 - r) / r² for |r| up to ln(2) / 2.
    const LOW: [f64; 4] = [1.0000000000000002, 0.33333333333333337, 0.08333333333324826, 0.016666666666660123];
    const MIDDLE: [f64; 4] =
        [0.0027777777834427433, 0.00039682539726107235, 4.960304259190875e-5, 5.511453691999413e-6];
    const HIGH: [f64; 2] = [5.524017689081949e-7, 5.020077099102064e-8];
    let bounded = x.clamp(-708.0, 710.0);
    let shifted = bounded.mul_add(LOG2_E, ROUNDER);
    let exponent = shifted - ROUNDER;
    let rest = exponent.mul_add(-LN_2_LOW, exponent.mul_add(-LN_2_HIGH, bounded));
    // The series is doubled and the power of two halved, because 2^1024 is not a double.
    let half_power = f64::from_bits(shifted.to_bits().wrapping_add(1022) << 52);
    let (square, fourth) = (rest * rest, (rest * rest) * (rest * rest));
    let series = fourth.mul_add(fourth.mul_add(rest.mul_add(HIGH[1], HIGH[0]), cubic(rest, MIDDLE)), cubic(rest, LOW));
    let value = square.mul_add(series, rest.mul_add(2.0, 2.0)) * half_power;
    if x < -708.0 { 0.0 } else { value }
}

/// The natural logarithm.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let subnormal = x < f64::MIN_POSITIVE;
    let value = ln_scaled(if subnormal { x * TWO_52 } else { x }, if subnormal { 52.0 } else { 0.0 });
    let special = if x == 0.0 {
        f64::NEG_INFINITY
    } else if x < 0.0 {
        f64::NAN
    } else {
        x
    };
    if (x > 0.0) & (x < f64::INFINITY) { value } else { special }
}

/// As [`ln`], in fewer steps, for a number that is known to be positive, finite and not subnormal.
#[inline(always)]
pub fn ln_of_normal(x: f64) -> f64 {
    ln_scaled(x, 0.0)
}

/// ln(normal / 2^doublings).
#[inline(always)]
fn ln_scaled(normal: f64, doublings: f64) -> f64 {
    // A Chebyshev fit of (2 atanh(s) / s - 2) / s², as a polynomial in s².
    const LOW: [f64; 4] = [0.666666666666667, 0.39999999999899444, 0.2857142862600327, 0.22222211130259878];
    const HIGH: [f64; 3] = [0.18182889455674947, 0.15331710618210773, 0.14616585424888623];
    // normal = 2^exponent (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    let bits = normal.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits((bits >> 52) | TWO_52.to_bits()) - (TWO_52 + 1023.0 + doublings);
    let f = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let s = f / (2.0 + f);
    let (z, fourth) = (s * s, (s * s) * (s * s));
    let high = fourth.mul_add(HIGH[2], z.mul_add(HIGH[1], HIGH[0]));
    let series = z * (fourth * fourth).mul_add(high, cubic(z, LOW));
    exponent.mul_add(LN_2_HIGH, f + s.mul_add(series - f, exponent * LN_2_LOW))
}

/// ln(1 + x), accurate for small x.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    let lost = (x - (sum - 1.0)) / sum;
    ln(sum) + if lost.abs() < 1.0 { lost } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn close(got: f64, want: f64) -> bool {
        got == want || (got - want).abs() <= 2.0 * f64::EPSILON * want.abs()
    }

    proptest! {
        #![proptest_config(crate::seeded_cases!(20_000))]

        #[test]
        fn they_match_the_standard_library(x in -708.0..709.7f64, small in -0.9..2.0f64) {
            prop_assert!(close(exp(x), x.exp()) && close(exp(small), small.exp()));
            prop_assert!(close(ln(x.exp()), x.exp().ln()) && close(ln(1.0 + small), (1.0 + small).ln()));
            prop_assert!(close(ln_1p(x.exp()), x.exp().ln_1p()) && close(ln_1p(small), small.ln_1p()));
        }
    }

    #[test]
    fn special_values() {
        let inf = f64::INFINITY;
        assert_eq!([-inf, -800.0, 0.0, 710.0, inf].map(exp), [0.0, 0.0, 1.0, inf, inf]);
        assert_eq!([0.0, 1.0, inf].map(ln), [-inf, 0.0, inf]);
        assert_eq!([-1.0, 0.0, inf].map(ln_1p), [-inf, 0.0, inf]);
        assert!(close(ln(5e-324), 5e-324f64.ln()));
        assert!(exp(f64::NAN).is_nan() && ln(f64::NAN).is_nan() && ln(-1.0).is_nan());
    }
}
