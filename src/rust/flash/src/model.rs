//! The data, and what is known and estimated about their errors.

use crate::Error;
use crate::factor::columns;
use ndarray::{Array2, ArrayView2};
use numeric::linalg::Cholesky;
use numeric::{memory, simd};
use std::sync::Arc;

/// Known standard errors. Their squares add to the estimated variances.
#[derive(Debug, Clone, Copy, Default)]
pub enum Known<'a> {
    #[default]
    None,
    Constant(f64),
    /// One for each row (0) or column (1).
    Along(usize, &'a [f64]),
    /// Column-major.
    Entries(&'a [f64]),
}

/// Which variances are estimated.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Estimate {
    None,
    #[default]
    Constant,
    Along(usize),
    /// A row's variance times a column's. Known standard errors are not used.
    Kronecker,
}

/// The errors' covariance along one dimension.
pub(crate) struct Correlation {
    pub dim: usize,
    pub precision: Array2<f64>,
    pub diagonal: Vec<f64>,
    pub log_determinant: f64,
    pub mean_variance: f64,
}

pub struct Model<'a> {
    /// Column-major, with NaN where missing.
    pub(crate) data: &'a [f64],
    pub(crate) size: [usize; 2],
    pub(crate) known: Known<'a>,
    pub(crate) estimate: Estimate,
    pub(crate) correlation: Option<Correlation>,
    /// One where observed and zero elsewhere, unless the data are complete.
    pub(crate) mask: Option<Arc<Array2<f64>>>,
    /// The observed entries in each row and column.
    pub(crate) counts: [Vec<f64>; 2],
    pub(crate) observed: f64,
    /// No estimated variance is below this, at which rounding takes over.
    pub(crate) least_variance: f64,
}

impl<'a> Model<'a> {
    /// `data` is column-major, with NaN where missing. `covariance` is that of the errors along a dimension.
    pub fn new(
        data: &'a [f64],
        size: [usize; 2],
        known: Known<'a>,
        estimate: Estimate,
        covariance: Option<(usize, ArrayView2<f64>)>,
    ) -> Result<Self, Error> {
        let [rows, width] = size;
        memory::require(24.0 * data.len() as f64, "the residuals")?;
        let mut squares = simd::dot(data, data);
        let mut counts = [vec![width as f64; rows], vec![rows as f64; width]];
        let mut mask = None;
        if !squares.is_finite() {
            if let Some(at) = data.iter().position(|value| value.is_infinite()) {
                return Err(Error::Infinite { row: at % rows + 1, column: at / rows + 1 });
            }
            squares = simd::sum_by([data], |[y]| if y.is_nan() { 0.0 } else { y * y });
            let seen = columns(rows, width, |j, out| {
                out.iter_mut().zip(&data[j * rows..]).for_each(|(seen, y)| *seen = f64::from(!y.is_nan()));
            });
            counts = [1, 0].map(|axis| seen.sum_axis(ndarray::Axis(axis)).to_vec());
            mask = Some(Arc::new(seen));
        }
        let has_signal = |y: &f64| y.abs() > 0.0;
        if squares > 1e280 || (squares < 1e-260 && data.iter().any(has_signal)) {
            return Err(Error::OutOfRange);
        }
        let observed = simd::sum(&counts[1]);
        let unknown = matches!(known, Known::None) && estimate != Estimate::None;
        if observed == 0.0 || (unknown && squares == 0.0) {
            return Err(Error::Empty);
        }
        for dim in (0..2).filter(|&dim| unknown && [Estimate::Along(dim), Estimate::Kronecker].contains(&estimate)) {
            let (stride, step) = if dim == 0 { (1, rows) } else { (rows, 1) };
            let group = |i: usize| data[i * stride..].iter().step_by(step).take(size[1 - dim]);
            if let Some(i) = (0..size[dim]).find(|&i| !group(i).any(has_signal)) {
                return Err(Error::EmptyGroup { what: ["Row", "Column"][dim], position: i + 1 });
            }
        }
        let least_variance = 1e-16 * squares / observed;
        let mut model = Self { data, size, known, estimate, correlation: None, mask, counts, observed, least_variance };
        model.correlation = covariance.map(|(dim, covariance)| model.correlate(dim, covariance)).transpose()?;
        Ok(model)
    }

    fn correlate(&self, dim: usize, covariance: ArrayView2<f64>) -> Result<Correlation, Error> {
        if self.mask.is_some() {
            return Err(Error::MissingWithCovariance);
        }
        if self.group_dim().is_some() || self.needs_entries() || matches!(self.known, Known::Entries(_)) {
            return Err(Error::Unsupported);
        }
        memory::require(24.0 * covariance.len() as f64, "the inverse of `V`")?;
        let cholesky = Cholesky::new(covariance).ok_or(Error::Indefinite)?;
        let precision = cholesky.inverse();
        let diagonal = precision.diag().to_vec();
        // A condition that the others predict to within rounding.
        if !diagonal.iter().zip(covariance.diag()).all(|(precision, variance)| precision * variance < 1e12) {
            return Err(Error::Indefinite);
        }
        let mean_variance = covariance.diag().sum() / diagonal.len() as f64;
        Ok(Correlation { dim, precision, diagonal, log_determinant: cholesky.log_determinant(), mean_variance })
    }

    pub(crate) fn correlation_along(&self, dim: usize) -> Option<&Correlation> {
        self.correlation.as_ref().filter(|correlation| correlation.dim == dim)
    }

    /// The dimension along which the precision varies, if it is only one.
    pub(crate) fn group_dim(&self) -> Option<usize> {
        match (self.known, self.estimate) {
            (Known::Along(dim, _), _) | (_, Estimate::Along(dim)) if !self.needs_entries() => Some(dim),
            _ => None,
        }
    }

    /// Whether estimating the variances takes each entry's expected squared error, and not just sums of them.
    pub(crate) fn needs_entries(&self) -> bool {
        match (self.known, self.estimate) {
            (_, Estimate::None) => false,
            (Known::Entries(_), _) | (_, Estimate::Kronecker) => true,
            (Known::Along(known, _), Estimate::Along(estimated)) => known != estimated,
            _ => false,
        }
    }

    pub(crate) fn known_variance(&self, at: [usize; 2]) -> f64 {
        match self.known {
            Known::None => 0.0,
            Known::Constant(s) => s * s,
            Known::Along(dim, s) => s[at[dim]].powi(2),
            Known::Entries(s) => s[at[0] + at[1] * self.size[0]].powi(2),
        }
    }

    pub(crate) fn is_observed(&self, at: [usize; 2]) -> bool {
        !self.data[at[0] + at[1] * self.size[0]].is_nan()
    }
}

impl Correlation {
    /// The precision times `values`.
    pub fn weigh(&self, values: &[f64]) -> Vec<f64> {
        (0..values.len()).map(|i| simd::dot(self.row(i), values)).collect()
    }

    pub fn row(&self, i: usize) -> &[f64] {
        &crate::tiles::flat(&self.precision)[i * self.diagonal.len()..][..self.diagonal.len()]
    }
}
