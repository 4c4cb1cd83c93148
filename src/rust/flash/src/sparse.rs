//! Data that are mostly zeros. Every pass over them takes time in proportion to the entries that are stored.

use crate::Error;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, Zip};
use numeric::{Halt, Progress, parallel, simd, vectorized};
use std::ops::Range;

/// A task has at least this many entries, which pays for handing it to a thread.
const TASK_ENTRIES: usize = 100_000;
/// In `Y F` each task has sums for all rows, so there are few, and each sum takes several entries.
const MOST_TASKS: usize = 8;
const ENTRIES_PER_SUM: usize = 8;
/// Factors that share one pass over the entries, and one vector register.
const GROUP: usize = 4;

/// Compressed columns.
#[derive(Debug, Clone, Copy)]
pub struct Sparse<'a> {
    size: [usize; 2],
    starts: &'a [i32],
    rows: &'a [i32],
    pub(crate) values: &'a [f64],
}

impl<'a> Sparse<'a> {
    /// Column `j` has the entries from `starts[j]` to `starts[j + 1]` of `rows`, which count from 0, and `values`.
    pub fn new(size: [usize; 2], starts: &'a [i32], rows: &'a [i32], values: &'a [f64]) -> Result<Self, Error> {
        let sound = starts.len() == size[1] + 1
            && starts[0] == 0
            && starts.is_sorted()
            && [starts[size[1]] as usize, rows.len()] == [values.len(); 2]
            && rows.iter().all(|&row| (row as usize) < size[0]);
        if sound { Ok(Self { size, starts, rows, values }) } else { Err(Error::DamagedSparse) }
    }

    #[inline(always)]
    fn entries(&self, column: usize) -> (&[i32], &[f64]) {
        let entries = self.starts[column] as usize..self.starts[column + 1] as usize;
        (&self.rows[entries.clone()], &self.values[entries])
    }

    /// The row and column of the stored entry `index`.
    pub(crate) fn locate(&self, index: usize) -> [usize; 2] {
        [self.rows[index] as usize, self.starts.partition_point(|&start| start as usize <= index) - 1]
    }

    /// The sum of squares of each row (0) or column (1).
    pub(crate) fn squares(&self, dim: usize) -> Vec<f64> {
        if dim == 1 {
            return (0..self.size[1]).map(|column| self.entries(column).1).map(|x| simd::dot(x, x)).collect();
        }
        let mut sums = vec![0.0; self.size[0]];
        self.rows.iter().zip(self.values).for_each(|(&row, value)| sums[row as usize] += value * value);
        sums
    }

    /// Runs of columns with about the same number of entries.
    fn tasks(&self, dim: usize) -> Vec<Range<usize>> {
        let least = if dim == 0 { TASK_ENTRIES.max(ENTRIES_PER_SUM * self.size[0]) } else { TASK_ENTRIES };
        // A power of two, which threads share evenly.
        let count = 1 << (self.values.len() / least).clamp(1, MOST_TASKS).ilog2();
        let edge = |task: usize| match task == count {
            true => self.size[1],
            false => self.starts.partition_point(|&start| (start as usize) < task * self.values.len() / count),
        };
        (0..count).map(|task| edge(task)..edge(task + 1)).collect()
    }

    /// `Y other` for dimension 0, and `Y' other` for dimension 1; column-major.
    pub(crate) fn product(&self, dim: usize, other: ArrayView2<f64>, progress: &Progress) -> Result<Array2<f64>, Halt> {
        let mut product = Array2::zeros((self.size[dim], other.ncols()).f());
        let groups = product.axis_chunks_iter_mut(Axis(1), GROUP).zip(other.axis_chunks_iter(Axis(1), GROUP));
        for (out, other) in groups {
            match other.ncols() {
                1 => self.group_product::<1>(dim, other, out, progress)?,
                _ => self.group_product::<GROUP>(dim, other, out, progress)?,
            }
        }
        Ok(product)
    }

    /// For at most `WIDTH` columns, held by rows so that each entry touches one run of each matrix.
    fn group_product<const WIDTH: usize>(
        &self,
        dim: usize,
        other: ArrayView2<f64>,
        mut out: ArrayViewMut2<f64>,
        progress: &Progress,
    ) -> Result<(), Halt> {
        let mut by_rows = vec![[0.0; WIDTH]; self.size[1 - dim]];
        for (k, column) in other.columns().into_iter().enumerate() {
            Zip::from(&mut by_rows[..]).and(column).for_each(|row, &value| row[k] = value);
        }
        let parts = parallel::try_map(self.tasks(dim), |columns| {
            progress.check()?;
            Ok::<_, Halt>(match dim {
                0 => (0, vectorized!(self.combine(columns, &by_rows))),
                _ => (columns.start, vectorized!(self.dots(columns, &by_rows))),
            })
        })?;
        for (k, column) in out.columns_mut().into_iter().enumerate() {
            let column = column.into_slice().expect("the product is column-major");
            vectorized!(for (first, sums) in &parts {
                column[*first..].iter_mut().zip(sums).for_each(|(total, sum)| *total += sum[k]);
            });
        }
        Ok(())
    }

    /// The sum of `columns`, each times its `weights`.
    #[inline(always)]
    fn combine<const WIDTH: usize>(&self, columns: Range<usize>, weights: &[[f64; WIDTH]]) -> Vec<[f64; WIDTH]> {
        let mut sums = vec![[0.0; WIDTH]; self.size[0]];
        // Sparse factors leave most columns out.
        for column in columns.filter(|&column| weights[column] != [0.0; WIDTH]) {
            let ((rows, values), weights) = (self.entries(column), weights[column]);
            for (&row, &value) in rows.iter().zip(values) {
                // SAFETY: `new` has checked every row.
                add_scaled(unsafe { sums.get_unchecked_mut(row as usize) }, value, &weights);
            }
        }
        sums
    }

    /// Each of `columns` times `other`.
    #[inline(always)]
    fn dots<const WIDTH: usize>(&self, columns: Range<usize>, other: &[[f64; WIDTH]]) -> Vec<[f64; WIDTH]> {
        assert_eq!(other.len(), self.size[0]);
        // SAFETY: `new` has checked every row.
        let at = |row: i32| unsafe { other.get_unchecked(row as usize) };
        let mut dots = Vec::with_capacity(columns.len());
        for column in columns {
            let (rows, values) = self.entries(column);
            let ((rows, last_rows), (values, last_values)) = (rows.as_chunks::<4>(), values.as_chunks::<4>());
            // In four sums, so that no addition waits for the last.
            let mut sums = [[0.0; WIDTH]; 4];
            for (rows, values) in rows.iter().zip(values) {
                (0..4).for_each(|i| add_scaled(&mut sums[i], values[i], at(rows[i])));
            }
            last_rows.iter().zip(last_values).for_each(|(&row, &value)| add_scaled(&mut sums[0], value, at(row)));
            dots.push(std::array::from_fn(|k| (sums[0][k] + sums[1][k]) + (sums[2][k] + sums[3][k])));
        }
        dots
    }
}

#[inline(always)]
fn add_scaled<const WIDTH: usize>(sums: &mut [f64; WIDTH], weight: f64, values: &[f64; WIDTH]) {
    *sums = std::array::from_fn(|k| sums[k] + weight * values[k]);
}
