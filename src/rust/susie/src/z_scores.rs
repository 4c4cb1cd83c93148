//! Fits to z-scores, with the check of their LD.

use crate::mismatch::{self, Known, Report};
use crate::sums::straighten_all;
use crate::{Correlation, Error, Fit, Options, Sums, fit};
use numeric::{Progress, parallel};

/// Fits `sums` as they are, and meanwhile checks the z-scores that they came from.
///
/// The report stands beside a failed fit too, whose cause it may well give.
pub fn fit_and_check(
    correlation: &dyn Correlation,
    sums: &Sums,
    z: &[f64],
    n: Option<f64>,
    options: &Options,
    progress: &Progress,
) -> (Result<Fit, Error>, Report) {
    let known = Known { n, noise: Some(1.0) };
    parallel::join(|| fit(correlation, sums, options, progress), || mismatch::check(correlation, z, known))
}

/// Fits z-scores once they are straightened for the sample size, allowing for the noise that
/// mismatched LD adds. What is not `known` is estimated. Effects are in units of z.
pub fn fit_z(
    correlation: &dyn Correlation,
    z: &[f64],
    known: Known,
    options: &Options,
    progress: &Progress,
) -> (Result<Fit, Error>, Sums, Report) {
    let report = mismatch::check(correlation, z, known);
    let sums = Sums::at_face_value(straighten_all(z, report.n));
    let options = Options { residual_variance: Some(known.noise.unwrap_or(report.inflation)), ..options.clone() };
    (fit(correlation, &sums, &options, progress), sums, report)
}
