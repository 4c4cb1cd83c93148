//! The observed rows: checks, a copy in which every node is one run of memory, and sums over them.

use ndarray::{Array2, ArrayView2, Axis, s};
use numeric::{Progress, memory, parallel, simd, vectorized};

use crate::error::Error;
use crate::tree::Tree;

/// Columns whose running means are kept at a time.
const SLAB: usize = 128;
/// Rows copied by one task: a few cache lines of each column.
const BAND: usize = 32;

/// Refuses a matrix that is too small, or whose squares would overflow or vanish.
pub fn validate(x: ArrayView2<f64>) -> Result<(), Error> {
    if x.nrows() < 3 || x.ncols() == 0 {
        return Err(Error::TooSmall(x.nrows(), x.ncols()));
    }
    // Magnitudes are in the same order as their bits, with NaN last.
    let larger = |most: u64, value: &f64| most.max(value.abs().to_bits());
    let largest = f64::from_bits(match x.as_slice_memory_order() {
        Some(values) => vectorized!(values.iter().fold(0, larger)),
        None => x.fold(0, larger),
    });
    if largest == 0.0 || (1e-100..1e100).contains(&largest) { Ok(()) } else { Err(Error::Magnitude(largest)) }
}

pub fn first_constant(x: ArrayView2<f64>) -> Option<usize> {
    x.rows().into_iter().position(|row| row.iter().all(|&value| value == row[0]))
}

/// The rows of `x` in the order given, row-major.
pub fn arrange(x: ArrayView2<f64>, order: impl Iterator<Item = usize>) -> Result<Array2<f64>, Error> {
    let mut values = memory::zeros(x.len(), "a copy of `x`")?;
    let mut targets: Vec<(usize, &mut [f64])> = order.zip(values.chunks_mut(x.ncols())).collect();
    targets.sort_unstable_by_key(|&(row, _)| row);
    parallel::map(targets.chunks_mut(BAND), |band| {
        for columns in parallel::blocks(x.ncols(), SLAB) {
            let slab = x.slice(s![.., columns.clone()]);
            for (row, target) in band.iter_mut() {
                ndarray::aview_mut1(&mut target[columns.clone()]).assign(&slab.row(*row));
            }
        }
    });
    Ok(Array2::from_shape_vec(x.dim(), values).expect("one value for each entry"))
}

/// The entries of consecutive rows of a matrix from [`arrange`].
pub fn entries(rows: ArrayView2<'_, f64>) -> &[f64] {
    rows.to_slice().expect("the rows are row-major")
}

/// The mean of a constant column is exactly its value.
pub fn column_means(rows: ArrayView2<f64>) -> Vec<f64> {
    let (first, others) = entries(rows).split_at(rows.ncols());
    let mut sums = vec![0.0; first.len()];
    vectorized! {
        for row in others.chunks_exact(first.len()) {
            for ((sum, value), base) in sums.iter_mut().zip(row).zip(first) {
                *sum += value - base;
            }
        }
    }
    sums.iter().zip(first).map(|(sum, base)| base + sum / rows.nrows() as f64).collect()
}

/// Each node's 2-means cluster index; NaN where its rows are identical. `rows` are in the tree's order.
pub fn cluster_indices(rows: ArrayView2<f64>, tree: &Tree, progress: &Progress) -> Result<Vec<f64>, Error> {
    let nodes = tree.nodes();
    let mut between = vec![0.0; nodes.len()];
    let slabs: Vec<_> = rows.axis_chunks_iter(Axis(1), SLAB).collect();
    for group in slabs.chunks(64) {
        progress.check()?;
        for gaps in parallel::map(group, |&slab| squared_gaps(slab, tree)) {
            simd::axpy(1.0, &gaps, &mut between);
        }
    }
    let mut within = vec![0.0; nodes.len()];
    let mut indices = vec![0.0; nodes.len()];
    for (k, node) in nodes.iter().enumerate().rev() {
        let total = within[k] + between[k] * node.sizes[0] as f64 * node.sizes[1] as f64 / node.size() as f64;
        indices[k] = within[k] / total;
        if let Some(parent) = node.parent {
            within[parent] += total;
        }
    }
    Ok(indices)
}

/// The squared distance between the means of each node's children, over some columns.
fn squared_gaps(slab: ArrayView2<f64>, tree: &Tree) -> Vec<f64> {
    let width = slab.ncols();
    // A node's mean replaces its first row.
    let mut means = Vec::with_capacity(slab.len());
    slab.rows().into_iter().for_each(|row| means.extend_from_slice(row.to_slice().expect("the rows are row-major")));
    let mut gaps = vec![0.0; tree.nodes().len()];
    vectorized! {
        for (gap, node) in gaps.iter_mut().zip(tree.nodes()).rev() {
            let (left, right) = means[node.start * width..].split_at_mut(node.sizes[0] * width);
            let (left, right) = (&mut left[..width], &right[..width]);
            *gap = simd::sum_by([left, right], |[a, b]| (a - b) * (a - b));
            let share = node.sizes[1] as f64 / node.size() as f64;
            for (a, b) in left.iter_mut().zip(right) {
                *a += (b - *a) * share;
            }
        }
    }
    gaps
}
