//! The table of annotations, and what a fit learns about each.

use crate::error::Error;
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
#[derive(Clone)]
pub struct Weights {
    /// To the log odds of an effect.
    pub inclusion: Vec<f64>,
    /// Log-linear: to the log variance of an effect. Additive: to its precision.
    pub size: Vec<f64>,
    /// Each column's standard deviation over the variants in use.
    pub spread: Vec<f64>,
}

/// The rows that are read at once.
pub(crate) const ROWS: usize = 2048;

impl Annotations<'_> {
    pub(crate) fn columns(&self) -> usize {
        match self {
            Self::Doubles(table) => table.ncols(),
            Self::Integers(table) => table.ncols(),
        }
    }

    /// Writes a column's `rows`, less `centre`, to `values`; 0 for the rows where `used` is.
    pub(crate) fn read(&self, used: &[i32], column: usize, rows: Range<usize>, centre: f64, values: &mut [f64]) {
        let used = &used[rows.clone()];
        match self {
            Self::Doubles(table) => read_run(*table, column, rows, used, values, |x| x - centre),
            Self::Integers(table) => {
                let centred = |x| if x == i32::MIN { f64::NAN } else { f64::from(x) - centre };
                read_run(*table, column, rows, used, values, centred);
            }
        }
    }

    /// Each column's mean and standard deviation over the rows in use; exactly 0 for a constant.
    pub(crate) fn moments(&self, used: &[i32], progress: &Progress) -> Result<Vec<(f64, f64)>, Error> {
        let rows = used.len();
        let first = used.iter().position(|&variant| variant != 0).expect("a row is in use");
        let count = used.iter().filter(|&&variant| variant != 0).count() as f64;
        let found = parallel::try_map_with(
            0..self.columns(),
            || vec![0.0; rows],
            |values, column| {
                progress.check()?;
                self.read(used, column, first..first + 1, 0.0, values);
                let guess = values[0];
                self.read(used, column, 0..rows, guess, values);
                let shift = numeric::simd::sum(values) / count;
                let squares = numeric::simd::dot(values, values) - count * shift * shift;
                Ok::<_, Error>((guess + shift, (squares.max(0.0) / (count - 1.0).max(1.0)).sqrt()))
            },
        )?;
        let missing = found.iter().position(|(mean, spread)| !(mean + spread).is_finite());
        missing.map_or(Ok(found), |column| Err(Error::MissingAnnotation(column)))
    }

    /// For each of two sets of `weights`, the table less its `centres` times them, by row.
    pub(crate) fn combine(
        &self,
        used: &[i32],
        centres: &[f64],
        weights: [&[f64]; 2],
        rows: Range<usize>,
    ) -> [Vec<f64>; 2] {
        let [mut values, first, second] = std::array::from_fn(|_| vec![0.0; rows.len()]);
        let mut sums = [first, second];
        for column in (0..centres.len()).filter(|&column| weights.iter().any(|weights| weights[column] != 0.0)) {
            self.read(used, column, rows.clone(), centres[column], &mut values);
            sums.iter_mut()
                .zip(weights)
                .for_each(|(sums, weights)| numeric::simd::axpy(weights[column], &values, sums));
        }
        sums
    }

    /// As [`Self::combine`] for all rows.
    pub(crate) fn combine_all(&self, used: &[i32], centres: &[f64], weights: [&[f64]; 2]) -> [Vec<f64>; 2] {
        let parts =
            parallel::map(parallel::blocks(used.len(), ROWS), |rows| self.combine(used, centres, weights, rows));
        [0, 1].map(|set| parts.iter().flat_map(|part| &part[set]).copied().collect())
    }
}

/// The same rows of the next column are fetched meanwhile: a run is too short for the processor to foresee it.
#[inline(always)]
fn read_run<T: Copy>(
    table: ArrayView2<T>,
    column: usize,
    rows: Range<usize>,
    used: &[i32],
    values: &mut [f64],
    convert: impl Fn(T) -> f64,
) {
    const CACHE_LINE: usize = 64;
    const CHUNK: usize = 128;
    let source = table.slice(s![rows, column]).to_slice().expect("a column-major table");
    let to_next_column = size_of::<T>() * table.nrows();
    vectorized!(for ((values, used), source) in
        values.chunks_mut(CHUNK).zip(used.chunks(CHUNK)).zip(source.chunks(CHUNK))
    {
        for offset in (0..CHUNK * size_of::<T>()).step_by(CACHE_LINE) {
            numeric::simd::prefetch_address(source.as_ptr().addr() + to_next_column + offset);
        }
        for ((value, &used), &x) in values.iter_mut().zip(used).zip(source) {
            *value = if used != 0 { convert(x) } else { 0.0 };
        }
    });
}
