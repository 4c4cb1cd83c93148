//! The normal-means problem of each factor's side, given all the rest.
//!
//! With the other sides `O` held, the data enter only through `H = (τ ∘ Y) O` and each entry's `G = E[O' diag(τ) O]`.
//! So two matrix products serve all the factors, and none is needed again while `O` is fixed.

use crate::Error;
use crate::factor::{Factor, NormalMeans, columns};
use crate::gaps::GapSweep;
use crate::model::Model;
use crate::noise::Noise;
use crate::residuals::Residuals;
use crate::tiles::{flat, flat_mut};
use ndarray::Array2;
use numeric::lanes::{Lanes, Simd};
use numeric::{Halt, linalg, parallel, simd, vectorized, with_lanes};
use std::ops::Range;

/// Where each entry has its own `G`, factors are taken this many at a time, because `G` grows as their square.
pub const GROUP: usize = 8;
/// A side is split between threads in blocks of this many entries, whose terms stay in cache.
const BLOCK: usize = 4096;

/// `H` and `G` for a run of factors, without the precision's parts that are constant along the other dimension.
pub struct Conditional {
    dim: usize,
    members: Range<usize>,
    projections: Array2<f64>,
    grams: Grams,
    /// The loadings in the directions of the gaps, under correlated errors.
    in_gaps: Option<Array2<f64>>,
}

enum Grams {
    Shared(Array2<f64>),
    /// A row for each entry, which holds its lower triangle.
    ByEntry(Array2<f64>),
}

/// The runs of `count` factors that each need a [`Conditional`].
pub fn runs(count: usize, model: &Model, noise: &Noise) -> impl Iterator<Item = Range<usize>> + use<> {
    parallel::blocks(count, if noise.is_weighted(model) { GROUP } else { count })
}

/// Where an entry of a symmetric matrix is in its lower triangle, row by row.
pub fn packed(k: usize, m: usize) -> usize {
    k.max(m) * (k.max(m) + 1) / 2 + k.min(m)
}

impl Conditional {
    pub fn new(
        residuals: &Residuals,
        factors: &[Factor],
        members: Range<usize>,
        dim: usize,
        noise: &Noise,
    ) -> Result<Self, Halt> {
        Self::with_projections(None, residuals, factors, members, dim, noise)
    }

    /// For `factors` that differ from its own only in their variances, which spares a pass over the data.
    pub fn with_variances_of(self, residuals: &Residuals, factors: &[Factor], noise: &Noise) -> Result<Self, Halt> {
        Self::with_projections(
            Some((self.projections, self.in_gaps)),
            residuals,
            factors,
            self.members,
            self.dim,
            noise,
        )
    }

    fn with_projections(
        known: Option<(Array2<f64>, Option<Array2<f64>>)>,
        residuals: &Residuals,
        factors: &[Factor],
        members: Range<usize>,
        dim: usize,
        noise: &Noise,
    ) -> Result<Self, Halt> {
        let (len, count) = (residuals.model.size[1 - dim], members.len());
        let other = |k: usize| &factors[members.start + k].sides[1 - dim];
        let correlation = residuals.model.correlation_along(1 - dim);
        let weights = correlation.map(|v| &v.diagonal).or(noise.along[1 - dim].as_ref());
        let means = columns(len, count, |k, out| out.copy_from_slice(&other(k).mean));
        let weigh = |mut matrix: Array2<f64>| {
            if let Some(weights) = weights {
                for column in flat_mut(&mut matrix).chunks_mut(len) {
                    column.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
                }
            }
            matrix
        };
        let weighted = match correlation {
            Some(correlation) => Some(linalg::multiply(correlation.precision.view(), means.view())),
            None => weights.map(|_| weigh(means.clone())),
        };
        let weighted = weighted.as_ref().unwrap_or(&means);
        let rest: Vec<&Factor> = factors[..members.start].iter().chain(&factors[members.end..]).collect();
        let project = || {
            let in_gaps = residuals.model.gaps().map(|gaps| gaps.loadings(means.view())).transpose()?;
            let mut projections = residuals.project(dim, &rest, noise, weighted.view())?;
            if let Some((gaps, loadings)) = residuals.model.gaps().zip(in_gaps.as_ref()) {
                gaps.correct_projections(loadings, residuals.values(), &mut projections);
            }
            Ok::<_, Halt>((projections, in_gaps))
        };
        let project = || known.map_or_else(project, Ok);
        let by_entry = || {
            let pairs: Vec<(usize, usize)> = (0..count).flat_map(|k| (0..=k).map(move |m| (k, m))).collect();
            let products = columns(len, pairs.len(), |pair, out| {
                let (k, m) = pairs[pair];
                let (first, second, own) = (other(k), other(m), f64::from(k == m));
                let entries = out.iter_mut().zip(&first.mean).zip(&second.mean).zip(&first.variance);
                vectorized!(entries.for_each(|(((out, a), b), variance)| *out = a * b + own * variance));
            });
            noise.weights_times(residuals.model, dim, weigh(products).view(), residuals.progress)
        };
        let ((projections, in_gaps), grams) = if noise.is_weighted(residuals.model) {
            let (projections, grams) = parallel::join(project, by_entry);
            (projections?, Grams::ByEntry(grams?))
        } else {
            let mut gram = linalg::multiply(means.t(), weighted.view());
            for k in 0..count {
                let variance = &other(k).variance;
                gram[(k, k)] += weights.map_or_else(|| simd::sum(variance), |weights| simd::dot(weights, variance));
            }
            (project()?, Grams::Shared(gram))
        };
        Ok(Self { dim, members, projections, grams, in_gaps })
    }

    /// Calls `visit(factor, problem)` on each live member in turn, and it may change that factor's side.
    /// Adds to `sums` what the members then add to [`Residuals::error_sums`].
    ///
    /// Along correlated errors, the problem is `N(θ, s² V)` and not independent.
    pub fn visit(
        &self,
        residuals: &Residuals,
        factors: &mut [Factor],
        noise: &Noise,
        sums: &mut [f64],
        mut visit: impl FnMut(usize, &mut Factor, &NormalMeans) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (dim, len) = (self.dim, sums.len());
        let factors = &mut factors[self.members.clone()];
        let mut problem = NormalMeans { x: vec![0.0; len], s: Vec::new() };
        // The projection less the factors before this one: its share of the errors needs no others.
        let mut partial = vec![0.0; len];
        let mut empty: Vec<bool> = factors.iter().map(|factor| factor.sides[dim].is_zero()).collect();
        let gaps = residuals.model.gaps().zip(self.in_gaps.as_ref());
        let mut gaps = gaps.map(|(gaps, loadings)| GapSweep::new(gaps, loadings, factors));
        let mut own_squares = vec![0.0; if gaps.is_some() { len } else { 0 }];
        for k in 0..factors.len() {
            if factors[k].zero {
                continue;
            }
            if len > BLOCK {
                residuals.progress.check()?;
            }
            let others = (0..factors.len()).filter(|&m| m != k && !empty[m]);
            let others = others.map(|m| (m, factors[m].sides[dim].mean.as_slice()));
            let mut square = self.prepare(k, others, &mut partial, &mut problem.x);
            if let Some(gaps) = &mut gaps {
                own_squares.fill(square[0]);
                gaps.correct(k, &factors[k].sides[dim].mean, &mut own_squares, &mut partial, &mut problem.x);
                square = &own_squares;
            }
            let precisions = noise.along[dim].as_deref();
            let error = |precision: f64| (noise.scale * precision).sqrt().recip();
            problem.s.resize(precisions.map_or(square.len(), <[f64]>::len), 0.0);
            let errors = problem.s.iter_mut();
            vectorized!(match (square, precisions) {
                (_, None) => errors.zip(square).for_each(|(s, &square)| *s = error(square)),
                (&[square], Some(own)) => errors.zip(own).for_each(|(s, own)| *s = error(square * own)),
                (_, Some(own)) => errors.zip(square).zip(own).for_each(|((s, square), own)| *s = error(square * own)),
            });
            visit(self.members.start + k, &mut factors[k], &problem)?;
            let side = &factors[k].sides[dim];
            empty[k] = side.is_zero();
            if empty[k] {
                continue;
            }
            gaps.iter_mut().for_each(|gaps| gaps.pass(k, &side.mean));
            if let Some(correlation) = residuals.model.correlation_along(dim) {
                let weighted = correlation.weigh(&side.mean);
                let size = simd::dot(&weighted, &side.mean) + simd::dot(&correlation.diagonal, &side.variance);
                sums[0] += square[0] * size - 2.0 * simd::dot(&weighted, &partial);
                continue;
            }
            let entries = sums.iter_mut().zip(&partial).zip(side.mean.iter().zip(&side.variance));
            let share = |square: f64, partial: f64, mean: f64, variance: f64| {
                square * (mean * mean + variance) - 2.0 * mean * partial
            };
            vectorized!(match *square {
                [square] => entries.for_each(|((sum, &u), (&m, &v))| *sum += share(square, u, m, v)),
                _ => entries.zip(square).for_each(|(((sum, &u), (&m, &v)), &square)| *sum += share(square, u, m, v)),
            });
        }
        Ok(())
    }

    /// Sets `partial` and `x` for member `k`, and returns its diagonal entries of `G`.
    fn prepare<'a>(
        &self,
        k: usize,
        others: impl Iterator<Item = (usize, &'a [f64])>,
        partial: &mut [f64],
        x: &mut [f64],
    ) -> &[f64] {
        let len = x.len();
        let projection = &flat(&self.projections)[k * len..][..len];
        match &self.grams {
            Grams::Shared(gram) => {
                let terms: Vec<_> =
                    others.map(|(m, mean)| (m, -gram[(m, k)], mean)).filter(|term| term.1 != 0.0).collect();
                let terms = terms.split_at(terms.partition_point(|term| term.0 < k));
                let inverse = if gram[(k, k)] > 0.0 { gram[(k, k)].recip() } else { 0.0 };
                let block = |(range, (partial, x)): (Range<usize>, (&mut [f64], &mut [f64]))| {
                    with_lanes!(|simd| {
                        offset(simd, &projection[range.clone()], range.start, terms.0, 1.0, partial);
                        offset(simd, partial, range.start, terms.1, inverse, x);
                    })
                };
                let blocks = parallel::blocks(len, BLOCK).zip(partial.chunks_mut(BLOCK).zip(x.chunks_mut(BLOCK)));
                if len > BLOCK {
                    drop(parallel::map(blocks, block))
                } else {
                    blocks.for_each(block)
                }
                std::slice::from_ref(&gram[(k, k)])
            }
            Grams::ByEntry(grams) => {
                let gram = |m: usize| &flat(grams)[packed(k, m) * len..][..len];
                partial.copy_from_slice(projection);
                x.fill(0.0);
                vectorized!({
                    for (m, mean) in others {
                        let out = if m < k { &mut *partial } else { &mut *x };
                        out.iter_mut().zip(gram(m)).zip(mean).for_each(|((out, gram), mean)| *out -= gram * mean);
                    }
                    for ((x, partial), &square) in x.iter_mut().zip(&*partial).zip(gram(k)) {
                        *x = if square > 0.0 { (*x + partial) / square } else { 0.0 };
                    }
                });
                gram(k)
            }
        }
    }
}

/// `out = factor (from + Σ weight · values[first..])`, with the sums kept in registers.
#[inline(always)]
fn offset<S: Simd>(simd: S, from: &[f64], first: usize, terms: &[(usize, f64, &[f64])], factor: f64, out: &mut [f64]) {
    let width = Lanes::<S>::WIDTH;
    let mut start = 0;
    macro_rules! by_registers {
        ($count:literal) => {
            while start + $count * width <= out.len() {
                let mut sums = [Lanes::zero(simd); $count];
                for (sum, part) in sums.iter_mut().zip(from[start..][..$count * width].chunks_exact(width)) {
                    *sum = Lanes::load(simd, part);
                }
                for &(_, weight, values) in terms {
                    for (sum, part) in
                        sums.iter_mut().zip(values[first + start..][..$count * width].chunks_exact(width))
                    {
                        *sum = Lanes::load(simd, part).mul_add(weight, *sum);
                    }
                }
                for (&sum, part) in sums.iter().zip(out[start..][..$count * width].chunks_exact_mut(width)) {
                    part.copy_from_slice((sum * factor).as_slice());
                }
                start += $count * width;
            }
        };
    }
    by_registers!(8);
    by_registers!(1);
    for i in start..out.len() {
        out[i] = factor * terms.iter().fold(from[i], |sum, &(_, weight, values)| sum + weight * values[first + i]);
    }
}
