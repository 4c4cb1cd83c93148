//! Sixteen variants' single-precision numbers, with ordinary operators.
//!
//! A chain's draws depend on how its variants are grouped, so the width is the same on every processor, unlike that
//! of `numeric::lanes`. Use these inside `vectorized!`.

use std::array::from_fn;
use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, Sub};

pub const WIDTH: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Floats(pub [f32; WIDTH]);

// SAFETY: sixteen floats fill the 64 bytes, and any bits are floats.
unsafe impl bytemuck::Zeroable for Floats {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Floats {}

impl From<f32> for Floats {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self([value; WIDTH])
    }
}

macro_rules! operator {
    ($trait:ident::$method:ident) => {
        impl<T: Into<Self>> $trait<T> for Floats {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                let other = other.into();
                Self::from_fn(
                    #[inline(always)]
                    |lane| self[lane].$method(other[lane]),
                )
            }
        }
    };
}

operator!(Add::add);
operator!(Sub::sub);
operator!(Mul::mul);
operator!(Div::div);

impl AddAssign for Floats {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Index<usize> for Floats {
    type Output = f32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f32 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Floats {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut f32 {
        &mut self.0[lane]
    }
}

/// Powers of 2 are held between these, so that sums of them neither overflow nor become slow subnormal numbers.
const POWERS: [f32; 2] = [-60.0, 90.0];

impl Floats {
    pub const ZERO: Self = Self([0.0; WIDTH]);
    pub const ONE: Self = Self([1.0; WIDTH]);

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f32) -> Self {
        let mut floats = Self::ZERO;
        for lane in 0..WIDTH {
            floats[lane] = value(lane);
        }
        floats
    }

    /// The first [`WIDTH`] of `values`.
    #[inline(always)]
    pub fn load(values: &[f32]) -> Self {
        Self(*values.first_chunk().expect("a whole chunk"))
    }

    /// `self * factor + term`.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Into<Self>, term: impl Into<Self>) -> Self {
        let (factor, term) = (factor.into(), term.into());
        Self::from_fn(
            #[inline(always)]
            |lane| self[lane].mul_add(factor[lane], term[lane]),
        )
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| self[lane].sqrt(),
        )
    }

    /// `other` where `self` is NaN.
    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::from_fn(
            #[inline(always)]
            |lane| if self[lane] > other[lane] { self[lane] } else { other[lane] },
        )
    }

    #[inline(always)]
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::from_fn(
            #[inline(always)]
            |lane| if self[lane] < other[lane] { self[lane] } else { other[lane] },
        )
    }

    /// 2 to the power, within [`POWERS`], to a relative 1e-5.
    #[inline(always)]
    pub fn exp2(self) -> Self {
        /// Adding this leaves the nearest integer in the low bits.
        const ROUNDER: f32 = 12_582_912.0;
        let power = self.max(POWERS[0]).min(POWERS[1]);
        let rounded = power + ROUNDER;
        let rest = power - (rounded - ROUNDER);
        // A Chebyshev fit from -1/2 to 1/2.
        let value = rest.mul_add(0.009_666_368, 0.055_921_976).mul_add(rest, 0.240_223_5);
        let value = value.mul_add(rest, 0.693_121).mul_add(rest, 1.0);
        Self::from_fn(
            #[inline(always)]
            |lane| f32::from_bits(value[lane].to_bits().wrapping_add(rounded[lane].to_bits() << 23)),
        )
    }

    /// Of positive numbers, to 1e-6.
    #[inline(always)]
    pub fn log2(self) -> Self {
        const LEAST_MANTISSA: u32 = std::f32::consts::FRAC_1_SQRT_2.to_bits();
        let (mut exponent, mut mantissa) = (Self::ZERO, Self::ZERO);
        for lane in 0..WIDTH {
            let bits = self[lane].to_bits().wrapping_sub(LEAST_MANTISSA);
            exponent[lane] = (bits as i32 >> 23) as f32;
            mantissa[lane] = f32::from_bits((bits & ((1 << 23) - 1)) + LEAST_MANTISSA);
        }
        let ratio = (mantissa - 1.0) / (mantissa + 1.0);
        let square = ratio * ratio;
        let atanh = square.mul_add(1.0 / 7.0, 0.2).mul_add(square, 1.0 / 3.0).mul_add(square, 1.0) * ratio;
        atanh.mul_add(2.0 * std::f32::consts::LOG2_E, exponent)
    }

    /// A bit for each lane that is above `other`.
    #[inline(always)]
    pub fn above(self, other: Self) -> u16 {
        let mut bits = 0;
        // The compiler would gather the bits one at a time.
        #[cfg(target_arch = "x86_64")]
        for (quarter, (own, other)) in self.0.as_chunks::<4>().0.iter().zip(other.0.as_chunks::<4>().0).enumerate() {
            use std::arch::x86_64::{_mm_cmpgt_ps, _mm_loadu_ps, _mm_movemask_ps};
            // SAFETY: SSE is part of x86-64, and each load is of a whole array.
            let found =
                unsafe { _mm_movemask_ps(_mm_cmpgt_ps(_mm_loadu_ps(own.as_ptr()), _mm_loadu_ps(other.as_ptr()))) };
            bits |= (found as u16) << (4 * quarter);
        }
        #[cfg(not(target_arch = "x86_64"))]
        for lane in 0..WIDTH {
            bits |= u16::from(self[lane] > other[lane]) << lane;
        }
        bits
    }

    /// `value` in the lanes whose bit is set.
    #[inline(always)]
    pub fn replace(self, lanes: u16, value: f32) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| if u32::from(lanes) & (1 << lane) != 0 { value } else { self[lane] },
        )
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.reduce(|a, b| a + b)
    }

    #[inline(always)]
    pub fn largest(self) -> f32 {
        self.reduce(|a, b| if a > b { a } else { b })
    }

    #[inline(always)]
    fn reduce(self, combine: impl Fn(f32, f32) -> f32) -> f32 {
        let halves: [f32; 8] = from_fn(|lane| combine(self[lane], self[lane + 8]));
        let quarters: [f32; 4] = from_fn(|lane| combine(halves[lane], halves[lane + 4]));
        combine(combine(quarters[0], quarters[2]), combine(quarters[1], quarters[3]))
    }

    /// Uniform numbers above 0 and below 1, by hashing the counts from `first` (Wellons's lowbias32).
    #[inline(always)]
    pub fn uniform(first: u32) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| {
                let mut x = first.wrapping_add(lane as u32);
                x = (x ^ (x >> 16)).wrapping_mul(0x7feb_352d);
                x = (x ^ (x >> 15)).wrapping_mul(0x846c_a68b);
                ((x >> 8) | 1) as i32 as f32 / (1 << 24) as f32
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(2000))]

        #[test]
        fn powers_and_logarithms_match_the_standard_library(power in -60.0..90.0f32) {
            prop_assert!((Floats::from(power).exp2()[3] / power.exp2() - 1.0).abs() < 1e-5);
            prop_assert!((Floats::from(power.exp2()).log2()[3] - power).abs() < 1e-6 * power.abs().max(1.0));
        }
    }
}
