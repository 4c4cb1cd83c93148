//! The covariance of the single Gaussian that stands for "no clusters here".

use ndarray::{ArrayView2, s};
use numeric::{Progress, memory, parallel};

use crate::error::Error;
use crate::factors::{Factors, reflections, tail_sums};
use crate::median::median;
use crate::options::{CovarianceOptions, Estimator};
use crate::rows;
use crate::spectrum::{Known, Spectrum, spectrum};

/// Turns a median absolute deviation into a Gaussian's standard deviation.
const MAD_TO_SD: f64 = 1.4826;
/// The shifts that soft thresholding tries.
const GRID: usize = 100;
/// In sparse counts the robust estimate is under this share of what the factors leave, and cannot stand for it.
const LEAST_FLOOR: f64 = 0.5;
/// Later factors seldom decide a split, and pinning takes time as the square of their number.
const MOST_PINNED: usize = 5;
/// The pooled noise stands unless it is over this multiple of the guard's, so that clean data get the published test.
const TOLERATED_RATIO: f64 = 1.05;
/// The ratio is allowed this much more, over the root of the number of entries, for its sampling error.
const SAMPLING_SLACK: f64 = 3.0;

/// Eigenvalues, largest first: the sample's, and those that the null is drawn from.
#[derive(Clone, Debug)]
pub struct NullCovariance {
    /// The variance of the background noise.
    pub noise: f64,
    features: usize,
    /// The sample eigenvalues that can differ from zero.
    leading: Vec<f64>,
    shift: f64,
    floor: f64,
    /// The variances of clear factors. If there are any, the null is these over the floor, and `shift` is unused.
    factors: Vec<f64>,
    /// What turns the axes to the data's factors; see [`reflections`].
    pub(crate) reflections: Vec<Vec<f32>>,
}

impl NullCovariance {
    pub fn features(&self) -> usize {
        self.features
    }

    pub fn sample(&self, component: usize) -> f64 {
        self.leading.get(component).copied().unwrap_or(0.0)
    }

    pub fn simulated(&self, component: usize) -> f64 {
        let above_floor = match self.factors.as_slice() {
            [] => self.sample(component) - self.shift,
            factors => factors.get(component).copied().unwrap_or(0.0),
        };
        above_floor.max(self.floor)
    }

    /// How many of the first components must show exactly their variance in every draw. The observed rows do, since it
    /// was estimated from them; draws that varied in it would cost the test most of its power.
    pub(crate) fn pinned(&self) -> usize {
        self.factors.len().min(MOST_PINNED)
    }

    /// False if the rows are identical.
    pub(crate) fn varies(&self) -> bool {
        self.sample(0) > 0.0
    }

    /// That of identical rows.
    pub(crate) fn zero(features: usize) -> Self {
        Self::new(Vec::new(), features, 0.0, Estimator::Sample)
    }

    pub(crate) fn new(leading: Vec<f64>, features: usize, noise: f64, estimator: Estimator) -> Self {
        let shift = if estimator == Estimator::Soft { soft_shift(&leading, features, noise) } else { 0.0 };
        let floor = if estimator == Estimator::Sample { 0.0 } else { noise };
        Self { noise, features, leading, shift, floor, factors: Vec::new(), reflections: Vec::new() }
    }
}

/// The null covariance of all the rows of `x`.
pub fn null_covariance(
    x: ArrayView2<f64>,
    options: CovarianceOptions,
    progress: &Progress,
) -> Result<NullCovariance, Error> {
    rows::validate(x)?;
    memory::require(8.0 * (x.len() + 8 * x.ncols()) as f64, "working copies of `x`")?;
    estimate(rows::arrange(x, 0..x.nrows())?.view(), None, options, false, progress)
}

/// `rows` must be row-major. `oriented` asks for the factors' directions too.
pub(crate) fn estimate(
    rows: ArrayView2<f64>,
    known: Known,
    options: CovarianceOptions,
    oriented: bool,
    progress: &Progress,
) -> Result<NullCovariance, Error> {
    let (n, p) = rows.dim();
    let entries = rows::entries(rows);
    let (pooled, centred) = parallel::join(
        || robust_variance(entries, &[median(entries, &[0.0], |entry, _| entry, progress)?], progress),
        || {
            let means = rows::column_means(rows);
            let spread = options.guard.then(|| robust_variance(entries, &means, progress)).transpose()?;
            let spectrum = spectrum(rows, &means, known, options.use_scores, progress)?;
            Ok::<_, Error>((means, spread, spectrum))
        },
    );
    let (mut noise, (means, about_means, Spectrum { variances, scores })) = (pooled?, centred?);
    let factors = Factors::find(&variances, n, p);
    let mut guarded = false;
    if let Some(about_means) = about_means {
        let guard = (about_means * n as f64 / (n - 1) as f64).min(factors.noise);
        // A factor of a few percent of the variance is too little for the ratio below, but enough to split on.
        let hides_factors =
            factors.certain && noise > guard.midpoint(variances.iter().sum::<f64>() / p as f64).max(guard);
        guarded = hides_factors || noise > (TOLERATED_RATIO + SAMPLING_SLACK / (entries.len() as f64).sqrt()) * guard;
        if guarded {
            noise = guard;
        }
    }
    if let Some(scores) = scores {
        let scores = scores.as_slice_memory_order().expect("the scores are contiguous");
        noise = noise.min(robust_variance(scores, &[0.0], progress)? * (n - 1) as f64 / p as f64);
    }
    let mut covariance = NullCovariance::new(variances, p, noise, options.estimator);
    if guarded && factors.certain && options.estimator == Estimator::Soft && noise > LEAST_FLOOR * factors.noise {
        // The common shift suits the noise's eigenvalues, and takes more from a weak factor than sampling added.
        covariance.factors = factors.true_variances(&covariance.leading, n, p);
    }
    if oriented && options.guard && factors.count > 0 {
        // Most nodes have no factor, so the eigenvectors are not computed with the values.
        let scores = spectrum(rows, &means, known, true, progress)?.scores.expect("they were asked for");
        let raised = (0..p).take_while(|&j| covariance.simulated(j) > covariance.floor).count();
        covariance.reflections = reflections(rows, &means, scores.slice(s![.., ..raised]), factors.count);
    }
    Ok(covariance)
}

fn robust_variance(entries: &[f64], centres: &[f64], progress: &Progress) -> Result<f64, Error> {
    Ok((MAD_TO_SD * median(entries, centres, |entry, centre| (entry - centre).abs(), progress)?).powi(2))
}

/// Among shifts up to the one that keeps the total variance, the first that gives the leading
/// direction its greatest share, and so the most conservative test.
fn soft_shift(leading: &[f64], features: usize, noise: f64) -> f64 {
    let tails = tail_sums(leading);
    let strong = &leading[..leading.partition_point(|&value| value > noise)];
    if strong.len() == features || tails[0] <= features as f64 * noise {
        return 0.0;
    }
    let limit = (1..=strong.len()).map(|k| ((features - k) as f64 * noise - tails[k]) / k as f64).fold(0.0, f64::max);
    let (mut best_shift, mut best_share) = (0.0, 0.0);
    for shift in (0..GRID).map(|step| step as f64 * limit / GRID as f64) {
        let total: f64 = strong.iter().map(|value| (value - shift).max(noise)).sum();
        let share = (leading[0] - shift).max(noise) / (total + (features - strong.len()) as f64 * noise);
        if share > best_share {
            (best_shift, best_share) = (shift, share);
        }
    }
    best_shift
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::gaussian;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(40))]

        #[test]
        fn soft_lies_between_the_noise_and_hard(n in 4..40_usize, p in 2..200_usize, spike in 1.0..20.0, seed: u64) {
            let mut x = gaussian(n, p, seed);
            x.column_mut(0).mapv_inplace(|value| value * spike);
            let [soft, hard] = [Estimator::Soft, Estimator::Hard].map(|estimator| {
                let options = CovarianceOptions { estimator, guard: false, ..Default::default() };
                null_covariance(x.view(), options, &Progress::default()).unwrap()
            });
            prop_assert!((0..p).all(|j| (soft.noise..=hard.simulated(j)).contains(&soft.simulated(j))));
            let total = |of: &dyn Fn(usize) -> f64| (0..p).map(of).sum::<f64>();
            prop_assert!(total(&|j| soft.simulated(j)) >= total(&|j| soft.sample(j)) - 1e-9);
            let share = |null: &NullCovariance| null.simulated(0) / total(&|j| null.simulated(j));
            prop_assert!(share(&soft) >= share(&hard) - 1e-12);
        }
    }

    #[test]
    fn the_guard_sees_through_feature_means_and_strong_factors() {
        let noise = |x: ArrayView2<f64>, guard| {
            null_covariance(x, CovarianceOptions { guard, ..Default::default() }, &Progress::default()).unwrap().noise
        };
        let uncentred = gaussian(40, 200, 1) + 3.0 * gaussian(1, 200, 2);
        let few = gaussian(2000, 3, 3) * ndarray::array![5.0, 1.0, 1.0];
        let dense = gaussian(40, 500, 4) + 2.0 * gaussian(40, 1, 5).dot(&gaussian(1, 500, 6));
        for x in [uncentred, few, dense] {
            assert!((noise(x.view(), true) - 1.0).abs() < 0.1);
            assert!(noise(x.view(), false) > 1.8);
        }
    }
}
