//! Data and plain formulas for the tests.

use ndarray::{Array2, ArrayView2, Axis};
use numeric::random;
use rand_distr::{Distribution, StandardNormal};

use crate::options::Linkage;

pub const LINKAGES: [Linkage; 8] = [
    Linkage::WardD2,
    Linkage::WardD,
    Linkage::Single,
    Linkage::Complete,
    Linkage::Average,
    Linkage::McQuitty,
    Linkage::Median,
    Linkage::Centroid,
];

pub fn gaussian(n: usize, p: usize, seed: u64) -> Array2<f64> {
    let mut rng = random::stream(seed, &[]);
    Array2::from_shape_simple_fn((n, p), || StandardNormal.sample(&mut rng))
}

pub fn close(a: f64, b: f64, tolerance: f64) -> bool {
    (a - b).abs() <= tolerance * a.abs().max(b.abs()).max(1.0)
}

pub fn sum_of_squares(x: ArrayView2<f64>, rows: &[usize]) -> f64 {
    x.select(Axis(0), rows).var_axis(Axis(0), 0.0).sum() * rows.len() as f64
}

pub fn cluster_index(x: ArrayView2<f64>, [a, b]: [&[usize]; 2]) -> f64 {
    (sum_of_squares(x, a) + sum_of_squares(x, b)) / sum_of_squares(x, &[a, b].concat())
}
