//! Fits to z-scores, under the model of their [noise](crate::noise).

use crate::fallback::{NoisyFit, fall_back};
use crate::fit::fit_problem;
use crate::noise::{self, Background, GENOME_WIDE, Noise, SET_ASIDE, Separation, Settings, Suspect};
use crate::regression::Problem;
use crate::sums::pve_adjust;
use crate::{Correlation, Error, Fit, Options, Sums};
use numeric::{Halt, Progress, parallel, simd};
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Debug, Clone, Copy)]
pub enum SampleSize<'a> {
    /// One for all variants, or one for each. Infinity takes the z-scores at face value.
    Known(&'a [f64]),
    /// To be estimated from the inflation of strong z-scores.
    Unknown,
}

/// The units in which effects are given.
#[derive(Debug, Clone, Copy)]
pub enum Units<'a> {
    Z,
    /// Of the variants and the trait. This and the next need a finite sample size.
    StandardDeviations,
    Trait {
        standard_errors: &'a [f64],
        variance: f64,
    },
}

/// One study's summary statistics.
#[derive(Debug, Clone, Copy)]
pub struct Study<'a> {
    /// NaN where it is missing.
    pub z: &'a [f64],
    pub n: SampleSize<'a>,
    /// Whether each z-score was divided by its own residual sd, which inflates the strong ones.
    pub wald: bool,
    pub units: Units<'a>,
}

/// A study's z-scores as the model takes them.
pub(crate) struct Adjusted {
    /// PVE-adjusted, and scaled to the largest sample size.
    pub y: Vec<f64>,
    /// The variance that each has beyond 1.
    pub extra: Vec<f64>,
    /// The largest sample size, as known or estimated.
    pub n: f64,
}

impl Study<'_> {
    pub(crate) fn adjusted(&self, correlation: &dyn Correlation, progress: &Progress) -> Result<Adjusted, Halt> {
        let adjust = |sizes: &[f64]| {
            let n = simd::max(sizes);
            let each = |(&z, &own): (&f64, &f64)| {
                let ratio = if own == n { 1.0 } else { n / own };
                let adjusted = if self.wald { pve_adjust(z, own) } else { z };
                if z.is_nan() { (0.0, SET_ASIDE) } else { (adjusted * ratio.sqrt(), (ratio - 1.0).min(SET_ASIDE)) }
            };
            let (y, extra) = self.z.iter().zip(sizes.iter().cycle()).map(each).unzip();
            Adjusted { y, extra, n }
        };
        let SampleSize::Known(sizes) = self.n else {
            let plain = adjust(&[f64::INFINITY]);
            let n = self.wald.then(|| noise::sample_size(correlation, &plain.y, &plain.extra, progress)).transpose()?;
            return Ok(n.map_or(plain, |n| adjust(&[n])));
        };
        Ok(adjust(sizes))
    }

    fn sums(&self, Adjusted { y, extra, n }: &Adjusted) -> Sums {
        let (xtx, variance): (Vec<f64>, f64) = match self.units {
            Units::Z => return Sums::new(vec![1.0; y.len()], y.clone(), 1.0, 2.0),
            Units::StandardDeviations => (vec![n - 1.0; y.len()], 1.0),
            Units::Trait { standard_errors, variance } => {
                let squares = |((z, se), extra): ((&f64, &f64), &f64)| {
                    let (z, own) = if z.is_nan() { (0.0, *n) } else { (*z, n / (1.0 + extra)) };
                    variance * (n - 1.0) / ((z * z + own - 2.0) * se * se)
                };
                (self.z.iter().zip(standard_errors).zip(extra).map(squares).collect(), variance)
            }
        };
        let xty = xtx.iter().zip(y).map(|(xtx, y)| (xtx * variance).sqrt() * y).collect();
        Sums::new(xtx, xty, variance * (n - 1.0), *n)
    }
}

/// What a fit does about noise.
#[derive(Debug, Clone, Copy)]
pub struct Treatment {
    /// What it allows for; `None` for the classic fit.
    pub allow: Option<Settings>,
    /// Whether a classic fit is to come with a report of what it ignores.
    pub report: bool,
}

impl Treatment {
    /// What to look for, if anything.
    pub(crate) fn settings(&self) -> Option<Settings> {
        self.allow.or(self.report.then(Settings::default))
    }
}

/// The noise stands beside a failed fit too, whose cause it may well give.
pub struct StudyFit {
    pub fit: Result<Fit, Error>,
    /// As mended.
    pub sums: Sums,
    /// Its suspects' expected values are on the scale of the z-scores given.
    pub noise: Noise,
    /// The largest sample size, as known or estimated.
    pub n: f64,
}

pub fn fit_study(
    correlation: &dyn Correlation,
    study: &Study,
    treatment: Treatment,
    options: &Options,
    progress: &Progress,
) -> Result<StudyFit, Halt> {
    Prepared::new(correlation, *study, progress)?.fit(treatment, options, progress)
}

/// A study, with what any fit needs of it.
pub(crate) struct Prepared<'a> {
    pub correlation: &'a dyn Correlation,
    pub study: Study<'a>,
    pub sums: Sums,
    pub adjusted: Adjusted,
}

impl<'a> Prepared<'a> {
    pub fn new(correlation: &'a dyn Correlation, study: Study<'a>, progress: &Progress) -> Result<Self, Halt> {
        let adjusted = study.adjusted(correlation, progress)?;
        Ok(Self { correlation, study, sums: study.sums(&adjusted), adjusted })
    }

    /// A variant's adjusted z-score, at its own sample size.
    fn own_z(&self, j: usize) -> f64 {
        self.adjusted.y[j] / (1.0 + self.adjusted.extra[j]).sqrt()
    }

    /// `variance` is that of the errors, in the trait's units.
    pub fn find_noise(&self, settings: Settings, variance: f64, progress: &Progress) -> Result<Noise, Halt> {
        let Adjusted { y, extra, n } = &self.adjusted;
        let unit = (self.sums.trait_variance / variance).sqrt();
        let y: Vec<f64> = y.iter().map(|y| y * unit).collect();
        let mut noise =
            Noise::find(self.correlation, &y, extra, Some(*n).filter(|n| n.is_finite()), &settings, progress)?;
        for Suspect { variant, expected, .. } in &mut noise.suspects {
            let j = *variant;
            *expected /= if y[j] == 0.0 { unit * (1.0 + extra[j]).sqrt() } else { y[j] / self.study.z[j] };
        }
        Ok(noise)
    }

    /// A panel's noise and a background can pass for each other, so together they may not erase a locus.
    pub fn may_be_erased(&self, noise: &Noise, treatment: Treatment, variance: f64) -> bool {
        let least = GENOME_WIDE * variance / self.sums.trait_variance;
        treatment.allow.is_some_and(|settings| settings.background != Background::Always)
            && noise.levels.panel > 0.0
            && (0..self.study.z.len()).any(|j| self.own_z(j).powi(2) > least)
    }

    /// Whether `effects`, given as their probabilities, have outgrown the z-scores on variants that the LD cannot tell
    /// apart. True opposite effects on other correlated variants outgrow them too.
    pub fn has_outgrown(
        &self,
        coefficients: &[f64],
        variance: f64,
        effects: impl Iterator<Item = Vec<f64>>,
        progress: &Progress,
    ) -> Result<bool, Halt> {
        if !self.sums.is_exceeded_by(coefficients, variance) {
            return Ok(false);
        }
        let effects: Vec<Vec<f64>> = effects.collect();
        let mut separation = Separation::new(self.correlation, progress);
        separation.are_too_close(effects.iter().map(Vec::as_slice))
    }

    fn has_run_away(&self, fit: &Fit, options: &Options, progress: &Progress) -> Result<bool, Halt> {
        let present = (0..fit.alpha.nrows()).filter(|&l| fit.prior_variances[l] > 0.0);
        let effects = present.map(|l| Vec::from_iter((0..fit.coefficients.len()).map(|j| fit.alpha[(l, j)])));
        Ok(fit.outcome.is_runaway(options)
            || self.has_outgrown(&fit.coefficients, fit.residual_variance, effects, progress)?)
    }

    pub fn fit(&self, treatment: Treatment, options: &Options, progress: &Progress) -> Result<StudyFit, Halt> {
        let Self { correlation, sums, adjusted, .. } = self;
        let (classic, abandoned) = (Noise::default(), AtomicBool::new(false));
        let needs_own_fit =
            |noise: &Noise| treatment.allow.is_some() && !(noise.is_none() && noise.suspects.is_empty());
        let variance = options.residual_variance.unwrap_or(sums.trait_variance);
        let find = |settings: Settings| {
            let noise = self.find_noise(settings, variance, progress)?;
            abandoned.store(needs_own_fit(&noise), Ordering::Relaxed);
            Ok::<_, Halt>(noise)
        };
        let mended = |noise: &Noise| {
            let mut sums = sums.clone();
            noise.mend(&mut sums.xty);
            sums
        };
        let fit_under = |noise: Vec<Noise>| {
            let sums = mended(&noise[0]);
            let fit = fit_problem(*correlation, &Problem::new(&sums, &noise[0], options), progress);
            NoisyFit { fit, noise }
        };

        // The classic fit goes on meanwhile, so that data without noise do not wait for the search.
        let problem = Problem { abandoned: Some(&abandoned), ..Problem::new(sums, &classic, options) };
        let (noise, fit) = parallel::join(
            || treatment.settings().map(find).transpose(),
            || fit_problem(*correlation, &problem, progress),
        );
        let noise = noise?.unwrap_or_default();
        let Some(settings) = treatment.allow else {
            return Ok(StudyFit { fit, sums: sums.clone(), noise, n: adjusted.n });
        };
        let first = if needs_own_fit(&noise) { fit_under(vec![noise]) } else { NoisyFit { fit, noise: vec![noise] } };
        let NoisyFit { fit, mut noise } = fall_back(
            first,
            fit_under,
            |fit: &Fit| self.has_run_away(fit, options, progress),
            |fit: &Fit| options.sets.is_some() && fit.sets.is_empty(),
            |noise: &[Noise]| self.may_be_erased(&noise[0], treatment, variance),
            || find(Settings { background: Background::Never, ..settings }).map(|noise| vec![noise]),
        )?;
        let noise = noise.remove(0);
        Ok(StudyFit { fit, sums: mended(&noise), noise, n: adjusted.n })
    }
}

/// Fits sums from the study's own people with a polygenic background, which is returned as the noise.
pub fn fit_with_background(
    correlation: &dyn Correlation,
    sums: &Sums,
    options: &Options,
    progress: &Progress,
) -> Result<(Fit, Noise), Error> {
    let (classic, quick) = (Noise::default(), Options { sets: None, track: false, refine: false, ..options.clone() });
    let variance = fit_problem(correlation, &Problem::new(sums, &classic, &quick), progress)?.residual_variance;
    let y: Vec<f64> = Problem::new(sums, &classic, options).xty.iter().map(|u| u / variance.sqrt()).collect();
    // A constant variant has no z-score.
    let extra: Vec<f64> = sums.xtx.iter().map(|&sum| if sum > 0.0 { 0.0 } else { SET_ASIDE }).collect();
    let settings = Settings { suspects: false, panel: false, background: Background::Always, ..Settings::default() };
    let noise = Noise::find(correlation, &y, &extra, Some(sums.n), &settings, progress)?;
    let options = Options { residual_variance: Some(variance), ..options.clone() };
    Ok((fit_problem(correlation, &Problem::new(sums, &noise, &options), progress)?, noise))
}
