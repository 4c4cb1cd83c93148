//! The correlation of the errors at each variant, when traits lack some z-scores or have them from fewer people.

use ndarray::{Array1, Array2, ArrayView1, Axis, ShapeBuilder};
use numeric::linalg::Cholesky;
use std::sync::Arc;

pub(super) fn correlation_of(covariance: &Array2<f64>) -> Array2<f64> {
    let sds = covariance.diag().mapv(f64::sqrt);
    covariance / &sds / sds.view().insert_axis(Axis(1))
}

pub(super) struct Correlations {
    /// Variants by traits: the share of each cell's variance that the traits have in common; 0 if it is missing.
    pub shares: Array2<f64>,
    /// The matrix of each variant for which it is known.
    pub exact: Vec<Option<Arc<Array2<f64>>>>,
}

impl Correlations {
    pub fn select(&self, variants: &[usize]) -> Self {
        let exact = variants.iter().map(|&j| self.exact[j].clone()).collect();
        Self { shares: self.shares.select(Axis(0), variants), exact }
    }

    /// `whole` is that of cells whose variance is all in common.
    pub fn at(&self, variant: usize, whole: &Array2<f64>) -> Array2<f64> {
        if let Some(exact) = &self.exact[variant] {
            return Array2::clone(exact);
        }
        let roots = self.shares.row(variant).mapv(f64::sqrt);
        Array2::from_shape_fn(whole.dim(), |(a, b)| if a == b { 1.0 } else { whole[(a, b)] * roots[a] * roots[b] })
    }

    /// The z-scores that would be as surprising under the `whole` correlation. Those that are missing are predicted.
    pub fn as_whole(&self, variant: usize, z: ArrayView1<f64>, whole: &Array2<f64>) -> Option<Array1<f64>> {
        let shares = self.shares.row(variant);
        if self.exact[variant].is_none() && shares.iter().all(|&share| share == 1.0) {
            return None;
        }
        let known: Vec<usize> = (0..z.len()).filter(|&k| shares[k] > 0.0).collect();
        let z = z.select(Axis(0), &known);
        let solve = |correlation: &Array2<f64>| {
            let mut solved = z.clone().insert_axis(Axis(1));
            let part =
                Array2::from_shape_fn((known.len(), known.len()).f(), |(b, a)| correlation[(known[a], known[b])]);
            Cholesky::new(part.view())?.solve_in_place(solved.view_mut());
            Some(solved.remove_axis(Axis(1)))
        };
        let (weights, mut filled) = (solve(whole)?, Array1::zeros(shares.len()));
        known.iter().zip(&weights).for_each(|(&k, &weight)| filled.scaled_add(weight, &whole.row(k)));
        if self.exact[variant].is_some() || known.iter().any(|&k| shares[k] < 1.0) {
            let own = solve(&self.at(variant, whole))?;
            filled *= (own.dot(&z) / weights.dot(&z).max(f64::MIN_POSITIVE)).sqrt();
        }
        Some(filled)
    }
}
