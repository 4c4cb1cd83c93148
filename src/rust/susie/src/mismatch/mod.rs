//! A quick check of z-scores against their LD, from a few hundred variants near the strongest signals.
//!
//! It finds flipped alleles and outliers, the sample size that the bend in strong z-scores implies,
//! and how much noisier the z-scores are than the LD allows.

mod bend;
mod signals;
mod suspects;

pub use suspects::{Kind, Suspect};

use crate::Correlation;
use crate::sums::straighten_all;
use bend::Residuals;
use signals::Signals;
use suspects::{Neighbourhood, Scales};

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
    let residuals = |signals: &Signals| Residuals::new(correlation, z, signals, &flips, neighbourhood.rounding_sd());
    let clumped = residuals(&Signals::clumped(correlation, z, &flips));
    let n = known.n.unwrap_or_else(|| clumped.sample_size());
    let straight = straighten_all(z, n);
    // Signals that clumping missed would pass for noise, and effects that mask each other for outliers.
    let signals = Signals::conditional(correlation, &straight, &flips);
    let inflation = Some(clumped.inflation(n)).filter(|&noise| noise > 1.0 && residuals(&signals).inflation(n) > 1.0);
    let inflation = inflation.unwrap_or(1.0);
    // Amid such noise, though, effects that seem to mask each other are not to be believed.
    let effect = if inflation > 1.0 { straight[signals.leads[0]].abs() } else { signals.largest_effect };
    let scales = Scales { noise: inflation, allowed_noise: known.noise.unwrap_or(inflation), effect };
    let mut suspects = neighbourhood.suspects(&straight, scales);
    suspects.iter_mut().for_each(|suspect| suspect.expected *= z[suspect.variant] / straight[suspect.variant]);
    Report { n, inflation, suspects }
}

/// The indices of the `count` scores of largest magnitude, the largest first. Genotypes often give
/// equal correlations; `z` breaks such ties, so that neither rounding nor the variants' order does.
fn largest(scores: &[f64], z: &[f64], count: usize) -> Vec<usize> {
    let key = |(score, z): (&f64, &f64)| {
        std::cmp::Reverse(u64::from((score.abs() as f32).to_bits()) << 32 | u64::from((z.abs() as f32).to_bits()))
    };
    let mut keys: Vec<_> = scores.iter().zip(z).map(key).zip(0..).collect();
    if count < keys.len() {
        keys.select_nth_unstable(count);
        keys.truncate(count);
    }
    keys.sort_unstable();
    keys.into_iter().map(|(_, j)| j).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Locus, Plain};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(25))]

        #[test]
        fn matching_ld_raises_no_alarm(seed: u64, size in 0.0..2.0, steps in prop::sample::select(vec![100.0, 1e3, 1e15])) {
            let locus = Locus::new(seed, 700, 240, size);
            let report = check(&Plain(locus.ld().mapv(|r| (r * steps).round() / steps)), &locus.z(), Known::default());
            prop_assert_eq!((report.inflation, report.suspects), (1.0, vec![]));
        }

        #[test]
        fn a_strong_signal_gives_n_away_despite_a_flip(seed: u64) {
            let locus = Locus::new(seed, 700, 240, 2.5);
            let (mut z, flipped) = (locus.z(), locus.causal[0] ^ 1);
            z[flipped] *= -1.0;
            let report = check(&Plain(locus.ld()), &z, Known::default());
            let suspects: Vec<_> = report.suspects.iter().map(|suspect| (suspect.variant, suspect.kind)).collect();
            prop_assert_eq!(suspects, [(flipped, Kind::Flip)]);
            prop_assert!((report.n / 700.0).ln().abs() < 1.5f64.ln(), "n = {}", report.n);
        }
    }
}
