//! Iterative Bayesian stepwise selection: each effect in turn is fitted to what the others leave.

use crate::correlation::{inverse_root, times};
use crate::effect::{Effect, Prior};
use crate::products::{Multiplied, Products, difference};
use crate::{Error, Options, PriorVariance, Sums};
use ndarray::Array2;
use numeric::simd::{self, axpy, dot, sum_by};
use numeric::{Progress, memory};

/// Bounds of how far a residual z-score may be out of date, for each effect. Between them it is the
/// tolerance; the objective's error is of the order of its square.
const SMALLEST_SLACK: f64 = 1e-11;
const LARGEST_SLACK: f64 = 1e-3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Converged,
    OutOfIterations,
    /// Stopped by [`Options::check_prior`].
    PriorTooLarge,
}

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
    /// Each variant's sum of squares on the scale of the prior.
    pub information: Vec<f64>,
    xty: Vec<f64>,
}

pub(crate) struct State {
    pub effects: Vec<Effect>,
    /// Close to each effect's mean, with its product.
    followers: Vec<Multiplied>,
    slack: f64,
    /// X'y less all those products.
    pub residual: Vec<f64>,
    pub residual_variance: f64,
    pub objective: Vec<f64>,
    pub outcome: Outcome,
    pub trace: Vec<Snapshot>,
}

impl<'a> Problem<'a> {
    pub fn new(sums: &'a Sums, options: &'a Options) -> Self {
        let unit_scale: Vec<f64> = sums.xtx.iter().map(|&sum| inverse_root(sum)).collect();
        let mut information = if options.standardize { sums.standardised().xtx } else { sums.xtx.clone() };
        // Exactly equal values select the quicker kernels.
        let largest = simd::max(&information);
        information.iter_mut().filter(|d| **d > largest * (1.0 - 1e-12)).for_each(|d| *d = largest);
        Self { sums, options, information, xty: times(&sums.xty, &unit_scale) }
    }

    /// Iterates from effects with the given means, for variants of unit length.
    pub fn solve(
        &self,
        means: Vec<Vec<f64>>,
        prior: &Prior,
        products: &mut Products,
        progress: &Progress,
    ) -> Result<State, Error> {
        let options = self.options;
        let mut state = self.start(means, prior, products)?;
        let largest_prior = self.largest_sensible_prior();
        while state.objective.len() < options.max_iterations {
            if options.track {
                state.trace.push(self.snapshot(&state)?);
            }
            self.update_effects(&mut state, prior, products, progress)?;
            let squares = self.expected_squares(&state);
            let divergence: f64 = state.effects.iter().map(|effect| effect.divergence).sum();
            let objective = -0.5 * self.sums.n * (std::f64::consts::TAU * state.residual_variance).ln()
                - squares / (2.0 * state.residual_variance)
                - divergence;
            if !objective.is_finite() {
                return Err(Error::Diverged);
            }
            let previous = state.objective.last().copied();
            if previous.is_some_and(|previous| objective < previous - 1e-9 - 1e-13 * previous.abs())
                && state.slack > SMALLEST_SLACK
            {
                // Only the followers' lag can lower it. Go on with less, and forget the two values in doubt.
                state.slack = (0.01 * state.slack).max(SMALLEST_SLACK);
                state.objective.pop();
                state.trace.truncate(state.objective.len());
                continue;
            }
            state.objective.push(objective);
            if state.effects.iter().any(|effect| effect.variance > largest_prior) {
                state.outcome = Outcome::PriorTooLarge;
                break;
            }
            if previous.is_some_and(|previous| objective - previous < options.tolerance) {
                state.outcome = Outcome::Converged;
                break;
            }
            if let Some((lower, upper)) = options.residual_bounds {
                state.residual_variance = (squares / self.sums.n).max(lower).min(upper);
                if state.residual_variance <= 0.0 {
                    return Err(Error::NegativeResidualVariance);
                }
            }
            progress.advance(1)?;
        }
        Ok(state)
    }

    fn start(&self, means: Vec<Vec<f64>>, prior: &Prior, products: &mut Products) -> Result<State, Error> {
        let variances = self.options.scaled_prior_variances.iter().cycle().map(|v| v * self.sums.trait_variance);
        let residual_variance = self.options.residual_variance.unwrap_or(self.sums.trait_variance);
        let slack = self.options.tolerance.clamp(SMALLEST_SLACK, LARGEST_SLACK);
        let mut residual = self.xty.clone();
        let mut followers = vec![Multiplied::zero(residual.len()); means.len()];
        for (follower, mean) in followers.iter_mut().zip(&means).filter(|(_, mean)| mean.iter().any(|&b| b != 0.0)) {
            products.follow(follower, mean, slack * residual_variance.sqrt())?;
            axpy(-1.0, &follower.product, &mut residual);
        }
        let effects =
            means.into_iter().zip(variances).map(|(mean, variance)| Effect::new(mean, variance, prior)).collect();
        let (objective, trace) = (Vec::new(), Vec::new());
        Ok(State {
            effects,
            followers,
            slack,
            residual,
            residual_variance,
            objective,
            outcome: Outcome::OutOfIterations,
            trace,
        })
    }

    fn largest_sensible_prior(&self) -> f64 {
        if !self.options.check_prior || self.options.prior_variance == PriorVariance::Fixed {
            return f64::INFINITY;
        }
        let variance = self.sums.trait_variance;
        let largest_z_squared = self.xty.iter().map(|u| u * u / variance).fold(1.0, f64::max);
        100.0 * largest_z_squared * variance
    }

    fn update_effects(
        &self,
        state: &mut State,
        prior: &Prior,
        products: &mut Products,
        progress: &Progress,
    ) -> Result<(), Error> {
        let State { effects, followers, residual, residual_variance, .. } = state;
        // Once the residual as it stands has been found to hold nothing, no absent effect need look again.
        let mut exhausted = false;
        for (effect, follower) in effects.iter_mut().zip(followers) {
            if exhausted && effect.variance == 0.0 && effect.is_zero() && !state.objective.is_empty() {
                continue;
            }
            progress.check()?;
            axpy(1.0, &follower.product, residual);
            effect.update(residual, *residual_variance, prior, self.options);
            exhausted = effect.is_zero();
            if exhausted {
                *follower = Multiplied::zero(residual.len());
            } else {
                products.follow(follower, &effect.mean, state.slack * residual_variance.sqrt())?;
                axpy(-1.0, &follower.product, residual);
            }
        }
        Ok(())
    }

    /// The expected residual sum of squares. Weighing each product by twice the mean less its
    /// follower cancels the first-order error of the followers' lag.
    fn expected_squares(&self, state: &State) -> f64 {
        let fitted = difference(&self.xty, &state.residual);
        let present = state.effects.iter().zip(&state.followers).filter(|(effect, _)| !effect.is_zero());
        let terms = present.map(|(effect, follower)| {
            let inputs = [&effect.mean[..], &follower.vector, &fitted, &follower.product];
            let with_others = sum_by(inputs, |[mean, near, all, own]| (2.0 * mean - near) * (all - own));
            effect.second_moment - 2.0 * dot(&effect.mean, &self.xty) + with_others
        });
        self.sums.yty + terms.sum::<f64>()
    }

    fn snapshot(&self, state: &State) -> Result<Snapshot, Error> {
        let bytes = 16.0 * (state.effects.len() * self.xty.len()) as f64 * (state.trace.len() + 1) as f64;
        memory::require(bytes, "the trace of the fit")?;
        Ok(Snapshot {
            alpha: self.alpha(state),
            prior_variances: state.effects.iter().map(|effect| effect.variance).collect(),
            residual_variance: state.residual_variance,
        })
    }

    /// Effects by variants, and then the null if it has weight.
    pub fn alpha(&self, state: &State) -> Array2<f64> {
        self.stack(
            state
                .effects
                .iter()
                .map(|effect| (&effect.alpha[..], self.options.null_weight * (-effect.log_bayes_factor).exp())),
        )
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

impl State {
    pub fn last_objective(&self) -> f64 {
        self.objective.last().copied().unwrap_or(f64::NEG_INFINITY)
    }

    /// The sum of the effects' means, for variants of unit length.
    pub fn total_mean(&self) -> Vec<f64> {
        let mut total = vec![0.0; self.residual.len()];
        self.effects.iter().for_each(|effect| simd::axpy(1.0, &effect.mean, &mut total));
        total
    }
}
