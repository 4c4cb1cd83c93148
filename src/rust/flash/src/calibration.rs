//! Checking the false sign rates of a fit with fixed loadings against the data themselves.
//!
//! Overlapping loadings must cancel to give an effect of zero, and a learned loading is seldom exactly zero outside
//! its conditions. So the posterior is often sure of the sign of a small effect that is not there, even if it is
//! computed exactly. The data can show this. An entry's *prediction* `μ` is its posterior mean with its own error
//! left out, so its z-score is an independent check. Among entries with like predictions, the z-scores are fitted as
//! a mixture of no effect, effects of `μ` and of `2μ`, and effects that nothing predicts. An entry's posterior
//! probability of the first is added to its false sign rate; for a missing entry that is its prior probability.

use crate::Error;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, Zip};
use numeric::{Progress, linalg, memory, parallel, simd, vectorized};
use shrinkage::{BLOCK, Components, WeightOptions, mixture_weights};
use std::ops::Range;

/// Entries are grouped by their prediction in standard errors, which sets how well zeros can be seen ...
const SIZE_EDGES: [f64; 5] = [0.25, 0.5, 1.0, 2.0, 4.0];
/// ... and as a share of their test's largest effect, because what leaks from a loading is a small share.
const SHARE_EDGES: [f64; 5] = [0.1, 0.2, 0.35, 0.5, 0.7];
/// Each component's mean as a multiple of the prediction, and its variance. If half of a group's effects are zero,
/// the others must be twice the prediction. The last is as wide as the effects in one condition of strong tests.
const COMPONENTS: [(f64, f64); 4] = [(0.0, 1.0), (1.0, 1.0), (2.0, 1.0), (1.0, 17.0)];
/// Zeros that each group is assumed to hold. They settle the matter where predictions are too small to check.
const NULL_PENALTY: f64 = 2.0;
/// A group's weights are fitted to no more entries than this, which fix a weight of 0.1% to within a third.
const MOST_ENTRIES: usize = 10_000;
/// An entry that is fitted by itself alone has no prediction; this keeps the extrapolation finite.
const MOST_LEVERAGE: f64 = 0.9;

/// The posterior of the tests under fixed loadings.
pub struct Fitted<'a> {
    /// Tests by conditions, with NaN where missing.
    pub data: ArrayView2<'a, f64>,
    /// The standard deviation of each condition's errors.
    pub errors: &'a [f64],
    /// Conditions by factors.
    pub loadings: ArrayView2<'a, f64>,
    /// Tests by factors.
    pub means: ArrayView2<'a, f64>,
    pub variances: ArrayView2<'a, f64>,
    /// The variances of the estimates before shrinkage.
    pub sampling_variances: ArrayView2<'a, f64>,
}

/// Raises `rates`, tests by conditions, by each entry's probability of being zero in spite of the fit.
pub fn calibrate(fitted: &Fitted, mut rates: ArrayViewMut2<f64>, progress: &Progress) -> Result<(), Error> {
    memory::require(64.0 * rates.len() as f64 + 16.0 * fitted.means.len() as f64, "the predictions")?;
    let groups = group_entries(fitted);
    let zeros = parallel::try_map(&groups, |group| group.probabilities_of_zero(progress))?;
    for (group, zeros) in groups.iter().zip(zeros) {
        for (&(test, condition), zero) in group.positions.iter().chain(&group.missing).zip(zeros) {
            let rate = &mut rates[(test as usize, condition as usize)];
            *rate += zero * (1.0 - *rate);
        }
    }
    Ok(())
}

/// Entries in units of their errors, signed so that their predictions are positive.
#[derive(Clone, Default)]
struct Group {
    positions: Vec<(u32, u32)>,
    predictions: Vec<f64>,
    z: Vec<f64>,
    missing: Vec<(u32, u32)>,
}

fn group_entries(fitted: &Fitted) -> Vec<Group> {
    let scaled = &fitted.loadings / &ArrayView2::from_shape((fitted.errors.len(), 1), fitted.errors).expect("a column");
    // A loading on one condition predicts nothing.
    let is_shared = |&k: &usize| scaled.column(k).iter().filter(|&&value| value != 0.0).count() > 1;
    let shared: Vec<usize> = (0..scaled.ncols()).filter(is_shared).collect();
    let (loadings, mut variances) = (pick(scaled.view(), &shared), pick(fitted.variances, &shared));
    for (mut column, &k) in variances.columns_mut().into_iter().zip(&shared) {
        column.zip_mut_with(&fitted.sampling_variances.column(k), |variance, most| *variance = variance.min(*most));
    }
    let effects = linalg::multiply(fitted.means, scaled.t());
    let shared_effects = linalg::multiply(pick(fitted.means, &shared).view(), loadings.t());
    // An entry's posterior variance is also how far its own error moves its mean, whatever `V` is.
    let leverages = linalg::multiply(variances.view(), loadings.mapv(|value| value * value).t());
    let mut largest = vec![f64::MIN_POSITIVE; effects.nrows()];
    for column in effects.columns() {
        Zip::from(&mut largest).and(column).for_each(|largest, effect| *largest = largest.max(effect.abs()));
    }
    let class = |edges: &[f64], value: f64| edges.iter().filter(|&&edge| value >= edge).count();
    let mut groups = vec![Group::default(); (SIZE_EDGES.len() + 1) * (SHARE_EDGES.len() + 1)];
    for (condition, error) in fitted.errors.iter().enumerate() {
        for (test, largest) in largest.iter().enumerate() {
            let at = (test, condition);
            let (z, leverage) = (fitted.data[at] / error, leverages[at].min(MOST_LEVERAGE));
            let own_error = if z.is_nan() { 0.0 } else { leverage / (1.0 - leverage) * (z - effects[at]) };
            let prediction = shared_effects[at] - own_error;
            let size = prediction.abs();
            let group = class(&SIZE_EDGES, size) * (SHARE_EDGES.len() + 1) + class(&SHARE_EDGES, size / largest);
            if z.is_nan() {
                groups[group].missing.push((test as u32, condition as u32));
                continue;
            }
            groups[group].positions.push((test as u32, condition as u32));
            groups[group].predictions.push(size);
            groups[group].z.push(if prediction < 0.0 { -z } else { z });
        }
    }
    groups
}

fn pick(matrix: ArrayView2<f64>, columns: &[usize]) -> Array2<f64> {
    matrix.t().select(Axis(0), columns).reversed_axes()
}

/// Less a constant.
#[inline(always)]
fn log_likelihood((multiple, variance): (f64, f64), prediction: f64, z: f64) -> f64 {
    -0.5 * ((z - multiple * prediction).powi(2) / variance + simd::ln(variance))
}

impl Group {
    /// Of the observed entries, and then of the missing ones.
    fn probabilities_of_zero(&self, progress: &Progress) -> Result<Vec<f64>, Error> {
        if self.z.is_empty() {
            return Ok(vec![1.0; self.missing.len()]);
        }
        let options = WeightOptions { penalties: &[NULL_PENALTY], ..Default::default() };
        let weights = mixture_weights(self, &options, progress)?.weights;
        // The odds against zero. They may overflow, which is as good.
        let mut odds = vec![0.0; self.z.len()];
        for (&component, &weight) in COMPONENTS.iter().zip(&weights).skip(1).filter(|(_, weight)| **weight > 0.0) {
            let prior_odds = weight / weights[0];
            vectorized!(for ((odds, &prediction), &z) in odds.iter_mut().zip(&self.predictions).zip(&self.z) {
                let log_ratio = log_likelihood(component, prediction, z) - log_likelihood(COMPONENTS[0], prediction, z);
                *odds += prior_odds * simd::exp(log_ratio);
            });
        }
        Ok(odds.into_iter().map(|odds| (1.0 + odds).recip()).chain(self.missing.iter().map(|_| weights[0])).collect())
    }
}

impl Components for Group {
    fn observations(&self) -> usize {
        self.z.len().min(MOST_ENTRIES)
    }

    fn count(&self) -> usize {
        COMPONENTS.len()
    }

    fn log_likelihoods(&self, rows: Range<usize>, components: &[usize], out: &mut [[f64; BLOCK]]) {
        let spaced = rows.map(|row| row * self.z.len() / self.observations());
        let (predictions, z): (Vec<f64>, Vec<f64>) = spaced.map(|i| (self.predictions[i], self.z[i])).unzip();
        for (out, &component) in out.iter_mut().zip(components) {
            let component = COMPONENTS[component];
            vectorized!(for ((out, &prediction), &z) in out.iter_mut().zip(&predictions).zip(&z) {
                *out = log_likelihood(component, prediction, z);
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    #[test]
    fn a_leaking_loading_loses_its_calls_and_the_rest_keep_theirs() {
        let stream = &mut numeric::random::stream(1, &[]);
        let loadings = Array2::from_shape_fn((12, 1), |(condition, _)| if condition < 8 { 1.0 } else { 0.15 });
        let data = Array2::from_shape_fn((500, 12), |(_, condition)| {
            stream.sample::<f64, _>(rand_distr::StandardNormal) + if condition < 8 { 5.0 } else { 0.0 }
        });
        let variance = loadings.iter().map(|value| value * value).sum::<f64>().recip();
        let (means, variances) = (data.dot(&loadings) * variance, Array2::from_elem((500, 1), variance));
        let fitted = Fitted {
            data: data.view(),
            errors: &[1.0; 12],
            loadings: loadings.view(),
            means: means.view(),
            variances: variances.view(),
            sampling_variances: variances.view(),
        };
        let mut rates = Array2::zeros((500, 12));
        calibrate(&fitted, rates.view_mut(), &Progress::default()).unwrap();
        let called = |condition: usize| rates.column(condition).iter().filter(|&&rate| rate < 0.05).count();
        let calls: Vec<usize> = (0..12).map(called).collect();
        assert!(
            calls[..8].iter().all(|&calls| calls >= 495) && calls[8..].iter().all(|&calls| calls <= 2),
            "{calls:?}"
        );
    }
}
