//! Genotypes as the caller holds them, and the few kernels that read them.

use ndarray::ArrayView2;
use numeric::lanes::{Lanes, Simd};
use numeric::{simd, vectorized, with_lanes};
use std::ops::Range;

/// People by variants, column by column. A dense matrix may be limited to some distinct `rows`,
/// but must have no missing value in any.
#[derive(Clone, Copy)]
pub enum Storage<'a> {
    Double {
        values: ArrayView2<'a, f64>,
        rows: Option<&'a [usize]>,
    },
    /// `i32::MIN` is missing.
    Integer {
        values: ArrayView2<'a, i32>,
        rows: Option<&'a [usize]>,
    },
    /// Compressed columns: column j holds the entries from `starts[j]` to `starts[j + 1]`.
    Sparse {
        people: usize,
        starts: &'a [i32],
        rows: &'a [i32],
        values: &'a [f64],
    },
}

/// One variant's mean, and its sums of squares and of products with the trait, about that mean.
pub(super) struct Moments {
    pub mean: f64,
    pub squares: f64,
    pub products: f64,
}

impl<'a> Storage<'a> {
    /// The numbers of people and of variants.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::Double { values, rows } => (rows.map_or(values.nrows(), <[_]>::len), values.ncols()),
            Self::Integer { values, rows } => (rows.map_or(values.nrows(), <[_]>::len), values.ncols()),
            Self::Sparse { people, starts, .. } => (*people, starts.len() - 1),
        }
    }

    /// The storage of all rows, and those that this is limited to.
    pub(super) fn unlimited(self) -> (Self, Option<&'a [usize]>) {
        match self {
            Self::Double { values, rows } => (Self::Double { values, rows: None }, rows),
            Self::Integer { values, rows } => (Self::Integer { values, rows: None }, rows),
            Self::Sparse { .. } => (self, None),
        }
    }

    pub fn entries(&self) -> usize {
        match self {
            Self::Sparse { values, .. } => values.len() + self.dim().0 + self.dim().1,
            _ => self.dim().0 * self.dim().1,
        }
    }

    /// The rows and values of variant `j`'s entries among `people`, if the storage is sparse.
    fn sparse_column(&self, j: usize, people: Range<usize>) -> Option<(&'a [i32], &'a [f64])> {
        let Self::Sparse { starts, rows, values, .. } = *self else { return None };
        let entries = starts[j] as usize..starts[j + 1] as usize;
        let (rows, values) = (&rows[entries.clone()], &values[entries]);
        let first_from = |person: usize| rows.partition_point(|&row| (row as usize) < person);
        let wanted = first_from(people.start)..first_from(people.end);
        Some((&rows[wanted.clone()], &values[wanted]))
    }

    /// Variant `j` for `people`: in place if possible, else through `scratch`.
    pub(super) fn column<'b>(&'b self, j: usize, people: Range<usize>, scratch: &'b mut Vec<f64>) -> &'b [f64] {
        let widen = |value: i32| if value == i32::MIN { f64::NAN } else { f64::from(value) };
        match self {
            Self::Double { values, rows: None } => return &contiguous(values, j)[people],
            Self::Double { values, rows: Some(rows) } => {
                scratch.clear();
                let column = contiguous(values, j);
                scratch.extend(rows[people].iter().map(|&i| column[i]));
            }
            Self::Integer { values, rows: None } => {
                scratch.resize(people.len(), 0.0);
                let column = &contiguous(values, j)[people];
                vectorized!(for (out, &value) in scratch.iter_mut().zip(column) {
                    *out = widen(value);
                });
            }
            Self::Integer { values, rows: Some(rows) } => {
                scratch.clear();
                let column = contiguous(values, j);
                scratch.extend(rows[people].iter().map(|&i| widen(column[i])));
            }
            Self::Sparse { .. } => {
                scratch.clear();
                scratch.resize(people.len(), 0.0);
                let (rows, values) = self.sparse_column(j, people.clone()).expect("sparse storage");
                rows.iter().zip(values).for_each(|(&i, &value)| scratch[i as usize - people.start] = value);
            }
        }
        scratch
    }

    /// `y` must sum to 0.
    pub(super) fn moments(&self, j: usize, y: &[f64], scratch: &mut Vec<f64>) -> Moments {
        let n = y.len();
        let squares_about = |x: &[f64], mean: f64| centred_dot(x, mean, x, mean);
        if let Some((rows, x)) = self.sparse_column(j, 0..n) {
            let mean = simd::sum(x) / n as f64;
            let squares = squares_about(x, mean) + (n - x.len()) as f64 * mean * mean;
            return Moments { mean, squares, products: gathered_dot(rows, x, y) };
        }
        if let (whole, Some(_)) = self.unlimited()
            && !simd::sum(whole.column(j, 0..whole.dim().0, scratch)).is_finite()
        {
            return Moments { mean: f64::NAN, squares: f64::NAN, products: f64::NAN };
        }
        let x = self.column(j, 0..n, scratch);
        let mean = simd::sum(x) / n as f64;
        Moments { mean, squares: squares_about(x, mean), products: centred_dot(x, mean, y, 0.0) }
    }

    /// (xⱼ − centre)'v, where v sums to `v_sum`.
    pub(super) fn dot(&self, j: usize, centre: f64, v: &[f64], v_sum: f64, scratch: &mut Vec<f64>) -> f64 {
        match self.sparse_column(j, 0..v.len()) {
            Some((rows, x)) => gathered_dot(rows, x, v) - centre * v_sum,
            None => centred_dot(self.column(j, 0..v.len(), scratch), centre, v, 0.0),
        }
    }

    /// Σ weight (xⱼ − centreⱼ) over the given (j, weight), for `people`.
    pub(super) fn combine(&self, terms: &[(usize, f64)], centres: &[f64], people: Range<usize>) -> Vec<f64> {
        let (mut sum, mut scratch, mut shift) = (vec![0.0; people.len()], Vec::new(), 0.0);
        for &(j, weight) in terms {
            let centre = centres[j];
            if let Some((rows, x)) = self.sparse_column(j, people.clone()) {
                rows.iter().zip(x).for_each(|(&i, x)| sum[i as usize - people.start] += weight * x);
                shift += weight * centre;
            } else {
                let x = self.column(j, people.clone(), &mut scratch);
                vectorized!(for (sum, x) in sum.iter_mut().zip(x) {
                    *sum += weight * (x - centre);
                });
            }
        }
        sum.iter_mut().for_each(|sum| *sum -= shift);
        sum
    }
}

fn contiguous<'b, T>(values: &'b ArrayView2<T>, j: usize) -> &'b [T] {
    values.column(j).to_slice().expect("a column-major matrix")
}

/// (x − centre)'(v − v_centre).
fn centred_dot(x: &[f64], centre: f64, v: &[f64], v_centre: f64) -> f64 {
    with_lanes!(|simd| centred_dot_in(simd, x, centre, v, v_centre))
}

#[inline(always)]
fn centred_dot_in<S: Simd>(simd: S, x: &[f64], centre: f64, v: &[f64], v_centre: f64) -> f64 {
    let (x_blocks, v_blocks) = (x.chunks_exact(4 * S::F64_LANES), v.chunks_exact(4 * S::F64_LANES));
    let rest = x_blocks.remainder().iter().zip(v_blocks.remainder());
    let rest: f64 = rest.map(|(x, v)| (x - centre) * (v - v_centre)).sum();
    let mut sums = [Lanes::zero(simd); 4];
    for (x, v) in x_blocks.zip(v_blocks) {
        for (k, sum) in sums.iter_mut().enumerate() {
            let (x, v) = (Lanes::load(simd, &x[k * S::F64_LANES..]), Lanes::load(simd, &v[k * S::F64_LANES..]));
            *sum = (x - centre).mul_add(v - v_centre, *sum);
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum() + rest
}

fn gathered_dot(rows: &[i32], x: &[f64], v: &[f64]) -> f64 {
    let mut sums = [0.0; 4];
    for (rows, x) in rows.chunks(4).zip(x.chunks(4)) {
        for ((sum, &i), x) in sums.iter_mut().zip(rows).zip(x) {
            *sum += x * v[i as usize];
        }
    }
    sums.iter().sum()
}
