//! Iterative Bayesian stepwise selection: each effect in turn is fitted to what the others leave.
//!
//! The loop knows only residuals, one for each study. What an effect is, and how it is fitted to
//! them, belongs to an [`Update`].

use crate::products::{Multiplied, Products};
use crate::{Error, Options};
use numeric::Progress;
use numeric::simd::axpy;

/// Bounds of how far a residual z-score may be out of date, for each effect. Between them it is the
/// tolerance; the objective's error is of the order of its square.
const SMALLEST_SLACK: f64 = 1e-11;
const LARGEST_SLACK: f64 = 1e-3;
/// An effect is past belief once its square is this many times the largest that any variant shows by itself.
pub(crate) const PAST_BELIEF: f64 = 100.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Converged,
    OutOfIterations,
    /// Stopped by [`Options::check_prior`].
    PriorTooLarge,
}

impl Outcome {
    /// Whether the effects grew past belief, or had time enough to settle and did not.
    pub(crate) fn is_runaway(self, options: &Options) -> bool {
        let had_time = options.max_iterations >= Options::default().max_iterations;
        self == Self::PriorTooLarge || (self == Self::OutOfIterations && had_time)
    }
}

/// What must change by less than the tolerance for a fit to end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Convergence {
    /// For updates that never lower it.
    Objective,
    /// That of any effect being at any variant.
    Probabilities,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Stopping {
    pub convergence: Convergence,
    pub tolerance: f64,
    pub max_iterations: usize,
}

/// One effect's posterior.
pub(crate) trait Posterior {
    /// The probability of each variant.
    fn alpha(&self) -> &[f64];
    /// The posterior mean in one study, for its variants scaled to unit length.
    fn mean(&self, study: usize) -> &[f64];
    /// Whether the last update left it at exactly 0.
    fn is_zero(&self) -> bool;
}

/// The replaceable part of SuSiE: the single-effect regression, and the variances that it needs.
pub(crate) trait Update {
    type Effect: Posterior;

    /// Called before an iteration, which may be a repeat of an earlier one.
    fn begin(&mut self, _iteration: usize, _effects: &[Self::Effect]) -> Result<(), Error> {
        Ok(())
    }

    /// Fits effect `l` to `residuals`, which lack all the other effects.
    fn update(&mut self, l: usize, effects: &mut [Self::Effect], residuals: &[Residual]) -> Result<(), Error>;

    /// The standard deviation of a residual that holds no effect.
    fn noise_sd(&self, _study: usize) -> f64 {
        1.0
    }

    /// The objective after an iteration.
    fn objective(&mut self, effects: &[Self::Effect], residuals: &[Residual]) -> f64;

    /// Whether the effects have grown past belief.
    fn has_run_away(&self, _effects: &[Self::Effect]) -> bool {
        false
    }

    /// Updates what the effects share, between iterations.
    fn estimate(&mut self, _effects: &[Self::Effect]) -> Result<(), Error> {
        Ok(())
    }
}

/// One study's products of its variants, scaled to unit length, with what is left of its trait.
pub(crate) struct Residual {
    pub values: Vec<f64>,
    /// For each effect, what has been subtracted: a vector close to its mean, and that times the LD.
    pub subtracted: Vec<Multiplied>,
}

pub(crate) struct State<E> {
    pub effects: Vec<E>,
    /// After each iteration.
    pub objective: Vec<f64>,
    pub outcome: Outcome,
}

impl<E> State<E> {
    pub fn last_objective(&self) -> f64 {
        self.objective.last().copied().unwrap_or(f64::NEG_INFINITY)
    }
}

/// Iterates from `effects`. Each study has its `traits`, the residual without any effect, and its `products`;
/// studies that share their LD may share those.
pub(crate) fn solve<U: Update>(
    model: &mut U,
    mut effects: Vec<U::Effect>,
    traits: &[&[f64]],
    products: &mut [Products],
    stopping: Stopping,
    progress: &Progress,
) -> Result<State<U::Effect>, Error> {
    let start = |values: &&[f64]| Residual {
        values: values.to_vec(),
        subtracted: vec![Multiplied::zero(values.len()); effects.len()],
    };
    let mut sweep = Sweep {
        residuals: traits.iter().map(start).collect(),
        products,
        slack: stopping.tolerance.clamp(SMALLEST_SLACK, LARGEST_SLACK),
        progress,
    };
    for (l, effect) in effects.iter().enumerate() {
        if (0..traits.len()).any(|study| effect.mean(study).iter().any(|&b| b != 0.0)) {
            sweep.subtract(model, l, effect)?;
        }
    }
    let (mut objectives, mut outcome) = (Vec::<f64>::new(), Outcome::OutOfIterations);
    while objectives.len() < stopping.max_iterations {
        model.begin(objectives.len(), &effects)?;
        let largest_change = sweep.run(model, &mut effects, objectives.is_empty(), stopping.convergence)?;
        let objective = model.objective(&effects, &sweep.residuals);
        if !objective.is_finite() {
            return Err(Error::Diverged);
        }
        let change = objectives.last().map(|previous| match stopping.convergence {
            Convergence::Objective => objective - previous,
            Convergence::Probabilities => largest_change,
        });
        if change.is_some_and(|change| change < -1e-9 - 1e-13 * objective.abs()) && sweep.slack > SMALLEST_SLACK {
            // Only the lag of the products can lower it. Go on with less, and forget the two values in doubt.
            sweep.slack = (0.01 * sweep.slack).max(SMALLEST_SLACK);
            objectives.pop();
            continue;
        }
        objectives.push(objective);
        if model.has_run_away(&effects) {
            outcome = Outcome::PriorTooLarge;
            break;
        }
        if change.is_some_and(|change| change < stopping.tolerance) {
            outcome = Outcome::Converged;
            break;
        }
        model.estimate(&effects)?;
        progress.advance(1)?;
    }
    Ok(State { effects, objective: objectives, outcome })
}

struct Sweep<'a, 'b> {
    residuals: Vec<Residual>,
    products: &'a mut [Products<'b>],
    slack: f64,
    progress: &'a Progress,
}

impl Sweep<'_, '_> {
    /// Updates each effect, and returns the largest change in a probability if that is watched.
    fn run<U: Update>(
        &mut self,
        model: &mut U,
        effects: &mut [U::Effect],
        first: bool,
        watch: Convergence,
    ) -> Result<f64, Error> {
        // Once the residuals as they stand have been found to hold nothing, no absent effect need look again.
        let (mut exhausted, mut largest_change) = (false, 0.0f64);
        for l in 0..effects.len() {
            if exhausted && effects[l].is_zero() && !first {
                continue;
            }
            self.progress.check()?;
            for Residual { values, subtracted } in &mut self.residuals {
                axpy(1.0, &subtracted[l].product, values);
            }
            let before = (watch == Convergence::Probabilities).then(|| effects[l].alpha().to_vec());
            model.update(l, effects, &self.residuals)?;
            for (before, now) in before.iter().flatten().zip(effects[l].alpha()) {
                largest_change = largest_change.max((before - now).abs());
            }
            exhausted = effects[l].is_zero();
            if exhausted {
                self.residuals.iter_mut().for_each(|residual| residual.subtracted[l].clear());
            } else {
                self.subtract(model, l, &effects[l])?;
            }
        }
        Ok(largest_change)
    }

    fn subtract<U: Update>(&mut self, model: &U, l: usize, effect: &U::Effect) -> Result<(), Error> {
        for (study, Residual { values, subtracted }) in self.residuals.iter_mut().enumerate() {
            let products = &mut self.products[study % self.products.len()];
            products.follow(&mut subtracted[l], effect.mean(study), self.slack * model.noise_sd(study))?;
            axpy(-1.0, &subtracted[l].product, values);
        }
        Ok(())
    }
}
