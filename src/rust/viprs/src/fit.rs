//! The outer loop: settle the effects, guard them, step on the prior.

use crate::annotations::{self, Annotations, Weights};
use crate::ascent::Ascent;
use crate::guard::Guard;
use crate::posterior::{CHUNK, Factors, Model, Prior};
use crate::state::State;
use crate::totals::Totals;
use crate::{AnnotationModel, Error, Options, Study};
use ndarray::Array1;
use numeric::{Progress, memory, parallel};

pub struct Fit {
    /// The mean prior probability of an effect.
    pub pi: f64,
    pub tau: f64,
    /// Each slab's share and variance.
    pub components: Vec<(f64, f64)>,
    pub heritability: f64,
    pub residual_variance: f64,
    /// Whether the estimated residual variance collapsed, and was fixed at 1.
    pub restarted: bool,
    /// Whether the guard raised the shrinkage anywhere.
    pub raised: bool,
    pub weights: Option<Weights>,
    pub elbo: Vec<f64>,
    pub iterations: usize,
    pub converged: bool,
}

/// Where a fit writes its results for each row of the statistics, and for that row's allele. Rows
/// not in use get an effect of 0, and `unused` for the rest.
pub struct PerVariant<'a> {
    /// Standardised, and in the units of the statistics.
    pub effect: &'a mut [f64],
    pub beta: &'a mut [f64],
    pub variance: &'a mut [f64],
    pub pip: &'a mut [f64],
    pub prior: &'a mut [f64],
    pub shrink: &'a mut [f64],
    pub unused: f64,
}

/// Where an ascent ended.
pub(crate) struct Outcome {
    pub prior: Prior,
    pub factors: Option<Factors>,
    /// The b of each variant's posterior.
    pub seen: Vec<f64>,
    pub totals: Totals,
    pub elbo: Vec<f64>,
    pub iterations: usize,
    pub converged: bool,
}

/// What lasts from one ascent to the next.
pub(crate) struct Solver<'a> {
    pub state: State<'a>,
    pub guard: Guard,
    pub options: &'a Options,
    pub progress: &'a Progress,
}

/// Below this the estimated residual variance is feeding on itself.
const COLLAPSED: f64 = 0.05;

pub fn fit<'a>(
    study: &'a Study<'a>,
    annotations: Option<Annotations>,
    options: &Options,
    out: PerVariant,
    progress: &Progress,
) -> Result<Fit, Error> {
    let mut options = options.clone();
    let mut restarted = false;
    loop {
        let mut solver = Solver {
            state: State::new(study, options.shrink)?,
            guard: Guard::new(study, &options),
            options: &options,
            progress,
        };
        let (outcome, weights) = match (annotations, options.annotation_model) {
            (None, _) => (solver.ascend_plain(&mut Ascent::start(study, &options))?, None),
            (Some(table), AnnotationModel::Loglinear) => annotations::loglinear::fit(&mut solver, table)?,
            (Some(table), AnnotationModel::Additive { learning_rate }) => {
                annotations::additive::fit(&mut solver, table, learning_rate)?
            }
        };
        if !solver.has_collapsed(&outcome.totals) {
            solver.report(&outcome, out);
            let raised = solver.guard.segments.iter().any(|&(_, shrink)| shrink > options.shrink);
            return Ok(outcome.summary(study, weights, restarted, raised));
        }
        (options.residual_variance, restarted) = (Some(1.0), true);
    }
}

/// An accepted iterate, to which a bad step goes back.
struct Checkpoint {
    at: Array1<f64>,
    totals: Totals,
    elbo: f64,
}

impl Solver<'_> {
    pub fn has_collapsed(&self, totals: &Totals) -> bool {
        self.options.residual_variance.is_none() && totals.unexplained() < COLLAPSED
    }

    pub fn has_converged(&self, totals: &Totals, iterations: usize) -> bool {
        iterations >= 3 && totals.change < self.options.tol.powi(2) * totals.size.max(1.0)
    }

    /// The unsent change, in standard errors, that is too small to matter at the tolerance. A change
    /// mostly reaches variants without effects, which hardly respond, so it may exceed the mean
    /// change that the tolerance allows.
    pub fn final_threshold(&self, size: f64) -> f64 {
        let study = self.state.study;
        let mean_change = self.options.tol * (size.max(1.0) / study.used as f64).sqrt().min(1.0);
        mean_change * (160.0 / study.ld_score.max(10.0)).sqrt()
    }

    /// Without annotations, the strongest variants go first.
    pub fn ascend_plain(&mut self, ascent: &mut Ascent) -> Result<Outcome, Error> {
        let study = self.state.study;
        let squared_z: Vec<f64> =
            study.r.iter().zip(&study.n).map(|(r, n)| r * r * (n - 1.0) / (1.0 - r * r)).collect();
        self.ascend(ascent, None, &squared_z)
    }

    /// Fits from no effects.
    pub fn ascend(
        &mut self,
        ascent: &mut Ascent,
        factors: Option<Factors>,
        priority: &[f64],
    ) -> Result<Outcome, Error> {
        let (study, options, progress) = (self.state.study, self.options, self.progress);
        self.state.clear();
        ascent.forget();
        progress.start(0);
        let mut means = memory::zeros(study.r.len(), "the effects")?;
        let (mut sent_before, mut received_before) = (Vec::new(), Vec::new());
        let (mut elbo, mut iterations) = (Vec::new(), 0);
        let (mut threshold, mut residual_variance) = (0.2, options.residual_variance.unwrap_or(1.0));
        let mut last: Option<Checkpoint> = None;
        let mut may_retreat = false;
        loop {
            let prior = ascent.prior(options, residual_variance);
            let model = Model { prior: &prior, factors: factors.as_ref(), n: &study.n };
            let settled = self.state.settle(model, priority, threshold, progress)?;
            let cancelling = self.guard.cancelling(&self.state)?;
            let intervened = !cancelling.is_empty();
            // A bold step is undone before the LD is blamed.
            if intervened && !may_retreat {
                self.guard.intervene(&cancelling, &mut self.state, progress)?;
            }
            let totals = Totals::new(&self.state, model, None, &mut means, progress)?;
            let value = totals.elbo(study, residual_variance);

            if let Some(last) = &last {
                let went_wrong = intervened || {
                    let overshot = ascent.observe(&last.at, &last.totals, &totals);
                    // With unequal sample sizes the ELBO is only a summary, and the slopes must decide.
                    if study.equal_n { value < last.elbo + if overshot { 1e-3 } else { -1e-3 } } else { overshot }
                };
                if went_wrong && may_retreat {
                    ascent.retreat(&last.at, &last.totals);
                    std::mem::swap(&mut self.state.sent, &mut sent_before);
                    std::mem::swap(&mut self.state.received, &mut received_before);
                    may_retreat = false;
                    continue;
                }
            }
            iterations += 1;
            progress.advance(1)?;
            elbo.extend((!intervened).then_some(value));
            let least = self.final_threshold(totals.size);
            let converged =
                !intervened && settled && threshold <= 1.5 * least && self.has_converged(&totals, iterations);
            if converged || iterations == options.max_iter || (!intervened && self.has_collapsed(&totals)) {
                self.state.residuals(0..means.len(), &mut means);
                return Ok(Outcome { prior, factors, seen: means, totals, elbo, iterations, converged });
            }
            if intervened {
                ascent.forget();
                last = None;
                continue;
            }

            // What stays unsent shrinks with what is left to do.
            threshold = (totals.change / study.used as f64).sqrt().min(0.9 * threshold).max(least.min(threshold));
            residual_variance = options.residual_variance.unwrap_or(totals.unexplained());
            sent_before.clone_from(&self.state.sent);
            received_before.clone_from(&self.state.received);
            let at = ascent.at.clone();
            ascent.newton_step(&totals);
            (last, may_retreat) = (Some(Checkpoint { at, totals, elbo: value }), true);
        }
    }

    fn report(&self, outcome: &Outcome, out: PerVariant) {
        let study = self.state.study;
        let model = Model { prior: &outcome.prior, factors: outcome.factors.as_ref(), n: &study.n };
        let mut by_variant = vec![[0.0; 4]; study.n.len()];
        let chunks = by_variant.chunks_mut(CHUNK).zip(parallel::blocks(study.n.len(), CHUNK));
        let Ok(_) = parallel::try_map_with(chunks, Vec::new, |scratch, (chunk, variants)| {
            let found = model.describe(variants.clone(), &outcome.seen[variants], scratch);
            for (i, values) in chunk.iter_mut().enumerate() {
                *values = [
                    found.mean[i],
                    (found.second[i] - found.mean[i].powi(2)).max(0.0),
                    found.pip[i].min(1.0),
                    found.prior[i],
                ];
            }
            Ok::<(), std::convert::Infallible>(())
        });
        let (segments, mut segment) = (&self.guard.segments, 0);
        for row in 0..out.effect.len() {
            let Some((variant, sign)) = study.sumstats.variant(row) else {
                (out.effect[row], out.beta[row]) = (0.0, 0.0);
                [out.variance[row], out.pip[row], out.prior[row], out.shrink[row]] = [out.unused; 4];
                continue;
            };
            if !segments[segment].0.contains(&variant) {
                segment = segments.partition_point(|(variants, _)| variants.end <= variant);
            }
            let [mean, variance, pip, prior] = by_variant[variant];
            (out.effect[row], out.beta[row]) = (sign * mean, sign * mean * study.sumstats.scale(row));
            (out.variance[row], out.pip[row], out.prior[row], out.shrink[row]) =
                (variance, pip, prior, segments[segment].1);
        }
    }
}

impl Outcome {
    fn summary(self, study: &Study, weights: Option<Weights>, restarted: bool, raised: bool) -> Fit {
        let Self { prior, totals, elbo, iterations, converged, .. } = self;
        let tau = weights.as_ref().map_or(prior.variance.recip(), |weights| weights.tau);
        Fit {
            pi: totals.prior_effects / study.used as f64,
            tau,
            components: prior.slabs.iter().map(|&(share, fraction)| (share, fraction / tau)).collect(),
            heritability: totals.heritability,
            residual_variance: prior.residual_variance,
            restarted,
            raised,
            weights,
            elbo,
            iterations,
            converged,
        }
    }
}
