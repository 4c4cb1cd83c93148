//! The update for one trait in one study.

use crate::correlation::{inverse_root, times};
use crate::effect::{Effect, Prior, Scale};
use crate::ibss::{Convergence, PAST_BELIEF, Residual, Stopping, Update};
use crate::noise::{GENOME_WIDE, Noise, Separation};
use crate::products::difference;
use crate::{Error, Options, PriorVariance, Sums};
use ndarray::Array2;
use numeric::simd::{self, dot, sum_by};
use numeric::{Halt, memory};
use std::sync::atomic::{AtomicBool, Ordering};

/// The state at the start of an iteration.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub alpha: Array2<f64>,
    pub prior_variances: Vec<f64>,
    pub residual_variance: f64,
}

/// The sums, for variants of unit length.
pub(crate) struct Problem<'a> {
    pub sums: &'a Sums,
    pub options: &'a Options,
    pub noise: &'a Noise,
    /// Each variant's sum of squares on the scale of the prior, less what the noise takes from it.
    pub information: Vec<f64>,
    pub xty: Vec<f64>,
    /// Set by another thread once the fit is not wanted.
    pub abandoned: Option<&'a AtomicBool>,
}

impl<'a> Problem<'a> {
    pub fn new(sums: &'a Sums, noise: &'a Noise, options: &'a Options) -> Self {
        let unit_scale: Vec<f64> = sums.xtx.iter().map(|&sum| inverse_root(sum)).collect();
        let mut information = if options.standardize { sums.standardised().xtx } else { sums.xtx.clone() };
        // Exactly equal values select the quicker kernels.
        let largest = simd::max(&information);
        information.iter_mut().filter(|d| **d > largest * (1.0 - 1e-12)).for_each(|d| *d = largest);
        if let Some(shares) = noise.information() {
            information = times(&information, shares);
        }
        Self { sums, options, noise, information, xty: times(&sums.xty, &unit_scale), abandoned: None }
    }

    /// Whether every update raises one lower bound of the likelihood.
    pub fn is_classic(&self) -> bool {
        self.noise.is_none() && self.options.small_sample.is_none()
    }

    pub fn set_rule(&self) -> crate::SetRule {
        if self.noise.is_none() { crate::SetRule::Fewest } else { crate::SetRule::Margin }
    }

    pub fn stopping(&self) -> Stopping {
        let Options { convergence, tolerance, max_iterations, .. } = *self.options;
        let convergence = if self.is_classic() { convergence } else { Convergence::Probabilities };
        Stopping { convergence, tolerance, max_iterations }
    }

    /// Effects by variants, and then the null if it has weight.
    pub fn alpha(&self, effects: &[Effect]) -> Array2<f64> {
        let at_null = |effect: &Effect| self.options.null_weight * (-effect.log_bayes_factor).exp();
        self.stack(effects.iter().map(|effect| (&effect.alpha[..], at_null(effect))))
    }

    /// A matrix from each row's values at the variants and at the null.
    pub fn stack<'b>(&self, rows: impl ExactSizeIterator<Item = (&'b [f64], f64)>) -> Array2<f64> {
        let has_null = self.options.null_weight > 0.0;
        let shape = (rows.len(), self.xty.len() + usize::from(has_null));
        let mut values = Vec::with_capacity(shape.0 * shape.1);
        for (variants, null) in rows {
            values.extend_from_slice(variants);
            values.extend(has_null.then_some(null));
        }
        Array2::from_shape_vec(shape, values).expect("a value for each variant")
    }
}

/// One run of the loop on a [`Problem`].
pub(crate) struct Regression<'a> {
    problem: &'a Problem<'a>,
    prior: &'a Prior<'a>,
    separation: Separation<'a>,
    pub residual_variance: f64,
    /// The expected residual sum of squares after the last iteration.
    squares: f64,
    pub trace: Vec<Snapshot>,
}

impl<'a> Regression<'a> {
    pub fn new(problem: &'a Problem<'a>, prior: &'a Prior<'a>, separation: Separation<'a>) -> Self {
        let residual_variance = problem.options.residual_variance.unwrap_or(problem.sums.trait_variance);
        Self { problem, prior, separation, residual_variance, squares: problem.sums.yty, trace: Vec::new() }
    }

    /// The expected sum of squares of `residual`, from which the effects but `left_in` have been taken. Weighing
    /// each product by twice the mean less what was multiplied cancels the first-order error of its lag.
    fn expected_squares(&self, effects: &[Effect], residual: &Residual, left_in: Option<usize>) -> f64 {
        let Problem { xty, sums, .. } = self.problem;
        let fitted = difference(xty, &residual.values);
        let taken = effects.iter().zip(&residual.subtracted).enumerate();
        let terms = taken.filter(|(l, (effect, _))| Some(*l) != left_in && effect.second_moment > 0.0);
        let terms = terms.map(|(_, (effect, subtracted))| {
            let inputs = [&effect.mean[..], &subtracted.vector, &fitted, &subtracted.product];
            let with_others = sum_by(inputs, |[mean, near, all, own]| (2.0 * mean - near) * (all - own));
            effect.second_moment - 2.0 * dot(&effect.mean, xty) + with_others
        });
        sums.yty + terms.sum::<f64>()
    }

    /// What effect `l` is fitted to, with 0 at the variants that it may not have. `scale` gains the noise.
    fn scores_under_noise(
        &mut self,
        l: usize,
        effects: &[Effect],
        Residual { values, subtracted }: &Residual,
        scale: &mut Scale,
    ) -> Result<Vec<f64>, Halt> {
        let (noise, unit, is_new) = (self.problem.noise, scale.variance, effects[l].size == 0.0);
        let all: f64 = effects.iter().map(|effect| effect.size).sum();
        let variance = |relief: f64| unit * noise.inflation((all - relief) / unit, effects[l].size / unit);
        let scores_of = |residual: &[f64], barred: &[usize]| {
            let mut scores = noise.scores(residual).into_owned();
            barred.iter().for_each(|&j| scores[j] = 0.0);
            scores
        };
        let earlier = effects[..l].iter().filter(|effect| effect.size > 0.0);
        if is_new && earlier.clone().next().is_some() {
            scale.threshold += noise.log_odds_against();
        }
        let mut barred = self.separation.barred(earlier.map(|effect| &effect.alpha[..]))?;
        let (mut residual, mut relief) = (values.clone(), 0.0);
        if let Some(remote) = noise.remote {
            let others = (0..effects.len()).filter(|&k| k != l && effects[k].size > 0.0);
            let taken = remote.of(others.map(|k| (&subtracted[k].product[..], effects[k].size)));
            let mut restored = values.clone();
            let reliefs = taken.restore_each(&mut restored);
            let scores = scores_of(&restored, &barred);
            let z_squared = scores.iter().zip(&reliefs).map(|(score, &relief)| score * score / variance(relief));
            if let Some(top) = self.prior.most_probable(z_squared, 0.0) {
                barred.extend(taken.restore_for(top, &mut residual));
                relief = reliefs[top];
            }
        }
        scale.variance = variance(relief);
        let mut scores = scores_of(&residual, &barred);
        // Split between two equal signals, a new effect would leave too little of either for another to take.
        let z_squared = scores.iter().map(|score| score * score / scale.variance);
        if let Some(top) = is_new.then(|| self.prior.most_probable(z_squared, GENOME_WIDE)).flatten() {
            self.separation.unrelated(top)?.into_iter().for_each(|j| scores[j] = 0.0);
        }
        Ok(scores)
    }

    /// The lower bound at a fixed point, written so that each effect may have a residual variance of its own.
    fn approximate_objective(&self, effects: &[Effect]) -> f64 {
        let Problem { xty, sums, noise, options, .. } = self.problem;
        let scores = noise.scores(xty);
        let variance = options.residual_variance.unwrap_or(sums.trait_variance);
        let without_effects = -0.5 * (sums.n * (std::f64::consts::TAU * variance).ln() + sums.yty / variance);
        without_effects + effects.iter().map(|effect| effect.gain(&scores, noise.information())).sum::<f64>()
    }
}

impl Update for Regression<'_> {
    type Effect = Effect;

    fn begin(&mut self, iteration: usize, effects: &[Effect]) -> Result<(), Error> {
        if self.problem.abandoned.is_some_and(|abandoned| abandoned.load(Ordering::Relaxed)) {
            return Err(Halt::Cancelled.into());
        }
        if self.problem.options.track {
            let bytes = 16.0 * (effects.len() * self.problem.xty.len()) as f64 * (iteration + 1) as f64;
            memory::require(bytes, "the trace of the fit")?;
            self.trace.truncate(iteration);
            self.trace.push(Snapshot {
                alpha: self.problem.alpha(effects),
                prior_variances: effects.iter().map(|effect| effect.variance).collect(),
                residual_variance: self.residual_variance,
            });
        }
        Ok(())
    }

    fn update(&mut self, l: usize, effects: &mut [Effect], residuals: &[Residual]) -> Result<(), Error> {
        let Problem { noise, options, sums, .. } = self.problem;
        let mut scale = Scale { variance: self.residual_variance, freedom: None, threshold: options.null_threshold };
        if let Some(prior) = options.small_sample {
            let freedom = sums.n - 1.0 + prior.shape;
            let squares = self.expected_squares(effects, &residuals[0], Some(l)) + prior.scale * sums.trait_variance;
            (scale.variance, scale.freedom) = (squares.max(1e-12 * sums.yty) / freedom, Some(freedom));
        }
        if noise.is_none() {
            effects[l].update(&residuals[0].values, scale, self.prior, options);
            return Ok(());
        }
        let scores = self.scores_under_noise(l, effects, &residuals[0], &mut scale)?;
        effects[l].update(&scores, scale, self.prior, options);
        if let Some(shares) = noise.information() {
            effects[l].rescale(shares);
        }
        Ok(())
    }

    fn noise_sd(&self, _: usize) -> f64 {
        self.residual_variance.sqrt()
    }

    fn objective(&mut self, effects: &[Effect], residuals: &[Residual]) -> f64 {
        self.squares = self.expected_squares(effects, &residuals[0], None);
        if !self.problem.is_classic() {
            return self.approximate_objective(effects);
        }
        -0.5 * self.problem.sums.n * (std::f64::consts::TAU * self.residual_variance).ln()
            - self.squares / (2.0 * self.residual_variance)
            - effects.iter().map(|effect| effect.divergence).sum::<f64>()
    }

    fn has_run_away(&self, effects: &[Effect]) -> bool {
        let Problem { options, sums, xty, .. } = self.problem;
        let largest_square = || xty.iter().map(|u| u * u).fold(sums.trait_variance, f64::max);
        options.check_prior
            && options.prior_variance != PriorVariance::Fixed
            && effects.iter().map(|effect| effect.variance).fold(0.0, f64::max) > PAST_BELIEF * largest_square()
    }

    fn estimate(&mut self, _: &[Effect]) -> Result<(), Error> {
        if let Some((lower, upper)) = self.problem.options.residual_bounds.filter(|_| self.problem.noise.is_none()) {
            self.residual_variance = (self.squares / self.problem.sums.n).max(lower).min(upper);
            if self.residual_variance <= 0.0 {
                return Err(Error::NegativeResidualVariance);
            }
        }
        Ok(())
    }
}
