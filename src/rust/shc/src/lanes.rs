//! Sixteen numbers handled as one, which the compiler turns into SIMD instructions.
//!
//! The width is the same on every processor and no multiply-add is fused, so every instruction
//! set gives the same bits. A last-bit difference could flip a close merge and change a draw.
//! That, and single precision, is why these are not `numeric::lanes`.

use std::ops::{Add, Div, Index, IndexMut, Mul, Sub};

use ndarray::NdFloat;

pub const LANES: usize = 16;

/// `f32` for null draws, `f64` for observed data.
pub trait Real: NdFloat + Default + Into<f64> {
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Lanes<T>(pub [T; LANES]);

impl<T: Copy + Default> Lanes<T> {
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut f: impl FnMut(usize) -> T) -> Self {
        keep_outer_loops_scalar();
        let mut out = Self::splat(T::default());
        for lane in 0..LANES {
            out[lane] = f(lane);
        }
        out
    }

    #[inline(always)]
    pub fn map<U: Copy + Default>(self, f: impl Fn(T) -> U) -> Lanes<U> {
        Lanes::from_fn(
            #[inline(always)]
            |lane| f(self[lane]),
        )
    }

    #[inline(always)]
    pub fn zip<U: Copy, V: Copy + Default>(self, other: Lanes<U>, f: impl Fn(T, U) -> V) -> Lanes<V> {
        Lanes::from_fn(
            #[inline(always)]
            |lane| f(self[lane], other[lane]),
        )
    }
}

impl<T: Real> Lanes<T> {
    #[inline(always)]
    pub fn sum(self) -> T {
        // Otherwise the compiler narrows the loop that made the terms to the width of the last step.
        let terms = std::hint::black_box(self);
        let fold = |i| (terms[i] + terms[i + 8]) + (terms[i + 4] + terms[i + 12]);
        (fold(0) + fold(2)) + (fold(1) + fold(3))
    }
}

#[inline(always)]
pub fn flat_mut(values: &mut [Lanes<f32>]) -> &mut [f32] {
    // SAFETY: sixteen of these fill the 64 bytes of a `Lanes`, with no padding.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), values.len() * LANES) }
}

impl<T> Index<usize> for Lanes<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, lane: usize) -> &T {
        &self.0[lane]
    }
}

impl<T> IndexMut<usize> for Lanes<T> {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut T {
        &mut self.0[lane]
    }
}

macro_rules! lanewise {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Real> $operator for Lanes<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, T::$method)
            }
        }

        impl<T: Real> $operator<T> for Lanes<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.zip(Self::splat(other), T::$method)
            }
        }
    )*};
}

lanewise!(Add add, Sub sub, Mul mul, Div div);

/// The greater of two numbers, or `b` if either is NaN: one instruction, unlike `max`.
#[inline(always)]
pub fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// The lesser of two numbers, or `b` if either is NaN.
#[inline(always)]
pub fn lesser<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

/// Emits nothing, but stops the compiler from vectorising any loop around it. It would otherwise
/// run such a loop several `Lanes` at a time by gathers and scatters, ten times slower.
#[inline(always)]
fn keep_outer_loops_scalar() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

/// Four perfect shuffles of a block's entries transpose it.
#[inline(always)]
pub fn transpose<T: Real>(block: &mut [Lanes<T>; LANES]) {
    let mut other = [Lanes::default(); LANES];
    for _ in 0..2 {
        shuffle(block, &mut other);
        shuffle(&other, block);
    }
}

#[inline(always)]
fn shuffle<T: Real>(from: &[Lanes<T>; LANES], to: &mut [Lanes<T>; LANES]) {
    const HALF: usize = LANES / 2;
    for row in 0..HALF {
        let halves = [from[row], from[row + HALF]];
        to[2 * row] = Lanes::from_fn(|lane| halves[lane % 2][lane / 2]);
        to[2 * row + 1] = Lanes::from_fn(|lane| halves[lane % 2][HALF + lane / 2]);
    }
    // The compiler would fuse the rounds into 256 scalar moves.
    std::hint::black_box(to);
}
