//! Priors with any number of components: fitting their weights, and their posteriors.

use super::component::{self, Given};
use super::grid;
use super::pass::{BLOCK, sum_blocks};
use super::prior::{Prior, Shape};
use super::problem::{Effort, Observations, Options, Posterior, Score};
use crate::{Components, Error, NormalScales, WeightOptions, mixture_weights};
use numeric::lanes::{Lanes, Simd, load_padded, store};
use numeric::{Halt, Progress, parallel, with_lanes};
use std::ops::Range;

/// A posterior this close to its prior has learnt nothing, perhaps because the earlier grid does not suit the data.
const LEAST_DIVERGENCE: f64 = 1e-9;

pub fn fit(
    data: Observations,
    options: &Options,
    start: Option<&Prior>,
    effort: Effort,
    out: &mut Posterior,
    progress: &Progress,
) -> Result<(Prior, Score), Error> {
    let reweigh = |prior: Prior, start: Option<&[f64]>, out: &mut Posterior| {
        let options = WeightOptions { start, ..Default::default() };
        let fit = if prior.shape == Shape::Normal && prior.offsets.is_empty() {
            let variances: Vec<f64> = prior.scales.iter().map(|scale| scale * scale).collect();
            let source = NormalScales { observations: data.x, errors: data.s, variances: &variances };
            mixture_weights(&source, &options, progress)?
        } else {
            mixture_weights(&Likelihoods { data, prior: &prior }, &options, progress)?
        };
        let prior = Prior { mode: 0.0, weights: fit.weights, ..prior };
        let score = posterior(data, &prior, out, progress)?;
        Ok::<_, Error>((prior, score))
    };
    let (fresh, is_given) =
        (grid::components(data, options)?, options.scales.is_some() || options.components.is_some());
    let start = start.filter(|prior| !is_given || (prior.scales == fresh.scales && prior.offsets == fresh.offsets));
    let warm = start.map(|prior| reweigh(prior.clone(), Some(&prior.weights), out)).transpose()?;
    match warm {
        Some(warm) if is_given || (effort == Effort::Step && warm.1.divergence > LEAST_DIVERGENCE) => Ok(warm),
        _ => {
            let cold = reweigh(fresh, None, out)?;
            let Some((prior, _)) = warm.filter(|warm| warm.1.fit > cold.1.fit) else { return Ok(cold) };
            let score = posterior(data, &prior, out, progress)?;
            Ok((prior, score))
        }
    }
}

/// Those of a prior's components, less a constant for each observation.
struct Likelihoods<'a> {
    data: Observations<'a>,
    prior: &'a Prior,
}

impl Components for Likelihoods<'_> {
    fn observations(&self) -> usize {
        self.data.x.len()
    }

    fn count(&self) -> usize {
        self.prior.scales.len()
    }

    fn log_likelihoods(&self, rows: Range<usize>, components: &[usize], out: &mut [[f64; crate::BLOCK]]) {
        let data = self.data.part(rows);
        with_lanes!(|simd| for start in (0..data.x.len()).step_by(Lanes::width(simd)) {
            let (z, s) = standardised(simd, data, start);
            for (out, &k) in out.iter_mut().zip(components) {
                let given = self.prior.component(k).given(z, s);
                store(given.base + given.mass.ln(), &mut out[..data.x.len()], start);
            }
        });
    }
}

/// For finite standard errors and a mode of zero.
pub fn posterior(data: Observations, prior: &Prior, out: &mut Posterior, progress: &Progress) -> Result<Score, Halt> {
    let [fit, misfit] = sum_blocks(data, out, |data, mean, variance| {
        if progress.check().is_err() {
            return [0.0; 2];
        }
        with_lanes!(|simd| {
            let (mut fit, mut misfit) = (Lanes::zero(simd), Lanes::zero(simd));
            for start in (0..data.x.len()).step_by(Lanes::width(simd)) {
                let (z, s) = standardised(simd, data, start);
                let mixed = mix(z, s, prior);
                store(mixed.mean * s, mean, start);
                store(mixed.variance * s * s, variance, start);
                let (index, deviation) = (Lanes::from_fn(simd, |lane| (start + lane) as f64), z - mixed.mean);
                fit += index.if_below(data.x.len() as f64, mixed.base + mixed.mass.ln(), 0.0);
                misfit += index.if_below(data.x.len() as f64, deviation.mul_add(deviation, mixed.variance), 0.0);
            }
            [fit.sum(), misfit.sum()]
        })
    });
    progress.check().map(|()| Score { fit, divergence: -fit - 0.5 * misfit })
}

/// The local false sign rates under a prior whose mode is zero.
pub fn false_sign_rates(data: Observations, prior: &Prior, rates: &mut [f64], progress: &Progress) -> Result<(), Halt> {
    let unobserved = component::false_sign_rate(prior);
    parallel::try_map(parallel::blocks(rates.len(), BLOCK).zip(rates.chunks_mut(BLOCK)), |(range, rates)| {
        let data = data.part(range);
        with_lanes!(|simd| for start in (0..rates.len()).step_by(Lanes::width(simd)) {
            let (z, s) = standardised(simd, data, start);
            let mixed = mix(z, s, prior);
            store(s.if_below(f64::INFINITY, mixed.at_most_zero.min(mixed.at_least_zero), unobserved), rates, start);
        });
        progress.check()
    })
    .map(drop)
}

#[inline(always)]
fn standardised<S: Simd>(simd: S, data: Observations, start: usize) -> (Lanes<S>, Lanes<S>) {
    let s = if let &[s] = data.s { Lanes::splat(simd, s) } else { load_padded(simd, data.s, start, data.s[0]) };
    (load_padded(simd, data.x, start, 0.0) / s, s)
}

/// Folds the components in one at a time, relative to the likeliest so far.
#[inline(always)]
fn mix<S: Simd>(z: Lanes<S>, s: Lanes<S>, prior: &Prior) -> Given<S> {
    let zero = Lanes::zero(z.simd());
    let mut all = Given {
        base: zero + f64::MIN,
        mass: zero,
        mean: zero,
        variance: zero,
        at_most_zero: zero,
        at_least_zero: zero,
    };
    for component in prior.components() {
        let next = component.given(z, s);
        let (mass, lesser) = (next.mass * component.weight, (-(next.base - all.base).abs()).exp());
        let old = all.base.if_below(next.base, all.mass * lesser, all.mass);
        let new = all.base.if_below(next.base, mass, mass * lesser);
        let (kept, share, gap) = (old / (old + new), new / (old + new), next.mean - all.mean);
        all = Given {
            base: all.base.max(next.base),
            mass: old + new,
            mean: kept * all.mean + share * next.mean,
            variance: kept * (share * gap).mul_add(gap, all.variance) + share * next.variance,
            at_most_zero: kept * all.at_most_zero + share * next.at_most_zero,
            at_least_zero: kept * all.at_least_zero + share * next.at_least_zero,
        };
    }
    all
}
