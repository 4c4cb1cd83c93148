//! Kernels over slices.

use super::{arch, exp, ln};
use crate::vectorized;
use pulp::{Simd, WithSimd};

/// Defines a reduction over two equally long slices, in four vector accumulators.
macro_rules! reduction {
    ($name:ident, $start:expr, |$simd:ident, $total:ident, $x:ident, $y:ident| $step:expr, $merge:ident, $reduce:ident) => {
        struct $name<'a>(&'a [f64], &'a [f64]);

        impl WithSimd for $name<'_> {
            type Output = f64;

            #[inline(always)]
            fn with_simd<S: Simd>(self, $simd: S) -> f64 {
                let ((x, x_rest), (y, y_rest)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
                let ((x_fours, x_ones), (y_fours, y_ones)) = (x.as_chunks::<4>(), y.as_chunks::<4>());
                let mut totals = [$simd.splat_f64s($start); 4];
                for (x, y) in x_fours.iter().zip(y_fours) {
                    for i in 0..4 {
                        let ($total, $x, $y) = (totals[i], x[i], y[i]);
                        totals[i] = $step;
                    }
                }
                let mut $total = $simd.$merge($simd.$merge(totals[0], totals[1]), $simd.$merge(totals[2], totals[3]));
                for (&$x, &$y) in x_ones.iter().zip(y_ones) {
                    $total = $step;
                }
                let (mut $total, $simd) = ($simd.$reduce($total), pulp::Scalar);
                for (&$x, &$y) in x_rest.iter().zip(y_rest) {
                    $total = $step;
                }
                $total
            }
        }
    };
}

reduction!(Sum, 0.0, |simd, total, x, _y| simd.add_f64s(total, x), add_f64s, reduce_sum_f64s);
reduction!(Dot, 0.0, |simd, total, x, y| simd.mul_add_e_f64s(x, y, total), add_f64s, reduce_sum_f64s);
reduction!(Max, f64::NEG_INFINITY, |simd, top, x, _y| simd.max_f64s(x, top), max_f64s, reduce_max_f64s);
reduction!(Min, f64::INFINITY, |simd, least, x, _y| simd.min_f64s(x, least), min_f64s, reduce_min_f64s);

#[inline]
pub fn sum(x: &[f64]) -> f64 {
    arch().dispatch(Sum(x, x))
}

#[inline]
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    assert_eq!(x.len(), y.len());
    arch().dispatch(Dot(x, y))
}

/// The largest element of a slice without NaN; minus infinity if it is empty.
#[inline]
pub fn max(x: &[f64]) -> f64 {
    arch().dispatch(Max(x, x))
}

/// The smallest element of a slice without NaN; infinity if it is empty.
#[inline]
pub fn min(x: &[f64]) -> f64 {
    arch().dispatch(Min(x, x))
}

/// The sum of `term([a[i], b[i], ...])`, vectorised. Mark a long `term` `#[inline(always)]`.
#[inline(always)]
pub fn sum_by<const N: usize>(inputs: [&[f64]; N], term: impl Fn([f64; N]) -> f64) -> f64 {
    const BLOCK: usize = 256;
    let len = inputs[0].len();
    assert!(inputs.iter().all(|input| input.len() == len), "slices differ in length");
    let mut buffer = [0.0; BLOCK];
    let mut total = 0.0;
    for start in (0..len).step_by(BLOCK) {
        let terms = &mut buffer[..BLOCK.min(len - start)];
        let (term, count) = (&term, terms.len());
        let parts = inputs.map(|input| &input[start..start + count]);
        vectorized!({
            let parts = parts.map(|part| part.as_ptr());
            for (i, slot) in terms.iter_mut().enumerate() {
                let mut values = [0.0; N];
                for (value, part) in values.iter_mut().zip(parts) {
                    // SAFETY: i < count, the length of every part.
                    *value = unsafe { *part.add(i) };
                }
                *slot = term(values);
            }
        });
        total += sum(terms);
    }
    total
}

/// The position of the first NaN or infinity.
pub fn first_non_finite(x: &[f64]) -> Option<usize> {
    if sum(x).is_finite() {
        return None;
    }
    x.iter().position(|x| !x.is_finite())
}

/// y += a x.
pub fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
    assert_eq!(x.len(), y.len());
    vectorized!(for (y, x) in y.iter_mut().zip(x) {
        *y = a.mul_add(*x, *y);
    });
}

/// y += a x, for the `count` pairs that `term` gives. Four share each pass over y.
pub fn axpy_many<'a>(count: usize, term: impl Fn(usize) -> (f64, &'a [f64]), y: &mut [f64]) {
    let rest = count / 4 * 4..count;
    for first in (0..rest.start).step_by(4) {
        let terms: [_; 4] = std::array::from_fn(|k| term(first + k));
        let (weights, [a, b, c, d]) = (terms.map(|term| term.0), terms.map(|term| &term.1[..y.len()]));
        vectorized!(for ((((y, a), b), c), d) in y.iter_mut().zip(a).zip(b).zip(c).zip(d) {
            *y += (weights[0] * a + weights[1] * b) + (weights[2] * c + weights[3] * d);
        });
    }
    rest.map(term).for_each(|(a, x)| axpy(a, x, y));
}

/// x = exp(x - shift).
pub fn exp_in_place(x: &mut [f64], shift: f64) {
    vectorized!(for x in x {
        *x = exp(*x - shift);
    });
}

pub fn ln_in_place(x: &mut [f64]) {
    vectorized!(for x in x {
        *x = ln(*x);
    });
}

/// ln Σ exp(x), without overflow.
pub fn log_sum_exp(x: &[f64]) -> f64 {
    let top = max(x);
    if top.is_infinite() {
        return top;
    }
    top + sum_by(
        [x],
        #[inline(always)]
        move |[x]| exp(x - top),
    )
    .ln()
}

/// Turns logarithms into probabilities that sum to 1, and returns their [`log_sum_exp`].
pub fn softmax_in_place(x: &mut [f64]) -> f64 {
    let top = max(x);
    exp_in_place(x, top);
    let total = sum(x);
    let scale = total.recip();
    vectorized!(for x in x {
        *x *= scale;
    });
    top + total.ln()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases!(200))]

        #[test]
        fn kernels_match_plain_loops(x in prop::collection::vec(-30.0..30.0f64, 1..600)) {
            let plain = |term: fn(&f64) -> f64| x.iter().map(term).sum::<f64>();
            prop_assert!((sum(&x) - plain(|x| *x)).abs() < 1e-10);
            prop_assert!((dot(&x, &x) - plain(|x| x * x)).abs() < 1e-8);
            prop_assert_eq!(max(&x), x.iter().copied().fold(f64::MIN, f64::max));
            prop_assert!((log_sum_exp(&x) - plain(|x| x.exp()).ln()).abs() < 1e-12);

            let mut y = x.clone();
            let log_total = softmax_in_place(&mut y);
            prop_assert!(x.iter().zip(&y).all(|(x, y)| ((x - log_total).exp() - y).abs() < 1e-13));

            prop_assert_eq!(first_non_finite(&y), None);
            y[x.len() / 2] = f64::INFINITY;
            prop_assert_eq!(first_non_finite(&y), Some(x.len() / 2));
        }
    }
}
