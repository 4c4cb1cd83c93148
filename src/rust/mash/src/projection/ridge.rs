//! A pattern `D + FF'` with diagonal `D` and few columns in `F`, when each test has its own errors.
//!
//! `Σ + ωD` is diagonal if the errors are uncorrelated, and tridiagonal in the [`ErrorBasis`] if `D` is
//! a multiple of the identity. Either way it is solved in O(R), and Woodbury's identity adds `F`.

use crate::batch::{self, LogProduct, Tridiagonal, add_multiple, dot, zeros};
use crate::pattern::Ridged;
use crate::tile::Tile;
use bumpalo::Bump;
use numeric::lanes::{Lanes, Simd};
use std::cell::Cell;

/// The error covariance of a tile as `Q T Q'`. A missing cell stands alone in it, with variance `filler`.
pub(crate) struct ErrorBasis<'t, S: Simd> {
    reduced: Tridiagonal<'t, S>,
    estimates: &'t [Lanes<S>],
    filler: Lanes<S>,
    missing: Lanes<S>,
    /// For each condition `c`, `Q'e_c` and then `TQ'e_c`; only posteriors need them.
    axes: &'t [Cell<Lanes<S>>],
    has_axes: Cell<bool>,
}

impl<'t, S: Simd> ErrorBasis<'t, S> {
    #[inline(always)]
    pub fn new(tile: &Tile<S>, arena: &'t Bump) -> Self {
        let (simd, n) = (tile.simd, tile.size);
        let covariance = tile.covariance(arena);
        let (mut filler, mut missing) = (Lanes::zero(simd), Lanes::zero(simd));
        for c in 0..n {
            missing += tile.left_out(c);
            filler = filler.max(tile.left_out(c).if_below(0.5, covariance[c * n + c], 0.0));
        }
        filler = filler.if_below(f64::MIN_POSITIVE, 1.0, filler);
        for c in 0..n {
            covariance[c * n + c] = tile.left_out(c).if_below(0.5, covariance[c * n + c], filler);
        }
        let reduced = Tridiagonal::new(simd, covariance, n, arena);
        let estimates = arena.alloc_slice_copy(&tile.estimates);
        reduced.rotate(simd, estimates);
        let axes = Cell::from_mut(zeros(simd, arena, 2 * n * n)).as_slice_of_cells();
        Self { reduced, estimates, filler, missing, axes, has_axes: Cell::new(false) }
    }

    #[inline(always)]
    fn axes(&self, simd: S, work: &mut [Lanes<S>]) -> &[Cell<Lanes<S>>] {
        let Tridiagonal { diagonal, below, .. } = self.reduced;
        let n = diagonal.len();
        for (c, axis) in self.axes.chunks_exact(2 * n).enumerate().take(if self.has_axes.replace(true) { 0 } else { n })
        {
            work.fill(Lanes::zero(simd));
            work[c] += 1.0;
            self.reduced.rotate(simd, work);
            for i in 0..n {
                let mut image = diagonal[i] * work[i];
                if i > 0 {
                    image = below[i].mul_add(work[i - 1], image);
                }
                if i + 1 < n {
                    image = below[i + 1].mul_add(work[i + 1], image);
                }
                axis[i].set(work[i]);
                axis[n + i].set(image);
            }
        }
        self.axes
    }
}

pub(crate) struct Ridge<'t, S: Simd> {
    pattern: &'t Ridged,
    basis: Option<&'t ErrorBasis<'t, S>>,
    rank: usize,
    /// The rows of `[F x]`, in the error basis if there is one.
    rows: &'t [Lanes<S>],
    /// With `Σ + ωD = L diag(1 / weights) L'`: `L⁻¹[F x]`, and the entries below the diagonal of `L`.
    whitened: &'t mut [Lanes<S>],
    weights: &'t mut [Lanes<S>],
    multipliers: &'t mut [Lanes<S>],
    /// First `[F x]'(Σ + ωD)⁻¹[F x]`; then the factor of `I + ωF'(Σ + ωD)⁻¹F` above the solved score.
    gram: &'t mut [Lanes<S>],
    loading: &'t mut [Lanes<S>],
    work: &'t mut [Lanes<S>],
}

impl<'t, S: Simd> Ridge<'t, S> {
    #[inline(always)]
    pub fn new(tile: &Tile<S>, pattern: &'t Ridged, basis: Option<&'t ErrorBasis<'t, S>>, arena: &'t Bump) -> Self {
        let (simd, n) = (tile.simd, tile.size);
        let rank = pattern.factor.len() / n;
        let (rows, work) = (zeros(simd, arena, n * (rank + 1)), zeros(simd, arena, n));
        for (k, column) in pattern.factor.chunks_exact(n).enumerate() {
            for c in 0..n {
                work[c] = tile.left_out(c).if_below(0.5, column[c], 0.0);
            }
            if let Some(basis) = basis {
                basis.reduced.rotate(simd, work);
            }
            for c in 0..n {
                rows[c * (rank + 1) + k] = work[c];
            }
        }
        for (c, &x) in basis.map_or(&tile.estimates[..], |basis| basis.estimates).iter().enumerate() {
            rows[c * (rank + 1) + rank] = x;
        }
        let coupled = if basis.is_some() { n } else { 0 };
        Self {
            pattern,
            basis,
            rank,
            rows,
            whitened: zeros(simd, arena, coupled * (rank + 1)),
            weights: zeros(simd, arena, n),
            multipliers: zeros(simd, arena, coupled),
            gram: zeros(simd, arena, (rank + 1) * (rank + 1)),
            loading: zeros(simd, arena, rank + 1),
            work,
        }
    }

    #[inline(always)]
    pub fn log_likelihood(&mut self, tile: &Tile<S>, omega: f64) -> Lanes<S> {
        let (simd, rank, width) = (tile.simd, self.rank, self.rank + 1);
        let mut log_det = match self.basis {
            None => self.weigh_uncorrelated(tile, omega),
            Some(basis) => self.whiten(simd, basis, omega * self.pattern.diagonal[0]),
        };
        let rows = if self.basis.is_some() { &*self.whitened } else { self.rows };
        for a in 0..width {
            for ((weighted, row), &weight) in self.work.iter_mut().zip(rows.chunks_exact(width)).zip(&*self.weights) {
                *weighted = row[a] * weight;
            }
            for b in 0..=a {
                let mut sum = Lanes::zero(simd);
                for (&weighted, row) in self.work.iter().zip(rows.chunks_exact(width)) {
                    sum = weighted.mul_add(row[b], sum);
                }
                self.gram[a * width + b] = sum;
            }
        }
        log_det += batch::cholesky_of_unit_plus(simd, omega, self.gram, rank, width);
        let (factor, last) = self.gram.split_at_mut(rank * width);
        let (score, quadratic) = last.split_at_mut(rank);
        batch::forward(simd, factor, width, score);
        (log_det + quadratic[0] - dot(simd, score, score) * omega).mul_add(-0.5, tile.constant)
    }

    /// The posterior under `ωD` alone, plus what `F` adds in the directions that it leaves unexplained.
    #[inline(always)]
    pub fn marginals(&mut self, tile: &Tile<S>, omega: f64, means: &mut [Lanes<S>], variances: &mut [Lanes<S>]) {
        let (simd, n, rank, width) = (tile.simd, tile.size, self.rank, self.rank + 1);
        self.log_likelihood(tile, omega);
        for c in 0..n {
            let ridge = omega * self.pattern.diagonal[c];
            // `kept` is the share of the prior variance that the data leave.
            let (mean, kept) = match self.basis {
                None => {
                    let kept = (tile.precision[c] * ridge + 1.0).recip();
                    for k in 0..rank {
                        self.loading[k] = kept * self.pattern.factor[k * n + c];
                    }
                    (self.weights[c] * tile.estimates[c] * ridge, kept)
                }
                Some(basis) => {
                    let (mean, kept) = self.correlated_marginal(simd, basis, c);
                    let left_out = tile.left_out(c);
                    for k in 0..rank {
                        self.loading[k] = left_out.if_below(0.5, self.loading[k], self.pattern.factor[k * n + c]);
                    }
                    (left_out.if_below(0.5, mean * ridge, 0.0), left_out.if_below(0.5, kept, 1.0))
                }
            };
            let loading = &mut self.loading[..rank];
            batch::forward(simd, self.gram, width, loading);
            means[c] = dot(simd, loading, &self.gram[rank * width..]).mul_add(omega, mean);
            variances[c] = dot(simd, loading, loading).mul_add(omega, kept * ridge);
        }
    }

    /// Fills the weights and returns `ln det(Σ + ωD)`.
    #[inline(always)]
    fn weigh_uncorrelated(&mut self, tile: &Tile<S>, omega: f64) -> Lanes<S> {
        let mut log_det = LogProduct::new(tile.simd);
        for ((weight, &precision), &diagonal) in
            self.weights.iter_mut().zip(&tile.precision).zip(&self.pattern.diagonal)
        {
            let inflation = precision * (omega * diagonal) + 1.0;
            *weight = precision / inflation;
            log_det.push(inflation);
        }
        tile.log_det + log_det.total()
    }

    /// Factors `T + ridge·I`, whitens the rows, and returns the log-determinant over observed cells.
    #[inline(always)]
    fn whiten(&mut self, simd: S, basis: &ErrorBasis<S>, ridge: f64) -> Lanes<S> {
        let width = self.rank + 1;
        let (mut log_det, mut weight) = (LogProduct::new(simd), Lanes::zero(simd));
        for (i, (&diagonal, &below)) in basis.reduced.diagonal.iter().zip(basis.reduced.below).enumerate() {
            let multiplier = below * weight;
            let pivot = (-(below * below)).mul_add(weight, diagonal + ridge);
            weight = pivot.recip();
            log_det.push(pivot);
            (self.weights[i], self.multipliers[i]) = (weight, multiplier);
            for k in i * width..(i + 1) * width {
                self.whitened[k] =
                    if i == 0 { self.rows[k] } else { self.rows[k] - multiplier * self.whitened[k - width] };
            }
        }
        log_det.total() - basis.missing * (basis.filler + ridge).ln()
    }

    /// With `A = (Σ + ωD)⁻¹`, entry `c` of `Ax` and of the diagonal of `ΣA`; row `c` of `ΣAF` goes to `loading`.
    #[inline(always)]
    fn correlated_marginal(&mut self, simd: S, basis: &ErrorBasis<S>, c: usize) -> (Lanes<S>, Lanes<S>) {
        let (n, rank) = (self.weights.len(), self.rank);
        let (axis, image) = basis.axes(simd, self.work)[2 * n * c..][..2 * n].split_at(n);
        let zero = Lanes::zero(simd);
        let (mut solved_axis, mut solved_image, mut mean, mut kept) = (zero, zero, zero, zero);
        self.loading.fill(zero);
        for (i, row) in self.whitened.chunks_exact(rank + 1).enumerate() {
            let multiplier = -self.multipliers[i];
            solved_axis = multiplier.mul_add(solved_axis, axis[i].get());
            solved_image = multiplier.mul_add(solved_image, image[i].get());
            let weighted = solved_image * self.weights[i];
            mean = (solved_axis * self.weights[i]).mul_add(row[rank], mean);
            kept = weighted.mul_add(solved_axis, kept);
            add_multiple(self.loading, weighted, &row[..rank]);
        }
        (mean, kept)
    }
}
