//! What can go wrong, in words for the user.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("The dimensions of {name} do not match the data. Make the data with mash_set_data().")]
    Dimensions { name: String },
    #[error("{name} must be a symmetric matrix of finite numbers.")]
    Asymmetric { name: String },
    #[error(
        "{name} must be positive semi-definite, but has the eigenvalue {eigenvalue:.3e}. Give a covariance matrix."
    )]
    Indefinite { name: String, eigenvalue: f64 },
    #[error(
        "{name} must be positive definite. Drop conditions that repeat others, or give a valid correlation matrix."
    )]
    Singular { name: String },
    #[error("A `gridmult` of {multiplier} would give {points} scales; the limit is 10000. Use a larger `gridmult`.")]
    GridTooFine { multiplier: f64, points: f64 },
    #[error(
        "A likelihood is not a finite number. Check `Bhat`, `Shat`, `grid` and the patterns for missing or extreme values."
    )]
    NonFinite,
    #[error(transparent)]
    Halt(#[from] numeric::Halt),
}

impl Error {
    pub(crate) fn unless_sized(name: &str, fits: bool) -> Result<(), Self> {
        if fits { Ok(()) } else { Err(Self::Dimensions { name: name.to_owned() }) }
    }
}

impl From<shrinkage::Error> for Error {
    fn from(error: shrinkage::Error) -> Self {
        match error {
            shrinkage::Error::NonFinite => Self::NonFinite,
            shrinkage::Error::Halt(halt) => Self::Halt(halt),
        }
    }
}
