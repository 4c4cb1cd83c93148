//! As many tests as a SIMD register has lanes, with their error precision `W`.

use crate::batch::{self, LogProduct, dot, zeros};
use crate::data::{Baseline, Data, Groups, MISSING_ERROR, Member};
use bumpalo::Bump;
use ndarray::{ArrayView1, ArrayView2};
use numeric::lanes::{Lanes, Operand, Simd};
use numeric::with_lanes;
use std::f64::consts::TAU;

pub(crate) struct Tile<'a, S: Simd> {
    pub simd: S,
    /// The number of effects in a row.
    pub size: usize,
    /// Spare lanes repeat the last of these.
    pub members: &'a [Member],
    pub uncorrelated: bool,
    pub estimates: Vec<Lanes<S>>,
    /// `W x`.
    pub score: Vec<Lanes<S>>,
    /// `x' W x`.
    pub quadratic: Lanes<S>,
    /// `W`, zero for missing cells: its diagonal if `uncorrelated`, else the whole matrix.
    pub precision: Vec<Lanes<S>>,
    /// The log-determinant of the observed error covariance.
    pub log_det: Lanes<S>,
    /// The part of every log-likelihood that only counts cells.
    pub constant: Lanes<S>,
    /// Standard errors of the original conditions.
    pub errors: Vec<Lanes<S>>,
    /// One where an original condition was observed, else zero.
    pub observed: Vec<Lanes<S>>,
    data: Data<'a>,
}

impl<'a, S: Simd> Tile<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, data: &'a Data, groups: &Groups) -> Self {
        let (size, measured, zero) = (data.conditions(), data.errors.ncols(), Lanes::zero(simd));
        Self {
            simd,
            size,
            members: &[],
            uncorrelated: groups.uncorrelated,
            estimates: vec![zero; size],
            score: vec![zero; size],
            quadratic: zero,
            precision: vec![zero; if groups.uncorrelated { size } else { size * size }],
            log_det: zero,
            constant: zero,
            errors: vec![zero; measured],
            observed: vec![zero; measured],
            data: *data,
        }
    }

    #[inline(always)]
    pub fn group(&self) -> Option<usize> {
        self.members.first().and_then(|member| member.group)
    }

    /// The first row, when the lanes hold consecutive rows and none is spare.
    #[inline(always)]
    pub fn consecutive_from(&self) -> Option<usize> {
        let (first, width) = (self.members[0].row, Lanes::<S>::WIDTH);
        (self.members.len() == width && self.members[width - 1].row == first + width - 1).then_some(first)
    }

    #[inline(always)]
    fn row(&self, lane: usize) -> usize {
        self.members[lane.min(self.members.len() - 1)].row
    }

    /// One in the lanes that hold a test of their own, and zero in the spare ones.
    #[inline(always)]
    pub fn occupied(&self) -> Lanes<S> {
        Lanes::from_fn(self.simd, |lane| f64::from(lane < self.members.len()))
    }

    /// These tests' entries in one column of `matrix`.
    #[inline(always)]
    pub fn gather(&self, matrix: &ArrayView2<f64>, column: usize) -> Lanes<S> {
        let column = matrix.column(column);
        match (self.consecutive_from(), column.as_slice()) {
            (Some(first), Some(values)) => Lanes::load(self.simd, &values[first..]),
            _ => Lanes::from_fn(self.simd, |lane| column[self.row(lane)]),
        }
    }

    /// Moves on to other tests; `members` must be in rising order of row.
    #[inline(always)]
    pub fn load(&mut self, members: &'a [Member], arena: &Bump) {
        let same_errors = self.group().is_some() && self.group() == members[0].group;
        self.members = members;
        for c in 0..self.size {
            self.estimates[c] = self.gather(&self.data.estimates, c);
        }
        if !same_errors {
            self.change_errors(arena);
        }
        self.update_score();
    }

    #[inline(never)]
    fn change_errors(&mut self, arena: &Bump) {
        with_lanes!(self.simd => self.load_precision(arena));
    }

    /// Takes the estimates as departures from `mean`.
    #[inline(always)]
    pub fn centre(&mut self, mean: ArrayView1<f64>) {
        for (c, &mean) in mean.iter().enumerate() {
            self.estimates[c] = self.gather(&self.data.estimates, c) - mean;
        }
        self.update_score();
    }

    /// The log-likelihood of no effect.
    #[inline(always)]
    pub fn null_log_likelihood(&self) -> Lanes<S> {
        (self.log_det + self.quadratic).mul_add(-0.5, self.constant)
    }

    /// `image = W vector`.
    #[inline(always)]
    pub fn weigh<T: Operand<S>>(&self, vector: &[T], image: &mut [Lanes<S>]) {
        if self.uncorrelated {
            for ((image, &weight), &entry) in image.iter_mut().zip(&self.precision).zip(vector) {
                *image = weight * entry;
            }
        } else {
            for (image, row) in image.iter_mut().zip(self.precision.chunks_exact(self.size)) {
                *image = dot(self.simd, row, vector);
            }
        }
    }

    /// `W` as a whole matrix.
    #[inline(always)]
    pub fn whole_precision<'t>(&'t self, arena: &'t Bump) -> &'t [Lanes<S>] {
        if !self.uncorrelated {
            return &self.precision;
        }
        let matrix = zeros(self.simd, arena, self.size * self.size);
        for (entry, &precision) in matrix.iter_mut().step_by(self.size + 1).zip(&self.precision) {
            *entry = precision;
        }
        matrix
    }

    /// `F' W x`, for a factor stored column after column.
    #[inline(always)]
    pub fn factor_score<'t>(&self, factor: &[f64], arena: &'t Bump) -> &'t mut [Lanes<S>] {
        let score = zeros(self.simd, arena, factor.len() / self.size);
        for (entry, column) in score.iter_mut().zip(factor.chunks_exact(self.size)) {
            *entry = dot(self.simd, &self.score, column);
        }
        score
    }

    /// The lower triangle of `F' W F`.
    #[inline(always)]
    pub fn factor_information<'t>(&self, factor: &[f64], arena: &'t Bump) -> &'t mut [Lanes<S>] {
        let rank = factor.len() / self.size;
        let (information, image) = (zeros(self.simd, arena, rank * rank), zeros(self.simd, arena, self.size));
        for (i, column) in factor.chunks_exact(self.size).enumerate() {
            self.weigh(column, image);
            for (entry, other) in information[i * rank..][..=i].iter_mut().zip(factor.chunks_exact(self.size)) {
                *entry = dot(self.simd, image, other);
            }
        }
        information
    }

    /// The error covariance of the estimates, a missing cell standing alone with its stand-in error.
    #[inline(always)]
    pub fn covariance<'t>(&self, arena: &'t Bump) -> &'t mut [Lanes<S>] {
        let (simd, n, size) = (self.simd, self.errors.len(), self.size);
        let measured = self.masked_correlation(arena);
        for (row, &a) in measured.chunks_exact_mut(n).zip(&self.errors) {
            for (entry, &b) in row.iter_mut().zip(&self.errors) {
                *entry *= a * b;
            }
        }
        let Some(baseline) = self.data.baseline else { return measured };
        let weights = arena.alloc_slice_fill_with(n, |c| match baseline {
            Baseline::Condition(reference) => f64::from(c == reference),
            Baseline::Mean => 1.0 / n as f64,
        });
        let with_baseline = zeros(simd, arena, n);
        for (entry, row) in with_baseline.iter_mut().zip(measured.chunks_exact(n)) {
            *entry = dot(simd, row, weights);
        }
        let of_baseline = dot(simd, with_baseline, weights);
        let contrasts = zeros(simd, arena, size * size);
        for i in 0..size {
            for j in 0..size {
                let (a, b) = (original(baseline, i), original(baseline, j));
                contrasts[i * size + j] = measured[a * n + b] + of_baseline - (with_baseline[a] + with_baseline[b]);
            }
        }
        contrasts
    }

    /// Whether an estimate was left out of `W`: contrasts never are.
    #[inline(always)]
    pub fn left_out(&self, condition: usize) -> Lanes<S> {
        if self.data.baseline.is_some() { Lanes::zero(self.simd) } else { -self.observed[condition] + 1.0 }
    }

    /// The largest ratio of two errors that enter `W` in the same row.
    #[inline(always)]
    pub fn error_ratio(&self) -> f64 {
        let (mut least, mut most) = (Lanes::splat(self.simd, f64::INFINITY), Lanes::zero(self.simd));
        for (c, &error) in self.errors.iter().enumerate() {
            let left_out = self.left_out(c);
            least = least.min(left_out.if_below(0.5, error, least));
            most = most.max(left_out.if_below(0.5, error, most));
        }
        (most / least).largest()
    }

    /// The least and the largest entry on the diagonal of any `W`.
    #[inline(always)]
    pub fn precision_range(&self) -> (f64, f64) {
        let (mut least, mut most) = (self.precision[0], self.precision[0]);
        for &precision in self.precision.iter().step_by(if self.uncorrelated { 1 } else { self.size + 1 }) {
            (least, most) = (least.min(precision), most.max(precision));
        }
        (-(-least).largest(), most.largest())
    }

    #[inline(always)]
    fn update_score(&mut self) {
        let mut score = std::mem::take(&mut self.score);
        self.weigh(&self.estimates, &mut score);
        self.quadratic = dot(self.simd, &score, &self.estimates);
        self.score = score;
    }

    #[inline(always)]
    fn correlation(&self, a: usize, b: usize) -> Lanes<S> {
        match self.data.correlation.dim().2 {
            1 => Lanes::splat(self.simd, self.data.correlation[(a, b, 0)]),
            _ => Lanes::from_fn(self.simd, |lane| self.data.correlation[(a, b, self.row(lane))]),
        }
    }

    /// `V`, with the rows and columns of missing cells taken from the identity.
    #[inline(always)]
    fn masked_correlation<'t>(&self, arena: &'t Bump) -> &'t mut [Lanes<S>] {
        let n = self.errors.len();
        let matrix = zeros(self.simd, arena, n * n);
        for a in 0..n {
            for b in 0..a {
                matrix[a * n + b] = self.correlation(a, b) * self.observed[a] * self.observed[b];
            }
            matrix[a * n + a] = self.observed[a].if_below(0.5, 1.0, self.correlation(a, a));
        }
        batch::mirror(matrix, n);
        matrix
    }

    #[inline(always)]
    fn load_precision(&mut self, arena: &Bump) {
        let (simd, n) = (self.simd, self.errors.len());
        let mut log_errors = LogProduct::new(simd);
        let mut left_out = Lanes::zero(simd);
        let inverse_errors = zeros(simd, arena, n);
        for (c, inverse) in inverse_errors.iter_mut().enumerate() {
            let error = self.gather(&self.data.errors, c);
            let mut from_missing = (error - MISSING_ERROR).abs();
            if self.data.baseline.is_none() {
                from_missing += self.estimates[c].abs();
            }
            self.errors[c] = error;
            self.observed[c] = from_missing.if_below(f64::MIN_POSITIVE, 0.0, 1.0);
            let absent = self.left_out(c);
            left_out += absent;
            *inverse = absent.if_below(0.5, error.recip(), 0.0);
            log_errors.push(absent.if_below(0.5, error, 1.0));
        }
        self.constant = left_out * -MISSING_ERROR.ln() - 0.5 * self.size as f64 * TAU.ln();
        self.log_det = log_errors.total() * 2.0;

        if self.uncorrelated {
            let mut log_variances = LogProduct::new(simd);
            for (c, &inverse) in inverse_errors.iter().enumerate() {
                let variance = self.observed[c].if_below(0.5, 1.0, self.correlation(c, c));
                log_variances.push(variance);
                self.precision[c] = inverse * inverse / variance;
            }
            self.log_det += log_variances.total();
            return;
        }
        let precision = self.masked_correlation(arena);
        self.log_det += batch::invert(simd, precision, n, arena);
        for (row, &a) in precision.chunks_exact_mut(n).zip(&*inverse_errors) {
            for (entry, &b) in row.iter_mut().zip(&*inverse_errors) {
                *entry *= a * b;
            }
        }
        match self.data.baseline {
            None => self.precision.copy_from_slice(precision),
            Some(baseline) => self.contrast_precision(baseline, precision, arena),
        }
    }

    /// Integrates the common level out of the original precision. Inverting the covariance of the
    /// contrasts instead would lose twelve digits to the stand-in error of a missing cell.
    #[inline(always)]
    fn contrast_precision(&mut self, baseline: Baseline, measured: &mut [Lanes<S>], arena: &Bump) {
        let (simd, n, size) = (self.simd, self.errors.len(), self.size);
        let (ones, sums) = (arena.alloc_slice_fill_copy(n, 1.0), zeros(simd, arena, n));
        for (sum, row) in sums.iter_mut().zip(measured.chunks_exact(n)) {
            *sum = dot(simd, row, ones);
        }
        let total = dot(simd, sums, ones);
        for (row, &sum) in measured.chunks_exact_mut(n).zip(&*sums) {
            batch::add_multiple(row, -sum / total, sums);
        }
        self.log_det += total.ln();
        if baseline == Baseline::Mean {
            self.log_det -= 2.0 * (n as f64).ln();
        }
        for i in 0..size {
            for j in 0..size {
                let mut entry = measured[original(baseline, i) * n + original(baseline, j)];
                if baseline == Baseline::Mean {
                    entry += measured[size * n + size] - (measured[i * n + size] + measured[size * n + j]);
                }
                self.precision[i * size + j] = entry;
            }
        }
    }
}

/// The original condition behind a contrast.
fn original(baseline: Baseline, contrast: usize) -> usize {
    match baseline {
        Baseline::Condition(reference) => contrast + usize::from(contrast >= reference),
        Baseline::Mean => contrast,
    }
}
