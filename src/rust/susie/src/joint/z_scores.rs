//! Joint fits to z-scores, each study under the model of its own [noise](crate::noise).

use super::errors::error_correlation;
use super::{Fit, Member, Model, Studies, fit_together};
use crate::fallback::{NoisyFit, fall_back};
use crate::noise::{Background, Noise, Settings};
use crate::z_scores::Prepared;
use crate::{Correlation, Error, Study, Treatment};
use ndarray::{Array1, Array2, Axis};
use numeric::{Halt, Progress, parallel};

/// One study's summary statistics. The fields are as in a [`Member`].
#[derive(Clone, Copy)]
pub struct Summary<'a> {
    pub correlation: &'a dyn Correlation,
    pub places: &'a [usize],
    pub study: Study<'a>,
    pub treatment: Treatment,
    pub spread: Option<&'a [f64]>,
}

/// How the studies' errors are related.
#[derive(Clone, Copy)]
pub enum Errors<'a> {
    /// Different people, each with LD of their own.
    Independent,
    /// The studies share their variants and LD. Without a covariance, it is estimated from the z-scores.
    Correlated(Option<&'a Array2<f64>>),
}

pub type StudiesFit = NoisyFit<Fit>;

/// The residual covariance is refitted with the effects if the options bound a residual variance.
pub fn fit_studies(
    summaries: &[Summary],
    variants: usize,
    errors: Errors,
    model: Model,
    progress: &Progress,
) -> Result<StudiesFit, Error> {
    let prepared = parallel::try_map(summaries, |one| Prepared::new(one.correlation, one.study, progress))?;
    let covariance = covariance(&prepared, errors, progress)?;
    let refit = model.options.residual_bounds.is_some();
    if let ([one], [alone]) = (summaries, &prepared[..]) {
        let options = model.for_one_study(covariance[(0, 0)], alone.sums.trait_variance, refit);
        if let Some(options) = options.filter(|_| one.spread.is_none()) {
            let found = alone.fit(one.treatment, &options, progress)?;
            let fit = found.fit.map(|fit| Fit::of_one_study(fit, model.mixture));
            return Ok(StudiesFit { fit, noise: vec![found.noise] });
        }
    }
    let locus = Locus { summaries, prepared: &prepared, variants, covariance, errors, model, progress };
    let allowed = summaries.iter().all(|one| one.treatment.allow.is_some());
    let first = locus.fit_under(locus.find_noise(|settings| settings)?, allowed);
    if !allowed {
        return Ok(first);
    }
    let may_be_erased = |noise: &[Noise]| {
        let mut each = prepared.iter().zip(noise).zip(summaries).enumerate();
        each.any(|(k, ((study, noise), one))| study.may_be_erased(noise, one.treatment, locus.covariance[(k, k)]))
    };
    Ok(fall_back(
        first,
        |noise: Vec<Noise>| locus.fit_under(noise, true),
        |fit: &Fit| locus.has_run_away(fit),
        |fit: &Fit| model.options.sets.is_some() && fit.sets.is_empty(),
        may_be_erased,
        || locus.find_noise(|settings| Settings { background: Background::Never, ..settings }),
    )?)
}

fn covariance(studies: &[Prepared], errors: Errors, progress: &Progress) -> Result<Array2<f64>, Error> {
    let correlation = match errors {
        Errors::Correlated(Some(covariance)) => return Ok(covariance.to_owned()),
        Errors::Correlated(None) if studies.len() > 1 => {
            let variants = studies[0].study.z.len();
            let z = Array2::from_shape_fn((variants, studies.len()), |(j, k)| studies[k].adjusted.y[j]);
            let extra = (0..variants).map(|j| studies.iter().map(|one| one.adjusted.extra[j]).fold(0.0, f64::max));
            error_correlation(studies[0].correlation, z.view(), &Vec::from_iter(extra), progress)?
                .ok_or(Error::FewNullVariants)?
        }
        _ => Array2::eye(studies.len()),
    };
    let sds: Array1<f64> = studies.iter().map(|one| one.sums.trait_variance.sqrt()).collect();
    Ok(correlation * &sds * sds.view().insert_axis(Axis(1)))
}

struct Locus<'a> {
    summaries: &'a [Summary<'a>],
    prepared: &'a [Prepared<'a>],
    variants: usize,
    covariance: Array2<f64>,
    errors: Errors<'a>,
    model: Model<'a>,
    progress: &'a Progress,
}

impl Locus<'_> {
    fn shares_ld(&self) -> bool {
        matches!(self.errors, Errors::Correlated(_))
    }

    fn find_noise(&self, change: impl Fn(Settings) -> Settings + Sync) -> Result<Vec<Noise>, Halt> {
        let find = |(k, (one, study)): (usize, (&Summary, &Prepared))| {
            let Some(settings) = one.treatment.settings() else { return Ok(Noise::default()) };
            let settings = change(Settings { studies: self.summaries.len(), ..settings });
            study.find_noise(settings, self.covariance[(k, k)], self.progress)
        };
        let mut noise = parallel::try_map(self.summaries.iter().zip(self.prepared).enumerate(), find)?;
        if self.shares_ld() {
            Noise::share_panel(&mut noise);
        }
        Ok(noise)
    }

    /// The classic fit, unless the `noise` is `allowed` for.
    fn fit_under(&self, mut noise: Vec<Noise>, allowed: bool) -> StudiesFit {
        let each = self.summaries.iter().zip(self.prepared).zip(&mut noise);
        let members = each.map(|((&Summary { correlation, places, spread, .. }, study), noise)| {
            let (mut sums, noise) =
                (study.sums.clone(), if allowed { std::mem::take(noise) } else { Noise::default() });
            noise.mend(&mut sums.xty);
            Member { correlation, places, sums, noise, spread }
        });
        let refit = self.model.options.residual_bounds.is_some();
        let studies = Studies {
            members: members.collect(),
            variants: self.variants,
            covariance: self.covariance.clone(),
            share_ld: self.shares_ld(),
            squares: refit.then(|| &self.covariance * (self.prepared[0].sums.n - 1.0)),
        };
        let fit = fit_together(&studies, self.model, self.progress);
        if allowed {
            noise = studies.members.into_iter().map(|member| member.noise).collect();
        }
        StudiesFit { fit, noise }
    }

    /// Whether a fit did not settle, or has effects that some study cannot bear.
    fn has_run_away(&self, fit: &Fit) -> Result<bool, Halt> {
        let coefficients = fit.coefficients();
        for (k, (one, study)) in self.summaries.iter().zip(self.prepared).enumerate() {
            let own: Vec<f64> = one.places.iter().map(|&j| coefficients[(j, k)]).collect();
            let present = (0..fit.scales.len()).filter(|&l| fit.scales[l] > 0.0);
            let effects = present.map(|l| Vec::from_iter(one.places.iter().map(|&j| fit.alpha[(l, j)])));
            if study.has_outgrown(&own, fit.covariance[(k, k)], effects, self.progress)? {
                return Ok(true);
            }
        }
        Ok(fit.outcome.is_runaway(self.model.options))
    }
}
