//! A quick check of z-scores against their LD, from a few hundred variants near the strongest signals.
//!
//! It finds flipped alleles and outliers, the sample size that the bend in strong z-scores implies,
//! and how much noisier the z-scores are than the LD allows.

mod bend;
mod suspects;

pub use suspects::{Kind, Suspect};

use crate::Correlation;
use crate::sums::straighten_all;
use bend::Residuals;
use suspects::Neighbourhood;

/// What need not be estimated.
#[derive(Debug, Clone, Copy, Default)]
pub struct Known {
    /// Infinity takes the z-scores at face value.
    pub n: Option<f64>,
    /// The variance of the z-scores' noise that the fit assumes.
    pub noise: Option<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// As known, or as estimated: infinity if no bend is seen.
    pub n: f64,
    /// The variance of the noise, if it is clearly above 1; else 1.
    pub inflation: f64,
    /// The worst first.
    pub suspects: Vec<Suspect>,
}

pub fn check(correlation: &dyn Correlation, z: &[f64], known: Known) -> Report {
    let neighbourhood = Neighbourhood::new(correlation, z);
    // A flipped allele would pass for a bend, or for noise.
    let flips = neighbourhood.flips(&straighten_all(z, known.n.unwrap_or(f64::INFINITY)));
    let residuals = Residuals::new(correlation, z, &flips, neighbourhood.rounding_sd());
    let n = known.n.unwrap_or_else(|| residuals.sample_size());
    let inflation = residuals.inflation(n);
    let straight = straighten_all(z, n);
    let mut suspects = neighbourhood.suspects(&straight, inflation, known.noise.unwrap_or(inflation));
    suspects.iter_mut().for_each(|suspect| suspect.expected *= z[suspect.variant] / straight[suspect.variant]);
    Report { n, inflation, suspects }
}

/// The indices of the `count` largest scores, the largest first.
fn largest(scores: &[f64], count: usize) -> Vec<usize> {
    let mut keys: Vec<_> = scores.iter().map(|score| std::cmp::Reverse(score.abs().to_bits())).zip(0..).collect();
    if count < keys.len() {
        keys.select_nth_unstable(count);
        keys.truncate(count);
    }
    keys.sort_unstable();
    keys.into_iter().map(|(_, j)| j).collect()
}
