//! An LD matrix or X'X: checked in one pass, and then multiplied without a copy.

use super::{Correlation, inverse_root, non_zeros, times};
use crate::Error;
use ndarray::{Array2, ArrayView2, ShapeBuilder};
use numeric::parallel::{blocks, try_map};
use numeric::simd::pulp::{Simd, WithSimd};
use numeric::{Halt, Progress, simd, vectorized};
use std::ops::Range;

/// How far a correlation may be from what it should be, having been rounded.
const ROUNDING: f64 = 1e-3;
/// Columns that share one pass over the vectors.
const GROUP: usize = 4;

pub struct Symmetric<'a> {
    values: &'a [f64],
    /// Scales each row and column to a unit diagonal.
    scale: Vec<f64>,
}

impl<'a> Symmetric<'a> {
    /// From a correlation matrix, which must be square and contiguous. `name` is for messages.
    pub fn correlations(matrix: ArrayView2<'a, f64>, name: &'static str, progress: &Progress) -> Result<Self, Error> {
        let this = Self::unchecked(matrix);
        let largest = this.check_symmetry(name, progress)?;
        if let Some((variant, &value)) = matrix.diag().indexed_iter().find(|(_, r)| (*r - 1.0).abs() > ROUNDING) {
            return Err(Error::DiagonalNotOne { name, variant, value });
        }
        if largest > 1.0 + ROUNDING {
            let index = this.values.iter().position(|r| r.abs() == largest).expect("the largest is an entry");
            let (row, column) = (index % matrix.nrows(), index / matrix.nrows());
            return Err(Error::NotCorrelation { name, row, column, value: this.values[index] });
        }
        Ok(this)
    }

    /// As [`Symmetric::correlations`], from X'X.
    pub fn cross_products(matrix: ArrayView2<'a, f64>, name: &'static str, progress: &Progress) -> Result<Self, Error> {
        if let Some((variant, &value)) = matrix.diag().indexed_iter().find(|(_, sum)| **sum < 0.0) {
            return Err(Error::NegativeDiagonal { name, variant, value });
        }
        let this = Self::unchecked(matrix);
        this.check_symmetry(name, progress)?;
        Ok(this)
    }

    fn unchecked(matrix: ArrayView2<'a, f64>) -> Self {
        assert!(matrix.is_square());
        let scale = matrix.diag().iter().map(|&sum| inverse_root(sum)).collect();
        Self { values: matrix.to_slice_memory_order().expect("a contiguous matrix"), scale }
    }

    fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.variants()..][..self.variants()]
    }

    /// At most 64 blocks of columns, so that their partial results stay small.
    fn column_blocks(&self) -> impl Iterator<Item = Range<usize>> {
        blocks(self.variants(), self.variants().div_ceil(64).max(128).next_multiple_of(GROUP))
    }

    /// Returns the largest magnitude. Comparing Ax with A'x for one irregular x reads memory in
    /// order, and a missing value spoils both; only then are entries compared one by one.
    fn check_symmetry(&self, name: &'static str, progress: &Progress) -> Result<f64, Error> {
        let p = self.variants();
        let irregular = |j: usize| 1.0 + (j as f64 * j as f64 * std::f64::consts::FRAC_1_PI).fract();
        let x: Vec<f64> = self.scale.iter().enumerate().map(|(j, scale)| scale * irregular(j)).collect();
        let parts = try_map(self.column_blocks(), |columns| {
            let (mut gap, mut largest) = (vec![0.0; p], 0.0f64);
            for group in blocks(columns.len(), GROUP) {
                let group = columns.start + group.start..columns.start + group.end;
                let (dots, magnitude) = self.sweep::<true>(group.clone(), 0, &x, &mut gap);
                group.zip(dots).for_each(|(j, dot)| gap[j] -= dot);
                largest = largest.max(magnitude);
            }
            progress.check().map(|()| (gap, largest))
        })?;
        let (mut gap, mut largest) = (vec![0.0; p], 0.0f64);
        for (part, magnitude) in parts {
            simd::axpy(1.0, &part, &mut gap);
            largest = largest.max(magnitude);
        }
        if !gap.iter().zip(&self.scale).all(|(gap, scale)| (gap * scale).abs() < 0.1 * ROUNDING) {
            self.find_missing(name)?;
            self.find_asymmetry(name, progress)?;
        }
        Ok(largest)
    }

    /// Blames the variant with the most missing values, since its whole row is usually missing.
    fn find_missing(&self, name: &'static str) -> Result<(), Error> {
        let missing = |j: usize| self.column(j).iter().filter(|value| !value.is_finite()).count();
        match (0..self.variants()).rev().map(|j| (missing(j), j)).max_by_key(|&(count, _)| count) {
            Some((1.., variant)) => Err(Error::MissingCorrelation { name, variant }),
            _ => Ok(()),
        }
    }

    fn find_asymmetry(&self, name: &'static str, progress: &Progress) -> Result<(), Error> {
        for columns in blocks(self.variants(), 32) {
            progress.check()?;
            for row in columns.start..self.variants() {
                for column in columns.clone() {
                    let (below, above) = (self.column(column)[row], self.column(row)[column]);
                    if (below - above).abs() * self.scale[row] * self.scale[column] > 1.5 * ROUNDING {
                        return Err(Error::Asymmetric { name, row, column, below, above });
                    }
                }
            }
        }
        Ok(())
    }

    /// For A, the given columns from row `top` down: adds A x to `y`, which begins at that row, and
    /// returns A'x and, if `MEASURE`, the largest magnitude in A.
    fn sweep<const MEASURE: bool>(&self, group: Range<usize>, top: usize, x: &[f64], y: &mut [f64]) -> Swept {
        // A short last group repeats a column with weight 0.
        let columns = std::array::from_fn(|k| &self.column((group.start + k).min(group.end - 1))[top..]);
        let weights = std::array::from_fn(|k| if k < group.len() { x[group.start + k] } else { 0.0 });
        simd::arch().dispatch(Sweep::<MEASURE> { columns, weights, x: &x[top..], y })
    }

    fn multiply_triangle(&self, x: &[f64], progress: &Progress) -> Result<Vec<f64>, Halt> {
        let p = self.variants();
        let parts = try_map(self.column_blocks(), |columns| {
            let mut y = vec![0.0; p - columns.start];
            for local in blocks(columns.len(), GROUP) {
                let group = columns.start + local.start..columns.start + local.end;
                let (dots, _) = self.sweep::<false>(group.clone(), group.end, x, &mut y[local.end..]);
                for (j, dot) in group.clone().zip(dots) {
                    y[j - columns.start] += dot + group.clone().map(|i| self.column(j)[i] * x[i]).sum::<f64>();
                }
            }
            progress.check().map(|()| y)
        })?;
        let mut product = vec![0.0; p];
        for part in parts {
            simd::axpy(1.0, &part, &mut product[p - part.len()..]);
        }
        Ok(product)
    }

    fn multiply_columns(&self, x: &[(usize, f64)], progress: &Progress) -> Result<Vec<f64>, Halt> {
        let parts = try_map(blocks(self.variants(), 2048), |rows| {
            let mut y = vec![0.0; rows.len()];
            let (groups, rest) = x.as_chunks::<GROUP>();
            for group in groups {
                let [a, b, c, d] = group.map(|(j, _)| &self.column(j)[rows.clone()]);
                let weights = group.map(|(_, weight)| weight);
                vectorized!(for ((((y, a), b), c), d) in y.iter_mut().zip(a).zip(b).zip(c).zip(d) {
                    *y += (weights[0] * a + weights[1] * b) + (weights[2] * c + weights[3] * d);
                });
            }
            for &(j, weight) in rest {
                simd::axpy(weight, &self.column(j)[rows.clone()], &mut y);
            }
            progress.check().map(|()| y)
        })?;
        Ok(parts.concat())
    }
}

impl Correlation for Symmetric<'_> {
    fn variants(&self) -> usize {
        self.scale.len()
    }

    fn multiply(&self, b: &[f64], progress: &Progress) -> Result<Vec<f64>, Halt> {
        let x = times(b, &self.scale);
        let entries = non_zeros(&x);
        let product = if 2 * entries.len() < x.len() {
            self.multiply_columns(&entries, progress)?
        } else {
            self.multiply_triangle(&x, progress)?
        };
        Ok(times(&product, &self.scale))
    }

    fn cost(&self, non_zeros: usize) -> usize {
        self.variants() * non_zeros.min(self.variants().div_ceil(2))
    }

    fn block(&self, rows: &[usize], columns: &[usize]) -> Array2<f64> {
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for &j in columns {
            let (column, scale) = (self.column(j), self.scale[j]);
            values.extend(rows.iter().map(|&i| column[i] * (self.scale[i] * scale)));
        }
        Array2::from_shape_vec((rows.len(), columns.len()).f(), values).expect("a value for each pair")
    }
}

type Swept = ([f64; GROUP], f64);

struct Sweep<'a, const MEASURE: bool> {
    columns: [&'a [f64]; GROUP],
    weights: [f64; GROUP],
    x: &'a [f64],
    y: &'a mut [f64],
}

impl<const MEASURE: bool> WithSimd for Sweep<'_, MEASURE> {
    type Output = Swept;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Swept {
        let Self { columns, weights, x, y } = self;
        let (x_body, x_tail) = S::as_simd_f64s(x);
        let (y_body, y_tail) = S::as_mut_simd_f64s(y);
        let [a, b, c, d] = columns;
        let body = (y_body.iter_mut().zip(x_body))
            .zip(S::as_simd_f64s(a).0.iter().zip(S::as_simd_f64s(b).0))
            .zip(S::as_simd_f64s(c).0.iter().zip(S::as_simd_f64s(d).0));
        let mut sums = [simd.splat_f64s(0.0); GROUP];
        let mut largest = sums;
        for (((y, &x), (&a, &b)), (&c, &d)) in body {
            let (values, mut total) = ([a, b, c, d], *y);
            for k in 0..GROUP {
                sums[k] = simd.mul_add_e_f64s(values[k], x, sums[k]);
                total = simd.mul_add_e_f64s(values[k], simd.splat_f64s(weights[k]), total);
                if MEASURE {
                    largest[k] = simd.max_f64s(largest[k], simd.abs_f64s(values[k]));
                }
            }
            *y = total;
        }
        let (mut dots, mut magnitude) = ([0.0; GROUP], 0.0f64);
        for k in 0..GROUP {
            dots[k] = simd.reduce_sum_f64s(sums[k]);
            magnitude = magnitude.max(simd.reduce_max_f64s(largest[k]));
            for ((y, x), value) in y_tail.iter_mut().zip(x_tail).zip(&columns[k][x.len() - x_tail.len()..]) {
                dots[k] += value * x;
                *y += value * weights[k];
                magnitude = magnitude.max(value.abs());
            }
        }
        (dots, magnitude)
    }
}
