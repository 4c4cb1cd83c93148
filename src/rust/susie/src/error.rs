use numeric::Halt;

/// Positions in the fields count from 0; in the messages, from 1.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Halt(#[from] Halt),
    #[error(
        "There are missing or infinite values in X, first in column {}. Impute them or drop that variant.",
        column + 1
    )]
    MissingGenotype { column: usize },
    #[error(
        "There are missing or infinite values in {name}, first for variant {}. Drop that variant: \
         one that does not vary in the panel has no correlations.",
        variant + 1
    )]
    MissingCorrelation { name: &'static str, variant: usize },
    #[error(
        "`{name}` must be symmetric, but [{0}, {1}] is {below} and [{1}, {0}] is {above}. Give the whole matrix, \
         with rows and columns in one order.",
        row + 1, column + 1
    )]
    Asymmetric { name: &'static str, row: usize, column: usize, below: f64, above: f64 },
    #[error(
        "`{name}` must be a correlation matrix, with a unit diagonal, but [{0}, {0}] is {value}. \
         Convert covariances with `cov2cor()`, and drop variants that do not vary.",
        variant + 1
    )]
    DiagonalNotOne { name: &'static str, variant: usize, value: f64 },
    #[error("`{name}` must hold sums of squares on its diagonal, but [{0}, {0}] is {value}.", variant + 1)]
    NegativeDiagonal { name: &'static str, variant: usize, value: f64 },
    #[error("`{name}` must hold correlations, between -1 and 1, but [{}, {}] is {value}.", row + 1, column + 1)]
    NotCorrelation { name: &'static str, row: usize, column: usize, value: f64 },
    #[error(
        "The estimated residual variance is not positive: the variants explain more than all of the trait. \
         Check that the statistics, the LD and `n` come from the same people, or set \
         `estimate_residual_variance = FALSE`."
    )]
    NegativeResidualVariance,
    #[error(
        "The effects grew without bound. The statistics contradict their LD, or the LD is not positive \
         semidefinite: see `kriging_rss()`."
    )]
    Diverged,
    #[error("The eigenvalues of `R` could not be computed.")]
    NoEigenvalues,
    #[error("`R` is singular, so some z-scores have no distribution given the others. Give a larger `s`.")]
    NoConditional,
}

impl From<shrinkage::Error> for Error {
    fn from(error: shrinkage::Error) -> Self {
        match error {
            shrinkage::Error::Halt(halt) => Self::Halt(halt),
            _ => Self::NoConditional,
        }
    }
}
