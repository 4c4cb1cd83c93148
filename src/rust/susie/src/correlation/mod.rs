//! The correlations between variants, read in place from a matrix or from genotypes.

mod genotypes;
mod storage;
mod symmetric;

pub use genotypes::Genotypes;
pub use storage::Storage;
pub use symmetric::Symmetric;

use ndarray::Array2;
use numeric::{Halt, Progress};

/// X'X scaled to a unit diagonal. The row and column of a constant variant are 0.
pub trait Correlation: Sync {
    fn variants(&self) -> usize;

    /// The matrix times `b`.
    fn multiply(&self, b: &[f64], progress: &Progress) -> Result<Vec<f64>, Halt>;

    /// How many numbers [`Correlation::multiply`] reads when `b` has this many non-zero entries.
    fn cost(&self, non_zeros: usize) -> usize;

    /// The correlations between two lists of variants.
    fn block(&self, rows: &[usize], columns: &[usize]) -> Array2<f64>;
}

/// Some of another source's variants.
pub struct Subset<'a> {
    pub whole: &'a dyn Correlation,
    pub kept: &'a [usize],
}

impl Correlation for Subset<'_> {
    fn variants(&self) -> usize {
        self.kept.len()
    }

    fn multiply(&self, b: &[f64], progress: &Progress) -> Result<Vec<f64>, Halt> {
        let mut spread = vec![0.0; self.whole.variants()];
        for (&j, &b) in self.kept.iter().zip(b) {
            spread[j] = b;
        }
        let product = self.whole.multiply(&spread, progress)?;
        Ok(self.kept.iter().map(|&j| product[j]).collect())
    }

    fn cost(&self, non_zeros: usize) -> usize {
        self.whole.cost(non_zeros)
    }

    fn block(&self, rows: &[usize], columns: &[usize]) -> Array2<f64> {
        let in_whole = |variants: &[usize]| variants.iter().map(|&j| self.kept[j]).collect::<Vec<_>>();
        self.whole.block(&in_whole(rows), &in_whole(columns))
    }
}

/// 1/√x, or 0 for a constant variant.
pub(crate) fn inverse_root(sum_of_squares: f64) -> f64 {
    if sum_of_squares > 0.0 { sum_of_squares.sqrt().recip() } else { 0.0 }
}

pub(crate) fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// The non-zero entries of `b`, with their indices.
fn non_zeros(b: &[f64]) -> Vec<(usize, f64)> {
    b.iter().copied().enumerate().filter(|&(_, b)| b != 0.0).collect()
}
