//! A tile of the data times a few vectors. A general product first copies the tile into panels, which so little
//! arithmetic does not repay.

use crate::tiles::{CONTIGUOUS, column};
use ndarray::{Array2, ArrayView2, ShapeBuilder, s};
use numeric::lanes::{Lanes, Simd};
use numeric::linalg::{self, Write};
use numeric::simd::prefetch_address;
use numeric::with_lanes;
use std::array::from_fn;

/// Beyond so many vectors, the copy pays for itself.
const MOST_VECTORS: usize = 16;
/// The kernels take rows in multiples of this: two of the widest registers.
pub const ROW_STEP: usize = 16;
/// Shorter columns would spend their time on what is left over.
const LEAST_ROWS: usize = 8 * ROW_STEP;
/// The numbers in a cache line.
const LINE: usize = 8;

pub fn suits(rows: usize, vectors: usize) -> bool {
    rows >= LEAST_ROWS && (1..=MOST_VECTORS).contains(&vectors)
}

/// `values other` for dimension 0, and `values' other` for dimension 1. The columns of both are contiguous.
pub fn product(values: ArrayView2<f64>, dim: usize, other: ArrayView2<f64>) -> Array2<f64> {
    let rows = values.nrows() / ROW_STEP * ROW_STEP;
    let rest = values.slice(s![rows.., ..]);
    let columns =
        Vec::from_iter(values.columns().into_iter().map(|column| &column.to_slice().expect(CONTIGUOUS)[..rows]));
    let mut out = Array2::zeros((values.shape()[dim], other.ncols()).f());
    if dim == 0 {
        with_lanes!(|simd| match has_many_registers(simd) {
            true => combinations::<_, 8>(simd, &columns, other, &mut out),
            false => combinations::<_, 5>(simd, &columns, other, &mut out),
        });
        linalg::multiply_into(out.slice_mut(s![rows.., ..]), Write::Replace, rest, other);
    } else {
        with_lanes!(|simd| match has_many_registers(simd) {
            true => dots::<_, 4>(simd, &columns, other, 5, &mut out),
            false => dots::<_, 3>(simd, &columns, other, 4, &mut out),
        });
        linalg::multiply_into(out.view_mut(), Write::Add(1.0), rest.t(), other.slice(s![rows.., ..]));
    }
    out
}

#[inline(always)]
fn has_many_registers<S: Simd>(_: S) -> bool {
    S::REGISTER_COUNT >= 32
}

/// The last of `columns` stands in for any that are lacking.
#[inline(always)]
fn padded<'a, const COUNT: usize>(columns: &[&'a [f64]], rows: usize) -> [&'a [f64]; COUNT] {
    from_fn(|c| &columns[c.min(columns.len() - 1)][..rows])
}

/// The bytes from an entry to that of `count` columns later. The processor would start on each column too late.
#[inline(always)]
fn distance_ahead(columns: &[&[f64]], count: usize) -> usize {
    columns.get(count).map_or(0, |later| later.as_ptr().addr() - columns[0].as_ptr().addr())
}

/// Streams `COUNT` columns at a time, and adds them to each sum with its `weights`.
#[inline(always)]
fn combinations<S: Simd, const COUNT: usize>(
    simd: S,
    columns: &[&[f64]],
    weights: ArrayView2<f64>,
    out: &mut Array2<f64>,
) {
    let (width, rows, vectors) = (Lanes::<S>::WIDTH, columns[0].len(), weights.ncols());
    let mut sums = vec![[Lanes::zero(simd); 2]; rows / (2 * width) * vectors];
    let mut own = vec![[0.0; COUNT]; vectors];
    for (group, some) in columns.chunks(COUNT).enumerate() {
        for (k, own) in own.iter_mut().enumerate() {
            let weights = &column(weights, k)[group * COUNT..];
            *own = weights.first_chunk().copied().unwrap_or_else(|| from_fn(|c| *weights.get(c).unwrap_or(&0.0)));
        }
        let (ahead, columns) = (distance_ahead(columns, COUNT), padded::<COUNT>(some, rows));
        for (step, sums) in sums.chunks_exact_mut(vectors).enumerate() {
            let mut values = [[Lanes::zero(simd); 2]; COUNT];
            for (values, column) in values.iter_mut().zip(columns) {
                let part = &column[2 * width * step..][..2 * width];
                *values = [Lanes::load(simd, part), Lanes::load(simd, &part[width..])];
                if vectors > 1 {
                    part.chunks(LINE).for_each(|line| prefetch_address(line.as_ptr().addr() + ahead));
                }
            }
            for (sum, own) in sums.iter_mut().zip(&own) {
                let [mut upper, mut lower] = *sum;
                for c in 0..COUNT {
                    (upper, lower) = (values[c][0].mul_add(own[c], upper), values[c][1].mul_add(own[c], lower));
                }
                *sum = [upper, lower];
            }
        }
    }
    for (k, out) in out.columns_mut().into_iter().enumerate() {
        let parts = out.into_slice().expect(CONTIGUOUS).chunks_exact_mut(width);
        let sums = sums[k..].iter().step_by(vectors).flatten();
        sums.zip(parts).for_each(|(sum, part)| part.copy_from_slice(sum.as_slice()));
    }
}

/// Takes `COUNT` columns with up to `most` vectors at a time, whose sums then fill the registers.
#[inline(always)]
fn dots<S: Simd, const COUNT: usize>(
    simd: S,
    columns: &[&[f64]],
    vectors: ArrayView2<f64>,
    most: usize,
    out: &mut Array2<f64>,
) {
    let count = vectors.ncols();
    for some in numeric::parallel::blocks(count, count.div_ceil(count.div_ceil(most))) {
        match some.len() {
            1 => some_dots::<S, COUNT, 1>(simd, columns, vectors, some.start, out),
            2 => some_dots::<S, COUNT, 2>(simd, columns, vectors, some.start, out),
            3 => some_dots::<S, COUNT, 3>(simd, columns, vectors, some.start, out),
            4 => some_dots::<S, COUNT, 4>(simd, columns, vectors, some.start, out),
            _ => some_dots::<S, COUNT, 5>(simd, columns, vectors, some.start, out),
        }
    }
}

#[inline(always)]
fn some_dots<S: Simd, const COUNT: usize, const VECTORS: usize>(
    simd: S,
    columns: &[&[f64]],
    vectors: ArrayView2<f64>,
    first: usize,
    out: &mut Array2<f64>,
) {
    let (width, rows) = (Lanes::<S>::WIDTH, columns[0].len());
    let mut panel = vec![[Lanes::zero(simd); VECTORS]; rows / width];
    for k in 0..VECTORS {
        let parts = column(vectors, first + k).chunks_exact(width);
        panel.iter_mut().zip(parts).for_each(|(lanes, part)| lanes[k] = Lanes::load(simd, part));
    }
    for (group, some) in columns.chunks(COUNT).enumerate() {
        let ahead = distance_ahead(columns, COUNT);
        let (columns, mut sums) = (padded::<COUNT>(some, rows), [[Lanes::zero(simd); VECTORS]; COUNT]);
        for (step, lanes) in panel.iter().enumerate() {
            for c in 0..COUNT {
                let part = &columns[c][width * step..][..width];
                let values = Lanes::load(simd, part);
                if VECTORS > 1 {
                    prefetch_address(part.as_ptr().addr() + ahead);
                }
                for k in 0..VECTORS {
                    sums[c][k] = values.mul_add(lanes[k], sums[c][k]);
                }
            }
        }
        let mut totals = [[0.0; VECTORS]; COUNT];
        for c in 0..COUNT {
            for k in 0..VECTORS {
                totals[c][k] = sums[c][k].sum();
            }
        }
        for (c, totals) in totals.iter().enumerate().take(some.len()) {
            (0..VECTORS).for_each(|k| out[(group * COUNT + c, first + k)] = totals[k]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tiles::facing;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(60))]

        #[test]
        fn it_is_the_general_product(rows in ROW_STEP..100, columns in 1..30usize, vectors in 1..13usize, dim in 0..2usize) {
            let whole = |shape: (usize, usize)| Array2::from_shape_fn(shape.f(), |(i, j)| ((7 * i + j * j) % 11) as f64);
            let (larger, other) = (whole((rows + 3, columns)), whole(([columns, rows][dim], vectors)));
            let values = larger.slice(s![3.., ..]);
            prop_assert_eq!(product(values, dim, other.view()), linalg::multiply(facing(values, dim), other.view()));
        }
    }
}
