//! Matrix products.

use crate::views::{faer_mut, faer_ref};
use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::{matmul, triangular};
use faer::{Accum, Par};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};

/// Whether a product replaces its destination or is added to it, times a factor.
#[derive(Debug, Clone, Copy)]
pub enum Write {
    Replace,
    Add(f64),
}

impl Write {
    fn parts(self) -> (Accum, f64) {
        match self {
            Write::Replace => (Accum::Replace, 1.0),
            Write::Add(factor) => (Accum::Add, factor),
        }
    }
}

macro_rules! products {
    ($float:ty, $full:ident, $lower:ident) => {
        /// Writes a b to `out`.
        pub fn $full(out: ArrayViewMut2<$float>, write: Write, a: ArrayView2<$float>, b: ArrayView2<$float>) {
            let (accum, factor) = write.parts();
            matmul(faer_mut(out), accum, faer_ref(a), faer_ref(b), factor as $float, Par::Seq);
        }

        /// Writes only the lower triangle of a b to `out`, at half the cost.
        pub fn $lower(out: ArrayViewMut2<$float>, write: Write, a: ArrayView2<$float>, b: ArrayView2<$float>) {
            let (accum, factor) = write.parts();
            let (out, a, b) = (faer_mut(out), faer_ref(a), faer_ref(b));
            triangular::matmul(out, TriangularLower, accum, a, Rectangular, b, Rectangular, factor as $float, Par::Seq);
        }
    };
}

products!(f64, multiply_into, multiply_lower_into);
products!(f32, multiply_into_f32, multiply_lower_into_f32);

/// a b, column-major.
pub fn multiply(a: ArrayView2<f64>, b: ArrayView2<f64>) -> Array2<f64> {
    let mut out = Array2::zeros((a.nrows(), b.ncols()).f());
    multiply_into(out.view_mut(), Write::Replace, a, b);
    out
}

/// x'x, column-major and exactly symmetric.
pub fn gram(x: ArrayView2<f64>) -> Array2<f64> {
    let mut out = Array2::zeros((x.ncols(), x.ncols()).f());
    multiply_lower_into(out.view_mut(), Write::Replace, x.t(), x);
    mirror_lower(out.view_mut());
    out
}

/// Copies the lower triangle onto the upper, in tiles that stay in cache.
pub fn mirror_lower(mut a: ArrayViewMut2<f64>) {
    const TILE: usize = 32;
    let n = a.nrows();
    for left in (0..n).step_by(TILE) {
        for i in left..n {
            for j in left..i.min(left + TILE) {
                a[(j, i)] = a[(i, j)];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_match_plain_sums_in_any_layout() {
        let x = Array2::from_shape_fn((50, 37), |(i, j)| ((i * 7 + j * j) % 11) as f64);
        let plain = Array2::from_shape_fn((37, 37), |(i, j)| x.column(i).dot(&x.column(j)));
        assert_eq!(gram(x.view()), plain);
        let mut product = multiply(x.t(), x.view());
        assert_eq!(product, plain);
        multiply_into(product.view_mut(), Write::Add(-3.0), x.t(), x.view());
        assert_eq!(product, -2.0 * plain);
    }
}
