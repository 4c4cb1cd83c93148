//! Every SNP's z-scores under the null, N(0, Σ), for the selected traits; and the ceilings that follow.
//!
//! A log Bayes factor is at most (z'Σ⁻¹z - d) / 2, where d bounds the log ratio of the determinants
//! from below. For k traits with effects, Minkowski's inequality gives d = k ln(1 + g), with g the
//! geometric mean of their w².

use super::pairs::largest_size;
use crate::evidence::removed;
use crate::{Error, Statistics};
use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder, s};
use numeric::linalg::{self, Cholesky, Write};
use numeric::simd::{self, exp, ln};
use numeric::{Progress, parallel, vectorized};

/// Rounding can let a singular matrix factorise. A trait that the others determine then has a precision above this.
const SINGULAR_PRECISION: f64 = 1e10;

pub struct Null<'a> {
    snps: usize,
    all_correlations: ArrayView2<'a, f64>,
    /// By SNP within trait: z-scores; prior standard deviations in standard errors; ln w².
    z: Vec<f64>,
    w: Vec<f64>,
    log_w2: Vec<f64>,
    set: Vec<usize>,
    /// The size of the set when the fields below were last computed afresh, not downdated.
    fresh_size: usize,
    pub correlation: Array2<f64>,
    pub precision: Array2<f64>,
    pub log_determinant: f64,
    /// By position in the set, then by SNP: Σ⁻¹z.
    pub residuals: Vec<Vec<f64>>,
    /// By SNP: z'Σ⁻¹z, and the sum of ln w².
    distance: Vec<f64>,
    log_w2_sum: Vec<f64>,
}

#[inline(always)]
fn ceiling(distance: f64, log_w2_sum: f64, traits: f64) -> f64 {
    0.5 * (distance - traits * ln(1.0 + exp(log_w2_sum / traits)))
}

impl<'a> Null<'a> {
    pub fn new(statistics: &Statistics, all_correlations: ArrayView2<'a, f64>) -> Result<Self, Error> {
        let precision = Cholesky::new(all_correlations).ok_or(Error::NotPositiveDefinite)?.inverse();
        if !precision.diag().iter().all(|&entry| entry < SINGULAR_PRECISION) {
            return Err(Error::NotPositiveDefinite);
        }
        let len = statistics.snps() * statistics.traits.len();
        let mut columns = (Vec::with_capacity(len), Vec::with_capacity(len));
        (0..statistics.traits.len()).for_each(|t| columns.extend(statistics.standardized(t)));
        let (z, w): (Vec<f64>, Vec<f64>) = columns;
        let mut log_w2: Vec<f64> = w.iter().map(|w| (w * w).max(f64::MIN_POSITIVE)).collect();
        simd::ln_in_place(&mut log_w2);
        Ok(Self {
            snps: statistics.snps(),
            all_correlations,
            z,
            w,
            log_w2,
            set: vec![],
            fresh_size: 0,
            correlation: Array2::zeros((0, 0)),
            precision,
            log_determinant: 0.0,
            residuals: vec![],
            distance: vec![],
            log_w2_sum: vec![],
        })
    }

    pub fn set(&self) -> &[usize] {
        &self.set
    }

    pub fn z(&self, t: usize) -> &[f64] {
        &self.z[t * self.snps..][..self.snps]
    }

    pub fn w(&self, t: usize) -> &[f64] {
        &self.w[t * self.snps..][..self.snps]
    }

    pub fn select(&mut self, set: &[usize], progress: &Progress) -> Result<(), Error> {
        if self.set == set {
            return Ok(());
        }
        let downdated = match removed(&self.set, set).as_deref() {
            Some(&[gone]) if 2 * set.len() > self.fresh_size => Some(gone),
            _ => None,
        };
        if let Some(gone) = downdated {
            self.downdate(gone);
        }
        set.clone_into(&mut self.set);
        self.correlation = self.all_correlations.select(Axis(0), set).select(Axis(1), set);
        let factor = Cholesky::new(self.correlation.view()).ok_or(Error::NotPositiveDefinite)?;
        (self.precision, self.log_determinant) = (factor.inverse(), factor.log_determinant());
        if downdated.is_none() {
            self.compute_afresh(progress)?;
        }
        Ok(())
    }

    fn downdate(&mut self, gone: usize) {
        let position = self.set.partition_point(|&t| t < gone);
        let (residual, pivot) = (self.residuals.remove(position), self.precision[(position, position)]);
        let others = (0..self.set.len()).filter(|&i| i != position);
        for (i, kept) in others.zip(&mut self.residuals) {
            simd::axpy(-self.precision[(i, position)] / pivot, &residual, kept);
        }
        self.distance.iter_mut().zip(&residual).for_each(|(distance, r)| *distance -= r * r / pivot);
        simd::axpy(-1.0, &self.log_w2[gone * self.snps..][..self.snps], &mut self.log_w2_sum);
    }

    fn compute_afresh(&mut self, progress: &Progress) -> Result<(), Error> {
        let traits = self.set.len();
        let blocks = parallel::try_map(parallel::blocks(self.snps, 2048), |snps| {
            progress.check()?;
            let z = Array2::from_shape_fn((snps.len(), traits).f(), |(j, i)| self.z(self.set[i])[snps.start + j]);
            let mut residuals = Array2::zeros(z.raw_dim().f());
            linalg::multiply_into(residuals.view_mut(), Write::Replace, z.view(), self.precision.view());
            Ok::<_, Error>(residuals)
        })?;
        let joined = |i: usize| blocks.iter().flat_map(|block| block.slice(s![.., i])).copied().collect();
        self.residuals = (0..traits).map(joined).collect();
        let (mut distance, mut log_w2_sum) = (vec![0.0; self.snps], vec![0.0; self.snps]);
        for (&t, residual) in self.set.iter().zip(&self.residuals) {
            distance.iter_mut().zip(self.z(t)).zip(residual).for_each(|((sum, z), r)| *sum += z * r);
            simd::axpy(1.0, self.log_w2(t), &mut log_w2_sum);
        }
        (self.distance, self.log_w2_sum, self.fresh_size) = (distance, log_w2_sum, traits);
        Ok(())
    }

    fn log_w2(&self, t: usize) -> &[f64] {
        &self.log_w2[t * self.snps..][..self.snps]
    }

    /// The ceilings when `traits` traits, with these sums of ln w², have effects.
    fn ceilings(&self, mut log_w2_sums: Vec<f64>, traits: usize) -> Vec<f64> {
        vectorized!(for (value, &distance) in log_w2_sums.iter_mut().zip(&self.distance) {
            *value = ceiling(distance, *value, traits as f64);
        });
        log_w2_sums
    }

    /// By SNP, a ceiling of the log term of A(T), where T lacks the traits at `omitted`.
    pub fn shared_ceilings(&self, omitted: &[usize]) -> Vec<f64> {
        let mut sums = self.log_w2_sum.clone();
        omitted.iter().for_each(|&position| simd::axpy(-1.0, self.log_w2(self.set[position]), &mut sums));
        self.ceilings(sums, self.set.len() - omitted.len())
    }

    /// By SNP, a ceiling of the log term of every B_t.
    pub fn single_omission_ceilings(&self) -> Vec<f64> {
        let mut sums = vec![f64::INFINITY; self.snps];
        for &t in &self.set {
            vectorized!(for ((least, total), own) in sums.iter_mut().zip(&self.log_w2_sum).zip(self.log_w2(t)) {
                *least = least.min(total - own);
            });
        }
        self.ceilings(sums, self.set.len() - 1)
    }

    /// By the others' SNP, a ceiling of the log sum of C_t's terms. Without LD, `log_total` is that of
    /// trait t's own Bayes factors.
    pub fn misaligned_ceilings(&self, position: usize, log_total: Option<f64>) -> Vec<f64> {
        let (z, precision) = (self.z(self.set[position]), self.precision[(position, position)]);
        let (largest_z, log_snps) = (largest_size(z), (self.snps as f64).ln());
        let mut ceilings = self.shared_ceilings(&[position]);
        for ((ceiling, z), residual) in ceilings.iter_mut().zip(z).zip(&self.residuals[position]) {
            let predicted = z - residual / precision;
            let second_snp = log_total.unwrap_or(log_snps + 0.5 * precision * (largest_z + predicted.abs()).powi(2));
            *ceiling += second_snp - 0.5 * residual * residual / precision;
        }
        ceilings
    }
}
