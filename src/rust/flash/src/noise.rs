//! The precision of the errors, and estimating it.

use crate::model::{Estimate, Known, Model};
use crate::tiles::{Tile, as_column, combine, cut, flat, flat_mut, product};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};
use numeric::minimise::minimise;
use numeric::{Halt, Progress, parallel, simd, vectorized};
use std::borrow::Cow;
use std::f64::consts::TAU;
use std::sync::Arc;

/// Row and column precisions are estimated in turn until they change by less than this share, which leaves the ELBO
/// far within its tolerance; that takes a few rounds from the last sweep's.
const KRONECKER_TOLERANCE: f64 = 1e-8;
const MOST_KRONECKER_ROUNDS: usize = 100;
/// An added variance is found to within this share of the least total variance.
const VARIANCE_TOLERANCE: f64 = 1e-6;
/// From the last sweep's estimate Fisher scoring takes two or three steps. After this many, a search takes over.
const MOST_SCORING_STEPS: usize = 8;

/// The precision of entry (i, j) is `scale · along[0][i] · along[1][j]` times its *weight*: zero if it is missing,
/// and otherwise `entries[i, j]`. A part that is absent is one.
#[derive(Debug, Clone)]
pub struct Noise {
    pub scale: f64,
    pub along: [Option<Vec<f64>>; 2],
    /// Zero where missing.
    pub(crate) entries: Option<Arc<Array2<f64>>>,
    /// Whether each entry has a precision of its own, even while `entries` is released.
    pub is_full: bool,
    /// `Σ ln entries` over the observed ones.
    log_entries: f64,
    /// The estimated variances that add to unequal known ones.
    added: Vec<f64>,
    /// The expected log-likelihood of the data, as of the last estimate.
    pub(crate) log_likelihood: f64,
}

impl Noise {
    /// The known precisions, or a start for estimating them.
    pub(crate) fn new(model: &Model) -> Self {
        let mut noise = Self {
            scale: 1.0,
            along: [None, None],
            entries: None,
            is_full: false,
            log_entries: 0.0,
            added: Vec::new(),
            log_likelihood: 0.0,
        };
        if let (Known::Entries(_), Estimate::None) = (model.known, model.estimate) {
            noise.set_entries(model, Array2::zeros(model.size.f()));
        }
        noise
    }

    /// Whether the weights differ.
    pub(crate) fn is_weighted(&self, model: &Model) -> bool {
        self.is_full || (model.mask.is_some() && model.gaps().is_none())
    }

    /// Multiplies a tile by its weights.
    pub(crate) fn weigh(&self, model: &Model, part: ArrayViewMut2<f64>, tile: &Tile) {
        match (&self.entries, &model.mask) {
            (Some(entries), _) => combine(part, cut(entries.view(), tile), |value, weight| *value *= weight),
            (None, Some(mask)) => mask.apply(part, tile),
            (None, None) => {}
        }
    }

    /// As [`product`], for the weights. They must differ.
    pub(crate) fn weights_times(
        &self,
        model: &Model,
        dim: usize,
        other: ArrayView2<f64>,
        progress: &Progress,
    ) -> Result<Array2<f64>, Halt> {
        match &self.entries {
            Some(entries) => product(entries.view(), dim, other, progress),
            None => model.mask.as_ref().expect("the weights differ").product(dim, other, progress),
        }
    }

    /// Overwrites `errors` with the precisions, and returns the sum of their products.
    fn set_entries(&mut self, model: &Model, mut errors: Array2<f64>) -> f64 {
        let added = |at: [usize; 2]| match model.estimate {
            Estimate::None => 0.0,
            Estimate::Along(dim) => self.added[at[dim]],
            _ => self.added[0],
        };
        let (mut precisions, mut weighted) = (vec![0.0; model.size[0]], 0.0);
        for (j, column) in flat_mut(&mut errors).chunks_mut(model.size[0]).enumerate() {
            for (i, precision) in precisions.iter_mut().enumerate() {
                *precision = f64::from(model.is_observed([i, j])) / (model.known_variance([i, j]) + added([i, j]));
            }
            weighted += simd::dot(&precisions, column);
            column.copy_from_slice(&precisions);
        }
        self.log_entries = simd::sum_by([flat(&errors)], |[tau]| if tau > 0.0 { simd::ln(tau) } else { 0.0 });
        (self.entries, self.is_full) = (Some(Arc::new(errors)), true);
        weighted
    }

    /// Frees estimated precisions of single entries, which are as large as the data, until [`Self::restore`].
    pub(crate) fn release(&mut self) {
        if self.is_full && !self.added.is_empty() {
            self.entries = None;
        }
    }

    pub(crate) fn restore(&mut self, model: &Model) {
        if self.is_full && self.entries.is_none() {
            self.set_entries(model, Array2::zeros(model.size.f()));
        }
    }

    /// A copy to work on. It takes over what can be released.
    pub(crate) fn lend(&mut self, model: &Model) -> Self {
        self.restore(model);
        let copy = self.clone();
        self.release();
        copy
    }

    fn score(&mut self, model: &Model, log_precision: f64, weighted_errors: f64) {
        let correlated = model.correlation.as_ref().map_or(0.0, |v| v.log_determinant * model.size[1 - v.dim] as f64);
        let correlated = correlated + model.gaps().map_or(0.0, |gaps| gaps.log_determinant);
        self.log_likelihood = -0.5 * (model.observed * TAU.ln() - log_precision + correlated + weighted_errors);
    }

    /// Estimates from the expected squared errors times their weights, summed for each row or column of the
    /// model's group dimension. Without such a dimension only their total matters.
    pub(crate) fn fit_sums(&mut self, model: &Model, sums: &[f64]) {
        let Some(dim) = model.group_dim() else {
            let total = simd::sum(sums);
            if self.is_full {
                return self.score(model, self.log_entries, total);
            }
            let known = model.known_variance([0, 0]);
            self.scale = match (model.known, model.estimate) {
                (Known::None, Estimate::None) => 1.0,
                (_, Estimate::None) => known.recip(),
                _ => (total / model.observed).max(known).max(model.least_variance).recip(),
            };
            return self.score(model, model.observed * self.scale.ln(), self.scale * total);
        };
        let counts = &model.counts[dim];
        let known: Vec<f64> = (0..sums.len()).map(|i| model.known_variance([i, i])).collect();
        if let (Known::Along(_, sds), Estimate::Constant) = (model.known, model.estimate) {
            self.added = vec![added_variance(sds, sums, Counts::Given(counts), self.added.first().copied())];
        }
        let variance = |i: usize| match model.estimate {
            Estimate::Along(_) => (sums[i] / counts[i].max(1.0)).max(known[i]).max(model.least_variance),
            _ => known[i] + self.added.first().unwrap_or(&0.0),
        };
        let precisions: Vec<f64> = (0..sums.len()).map(|i| variance(i).recip()).collect();
        self.score(model, log_sum(&precisions, counts), simd::dot(&precisions, sums));
        self.along[dim] = Some(precisions);
    }

    /// Estimates from each entry's expected squared error, which is zero where it is missing.
    pub(crate) fn fit_entries(&mut self, model: &Model, errors: Array2<f64>, progress: &Progress) -> Result<(), Halt> {
        if model.estimate == Estimate::Kronecker {
            return self.fit_kronecker(model, errors.view(), progress);
        }
        let dim = if let Estimate::Along(dim) = model.estimate { Some(dim) } else { None };
        let [rows, width] = model.size;
        self.added = parallel::try_map(0..dim.map_or(1, |dim| model.size[dim]), |group| {
            progress.check()?;
            let (first, step, len) = match dim {
                None => (0, 1, rows * width),
                Some(0) => (group, rows, width),
                Some(_) => (group * rows, 1, rows),
            };
            let sds = match model.known {
                Known::Entries(sds) => strided(&sds[first..], step, len),
                // Known along the other dimension, so every group has them all.
                Known::Along(_, sds) => Cow::Borrowed(sds),
                _ => unreachable!("constant known errors need only sums"),
            };
            let errors = strided(&flat(&errors)[first..], step, len);
            let observed = model.mask.as_ref().map(|mask| strided(&mask.flags()[first..], step, len));
            let counts = observed.as_deref().map_or(Counts::Ones, Counts::Observed);
            Ok::<_, Halt>(added_variance(&sds, &errors, counts, self.added.get(group).copied()))
        })?;
        let weighted = self.set_entries(model, errors);
        self.score(model, self.log_entries, weighted);
        Ok(())
    }

    fn fit_kronecker(&mut self, model: &Model, errors: ArrayView2<f64>, progress: &Progress) -> Result<(), Halt> {
        let mut along = [0, 1].map(|dim| self.along[dim].take().unwrap_or_else(|| vec![1.0; model.size[dim]]));
        let mut weighted = 0.0;
        for _ in 0..MOST_KRONECKER_ROUNDS {
            let mut change = 0.0f64;
            for dim in 0..2 {
                let sums = product(errors, dim, as_column(&along[1 - dim]), progress)?;
                let most = (model.least_variance * simd::min(&along[1 - dim])).recip();
                for ((precision, count), sum) in along[dim].iter_mut().zip(&model.counts[dim]).zip(&sums) {
                    let next = (count / sum).min(most);
                    change = change.max((next / *precision - 1.0).abs());
                    *precision = next;
                }
                weighted = simd::dot(&along[dim], flat(&sums));
            }
            if change < KRONECKER_TOLERANCE {
                break;
            }
        }
        self.score(model, log_sum(&along[0], &model.counts[0]) + log_sum(&along[1], &model.counts[1]), weighted);
        self.along = along.map(Some);
        Ok(())
    }

    /// The sum of the observed entries' error variances.
    pub fn total_variance(&self, model: &Model, progress: &Progress) -> Result<f64, Halt> {
        let [rows, columns] = [0, 1].map(|dim| match &self.along[dim] {
            Some(precisions) => precisions.iter().map(|precision| precision.recip()).collect(),
            None => vec![1.0; model.size[dim]],
        });
        let total = match (&self.entries, &model.mask) {
            (Some(entries), _) => {
                let sum = |column| simd::sum_by([column, &rows], |[tau, row]| if tau > 0.0 { row / tau } else { 0.0 });
                flat(entries).chunks(rows.len()).zip(columns).map(|(column, variance)| sum(column) * variance).sum()
            }
            (None, Some(mask)) => simd::dot(flat(&mask.product(1, as_column(&rows), progress)?), &columns),
            (None, None) => simd::sum(&rows) * simd::sum(&columns),
        };
        Ok(total / self.scale * model.correlation.as_ref().map_or(1.0, |v| v.mean_variance))
    }
}

fn log_sum(values: &[f64], counts: &[f64]) -> f64 {
    simd::sum_by([values, counts], |[value, count]| count * simd::ln(value))
}

fn strided<T: Copy>(values: &[T], step: usize, len: usize) -> Cow<'_, [T]> {
    if step == 1 { Cow::Borrowed(&values[..len]) } else { values.iter().step_by(step).take(len).copied().collect() }
}

/// How many entries each squared error is the sum of.
#[derive(Clone, Copy)]
enum Counts<'a> {
    Ones,
    Observed(&'a [bool]),
    Given(&'a [f64]),
}

/// `Σ term([sd², error, count])`.
fn total((sds, errors, counts): (&[f64], &[f64], Counts), term: impl Fn([f64; 3]) -> f64 + Copy) -> f64 {
    /// Flags become numbers this many at a time, which stay in the nearest cache.
    const RUN: usize = 1024;
    let counted =
        |sds, errors, counts: &[f64]| simd::sum_by([sds, errors, counts], move |[sd, e, n]| term([sd * sd, e, n]));
    match counts {
        Counts::Ones => simd::sum_by([sds, errors], move |[sd, error]| term([sd * sd, error, 1.0])),
        Counts::Given(counts) => counted(sds, errors, counts),
        Counts::Observed(flags) => {
            let mut counts = [0.0; RUN];
            let runs = sds.chunks(RUN).zip(errors.chunks(RUN)).zip(flags.chunks(RUN));
            runs.fold(0.0, |sum, ((sds, errors), flags)| {
                vectorized!(counts.iter_mut().zip(flags).for_each(|(count, &flag)| *count = f64::from(flag)));
                sum + counted(sds, errors, &counts[..flags.len()])
            })
        }
    }
}

/// The `v ≥ 0` that minimises `Σ count ln(sd² + v) + error / (sd² + v)`, no worse than `previous`.
fn added_variance(sds: &[f64], errors: &[f64], counts: Counts, previous: Option<f64>) -> f64 {
    let (all, least) = ((sds, errors, counts), simd::min(sds).powi(2));
    let loss = |v: f64| total(all, move |[known, error, n]| n * simd::ln(known + v) + error / (known + v));
    if let Some(start) = previous {
        let mut v = start;
        for _ in 0..MOST_SCORING_STEPS {
            let weight = move |known: f64| ((least + v) / (known + v)).powi(2);
            let excess = total(all, move |[known, error, n]| (error - n * (known + v)) * weight(known));
            let next = (v + excess / total(all, move |[known, _, n]| n * weight(known))).max(0.0);
            if (next - v).abs() <= VARIANCE_TOLERANCE * (least + v) {
                return if v == start || loss(v) <= loss(start) { v } else { start };
            }
            v = next;
        }
    }
    let count = |i: usize| if let Counts::Given(counts) = counts { counts[i].max(1.0) } else { 1.0 };
    let most = (0..sds.len()).map(|i| errors[i] / count(i) - sds[i].powi(2)).fold(0.0, f64::max);
    let unfold = |position: f64| least * position.exp_m1();
    let (position, found) =
        minimise(|position| loss(unfold(position)), 0.0, (most / least).ln_1p(), VARIANCE_TOLERANCE);
    let others = [0.0].into_iter().chain(previous).map(|v| (v, loss(v)));
    others.fold((unfold(position), found), |best, other| if other.1 < best.1 { other } else { best }).0
}
