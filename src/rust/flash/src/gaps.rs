//! Missing entries under errors that are correlated down each column, for loadings that are known.
//!
//! With `P` the precision of a whole column, that of its observed entries is `P − U U'`, where `U` has a column for
//! each gap: the columns of `P` at the gaps, in a Cholesky factor that takes them first. So every sum is that of
//! complete data, less a term for each gap, and whatever stands in a gap cancels.

use crate::factor::{Factor, means};
use crate::mask::Mask;
use crate::tiles::{flat, flat_mut};
use ndarray::{Array2, ArrayView2, ShapeBuilder, s};
use numeric::{Halt, Progress, linalg, memory, simd};
use std::ops::Range;

/// A loading that keeps less than this share of its precision lies wholly in the gaps, but for rounding.
const UNSEEN: f64 = 1e-10;

pub struct Gaps {
    /// Where each column's gaps begin, and the last one's end.
    starts: Vec<usize>,
    directions: Array2<f64>,
    /// What the gaps add to the log determinants of the columns' covariances.
    pub log_determinant: f64,
}

impl Gaps {
    pub fn new(mask: &Mask, precision: &Array2<f64>, progress: &Progress) -> Result<Self, Halt> {
        let (rows, count) = (precision.nrows(), mask.flags().iter().filter(|observed| !**observed).count());
        let (mut values, mut starts, mut log_determinant) = (memory::zeros(rows * count, "the gaps")?, vec![0], 0.0);
        let mut end = 0;
        for observed in mask.flags().chunks(rows) {
            progress.check()?;
            let start = end;
            for row in (0..rows).filter(|&row| !observed[row]) {
                let (earlier, direction) = values[start * rows..(end + 1) * rows].split_at_mut((end - start) * rows);
                direction.copy_from_slice(&flat(precision)[row * rows..][..rows]);
                earlier.chunks(rows).for_each(|earlier| simd::axpy(-earlier[row], earlier, direction));
                let root = direction[row].sqrt();
                direction.iter_mut().for_each(|value| *value /= root);
                (log_determinant, end) = (log_determinant + 2.0 * root.ln(), end + 1);
            }
            starts.push(end);
        }
        let directions = Array2::from_shape_vec((rows, count).f(), values).expect("a column for each gap");
        Ok(Self { starts, directions, log_determinant })
    }

    fn by_column(&self) -> impl Iterator<Item = Range<usize>> {
        self.by_column_from(0)
    }

    fn by_column_from(&self, first: usize) -> impl Iterator<Item = Range<usize>> {
        self.starts[first..].windows(2).map(|pair| pair[0]..pair[1])
    }

    /// `U' L`, with a row for each gap.
    pub fn loadings(&self, loadings: ArrayView2<f64>) -> Result<Array2<f64>, Halt> {
        memory::require(8.0 * self.directions.ncols() as f64 * loadings.ncols() as f64, "the gaps")?;
        Ok(linalg::multiply(self.directions.t(), loadings))
    }

    /// `U' r` for `residuals` that begin at column `first`.
    pub fn residuals(&self, residuals: ArrayView2<f64>, first: usize) -> Vec<f64> {
        let columns = self.by_column_from(first).zip(residuals.columns());
        let products =
            columns.flat_map(|(gaps, column)| gaps.map(move |gap| self.directions.slice(s![.., gap]).dot(&column)));
        products.collect()
    }

    /// Takes `(U' L)' U' r` from the `projections` of each column.
    pub fn correct_projections(
        &self,
        loadings: &Array2<f64>,
        residuals: ArrayView2<f64>,
        projections: &mut Array2<f64>,
    ) {
        let (residuals, columns) = (self.residuals(residuals, 0), projections.nrows());
        for (projections, loadings) in
            flat_mut(projections).chunks_mut(columns).zip(flat(loadings).chunks(residuals.len()))
        {
            for (projection, gaps) in projections.iter_mut().zip(self.by_column()) {
                *projection -= gaps.map(|gap| loadings[gap] * residuals[gap]).sum::<f64>();
            }
        }
    }

    /// What the gaps take from the posterior variances' share of the errors.
    pub fn variances(&self, factors: &[&Factor]) -> Result<f64, Halt> {
        let loadings = self.loadings(means(factors, [self.directions.nrows(), self.starts.len() - 1])[0].view())?;
        let lost = |(factor, loading): (&&Factor, &[f64])| {
            let squares = self.by_column().map(|gaps| loading[gaps].iter().map(|value| value * value).sum::<f64>());
            squares.zip(&factor.sides[1].variance).map(|(square, variance)| square * variance).sum::<f64>()
        };
        Ok(factors.iter().zip(flat(&loadings).chunks(loadings.nrows())).map(lost).sum())
    }
}

/// Whether `factor` can be fitted to data with gaps: its loadings are known, and its other side is not.
pub fn allows(factor: &Factor) -> bool {
    let [loadings, other] = &factor.sides;
    loadings.is_fixed() && loadings.variance.iter().all(|&variance| variance == 0.0) && !other.is_fixed()
}

/// The fit in the directions of the gaps, while its factors are updated in turn.
pub struct GapSweep<'a> {
    gaps: &'a Gaps,
    loadings: &'a Array2<f64>,
    /// Of the factors before the present one, and of those after it.
    earlier: Vec<f64>,
    later: Vec<f64>,
}

impl<'a> GapSweep<'a> {
    pub fn new(gaps: &'a Gaps, loadings: &'a Array2<f64>, factors: &[Factor]) -> Self {
        let zeros = vec![0.0; loadings.nrows()];
        let mut sweep = Self { gaps, loadings, earlier: zeros.clone(), later: zeros };
        factors.iter().enumerate().for_each(|(k, factor)| sweep.pass(k, &factor.sides[1].mean));
        std::mem::swap(&mut sweep.earlier, &mut sweep.later);
        sweep
    }

    fn loading(&self, k: usize) -> &'a [f64] {
        &flat(self.loadings)[k * self.earlier.len()..][..self.earlier.len()]
    }

    /// Corrects factor `k`'s entries of the Gram matrices, its `partial` projections and its estimates `x`, which are
    /// those of complete data.
    pub fn correct(&mut self, k: usize, mean: &[f64], squares: &mut [f64], partial: &mut [f64], x: &mut [f64]) {
        let loading = self.loading(k);
        for (j, gaps) in self.gaps.by_column().enumerate() {
            let square = squares[j];
            let (mut before, mut after, mut own) = (0.0, 0.0, square);
            for ((value, earlier), later) in
                loading[gaps.clone()].iter().zip(&self.earlier[gaps.clone()]).zip(&mut self.later[gaps])
            {
                *later -= value * mean[j];
                (before, after, own) = (before + value * earlier, after + value * *later, own - value * value);
            }
            partial[j] += before;
            (x[j], squares[j]) =
                if own > UNSEEN * square { ((x[j] * square + before + after) / own, own) } else { (0.0, 0.0) };
        }
    }

    /// Counts factor `k`, at its new `mean`, among the earlier ones.
    pub fn pass(&mut self, k: usize, mean: &[f64]) {
        let loading = self.loading(k);
        for (gaps, mean) in self.gaps.by_column().zip(mean).filter(|(_, mean)| **mean != 0.0) {
            self.earlier[gaps.clone()]
                .iter_mut()
                .zip(&loading[gaps])
                .for_each(|(earlier, value)| *earlier += value * mean);
        }
    }
}
