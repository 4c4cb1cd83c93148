//! Empirical Bayes normal means (Willwerscheid, Carbonetto and Stephens 2025, J Stat Softw 114(3)).
//!
//! With `x_i ~ N(θ_i, s_i²)` and `θ_i ~ g`, [`solve`] finds the `g` of a family that has the largest marginal
//! likelihood, and the posterior of each `θ_i` under it.

mod belief;
mod climb;
mod mixture;
mod mode;
mod pass;
mod prior;
mod search;
mod slab;
#[cfg(test)]
mod tests;

pub use belief::Belief;
pub use mixture::false_sign_rates;
pub use prior::{Prior, Shape};

use crate::Error;
use numeric::{Halt, Progress, memory, simd};
use std::f64::consts::TAU;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    /// A point mass and one slab.
    Point(Shape),
    Normal,
    NormalScaleMixture,
}

/// The priors to choose from.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    pub family: Family,
    /// `None` to estimate it.
    pub mode: Option<f64>,
    /// The slab's scale, or the mixture's grid. `None` to estimate it.
    pub scales: Option<Vec<f64>>,
    /// A prior to use as it is.
    pub fixed: Option<Prior>,
}

impl Default for Options {
    fn default() -> Self {
        Self { family: Family::Point(Shape::Normal), mode: Some(0.0), scales: None, fixed: None }
    }
}

/// How far to go from an earlier prior. Without one the search is always global.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effort {
    /// Enough to gain, for a caller that will come back with similar data.
    Step,
    Global,
}

#[derive(Debug, Clone, Copy)]
pub struct Observations<'a> {
    pub x: &'a [f64],
    /// Positive standard errors, one for each observation or one for all. An infinite one hides its observation.
    pub s: &'a [f64],
}

impl Observations<'_> {
    #[inline(always)]
    pub fn error(&self, i: usize) -> f64 {
        self.s[if self.s.len() == 1 { 0 } else { i }]
    }

    fn part(&self, range: std::ops::Range<usize>) -> Self {
        Self { x: &self.x[range.clone()], s: if self.s.len() == 1 { self.s } else { &self.s[range] } }
    }

    /// `Σ ln N(0; 0, s²)`, which [`Score::fit`] leaves out.
    pub fn log_normaliser(&self) -> f64 {
        let each = simd::sum_by([self.s], |[s]| if s.is_finite() { -0.5 * TAU.ln() - simd::ln(s) } else { 0.0 });
        if self.s.len() == 1 { each * self.x.len() as f64 } else { each }
    }
}

/// Where the posterior means and variances go.
pub struct Posterior<'a> {
    pub mean: &'a mut [f64],
    pub variance: &'a mut [f64],
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Score {
    /// The log-likelihood less [`Observations::log_normaliser`].
    pub fit: f64,
    /// The Kullback-Leibler divergence of the posterior from the prior.
    pub divergence: f64,
}

/// Fits a prior no worse than `start`, if that is of the family, and writes the posterior under it.
pub fn solve(
    data: Observations,
    options: &Options,
    start: Option<&Prior>,
    effort: Effort,
    out: &mut Posterior,
    progress: &Progress,
) -> Result<(Prior, Score), Error> {
    if simd::max(data.s) == f64::INFINITY {
        return solve_with_hidden(data, options, start, effort, out, progress);
    }
    let at = |mode: f64, start: Option<&Prior>, effort, out: &mut Posterior| {
        let mut shifted: Vec<f64> = memory::zeros(if mode == 0.0 { 0 } else { data.x.len() }, "the centred estimates")?;
        shifted.iter_mut().zip(data.x).for_each(|(shifted, x)| *shifted = x - mode);
        let centred = if mode == 0.0 { data } else { Observations { x: &shifted, ..data } };
        let (prior, score) = match (&options.fixed, options.family) {
            (Some(prior), _) => (prior.clone(), centred_posterior(centred, prior, out, progress)?),
            (_, Family::NormalScaleMixture) => mixture::fit(centred, options, start, effort, out, progress)?,
            _ => climb::fit(centred, options, start, effort, out, progress)?,
        };
        if mode != 0.0 {
            out.mean.iter_mut().for_each(|mean| *mean += mode);
        }
        if score.fit.is_finite() { Ok((Prior { mode, ..prior }, score)) } else { Err(Error::NonFinite) }
    };
    match options.fixed.as_ref().map(|prior| prior.mode).or(options.mode) {
        Some(mode) => at(mode, start, effort, out),
        None => {
            let mode = mode::estimate(data, start, effort, |mode| Ok(at(mode, start, Effort::Global, out)?.1.fit))?;
            at(mode, start, Effort::Global, out)
        }
    }
}

fn centred_posterior(
    data: Observations,
    prior: &Prior,
    out: &mut Posterior,
    progress: &Progress,
) -> Result<Score, Halt> {
    match prior.slab() {
        Some(slab) => Ok(pass::evaluate(data, prior.shape, slab, out).score),
        None => mixture::posterior(data, prior, out, progress),
    }
}

/// Solves for the observations with a finite standard error. The rest keep the prior.
fn solve_with_hidden(
    data: Observations,
    options: &Options,
    start: Option<&Prior>,
    effort: Effort,
    out: &mut Posterior,
    progress: &Progress,
) -> Result<(Prior, Score), Error> {
    memory::require(48.0 * data.x.len() as f64, "the estimates with finite errors")?;
    let seen: Vec<usize> = (0..data.x.len()).filter(|&i| data.error(i).is_finite()).collect();
    let (x, s): (Vec<f64>, Vec<f64>) = seen.iter().map(|&i| (data.x[i], data.error(i))).unzip();
    let (mut mean, mut variance) = (vec![0.0; seen.len()], vec![0.0; seen.len()]);
    let (prior, score) = if seen.is_empty() {
        let none = Prior { mode: options.mode.unwrap_or(0.0), ..Prior::null(options.family) };
        (options.fixed.as_ref().or(start).cloned().unwrap_or(none), Score::default())
    } else {
        let part = &mut Posterior { mean: &mut mean, variance: &mut variance };
        solve(Observations { x: &x, s: &s }, options, start, effort, part, progress)?
    };
    let moments = prior.moments();
    out.mean.fill(moments.0);
    out.variance.fill(moments.1);
    for (slot, &i) in seen.iter().enumerate() {
        (out.mean[i], out.variance[i]) = (mean[slot], variance[slot]);
    }
    Ok((prior, score))
}
