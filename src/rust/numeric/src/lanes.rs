//! One SIMD register of doubles with ordinary operators, for kernels that give each lane a problem of its own.
//!
//! The compiler vectorises such kernels poorly by itself, because their inner loops are short or
//! carry a dependency. Make them generic over [`Simd`] and `#[inline(always)]`, and enter them
//! through [`with_lanes!`](crate::with_lanes).

use crate::simd;
pub use pulp::Simd;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

/// Evaluates `body` with `simd` bound to the processor's best instruction set, and that set enabled.
#[macro_export]
macro_rules! with_lanes {
    (|$simd:ident| $body:expr) => {
        match $crate::simd::arch() {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::pulp::Arch::V4($simd) => $crate::with_lanes!($simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::pulp::Arch::V3($simd) => $crate::with_lanes!($simd => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::pulp::Arch::Neon($simd) => $crate::with_lanes!($simd => $body),
            _ => {
                let $simd = $crate::simd::pulp::Scalar::new();
                $body
            }
        }
    };
    // Enables a known instruction set again, as is needed in a closure or in a function that is not inlined.
    ($simd:expr => $body:expr) => {
        $crate::lanes::enable(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}

/// Call it by `with_lanes!`. Without the `FnOnce` bound, a closure would be reached through a shim that
/// is not inlined, and every instruction in it would become a function call.
#[inline(always)]
pub fn enable<S: Simd, T>(simd: S, kernel: impl FnOnce() -> T) -> T {
    simd.vectorize(kernel)
}

#[derive(Clone, Copy, Debug)]
pub struct Lanes<S: Simd> {
    simd: S,
    value: S::f64s,
}

/// Lanes, or a number that stands in every lane.
pub trait Operand<S: Simd>: Copy {
    fn register(self, simd: S) -> S::f64s;
}

impl<S: Simd> Operand<S> for f64 {
    #[inline(always)]
    fn register(self, simd: S) -> S::f64s {
        simd.splat_f64s(self)
    }
}

impl<S: Simd> Operand<S> for Lanes<S> {
    #[inline(always)]
    fn register(self, _: S) -> S::f64s {
        self.value
    }
}

macro_rules! operator {
    ($trait:ident::$method:ident, $instruction:ident $(, $assign_trait:ident::$assign:ident)?) => {
        impl<S: Simd, T: Operand<S>> $trait<T> for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.with(self.simd.$instruction(self.value, other.register(self.simd)))
            }
        }

        $(impl<S: Simd, T: Operand<S>> $assign_trait<T> for Lanes<S> {
            #[inline(always)]
            fn $assign(&mut self, other: T) {
                *self = self.$method(other);
            }
        })?
    };
}

operator!(Add::add, add_f64s, AddAssign::add_assign);
operator!(Sub::sub, sub_f64s, SubAssign::sub_assign);
operator!(Mul::mul, mul_f64s, MulAssign::mul_assign);
operator!(Div::div, div_f64s);

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        // pulp's own negation is not always inlined.
        self * -1.0
    }
}

impl<S: Simd> Lanes<S> {
    pub const WIDTH: usize = S::F64_LANES;

    /// [`Self::WIDTH`], for where the instruction set's type has no name.
    #[inline(always)]
    pub fn width(_: S) -> usize {
        Self::WIDTH
    }

    #[inline(always)]
    fn with(self, value: S::f64s) -> Self {
        Self { simd: self.simd, value }
    }

    #[inline(always)]
    pub fn simd(self) -> S {
        self.simd
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self { simd, value: simd.splat_f64s(value) }
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, 0.0)
    }

    /// The first [`Self::WIDTH`] of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[f64]) -> Self {
        Self { simd, value: bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..Self::WIDTH])) }
    }

    #[inline(always)]
    pub fn from_fn(simd: S, value: impl Fn(usize) -> f64) -> Self {
        let mut lanes = Self::zero(simd);
        for (lane, entry) in lanes.as_mut_slice().iter_mut().enumerate() {
            *entry = value(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[f64] {
        bytemuck::cast_slice(std::slice::from_ref(&self.value))
    }

    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(std::slice::from_mut(&mut self.value))
    }

    /// `self * factor + term`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Operand<S>, term: impl Operand<S>) -> Self {
        self.with(self.simd.mul_add_e_f64s(self.value, factor.register(self.simd), term.register(self.simd)))
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        Self::splat(self.simd, 1.0) / self
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.with(self.simd.sqrt_f64s(self.value))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.with(self.simd.abs_f64s(self.value))
    }

    /// What a NaN gives depends on the processor, here and in [`Self::min`].
    #[inline(always)]
    pub fn max(self, other: impl Operand<S>) -> Self {
        self.with(self.simd.max_f64s(self.value, other.register(self.simd)))
    }

    #[inline(always)]
    pub fn min(self, other: impl Operand<S>) -> Self {
        self.with(self.simd.min_f64s(self.value, other.register(self.simd)))
    }

    /// `then` in the lanes that are below `bound`, and `otherwise` in the rest.
    #[inline(always)]
    pub fn if_below(self, bound: impl Operand<S>, then: impl Operand<S>, otherwise: impl Operand<S>) -> Self {
        let simd = self.simd;
        let below = simd.less_than_f64s(self.value, bound.register(simd));
        self.with(simd.select_f64s(below, then.register(simd), otherwise.register(simd)))
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.simd.reduce_sum_f64s(self.value)
    }

    #[inline(always)]
    pub fn largest(self) -> f64 {
        self.simd.reduce_max_f64s(self.value)
    }

    #[inline(always)]
    pub fn exp(mut self) -> Self {
        for x in self.as_mut_slice() {
            *x = if S::F64_LANES == 1 { x.exp() } else { simd::exp(*x) };
        }
        self
    }

    #[inline(always)]
    pub fn ln(mut self) -> Self {
        for x in self.as_mut_slice() {
            *x = if S::F64_LANES == 1 { x.ln() } else { simd::ln(*x) };
        }
        self
    }

    /// The standard normal probability above `|self|`, to a relative 1e-12 however small it is.
    #[inline(always)]
    pub fn normal_tail(self) -> Self {
        self.scaled_normal_tail() * (self * self * -0.5).exp()
    }

    /// [`Self::normal_tail`] times `exp(self² / 2)`, for `|self|` up to 40.
    #[inline(always)]
    pub fn scaled_normal_tail(self) -> Self {
        // A Chebyshev fit of tail · exp(z²/2) / t as a polynomial in 2t − 1, where t = 5 / (5 + z) and z ≤ 40.
        const TERMS: [[f64; 2]; 10] = [
            [2.600795304600172e-09, -9.64659698843452e-09],
            [-1.219460261438886e-08, 8.352464099963162e-08],
            [7.244621126813035e-08, -5.528162407769296e-07],
            [-7.997424787649808e-07, 3.3363856908511363e-06],
            [9.953997462925256e-06, -1.1875370109893002e-05],
            [-0.00010898015859828968, -0.00015957380686118023],
            [0.0005986754028898132, 0.004159013349049636],
            [0.01382372773752051, 0.03300407323483629],
            [0.06270663133439248, 0.09906112319397578],
            [0.13307650057800996, 0.15383860995001267],
        ];
        let t = Self::splat(self.simd, 5.0) / (self.abs() + 5.0);
        let u = t.mul_add(2.0, -1.0);
        let square = u * u;
        let (mut odd, mut even) = (Self::splat(self.simd, TERMS[0][0]), Self::splat(self.simd, TERMS[0][1]));
        for &[a, b] in &TERMS[1..] {
            (odd, even) = (odd.mul_add(square, a), even.mul_add(square, b));
        }
        odd.mul_add(u, even) * t
    }
}

/// The lanes from `start`, with `filler` past the end.
#[inline(always)]
pub fn load_padded<S: Simd>(simd: S, values: &[f64], start: usize, filler: f64) -> Lanes<S> {
    if start + Lanes::<S>::WIDTH <= values.len() {
        return Lanes::load(simd, &values[start..]);
    }
    Lanes::from_fn(simd, |lane| values.get(start + lane).copied().unwrap_or(filler))
}

/// Stores as many lanes as fit.
#[inline(always)]
pub fn store<S: Simd>(lanes: Lanes<S>, values: &mut [f64], start: usize) {
    if let Some(whole) = values.get_mut(start..start + Lanes::<S>::WIDTH) {
        whole.copy_from_slice(lanes.as_slice());
    } else {
        values[start..].iter_mut().zip(lanes.as_slice()).for_each(|(slot, lane)| *slot = *lane);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases!(5000))]

        #[test]
        fn the_normal_tail_is_relatively_accurate(z in -37.0..37.0f64) {
            let want = 0.5 * libm::erfc(z.abs() * std::f64::consts::FRAC_1_SQRT_2);
            let got = with_lanes!(|simd| Lanes::splat(simd, z).normal_tail().largest());
            prop_assert!((got / want - 1.0).abs() < 1e-12);
        }

        #[test]
        fn each_lane_follows_plain_arithmetic(x in prop::array::uniform8(0.1..9.0f64)) {
            let got = with_lanes!(|simd| {
                let lanes = Lanes::load(simd, &x);
                lanes.if_below(4.0, lanes.ln() - lanes.sqrt(), (-lanes).exp().mul_add(2.0, lanes.recip())).as_slice().to_vec()
            });
            for (got, x) in got.into_iter().zip(x) {
                let want = if x < 4.0 { x.ln() - x.sqrt() } else { 2.0 * (-x).exp() + 1.0 / x };
                prop_assert!((got - want).abs() < 1e-14);
            }
        }
    }
}
