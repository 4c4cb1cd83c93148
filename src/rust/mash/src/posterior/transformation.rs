//! Linear combinations of the effects.

use crate::batch::zeros;
use bumpalo::Bump;
use ndarray::ArrayView2;
use numeric::lanes::{Lanes, Simd};

/// A combination below this share of the sum of its terms' sizes is zero but for rounding.
const CANCELLED: f64 = 1e-12;

/// A matrix `M`, as the columns and values of the nonzero entries of each row.
pub(crate) struct Transformation(Vec<Vec<(usize, f64)>>);

impl Transformation {
    pub fn new(matrix: ArrayView2<f64>) -> Self {
        let nonzero =
            |row: ndarray::ArrayView1<f64>| row.iter().copied().enumerate().filter(|&(_, m)| m != 0.0).collect();
        Self(matrix.rows().into_iter().map(nonzero).collect())
    }

    pub fn identity(size: usize) -> Self {
        Self((0..size).map(|c| vec![(c, 1.0)]).collect())
    }

    pub fn outputs(&self) -> usize {
        self.0.len()
    }

    /// The rows of `M diag(units) F`, for `F` stored column after column. A row that cancels is exactly zero.
    #[inline(always)]
    pub fn loadings<'t, S: Simd>(
        &self,
        simd: S,
        units: &[Lanes<S>],
        columns: &[f64],
        arena: &'t Bump,
    ) -> &'t [Lanes<S>] {
        let rank = columns.len() / units.len();
        let loadings = zeros(simd, arena, self.outputs() * rank);
        for (row, terms) in loadings.chunks_exact_mut(rank).zip(&self.0) {
            let (mut size, mut bound) = (Lanes::zero(simd), Lanes::zero(simd));
            for (loading, column) in row.iter_mut().zip(columns.chunks_exact(units.len())) {
                for &(c, m) in terms {
                    let term = units[c] * (m * column[c]);
                    *loading += term;
                    bound += term.abs();
                }
                size += loading.abs();
            }
            for loading in row {
                *loading = size.if_below(bound * CANCELLED, 0.0, *loading);
            }
        }
        loadings
    }
}
