//! What the factors being updated must explain: the data less the factors that are held still.

use crate::factor::{Factor, columns, means};
use crate::model::{Data, Model};
use crate::noise::Noise;
use crate::sparse::Sparse;
use crate::tiles::{self, Tile, add_outer, as_column, combine, cut, facing, flat, room};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, ShapeBuilder};
use numeric::linalg::{self, Write};
use numeric::{Halt, Progress, simd};
use std::sync::OnceLock;

/// Residuals are whitened in blocks of about this many entries, which stay in cache with their product ...
const WHITENED_ENTRIES: usize = 40_000;
/// ... but of at least this many vectors, so that each reading of the precision does enough work.
const LEAST_WHITENED: usize = 32;

pub struct Residuals<'a> {
    pub model: &'a Model<'a>,
    pub progress: &'a Progress,
    /// Zero where missing. `None` while it is the data themselves, and for sparse data, whose residuals are never
    /// formed.
    dense: Option<Array2<f64>>,
    held: Vec<&'a Factor>,
    /// Factors that joined `held` later.
    pub added: Vec<Factor>,
    /// Of sparse data, by row and by column.
    squares: [OnceLock<Vec<f64>>; 2],
}

/// The expected squared error of every entry, as products of thin matrices.
struct Errors {
    means: [Array2<f64>; 2],
    variances: [Array2<f64>; 2],
}

impl<'a> Residuals<'a> {
    pub fn new(model: &'a Model, held: Vec<&'a Factor>, progress: &'a Progress) -> Result<Self, Halt> {
        let held: Vec<&Factor> = held.into_iter().filter(|factor| !factor.zero).collect();
        let mut residuals =
            Self { model, progress, dense: None, held: Vec::new(), added: Vec::new(), squares: Default::default() };
        if !held.is_empty() || model.mask.is_some() {
            residuals.subtract(&held)?;
        }
        Ok(Self { held, ..residuals })
    }

    pub fn hold(&mut self, factor: Factor) -> Result<(), Halt> {
        self.subtract(&[&factor])?;
        self.added.push(factor);
        Ok(())
    }

    fn subtract(&mut self, factors: &[&Factor]) -> Result<(), Halt> {
        let (model, fresh) = (self.model, self.dense.is_none());
        if let Data::Sparse(_) = model.data {
            return Ok(());
        }
        let (data, means) = (data(model), means(factors, model.size));
        let residuals = self.dense.get_or_insert_with(|| Array2::zeros(data.dim().f()));
        tiles::fill(residuals, self.progress, |tile, mut part| {
            if fresh {
                combine(part.view_mut(), cut(data, tile), |residual, y| *residual = y);
            }
            add_outer(part.view_mut(), -1.0, &means, tile);
            if let Some(mask) = &model.mask {
                mask.apply(part, tile);
            }
        })
    }

    /// Of dense data.
    pub fn values(&self) -> ArrayView2<'_, f64> {
        self.dense.as_ref().map_or_else(|| data(self.model), |residuals| residuals.view())
    }

    pub fn held(&self) -> impl Iterator<Item = &Factor> {
        self.held.iter().copied().chain(&self.added)
    }

    /// The residuals less the factors `less`, times `other`: see [`tiles::product`].
    fn sparse_product(
        &self,
        sparse: Sparse,
        dim: usize,
        less: &[&Factor],
        other: ArrayView2<f64>,
    ) -> Result<Array2<f64>, Halt> {
        let mut product = sparse.product(dim, other, self.progress)?;
        for factor in self.held().chain(less.iter().copied()) {
            let [own, across] = [dim, 1 - dim].map(|dim| as_column(&factor.sides[dim].mean));
            let overlaps = linalg::multiply(across.t(), other);
            linalg::multiply_into(product.view_mut(), Write::Add(-1.0), own, overlaps.view());
        }
        Ok(product)
    }

    /// The residuals times `other`, with no weights: see [`tiles::product`].
    pub fn product(&self, dim: usize, other: ArrayView2<f64>) -> Result<Array2<f64>, Halt> {
        match self.model.data {
            Data::Sparse(sparse) => self.sparse_product(sparse, dim, &[], other),
            Data::Dense(_) => tiles::product(self.values(), dim, other, self.progress),
        }
    }

    /// The residuals less the factors `less`, times their weights, times `other`: see [`tiles::product`].
    pub fn project(
        &self,
        dim: usize,
        less: &[&Factor],
        noise: &Noise,
        other: ArrayView2<f64>,
    ) -> Result<Array2<f64>, Halt> {
        if less.is_empty() && !noise.is_full {
            return self.product(dim, other);
        }
        if let Data::Sparse(sparse) = self.model.data {
            return self.sparse_product(sparse, dim, less, other);
        }
        let (values, means) = (self.values(), means(less, self.model.size));
        tiles::reduce(self.model.size, dim, other.ncols(), self.progress, |scratch, tile| {
            let mut part = room(scratch, tile);
            combine(part.view_mut(), cut(values, tile), |residual, value| *residual = value);
            add_outer(part.view_mut(), -1.0, &means, tile);
            noise.weigh(self.model, part.view_mut(), tile);
            tiles::tile_product(part.view(), tile, dim, other)
        })
    }

    /// Estimates the noise with `active` added to the held factors, from the residuals themselves.
    pub fn fit_noise(&self, active: &[&Factor], noise: &mut Noise) -> Result<(), Halt> {
        if !self.model.needs_entries() {
            let sums = self.error_sums(self.model.group_dim().unwrap_or(1), active, noise)?;
            noise.fit_sums(self.model, &sums);
            return Ok(());
        }
        noise.release();
        let errors = self.errors(active, true);
        let mut all = Array2::zeros(self.values().dim().f());
        tiles::fill(&mut all, self.progress, |tile, mut part| {
            errors.write(self.values(), tile, part.view_mut());
            if let Some(mask) = &self.model.mask {
                mask.apply(part, tile);
            }
        })?;
        noise.fit_entries(self.model, all, self.progress)
    }

    /// The expected squared errors times their weights, summed for each index of `dim`.
    /// With correlated errors only the total has meaning.
    pub fn error_sums(&self, dim: usize, active: &[&Factor], noise: &Noise) -> Result<Vec<f64>, Halt> {
        let size = self.model.size;
        if self.model.correlation.is_some() {
            let mut sums = vec![0.0; size[dim]];
            sums[0] = self.correlated_errors(active)?;
            return Ok(sums);
        }
        let is_weighted = noise.is_weighted(self.model);
        let mut sums = if let Data::Sparse(sparse) = self.model.data {
            self.sparse_squares(sparse, dim, active)?
        } else {
            let (errors, ones) = (self.errors(active, is_weighted), vec![1.0; size[1 - dim]]);
            let sums = tiles::reduce(size, dim, 1, self.progress, |scratch, tile| {
                let mut part = room(scratch, tile);
                errors.write(self.values(), tile, part.view_mut());
                noise.weigh(self.model, part.view_mut(), tile);
                tiles::tile_product(part.view(), tile, dim, as_column(&ones))
            })?;
            flat(&sums).to_vec()
        };
        // Without weights, the posterior variances sum in closed form.
        for factor in self.held().chain(active.iter().copied()).filter(|_| !is_weighted) {
            let (own, other) = (&factor.sides[dim], &factor.sides[1 - dim]);
            let spread = simd::sum(&other.variance);
            let square = simd::dot(&other.mean, &other.mean) + spread;
            for ((sum, mean), variance) in sums.iter_mut().zip(&own.mean).zip(&own.variance) {
                *sum += variance * square + mean * mean * spread;
            }
        }
        Ok(sums)
    }

    /// The squared residuals of each row, as `Σ y² − l'(2 F'y − F'F l)`; and alike for columns.
    fn sparse_squares(&self, sparse: Sparse, dim: usize, active: &[&Factor]) -> Result<Vec<f64>, Halt> {
        let all: Vec<&Factor> = self.held().chain(active.iter().copied()).collect();
        let means = means(&all, self.model.size);
        let (own, other) = (means[dim].view(), means[1 - dim].view());
        let mut gains = sparse.product(dim, other, self.progress)?;
        linalg::multiply_into(gains.view_mut(), Write::Add(-0.5), own, linalg::gram(other).view());
        let explained = (gains * own).sum_axis(Axis(1));
        let squares = self.squares[dim].get_or_init(|| sparse.squares(dim));
        Ok(squares.iter().zip(explained).map(|(squares, half)| (squares - 2.0 * half).max(0.0)).collect())
    }

    fn errors(&self, active: &[&Factor], with_variances: bool) -> Errors {
        let all: Vec<&Factor> = self.held().chain(active.iter().copied()).filter(|_| with_variances).collect();
        // var(l f) = var(l) E[f²] + E[l]² var(f)
        let variances = [0, 1].map(|dim| {
            columns(self.model.size[dim], 2 * all.len(), |k, out| {
                let side = &all[k / 2].sides[dim];
                let [of_square, of_variance] = [[[0.0, 1.0], [1.0, 0.0]], [[1.0, 1.0], [0.0, 1.0]]][dim][k % 2];
                for ((out, mean), variance) in out.iter_mut().zip(&side.mean).zip(&side.variance) {
                    *out = of_square * mean * mean + of_variance * variance;
                }
            })
        });
        Errors { means: means(active, self.model.size), variances }
    }

    /// `E[tr(R' P R)]`.
    fn correlated_errors(&self, active: &[&Factor]) -> Result<f64, Halt> {
        let Some(correlation) = &self.model.correlation else { return Ok(0.0) };
        let (dim, size) = (correlation.dim, self.model.size);
        let means = means(active, size);
        let blocks = numeric::parallel::blocks(size[1 - dim], (WHITENED_ENTRIES / size[dim]).max(LEAST_WHITENED));
        let parts = numeric::parallel::try_map(blocks, |range| {
            self.progress.check()?;
            let mut tile = size.map(|len| 0..len);
            tile[1 - dim] = range;
            let mut residuals = cut(self.values(), &tile).to_owned();
            add_outer(residuals.view_mut(), -1.0, &means, &tile);
            let residuals = facing(residuals.view(), dim);
            let lost = self.model.gaps().map_or(vec![], |gaps| gaps.residuals(residuals, tile[1].start));
            let whole = (linalg::multiply(correlation.precision.view(), residuals) * residuals).sum();
            Ok::<_, Halt>(whole - simd::dot(&lost, &lost))
        })?;
        let all: Vec<&Factor> = self.held().chain(active.iter().copied()).collect();
        let lost = self.model.gaps().map_or(Ok(0.0), |gaps| gaps.variances(&all))?;
        let variances = all.iter().map(|factor| {
            let (own, other) = (&factor.sides[dim], &factor.sides[1 - dim]);
            let spread = simd::sum(&other.variance);
            simd::dot(&own.variance, &correlation.diagonal) * (simd::dot(&other.mean, &other.mean) + spread)
                + simd::dot(&own.mean, &correlation.weigh(&own.mean)) * spread
        });
        Ok(parts.into_iter().chain(variances).sum::<f64>() - lost)
    }
}

impl Errors {
    fn write(&self, values: ArrayView2<f64>, tile: &Tile, mut out: ArrayViewMut2<f64>) {
        if self.means[0].ncols() == 0 {
            combine(out.view_mut(), cut(values, tile), |error, value| *error = value * value);
        } else {
            out.fill(0.0);
            add_outer(out.view_mut(), 1.0, &self.means, tile);
            combine(out.view_mut(), cut(values, tile), |error, value| *error = (value - *error).powi(2));
        }
        add_outer(out, 1.0, &self.variances, tile);
    }
}

fn data<'a>(model: &Model<'a>) -> ArrayView2<'a, f64> {
    let Data::Dense(values) = model.data else { unreachable!("a model refuses sparse data that need each entry") };
    ArrayView2::from_shape((model.size[0], model.size[1]).f(), values).expect("the data have the stated size")
}
