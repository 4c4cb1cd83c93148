//! The data, and what is known and estimated about their errors.

use crate::Error;
use crate::gaps::Gaps;
use crate::mask::Mask;
use crate::sparse::Sparse;
use crate::tiles::{as_column, flat};
use ndarray::{Array2, ArrayView2};
use numeric::linalg::Cholesky;
use numeric::{Progress, memory, simd};

/// The sum of squares must leave room on both sides for the products of a fit.
const SQUARES_RANGE: [f64; 2] = [1e-260, 1e280];
/// No estimated variance is below this share of the data's mean square, at which rounding takes over.
const LEAST_VARIANCE: f64 = 1e-16;
/// The squared errors of sparse data are differences of sums, which round sooner.
const LEAST_SPARSE_VARIANCE: f64 = 1e-10;
/// A condition whose variance given the others is below this share of its own is a combination of them.
const SINGULAR: f64 = 1e-12;

#[derive(Debug, Clone, Copy)]
pub enum Data<'a> {
    /// Column-major, with NaN where missing.
    Dense(&'a [f64]),
    Sparse(Sparse<'a>),
}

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
    pub gaps: Option<Gaps>,
}

pub struct Model<'a> {
    pub(crate) data: Data<'a>,
    pub(crate) size: [usize; 2],
    pub(crate) known: Known<'a>,
    pub(crate) estimate: Estimate,
    pub(crate) correlation: Option<Correlation>,
    /// `None` if the data are complete.
    pub(crate) mask: Option<Mask>,
    /// The observed entries in each row and column.
    pub(crate) counts: [Vec<f64>; 2],
    pub(crate) observed: f64,
    pub(crate) least_variance: f64,
}

impl<'a> Model<'a> {
    /// `covariance` is that of the errors along a dimension.
    pub fn new(
        data: Data<'a>,
        size: [usize; 2],
        known: Known<'a>,
        estimate: Estimate,
        covariance: Option<(usize, ArrayView2<f64>)>,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let counts = [vec![size[1] as f64; size[0]], vec![size[0] as f64; size[1]]];
        let observed = size[0] as f64 * size[1] as f64;
        let mut model =
            Self { data, size, known, estimate, correlation: None, mask: None, counts, observed, least_variance: 0.0 };
        let by_entry = model.needs_entries() || matches!(known, Known::Entries(_));
        let (values, least_share) = match data {
            Data::Dense(values) => {
                // The residuals, the mask and perhaps a precision for each entry.
                memory::require(values.len() as f64 * if by_entry { 17.0 } else { 9.0 }, "the residuals")?;
                (values, LEAST_VARIANCE)
            }
            Data::Sparse(_) if by_entry || covariance.is_some() => return Err(Error::NeedsDense),
            Data::Sparse(sparse) => (sparse.values, LEAST_SPARSE_VARIANCE),
        };
        let mut squares = simd::dot(values, values);
        if !squares.is_finite() {
            model.mark_missing(values, progress)?;
            squares = simd::sum_by([values], |[y]| if y.is_nan() { 0.0 } else { y * y });
        }
        if squares > SQUARES_RANGE[1] || (squares < SQUARES_RANGE[0] && values.iter().any(|y| y.abs() > 0.0)) {
            return Err(Error::OutOfRange);
        }
        let unknown = matches!(known, Known::None) && estimate != Estimate::None;
        if model.observed == 0.0 || (unknown && squares == 0.0) {
            return Err(Error::Empty);
        }
        for dim in (0..2).filter(|&dim| unknown && [Estimate::Along(dim), Estimate::Kronecker].contains(&estimate)) {
            if let Some(i) = model.first_empty(dim) {
                return Err(Error::EmptyGroup { what: ["Row", "Column"][dim], position: i + 1 });
            }
        }
        model.least_variance = least_share * squares / model.observed;
        model.correlation =
            covariance.map(|(dim, covariance)| model.correlate(dim, covariance, progress)).transpose()?;
        Ok(model)
    }

    /// For stored `values` whose squares have no finite sum.
    fn mark_missing(&mut self, values: &[f64], progress: &Progress) -> Result<(), Error> {
        if let Some(index) = values.iter().position(|value| value.is_infinite()) {
            let [row, column] = match self.data {
                Data::Dense(_) => [index % self.size[0], index / self.size[0]],
                Data::Sparse(sparse) => sparse.locate(index),
            };
            return Err(Error::Infinite { row: row + 1, column: column + 1 });
        }
        if !values.iter().any(|value| value.is_nan()) {
            return Err(Error::OutOfRange);
        }
        let Data::Dense(_) = self.data else { return Err(Error::NeedsDense) };
        let mask = Mask::new(values, self.size);
        for dim in 0..2 {
            let ones = vec![1.0; self.size[1 - dim]];
            self.counts[dim] = flat(&mask.product(dim, as_column(&ones), progress)?).to_vec();
        }
        (self.observed, self.mask) = (simd::sum(&self.counts[1]), Some(mask));
        Ok(())
    }

    /// The first row (0) or column (1) with nothing but zeros and missing values.
    fn first_empty(&self, dim: usize) -> Option<usize> {
        match self.data {
            Data::Sparse(sparse) => sparse.squares(dim).iter().position(|&squares| squares == 0.0),
            Data::Dense(values) => {
                let (stride, step) = if dim == 0 { (1, self.size[0]) } else { (self.size[0], 1) };
                let group = |i: usize| values[i * stride..].iter().step_by(step).take(self.size[1 - dim]);
                (0..self.size[dim]).find(|&i| !group(i).any(|y| y.abs() > 0.0))
            }
        }
    }

    fn correlate(&self, dim: usize, covariance: ArrayView2<f64>, progress: &Progress) -> Result<Correlation, Error> {
        if self.mask.is_some() && dim != 0 {
            return Err(Error::MissingWithCovariance);
        }
        if self.group_dim().is_some() || self.needs_entries() || matches!(self.known, Known::Entries(_)) {
            return Err(Error::Unsupported);
        }
        memory::require(24.0 * covariance.len() as f64, "the inverse of `V`")?;
        let cholesky = Cholesky::new(covariance).ok_or(Error::Indefinite)?;
        let precision = cholesky.inverse();
        let diagonal = precision.diag().to_vec();
        if !diagonal.iter().zip(covariance.diag()).all(|(precision, variance)| SINGULAR * precision * variance < 1.0) {
            return Err(Error::Indefinite);
        }
        let mean_variance = covariance.diag().sum() / diagonal.len() as f64;
        let gaps = self.mask.as_ref().map(|mask| Gaps::new(mask, &precision, progress)).transpose()?;
        Ok(Correlation { dim, precision, diagonal, log_determinant: cholesky.log_determinant(), mean_variance, gaps })
    }

    /// The missing entries, if the errors are correlated.
    pub(crate) fn gaps(&self) -> Option<&Gaps> {
        self.correlation.as_ref()?.gaps.as_ref()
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
        self.mask.as_ref().is_none_or(|mask| mask.flags()[at[0] + at[1] * self.size[0]])
    }
}

impl Correlation {
    /// The precision times `values`.
    pub fn weigh(&self, values: &[f64]) -> Vec<f64> {
        (0..values.len()).map(|i| simd::dot(self.row(i), values)).collect()
    }

    pub fn row(&self, i: usize) -> &[f64] {
        &flat(&self.precision)[i * self.diagonal.len()..][..self.diagonal.len()]
    }
}
