//! The result of a joint fit.

use super::Mixture;
use super::evidence::Evidence;
use super::union::Union;
use super::update::{Effect, Found, Regression};
use crate::correlation::inverse_root;
use crate::ibss::State;
use crate::{Correlation, CredibleSet, Error, Outcome, credible_sets, inclusion_probabilities};
use mash::{MISSING_ERROR, Outputs};
use ndarray::{Array1, Array2, Array3, Axis, ShapeBuilder, Zip, aview1, s};
use numeric::Progress;
use numeric::lanes::Lanes;
use numeric::simd::pulp::Scalar;

/// Arrays run over effects, variants and studies, in that order and column-major. Sizes are in the patterns' units.
#[derive(Debug, Clone)]
pub struct Fit {
    /// The probability that the effect is at the variant.
    pub alpha: Array2<f64>,
    /// The effect's posterior mean and second moment there, times that probability.
    pub means: Array3<f64>,
    pub second_moments: Array3<f64>,
    /// Its local false sign rate, given that it is there.
    pub lfsr: Array3<f64>,
    /// The same of no effect and of each pattern, in place of the studies: their probabilities.
    pub pattern_weights: Array3<f64>,
    pub variant_log_bayes_factors: Array2<f64>,
    pub log_bayes_factors: Vec<f64>,
    /// What multiplies the patterns in each effect's prior; 0 if it is absent.
    pub scales: Vec<f64>,
    /// Variants by studies: what turns a size into a coefficient, in the variant's own units. 0 if the study lacks it.
    pub units: Array2<f64>,
    pub covariance: Array2<f64>,
    pub inclusion_probabilities: Vec<f64>,
    pub sets: Vec<CredibleSet>,
    /// Whether the sets have the margin of one noisy study, whatever rule was asked for.
    pub has_margin: bool,
    /// After each iteration, up to a constant.
    pub objective: Vec<f64>,
    pub outcome: Outcome,
}

pub(super) fn report(regression: &Regression, state: State<Effect>, progress: &Progress) -> Result<Fit, Error> {
    let (studies, mixture, effects) = (regression.studies, regression.model.mixture, &state.effects);
    let (variants, count) = (studies.variants, studies.members.len());
    let cube = |depth: usize, value: f64| Array3::from_elem((effects.len(), variants, depth).f(), value);
    let mut fit = Fit {
        alpha: Array2::from_shape_fn((effects.len(), variants), |(l, j)| effects[l].alpha[j]),
        means: cube(count, 0.0),
        second_moments: cube(count, 0.0),
        lfsr: cube(count, 1.0),
        pattern_weights: cube(mixture.weights.len(), 0.0),
        variant_log_bayes_factors: Array2::zeros((effects.len(), variants)),
        log_bayes_factors: effects.iter().map(|effect| effect.log_bayes_factor).collect(),
        scales: effects.iter().map(|effect| effect.found.as_ref().map_or(0.0, |found| found.scale)).collect(),
        units: Array2::zeros((variants, count).f()),
        covariance: regression.covariance.clone(),
        inclusion_probabilities: Vec::new(),
        sets: Vec::new(),
        has_margin: false,
        objective: state.objective,
        outcome: state.outcome,
    };
    for (k, (member, lengths)) in studies.members.iter().zip(&regression.lengths).enumerate() {
        for ((&j, length), &squares) in member.places.iter().zip(lengths).zip(&member.sums.xtx) {
            fit.units[(j, k)] = length * inverse_root(squares) / mixture.units[k];
        }
    }
    for (l, effect) in effects.iter().enumerate() {
        fit.describe(l, effect, mixture, progress)?;
    }
    let present: Vec<usize> = (0..effects.len()).filter(|&l| effects[l].found.is_some()).collect();
    fit.inclusion_probabilities = inclusion_probabilities(fit.alpha.view(), &present);
    if let Some(options) = &regression.model.options.sets {
        let union = Union::new(studies.with_own_ld(), variants);
        fit.sets = credible_sets(fit.alpha.view(), &present, Some(&union as &dyn Correlation), options, progress)?;
    }
    Ok(fit)
}

/// The means, standard deviations and lfsr at each variant, and the probabilities of the `components` that have weight.
fn posterior(
    found: &Found,
    mixture: &Mixture,
    components: usize,
    progress: &Progress,
) -> Result<[Array2<f64>; 4], Error> {
    let of = |evidence: &Evidence| {
        let (variants, count) = evidence.errors.dim();
        let mut parts = [count, count, count, components].map(|columns| Array2::zeros((variants, columns).f()));
        let [mean, sd, lfsr, weights] = parts.each_mut().map(|part| Some(part.view_mut()));
        evidence.posterior(
            mixture,
            found.scale,
            Outputs { mean, sd, lfsr, weights, ..Outputs::default() },
            progress,
        )?;
        Ok::<_, Error>(parts)
    };
    let (Some(exact), Some(typical)) = (&found.exact, found.evidence.with_typical_errors()) else {
        return of(&found.evidence);
    };
    let mut parts = of(&typical)?;
    // A size follows its error, unless the cell has none.
    let mut ratios = found.evidence.errors.clone();
    ratios.zip_mut_with(&typical.errors, |own, common| *own = if *own == MISSING_ERROR { 1.0 } else { *own / common });
    parts[..2].iter_mut().for_each(|sizes| *sizes *= &ratios);
    for (part, own) in parts.iter_mut().zip(of(&found.evidence.select(exact))?) {
        exact.iter().zip(own.rows()).for_each(|(&j, row)| part.row_mut(j).assign(&row));
    }
    Ok(parts)
}

impl Fit {
    fn describe(&mut self, l: usize, effect: &Effect, mixture: &Mixture, progress: &Progress) -> Result<(), Error> {
        let Some(found) = &effect.found else {
            self.pattern_weights.slice_mut(s![l, .., 0]).fill(1.0);
            return Ok(());
        };
        self.variant_log_bayes_factors.row_mut(l).assign(&aview1(&found.log_bayes_factors));
        let weighted: Vec<usize> = (0..mixture.weights.len()).filter(|&c| mixture.weights[c] > 0.0).collect();
        let [mut means, mut sds, mut lfsr, weights] = posterior(found, mixture, weighted.len(), progress)?;
        (means, sds) = (means * &mixture.units, sds * &mixture.units);
        // The patterns would predict an effect where a study lacks the variant, but nothing there could have it.
        Zip::from(&mut means).and(&mut sds).and(&mut lfsr).and(&self.units).for_each(|mean, sd, lfsr, &unit| {
            if unit == 0.0 {
                (*mean, *sd, *lfsr) = (0.0, 0.0, 1.0);
            }
        });
        let alpha = aview1(&effect.alpha).insert_axis(Axis(1));
        Zip::from(self.means.index_axis_mut(Axis(0), l))
            .and(self.second_moments.index_axis_mut(Axis(0), l))
            .and(&means)
            .and(&sds)
            .and_broadcast(alpha)
            .for_each(|first, second, mean, sd, alpha| {
                (*first, *second) = (alpha * mean, alpha * (mean * mean + sd * sd))
            });
        self.lfsr.index_axis_mut(Axis(0), l).assign(&lfsr);
        for (&component, weights) in weighted.iter().zip(weights.columns()) {
            self.pattern_weights.slice_mut(s![l, .., component]).assign(&weights);
        }
        Ok(())
    }

    /// From a fit without a null column.
    pub(super) fn of_one_study(fit: crate::Fit, mixture: &Mixture) -> Self {
        let (effects, variants) = fit.alpha.dim();
        let cube = |value: &dyn Fn((usize, usize)) -> f64| {
            Array3::from_shape_fn((effects, variants, 1).f(), |(l, j, _)| value((l, j)))
        };
        let lfsr = |cell| {
            let (mean, variance) = (fit.mu[cell], fit.mu2[cell] - fit.mu[cell].powi(2));
            let z = mean / variance.max(f64::MIN_POSITIVE).sqrt();
            if fit.mu2[cell] > 0.0 { Lanes::splat(Scalar::new(), z).normal_tail().sum() } else { 1.0 }
        };
        let pattern = mixture.lone_variance().expect("the variance of one study's effects");
        let weight = |(l, _, c): (usize, usize, usize)| {
            if fit.prior_variances[l] > 0.0 { mixture.weights[c] } else { f64::from(c == 0) }
        };
        Self {
            means: cube(&|cell| fit.alpha[cell] * fit.mu[cell]),
            second_moments: cube(&|cell| fit.alpha[cell] * fit.mu2[cell]),
            lfsr: cube(&lfsr),
            pattern_weights: Array3::from_shape_fn((effects, variants, mixture.weights.len()).f(), weight),
            scales: fit.prior_variances.iter().map(|variance| variance / pattern).collect(),
            units: Array1::from(fit.scale).mapv(f64::recip).insert_axis(Axis(1)),
            covariance: Array2::from_elem((1, 1), fit.residual_variance),
            alpha: fit.alpha,
            variant_log_bayes_factors: fit.variant_log_bayes_factors,
            log_bayes_factors: fit.log_bayes_factors,
            inclusion_probabilities: fit.inclusion_probabilities,
            sets: fit.sets,
            has_margin: fit.set_rule == crate::SetRule::Margin,
            objective: fit.objective,
            outcome: fit.outcome,
        }
    }

    /// Variants by studies: the posterior mean coefficients, in the variants' own units.
    pub fn coefficients(&self) -> Array2<f64> {
        self.means.sum_axis(Axis(0)) * &self.units
    }
}
