//! Variants taken one after another, each less what the earlier ones predict: a Cholesky factor of
//! R + D that grows by a column at a time.

use super::{ANCHORS, NEAR, RIDGE};
use crate::Correlation;
use ndarray::{ArrayView2, ShapeBuilder};
use numeric::{Halt, Progress, random, simd, vectorized};
use rand::RngExt;

pub(crate) struct Sequence {
    pub variants: Vec<usize>,
    /// Each variant's variance given those in the sequence, without its own D.
    pub variances: Vec<f64>,
    /// A column for each variant in the sequence: of the LD, and of the factor.
    ld: Vec<f64>,
    factor: Vec<f64>,
}

impl Sequence {
    /// For `size` variants, of which about `expected` will be added.
    pub fn new(size: usize, expected: usize) -> Self {
        let room = || Vec::with_capacity(size * size.min(expected));
        Self { variants: Vec::new(), variances: vec![1.0; size], ld: room(), factor: room() }
    }

    fn columns<'a>(&self, values: &'a [f64]) -> ArrayView2<'a, f64> {
        ArrayView2::from_shape((self.variances.len(), self.variants.len()).f(), values).expect("whole columns")
    }

    /// Every variant's LD with those in the sequence.
    pub fn ld(&self) -> ArrayView2<'_, f64> {
        self.columns(&self.ld)
    }

    pub fn ld_with(&self, place: usize) -> &[f64] {
        &self.ld[place * self.variances.len()..][..self.variances.len()]
    }

    /// Every variant's covariance with the standardised residual of the last one added.
    pub fn last_factor(&self) -> &[f64] {
        &self.factor[self.factor.len() - self.variances.len()..]
    }

    fn subtract(&self, weights: &[f64], from: &mut [f64]) {
        let size = from.len();
        simd::axpy_many(weights.len(), |place| (-weights[place], &self.factor[place * size..][..size]), from);
    }

    /// Adds variant `j`, with its `column` of the LD and its D.
    pub fn push(&mut self, j: usize, mut column: Vec<f64>, extra: f64) {
        self.ld.extend_from_slice(&column);
        self.subtract(&self.columns(&self.factor).row(j).to_vec(), &mut column);
        column[j] = self.variances[j] + extra;
        let scale = column[j].sqrt().recip();
        vectorized!(for (value, variance) in column.iter_mut().zip(&mut self.variances) {
            *value *= scale;
            // LD that is not positive semidefinite can explain more than all.
            *variance = (*variance - *value * *value).max(0.0);
        });
        self.factor.append(&mut column);
        self.variants.push(j);
    }

    /// `y` less its prediction from the variants in the sequence.
    pub fn residuals(&self, y: &[f64]) -> Vec<f64> {
        let (factor, mut whitened) = (self.columns(&self.factor), Vec::<f64>::new());
        for (place, &j) in self.variants.iter().enumerate() {
            let predicted: f64 = factor.row(j).iter().zip(&whitened).map(|(weight, value)| weight * value).sum();
            whitened.push((y[j] - predicted) / factor[(j, place)]);
        }
        let mut residuals = y.to_vec();
        self.subtract(&whitened, &mut residuals);
        residuals
    }

    /// Adds anchors to a sequence of leads, by randomly pivoted Cholesky (Chen, Epperly, Tropp and Webber 2025):
    /// each is drawn in proportion to the variance that it has left, and to its LD with a lead.
    pub fn add_anchors(
        &mut self,
        correlation: &dyn Correlation,
        y: &[f64],
        extra: &[f64],
        count: usize,
        progress: &Progress,
    ) -> Result<(), Halt> {
        let (weights, mut priorities) = (self.anchor_weights(y, extra), vec![0.0; y.len()]);
        for _ in 0..count {
            vectorized!(
                for ((priority, weight), &variance) in priorities.iter_mut().zip(&weights).zip(&self.variances) {
                    // In single precision, so that rounding does not choose between identical variants.
                    *priority = if variance > RIDGE { f64::from((weight * variance) as f32) } else { 0.0 };
                }
            );
            let Some(j) = super::position_of_largest(&priorities, 0.0) else { break };
            progress.check()?;
            self.push(j, correlation.column(j, progress)?, extra[j]);
        }
        Ok(())
    }

    fn anchor_weights(&self, y: &[f64], extra: &[f64]) -> Vec<f64> {
        // Small correlations count alike, because choosing by them would choose the panel's errors.
        let far = (ANCHORS as f64 / y.len() as f64).min(NEAR);
        let strongest = self.variants.iter().map(|&j| y[j] * y[j]).fold(f64::MIN_POSITIVE, f64::max);
        let mut weights = vec![0.0f64; y.len()];
        for (place, &lead) in self.variants.iter().enumerate() {
            let strength = y[lead] * y[lead] / strongest;
            vectorized!(for (weight, &r) in weights.iter_mut().zip(self.ld_with(place)) {
                let near = if r * r > NEAR { r * r * strength } else { 0.0 };
                // LD that was never computed, as between blocks, has no error to measure.
                *weight = weight.max(if r == 0.0 { 0.0 } else { far + near });
            });
        }
        // Keyed by three digits of the LD, the draw depends neither on the variants' order nor on their noise.
        let key = |r: &f64| u64::from((r.abs() as f32).to_bits() >> 13);
        let uniform = |r: &f64| random::stream(key(r), &[]).random_range(f64::EPSILON..1.0);
        let mut waits: Vec<f64> = self.ld_with(0).iter().map(uniform).collect();
        simd::ln_in_place(&mut waits);
        // Only where the LD ties do the z-scores' decimals decide.
        let nudged = weights.iter().zip(y).map(|(weight, y)| weight * (1.0 + 1e-4 * y.abs().fract()));
        nudged.zip(waits).zip(extra).map(|((weight, wait), extra)| weight / (-wait * (1.0 + extra))).collect()
    }
}
