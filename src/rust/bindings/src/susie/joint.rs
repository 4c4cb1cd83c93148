//! Fine-mapping several traits or populations at once. `model` is the list that `joint_model()` makes in R.

use super::inputs::{self, GenotypeInput, Source, SourceInput, fit_options};
use super::results::{noise_list, sets_list};
use super::{FITTING, Outcome, run};
use crate::convert::{Fields, indices, matrix, optional, slice, to_array, to_matrix, to_vector};
use crate::files::ld::LdInput;
use crate::run::Reply;
use extendr_api::prelude::*;
use ndarray::{Array2, Array3, ArrayView2, ArrayView3, ShapeBuilder};
use numeric::{Progress, parallel, simd};
use susie::joint::{self, Errors, Fit, Member, Mixture, Model, Studies, Summary};
use susie::noise::Noise;
use susie::{Correlation, Error, Genotypes, Options, Sums, Symmetric};

/// The parts of a [`Model`], as R gives them.
struct ModelInput {
    patterns: Vec<(String, Array2<f64>)>,
    weights: Vec<f64>,
    start: Option<Array3<f64>>,
    options: Options,
    /// Of the errors, if it is known.
    covariance: Option<Array2<f64>>,
}

impl ModelInput {
    fn new(list: &List) -> Reply<Self> {
        let fields = Fields::new(list);
        let pattern = |(name, u): (&str, Robj)| Ok((name.to_owned(), matrix::<f64>(&u)?.to_owned()));
        let start = |start: &Robj| {
            let dim = start.get_attrib(sym!(dim)).unwrap_or_default();
            let dim: Vec<usize> = slice::<i32>(&dim)?.iter().map(|&size| size as usize).collect();
            Ok(ArrayView3::from_shape((dim[0], dim[1], dim[2]).f(), slice(start)?)?.to_owned())
        };
        Ok(Self {
            patterns: List::try_from(fields.raw("patterns")?)?.iter().map(pattern).collect::<Reply<_>>()?,
            weights: slice(fields.raw("weights")?)?.to_vec(),
            start: optional(fields.raw("start")?, start)?,
            options: fit_options(&List::try_from(fields.raw("options")?)?)?,
            covariance: optional(fields.raw("covariance")?, matrix::<f64>)?.map(|matrix| matrix.to_owned()),
        })
    }

    /// Nanoseconds for a fit, roughly.
    fn work(&self, variants: usize) -> f64 {
        200.0 * (variants * self.patterns.len() * self.patterns[0].1.nrows()) as f64
    }

    fn with<T>(&self, progress: &Progress, job: impl FnOnce(Model) -> Outcome<T>) -> Outcome<T> {
        let views: Vec<_> = self.patterns.iter().map(|(name, u)| (name.as_str(), u.view())).collect();
        let mixture = Mixture::new(&views, &self.weights, progress)?;
        job(Model { mixture: &mixture, start: self.start.as_ref(), options: &self.options })
    }

    /// Fits traits that have every variant, and LD from their own people. `squares` is Y'Y.
    fn fit_own_sums(
        &self,
        traits: Vec<(&dyn Correlation, Sums)>,
        squares: Option<ArrayView2<f64>>,
        progress: &Progress,
    ) -> Outcome<Fit> {
        let places: Vec<usize> = (0..traits[0].0.variants()).collect();
        let member =
            |(correlation, sums)| Member { correlation, places: &places, sums, noise: Noise::default(), spread: None };
        let studies = Studies {
            members: traits.into_iter().map(member).collect(),
            variants: places.len(),
            covariance: self.covariance.clone().expect("the traits' covariance"),
            share_ld: squares.is_some(),
            squares: squares.filter(|_| self.options.residual_bounds.is_some()).map(|squares| squares.to_owned()),
        };
        self.with(progress, |model| joint::fit(&studies, model, progress))
    }
}

fn fit_list(fit: Fit) -> Reply {
    let coefficients = fit.coefficients();
    // Each is freed once it has been copied.
    let cube = |cube: Array3<f64>| to_array(cube.as_slice_memory_order().expect("a column-major array"), cube.shape());
    Ok(list!(
        alpha = to_matrix(fit.alpha.view())?,
        b1 = cube(fit.means)?,
        b2 = cube(fit.second_moments)?,
        conditional_lfsr = cube(fit.lfsr)?,
        mixture_weights = cube(fit.pattern_weights)?,
        lbf = to_vector(&fit.log_bayes_factors)?,
        lbf_variable = to_matrix(fit.variant_log_bayes_factors.view())?,
        V = to_vector(&fit.scales)?,
        sigma2 = to_matrix(fit.covariance.view())?,
        elbo = to_vector(&fit.objective)?,
        converged = fit.outcome == susie::Outcome::Converged,
        prior_too_large = fit.outcome == susie::Outcome::PriorTooLarge,
        coef = to_matrix(coefficients.view())?,
        units = to_matrix(fit.units.view())?,
        pip = to_vector(&fit.inclusion_probabilities)?,
        margin = fit.has_margin,
        sets = sets_list(&fit.sets)
    ))
}

fn each_fields(list: &List) -> Reply<Vec<Fields>> {
    list.values().map(|one| Ok(Fields::new(&List::try_from(one)?))).collect()
}

// `traits` says whether the studies are traits, with one of `sources` between them, or populations with one each. Each
// of `studies` has its `places`, `treatment` and `spread` too. A fit that failed is given as its message.
#[extendr]
fn rs_joint_studies(sources: List, studies: List, traits: bool, variants: usize, model: List) -> Reply {
    let (sources, studies, model) = (each_fields(&sources)?, each_fields(&studies)?, ModelInput::new(&model)?);
    let sources: Vec<SourceInput> = sources.iter().map(SourceInput::new).collect::<Reply<_>>()?;
    let sources: Vec<Source> = sources.iter().map(SourceInput::view).collect::<Reply<_>>()?;
    let mut parts = Vec::new();
    for fields in &studies {
        let treatment = inputs::treatment(&List::try_from(fields.raw("treatment")?)?)?;
        let spread = optional(fields.raw("spread")?, slice::<f64>)?;
        parts.push((indices(fields.raw("places")?)?, inputs::study(fields)?, treatment, spread));
    }
    let errors = if traits { Errors::Correlated(model.covariance.as_ref()) } else { Errors::Independent };
    let found = run(FITTING, model.work(variants) + sources[0].work(), |progress| {
        let correlations = parallel::try_map(&sources, |source| source.correlation(progress))?;
        let summaries = parts.iter().zip(correlations.iter().cycle()).map(|(part, correlation)| {
            let (places, study, treatment, spread) = (&part.0, part.1, part.2, part.3);
            Summary { correlation: correlation.as_ref(), places, study, treatment, spread }
        });
        model.with(progress, |model| {
            joint::fit_studies(&summaries.collect::<Vec<_>>(), variants, errors, model, progress)
        })
    })?;
    let fit: Robj = match found.fit {
        Ok(fit) => fit_list(fit)?.into(),
        Err(Error::Halt(halt)) => return Err(halt.into()),
        Err(error) => error.to_string().into(),
    };
    Ok(list!(fit = fit, noise = List::from_values(found.noise.iter().map(noise_list))))
}

#[extendr]
fn rs_joint_sums(xtx: Robj, xty: Robj, yty: Robj, n: f64, model: List) -> Reply {
    let (input, xty, yty, model) = (LdInput::new(&xtx)?, matrix::<f64>(&xty)?, matrix(&yty)?, ModelInput::new(&model)?);
    let xtx = input.view()?;
    let diagonal: Vec<f64> = (0..xtx.size()).map(|j| xtx.row(j).get(j)).collect();
    fit_list(run(FITTING, model.work(xtx.size()), |progress| {
        let correlation = Symmetric::new(xtx);
        let sums = |k: usize| Sums::new(diagonal.clone(), xty.column(k).to_vec(), yty[(k, k)], n);
        let traits = (0..xty.ncols()).map(|k| (&correlation as &dyn Correlation, sums(k)));
        model.fit_own_sums(traits.collect(), Some(yty), progress)
    })?)
}

// `x` and `y` have each trait's own people. `yty` is NULL unless those are the same.
#[extendr]
fn rs_joint_genotypes(x: List, y: List, yty: Robj, intercept: bool, model: List) -> Reply {
    let x: Vec<GenotypeInput> = x.values().map(|x| GenotypeInput::new(&List::try_from(x)?)).collect::<Reply<_>>()?;
    let (y, yty, model) = (y.values().collect::<Vec<_>>(), optional(&yty, matrix::<f64>)?, ModelInput::new(&model)?);
    let traits: Vec<_> = x.iter().zip(&y).map(|(x, y)| Ok((x.storage()?, slice::<f64>(y)?))).collect::<Reply<_>>()?;
    let work = model.work(traits[0].0.dim().1) + (traits[0].0.entries() * traits.len()) as f64;
    let (fit, offsets, marginals) = run(FITTING, work, |progress| {
        let read = |&(storage, y)| Genotypes::new(storage, y, intercept, progress);
        let traits: Vec<(Genotypes, Sums)> = traits.iter().map(read).collect::<Outcome<_>>()?;
        let views = traits.iter().map(|(genotypes, sums)| (genotypes as &dyn Correlation, sums.clone()));
        let fit = model.fit_own_sums(views.collect(), yty, progress)?;
        let coefficients = fit.coefficients();
        let offset = |(k, (genotypes, _)): (usize, &(Genotypes, Sums))| {
            simd::dot(genotypes.centres(), &coefficients.column(k).to_vec())
        };
        let z = |(_, sums): &(Genotypes, Sums)| {
            let (slopes, errors) = sums.marginal_regressions();
            slopes.into_iter().zip(errors).map(|(slope, error)| if error > 0.0 { slope / error } else { 0.0 })
        };
        Ok((
            fit,
            traits.iter().enumerate().map(offset).collect::<Vec<_>>(),
            traits.iter().flat_map(z).collect::<Vec<_>>(),
        ))
    })?;
    let z = to_array(&marginals, fit.units.shape())?;
    Ok(list!(fit = fit_list(fit)?, offsets = to_vector(&offsets)?, z = z))
}

extendr_module! {
    mod joint;
    fn rs_joint_studies;
    fn rs_joint_sums;
    fn rs_joint_genotypes;
}
