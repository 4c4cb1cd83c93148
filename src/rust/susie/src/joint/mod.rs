//! Fine-mapping several studies at once: traits of one population, or populations of one trait.
//!
//! An effect is one variant with a vector of sizes, one for each study, drawn from a mixture of patterns
//! `N(0, ωU)` as in MASH (mvSuSiE: Zou, Carbonetto, Xie, Wang and Stephens 2026, Nature Genetics). Each effect has its
//! own scale ω. Each study has its own variants, LD and [noise](crate::noise), and their errors may be correlated.
//!
//! `update` is the step of the one loop, `evidence` puts its question to the `mash` crate, and `z_scores` leads from
//! summary statistics to [`fit`].

mod correlations;
mod errors;
mod evidence;
mod mixture;
mod report;
#[cfg(test)]
mod tests;
mod union;
mod update;
mod z_scores;

pub use mixture::Mixture;
pub use report::Fit;
pub use z_scores::{Errors, StudiesFit, Summary, fit_studies};

use crate::noise::Noise;
use crate::products::Products;
use crate::regression::Problem;
use crate::{Convergence, Correlation, Error, Options, PriorVariance, Sums, ibss};
use ndarray::{Array2, Array3, Axis};
use numeric::{Progress, memory};
use update::Regression;

/// One study.
pub struct Member<'a> {
    pub correlation: &'a dyn Correlation,
    /// The position of each of its variants among those of all studies.
    pub places: &'a [usize],
    pub sums: Sums,
    pub noise: Noise,
    /// What multiplies the prior variance of each variant's effect in this study; 1 by default.
    pub spread: Option<&'a [f64]>,
}

pub struct Studies<'a> {
    pub members: Vec<Member<'a>>,
    /// How many variants they have between them.
    pub variants: usize,
    /// Of the errors, in the traits' units. It is where an estimate starts.
    pub covariance: Array2<f64>,
    /// Whether they all have the same variants and LD.
    pub share_ld: bool,
    /// Y'Y, if the covariance is to be estimated. That needs shared LD and the same people.
    pub squares: Option<Array2<f64>>,
}

impl<'a> Studies<'a> {
    /// The first member, if that has the LD of all.
    fn with_own_ld(&self) -> &[Member<'a>] {
        if self.share_ld { &self.members[..1] } else { &self.members }
    }
}

/// What is assumed of the effects.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub mixture: &'a Mixture,
    /// Effects by variants by studies: the posterior means to start from.
    pub start: Option<&'a Array3<f64>>,
    /// Those of a fit to one study. Its prior variances, start, null weight and refinement are not used.
    pub options: &'a Options,
}

impl Model<'_> {
    /// The options with which one study's own fit is this model's, if there are any.
    fn for_one_study(&self, variance: f64, trait_variance: f64, estimate_variance: bool) -> Option<Options> {
        let pattern = self.mixture.lone_variance()?;
        Some(Options {
            scaled_prior_variances: vec![pattern / trait_variance],
            residual_variance: Some(variance),
            residual_bounds: estimate_variance.then_some((0.0, f64::INFINITY)),
            start: self.start.map(|start| start.index_axis(Axis(2), 0).to_owned()),
            ..self.options.clone()
        })
    }

    fn estimates_scale(&self) -> bool {
        matches!(self.options.prior_variance, PriorVariance::Optimise | PriorVariance::Em)
    }
}

pub fn fit(studies: &Studies, model: Model, progress: &Progress) -> Result<Fit, Error> {
    if let [Member { correlation, sums, noise, spread: None, .. }] = &studies.members[..] {
        let (variance, estimate) = (studies.covariance[(0, 0)], studies.squares.is_some());
        if let Some(options) = model.for_one_study(variance, sums.trait_variance, estimate) {
            let fit = crate::fit::fit_problem(*correlation, &Problem::new(sums, noise, &options), progress)?;
            return Ok(Fit::of_one_study(fit, model.mixture));
        }
    }
    fit_together(studies, model, progress)
}

fn fit_together(studies: &Studies, model: Model, progress: &Progress) -> Result<Fit, Error> {
    let (options, count) = (model.options, studies.members.len());
    let for_each_effect = 11.0 * count as f64 + 2.0 * model.mixture.weights.len() as f64;
    memory::require(8.0 * (studies.variants * options.effects) as f64 * for_each_effect, "the effects")?;
    let problems: Vec<Problem> =
        studies.members.iter().map(|member| Problem::new(&member.sums, &member.noise, options)).collect();
    let traits: Vec<&[f64]> = problems.iter().map(|problem| &problem.xty[..]).collect();
    let mut products: Vec<Products> =
        studies.with_own_ld().iter().map(|member| Products::new(member.correlation, progress)).collect();
    let mut regression = Regression::new(studies, &problems, model, progress)?;
    let stopping = ibss::Stopping { convergence: Convergence::Probabilities, ..problems[0].stopping() };
    progress.start(0);
    let effects = regression.starting_effects();
    let state = ibss::solve(&mut regression, effects, &traits, &mut products, stopping, progress)?;
    drop(products);
    report::report(&regression, state, progress)
}
