//! Variants whose z-scores contradict those of the others.
//!
//! One inverse of the LD among the largest z-scores predicts each from all the rest, so that every
//! neighbour counts for what it adds. A causal variant of size b differs from its prediction by b v,
//! where v is its conditional variance; a suspect differs by more than that could explain.

use super::largest;
use crate::Correlation;
use ndarray::Array2;
use numeric::linalg::Cholesky;
use numeric::simd;

const MOST_VARIANTS: usize = 200;
const MOST_SUSPECTS: usize = 50;
const SMALLEST_Z: f64 = 2.0;
/// Forgives the small differences that missing genotypes and covariates make.
const RIDGE: f64 = 0.01;
/// The prior probability that a variant here is causal.
const CAUSAL_SHARE: f64 = 0.01;
/// The log likelihood ratio that convicts a variant of a flip.
const FLIP_EVIDENCE: f64 = 5.0;
/// The standard deviations beyond a causal variant's reach that make an outlier.
const OUTLIER_MARGIN: f64 = 4.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// The z-score is what the others predict, with the wrong sign.
    Flip,
    Outlier,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Suspect {
    pub variant: usize,
    pub kind: Kind,
    /// What the other variants predict for its z-score.
    pub expected: f64,
}

/// What a gap between a z-score and its prediction is measured against.
#[derive(Clone, Copy)]
pub(super) struct Scales {
    /// The variance of the noise that there is, for flips, and of that which the fit allows for, for outliers.
    pub noise: f64,
    pub allowed_noise: f64,
    /// The largest effect that a causal variant may have.
    pub effect: f64,
}

pub(super) struct Neighbourhood {
    variants: Vec<usize>,
    /// The inverse of their LD plus the ridge.
    precision: Array2<f64>,
    ridge: f64,
}

/// The sd of the errors if the correlations lie on the grid of a common rounding, else 0.
fn rounding_of(ld: &Array2<f64>) -> f64 {
    let on_grid = |steps: &f64| ld.iter().all(|r| (r * steps - (r * steps).round()).abs() < 1e-4);
    [100.0, 127.0, 1000.0].into_iter().find(on_grid).map_or(0.0, |steps| 1.0 / (steps * 12f64.sqrt()))
}

/// Independent errors of unit sd move the eigenvalues of a matrix of this order by half of this.
fn ridge_per_error(order: usize) -> f64 {
    4.0 * (order as f64).sqrt()
}

impl Neighbourhood {
    pub fn new(correlation: &dyn Correlation, z: &[f64]) -> Self {
        let tested = z.iter().filter(|z| z.abs() > SMALLEST_Z).count();
        let variants = largest(z, z, (2 * tested + 20).min(MOST_VARIANTS));
        let ld = correlation.block(&variants, &variants);
        let factor = |ridge: f64| {
            let mut ridged = ld.clone();
            ridged.diag_mut().fill(1.0 + ridge);
            Cholesky::new(ridged.view())
        };
        let mut ridge = RIDGE + ridge_per_error(variants.len()) * rounding_of(&ld);
        // LD that is not positive semidefinite has errors at least as large as its negative eigenvalues.
        while factor(0.6 * ridge).is_none() {
            ridge *= 2.0;
        }
        let precision = factor(ridge).expect("a smaller ridge was enough").inverse();
        Self { variants, precision, ridge }
    }

    /// The sd of the errors in single correlations that the ridge allows for.
    pub fn rounding_sd(&self) -> f64 {
        (self.ridge - RIDGE) / ridge_per_error(self.variants.len())
    }

    pub fn flips(&self, z: &[f64]) -> Vec<usize> {
        let scales = Scales { noise: 1.0, allowed_noise: f64::INFINITY, effect: z[self.variants[0]].abs() };
        self.suspects(z, scales).iter().map(|suspect| suspect.variant).collect()
    }

    /// Mends the worst and looks again, so that one fault does not accuse its neighbours.
    pub fn suspects(&self, z: &[f64], scales: Scales) -> Vec<Suspect> {
        let mut z: Vec<f64> = self.variants.iter().map(|&j| z[j]).collect();
        let mut open: Vec<bool> = z.iter().map(|z| z.abs() > SMALLEST_Z).collect();
        let mut precision = std::borrow::Cow::Borrowed(&self.precision);
        let mut found = Vec::new();
        while found.len() < MOST_SUSPECTS {
            let accused = (0..z.len()).filter(|&k| open[k]).filter_map(|k| {
                let variance = precision[(k, k)].recip();
                let gap = variance * simd::dot(column(&precision, k), &z);
                let prediction = Prediction { mean: z[k] - gap, variance };
                prediction.judge(z[k], scales).map(|kind| (gap * gap / variance, k, kind, prediction.mean))
            });
            let Some((_, k, kind, expected)) = accused.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            found.push(Suspect { variant: self.variants[k], kind, expected });
            open[k] = false;
            match kind {
                Kind::Flip => z[k] = -z[k],
                Kind::Outlier => leave_out(precision.to_mut(), k),
            }
        }
        found
    }
}

fn column(symmetric: &Array2<f64>, k: usize) -> &[f64] {
    &symmetric.as_slice_memory_order().expect("an owned matrix")[k * symmetric.nrows()..][..symmetric.nrows()]
}

/// Makes `precision` the inverse for the other variants, with zeros for variant `k`.
fn leave_out(precision: &mut Array2<f64>, k: usize) {
    let pivot = column(precision, k).to_vec();
    let columns = precision.as_slice_memory_order_mut().expect("an owned matrix").chunks_mut(pivot.len());
    for (column, weight) in columns.zip(&pivot) {
        simd::axpy(-weight / pivot[k], &pivot, column);
    }
}

struct Prediction {
    mean: f64,
    variance: f64,
}

impl Prediction {
    fn judge(&self, z: f64, scales: Scales) -> Option<Kind> {
        let beyond_cause = |z: f64| (z - self.mean).abs() - self.variance * scales.effect;
        let margin = |noise: f64| OUTLIER_MARGIN * (self.variance * noise).sqrt();
        // Reversing the sign must mend it, or at least leave a gap that is small beside z.
        let flipped = z * self.mean < 0.0
            && beyond_cause(-z) <= margin(scales.noise).max(0.5 * z.abs())
            && self.log_density(-z, scales) - self.log_density(z, scales) > FLIP_EVIDENCE;
        if flipped {
            Some(Kind::Flip)
        } else {
            (beyond_cause(z) > margin(scales.allowed_noise)).then_some(Kind::Outlier)
        }
    }

    fn log_density(&self, z: f64, scales: Scales) -> f64 {
        let normal = |variance: f64| -0.5 * ((z - self.mean).powi(2) / variance + variance.ln());
        let plain = self.variance * scales.noise;
        let causal = plain + (self.variance * scales.effect).powi(2);
        simd::log_sum_exp(&[(1.0 - CAUSAL_SHARE).ln() + normal(plain), CAUSAL_SHARE.ln() + normal(causal)])
    }
}
