//! Coordinate ascent on some factors, the rest held still. Adding a factor and backfitting both use it.

use crate::Error;
use crate::conditional::{Conditional, runs};
use crate::factor::Factor;
use crate::fit::{Limits, Report};
use crate::model::Model;
use crate::noise::Noise;
use crate::target::Target;
use crate::update::Updater;
use numeric::{Halt, simd, vectorized};
use shrinkage::ebnm::Effort;

/// Errors below this share of the target's own are lost in a difference of sums.
const CANCELLED: f64 = 1e-7;
/// Free factors can turn into each other past a saddle, where the gains are small until the leaps have lengthened.
/// So they stop only after this many small gains in a row.
const PATIENCE: usize = 8;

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
    target: &'a Target<'a>,
    updater: Updater<'a>,
    /// The dimension updated last, whose sums give the noise.
    last: usize,
    /// The target's own error sums, if the noise can be had from sums.
    pub base: Option<Vec<f64>>,
    /// The last dimension's problem, kept while it cannot change.
    kept: Option<Conditional>,
}

impl<'a> Ascent<'a> {
    pub fn new(target: &'a Target, updater: Updater<'a>, factors: &[Factor], noise: &Noise) -> Result<Self, Halt> {
        let only_rows = !factors.is_empty() && all_fixed(factors, 1);
        let last = target.model.group_dim().unwrap_or(usize::from(!only_rows));
        let from_sums = !target.model.needs_entries() && runs(factors.len(), noise).count() <= 1;
        let base = from_sums.then(|| target.error_sums(last, &[], noise)).transpose()?;
        Ok(Self { target, updater, last, base, kept: None })
    }

    /// Sweeps until one gains no more than the tolerance, even with every prior searched for afresh.
    pub fn run(&mut self, state: &mut State, limits: &Limits, report: &mut Report) -> Result<(), Error> {
        self.climb(state, limits, report)?;
        state.noise.restore(self.target.model);
        Ok(())
    }

    fn climb(&mut self, state: &mut State, limits: &Limits, report: &mut Report) -> Result<(), Error> {
        // The point before `state`, and the room in which the next is tried.
        let mut trial = state.clone();
        let (mut reach, mut effort) = (0.5f64, Effort::Step);
        let can_turn = state.factors.len() > 1 && !(0..2).any(|dim| all_fixed(&state.factors, dim));
        let mut small_gains = 0;
        for sweep in 0..limits.sweeps {
            self.target.progress.advance(1)?;
            let before = if state.factors.iter().all(Factor::is_settled) { state.elbo() } else { f64::NEG_INFINITY };
            // The first moves are large, and say little of the way ahead.
            let mut leapt = sweep >= 3 && effort == Effort::Step;
            if leapt {
                trial.leap_past(state, reach, self.target.model);
                self.sweep(&mut trial, effort)?;
                leapt = trial.elbo() > before;
                // A reach near 1 keeps up the momentum; a longer one fails often, and each failure costs a sweep.
                reach = if leapt { (1.1 * reach).min(1.05) } else { 0.9 * reach };
            }
            if !leapt {
                trial.leap_past(state, 0.0, self.target.model);
                self.sweep(&mut trial, effort)?;
            }
            let gain = trial.elbo() - before;
            if gain > 0.0 {
                std::mem::swap(state, &mut trial);
            }
            report.gains.push(gain);
            small_gains = if gain > limits.tolerance { 0 } else { small_gains + 1 };
            effort = match effort {
                _ if state.factors.iter().all(|factor| factor.zero) => return Ok(()),
                _ if gain > limits.tolerance => Effort::Step,
                Effort::Step if can_turn && gain > 0.0 && small_gains < PATIENCE => Effort::Step,
                Effort::Step => Effort::Global,
                Effort::Global => return Ok(()),
            };
        }
        report.stopped_early |= small_gains == 0;
        Ok(())
    }

    /// Updates one side of every factor, then the other, then the noise.
    fn sweep(&mut self, State { factors, noise }: &mut State, effort: Effort) -> Result<(), Error> {
        let (target, updater) = (self.target, self.updater);
        let mut sums = Vec::new();
        for dim in [1 - self.last, self.last] {
            let gives_noise = dim == self.last && self.base.is_some();
            if !gives_noise && all_fixed(factors, dim) {
                continue;
            }
            sums = vec![0.0; target.model.size[dim]];
            for members in runs(factors.len(), noise) {
                let kept = self.kept.take().filter(|_| gives_noise);
                let conditional = kept.map_or_else(|| Conditional::new(target, factors, members, dim, noise), Ok)?;
                conditional.visit(target, factors, noise, &mut sums, |_, factor, evidence| {
                    // A side that was started against zeros has nothing to learn from yet.
                    let waits = factor.sides[dim].prior.is_none() && !factor.sides[1 - dim].settled;
                    let waits = waits && simd::min(&evidence.s).is_infinite() && !factor.sides[dim].is_zero();
                    let side = &mut factor.sides[dim];
                    if side.is_fixed() || (waits && dim != self.last) {
                        return Ok(());
                    }
                    match target.model.correlation_along(dim) {
                        Some(errors) => updater.coupled(side, evidence, errors, effort)?,
                        None => updater.independent(side, evidence, effort)?,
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
            target.fit_noise(&factors.iter().collect::<Vec<_>>(), noise)?;
        }
        Ok(())
    }

    /// What `factor` would add to the target's error sums, as it stands.
    pub fn added_errors(&self, factor: Factor, noise: &Noise) -> Result<Vec<f64>, Error> {
        let (factors, mut sums) = (&mut [factor], vec![0.0; self.target.model.size[self.last]]);
        let conditional = Conditional::new(self.target, factors, 0..1, self.last, noise)?;
        conditional.visit(self.target, factors, noise, &mut sums, |_, _, _| Ok(()))?;
        Ok(sums)
    }

    /// Estimates the noise from what is `added` to the target's error sums. False if it cannot be had from them.
    pub fn fit_noise(&self, mut added: Vec<f64>, noise: &mut Noise) -> bool {
        let Some(base) = &self.base else { return false };
        simd::axpy(1.0, base, &mut added);
        let accurate = match self.target.model.group_dim() {
            Some(_) => added.iter().zip(base).all(|(sum, base)| *sum >= CANCELLED * base),
            None => simd::sum(&added) >= CANCELLED * simd::sum(base),
        };
        if accurate {
            noise.fit_sums(self.target.model, &added);
        }
        accurate
    }
}

fn all_fixed(factors: &[Factor], dim: usize) -> bool {
    factors.iter().all(|factor| factor.sides[dim].is_fixed())
}

impl State {
    /// Becomes `ahead`, with its means moved on by `reach` times the way from here to there.
    fn leap_past(&mut self, ahead: &mut State, reach: f64, model: &Model) {
        self.noise.release();
        self.noise = ahead.noise.lend(model);
        for (factor, ahead) in self.factors.iter_mut().zip(&ahead.factors) {
            factor.zero = ahead.zero;
            let reach = if ahead.zero { 0.0 } else { reach };
            for (side, ahead) in factor.sides.iter_mut().zip(&ahead.sides) {
                let means = side.mean.iter_mut().zip(&ahead.mean);
                vectorized!(means.for_each(|(mean, ahead)| *mean = ahead + reach * (ahead - *mean)));
                side.variance.copy_from_slice(&ahead.variance);
                side.prior.clone_from(&ahead.prior);
                (side.divergence, side.settled) = (ahead.divergence, ahead.settled);
            }
        }
    }
}
