//! Any pattern when the tile's errors are those of a group, for which it has been diagonalised.

use crate::batch::{add_multiple, dot, zeros};
use crate::model::Component;
use crate::spectrum::Spectrum;
use crate::tile::Tile;
use bumpalo::Bump;
use numeric::lanes::{Lanes, Simd};

pub(crate) struct Spectral<'t, S: Simd> {
    pub spectrum: &'t Spectrum,
    /// `t = B'Wx`, of which the first `known` entries have been computed.
    score: &'t mut [Lanes<S>],
    known: usize,
    squares: &'t [Lanes<S>],
}

impl<'t, S: Simd> Spectral<'t, S> {
    #[inline(always)]
    pub fn new(tile: &Tile<S>, spectrum: &'t Spectrum, arena: &'t Bump) -> Self {
        let score = zeros(tile.simd, arena, spectrum.basis.len() / tile.size);
        let squares = zeros(tile.simd, arena, spectrum.distinct);
        for ((square, t), column) in
            squares.iter_mut().zip(score.iter_mut()).zip(spectrum.basis.chunks_exact(tile.size))
        {
            *t = dot(tile.simd, &tile.score, column);
            *square = *t * *t;
        }
        Self { spectrum, score, known: spectrum.distinct, squares }
    }

    /// Twice the log Bayes factor against no effect.
    #[inline(always)]
    pub fn twice_gain(&self, tile: &Tile<S>, component: &Component) -> Lanes<S> {
        let scaled = &self.spectrum.scales[component.scale];
        tile.quadratic.mul_add(scaled.direct, dot(tile.simd, self.squares, &scaled.excess)) - scaled.log_det
    }

    #[inline(always)]
    pub fn marginals(&self, tile: &Tile<S>, component: &Component, means: &mut [Lanes<S>], variances: &mut [Lanes<S>]) {
        let scaled = &self.spectrum.scales[component.scale];
        for (mean, &x) in means.iter_mut().zip(&tile.estimates) {
            *mean = x * scaled.direct;
        }
        for ((&excess, &t), column) in
            scaled.excess.iter().zip(&*self.score).zip(self.spectrum.basis.chunks_exact(tile.size))
        {
            add_multiple(means, t * excess, column);
        }
        for (variance, &shared) in variances.iter_mut().zip(self.spectrum.variances(component.scale)) {
            *variance = Lanes::splat(tile.simd, shared);
        }
    }

    #[inline(always)]
    pub fn root(&mut self, tile: &Tile<S>, component: &Component, loadings: &mut [Lanes<S>], centre: &mut [Lanes<S>]) {
        let rank = self.score.len();
        for i in self.known..rank {
            self.score[i] = dot(tile.simd, &tile.score, &self.spectrum.basis[i * tile.size..]);
        }
        self.known = rank;
        for (sd, &variance) in centre.iter_mut().zip(&self.spectrum.scales[component.scale].shrunk) {
            *sd = Lanes::splat(tile.simd, variance.sqrt());
        }
        for row in loadings.chunks_exact_mut(rank) {
            for (loading, &sd) in row.iter_mut().zip(&*centre) {
                *loading *= sd;
            }
        }
        for (entry, &t) in centre.iter_mut().zip(&*self.score) {
            *entry *= t;
        }
    }
}
