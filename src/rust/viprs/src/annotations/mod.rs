//! Priors that depend on annotations, and the table that holds those.

pub(crate) mod additive;
mod learning;
pub(crate) mod loglinear;

use crate::{Error, Sumstats};
use ndarray::{ArrayView2, s};
use numeric::{Progress, parallel, vectorized};
use std::ops::Range;

/// A column-major table with a row for each row of the statistics. It is never copied whole.
#[derive(Clone, Copy)]
pub enum Annotations<'a> {
    Doubles(ArrayView2<'a, f64>),
    /// `i32::MIN` is missing.
    Integers(ArrayView2<'a, i32>),
}

/// What each annotation does, per unit of its column.
pub struct Weights {
    /// To the log odds of an effect.
    pub inclusion: Vec<f64>,
    /// Log-linear: to the log variance of an effect. Additive: to its precision.
    pub size: Vec<f64>,
    /// The precision of the widest slab. Log-linear: at the annotations' means. Additive: its mean.
    pub tau: f64,
    /// Each column's standard deviation over the variants in use.
    pub spread: Vec<f64>,
}

/// The rows that are read at once.
const ROWS: usize = 2048;

impl Annotations<'_> {
    fn columns(&self) -> usize {
        match self {
            Self::Doubles(table) => table.ncols(),
            Self::Integers(table) => table.ncols(),
        }
    }

    /// Writes a column's `rows`, less `centre`, to `values`; 0 for the rows not in use.
    fn read(&self, sumstats: &Sumstats, column: usize, rows: Range<usize>, centre: f64, values: &mut [f64]) {
        let targets = values.iter_mut().zip(&sumstats.matches[rows.clone()]);
        match self {
            Self::Doubles(table) => {
                let source = table.slice(s![rows, column]).to_slice().expect("a column-major table");
                vectorized!(for ((value, &used), x) in targets.zip(source) {
                    *value = if used != 0 { x - centre } else { 0.0 };
                });
            }
            Self::Integers(table) => {
                let source = table.slice(s![rows, column]).to_slice().expect("a column-major table");
                vectorized!(for ((value, &used), &x) in targets.zip(source) {
                    let x = if x == i32::MIN { f64::NAN } else { f64::from(x) };
                    *value = if used != 0 { x - centre } else { 0.0 };
                });
            }
        }
    }

    /// Each column's mean and standard deviation over the rows in use; exactly 0 for a constant.
    fn moments(&self, sumstats: &Sumstats, progress: &Progress) -> Result<Vec<(f64, f64)>, Error> {
        let rows = sumstats.matches.len();
        let first = sumstats.matches.iter().position(|&variant| variant != 0).expect("a row is in use");
        let used = sumstats.matches.iter().filter(|&&variant| variant != 0).count() as f64;
        let found = parallel::try_map_with(
            0..self.columns(),
            || vec![0.0; rows],
            |values, column| {
                progress.check()?;
                self.read(sumstats, column, first..first + 1, 0.0, values);
                let guess = values[0];
                self.read(sumstats, column, 0..rows, guess, values);
                let shift = numeric::simd::sum(values) / used;
                let squares = numeric::simd::dot(values, values) - used * shift * shift;
                Ok::<_, Error>((guess + shift, (squares.max(0.0) / (used - 1.0).max(1.0)).sqrt()))
            },
        )?;
        let missing = found.iter().position(|(mean, spread)| !(mean + spread).is_finite());
        missing.map_or(Ok(found), |column| Err(Error::MissingAnnotation(column)))
    }

    /// For each of two sets of `weights`, the table less its `centres` times them, by row.
    fn combine(&self, sumstats: &Sumstats, centres: &[f64], weights: [&[f64]; 2], rows: Range<usize>) -> [Vec<f64>; 2] {
        let [mut values, first, second] = std::array::from_fn(|_| vec![0.0; rows.len()]);
        let mut sums = [first, second];
        for column in (0..centres.len()).filter(|&column| weights.iter().any(|weights| weights[column] != 0.0)) {
            self.read(sumstats, column, rows.clone(), centres[column], &mut values);
            sums.iter_mut()
                .zip(weights)
                .for_each(|(sums, weights)| numeric::simd::axpy(weights[column], &values, sums));
        }
        sums
    }

    /// As [`Self::combine`] for all rows, in the order of the LD; 0 for variants without statistics.
    fn combine_by_variant(&self, study: &crate::Study, centres: &[f64], weights: [&[f64]; 2]) -> [Vec<f64>; 2] {
        let blocks = parallel::blocks(study.sumstats.matches.len(), ROWS);
        let by_row = parallel::map(blocks.clone(), |rows| self.combine(&study.sumstats, centres, weights, rows));
        let mut sums = [vec![0.0; study.n.len()], vec![0.0; study.n.len()]];
        for (rows, [first, second]) in blocks.zip(by_row) {
            for (i, row) in rows.enumerate() {
                let Some((variant, _)) = study.sumstats.variant(row) else { continue };
                (sums[0][variant], sums[1][variant]) = (first[i], second[i]);
            }
        }
        sums
    }
}

/// Values by variant, in the order of the rows; 0 for a row not in use.
fn by_row(sumstats: &Sumstats, values: &[f64]) -> Vec<f64> {
    (0..sumstats.matches.len()).map(|row| sumstats.variant(row).map_or(0.0, |(variant, _)| values[variant])).collect()
}

/// exp of logs that are first held within ±30.
fn exp_bounded(mut logs: Vec<f64>) -> Vec<f64> {
    vectorized!(for value in &mut logs {
        *value = numeric::simd::exp(value.clamp(-30.0, 30.0));
    });
    logs
}
