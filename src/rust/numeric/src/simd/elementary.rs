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

/// Horner's rule, the highest power first.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut value = coefficients[0];
    for &coefficient in &coefficients[1..] {
        value = value.mul_add(x, coefficient);
    }
    value
}

/// e^x. Below -708 it is 0, so that slow subnormal numbers never arise.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const TAYLOR: [f64; 13] = {
        let mut terms = [2.0; 13];
        let mut power = 1;
        while power < 13 {
            terms[12 - power] = terms[13 - power] / power as f64;
            power += 1;
        }
        terms
    };
    let bounded = x.clamp(-708.0, 710.0);
    let shifted = bounded.mul_add(LOG2_E, ROUNDER);
    let exponent = shifted - ROUNDER;
    let rest = exponent.mul_add(-LN_2_LOW, exponent.mul_add(-LN_2_HIGH, bounded));
    // The series is doubled and the power of two halved, because 2^1024 is not a double.
    let half_power = f64::from_bits(shifted.to_bits().wrapping_add(1022) << 52);
    let value = polynomial(rest, TAYLOR) * half_power;
    if x < -708.0 { 0.0 } else { value }
}

/// The natural logarithm.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const ATANH: [f64; 10] = {
        let mut terms = [0.0; 10];
        let mut i = 0;
        while i < 10 {
            terms[i] = 2.0 / (21 - 2 * i) as f64;
            i += 1;
        }
        terms
    };
    const TWO_52: f64 = 4_503_599_627_370_496.0;
    let subnormal = x < f64::MIN_POSITIVE;
    let normal = if subnormal { x * TWO_52 } else { x };
    // x = 2^exponent (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    let bits = normal.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let bias = if subnormal { TWO_52 + 1075.0 } else { TWO_52 + 1023.0 };
    let exponent = f64::from_bits((bits >> 52) | TWO_52.to_bits()) - bias;
    let f = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let s = f / (2.0 + f);
    let series = s * s * polynomial(s * s, ATANH);
    let value = exponent.mul_add(LN_2_HIGH, f + s.mul_add(series - f, exponent * LN_2_LOW));
    let special = if x == 0.0 {
        f64::NEG_INFINITY
    } else if x < 0.0 {
        f64::NAN
    } else {
        x
    };
    if (x > 0.0) & (x < f64::INFINITY) { value } else { special }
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
