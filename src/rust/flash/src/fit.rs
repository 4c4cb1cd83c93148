//! A fit, and the steps that improve it.

use crate::ascent::{Ascent, State};
use crate::conditional::{Conditional, runs};
use crate::factor::{Evidence, Factor, Solver};
use crate::model::Model;
use crate::noise::Noise;
use crate::target::Target;
use crate::update::{External, Updater, separate};
use crate::{Error, start};
use numeric::{Halt, Progress, memory, simd};
use std::time::Instant;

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

pub struct Fit<'a> {
    model: &'a Model<'a>,
    updater: Updater<'a>,
    pub factors: Vec<Factor>,
    pub noise: Noise,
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
        let mut noise = Noise::new(model);
        Target::new(model, Vec::new(), progress)?.fit_noise(&factors.iter().collect::<Vec<_>>(), &mut noise)?;
        Ok(Self { model, updater: Updater { external, progress }, factors, noise })
    }

    pub fn elbo(&self) -> f64 {
        self.noise.log_likelihood - self.factors.iter().map(Factor::divergence).sum::<f64>()
    }

    /// Adds up to `most` factors, each while it gains, with the others held still. The first begins at `start`
    /// if that is given. A side that is `non_negative` begins so.
    pub fn greedy(
        &mut self,
        most: usize,
        solvers: &[Solver; 2],
        non_negative: [bool; 2],
        mut start: Option<[Vec<f64>; 2]>,
        limits: &Limits,
    ) -> Result<Report, Error> {
        let (mut report, began) = (Report::default(), Instant::now());
        let mut target = Target::new(self.model, self.factors.iter().collect(), self.updater.progress)?;
        while target.added.len() < most {
            require_room(self.model.size, self.factors.len() + target.added.len())?;
            let means = start.take().map_or_else(|| start::rank_one(&target, &self.noise, non_negative), Ok)?;
            let mut state = State { factors: vec![Factor::new(means, solvers)], noise: self.noise.lend(self.model) };
            let mut ascent = Ascent::new(&target, self.updater, &state.factors, &state.noise)?;
            let factor = &state.factors[0];
            if !ascent.fit_noise(ascent.added_errors(factor.clone(), &state.noise)?, &mut state.noise) {
                target.fit_noise(&[factor], &mut state.noise)?;
            }
            ascent.run(&mut state, limits, &mut report)?;
            report.seconds.push(began.elapsed().as_secs_f64());
            let gains = state.elbo() > self.noise.log_likelihood + limits.tolerance;
            let Some(factor) = state.factors.pop().filter(|factor| gains && !factor.zero && factor.is_settled()) else {
                break;
            };
            self.noise = state.noise;
            target.hold(factor)?;
        }
        let added = target.added;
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
            let target = Target::new(self.model, slots.iter().flatten().collect(), self.updater.progress)?;
            Ascent::new(&target, self.updater, &state.factors, &state.noise)?.run(&mut state, limits, &mut report)?;
        }
        chosen.iter().zip(state.factors).for_each(|(&k, factor)| slots[k] = Some(factor));
        (self.factors, self.noise) = (slots.into_iter().flatten().collect(), state.noise);
        Ok(report)
    }

    /// Sets to zero, in turn, each of `chosen` without which the ELBO is no more than `tolerance` lower.
    pub fn nullcheck(&mut self, mut chosen: &[usize], tolerance: f64) -> Result<(), Error> {
        self.noise.release();
        while let Some((position, mut noise)) = self.first_spare(chosen, tolerance)? {
            noise.release();
            self.factors[chosen[position]].set_to_zero();
            (self.noise, chosen) = (noise, &chosen[position + 1..]);
        }
        self.noise.restore(self.model);
        Ok(())
    }

    fn first_spare(&self, chosen: &[usize], tolerance: f64) -> Result<Option<(usize, Noise)>, Error> {
        let from_sums = !self.model.needs_entries();
        let held = self.factors.iter().filter(|_| from_sums).collect();
        let target = Target::new(self.model, held, self.updater.progress)?;
        let ascent = Ascent::new(&target, self.updater, &[], &self.noise)?;
        for (position, &k) in chosen.iter().enumerate().filter(|&(_, &k)| !self.factors[k].zero) {
            let (factor, mut noise) = (&self.factors[k], self.noise.clone());
            if from_sums {
                // Taking a factor out adds its negated means, and takes away what its variances add.
                let mut certain = factor.clone();
                certain.sides.iter_mut().for_each(|side| side.variance.fill(0.0));
                let mut added = ascent.added_errors(certain.clone(), &noise)?;
                simd::axpy(-1.0, &ascent.added_errors(factor.clone(), &noise)?, &mut added);
                certain.sides[0].mean.iter_mut().for_each(|mean| *mean = -*mean);
                simd::axpy(1.0, &ascent.added_errors(certain, &noise)?, &mut added);
                if !ascent.fit_noise(added, &mut noise) {
                    Target::new(self.model, self.without(k), target.progress)?.fit_noise(&[], &mut noise)?;
                }
            } else {
                target.fit_noise(&self.without(k), &mut noise)?;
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
    pub fn evidence(&mut self) -> Result<Vec<[Evidence; 2]>, Error> {
        let target = Target::new(self.model, Vec::new(), self.updater.progress)?;
        let mut found = vec![<[Evidence; 2]>::default(); self.factors.len()];
        for (dim, &len) in self.model.size.iter().enumerate() {
            if self.factors.iter().all(|factor| factor.sides[dim].is_fixed()) {
                continue;
            }
            let sums = &mut vec![0.0; len];
            for members in runs(self.factors.len(), &self.noise) {
                let conditional = Conditional::new(&target, &self.factors, members, dim, &self.noise)?;
                conditional.visit(&target, &mut self.factors, &self.noise, sums, |k, factor, evidence| {
                    found[k][dim] = match target.model.correlation_along(dim) {
                        _ if factor.sides[dim].is_fixed() => Evidence::default(),
                        Some(errors) => separate(&factor.sides[dim], evidence, errors),
                        None => evidence.clone(),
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
