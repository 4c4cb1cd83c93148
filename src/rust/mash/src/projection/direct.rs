//! Any pattern, by factoring `Σ + ωU` for each scale.
//!
//! The other routes work with the precision `W`, in which a standard error of almost zero swamps the
//! rest of its row. This one is slow, and serves only tiles with such a cell.

use crate::batch::{self, dot, zeros};
use crate::tile::Tile;
use bumpalo::Bump;
use numeric::lanes::{Lanes, Simd};

/// The share of each prior variance that is added to the error, to outweigh rounding when `U` is singular.
const JITTER: f64 = 1e-14;

pub(crate) struct Direct<'t, S: Simd> {
    pub columns: &'t [f64],
    /// `Σ` and `U`, in which a missing cell has variances of one and zero.
    errors: &'t [Lanes<S>],
    pattern: &'t [Lanes<S>],
    cholesky: &'t mut [Lanes<S>],
    /// `L⁻¹x`, and then the columns of `L⁻¹F`.
    whitened: &'t mut [Lanes<S>],
}

impl<'t, S: Simd> Direct<'t, S> {
    #[inline(always)]
    pub fn new(tile: &Tile<S>, columns: &'t [f64], arena: &'t Bump) -> Self {
        let (simd, n) = (tile.simd, tile.size);
        let (errors, pattern) = (tile.covariance(arena), zeros(simd, arena, n * n));
        for a in 0..n {
            errors[a * n + a] = tile.left_out(a).if_below(0.5, errors[a * n + a], 1.0);
            for b in 0..=a {
                let entry: f64 = columns.chunks_exact(n).map(|column| column[a] * column[b]).sum();
                pattern[a * n + b] = (tile.left_out(a) + tile.left_out(b)).if_below(0.5, entry, 0.0);
            }
            pattern[a * n + a] *= 1.0 + JITTER;
        }
        let (cholesky, whitened) = (zeros(simd, arena, n * n), zeros(simd, arena, n + columns.len()));
        Self { columns, errors, pattern, cholesky, whitened }
    }

    #[inline(always)]
    pub fn log_likelihood(&mut self, tile: &Tile<S>, omega: f64) -> Lanes<S> {
        let (simd, n) = (tile.simd, tile.size);
        for ((entry, &pattern), &error) in self.cholesky.iter_mut().zip(self.pattern).zip(self.errors) {
            *entry = pattern.mul_add(omega, error);
        }
        let log_det = batch::cholesky(simd, self.cholesky, n, n, f64::MIN_POSITIVE);
        let estimates = &mut self.whitened[..n];
        estimates.copy_from_slice(&tile.estimates);
        batch::forward(simd, self.cholesky, n, estimates);
        (log_det + dot(simd, estimates, estimates)).mul_add(-0.5, tile.constant)
    }

    /// With `Y = √ω L⁻¹F`, the coefficients of `√ω F` have mean `Y'L⁻¹x` and covariance `I − Y'Y`.
    #[inline(always)]
    pub fn root(&mut self, tile: &Tile<S>, omega: f64, loadings: &mut [Lanes<S>], centre: &mut [Lanes<S>]) {
        let (simd, n, rank) = (tile.simd, tile.size, centre.len());
        self.log_likelihood(tile, omega);
        let (estimates, columns) = self.whitened.split_at_mut(n);
        for (i, column) in columns.chunks_exact_mut(n).enumerate() {
            for (c, entry) in column.iter_mut().enumerate() {
                *entry = tile.left_out(c).if_below(0.5, self.columns[i * n + c] * omega.sqrt(), 0.0);
            }
            batch::forward(simd, self.cholesky, n, column);
            centre[i] = dot(simd, column, estimates);
        }
        let root = &mut *self.cholesky;
        for (i, column) in columns.chunks_exact(n).enumerate() {
            for j in 0..=i {
                root[i * rank + j] = -dot(simd, column, &columns[j * n..]) + f64::from(i == j);
            }
        }
        batch::cholesky(simd, root, rank, rank, 0.1 * JITTER);
        batch::forward(simd, root, rank, centre);
        for row in loadings.chunks_exact_mut(rank) {
            for j in 0..rank {
                let mut sum = row[j] / root[j * rank + j];
                for i in j + 1..rank {
                    sum = row[i].mul_add(root[i * rank + j], sum);
                }
                row[j] = sum * omega.sqrt();
            }
        }
    }
}
