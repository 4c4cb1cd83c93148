//! Which entries are observed.

use crate::tiles::{self, CONTIGUOUS, Tile, column};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};
use numeric::lanes::{Lanes, Simd};
use numeric::{Halt, Progress, vectorized, with_lanes};
use std::ops::Range;

/// The flags in a word, and in each of the groups that it is read in.
const WORD: usize = u32::BITS as usize;
const GROUP: usize = 4;
/// A product's tiles: long enough to repay the sums of each group, and short enough to stay in the second cache.
const TILE_SIDE: usize = 32 * WORD;

/// The bits of each byte, as numbers in a cache line.
#[repr(align(64))]
struct Ones([[f64; 8]; 256]);

static ONES: Ones = {
    let (mut ones, mut at) = ([[0.0; 8]; 256], 0);
    while at < 8 * 256 {
        ones[at / 8][at % 8] = ((at / 8) >> (at % 8) & 1) as f64;
        at += 1;
    }
    Ones(ones)
};

#[derive(Debug)]
pub struct Mask {
    /// Column-major.
    observed: Vec<bool>,
    /// For each dimension: its indices' flags at the first [`WORD`] of the other's, then at the next, and so on.
    words: [Vec<u32>; 2],
    size: [usize; 2],
}

impl Mask {
    /// Of column-major `data`, with NaN where missing.
    pub fn new(data: &[f64], size: [usize; 2]) -> Self {
        let observed: Vec<bool> = vectorized!(data.iter().map(|value| !value.is_nan()).collect());
        let mut words = [0, 1].map(|dim| vec![0; size[dim] * size[1 - dim].div_ceil(WORD)]);
        vectorized!(for (j, column) in observed.chunks(size[0]).enumerate() {
            let across = words[0][j / WORD * size[0]..].iter_mut().zip(column);
            across.for_each(|(word, &flag)| *word |= u32::from(flag) << (j % WORD));
            for (word, flags) in words[1][j..].iter_mut().step_by(size[1]).zip(column.chunks(WORD)) {
                *word = flags.iter().enumerate().fold(0, |word, (bit, &flag)| word | u32::from(flag) << bit);
            }
        });
        Self { observed, words, size }
    }

    pub fn flags(&self) -> &[bool] {
        &self.observed
    }

    /// Sets the missing entries of a tile to zero.
    pub fn apply(&self, mut part: ArrayViewMut2<f64>, tile: &Tile) {
        vectorized!(for (values, j) in part.columns_mut().into_iter().zip(tile[1].clone()) {
            let values = values.into_slice().expect(CONTIGUOUS).iter_mut();
            let pairs = values.zip(&self.observed[j * self.size[0]..][tile[0].clone()]);
            pairs.for_each(|(value, &observed)| *value = if observed { *value } else { 0.0 });
        });
    }

    /// As [`tiles::product`], for the matrix of ones and zeros.
    pub fn product(&self, dim: usize, other: ArrayView2<f64>, progress: &Progress) -> Result<Array2<f64>, Halt> {
        let count = other.ncols();
        tiles::reduce_over(self.size, [TILE_SIDE; 2], dim, count, progress, |_, tile| {
            let mut out = Array2::zeros((tile[dim].len(), count).f());
            if count == 1 {
                with_lanes!(|simd| self.times_vector(simd, tile, dim, column(other, 0), tiles::flat_mut(&mut out)));
                return out;
            }
            with_lanes!(|simd| for some in numeric::parallel::blocks(count, 3 * Lanes::width(simd)) {
                match some.len().div_ceil(Lanes::width(simd)) {
                    1 => self.sums::<_, 1>(simd, tile, dim, other, some, &mut out),
                    2 => self.sums::<_, 2>(simd, tile, dim, other, some, &mut out),
                    _ => self.sums::<_, 3>(simd, tile, dim, other, some, &mut out),
                }
            });
            out
        })
    }

    /// A tile's product with one vector, for a word of its indices at a time.
    #[inline(always)]
    fn times_vector<S: Simd>(&self, simd: S, tile: &Tile, dim: usize, vector: &[f64], out: &mut [f64]) {
        let (width, across) = (Lanes::<S>::WIDTH, tile[1 - dim].clone());
        for (first, out) in tile[dim].clone().step_by(WORD).zip(out.chunks_mut(WORD)) {
            let mut sums = [Lanes::zero(simd); WORD];
            let words = &self.words[1 - dim][first / WORD * self.size[1 - dim]..][across.clone()];
            for (&word, &value) in words.iter().zip(&vector[across.clone()]) {
                for (register, sum) in sums[..WORD / width].iter_mut().enumerate() {
                    let ones = &ONES.0[(word as usize >> (width * register)) % (1 << width)];
                    *sum = Lanes::load(simd, ones).mul_add(value, *sum);
                }
            }
            out.iter_mut().zip(sums.iter().flat_map(Lanes::as_slice)).for_each(|(out, sum)| *out = *sum);
        }
    }

    /// `some` columns of a tile's product, by the method of Four Russians: a group of rows of `other` has few subsets,
    /// whose sums are made once and then looked up.
    #[inline(always)]
    fn sums<S: Simd, const REGISTERS: usize>(
        &self,
        simd: S,
        tile: &Tile,
        dim: usize,
        other: ArrayView2<f64>,
        some: Range<usize>,
        out: &mut Array2<f64>,
    ) {
        let (zero, width) = ([Lanes::zero(simd); REGISTERS], Lanes::<S>::WIDTH);
        let (mut totals, mut subsets) = (vec![zero; tile[dim].len()], [[zero; 1 << GROUP]; WORD / GROUP]);
        let columns = Vec::from_iter(some.clone().map(|k| column(other, k)));
        for first in tile[1 - dim].clone().step_by(WORD) {
            let mut rows = [zero; WORD];
            for (k, values) in columns.iter().enumerate() {
                for (row, &value) in rows.iter_mut().zip(&values[first..]) {
                    row[k / width].as_mut_slice()[k % width] = value;
                }
            }
            for (subsets, rows) in subsets.iter_mut().zip(rows.as_chunks::<GROUP>().0) {
                for (bit, &row) in rows.iter().enumerate() {
                    for subset in 0..1 << bit {
                        subsets[subset + (1 << bit)] = add(subsets[subset], row);
                    }
                }
            }
            let words = &self.words[dim][first / WORD * self.size[dim]..][tile[dim].clone()];
            for (total, &word) in totals.iter_mut().zip(words) {
                let mut sum = *total;
                for (group, subsets) in subsets.iter().enumerate() {
                    sum = add(sum, subsets[(word as usize >> (GROUP * group)) % (1 << GROUP)]);
                }
                *total = sum;
            }
        }
        for (k, column) in some.enumerate() {
            let out = out.column_mut(column).into_slice().expect(CONTIGUOUS);
            out.iter_mut().zip(&totals).for_each(|(out, total)| *out = total[k / width].as_slice()[k % width]);
        }
    }
}

#[inline(always)]
fn add<S: Simd, const REGISTERS: usize>(
    mut sum: [Lanes<S>; REGISTERS],
    term: [Lanes<S>; REGISTERS],
) -> [Lanes<S>; REGISTERS] {
    for r in 0..REGISTERS {
        sum[r] += term[r];
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tiles::facing;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(40))]

        #[test]
        fn its_product_is_that_of_ones_and_zeros(
            (long, short) in (1..2 * TILE_SIDE, 1..70usize),
            (tall, dim, count) in (any::<bool>(), 0..2usize, prop_oneof![Just(1), 2..40usize]),
        ) {
            let size = if tall { [long, short] } else { [short, long] };
            let ones = Array2::from_shape_fn(size.f(), |(i, j)| f64::from((i * i + 5 * j + i * j) % 7 > 1));
            let mask = Mask::new(&Vec::from_iter(tiles::flat(&ones).iter().map(|&one| if one > 0.0 { one } else { f64::NAN })), size);
            let other = Array2::from_shape_fn((size[1 - dim], count).f(), |(i, k)| ((3 * i + k * k) % 13) as f64);
            let plain = numeric::linalg::multiply(facing(ones.view(), dim), other.view());
            prop_assert_eq!(mask.product(dim, other.view(), &Progress::default()).unwrap(), plain);
        }
    }
}
