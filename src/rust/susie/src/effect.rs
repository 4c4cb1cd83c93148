//! The regression of a residual on exactly one variant.
//!
//! Variants are scaled to unit length here. A variant's `information`, the sum of squares on the
//! scale of the prior, then enters only through w = V information / σ², the prior variance over the
//! squared standard error.

use crate::correlation::inverse_root;
use crate::ibss::Posterior;
use crate::noise::position_of_largest;
use crate::prior_variance::{self, Probe};
use crate::{Options, PriorVariance};
use numeric::simd::{self, ln_1p, sum_by};
use numeric::vectorized;

/// The variants' prior weights and information.
pub(crate) struct Prior<'a> {
    /// They sum to 1 with the null's.
    pub weights: Vec<f64>,
    pub information: &'a [f64],
    /// Minus infinity for variants without information.
    log_weights: Vec<f64>,
    /// The weight of the null and of variants without information, whose Bayes factors are 1.
    inert_weight: f64,
    largest_information: f64,
    /// Whether every informative variant has that much.
    equal_information: bool,
}

impl<'a> Prior<'a> {
    pub fn new(weights: &[f64], null_weight: f64, information: &'a [f64]) -> Self {
        let largest_weight = simd::max(weights);
        let total: f64 = weights.iter().map(|weight| weight / largest_weight).sum();
        let weights: Vec<f64> = weights.iter().map(|w| w / largest_weight / total * (1.0 - null_weight)).collect();
        let pairs = || weights.iter().zip(information);
        let mut log_weights: Vec<f64> = pairs().map(|(&weight, &d)| if d > 0.0 { weight } else { 0.0 }).collect();
        simd::ln_in_place(&mut log_weights);
        let inert_weight = null_weight + pairs().filter(|(_, d)| **d == 0.0).map(|(weight, _)| weight).sum::<f64>();
        let largest_information = simd::max(information);
        let equal_information = information.iter().all(|&d| d == 0.0 || d == largest_information);
        Self { weights, information, log_weights, inert_weight, largest_information, equal_information }
    }

    /// The variant whose z² most outweighs its prior odds, if by more than `least` beside a variant of average weight.
    pub fn most_probable(&self, z_squared: impl Iterator<Item = f64>, least: f64) -> Option<usize> {
        let evidence = Vec::from_iter(z_squared.zip(&self.log_weights).map(|(square, weight)| square + 2.0 * weight));
        position_of_largest(&evidence, least - 2.0 * (evidence.len() as f64).ln())
    }
}

/// What a residual is measured against.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// The residual variance.
    pub variance: f64,
    /// Its degrees of freedom, if it is integrated out under a Normal-Inverse-Gamma prior.
    pub freedom: Option<f64>,
    /// The effect is dropped unless its log Bayes factor exceeds this.
    pub threshold: f64,
}

impl Scale {
    /// The z² that gives a variant's Bayes factor by the formula for a known variance. Under the
    /// Normal-Inverse-Gamma prior (Servin and Stephens 2007) that depends on `shrinkage`, w / (1 + w).
    #[inline(always)]
    fn z_squared(&self, residual: f64, shrinkage: f64) -> f64 {
        let plain = residual * residual / self.variance;
        match self.freedom {
            Some(freedom) if shrinkage > 0.0 => {
                -freedom / shrinkage * ln_1p(-(shrinkage * plain / freedom).min(1.0 - 1e-12))
            }
            _ => plain,
        }
    }
}

/// Bayes factors of one residual, as functions of the prior variance.
struct Evidence<'a> {
    prior: &'a Prior<'a>,
    z_squared: Vec<f64>,
    residual_variance: f64,
}

impl<'a> Evidence<'a> {
    /// With an unknown residual variance, it is exact only at this prior `variance`.
    fn new(residual: &[f64], scale: Scale, variance: f64, prior: &'a Prior<'a>) -> Self {
        let (precision, ratio) = (scale.variance.recip(), variance / scale.variance);
        let z_squared = match scale.freedom {
            None => residual.iter().map(|u| u * u * precision).collect(),
            Some(_) => {
                let each = residual.iter().zip(prior.information);
                vectorized!(each.map(|(&u, d)| scale.z_squared(u, ratio * d / (1.0 + ratio * d))).collect())
            }
        };
        Self { prior, z_squared, residual_variance: scale.variance }
    }

    /// Fills `terms` in proportion to weight times Bayes factor. Returns the log of the factor that
    /// they have been divided by.
    fn weigh(&self, variance: f64, terms: &mut [f64]) -> f64 {
        let Prior { log_weights, information, .. } = self.prior;
        let ratio = variance / self.residual_variance;
        let inputs = terms.iter_mut().zip(log_weights).zip(&self.z_squared);
        let mut shared = 0.0;
        if self.prior.equal_information {
            let w = ratio * self.prior.largest_information;
            let slope = 0.5 * w / (1.0 + w);
            shared = -0.5 * w.ln_1p();
            vectorized!(for ((term, log_weight), z_squared) in inputs {
                *term = log_weight + slope * z_squared;
            });
        } else {
            vectorized!(for (((term, log_weight), &z_squared), d) in inputs.zip(*information) {
                *term = log_weight + log_bayes_factor(z_squared, ratio * d);
            });
        }
        let top = simd::max(terms).max(f64::MIN);
        simd::exp_in_place(terms, top);
        top + shared
    }

    /// The log Bayes factor here is of the informative variants alone, which moves no mode.
    fn probe(&self, variance: f64, terms: &mut [f64]) -> Probe {
        let log_scale = self.weigh(variance, terms);
        let total = simd::sum(terms);
        let suggested = if self.prior.equal_information {
            (simd::dot(terms, &self.z_squared) / total - 1.0) / self.prior.largest_information
        } else {
            let (ratio, information) = (variance / self.residual_variance, self.prior.information);
            vectorized!({
                for (term, d) in terms.iter_mut().zip(information) {
                    *term *= d / ((1.0 + ratio * d) * (1.0 + ratio * d));
                }
                sum_by([terms, &self.z_squared], |[term, z_squared]| term * (z_squared - 1.0))
                    / sum_by([terms, information], |[term, d]| term * d)
            })
        };
        let log_bayes_factor = log_scale + total.ln() - (-self.prior.inert_weight).ln_1p();
        Probe { variance, log_bayes_factor, suggested: suggested * self.residual_variance }
    }

    fn log_bayes_factor(&self, variance: f64) -> f64 {
        let mut terms = vec![0.0; self.z_squared.len()];
        let log_scale = self.weigh(variance, &mut terms);
        self.with_inert(log_scale + simd::sum(&terms).ln())
    }

    /// The whole log Bayes factor, from the informative variants' part of it.
    fn with_inert(&self, informative: f64) -> f64 {
        simd::log_sum_exp(&[informative, self.prior.inert_weight.ln()])
    }

    fn best_variance(&self, previous: f64, scratch: &mut [f64]) -> f64 {
        let inputs = scratch.iter_mut().zip(&self.z_squared).zip(self.prior.information).zip(&self.prior.log_weights);
        vectorized!(for (((suited, z_squared), d), log_weight) in inputs {
            *suited = if *log_weight > f64::NEG_INFINITY { (z_squared - 1.0) / d } else { 0.0 };
        });
        let ceiling = simd::max(scratch) * self.residual_variance;
        let unit = self.residual_variance / self.prior.largest_information;
        prior_variance::best(|variance| self.probe(variance, scratch), previous, ceiling, unit).unwrap_or(0.0)
    }
}

#[inline(always)]
fn log_bayes_factor(z_squared: f64, w: f64) -> f64 {
    0.5 * (z_squared * w / (1.0 + w) - ln_1p(w))
}

/// One effect's posterior.
#[derive(Clone)]
pub(crate) struct Effect {
    /// The probability of each variant.
    pub alpha: Vec<f64>,
    /// The posterior mean, for variants of unit length.
    pub mean: Vec<f64>,
    /// The expected sum of squares of the effect's fitted values.
    pub second_moment: f64,
    /// The expected square of its size, for variants of unit length.
    pub size: f64,
    pub log_bayes_factor: f64,
    /// From the prior.
    pub divergence: f64,
    /// The prior variance that the next update starts from.
    pub variance: f64,
    /// What the posterior was computed from.
    residual: Vec<f64>,
    variance_used: f64,
    scale: Scale,
}

impl Posterior for Effect {
    fn alpha(&self) -> &[f64] {
        &self.alpha
    }

    fn mean(&self, _: usize) -> &[f64] {
        &self.mean
    }

    fn is_zero(&self) -> bool {
        self.variance_used == 0.0
    }
}

impl Effect {
    pub fn new(mean: Vec<f64>, variance: f64, prior: &Prior) -> Self {
        Self {
            alpha: prior.weights.clone(),
            residual: vec![0.0; mean.len()],
            size: mean.iter().map(|b| b.abs()).sum::<f64>().powi(2),
            mean,
            second_moment: 0.0,
            log_bayes_factor: 0.0,
            divergence: 0.0,
            variance,
            variance_used: 0.0,
            scale: Scale { variance: 1.0, freedom: None, threshold: 0.0 },
        }
    }

    /// Regresses the residual whose products with the variants are `residual`.
    pub fn update(&mut self, residual: &[f64], scale: Scale, prior: &Prior, options: &Options) {
        let mut evidence = Evidence::new(residual, scale, self.variance, prior);
        if options.prior_variance == PriorVariance::Optimise {
            self.variance = evidence.best_variance(self.variance, &mut self.alpha);
            if scale.freedom.is_some() {
                evidence = Evidence::new(residual, scale, self.variance, prior);
            }
        }
        if self.variance > 0.0 {
            self.locate(&evidence);
        }
        let may_drop = matches!(options.prior_variance, PriorVariance::Optimise | PriorVariance::Simple);
        if self.variance == 0.0 || (may_drop && self.log_bayes_factor <= scale.threshold) {
            return self.drop_out(prior);
        }
        self.residual.copy_from_slice(residual);
        (self.variance_used, self.scale) = (self.variance, scale);
        self.set_moments(prior);
        if options.prior_variance == PriorVariance::Em {
            let at_null = (1.0 - simd::sum(&self.alpha)).max(0.0) * self.variance;
            self.variance = at_null + simd::dot(&self.alpha, &self.conditionals(prior.information).second_moments);
            // EM alone only creeps towards 0, and leaves absent effects adding to every inclusion probability.
            if evidence.log_bayes_factor(self.variance) <= scale.threshold {
                self.drop_out(prior);
            }
        }
    }

    fn drop_out(&mut self, prior: &Prior) {
        *self = Self::new(vec![0.0; self.mean.len()], 0.0, prior);
    }

    /// Sets the probabilities and the Bayes factor.
    fn locate(&mut self, evidence: &Evidence) {
        let prior = evidence.prior;
        let log_scale = evidence.weigh(self.variance, &mut self.alpha);
        let total = simd::sum(&self.alpha);
        let informative = log_scale + total.ln();
        self.log_bayes_factor = evidence.with_inert(informative);
        let scale = if total > 0.0 { (informative - self.log_bayes_factor).exp() / total } else { 0.0 };
        let inert_scale = (-self.log_bayes_factor).exp();
        let inputs = self.alpha.iter_mut().zip(&prior.weights).zip(prior.information);
        vectorized!(for ((alpha, weight), &d) in inputs {
            *alpha = if d > 0.0 { *alpha * scale } else { weight * inert_scale };
        });
    }

    /// Sets the moments and the divergence.
    fn set_moments(&mut self, prior: &Prior) {
        let Self { alpha, mean, residual, scale, .. } = self;
        let (ratio, noise) = (self.variance_used / scale.variance, scale.variance);
        let shrinkage = |d: f64| ratio * d / (1.0 + ratio * d);
        self.second_moment = vectorized!({
            for (((mean, alpha), u), &d) in mean.iter_mut().zip(&*alpha).zip(&*residual).zip(prior.information) {
                // Products of tiny numbers would be subnormal, which is slow.
                *mean = if *alpha > 1e-100 { alpha * shrinkage(d) * u } else { 0.0 };
            }
            sum_by([alpha, mean, residual, prior.information], |[alpha, mean, u, d]| {
                shrinkage(d) * (alpha * noise + mean * u)
            })
        });
        self.size = self.second_moment;
        self.divergence =
            (2.0 * simd::dot(residual, mean) - self.second_moment) / (2.0 * noise) - self.log_bayes_factor;
    }

    /// Restates an update that saw only these `shares` of the variants' information for the variants themselves.
    pub fn rescale(&mut self, shares: &[f64]) {
        self.mean.iter_mut().zip(shares).for_each(|(mean, &share)| *mean *= inverse_root(share));
        self.size /= simd::dot(&self.alpha, shares).max(f64::MIN_POSITIVE);
    }

    /// Its part of the objective at a fixed point, given the `scores` of the trait itself and any `shares` as above.
    pub fn gain(&self, scores: &[f64], shares: Option<&[f64]>) -> f64 {
        let overlap = match shares {
            None => sum_by([&self.mean, scores, &self.residual], |[b, all, own]| b * (all - own)),
            Some(shares) => sum_by([&self.mean, scores, &self.residual, shares], |[b, all, own, share]| {
                b * (all - own) * share.sqrt()
            }),
        };
        self.log_bayes_factor + 0.5 * overlap / self.scale.variance
    }

    /// The posterior given each variant, on the scale of the prior. Needs `information` for each.
    pub fn conditionals(&self, information: &[f64]) -> Conditionals {
        let zeros = || vec![0.0; information.len()];
        let (mut means, mut second_moments, mut log_bayes_factors) = (zeros(), zeros(), zeros());
        let (variance, precision) = (self.variance_used, self.scale.variance.recip());
        if !self.is_zero() {
            let outputs = means.iter_mut().zip(&mut second_moments).zip(&mut log_bayes_factors);
            vectorized!(for (((mean, second), lbf), (u, d)) in outputs.zip(self.residual.iter().zip(information)) {
                let w = variance * precision * d;
                let posterior_variance = variance / (1.0 + w);
                *mean = posterior_variance * precision * u * d.sqrt();
                *second = posterior_variance + *mean * *mean;
                *lbf = log_bayes_factor(self.scale.z_squared(*u, w / (1.0 + w)), w);
            });
        }
        Conditionals { means, second_moments, log_bayes_factors }
    }

    /// The prior variance of the last update.
    pub fn variance_used(&self) -> f64 {
        self.variance_used
    }
}

pub(crate) struct Conditionals {
    pub means: Vec<f64>,
    pub second_moments: Vec<f64>,
    pub log_bayes_factors: Vec<f64>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(500))]

        #[test]
        fn no_variance_on_a_grid_beats_the_one_found(
            noise in prop::collection::vec((-1.8..1.8f64, 0.3..3.0f64), 1..300),
            top in 0.0..6.0f64,
            previous in prop::sample::select(vec![0.0, 0.01, 1.0, 1e4]),
            equal: bool,
        ) {
            let (mut z, information): (Vec<f64>, Vec<f64>) =
                noise.into_iter().map(|(z, d)| (z, if equal { 1.0 } else { d })).unzip();
            z[0] = top;
            let plain = |v: f64| {
                let factor = |(z, d): (&f64, &f64)| (0.5 * z * z * v * d / (1.0 + v * d)).exp() / (1.0 + v * d).sqrt();
                (z.iter().zip(&information).map(factor).sum::<f64>() / z.len() as f64).ln()
            };
            let prior = Prior::new(&vec![1.0; z.len()], 0.0, &information);
            let mut effect = Effect::new(vec![0.0; z.len()], previous, &prior);
            effect.update(&z, Scale { variance: 1.0, freedom: None, threshold: 0.0 }, &prior, &Options::default());
            prop_assert!((effect.log_bayes_factor - plain(effect.variance)).abs() < 1e-10);
            let best = (-70..50).map(|k| plain((0.1 * f64::from(k)).exp())).fold(0.0, f64::max);
            prop_assert!(effect.log_bayes_factor > best - 1e-9, "{} < {best}", effect.log_bayes_factor);
        }
    }
}
