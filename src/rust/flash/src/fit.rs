//! A fit, and the steps that improve it.

use crate::ascent::{Ascent, Limits, Monitor, Report, State};
use crate::conditional::{Conditional, runs};
use crate::factor::{Factor, NormalMeans, Solver};
use crate::model::Model;
use crate::noise::Noise;
use crate::residuals::Residuals;
use crate::update::{External, Updater, separate};
use crate::{Error, gaps, start};
use numeric::parallel::with_wakeful_helpers;
use numeric::{Halt, Progress, memory};
use std::time::Instant;

pub struct Fit<'a> {
    model: &'a Model<'a>,
    updater: Updater<'a>,
    pub factors: Vec<Factor>,
    pub noise: Noise,
    pub monitor: Option<Monitor<'a>>,
}

impl<'a> Fit<'a> {
    /// Estimates the noise that `factors` leave. `external` is needed if any solver is.
    pub fn new(
        model: &'a Model,
        factors: Vec<Factor>,
        external: Option<External<'a>>,
        progress: &'a Progress,
    ) -> Result<Self, Error> {
        require_room(model.size, factors.len())?;
        if model.gaps().is_some() && (factors.is_empty() || !factors.iter().all(gaps::allows)) {
            return Err(Error::MissingWithCovariance);
        }
        let mut noise = Noise::new(model);
        Residuals::new(model, Vec::new(), progress)?.fit_noise(&factors.iter().collect::<Vec<_>>(), &mut noise)?;
        Ok(Self { model, updater: Updater { external, progress }, factors, noise, monitor: None })
    }

    pub fn elbo(&self) -> f64 {
        self.noise.log_likelihood - self.factors.iter().map(Factor::divergence).sum::<f64>()
    }

    /// Adds up to `most` factors, each while it gains, with the others held still. The first begins at `start`
    /// if that is given. A side whose `signs` is not zero begins with that sign.
    pub fn greedy(
        &mut self,
        most: usize,
        solvers: &[Solver; 2],
        signs: [f64; 2],
        mut start: Option<[Vec<f64>; 2]>,
        limits: &Limits,
    ) -> Result<Report, Error> {
        if self.model.gaps().is_some() {
            return Err(Error::MissingWithCovariance);
        }
        let (mut report, began) = (Report::default(), Instant::now());
        let mut residuals = Residuals::new(self.model, self.factors.iter().collect(), self.updater.progress)?;
        while residuals.added.len() < most {
            require_room(self.model.size, self.factors.len() + residuals.added.len())?;
            let rank_one = || with_wakeful_helpers(|| start::rank_one(&residuals, &self.noise, signs));
            let means = start.take().map_or_else(rank_one, Ok)?;
            let mut state = State { factors: vec![Factor::new(means, solvers)], noise: self.noise.lend(self.model) };
            let mut ascent = Ascent::new(&residuals, self.updater, &state.factors, &state.noise)?;
            let factor = &state.factors[0];
            if !ascent.fit_noise(ascent.added_errors(factor, &state.noise)?, &mut state.noise) {
                residuals.fit_noise(&[factor], &mut state.noise)?;
            }
            with_wakeful_helpers(|| ascent.run(&mut state, limits, self.monitor, &mut report))?;
            report.seconds.push(began.elapsed().as_secs_f64());
            let gains = state.elbo() > self.noise.log_likelihood + limits.tolerance;
            let Some(factor) = state.factors.pop().filter(|factor| gains && !factor.zero && factor.is_settled()) else {
                break;
            };
            self.noise = state.noise;
            residuals.hold(factor)?;
        }
        let added = residuals.added;
        self.factors.extend(added);
        self.noise.restore(self.model);
        Ok(report)
    }

    /// Updates the factors `chosen`, in that order, until the ELBO stops rising. None may be named twice.
    pub fn backfit(&mut self, chosen: &[usize], limits: &Limits) -> Result<Report, Error> {
        let mut report = Report::default();
        let mut slots: Vec<Option<Factor>> = self.factors.drain(..).map(Some).collect();
        let factors: Vec<Factor> = chosen.iter().filter_map(|&k| slots[k].take()).collect();
        let mut state = State { factors, noise: self.noise.lend(self.model) };
        if !chosen.is_empty() {
            let residuals = Residuals::new(self.model, slots.iter().flatten().collect(), self.updater.progress)?;
            let mut ascent = Ascent::new(&residuals, self.updater, &state.factors, &state.noise)?;
            with_wakeful_helpers(|| ascent.run(&mut state, limits, self.monitor, &mut report))?;
        }
        chosen.iter().zip(state.factors).for_each(|(&k, factor)| slots[k] = Some(factor));
        (self.factors, self.noise) = (slots.into_iter().flatten().collect(), state.noise);
        Ok(report)
    }

    /// Sets to zero, in turn, each of `chosen` without which the ELBO is no more than `tolerance` lower.
    pub fn nullcheck(&mut self, mut chosen: &[usize], tolerance: f64) -> Result<(), Error> {
        self.noise.release();
        while let Some((position, mut noise)) = self.first_null(chosen, tolerance)? {
            noise.release();
            self.factors[chosen[position]].set_to_zero();
            (self.noise, chosen) = (noise, &chosen[position + 1..]);
        }
        self.noise.restore(self.model);
        Ok(())
    }

    fn first_null(&self, chosen: &[usize], tolerance: f64) -> Result<Option<(usize, Noise)>, Error> {
        let from_sums = !self.model.needs_entries();
        let held = self.factors.iter().filter(|_| from_sums).collect();
        let residuals = Residuals::new(self.model, held, self.updater.progress)?;
        let ascent = Ascent::new(&residuals, self.updater, &[], &self.noise)?;
        for (position, &k) in chosen.iter().enumerate().filter(|&(_, &k)| !self.factors[k].zero) {
            let (factor, mut noise) = (&self.factors[k], self.noise.clone());
            if from_sums {
                if !ascent.fit_noise(ascent.errors_of_removal(factor, &noise)?, &mut noise) {
                    Residuals::new(self.model, self.without(k), residuals.progress)?.fit_noise(&[], &mut noise)?;
                }
            } else {
                residuals.fit_noise(&self.without(k), &mut noise)?;
            }
            if noise.log_likelihood + factor.divergence() + tolerance >= self.noise.log_likelihood {
                return Ok(Some((position, noise)));
            }
        }
        Ok(None)
    }

    fn without(&self, k: usize) -> Vec<&Factor> {
        self.factors[..k].iter().chain(&self.factors[k + 1..]).collect()
    }

    /// The normal-means problem of each side at the present fit. It is empty for a side that is fixed or zero.
    pub fn normal_means(&mut self) -> Result<Vec<[NormalMeans; 2]>, Error> {
        let residuals = Residuals::new(self.model, Vec::new(), self.updater.progress)?;
        let mut found = vec![<[NormalMeans; 2]>::default(); self.factors.len()];
        for (dim, &len) in self.model.size.iter().enumerate() {
            if self.factors.iter().all(|factor| factor.sides[dim].is_fixed()) {
                continue;
            }
            let sums = &mut vec![0.0; len];
            for members in runs(self.factors.len(), self.model, &self.noise) {
                let conditional = Conditional::new(&residuals, &self.factors, members, dim, &self.noise)?;
                conditional.visit(&residuals, &mut self.factors, &self.noise, sums, |k, factor, problem| {
                    found[k][dim] = match residuals.model.correlation_along(dim) {
                        _ if factor.sides[dim].is_fixed() => NormalMeans::default(),
                        Some(errors) => separate(&factor.sides[dim], problem, errors),
                        None => problem.clone(),
                    };
                    Ok(())
                })?;
            }
        }
        Ok(found)
    }
}

/// Succeeds if that many factors of data of this `size` can be fitted. Two states, the projections and the results
/// each hold a few numbers for every entry of every factor, and the Gram matrices one for every pair of factors.
pub fn require_room(size: [usize; 2], factors: usize) -> Result<(), Halt> {
    let count = (factors + 1) as f64;
    memory::require(count * (80.0 * (size[0] + size[1]) as f64 + 16.0 * count), "the factors")
}
