//! The borrowed view of LD, and its rows.
//!
//! In memory every row is whole, with both triangles and the unit diagonal, so that a method can
//! add any row to a vector in one pass.

use numeric::{simd, vectorized};
use std::ops::Range;

/// Symmetric LD, borrowed. Row `j` of `values` is `offsets[j]..offsets[j + 1]`. The offsets are
/// doubles because those are the only numbers in R that count past 2^31.
#[derive(Clone, Copy, Debug)]
pub enum Ld<'a> {
    Dense {
        size: usize,
        values: &'a [f64],
    },
    /// A user's square matrices down the diagonal, in order.
    Blocks(&'a [Block<'a>]),
    /// Windows and blocks: row `j` covers the columns from `first[j]`. Its ends never fall as `j` grows.
    Banded {
        first: &'a [u32],
        offsets: &'a [f64],
        values: &'a [f32],
    },
    /// Each row's `columns` increase.
    Sparse {
        offsets: &'a [f64],
        columns: &'a [u32],
        values: &'a [f32],
    },
}

/// A square matrix for `size` variants, of which the first is `first`.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub first: usize,
    pub size: usize,
    pub values: &'a [f64],
}

/// The stored entries of one row; all others are 0.
#[derive(Clone, Copy, Debug)]
pub enum Row<'a> {
    Dense { first: usize, values: &'a [f64] },
    Run { first: usize, values: &'a [f32] },
    Scattered { columns: &'a [u32], values: &'a [f32] },
}

/// The owned form of [`Ld::Sparse`].
#[derive(Clone, Debug, PartialEq)]
pub struct Sparse {
    pub offsets: Vec<f64>,
    pub columns: Vec<u32>,
    pub values: Vec<f32>,
}

impl Sparse {
    pub(crate) fn with_capacity(entries: usize) -> Result<Self, numeric::Halt> {
        // The caller copies it once.
        numeric::memory::require(16.0 * entries as f64, "the sparse LD")?;
        Ok(Self { offsets: vec![0.0], columns: Vec::with_capacity(entries), values: Vec::with_capacity(entries) })
    }

    pub(crate) fn push(&mut self, column: u32, value: f32) {
        self.columns.push(column);
        self.values.push(value);
    }

    pub(crate) fn end_row(&mut self) {
        self.offsets.push(self.values.len() as f64);
    }

    pub fn view(&self) -> Ld<'_> {
        Ld::Sparse { offsets: &self.offsets, columns: &self.columns, values: &self.values }
    }
}

impl<'a> Ld<'a> {
    /// The number of variants.
    pub fn size(&self) -> usize {
        match self {
            Self::Dense { size, .. } => *size,
            Self::Blocks(blocks) => blocks.last().map_or(0, |block| block.first + block.size),
            Self::Banded { offsets, .. } | Self::Sparse { offsets, .. } => offsets.len().saturating_sub(1),
        }
    }

    /// The number of stored values.
    pub fn entries(&self) -> usize {
        match self {
            Self::Dense { values, .. } => values.len(),
            Self::Blocks(blocks) => blocks.iter().map(|block| block.values.len()).sum(),
            Self::Banded { values, .. } | Self::Sparse { values, .. } => values.len(),
        }
    }

    #[inline(always)]
    pub fn row(&self, j: usize) -> Row<'a> {
        let stored = |offsets: &[f64]| offsets[j] as usize..offsets[j + 1] as usize;
        match *self {
            Self::Dense { size, values } => Row::Dense { first: 0, values: &values[j * size..][..size] },
            Self::Blocks(blocks) => {
                let Block { first, size, values } =
                    blocks[blocks.partition_point(|block| block.first + block.size <= j)];
                Row::Dense { first, values: &values[(j - first) * size..][..size] }
            }
            Self::Banded { first, offsets, values } => {
                Row::Run { first: first[j] as usize, values: &values[stored(offsets)] }
            }
            Self::Sparse { offsets, columns, values } => {
                Row::Scattered { columns: &columns[stored(offsets)], values: &values[stored(offsets)] }
            }
        }
    }

    /// The shortest runs of variants with nothing stored between one run and another.
    pub fn independent_blocks(&self) -> Vec<Range<usize>> {
        let (mut blocks, mut start, mut end) = (Vec::new(), 0, 0);
        for j in 0..self.size() {
            end = self.row(j).span().end.max(end);
            if end <= j + 1 {
                blocks.push(start..j + 1);
                start = j + 1;
            }
        }
        blocks
    }
}

impl Row<'_> {
    /// From the first stored column to the last.
    #[inline(always)]
    pub fn span(&self) -> Range<usize> {
        match *self {
            Self::Dense { first, values } => first..first + values.len(),
            Self::Run { first, values } => first..first + values.len(),
            Self::Scattered { columns, .. } => {
                columns.first().map_or(0, |&c| c as usize)..columns.last().map_or(0, |&c| c as usize + 1)
            }
        }
    }

    /// The entry in `column`, stored or not.
    #[inline(always)]
    pub fn get(&self, column: usize) -> f64 {
        match *self {
            Self::Dense { first, values } => values.get(column.wrapping_sub(first)).copied().unwrap_or(0.0),
            Self::Run { first, values } => values.get(column.wrapping_sub(first)).map_or(0.0, |&r| r.into()),
            Self::Scattered { columns, values } => {
                columns.binary_search(&(column as u32)).map_or(0.0, |at| values[at].into())
            }
        }
    }

    /// The stored entries right of column `j`.
    pub(crate) fn after(&self, j: usize) -> Row<'_> {
        match *self {
            Self::Dense { first, values } => Row::Dense { first: j + 1, values: &values[j + 1 - first..] },
            Self::Run { first, values } => Row::Run { first: j + 1, values: &values[j + 1 - first..] },
            Self::Scattered { columns, values } => {
                let start = columns.partition_point(|&column| column as usize <= j);
                Row::Scattered { columns: &columns[start..], values: &values[start..] }
            }
        }
    }

    pub(crate) fn stored(&self) -> usize {
        match self {
            Self::Dense { values, .. } => values.len(),
            Self::Run { values, .. } | Self::Scattered { values, .. } => values.len(),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        match *self {
            Self::Dense { values, .. } => simd::prefetch(values),
            Self::Run { values, .. } | Self::Scattered { values, .. } => simd::prefetch(values),
        }
    }

    /// Adds `factor` times the row to `sums`, whose first element stands for variant `origin`.
    #[inline(always)]
    pub fn add_to(&self, factor: f64, sums: &mut [f64], origin: usize) {
        match *self {
            Self::Dense { first, values } => simd::axpy(factor, values, &mut sums[first - origin..][..values.len()]),
            Self::Run { first, values } => {
                vectorized!(for (sum, &r) in sums[first - origin..].iter_mut().zip(values) {
                    *sum = factor.mul_add(f64::from(r), *sum);
                })
            }
            Self::Scattered { .. } => self.for_each(|column, r| sums[column - origin] += factor * r),
        }
    }

    /// The row times `x`, which has a value for each variant.
    pub fn dot(&self, x: &[f64]) -> f64 {
        match *self {
            Self::Dense { first, values } => simd::dot(values, &x[first..][..values.len()]),
            Self::Run { first, values } => {
                let (mut widened, mut sum) = ([0.0; 256], 0.0);
                for (values, x) in values.chunks(256).zip(x[first..].chunks(256)) {
                    vectorized!(widened.iter_mut().zip(values).for_each(|(wide, &r)| *wide = f64::from(r)));
                    sum += simd::dot(&widened[..values.len()], &x[..values.len()]);
                }
                sum
            }
            Self::Scattered { columns, values } => {
                columns.iter().zip(values).map(|(&k, &r)| f64::from(r) * x[k as usize]).sum()
            }
        }
    }

    /// `visit(column, r)` for each stored entry, from left to right.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        match *self {
            Self::Dense { first, values } => values.iter().enumerate().for_each(|(k, &r)| visit(first + k, r)),
            Self::Run { first, values } => values.iter().enumerate().for_each(|(k, &r)| visit(first + k, r.into())),
            Self::Scattered { columns, values } => {
                columns.iter().zip(values).for_each(|(&k, &r)| visit(k as usize, r.into()));
            }
        }
    }
}
