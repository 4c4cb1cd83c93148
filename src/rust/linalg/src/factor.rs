//! Factorisations. Those of symmetric matrices read the lower triangle; results are column-major.

use crate::views::{faer_mut, faer_ref, to_array};
use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Par, Side};
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

/// A = L L' for a positive definite A.
pub struct Cholesky(Llt<f64>);

impl Cholesky {
    /// `None` if `a` is not positive definite.
    pub fn new(a: ArrayView2<f64>) -> Option<Self> {
        faer_ref(a).llt(Side::Lower).ok().map(Self)
    }

    pub fn lower(&self) -> Array2<f64> {
        to_array(self.0.L())
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * self.0.L().diagonal().column_vector().iter().map(|d| d.ln()).sum::<f64>()
    }

    /// b = A⁻¹ b.
    pub fn solve_in_place(&self, b: ArrayViewMut2<f64>) {
        self.0.solve_in_place(faer_mut(b));
    }

    /// b = L⁻¹ b.
    pub fn whiten_in_place(&self, b: ArrayViewMut2<f64>) {
        solve_lower_triangular_in_place(self.0.L(), faer_mut(b), Par::Seq);
    }

    pub fn inverse(&self) -> Array2<f64> {
        to_array(self.0.inverse().as_ref())
    }
}

/// The eigenvalues of a symmetric matrix, largest first. `None` if they do not converge.
pub fn eigenvalues(a: ArrayView2<f64>) -> Option<Vec<f64>> {
    let mut values = faer_ref(a).self_adjoint_eigenvalues(Side::Lower).ok()?;
    values.reverse();
    Some(values)
}

/// As [`eigenvalues`], with the eigenvectors as columns.
pub fn eigen(a: ArrayView2<f64>) -> Option<(Vec<f64>, Array2<f64>)> {
    let eigen = faer_ref(a).self_adjoint_eigen(Side::Lower).ok()?;
    let values = eigen.S().column_vector().iter().rev().copied().collect();
    Some((values, to_array(eigen.U().reverse_cols())))
}

/// The thin decomposition u diag(d) v', largest first, as (u, d, v). `None` if it does not converge.
pub fn svd(a: ArrayView2<f64>) -> Option<(Array2<f64>, Vec<f64>, Array2<f64>)> {
    let svd = faer_ref(a).thin_svd().ok()?;
    let values = svd.S().column_vector().iter().copied().collect();
    Some((to_array(svd.U()), values, to_array(svd.V())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{gram, multiply};
    use ndarray::Array1;

    fn assert_close(a: &Array2<f64>, b: &Array2<f64>) {
        assert!((a - b).iter().all(|gap| gap.abs() < 1e-8));
    }

    #[test]
    fn factors_multiply_back() {
        let x = Array2::from_shape_fn((30, 9), |(i, j)| ((i * i + 3) as f64 * (j + 1) as f64).sin());
        let a = gram(x.view());

        let (u, d, v) = svd(x.view()).unwrap();
        assert_close(&multiply((u * Array1::from(d)).view(), v.t()), &x);

        let (values, vectors) = eigen(a.view()).unwrap();
        assert!(values.is_sorted_by(|a, b| a >= b));
        assert_close(&multiply((&vectors * &Array1::from(values)).view(), vectors.t()), &a);

        let cholesky = Cholesky::new(a.view()).unwrap();
        assert_close(&gram(cholesky.lower().t()), &a);
        assert_close(&multiply(cholesky.inverse().view(), a.view()), &Array2::eye(9));
        let log_product: f64 = eigenvalues(a.view()).unwrap().iter().map(|v| v.ln()).sum();
        assert!((cholesky.log_determinant() - log_product).abs() < 1e-9);
        assert!(Cholesky::new((-a).view()).is_none());
    }
}
