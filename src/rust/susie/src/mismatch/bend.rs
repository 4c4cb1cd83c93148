//! The sample size and the noise, from how the z-scores of variants that tag strong signals line up.
//!
//! Straightened with the right n, z ~ N(Rb, s²R). Taken one after another, each less what the earlier
//! ones predict, the tags then leave independent N(0, s²) residuals, but for the few that carry a
//! signal of their own. Any other n bends the strongest z-scores and leaves more.

use super::largest;
use super::signals::Signals;
use crate::Correlation;
use crate::sums::{straighten, straighten_all};
use numeric::minimise::minimise;
use numeric::simd::{self, exp, ln, sum_by};
use numeric::vectorized;

/// Variants in the sequence; a whole number of vector registers.
const SIZE: usize = 104;
/// Variants considered for it.
const CANDIDATES: usize = 600;
/// Conditional variances: below the first a variant repeats earlier ones, above the second it is no tag.
const REPEAT_BELOW: f64 = 0.002;
const TAG_BELOW: f64 = 0.5;
const FEWEST_TAGS: usize = 10;
/// The share of tags that carry a signal of their own.
const SIGNAL_SHARE: f64 = 0.05;
/// Weaker z-scores have no bend to speak of at any usual sample size.
const BEND_NEEDS_Z: f64 = 6.0;
const SMALLEST_N: f64 = 20.0;
/// Gains in log likelihood that establish a finite n, and an inflation.
const BEND_EVIDENCE: f64 = 6.0;
const INFLATION_EVIDENCE: f64 = 5.0;
/// The least inflation that counts, beside a strong signal and otherwise. It is the remains of a strong
/// signal that make false sets; a weak one would only lose power.
const SMALLEST_INFLATION: (f64, f64) = (1.5, 2.5);
const STRONG_Z: f64 = 15.0;

type Row = [f64; SIZE];

fn combine(rows: &[Row], weights: &[f64]) -> Row {
    vectorized!({
        let mut sum = [0.0; SIZE];
        for (row, weight) in rows.iter().zip(weights) {
            for (sum, value) in sum.iter_mut().zip(row) {
                *sum += weight * value;
            }
        }
        sum
    })
}

pub(super) struct Residuals {
    /// Of the variants in the sequence.
    z: Vec<f64>,
    /// The columns of the inverse of their LD's Cholesky factor.
    whitener: Vec<Row>,
    /// Each tag's place in the sequence, and the share of its residual's variance not due to rounding.
    tags: Vec<(usize, f64)>,
    largest_z: f64,
}

impl Residuals {
    /// Takes the leads, and then other variants by the z-score that the leads predict for them; their
    /// own z-scores would select their noise. `rounding_sd` is that of the errors in single correlations.
    pub fn new(
        correlation: &dyn Correlation,
        z: &[f64],
        signals: &Signals,
        excluded: &[usize],
        rounding_sd: f64,
    ) -> Self {
        let (mut order, leads) = (signals.leads.clone(), signals.leads.len());
        let others = largest(&signals.predicted, z, CANDIDATES).into_iter();
        order.extend(others.filter(|j| !signals.leads.contains(j) && !excluded.contains(j)));
        let largest_z = order.first().map_or(0.0, |&j| z[j].abs());
        // Each signal adds its own errors to a prediction. Doubled, as close variants are rounded alike.
        let rounding_noise: f64 = signals.leads.iter().map(|&j| 2.0 * (rounding_sd * z[j]).powi(2)).sum();
        let (mut taken, mut tags) = (Vec::new(), Vec::new());
        let (mut rows, mut columns) = (Vec::with_capacity(SIZE), vec![[0.0; SIZE]; SIZE]);
        for (rank, &j) in order.iter().enumerate() {
            let k = taken.len();
            if k == SIZE {
                break;
            }
            let whitened = combine(&columns, &correlation.block(&taken, &[j]).into_raw_vec_and_offset().0);
            let variance = 1.0 - simd::dot(&whitened, &whitened);
            if variance < REPEAT_BELOW {
                continue;
            }
            let mut row = combine(&rows, &whitened);
            row[k] = -1.0;
            let scale = -variance.sqrt().recip();
            row.iter_mut().for_each(|weight| *weight *= scale);
            // Errors in the LD reach a residual in proportion to the weights that form it.
            let amplification = simd::dot(&row, &row);
            if k > 0 && rounding_sd * amplification > 0.1 {
                continue;
            }
            if rank >= leads && variance < TAG_BELOW {
                tags.push((k, (1.0 + amplification * rounding_noise).recip()));
            }
            columns.iter_mut().zip(row).for_each(|(column, weight)| column[k] = weight);
            rows.push(row);
            taken.push(j);
        }
        Self { z: taken.iter().map(|&j| z[j]).collect(), whitener: columns, tags, largest_z }
    }

    fn at(&self, n: f64) -> Likelihood {
        let residuals = combine(&self.whitener, &straighten_all(&self.z, n));
        let tag_z: Vec<f64> = self.tags.iter().map(|&(k, _)| self.z[k]).collect();
        let constant = 0.5 * (n - 1.0).ln() + (n - 2.0).ln();
        Likelihood {
            squares: self.tags.iter().map(|&(k, share)| share * residuals[k] * residuals[k]).collect(),
            signal_variance: straighten(self.largest_z, n).powi(2),
            log_slope: if n.is_finite() { sum_by([&tag_z], |[z]| constant - 1.5 * ln(z * z + n - 2.0)) } else { 0.0 },
        }
    }

    /// Infinity unless a finite n fits clearly better.
    pub fn sample_size(&self) -> f64 {
        if self.tags.len() < FEWEST_TAGS || self.largest_z < BEND_NEEDS_Z {
            return f64::INFINITY;
        }
        let profile = |n: f64| self.at(n).best_log();
        // The bend depends on z²/n: from a variant that explains 97% of the trait to one that explains 0.1%.
        let smallest = (self.largest_z.powi(2) / 32.0).max(SMALLEST_N).ln();
        let grid = (0..16).map(|step| smallest + f64::from(step) * std::f64::consts::LN_2);
        let (near, _) = grid.map(|x| (x, profile(x.exp()))).max_by(|a, b| a.1.total_cmp(&b.1)).expect("a grid");
        let (best, loss) = minimise(|x| -profile(x.exp()), (near - 0.7).max(smallest), near + 0.7, 1e-4);
        if -loss - profile(f64::INFINITY) > BEND_EVIDENCE { best.exp() } else { f64::INFINITY }
    }

    /// 1 unless more noise fits clearly better.
    pub fn inflation(&self, n: f64) -> f64 {
        if self.tags.len() < FEWEST_TAGS {
            return 1.0;
        }
        let likelihood = self.at(n);
        let noise = likelihood.best_noise();
        let smallest = if self.largest_z > STRONG_Z { SMALLEST_INFLATION.0 } else { SMALLEST_INFLATION.1 };
        let clear = noise > smallest && likelihood.log_at(noise) - likelihood.log_at(1.0) > INFLATION_EVIDENCE;
        if clear { noise } else { 1.0 }
    }
}

/// Of the tags' residuals at one n: a mixture of N(0, s²) and N(0, s² + `signal_variance`).
struct Likelihood {
    squares: Vec<f64>,
    signal_variance: f64,
    /// The Jacobian of straightening, without which a smaller n would win by shrinking everything.
    log_slope: f64,
}

impl Likelihood {
    /// The log odds that a residual is mere noise are `intercept − slope × square`.
    fn log_odds(&self, noise: f64) -> (f64, f64) {
        let wide = noise + self.signal_variance;
        (((1.0 - SIGNAL_SHARE) / SIGNAL_SHARE).ln() + 0.5 * (wide / noise).ln(), 0.5 * (noise.recip() - wide.recip()))
    }

    fn log_at(&self, noise: f64) -> f64 {
        let ((intercept, slope), wide) = (self.log_odds(noise), noise + self.signal_variance);
        let mut terms = self.squares.clone();
        vectorized!(for term in &mut terms {
            *term = ln(1.0 + exp(intercept - slope * *term)) - 0.5 * *term / wide;
        });
        simd::sum(&terms) - 0.5 * terms.len() as f64 * wide.ln() + self.log_slope
    }

    fn best_log(&self) -> f64 {
        self.log_at(self.best_noise())
    }

    /// By expectation-maximisation from the median.
    fn best_noise(&self) -> f64 {
        const MEDIAN_CHI_SQUARED: f64 = 0.455;
        const SMALLEST: f64 = 0.01;
        let mut shares = self.squares.clone();
        let median = *shares.select_nth_unstable_by(self.squares.len() / 2, f64::total_cmp).1;
        let mut noise = (median / MEDIAN_CHI_SQUARED).max(SMALLEST);
        for _ in 0..8 {
            let (intercept, slope) = self.log_odds(noise);
            vectorized!(for (share, square) in shares.iter_mut().zip(&self.squares) {
                *share = 1.0 / (1.0 + exp(slope * square - intercept));
            });
            noise = (simd::dot(&shares, &self.squares) / simd::sum(&shares)).max(SMALLEST);
        }
        noise
    }
}
