//! One variant's posterior, given b: its correlation with what the other variants leave unexplained.

use numeric::lanes::{Lanes, Simd, load_padded, store};
use numeric::simd::pulp::Scalar;
use numeric::with_lanes;
use std::ops::Range;

/// What all variants' priors have in common.
#[derive(Debug, Clone)]
pub struct Prior {
    /// Of having an effect.
    pub odds: f64,
    /// Of the widest slab.
    pub variance: f64,
    /// Each slab's share, and its variance as a fraction of the widest's; the widest is last.
    pub slabs: Vec<(f64, f64)>,
    pub residual_variance: f64,
    pub pip_range: [f64; 2],
}

/// Each variant's own factors of the prior's odds and variance.
#[derive(Debug, Clone)]
pub struct Factors {
    pub odds: Vec<f64>,
    pub variance: Vec<f64>,
}

/// A factor's logarithm is held within this, so that no product overflows.
const LARGEST_LOG: f64 = 30.0;

/// Factors from their logarithms.
pub fn exp_bounded(mut logs: Vec<f64>) -> Vec<f64> {
    numeric::vectorized!(for value in &mut logs {
        *value = numeric::simd::exp(value.clamp(-LARGEST_LOG, LARGEST_LOG));
    });
    logs
}

/// The prior and the sample size of each variant.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub prior: &'a Prior,
    pub factors: Option<&'a Factors>,
    pub n: &'a [f64],
}

struct Moments<S: Simd> {
    /// The precision of b.
    precision: Lanes<S>,
    odds: Lanes<S>,
    /// The Bayes factor of the whole prior is `total` exp(`exponent`) / (1 + `odds`).
    total: Lanes<S>,
    exponent: Lanes<S>,
    /// Turns a slab's weight into its probability.
    scale: Lanes<S>,
    pip: Lanes<S>,
    unclipped_pip: Lanes<S>,
    mean: Lanes<S>,
    second: Lanes<S>,
    variance_score: Lanes<S>,
}

/// The lanes from `at`; zeros past the end, which stand for variants without statistics.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f64], at: usize) -> Lanes<S> {
    load_padded(simd, values, at, 0.0)
}

impl Model<'_> {
    fn is_clipped(&self) -> bool {
        self.prior.pip_range != [0.0, 1.0]
    }

    /// For the variants from `at`. `weighed(k, weight)` sees each slab.
    #[inline(always)]
    fn moments<S: Simd>(&self, at: usize, b: Lanes<S>, mut weighed: impl FnMut(usize, Lanes<S>)) -> Moments<S> {
        let (simd, prior) = (b.simd(), self.prior);
        let (odds, variance) = match self.factors {
            None => (Lanes::splat(simd, prior.odds), Lanes::splat(simd, prior.variance)),
            Some(own) => (load(simd, &own.odds, at) * prior.odds, load(simd, &own.variance, at) * prior.variance),
        };
        let precision = load(simd, self.n, at) * prior.residual_variance.recip();
        let z2 = precision * b * b;
        let [mut exponent, mut slabs, mut mean, mut second, mut variance_score] = [Lanes::zero(simd); 5];
        // The widest slab has the largest exponent, so it comes first and the rest are relative to it.
        for (k, &(share, fraction)) in prior.slabs.iter().enumerate().rev() {
            let signal = precision * variance * fraction;
            let noise_share = (signal + 1.0).recip();
            let signal_share = signal * noise_share;
            let mut weight = odds * share * noise_share.sqrt();
            if k + 1 == prior.slabs.len() {
                exponent = z2 * signal_share * 0.5;
            } else {
                weight *= (z2 * signal_share * 0.5 - exponent).exp();
            }
            weighed(k, weight);
            let slab_mean = signal_share * b;
            slabs += weight;
            mean = weight.mul_add(slab_mean, mean);
            second = weight.mul_add(slab_mean.mul_add(slab_mean, variance * fraction * noise_share), second);
            variance_score = (weight * signal_share).mul_add(z2.mul_add(noise_share, -1.0), variance_score);
        }
        let total = slabs + (-exponent).exp();
        let mut scale = total.recip();
        let unclipped_pip = slabs * scale;
        if self.is_clipped() {
            scale = unclipped_pip.max(prior.pip_range[0]).min(prior.pip_range[1]) / slabs.max(f64::MIN_POSITIVE);
        }
        let (pip, mean, second, variance_score) =
            (slabs * scale, mean * scale, second * scale, variance_score * scale * 0.5);
        Moments { precision, odds, total, exponent, scale, pip, unclipped_pip, mean, second, variance_score }
    }

    /// The posterior means of the variants from `at`, and the precision of their b.
    #[inline(always)]
    pub fn means<S: Simd>(&self, at: usize, b: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        let moments = self.moments(at, b, |_, _| ());
        (moments.mean, moments.precision)
    }

    /// As [`Model::means`], for one variant.
    #[inline(always)]
    pub fn mean(&self, variant: usize, b: f64) -> (f64, f64) {
        let (mean, precision) = self.means(variant, Lanes::splat(Scalar, b));
        (mean.as_slice()[0], precision.as_slice()[0])
    }

    /// The posteriors of `variants`, at most [`CHUNK`] of them, whose b are given.
    pub fn describe<'c>(&self, variants: Range<usize>, b: &[f64], scratch: &'c mut Vec<f64>) -> Columns<'c> {
        let slabs = self.prior.slabs.len();
        scratch.resize(CHUNK * (7 + slabs), 0.0);
        let mut columns = scratch.chunks_mut(CHUNK);
        let [mean, second, pip, prior, variance_score, log_evidence, divergence] =
            std::array::from_fn(|_| columns.next().expect("seven columns"));
        let mut in_slab: Vec<&mut [f64]> = columns.collect();
        with_lanes!(|simd| for at in (0..b.len()).step_by(Lanes::width(simd)) {
            let b = load(simd, b, at);
            let found = self.moments(
                variants.start + at,
                b,
                #[inline(always)]
                |k, weight| store(weight, in_slab[k], at),
            );
            let used = found.precision.if_below(f64::MIN_POSITIVE, 0.0, 1.0);
            let no_effect = (found.odds + 1.0).recip();
            let log_z = (found.exponent + (found.total * no_effect).ln()) * used;
            let mut kl = found.precision * (b * found.mean - found.second * 0.5) - log_z;
            if self.is_clipped() {
                kl += bernoulli_divergence(found.pip, found.unclipped_pip) * used;
            }
            store(found.mean, mean, at);
            store(found.second * used, second, at);
            store(found.pip * used, pip, at);
            store(found.odds * no_effect * used, prior, at);
            store(found.variance_score, variance_score, at);
            store(log_z, log_evidence, at);
            store(kl, divergence, at);
            for column in &mut in_slab {
                store(load(simd, column, at) * found.scale * used, column, at);
            }
        });
        let len = b.len();
        Columns {
            mean: &mean[..len],
            second: &second[..len],
            pip: &pip[..len],
            prior: &prior[..len],
            variance_score: &variance_score[..len],
            log_evidence: &log_evidence[..len],
            divergence: &divergence[..len],
            in_slab: in_slab.into_iter().map(|column| &column[..len]).collect(),
        }
    }
}

/// What clipping a probability from `best` to `clipped` costs.
#[inline(always)]
fn bernoulli_divergence<S: Simd>(clipped: Lanes<S>, best: Lanes<S>) -> Lanes<S> {
    let (spared, best_spared) = (-clipped + 1.0, -best + 1.0);
    clipped * (clipped.max(1e-300) / best.max(1e-300)).ln() + spared * (spared.max(1e-16) / best_spared.max(1e-16)).ln()
}

/// The variants that are described at once, so that their columns stay in cache.
pub const CHUNK: usize = 256;

/// All are 0 for a variant without statistics.
pub struct Columns<'a> {
    pub mean: &'a [f64],
    /// The mean of the effect's square.
    pub second: &'a [f64],
    pub pip: &'a [f64],
    pub prior: &'a [f64],
    /// The derivative of `log_evidence` in the log of the prior's variance.
    pub variance_score: &'a [f64],
    /// The log Bayes factor of the whole prior against no effect.
    pub log_evidence: &'a [f64],
    /// Kullback-Leibler, of the posterior from the prior.
    pub divergence: &'a [f64],
    pub in_slab: Vec<&'a [f64]>,
}
