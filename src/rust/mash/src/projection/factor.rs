//! Any pattern `FF'` under any errors, through the information `G = F'WF` and the score `h = F'Wx`.

use crate::batch::{self, LogProduct, Tridiagonal, dot, zeros};
use crate::tile::Tile;
use bumpalo::Bump;
use numeric::lanes::{Lanes, Simd};

pub(crate) struct Factor<'t, S: Simd> {
    pub columns: &'t [f64],
    information: &'t [Lanes<S>],
    score: &'t [Lanes<S>],
    /// `G` in tridiagonal form and `h` in its basis, which serve the likelihood of every scale.
    diagonal: &'t [Lanes<S>],
    below: &'t [Lanes<S>],
    rotated: &'t [Lanes<S>],
    cholesky: &'t mut [Lanes<S>],
    work: &'t mut [Lanes<S>],
}

impl<'t, S: Simd> Factor<'t, S> {
    #[inline(always)]
    pub fn new(tile: &Tile<S>, columns: &'t [f64], arena: &'t Bump) -> Self {
        let (information, score) = (tile.factor_information(columns, arena), tile.factor_score(columns, arena));
        let (cholesky, rotated) = (arena.alloc_slice_copy(information), arena.alloc_slice_copy(score));
        let reduced = Tridiagonal::new(tile.simd, cholesky, score.len(), arena);
        reduced.rotate(tile.simd, rotated);
        let (diagonal, below) = (arena.alloc_slice_copy(reduced.diagonal), arena.alloc_slice_copy(reduced.below));
        let work = zeros(tile.simd, arena, 2 * score.len());
        Self { columns, information, score, diagonal, below, rotated, cholesky, work }
    }

    /// Twice the log Bayes factor against no effect: `ω h'(I + ωG)⁻¹h − ln det(I + ωG)`.
    #[inline(always)]
    pub fn twice_gain(&self, simd: S, omega: f64) -> Lanes<S> {
        let mut log_det = LogProduct::new(simd);
        let (mut explained, mut inverse, mut solved) = (Lanes::zero(simd), Lanes::zero(simd), Lanes::zero(simd));
        for ((&diagonal, &below), &score) in self.diagonal.iter().zip(self.below).zip(self.rotated) {
            let coupling = below * omega;
            let pivot = (diagonal * omega + 1.0 - coupling * coupling * inverse).max(1.0);
            solved = score - coupling * inverse * solved;
            inverse = pivot.recip();
            explained = (solved * solved).mul_add(inverse, explained);
            log_det.push(pivot);
        }
        explained * omega - log_det.total()
    }

    /// With `LL' = I + ωG`, `Z = √ω · loadings · L⁻ᵀ` and the centre is `√ω L⁻¹h`.
    #[inline(always)]
    pub fn root(&mut self, simd: S, omega: f64, loadings: &mut [Lanes<S>], centre: &mut [Lanes<S>]) {
        let rank = self.score.len();
        self.factorise(simd, omega);
        centre.copy_from_slice(self.score);
        for row in loadings.chunks_exact_mut(rank).chain([centre]) {
            batch::forward(simd, self.cholesky, rank, row);
            for entry in row {
                *entry *= omega.sqrt();
            }
        }
    }

    #[inline(always)]
    pub fn marginals(&mut self, simd: S, omega: f64, means: &mut [Lanes<S>], variances: &mut [Lanes<S>]) {
        let (rank, size) = (self.score.len(), means.len());
        self.factorise(simd, omega);
        let (centre, row) = self.work.split_at_mut(rank);
        centre.copy_from_slice(self.score);
        batch::forward(simd, self.cholesky, rank, centre);
        for c in 0..size {
            for (i, entry) in row.iter_mut().enumerate() {
                *entry = Lanes::splat(simd, self.columns[i * size + c]);
            }
            batch::forward(simd, self.cholesky, rank, row);
            means[c] = dot(simd, row, centre) * omega;
            variances[c] = dot(simd, row, row) * omega;
        }
    }

    #[inline(always)]
    fn factorise(&mut self, simd: S, omega: f64) {
        let rank = self.score.len();
        self.cholesky.copy_from_slice(self.information);
        batch::cholesky_of_unit_plus(simd, omega, self.cholesky, rank, rank);
    }
}
