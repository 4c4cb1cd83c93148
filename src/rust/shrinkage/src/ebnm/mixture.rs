//! Priors with any number of components: their posteriors, and fitting a scale mixture of normals.

use super::pass::sum_blocks;
use super::slab::{Kernel, load_padded, store, with_kernel};
use super::{Effort, Observations, Options, Posterior, Prior, Score, Shape};
use crate::{Error, NormalScales, WeightOptions, mixture_weights};
use numeric::lanes::{Lanes, Simd};
use numeric::{Halt, Progress, parallel, simd, with_lanes};

pub fn fit(
    data: Observations,
    options: &Options,
    start: Option<&Prior>,
    effort: Effort,
    out: &mut Posterior,
    progress: &Progress,
) -> Result<(Prior, Score), Error> {
    let on_grid = |scales: Vec<f64>, start: Option<&[f64]>, out: &mut Posterior| {
        let variances: Vec<f64> = scales.iter().map(|scale| scale * scale).collect();
        let source = NormalScales { observations: data.x, errors: data.s, variances: &variances };
        let weights = mixture_weights(&source, &WeightOptions { start, ..Default::default() }, progress)?.weights;
        let prior = Prior { shape: Shape::Normal, mode: 0.0, weights, scales };
        let score = posterior(data, &prior, out, progress)?;
        Ok::<_, Error>((prior, score))
    };
    let start = start.filter(|prior| options.scales.as_ref().is_none_or(|scales| *scales == prior.scales));
    let warm = start.map(|prior| on_grid(prior.scales.clone(), Some(&prior.weights), out)).transpose()?;
    match warm {
        Some(warm) if options.scales.is_some() || (effort == Effort::Step && warm.1.divergence > 1e-9) => Ok(warm),
        _ => {
            let cold = on_grid(options.scales.clone().unwrap_or_else(|| grid(data)), None, out)?;
            let Some((prior, _)) = warm.filter(|warm| warm.1.fit > cold.1.fit) else { return Ok(cold) };
            let score = posterior(data, &prior, out, progress)?;
            Ok((prior, score))
        }
    }
}

/// Scales whose marginal variances rise by a constant factor, which is smaller for more observations.
fn grid(data: Observations) -> Vec<f64> {
    let least = simd::min(data.s);
    let range = 1.0 + (simd::max(data.x).max(-simd::min(data.x)) / least).powi(2).clamp(1.0, 1e300);
    let u = (data.x.len() as f64).powf(-0.25);
    let factor = (3.05 * u + 6.0 * u.powi(3)).exp().min(4.0).clamp(range.powf(1.0 / 299.0), range.sqrt());
    let last = (range.ln() / factor.ln() - 1e-9).ceil() as i32;
    (0..=last).map(|k| least * (factor.powi(k) - 1.0).sqrt()).collect()
}

/// For finite standard errors and a mode of zero.
pub fn posterior(data: Observations, prior: &Prior, out: &mut Posterior, progress: &Progress) -> Result<Score, Halt> {
    let [fit, misfit] = sum_blocks(data, out, |data, mean, variance| {
        if progress.check().is_err() {
            return [0.0; 2];
        }
        with_kernel!(prior.shape, K => with_lanes!(|simd| {
            let (mut fit, mut misfit) = (Lanes::zero(simd), Lanes::zero(simd));
            for start in (0..data.x.len()).step_by(Lanes::width(simd)) {
                let (z, s) = standardised(simd, data, start);
                let mixed = mix::<_, K>(z, s, prior);
                store(mixed.mean * s, mean, start);
                store(mixed.variance * s * s, variance, start);
                let (index, miss) = (Lanes::from_fn(simd, |lane| (start + lane) as f64), z - mixed.mean);
                fit += index.if_below(data.x.len() as f64, mixed.fit, 0.0);
                misfit += index.if_below(data.x.len() as f64, miss.mul_add(miss, mixed.variance), 0.0);
            }
            [fit.sum(), misfit.sum()]
        }))
    });
    progress.check().map(|()| Score { fit, divergence: -fit - 0.5 * misfit })
}

/// The local false sign rates under a prior whose mode is zero.
pub fn false_sign_rates(data: Observations, prior: &Prior, rates: &mut [f64], progress: &Progress) -> Result<(), Halt> {
    const BLOCK: usize = 4096;
    let slab_rate = if prior.shape == Shape::Exponential { 0.0 } else { 0.5 };
    let unseen: f64 =
        prior.components().map(|(weight, scale)| weight * if scale > 0.0 { slab_rate } else { 1.0 }).sum();
    parallel::try_map(parallel::blocks(rates.len(), BLOCK).zip(rates.chunks_mut(BLOCK)), |(range, rates)| {
        let data = data.part(range);
        with_kernel!(prior.shape, K => with_lanes!(|simd| for start in (0..rates.len()).step_by(Lanes::width(simd)) {
            let (z, s) = standardised(simd, data, start);
            store(s.if_below(f64::INFINITY, mix::<_, K>(z, s, prior).wrong_sign, unseen), rates, start);
        }));
        progress.check()
    })
    .map(drop)
}

#[inline(always)]
fn standardised<S: Simd>(simd: S, data: Observations, start: usize) -> (Lanes<S>, Lanes<S>) {
    let s = if let &[s] = data.s { Lanes::splat(simd, s) } else { load_padded(simd, data.s, start, data.s[0]) };
    (load_padded(simd, data.x, start, 0.0) / s, s)
}

struct Mixed<S: Simd> {
    fit: Lanes<S>,
    mean: Lanes<S>,
    variance: Lanes<S>,
    wrong_sign: Lanes<S>,
}

/// Folds the components in one at a time, relative to the likeliest so far.
#[inline(always)]
fn mix<S: Simd, K: Kernel>(z: Lanes<S>, s: Lanes<S>, prior: &Prior) -> Mixed<S> {
    let (zero, one) = (Lanes::zero(z.simd()), Lanes::splat(z.simd(), 1.0));
    let (mut top, mut total) = (zero + f64::MIN, zero);
    let (mut mean, mut variance, mut wrong_sign) = (zero, zero, zero);
    for (weight, scale) in prior.components() {
        let (base, mass, its_mean, its_variance, its_wrong_sign) = if scale > 0.0 {
            let terms = K::terms(z, s / scale);
            (terms.base, terms.slab * weight, terms.mean, terms.variance, terms.wrong_sign)
        } else {
            (z * z * -0.5, one * weight, zero, zero, one)
        };
        let lesser = (-(base - top).abs()).exp();
        let (old, new) = (top.if_below(base, total * lesser, total), top.if_below(base, mass, mass * lesser));
        (top, total) = (top.max(base), old + new);
        let (kept, share, gap) = (old / total, new / total, its_mean - mean);
        mean = kept * mean + share * its_mean;
        variance = kept * (share * gap).mul_add(gap, variance) + share * its_variance;
        wrong_sign = kept * wrong_sign + share * its_wrong_sign;
    }
    Mixed { fit: top + total.ln(), mean, variance, wrong_sign }
}
