//! Zero-mean normal components of given variances, observed with normal errors.

use crate::{BLOCK, Components};
use numeric::simd::ln;
use numeric::vectorized;
use std::f64::consts::TAU;
use std::ops::Range;

/// Observation `j` is `N(0, variances[p] + errors[j]²)` under component `p`.
pub struct NormalScales<'a> {
    pub observations: &'a [f64],
    /// Standard errors: one for each observation, or one for all.
    pub errors: &'a [f64],
    pub variances: &'a [f64],
}

impl Components for NormalScales<'_> {
    fn observations(&self) -> usize {
        self.observations.len()
    }

    fn count(&self) -> usize {
        self.variances.len()
    }

    fn log_likelihoods(&self, rows: Range<usize>, components: &[usize], out: &mut [[f64; BLOCK]]) {
        let observations = &self.observations[rows.clone()];
        vectorized!(for (out, &p) in out.iter_mut().zip(components) {
            if let [error] = self.errors {
                let variance = self.variances[p] + error * error;
                let (constant, curvature) = (-0.5 * (TAU * variance).ln(), -0.5 / variance);
                for (out, x) in out.iter_mut().zip(observations) {
                    *out = constant + curvature * x * x;
                }
            } else {
                for ((out, x), error) in out.iter_mut().zip(observations).zip(&self.errors[rows.clone()]) {
                    let variance = self.variances[p] + error * error;
                    *out = -0.5 * (ln(TAU * variance) + x * x / variance);
                }
            }
        });
    }
}
