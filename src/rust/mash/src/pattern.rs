//! Patterns of sharing, each classified once by the structure that makes it cheap.

use crate::Error;
use crate::eigen::Eigen;
use ndarray::ArrayView2;

/// Eigenvalues closer than this share of the largest are equal, or zero.
pub(crate) const RESOLUTION: f64 = 1e-13;
/// Asymmetry or negative eigenvalues up to this share of the largest entry are rounding.
const TOLERANCE: f64 = 1e-8;

/// A positive semi-definite matrix `U = FF'`.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub(crate) size: usize,
    /// `F`, column after column. The columns are orthogonal.
    pub(crate) factor: Vec<f64>,
    pub(crate) shape: Shape,
    pub(crate) largest_variance: f64,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Zero,
    /// Rank one, with the conditions where it is not zero.
    Line(Vec<usize>),
    Ridged(Ridged),
    General,
}

/// `U = diag(diagonal) + GG'`, with few columns in `G`.
#[derive(Clone, Debug)]
pub(crate) struct Ridged {
    pub diagonal: Vec<f64>,
    /// `G`, column after column.
    pub factor: Vec<f64>,
}

impl Ridged {
    pub fn is_uniform(&self) -> bool {
        self.diagonal.iter().all(|&d| d == self.diagonal[0])
    }
}

impl Pattern {
    /// Checks and classifies `matrix`; `name` is for the error.
    pub fn new(name: &str, matrix: ArrayView2<f64>) -> Result<Self, Error> {
        let size = matrix.nrows();
        Error::unless_sized(name, size > 0 && matrix.is_square())?;
        let largest = check_symmetric(name, matrix)?;
        let diagonal = matrix.diag().to_vec();
        let nonzero = |values: &[f64]| values.iter().filter(|&&v| v != 0.0).count();
        let is_diagonal = matrix.fold(0, |n, &v| n + usize::from(v != 0.0)) == nonzero(&diagonal);
        let mut eigen = if is_diagonal { Eigen::of_diagonal(&diagonal) } else { Eigen::new(matrix)? };
        let (top, least) = (eigen.values[0], eigen.values[size - 1]);
        if least < -TOLERANCE * largest {
            return Err(Error::Indefinite { name: name.to_owned(), eigenvalue: least });
        }
        for (row, _) in diagonal.iter().enumerate().filter(|&(_, &d)| d <= 0.0) {
            eigen.vectors.row_mut(row).fill(0.0);
        }
        let above = |level: f64| eigen.values.iter().take_while(|&&v| v - level > RESOLUTION * top).count();
        let rank = above(0.0);
        let factor = eigen.root(rank, 0.0);
        let shape = match rank {
            0 => Shape::Zero,
            1 => Shape::Line((0..size).filter(|&c| factor[c] != 0.0).collect()),
            _ if is_diagonal => {
                Shape::Ridged(Ridged { diagonal: diagonal.iter().map(|d| d.max(0.0)).collect(), factor: Vec::new() })
            }
            _ if rank == size && 2 * above(least) <= size => {
                let ridge = eigen.mean_from(above(least));
                Shape::Ridged(Ridged { diagonal: vec![ridge; size], factor: eigen.root(above(least), ridge) })
            }
            _ => Shape::General,
        };
        Ok(Self { size, factor, shape, largest_variance: largest })
    }

    pub(crate) fn rank(&self) -> usize {
        self.factor.len() / self.size
    }
}

/// Refuses a matrix that is not finite and symmetric, and returns its largest entry in size.
pub(crate) fn check_symmetric(name: &str, matrix: ArrayView2<f64>) -> Result<f64, Error> {
    let largest = matrix.fold(0.0_f64, |largest, v| if v.abs() > largest { v.abs() } else { largest });
    let close = |i: usize, j: usize| (matrix[(i, j)] - matrix[(j, i)]).abs() <= TOLERANCE * largest;
    if largest.is_finite() && (0..matrix.nrows()).all(|i| (0..=i).all(|j| close(i, j))) {
        Ok(largest)
    } else {
        Err(Error::Asymmetric { name: name.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array2, array};

    fn shape(matrix: Array2<f64>) -> Shape {
        Pattern::new("u", matrix.view()).unwrap().shape
    }

    #[test]
    fn default_patterns_are_recognised() {
        let ones = Array2::<f64>::ones((6, 6));
        assert!(matches!(shape(&ones * 0.0), Shape::Zero));
        assert!(matches!(shape(array![[0.0, 0.0], [0.0, 2.0]]), Shape::Line(support) if support == [1]));
        assert!(matches!(shape(ones.clone()), Shape::Line(support) if support.len() == 6));
        assert!(matches!(shape(Array2::eye(6)), Shape::Ridged(r) if r.factor.is_empty()));
        let het = &ones * 0.25 + Array2::<f64>::eye(6) * 0.75;
        assert!(matches!(shape(het), Shape::Ridged(r) if r.factor.len() == 6 && r.is_uniform()));
        let decay = Array2::from_shape_fn((6, 6), |(i, j)| 0.8_f64.powi(i.abs_diff(j) as i32));
        assert!(matches!(shape(decay), Shape::General));
    }

    #[test]
    fn bad_matrices_are_refused() {
        let refuse = |matrix: Array2<f64>| Pattern::new("u", matrix.view()).unwrap_err();
        assert!(matches!(refuse(array![[1.0, 2.0], [2.0, 1.0]]), Error::Indefinite { .. }));
        assert!(matches!(refuse(array![[1.0, 0.5], [0.0, 1.0]]), Error::Asymmetric { .. }));
        assert!(matches!(refuse(array![[f64::NAN, 0.0], [0.0, 1.0]]), Error::Asymmetric { .. }));
    }
}
