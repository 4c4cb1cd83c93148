//! The update for several studies: one effect, fitted to all their residuals.

mod scores;

use super::correlations::correlation_of;
use super::evidence::Evidence;
use super::{Model, Studies};
use crate::ibss::{PAST_BELIEF, Posterior, Residual, Update};
use crate::noise::{Separation, TraitsFilter};
use crate::products::difference;
use crate::regression::Problem;
use crate::{Error, PriorVariance};
use mash::Outputs;
use ndarray::{Array1, Array2, Axis, ShapeBuilder};
use numeric::linalg::{self, Cholesky};
use numeric::{Halt, Progress, simd};

/// The variance of z with which an absent effect first looks for a place.
const FIRST_LOOK: f64 = 25.0;
/// A scale that would move by less than this share stays.
const SETTLED: f64 = 0.02;
/// An effect is subtracted only at variants this probable, and with at least this log Bayes factor. The rest of it is
/// all but 0, and would cost a pass over each study's LD.
const LEAST_ALPHA: f64 = 1e-8;
const LEAST_EVIDENCE: f64 = std::f64::consts::LN_10;
/// Little is subtracted of an effect whose log Bayes factor is below this. So only one may be, or the rest would repeat it.
const WEAK: f64 = 1.0;

pub(super) struct Effect {
    pub alpha: Vec<f64>,
    pub log_bayes_factor: f64,
    /// For each study, the posterior mean for its own variants, scaled to unit length.
    means: Vec<Vec<f64>>,
    /// The expected products of its sizes in two studies, on that scale.
    moments: Array2<f64>,
    /// Its part of the objective at a fixed point.
    gain: f64,
    /// `None` while it is absent.
    pub found: Option<Found>,
    /// Whether it has a starting value that has yet to be updated.
    given: bool,
}

pub(super) struct Found {
    pub scale: f64,
    pub evidence: Evidence,
    pub log_bayes_factors: Vec<f64>,
    /// The variants that were judged by their own errors, if not all were.
    pub exact: Option<Vec<usize>>,
}

impl Posterior for Effect {
    fn alpha(&self) -> &[f64] {
        &self.alpha
    }

    fn mean(&self, study: usize) -> &[f64] {
        &self.means[study]
    }

    fn is_zero(&self) -> bool {
        self.found.is_none() && !self.given
    }
}

pub(super) struct Regression<'a> {
    pub studies: &'a Studies<'a>,
    pub model: Model<'a>,
    problems: &'a [Problem<'a>],
    progress: &'a Progress,
    /// The variants' prior probabilities.
    pub weights: Vec<f64>,
    log_weights: Vec<f64>,
    /// For each study, where among its own variants each variant is.
    rows: Vec<Vec<Option<usize>>>,
    /// For each study, each of its variants' length on the scale of the prior.
    pub lengths: Vec<Vec<f64>>,
    separations: Vec<Separation<'a>>,
    filter: Option<TraitsFilter>,
    pub covariance: Array2<f64>,
    /// The estimate of it after the last iteration.
    estimate: Option<Array2<f64>>,
}

impl<'a> Regression<'a> {
    pub fn new(
        studies: &'a Studies,
        problems: &'a [Problem],
        model: Model<'a>,
        progress: &'a Progress,
    ) -> Result<Self, Halt> {
        let weights = model.options.prior_weights.clone().unwrap_or_else(|| vec![1.0; studies.variants]);
        let largest = simd::max(&weights);
        let total: f64 = weights.iter().map(|weight| weight / largest).sum();
        let weights: Vec<f64> = weights.iter().map(|weight| weight / largest / total).collect();
        let members = || studies.members.iter();
        let lengths = members().zip(&model.mixture.units).map(|(member, unit)| {
            let sums = &member.sums;
            let lengths = if model.options.standardize { sums.standardised().lengths() } else { sums.lengths() };
            let spread = member.spread.unwrap_or(&[1.0]).iter().cycle();
            // Exactly equal lengths select the quicker kernels.
            let largest = simd::max(&lengths);
            let level = |length: f64| if length > largest * (1.0 - 1e-12) { largest } else { length };
            lengths.iter().zip(spread).map(|(&length, spread)| level(length) * spread.sqrt() * unit).collect()
        });
        let (noises, errors) =
            (Vec::from_iter(members().map(|member| &member.noise)), correlation_of(&studies.covariance));
        let filter = || TraitsFilter::new(studies.members[0].correlation, &noises, errors.view(), progress);
        Ok(Self {
            studies,
            model,
            problems,
            progress,
            log_weights: weights.iter().map(|weight| weight.ln()).collect(),
            weights,
            rows: members().map(|member| super::union::rows(member.places, studies.variants)).collect(),
            lengths: lengths.collect(),
            separations: members().map(|member| Separation::new(member.correlation, progress)).collect(),
            filter: if studies.share_ld { filter()? } else { None },
            covariance: studies.covariance.clone(),
            estimate: None,
        })
    }

    fn absent(&self) -> Effect {
        let count = self.lengths.len();
        Effect {
            alpha: self.weights.clone(),
            log_bayes_factor: 0.0,
            means: self.lengths.iter().map(|lengths| vec![0.0; lengths.len()]).collect(),
            moments: Array2::zeros((count, count)),
            gain: 0.0,
            found: None,
            given: false,
        }
    }

    pub fn starting_effects(&self) -> Vec<Effect> {
        let mut effects: Vec<Effect> = (0..self.model.options.effects).map(|_| self.absent()).collect();
        for (effect, start) in effects.iter_mut().zip(self.model.start.iter().flat_map(|start| start.outer_iter())) {
            effect.given = true;
            for (study, means) in effect.means.iter_mut().enumerate() {
                let own = self.studies.members[study].places.iter().zip(&self.lengths[study]);
                *means = own.map(|(&j, length)| start[(j, study)] * length / self.model.mixture.units[study]).collect();
            }
        }
        effects
    }

    fn log_odds(&self, log_bayes_factors: &[f64]) -> Vec<f64> {
        log_bayes_factors.iter().zip(&self.log_weights).map(|(factor, weight)| factor + weight).collect()
    }

    fn find(&self, evidence: Evidence, previous: Option<f64>) -> Result<Found, Error> {
        let (mixture, progress) = (self.model.mixture, self.progress);
        let first_look = || FIRST_LOOK * evidence.unit_scales(mixture).0;
        let mut scale = if self.model.estimates_scale() { previous.unwrap_or_else(first_look) } else { 1.0 };
        let judge = |scale: f64| evidence.log_bayes_factors(mixture, scale, &self.log_weights, progress);
        let (mut log_bayes_factors, mut exact) = judge(scale)?;
        if self.model.estimates_scale() {
            let best = evidence.best_scale(mixture, &self.log_odds(&log_bayes_factors), &self.log_weights, progress)?;
            if (best / scale - 1.0).abs() > SETTLED {
                (scale, (log_bayes_factors, exact)) = (best, judge(best)?);
            }
        }
        Ok(Found { scale, evidence, log_bayes_factors, exact })
    }

    /// The log Bayes factor that effect `l` must exceed.
    fn threshold(&self, l: usize, effects: &[Effect]) -> f64 {
        if self.model.options.prior_variance == PriorVariance::Fixed {
            return f64::NEG_INFINITY;
        }
        let mut threshold = self.model.options.null_threshold;
        let earlier = || effects[..l].iter().filter(|effect| effect.found.is_some());
        if earlier().any(|effect| effect.log_bayes_factor < WEAK) {
            threshold = threshold.max(WEAK);
        }
        if effects[l].is_zero() && earlier().next().is_some() {
            threshold += self.studies.members.iter().map(|member| member.noise.log_odds_against()).fold(0.0, f64::max);
        }
        threshold
    }

    /// Sets the means, the moments and the gain of an effect that has been located.
    fn set_sizes(&self, effect: &mut Effect, found: &Found, residuals: &[Residual]) -> Result<(), Error> {
        let least_evidence = if self.model.estimates_scale() { LEAST_EVIDENCE } else { f64::NEG_INFINITY };
        let matters = |&j: &usize| effect.alpha[j] > LEAST_ALPHA && found.log_bayes_factors[j] > least_evidence;
        let variants: Vec<usize> = (0..self.studies.variants).filter(matters).collect();
        effect.gain = effect.log_bayes_factor;
        if variants.is_empty() {
            return Ok(());
        }
        let mut sizes = Array2::zeros((variants.len(), residuals.len()).f());
        let outputs = Outputs { mean: Some(sizes.view_mut()), ..Outputs::default() };
        found.evidence.select(&variants).posterior(self.model.mixture, found.scale, outputs, self.progress)?;
        // What the other effects take from each cell.
        let mut taken = Array2::zeros(sizes.dim());
        for ((place, k), size) in sizes.indexed_iter_mut() {
            let j = variants[place];
            *size *= self.rows[k][j].map_or(0.0, |row| self.lengths[k][row]);
            if let Some(row) = self.rows[k][j] {
                effect.means[k][row] = effect.alpha[j] * *size;
                taken[(place, k)] = self.problems[k].xty[row] - residuals[k].values[row];
            }
        }
        let alpha: Array1<f64> = variants.iter().map(|&j| effect.alpha[j]).collect();
        let means = &sizes * &alpha.insert_axis(Axis(1));
        effect.moments = linalg::multiply(means.t(), sizes.view());
        let precision = Cholesky::new(self.covariance.view()).ok_or(Error::NegativeResidualVariance)?.inverse();
        effect.gain += 0.5 * (linalg::multiply(means.t(), taken.view()) * precision).sum();
        Ok(())
    }

    /// The expected products of the residuals of two traits, over their degrees of freedom.
    fn residual_covariance(&self, squares: &Array2<f64>, effects: &[Effect], residuals: &[Residual]) -> Array2<f64> {
        let (mut products, mut freedom) = (squares.clone(), self.studies.members[0].sums.n - 1.0);
        for (l, effect) in effects.iter().enumerate().filter(|(_, effect)| effect.found.is_some()) {
            freedom -= 1.0;
            products += &effect.moments;
            for (k, (problem, residual)) in self.problems.iter().zip(residuals).enumerate() {
                // The other effects' products, less twice the trait's.
                let mut weights = difference(&problem.xty, &residual.values);
                simd::axpy(-1.0, &residual.subtracted[l].product, &mut weights);
                simd::axpy(-2.0, &problem.xty, &mut weights);
                for (other, means) in effect.means.iter().enumerate() {
                    let half = 0.5 * simd::dot(means, &weights);
                    products[(k, other)] += half;
                    products[(other, k)] += half;
                }
            }
        }
        products / freedom.max(1.0)
    }
}

impl Update for Regression<'_> {
    type Effect = Effect;

    fn update(&mut self, l: usize, effects: &mut [Effect], residuals: &[Residual]) -> Result<(), Error> {
        if l > 0 && effects[l - 1].is_zero() && effects[l].is_zero() {
            // The effect before has just found nothing in the same residuals.
            return Ok(());
        }
        let evidence = self.evidence(l, effects, residuals)?;
        let found = self.find(evidence, effects[l].found.as_ref().map(|found| found.scale))?;
        let mut alpha = self.log_odds(&found.log_bayes_factors);
        let (log_bayes_factor, mut effect) = (simd::softmax_in_place(&mut alpha), self.absent());
        if log_bayes_factor > self.threshold(l, effects) {
            (effect.alpha, effect.log_bayes_factor) = (alpha, log_bayes_factor);
            self.set_sizes(&mut effect, &found, residuals)?;
            effect.found = Some(found);
        }
        effects[l] = effect;
        Ok(())
    }

    fn noise_sd(&self, study: usize) -> f64 {
        self.covariance[(study, study)].sqrt()
    }

    fn objective(&mut self, effects: &[Effect], residuals: &[Residual]) -> f64 {
        let squares = self.studies.squares.as_ref();
        let is_classic = self.studies.members.iter().all(|member| member.noise.is_none());
        self.estimate =
            squares.filter(|_| is_classic).map(|squares| self.residual_covariance(squares, effects, residuals));
        effects.iter().map(|effect| effect.gain).sum()
    }

    fn has_run_away(&self, effects: &[Effect]) -> bool {
        let largest = |k: usize| self.problems[k].xty.iter().map(|u| u * u).fold(self.covariance[(k, k)], f64::max);
        let has_grown = |k: usize| {
            effects.iter().map(|effect| effect.moments[(k, k)]).fold(0.0, f64::max) > PAST_BELIEF * largest(k)
        };
        self.model.options.check_prior && (0..self.problems.len()).any(has_grown)
    }

    fn estimate(&mut self, _: &[Effect]) -> Result<(), Error> {
        if let Some(estimate) = self.estimate.take() {
            Cholesky::new(estimate.view()).ok_or(Error::NegativeResidualVariance)?;
            self.covariance = estimate;
        }
        Ok(())
    }
}
