//! Passes over a data-sized matrix, in tiles whose shape does not depend on the number of threads.

use crate::thin;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder, s};
use numeric::linalg::{self, Write};
use numeric::{Halt, Progress, parallel, simd};
use std::ops::Range;

/// A tile stays in the second-level cache through its steps.
const TILE_ENTRIES: usize = 80_000;
/// A column of a tile, and the vector that it meets, stay in the first-level cache.
const TILE_ROWS: usize = 2048;
/// A tile has this many columns for each column of its partial sums, which so stay small beside the data.
const LEAST_COLUMNS: usize = 8;
/// The tiles of a thin product, which needs no room of a tile's size: their rows' sums or vectors fit the first cache.
const THIN_TILE: [usize; 2] = [512, 256];

pub const CONTIGUOUS: &str = "columns are contiguous";

/// Rows and columns.
pub type Tile = [Range<usize>; 2];

/// The entries of a contiguous matrix, as they lie in memory.
pub fn flat(matrix: &Array2<f64>) -> &[f64] {
    matrix.as_slice_memory_order().expect("an owned matrix is contiguous")
}

pub fn flat_mut(matrix: &mut Array2<f64>) -> &mut [f64] {
    matrix.as_slice_memory_order_mut().expect("an owned matrix is contiguous")
}

pub fn as_column(values: &[f64]) -> ArrayView2<'_, f64> {
    ArrayView2::from_shape((values.len(), 1).f(), values).expect("a vector is one column")
}

#[inline(always)]
pub fn column(matrix: ArrayView2<'_, f64>, j: usize) -> &[f64] {
    matrix.index_axis_move(ndarray::Axis(1), j).to_slice().expect(CONTIGUOUS)
}

pub fn cut<'a>(matrix: ArrayView2<'a, f64>, tile: &Tile) -> ArrayView2<'a, f64> {
    matrix.slice_move(s![tile[0].clone(), tile[1].clone()])
}

/// `matrix` with dimension `dim` as its rows.
pub fn facing(matrix: ArrayView2<'_, f64>, dim: usize) -> ArrayView2<'_, f64> {
    if dim == 0 { matrix } else { matrix.reversed_axes() }
}

/// `out += sign · L F'` on a tile.
pub fn add_outer(out: ArrayViewMut2<f64>, sign: f64, sides: &[Array2<f64>; 2], tile: &Tile) {
    if sides[0].ncols() > 0 {
        let [rows, columns] = [0, 1].map(|dim| sides[dim].slice(s![tile[dim].clone(), ..]));
        linalg::multiply_into(out, Write::Add(sign), rows, columns.t());
    }
}

/// `step(out, other)` for each pair of entries of two column-major matrices of one shape.
#[inline(always)]
pub fn combine(mut out: ArrayViewMut2<f64>, other: ArrayView2<f64>, step: impl Fn(&mut f64, f64)) {
    numeric::vectorized!(for (out, other) in out.columns_mut().into_iter().zip(other.columns()) {
        let pair = out.into_slice().zip(other.to_slice()).expect(CONTIGUOUS);
        pair.0.iter_mut().zip(pair.1).for_each(|(out, &other)| step(out, other));
    });
}

/// Adds up `task(scratch, tile)`, which has a row for each of the tile's indices along `dim` and `width` columns.
pub fn reduce(
    size: [usize; 2],
    dim: usize,
    width: usize,
    progress: &Progress,
    task: impl Fn(&mut Vec<f64>, &Tile) -> Array2<f64> + Sync,
) -> Result<Array2<f64>, Halt> {
    let rows = even(size[0], TILE_ROWS);
    let columns = even(size[1], (TILE_ENTRIES / rows).max(if dim == 0 { LEAST_COLUMNS * width } else { 1 }));
    reduce_over(size, [rows, columns], dim, width, progress, task)
}

/// The length of the fewest equal parts of `len` that are no longer than `most`.
fn even(len: usize, most: usize) -> usize {
    len.div_ceil(len.div_ceil(most))
}

/// As [`reduce`], with tiles of so many `rows` and `columns`.
pub fn reduce_over(
    size: [usize; 2],
    [rows, columns]: [usize; 2],
    dim: usize,
    width: usize,
    progress: &Progress,
    task: impl Fn(&mut Vec<f64>, &Tile) -> Array2<f64> + Sync,
) -> Result<Array2<f64>, Halt> {
    if rows >= size[0] && columns >= size[1] {
        return Ok(task(&mut Vec::new(), &size.map(|len| 0..len)));
    }
    let tiles = parallel::blocks(size[1], columns)
        .flat_map(|columns| parallel::blocks(size[0], rows).map(move |rows| [rows, columns.clone()]));
    let parts = parallel::try_map_with(tiles.clone(), Vec::new, |scratch, tile| {
        progress.check().map(|()| task(scratch, &tile))
    })?;
    let mut total = Array2::zeros((size[dim], width).f());
    for (tile, part) in tiles.zip(parts) {
        combine(total.slice_mut(s![tile[dim].clone(), ..]), part.view(), |total, part| *total += part);
    }
    Ok(total)
}

/// A column-major matrix in `scratch`, of the tile's shape and with any contents.
pub fn room<'a>(scratch: &'a mut Vec<f64>, tile: &Tile) -> ArrayViewMut2<'a, f64> {
    scratch.resize(tile[0].len() * tile[1].len(), 0.0);
    ArrayViewMut2::from_shape((tile[0].len(), tile[1].len()).f(), scratch).expect("the scratch was sized to fit")
}

/// A tile's share of [`product`].
pub fn tile_product(values: ArrayView2<f64>, tile: &Tile, dim: usize, other: ArrayView2<f64>) -> Array2<f64> {
    let other = other.slice(s![tile[1 - dim].clone(), ..]);
    if thin::suits(values.nrows(), other.ncols()) {
        return thin::product(values, dim, other);
    }
    linalg::multiply(facing(values, dim), other)
}

/// `matrix other` for dimension 0, and `matrix' other` for dimension 1.
pub fn product(
    matrix: ArrayView2<f64>,
    dim: usize,
    other: ArrayView2<f64>,
    progress: &Progress,
) -> Result<Array2<f64>, Halt> {
    let size = [matrix.nrows(), matrix.ncols()];
    let task = |_: &mut _, tile: &Tile| tile_product(cut(matrix, tile), tile, dim, other);
    if matrix.len() <= TILE_ENTRIES || !thin::suits(size[0], other.ncols()) {
        return reduce(size, dim, other.ncols(), progress, task);
    }
    let shape = [even(size[0], THIN_TILE[0]).next_multiple_of(thin::ROW_STEP), even(size[1], THIN_TILE[1])];
    reduce_over(size, shape, dim, other.ncols(), progress, task)
}

/// `task(tile, its entries)` for blocks of whole columns.
pub fn fill(
    matrix: &mut Array2<f64>,
    progress: &Progress,
    task: impl Fn(&Tile, ArrayViewMut2<f64>) + Sync,
) -> Result<(), Halt> {
    let (rows, width) = matrix.dim();
    let step = (TILE_ENTRIES / rows).max(LEAST_COLUMNS);
    let blocks = parallel::blocks(width, step).zip(matrix.axis_chunks_iter_mut(ndarray::Axis(1), step));
    parallel::try_map(blocks, |(columns, part)| progress.check().map(|()| task(&[0..rows, columns], part))).map(drop)
}

pub fn norm(values: &[f64]) -> f64 {
    simd::dot(values, values).sqrt()
}
