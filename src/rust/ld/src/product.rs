//! LD times a vector, and its blocks, in any layout and without a copy.

use crate::sweep::{GROUP, Square};
use crate::{Ld, Row};
use ndarray::{Array2, ShapeBuilder};
use numeric::parallel::{blocks, try_map};
use numeric::{Halt, Progress, simd};
use std::borrow::Cow;

impl<'a> Ld<'a> {
    /// Every variant's correlation with variant `j`. It is borrowed if the LD is dense.
    pub fn column(&self, j: usize) -> Cow<'a, [f64]> {
        match self.row(j) {
            Row::Dense { values, .. } if values.len() == self.size() => Cow::Borrowed(values),
            row => {
                let mut column = vec![0.0; self.size()];
                row.add_to(1.0, &mut column, 0);
                Cow::Owned(column)
            }
        }
    }

    /// The correlations between two lists of variants, column-major.
    pub fn block(&self, rows: &[usize], columns: &[usize]) -> Array2<f64> {
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for &j in columns {
            match self.row(j) {
                Row::Dense { values: whole, .. } if whole.len() == self.size() => {
                    values.extend(rows.iter().map(|&i| whole[i]));
                }
                row => values.extend(rows.iter().map(|&i| row.get(i))),
            }
        }
        Array2::from_shape_vec((rows.len(), columns.len()).f(), values).expect("a value for each pair")
    }

    /// The LD times `x`. Only the rows at its non-zero entries are read, if those are few.
    pub fn multiply(&self, x: &[f64], progress: &Progress) -> Result<Vec<f64>, Halt> {
        let entries: Vec<(usize, f64)> = x.iter().copied().enumerate().filter(|&(_, x)| x != 0.0).collect();
        let few = 2 * entries.len() < x.len();
        match *self {
            Self::Dense { size, values } if few => multiply_columns(Square { size, values }, &entries, progress),
            Self::Dense { size, values } => multiply_triangle(Square { size, values }, x, progress),
            _ if few => {
                let mut product = vec![0.0; x.len()];
                for part in entries.chunks(256) {
                    progress.check()?;
                    part.iter().for_each(|&(j, weight)| self.row(j).add_to(weight, &mut product, 0));
                }
                Ok(product)
            }
            _ => {
                let parts = try_map(blocks(x.len(), 256), |rows| {
                    progress.check().map(|()| rows.map(|j| self.row(j).dot(x)).collect::<Vec<_>>())
                })?;
                Ok(parts.concat())
            }
        }
    }

    /// How many numbers [`Ld::multiply`] reads when `x` has this many non-zero entries.
    pub fn cost(&self, non_zeros: usize) -> usize {
        let most = if matches!(self, Self::Dense { .. }) { self.size().div_ceil(2) } else { self.size() };
        self.entries() / self.size().max(1) * non_zeros.min(most)
    }
}

fn multiply_triangle(matrix: Square, x: &[f64], progress: &Progress) -> Result<Vec<f64>, Halt> {
    let parts = try_map(matrix.column_blocks(), |columns| {
        let mut y = vec![0.0; matrix.size - columns.start];
        for local in blocks(columns.len(), GROUP) {
            let group = columns.start + local.start..columns.start + local.end;
            let (dots, _) = matrix.sweep::<false>(group.clone(), group.end, x, &mut y[local.end..]);
            for (j, dot) in group.clone().zip(dots) {
                y[j - columns.start] += dot + group.clone().map(|i| matrix.column(j)[i] * x[i]).sum::<f64>();
            }
        }
        progress.check().map(|()| y)
    })?;
    let mut product = vec![0.0; matrix.size];
    for part in parts {
        simd::axpy(1.0, &part, &mut product[matrix.size - part.len()..]);
    }
    Ok(product)
}

fn multiply_columns(matrix: Square, x: &[(usize, f64)], progress: &Progress) -> Result<Vec<f64>, Halt> {
    let parts = try_map(blocks(matrix.size, 2048), |rows| {
        let mut y = vec![0.0; rows.len()];
        simd::axpy_many(x.len(), |k| (x[k].1, &matrix.column(x[k].0)[rows.clone()]), &mut y);
        progress.check().map(|()| y)
    })?;
    Ok(parts.concat())
}

#[cfg(test)]
mod tests {
    use crate::testing::{in_every_layout, square};
    use numeric::Progress;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(30))]

        #[test]
        fn every_layout_matches_the_plain_formula(seed: u32, size in 3..300usize, step in 1..5usize) {
            let x: Vec<f64> = (0..size).map(|j| if j % step == 0 { (j as f64).cos() } else { 0.0 }).collect();
            in_every_layout(seed, size, |ld| {
                let (plain, some) = (square(ld), [size - 1, 0, size / 2]);
                for (row, found) in plain.iter().zip(ld.multiply(&x, &Progress::default()).unwrap()) {
                    assert!((row.iter().zip(&x).map(|(r, x)| r * x).sum::<f64>() - found).abs() < 1e-11);
                }
                assert_eq!(*ld.column(size / 2), plain[size / 2]);
                assert!(ld.block(&some, &some[1..]).indexed_iter().all(|((i, j), &r)| r == plain[some[i]][some[j + 1]]));
            });
        }
    }
}
