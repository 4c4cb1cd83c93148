//! Elementary functions in single precision, free of branches so that they vectorise.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::lanes::greater;

#[inline(always)]
fn polynomial<const N: usize>(x: f32, highest_first: [f32; N]) -> f32 {
    let mut sum = highest_first[0];
    for coefficient in &highest_first[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

/// The logarithm of a non-negative number; zero gives about -88.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let shifted = x.to_bits() as i32 - FRAC_1_SQRT_2.to_bits() as i32;
    let mantissa = f32::from_bits((shifted & 0x007F_FFFF) as u32 + FRAC_1_SQRT_2.to_bits());
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    (shifted >> 23) as f32 * LN_2 + s * polynomial(s * s, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0])
}

/// A non-negative `x` to a positive power, for results below 1e38. Results below 1e-34 are
/// raised to that, which keeps slow subnormal numbers out of later sums.
#[inline(always)]
pub fn pow(x: f32, power: f32) -> f32 {
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let y = greater(power * ln(x), -80.0);
    let rounded = y * LOG2_E + ROUNDER;
    let rest = y - (rounded - ROUNDER) * LN_2;
    let series = polynomial(rest, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// The sine of an angle within a quarter turn of zero.
#[inline(always)]
pub fn sin(x: f32) -> f32 {
    x * polynomial(x * x, [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0])
}

/// The cosine of an angle within a quarter turn of zero.
#[inline(always)]
pub fn cos(x: f32) -> f32 {
    polynomial(x * x, [-1.0 / 3_628_800.0, 1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_within_a_few_parts_in_a_million() {
        for step in 1..2000 {
            let x = (step as f32 / 100.0 - 10.0).exp();
            assert!((ln(x) - x.ln()).abs() < 2e-6);
            assert!((pow(x, 2.5) / x.powf(2.5) - 1.0).abs() < 1e-5);
            let angle = (step as f32 / 2000.0 - 0.5) * std::f32::consts::PI;
            assert!((sin(angle) - angle.sin()).abs() < 1e-6 && (cos(angle) - angle.cos()).abs() < 1e-6);
        }
        assert!(pow(0.0, 0.5) < 1e-18);
    }
}
