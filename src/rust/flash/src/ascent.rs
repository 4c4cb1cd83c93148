//! Coordinate ascent on some factors, the rest held still. Adding a factor and backfitting both use it.

use crate::Error;
use crate::conditional::{Conditional, runs};
use crate::factor::Factor;
use crate::model::Model;
use crate::noise::Noise;
use crate::residuals::Residuals;
use crate::update::Updater;
use numeric::{Halt, simd, vectorized};
use shrinkage::ebnm::Effort;

/// Errors below this share of the residuals' own are lost in a difference of sums.
const CANCELLED: f64 = 1e-7;
/// Free factors can turn into each other past a saddle, where the gains are small until extrapolation gathers pace.
/// So they stop only after this many small gains in a row.
const PATIENCE: usize = 8;
/// But two gains that are together below this share of the tolerance would not grow past it in that time.
const SPENT: f64 = 0.05;
/// The first moves are large and say little of the way ahead, so extrapolation (Ang and Gillis 2019, Neural Comput
/// 31:417) begins after this many sweeps.
const PLAIN_SWEEPS: usize = 3;
/// Its step `β`, as a share of the last move. Near 1 it keeps up the momentum; a longer one fails often, and each
/// failure costs a sweep.
const FIRST_STEP: f64 = 0.5;
const LONGEST_STEP: f64 = 1.05;
/// What `β` is multiplied by after a success and after a failure: gently, as the best value drifts slowly.
const STEP_GROWTH: f64 = 1.1;
const STEP_DECAY: f64 = 0.9;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// A gain in the ELBO of no more than this is none.
    pub tolerance: f64,
    pub sweeps: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Report {
    /// What each sweep gained; infinite where there was no bound before it. A loss is undone.
    pub gains: Vec<f64>,
    /// Whether the limit on sweeps was reached.
    pub stopped_early: bool,
    /// The seconds from the start until each greedy factor was accepted or refused.
    pub seconds: Vec<f64>,
}

/// The fit after a sweep that gained.
pub struct Sweep<'a> {
    /// Counted from 0, in this backfit or for this greedy factor.
    pub index: usize,
    /// The factors being updated.
    pub factors: &'a [Factor],
    pub elbo: f64,
}

/// Sees each [`Sweep`], on the calling thread, and says whether the fit has converged.
pub type Monitor<'a> = &'a dyn Fn(Sweep) -> Result<bool, Halt>;

#[derive(Clone)]
pub struct State {
    pub factors: Vec<Factor>,
    pub noise: Noise,
}

impl State {
    /// Leaves out the divergences of the factors held still.
    pub fn elbo(&self) -> f64 {
        self.noise.log_likelihood - self.factors.iter().map(Factor::divergence).sum::<f64>()
    }
}

pub struct Ascent<'a> {
    residuals: &'a Residuals<'a>,
    updater: Updater<'a>,
    /// The dimension updated last, whose sums give the noise.
    last: usize,
    /// The residuals' own error sums, if the noise can be had from sums.
    pub base: Option<Vec<f64>>,
    /// The last dimension's problem, kept while it cannot change.
    kept: Option<Conditional>,
}

impl<'a> Ascent<'a> {
    pub fn new(
        residuals: &'a Residuals,
        updater: Updater<'a>,
        factors: &[Factor],
        noise: &Noise,
    ) -> Result<Self, Halt> {
        let only_rows = !factors.is_empty() && all_fixed(factors, 1);
        let last = residuals.model.group_dim().unwrap_or(usize::from(!only_rows));
        let from_sums = !residuals.model.needs_entries() && runs(factors.len(), residuals.model, noise).count() <= 1;
        let base = from_sums.then(|| residuals.error_sums(last, &[], noise)).transpose()?;
        Ok(Self { residuals, updater, last, base, kept: None })
    }

    /// Sweeps until one gains no more than the tolerance, even with every prior searched for afresh; or until the
    /// `monitor` is satisfied.
    pub fn run(
        &mut self,
        state: &mut State,
        limits: &Limits,
        monitor: Option<Monitor>,
        report: &mut Report,
    ) -> Result<(), Error> {
        // The point before `state`, and the room in which the next is tried.
        let mut trial = state.clone();
        let (model, mut step, mut effort) = (self.residuals.model, FIRST_STEP, Effort::Step);
        let can_turn = state.factors.len() > 1 && !(0..2).any(|dim| all_fixed(&state.factors, dim));
        let (mut small_gains, mut gaining_sweeps, mut converged) = (0, 0, false);
        for sweep in 0..limits.sweeps {
            self.residuals.progress.advance(1)?;
            let before = if state.factors.iter().all(Factor::is_settled) { state.elbo() } else { f64::NEG_INFINITY };
            let mut extrapolated = sweep >= PLAIN_SWEEPS && effort == Effort::Step;
            if extrapolated {
                trial.extrapolate(state, step, model);
                self.sweep(&mut trial, effort)?;
                extrapolated = trial.elbo() > before;
                step = if extrapolated { (STEP_GROWTH * step).min(LONGEST_STEP) } else { STEP_DECAY * step };
            }
            if !extrapolated {
                trial.extrapolate(state, 0.0, model);
                self.sweep(&mut trial, effort)?;
            }
            let gain = trial.elbo() - before;
            if gain > 0.0 {
                std::mem::swap(state, &mut trial);
                if let Some(monitor) = monitor {
                    let elbo = state.elbo() - self.residuals.held().map(Factor::divergence).sum::<f64>();
                    converged = monitor(Sweep { index: gaining_sweeps, factors: &state.factors, elbo })?;
                }
                gaining_sweeps += 1;
            }
            report.gains.push(gain);
            small_gains = if gain > limits.tolerance { 0 } else { small_gains + 1 };
            converged |=
                state.factors.iter().all(|factor| factor.zero) || (small_gains > 0 && effort == Effort::Global);
            if converged {
                break;
            }
            let is_spent = report.gains.iter().rev().take(2).sum::<f64>() < SPENT * limits.tolerance;
            let is_turning = can_turn && gain > 0.0 && small_gains < PATIENCE && !is_spent;
            effort = if small_gains == 0 || is_turning { Effort::Step } else { Effort::Global };
        }
        report.stopped_early |= !converged && small_gains == 0;
        // It may hold a precision for each entry.
        drop(trial);
        state.noise.restore(model);
        Ok(())
    }

    /// Updates one side of every factor, then the other, then the noise.
    fn sweep(&mut self, State { factors, noise }: &mut State, effort: Effort) -> Result<(), Error> {
        let (residuals, updater) = (self.residuals, self.updater);
        let mut sums = Vec::new();
        for dim in [1 - self.last, self.last] {
            let gives_noise = dim == self.last && self.base.is_some();
            if !gives_noise && all_fixed(factors, dim) {
                continue;
            }
            sums = vec![0.0; residuals.model.size[dim]];
            for members in runs(factors.len(), residuals.model, noise) {
                let kept = self.kept.take().filter(|_| gives_noise);
                let conditional = kept.map_or_else(|| Conditional::new(residuals, factors, members, dim, noise), Ok)?;
                conditional.visit(residuals, factors, noise, &mut sums, |_, factor, problem| {
                    // A side that was started against zeros has nothing to learn from yet.
                    let waits = factor.sides[dim].prior.is_none() && !factor.sides[1 - dim].settled;
                    let waits = waits && simd::min(&problem.s).is_infinite() && !factor.sides[dim].is_zero();
                    let side = &mut factor.sides[dim];
                    if side.is_fixed() || (waits && dim != self.last) {
                        return Ok(());
                    }
                    match residuals.model.correlation_along(dim) {
                        Some(errors) => updater.coupled(side, problem, errors, effort)?,
                        None => updater.independent(side, problem, effort)?,
                    }
                    if side.is_zero() && factor.is_free() {
                        factor.set_to_zero();
                    }
                    Ok(())
                })?;
                if gives_noise && all_fixed(factors, 1 - dim) {
                    self.kept = Some(conditional);
                }
            }
        }
        if !self.fit_noise(sums, noise) {
            residuals.fit_noise(&factors.iter().collect::<Vec<_>>(), noise)?;
        }
        Ok(())
    }

    /// What `factor` would add to the residuals' error sums, as it stands.
    pub fn added_errors(&self, factor: &Factor, noise: &Noise) -> Result<Vec<f64>, Error> {
        let conditional = Conditional::new(self.residuals, std::slice::from_ref(factor), 0..1, self.last, noise)?;
        self.errors_under(&conditional, factor.clone(), noise)
    }

    /// What the error sums gain without `factor`, which is held: its means are added back, and its variances go.
    pub fn errors_of_removal(&self, factor: &Factor, noise: &Noise) -> Result<Vec<f64>, Error> {
        let conditional = Conditional::new(self.residuals, std::slice::from_ref(factor), 0..1, self.last, noise)?;
        let as_it_is = self.errors_under(&conditional, factor.clone(), noise)?;
        let mut certain = factor.clone();
        certain.sides.iter_mut().for_each(|side| side.variance.fill(0.0));
        let conditional = conditional.with_variances_of(self.residuals, std::slice::from_ref(&certain), noise)?;
        let mut added = self.errors_under(&conditional, certain.clone(), noise)?;
        simd::axpy(-1.0, &as_it_is, &mut added);
        certain.sides[self.last].mean.iter_mut().for_each(|mean| *mean = -*mean);
        simd::axpy(1.0, &self.errors_under(&conditional, certain, noise)?, &mut added);
        Ok(added)
    }

    fn errors_under(&self, conditional: &Conditional, factor: Factor, noise: &Noise) -> Result<Vec<f64>, Error> {
        let mut sums = vec![0.0; self.residuals.model.size[self.last]];
        conditional.visit(self.residuals, &mut [factor], noise, &mut sums, |_, _, _| Ok(()))?;
        Ok(sums)
    }

    /// Estimates the noise from what is `added` to the residuals' error sums. False if it cannot be had from them.
    pub fn fit_noise(&self, mut added: Vec<f64>, noise: &mut Noise) -> bool {
        let Some(base) = &self.base else { return false };
        simd::axpy(1.0, base, &mut added);
        let accurate = match self.residuals.model.group_dim() {
            Some(_) => added.iter().zip(base).all(|(sum, base)| *sum >= CANCELLED * base),
            None => simd::sum(&added) >= CANCELLED * simd::sum(base),
        };
        if accurate {
            noise.fit_sums(self.residuals.model, &added);
        }
        accurate
    }
}

fn all_fixed(factors: &[Factor], dim: usize) -> bool {
    factors.iter().all(|factor| factor.sides[dim].is_fixed())
}

impl State {
    /// Becomes `ahead`, with its means moved on by `step` times the way from here to there.
    fn extrapolate(&mut self, ahead: &mut State, step: f64, model: &Model) {
        self.noise.release();
        self.noise = ahead.noise.lend(model);
        for (factor, ahead) in self.factors.iter_mut().zip(&ahead.factors) {
            factor.zero = ahead.zero;
            let step = if ahead.zero { 0.0 } else { step };
            for (side, ahead) in factor.sides.iter_mut().zip(&ahead.sides) {
                let means = side.mean.iter_mut().zip(&ahead.mean);
                vectorized!(means.for_each(|(mean, ahead)| *mean = ahead + step * (ahead - *mean)));
                side.variance.copy_from_slice(&ahead.variance);
                side.prior.clone_from(&ahead.prior);
                (side.divergence, side.settled) = (ahead.divergence, ahead.settled);
            }
        }
    }
}
