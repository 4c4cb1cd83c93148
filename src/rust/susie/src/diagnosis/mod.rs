//! The full diagnosis of z-scores against their LD, under z ~ N(0, (1 − s)R + sI) (Zou et al. 2022,
//! supplement): the mismatch s, and each z-score as all the others predict it.
//!
//! Positive semidefinite LD needs no eigenvectors: a band form gives the likelihood at any s, and one
//! Cholesky factor the predictions; LD of low rank needs those only of a smaller matrix. Other LD has its
//! negative eigenvalues set to 0 first.

mod band;
mod dense;
mod low_rank;
mod spectrum;

use crate::sums::pve_adjust_all;
use crate::{Correlation, Error};
use band::Band;
use low_rank::LowRank;
use numeric::linalg::Cholesky;
use numeric::minimise::minimise;
use numeric::{Progress, simd};
use shrinkage::{NormalScales, WeightOptions, mixture_weights};
use spectrum::Spectrum;

/// The smallest s that is tried, and the usual bound of eigenvalues that count as 0.
const SMALLEST: f64 = 1e-8;
/// The variants that are tried first for negative eigenvalues: few enough to cost little beside the whole.
const CORNER: usize = 400;
/// The normals that are fitted to standardised differences: from a little below their expected 1, on a fine grid.
const NARROWEST_SD: f64 = 0.8;
const SD_RATIO: f64 = 1.05;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    Likelihood,
    /// The mean square of z in the null space of R.
    NullSpace,
    /// Maximises the product of the conditional densities.
    PseudoLikelihood,
}

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Infinity takes the z-scores at face value.
    pub n: f64,
    /// Eigenvalues below this count as 0.
    pub zero_below: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { n: f64::INFINITY, zero_below: SMALLEST }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Mismatch {
    pub s: f64,
    /// Whether the LD had negative eigenvalues.
    pub indefinite: bool,
}

/// For each variant, given all others.
#[derive(Debug, Clone)]
pub struct Kriging {
    pub mismatch: Mismatch,
    /// PVE-adjusted for n.
    pub z: Vec<f64>,
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
    pub standardised_differences: Vec<f64>,
    /// For a flipped allele, against the z-score as it stands.
    pub log_likelihood_ratios: Vec<f64>,
}

/// With Ω the inverse of (1 − s)R + sI: its diagonal, and Ωz.
struct Precision {
    diagonal: Vec<f64>,
    times_z: Vec<f64>,
}

/// Whether no eigenvalue of the LD is below −`tolerance`, give or take rounding.
pub fn is_semidefinite(ld: &dyn Correlation, tolerance: f64, progress: &Progress) -> Result<bool, Error> {
    let shift = tolerance + 64.0 * f64::EPSILON * ld.variants() as f64;
    Ok(dense::is_definite(ld, shift / (1.0 + shift), progress)?)
}

/// The s that minimises a loss.
fn best_s(loss: impl Fn(f64) -> f64) -> f64 {
    minimise(|log_s| loss(log_s.exp()), SMALLEST.ln(), 0.0, 1e-6).0.exp()
}

/// Positive semidefinite LD, reduced so that the likelihood at any s is cheap.
enum Reduced {
    LowRank(Box<LowRank>),
    /// Its band form has served, and the predictions need a factor of their own.
    Whole,
}

impl Reduced {
    /// With the best s; `None` if the LD needs its eigenvalues mended.
    fn new(
        ld: &dyn Correlation,
        z: &[f64],
        options: &Options,
        progress: &Progress,
    ) -> Result<Option<(Self, f64)>, Error> {
        // Rounded LD shows itself in a corner, which spares the reduction.
        let corner: Vec<usize> = (0..ld.variants().min(CORNER)).collect();
        let mut corner = ld.block(&corner, &corner);
        corner.diag_mut().fill(1.0 + SMALLEST);
        if options.zero_below > SMALLEST || Cholesky::new(corner.view()).is_none() {
            return Ok(None);
        }
        if let Some(low_rank) = LowRank::new(ld, z, progress)? {
            let s = best_s(|s| low_rank.deviance(s));
            return Ok(Some((Self::LowRank(Box::new(low_rank)), s)));
        }
        let band = Band::new(dense::copy(ld, 0.0, progress)?, z.to_vec(), progress)?;
        let s = band.deviance(0.5 * SMALLEST).is_finite().then(|| best_s(|s| band.deviance(s)));
        Ok(s.map(|s| (Self::Whole, s)))
    }
}

pub fn estimate_s(
    ld: &dyn Correlation,
    z: &[f64],
    method: Method,
    options: &Options,
    progress: &Progress,
) -> Result<Mismatch, Error> {
    let z = pve_adjust_all(z, options.n);
    if method == Method::Likelihood
        && let Some((_, s)) = Reduced::new(ld, &z, options, progress)?
    {
        return Ok(Mismatch { s, indefinite: false });
    }
    Spectrum::new(ld, &z, options.zero_below, progress)?.estimate_s(method, progress)
}

/// `s` is estimated by maximum likelihood unless it is given.
pub fn krige(
    ld: &dyn Correlation,
    z: &[f64],
    s: Option<f64>,
    options: &Options,
    progress: &Progress,
) -> Result<Kriging, Error> {
    let z = pve_adjust_all(z, options.n);
    let mut solved = None;
    if let Some((reduced, best)) = Reduced::new(ld, &z, options, progress)? {
        let s = s.unwrap_or(best);
        let precision = match reduced {
            // Woodbury's identity loses as many digits as s is small.
            Reduced::LowRank(low_rank) if s >= 100.0 * SMALLEST => low_rank.precision(s, progress)?,
            _ if s >= SMALLEST => dense::precision(ld, s, &z, progress)?,
            _ => None,
        };
        solved = precision.map(|precision| (Mismatch { s, indefinite: false }, precision));
    }
    let (mismatch, precision) = match solved {
        Some(solved) => solved,
        None => {
            let spectrum = Spectrum::new(ld, &z, options.zero_below, progress)?;
            let mut mismatch = spectrum.estimate_s(Method::Likelihood, progress)?;
            mismatch.s = s.unwrap_or(mismatch.s);
            (mismatch, spectrum.precision(mismatch.s))
        }
    };
    let variances: Vec<f64> = precision.diagonal.iter().map(|precision| precision.recip()).collect();
    let means: Vec<f64> = (0..z.len()).map(|j| z[j] - precision.times_z[j] * variances[j]).collect();
    let standardised =
        |sign: f64| (0..z.len()).map(|j| (sign * z[j] - means[j]) / variances[j].sqrt()).collect::<Vec<_>>();
    let standardised_differences = standardised(1.0);
    let log_likelihood_ratios = log_ratios(&standardised_differences, &standardised(-1.0), progress)?;
    Ok(Kriging { mismatch, z, means, variances, standardised_differences, log_likelihood_ratios })
}

/// Under the scale mixture of normals that fits the observed differences best.
fn log_ratios(observed: &[f64], flipped: &[f64], progress: &Progress) -> Result<Vec<f64>, Error> {
    let widest = 2.0 * observed.iter().fold(1.0f64, |largest, x| largest.max(x.abs()));
    let steps = ((widest / NARROWEST_SD).ln() / SD_RATIO.ln()).ceil() as i32;
    let sds: Vec<f64> = (0..=steps).map(|step| widest * SD_RATIO.powi(-step)).collect();
    let (log_sds, precisions): (Vec<f64>, Vec<f64>) = sds.iter().map(|sd| (sd.ln(), sd.powi(-2))).unzip();
    let log_density = |x: f64, k: usize| -0.5 * x * x * precisions[k] - log_sds[k];
    let variances: Vec<f64> = sds.iter().map(|sd| sd * sd).collect();
    let scales = NormalScales { observations: observed, errors: &[0.0], variances: &variances };
    let weights = mixture_weights(&scales, &WeightOptions::default(), progress)?.weights;
    let log_weights: Vec<f64> = weights.iter().map(|weight| (weight + 1e-15).ln()).collect();
    let mut terms = log_weights.clone();
    let mut log_mixture = |x: f64| {
        terms.iter_mut().enumerate().for_each(|(k, term)| *term = log_weights[k] + log_density(x, k));
        simd::log_sum_exp(&terms)
    };
    Ok(observed.iter().zip(flipped).map(|(&observed, &flipped)| log_mixture(flipped) - log_mixture(observed)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Locus, Plain, largest_gap};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(20))]

        #[test]
        fn the_band_and_the_factor_match_the_eigenvectors(seed: u64, p in 3..330usize, panel in 20..300usize) {
            let (ld, z) = (Plain(Locus::new(seed, panel, p, 0.0).ld()), Locus::new(!seed, 300, p, 0.3).z());
            let progress = Progress::default();
            let spectrum = Spectrum::new(&ld, &z, SMALLEST, &progress).unwrap();
            let band = Band::new(dense::copy(&ld, 0.0, &progress).unwrap(), z.clone(), &progress).unwrap();
            let s = best_s(|s| band.deviance(s));
            prop_assert!((s - spectrum.estimate_s(Method::Likelihood, &progress).unwrap().s).abs() < 1e-5);
            let (got, want) = (dense::precision(&ld, 0.05, &z, &progress).unwrap().unwrap(), spectrum.precision(0.05));
            prop_assert!(largest_gap(&got.diagonal, &want.diagonal) < 1e-8);
            prop_assert!(largest_gap(&got.times_z, &want.times_z) < 1e-8);
            let low_rank = LowRank::new(&ld, &z, &progress).unwrap();
            prop_assert!(low_rank.is_some() || 2 * panel > p);
            if let Some(low_rank) = low_rank {
                let got = low_rank.precision(0.05, &progress).unwrap().unwrap();
                prop_assert!((low_rank.deviance(0.05) - band.deviance(0.05)).abs() < 1e-6);
                prop_assert!(largest_gap(got.diagonal.iter().chain(&got.times_z), want.diagonal.iter().chain(&want.times_z)) < 1e-7);
            }
        }
    }
}
