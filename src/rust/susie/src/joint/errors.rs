//! The correlation of several traits' errors, from their z-scores at one locus.
//!
//! Neighbouring z-scores repeat each other, and a signal reaches all of them. But each variant's z-scores, less what
//! earlier variants predict through the LD, are a fresh draw of the errors, once the signals' own variants have gone first.

use super::correlations::correlation_of;
use crate::noise::{SET_ASIDE, SIGNAL_Z, Sequence};
use crate::{Correlation, Error};
use mash::{Data, Variances};
use ndarray::{Array2, ArrayView2, Axis};
use numeric::linalg::{self, Cholesky};
use numeric::{Progress, memory, simd};

/// Draws for each trait, and their bounds. They give a correlation to about 0.06.
const DRAWS_EACH: usize = 25;
const DRAWS: (usize, usize) = (250, 500);
const MOST_LEADS: usize = 50;
/// A variant with less variance left would show a panel's errors more than the traits'.
const LEAST_VARIANCE: f64 = 0.1;
/// So wide a taper leaves out only what is plainly an effect.
const TAPER_Z: f64 = 4.0;
/// Bounds on a variant's D. A z-score from fewer people has a further error, which the traits need not share. So the
/// first bound is taken that leaves so many draws for each trait.
const MOST_EXTRA: [f64; 3] = [0.05, 0.25, 0.5 * SET_ASIDE];
const ENOUGH_DRAWS_EACH: usize = 8;

/// `z` is variants by traits, scaled to the largest sample size, and `extra` is each variant's largest D. `None` if too
/// few variants are in all the traits.
pub(super) fn error_correlation(
    correlation: &dyn Correlation,
    z: ArrayView2<f64>,
    extra: &[f64],
    progress: &Progress,
) -> Result<Option<Array2<f64>>, Error> {
    let traits = z.ncols();
    let (mut leads, mut draws) = (Array2::zeros((0, traits)), Array2::zeros((0, traits)));
    for most in MOST_EXTRA {
        (leads, draws) = innovations(correlation, z, extra, most, progress)?;
        if draws.nrows() >= ENOUGH_DRAWS_EACH * traits || extra.iter().all(|&extra| extra <= most || extra >= SET_ASIDE)
        {
            break;
        }
    }
    if draws.is_empty() {
        return Ok(None);
    }
    let (ones, identity) = (Array2::ones(draws.dim()), Array2::eye(traits).insert_axis(Axis(2)));
    let data = Data::new(draws.view(), ones.view(), identity.view(), None)?;
    let Some(covariance) = mash::null_correlation(data, TAPER_Z, Variances::Free, progress)? else { return Ok(None) };

    // A panel adds a multiple of the signals' own products, which shows in variances above 1.
    let signals = linalg::gram(leads.view());
    let excess = covariance.diag().mapv(|variance| variance - 1.0);
    let kappa = (excess.dot(&signals.diag()) / signals.diag().dot(&signals.diag()).max(f64::MIN_POSITIVE)).max(0.0);
    let least = simd::min(&linalg::eigenvalues(covariance.view()).ok_or(Error::NoEigenvalues)?);
    let (values, vectors) = linalg::eigen((covariance - kappa * signals).view()).ok_or(Error::NoEigenvalues)?;
    let roots: ndarray::Array1<f64> = values.iter().map(|value| value.max(least).sqrt()).collect();
    Ok(Some(with_unit_variances(&linalg::gram((vectors * roots).t()), draws.nrows())))
}

/// The correlation, from a `covariance` of so many `draws` whose variances may all be the same.
///
/// Dividing by the estimated sds would tilt any near-exact relation between the traits, as when one is a sum of others,
/// and a signal that keeps the relation would seem to break it. So unless the variances clearly differ, this takes one
/// step towards the likeliest covariance with equal ones, S + S Λ S for a diagonal Λ, which keeps such relations.
fn with_unit_variances(covariance: &Array2<f64>, draws: usize) -> Array2<f64> {
    let stepped = || {
        let (variances, products) = (covariance.diag(), Cholesky::new((covariance * covariance).view())?.inverse());
        let gaps = variances.mean()? - &variances;
        let multipliers = products.dot(&gaps);
        let (chi_square, freedom) = (0.5 * draws as f64 * multipliers.dot(&gaps), gaps.len() as f64 - 1.0);
        let stepped = covariance + (covariance * multipliers).dot(covariance);
        let is_chance = chi_square < freedom + SIGNAL_Z * (2.0 * freedom).sqrt() + SIGNAL_Z;
        (is_chance && Cholesky::new(stepped.view()).is_some()).then_some(stepped)
    };
    correlation_of(stepped().as_ref().unwrap_or(covariance))
}

/// The standardised residuals of the variants that stand out in some trait, and those of others: a row for each.
fn innovations(
    correlation: &dyn Correlation,
    z: ArrayView2<f64>,
    extra: &[f64],
    most_extra: f64,
    progress: &Progress,
) -> Result<(Array2<f64>, Array2<f64>), Error> {
    let (variants, traits) = z.dim();
    let wanted = (DRAWS_EACH * traits).clamp(DRAWS.0, DRAWS.1).max(3 * traits);
    memory::require(16.0 * (variants * variants.min(wanted + MOST_LEADS)) as f64, "the correlation of the errors")?;
    let mut sequence = Sequence::new(variants, wanted + MOST_LEADS);
    let mut residuals: Vec<Vec<f64>> = z.columns().into_iter().map(|column| column.to_vec()).collect();
    let [mut leads, mut draws] = [(); 2].map(|()| Array2::zeros((0, traits)));
    // The largest of more z-scores is larger by chance.
    let signal = SIGNAL_Z * SIGNAL_Z + 2.0 * (traits as f64).ln();
    while draws.nrows() < wanted {
        progress.check()?;
        let variances = &sequence.variances;
        let open = || (0..variants).filter(|&j| extra[j] <= most_extra && variances[j] > LEAST_VARIANCE);
        // In single precision, so that rounding does not choose between identical variants.
        let largest_by = |value: &dyn Fn(usize) -> f64| open().max_by_key(|&j| (value(j) as f32).to_bits());
        let surprise = |j: usize| residuals.iter().map(|z| z[j] * z[j]).fold(0.0, f64::max) / (variances[j] + extra[j]);
        let lead = (draws.is_empty() && leads.nrows() < MOST_LEADS).then(|| largest_by(&surprise)).flatten();
        let lead = lead.filter(|&j| leads.is_empty() || surprise(j) > signal);
        let Some(j) = lead.or_else(|| largest_by(&|j| variances[j] / (1.0 + extra[j] / variances[j]))) else { break };
        let innovation: Vec<f64> = residuals.iter().map(|z| z[j] / (variances[j] + extra[j]).sqrt()).collect();
        sequence.push(j, correlation.column(j, progress)?, extra[j]);
        residuals.iter_mut().zip(&innovation).for_each(|(z, value)| simd::axpy(-value, sequence.last_factor(), z));
        if lead.is_some() { &mut leads } else { &mut draws }.push_row(ndarray::aview1(&innovation)).expect("a row");
    }
    Ok((leads, draws))
}
