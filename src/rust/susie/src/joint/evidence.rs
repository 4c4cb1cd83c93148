//! What one residual says of an effect at each variant: MASH's posterior, with a variant for each test.
//!
//! If every variant has its own errors, each needs its own factorisation for each pattern. With many studies that is
//! done only for the variants that may hold the effect. The rest keep their z-scores, but are given common errors.

use super::Mixture;
use super::correlations::Correlations;
use crate::Error;
use mash::{Data, MISSING_ERROR, Outputs, PosteriorOptions, Prior};
use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, ShapeBuilder};
use numeric::{Halt, Progress, memory, parallel, simd};

/// Up to this many studies, a factorisation for each variant costs little more than one for all.
const FEW_STUDIES: usize = 4;
/// So many variants first get their own errors. They double until the others have little probability.
const FIRST_EXACT: usize = 16;
const MOST_INEXACT: f64 = 1e-3;
/// An effect is too diffuse for a credible set if the first number of variants holds under half of it, or it needs more
/// than the second.
const DIFFUSE: (usize, usize) = (64, 1024);
/// An effect's scale is chosen on this many of its most probable variants.
const CANDIDATES: usize = 64;
/// Of the largest and smallest patterns that the scales are laid out for.
const WIDEST_RATIO: f64 = 1e4;
/// More than the largest z-score needs. It bounds the scales if a degenerate prior makes their range infinite.
const MOST_DOUBLINGS: f64 = 80.0;

/// Variants by studies, in the units of the patterns. A cell without information is missing, as `mash` marks that.
pub(super) struct Evidence {
    pub estimates: Array2<f64>,
    pub errors: Array2<f64>,
    /// Of the errors of cells that have all their information, and at each variant if some do not.
    pub correlation: Array2<f64>,
    pub own: Option<Correlations>,
}

impl Evidence {
    pub fn select(&self, variants: &[usize]) -> Self {
        let [estimates, errors] = [&self.estimates, &self.errors].map(|cells| cells.select(Axis(0), variants));
        let own = self.own.as_ref().map(|own| own.select(variants));
        Self { estimates, errors, correlation: self.correlation.clone(), own }
    }

    /// One matrix, or one for each variant.
    fn correlations(&self) -> Result<Array3<f64>, Halt> {
        let Some(own) = &self.own else { return Ok(self.correlation.clone().insert_axis(Axis(2))) };
        let (variants, count) = self.errors.dim();
        memory::require(8.0 * (count * count * variants) as f64, "the correlations of the errors")?;
        let mut all = Array3::zeros((count, count, variants).f());
        all.axis_iter_mut(Axis(2)).enumerate().for_each(|(j, mut one)| one.assign(&own.at(j, &self.correlation)));
        Ok(all)
    }

    fn infer(&self, prior: &Prior, weights: &[f64], outputs: Outputs, progress: &Progress) -> Result<(), Error> {
        let correlations = self.correlations()?;
        let data = Data::new(self.estimates.view(), self.errors.view(), correlations.view(), None)?;
        let options = PosteriorOptions { threshold: 0.0, ..PosteriorOptions::default() };
        Ok(mash::posterior(data, prior, weights, &options, outputs, progress)?)
    }

    /// Fills `outputs` under the mixture at this `scale`. Their weights are of the components whose prior has any.
    pub fn posterior(&self, mixture: &Mixture, scale: f64, outputs: Outputs, progress: &Progress) -> Result<(), Error> {
        self.infer(&mixture.at(&[scale]), &mixture.weights, outputs, progress)
    }

    /// With the median errors of each study; `None` if that would save little.
    pub fn with_typical_errors(&self) -> Option<Self> {
        let differ = || self.errors.columns().into_iter().any(|errors| errors.iter().any(|&error| error != errors[0]));
        let median = |errors: ndarray::ArrayView1<f64>| {
            let mut known: Vec<f64> = errors.iter().copied().filter(|&error| error != MISSING_ERROR).collect();
            let middle = known.len() / 2;
            if known.is_empty() { MISSING_ERROR } else { *known.select_nth_unstable_by(middle, f64::total_cmp).1 }
        };
        (self.errors.ncols() > FEW_STUDIES && differ()).then(|| self.with_errors(self.errors.map_axis(Axis(0), median)))
    }

    fn with_errors(&self, common: Array1<f64>) -> Self {
        let mut errors = self.errors.clone();
        errors.assign(&common);
        let factors = common.mapv(|error| if error == MISSING_ERROR { 0.0 } else { error });
        let mut z = &self.estimates / &self.errors;
        if let Some(own) = &self.own {
            parallel::map(z.rows_mut().into_iter().enumerate(), |(j, mut z)| {
                own.as_whole(j, z.view(), &self.correlation).inspect(|whole| z.assign(whole));
            });
        }
        Self { estimates: z * factors, errors, correlation: self.correlation.clone(), own: None }
    }

    /// Each variant's, and those variants that have their own errors if not all do. `log_weights` is their prior.
    pub fn log_bayes_factors(
        &self,
        mixture: &Mixture,
        scale: f64,
        log_weights: &[f64],
        progress: &Progress,
    ) -> Result<(Vec<f64>, Option<Vec<usize>>), Error> {
        let Some(typical) = self.with_typical_errors() else {
            return Ok((self.exact_log_bayes_factors(mixture, scale, progress)?, None));
        };
        let mut logs = typical.exact_log_bayes_factors(mixture, scale, progress)?;
        let mut ranked: Vec<usize> = (0..logs.len()).collect();
        ranked.sort_by(|&a, &b| (logs[b] + log_weights[b]).total_cmp(&(logs[a] + log_weights[a])));
        let mut done = 0;
        while done < ranked.len().min(DIFFUSE.1) {
            let next = &ranked[done..(2 * done).max(FIRST_EXACT).min(ranked.len())];
            let exact = self.select(next).exact_log_bayes_factors(mixture, scale, progress)?;
            next.iter().zip(exact).for_each(|(&j, log)| logs[j] = log);
            done += next.len();
            let mut alpha: Vec<f64> = ranked.iter().map(|&j| logs[j] + log_weights[j]).collect();
            let has_evidence = simd::softmax_in_place(&mut alpha) > 0.0;
            let inexact = simd::sum(&alpha[done..]);
            if inexact < MOST_INEXACT || !has_evidence || (done >= DIFFUSE.0 && inexact > 0.5) {
                break;
            }
        }
        ranked.truncate(done);
        Ok((logs, Some(ranked)))
    }

    fn exact_log_bayes_factors(&self, mixture: &Mixture, scale: f64, progress: &Progress) -> Result<Vec<f64>, Error> {
        let [mut with, mut without] = [(); 2].map(|()| Array2::zeros((self.estimates.nrows(), 1).f()));
        let outputs = Outputs {
            log_likelihood: Some(with.view_mut()),
            null_log_likelihood: Some(without.view_mut()),
            ..Outputs::default()
        };
        self.posterior(mixture, scale, outputs, progress)?;
        Ok((with - without).into_iter().collect())
    }

    /// The scales at which the largest and the smallest pattern add 1 to the variance of some z-score.
    pub fn unit_scales(&self, mixture: &Mixture) -> (f64, f64) {
        let precisions = self.errors.map_axis(Axis(0), |errors| errors.fold(f64::MAX, |a, &b| a.min(b)).powi(-2));
        let sizes =
            (&mixture.variances * &precisions).map_axis(Axis(1), |sizes| sizes.fold(0.0, |a: f64, &b| a.max(b)));
        let largest = sizes.fold(f64::MIN_POSITIVE, |a, &b| a.max(b));
        let smallest = sizes.fold(largest, |a, &b| if b > 0.0 { a.min(b) } else { a });
        (largest.recip(), smallest.max(largest / WIDEST_RATIO).recip())
    }

    /// The scale that gives the effect its largest Bayes factor, among the variants with the largest `log_odds`.
    /// It is looked for where it would show: the studies' z-scores must gain a variance of 2 between them.
    pub fn best_scale(
        &self,
        mixture: &Mixture,
        log_odds: &[f64],
        log_weights: &[f64],
        progress: &Progress,
    ) -> Result<f64, Error> {
        let mut candidates: Vec<usize> = (0..log_odds.len()).collect();
        if candidates.len() > CANDIDATES {
            candidates.select_nth_unstable_by(CANDIDATES, |&a, &b| log_odds[b].total_cmp(&log_odds[a]));
            candidates.truncate(CANDIDATES);
        }
        let mut chosen = self.select(&candidates);
        if chosen.errors.ncols() > FEW_STUDIES {
            let lead = candidates.iter().max_by(|&&a, &&b| log_odds[a].total_cmp(&log_odds[b])).expect("a variant");
            chosen = chosen.with_errors(self.errors.row(*lead).to_owned());
        }
        let (least_unit, largest_unit) = chosen.unit_scales(mixture);
        let strongest = (&chosen.estimates / &chosen.errors).fold(1.0f64, |largest, z| largest.max(z * z));
        let least = 2.0 * least_unit / self.estimates.ncols() as f64;
        let steps = (4.0 * strongest * largest_unit / least).log2().ceil().min(MOST_DOUBLINGS) as i32;
        let scales: Vec<f64> = (0..=steps).map(|step| least * 2f64.powi(step)).collect();

        let prior = mixture.at(&scales);
        let mut logs = Array2::zeros((candidates.len(), prior.count()).f());
        let mut only_null = vec![0.0; prior.count()];
        only_null[0] = 1.0;
        let outputs = Outputs { relative_log_likelihoods: Some(logs.view_mut()), ..Outputs::default() };
        chosen.infer(&prior, &only_null, outputs, progress)?;
        let offsets: Vec<f64> = candidates.iter().zip(logs.column(0)).map(|(&j, null)| log_weights[j] - null).collect();
        let patterns = logs.slice(ndarray::s![.., 1..]);
        let at_scale = |logs: ArrayView2<f64>| {
            let mut terms = Vec::with_capacity(logs.len());
            for (logs, log_weight) in logs.columns().into_iter().zip(mixture.weights[1..].iter().map(|w| w.ln())) {
                terms.extend(logs.iter().zip(&offsets).map(|(log, offset)| log + offset + log_weight));
            }
            simd::log_sum_exp(&terms)
        };
        let heights: Vec<f64> = patterns.axis_chunks_iter(Axis(1), mixture.variances.nrows()).map(at_scale).collect();
        Ok(least * summit(&heights).exp2())
    }
}

/// Where the parabola through the largest of evenly spaced `heights` and its neighbours peaks.
fn summit(heights: &[f64]) -> f64 {
    let top = (0..heights.len()).rev().max_by(|&a, &b| heights[a].total_cmp(&heights[b])).expect("a scale");
    let Some(&[before, here, after]) = heights.get(top.wrapping_sub(1)..top + 2) else { return top as f64 };
    top as f64 + 0.5 * (after - before) / (2.0 * here - before - after)
}
