//! Why a test could not be made. Positions in the messages count from one.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("`x` must have >= 3 rows (observations) and a column, but it is {0} x {1}.")]
    TooSmall(usize, usize),
    #[error("The values of `x` reach {0:e} in size, too extreme to square. Rescale `x`.")]
    Magnitude(f64),
    #[error("The dissimilarities overflow. Rescale `x`, or lower the power `l`.")]
    Overflow,
    #[error(
        "Row {} of `x` is constant, so its correlation with other rows is undefined. \
         Remove the row or choose another `metric`.",
        .0 + 1
    )]
    ConstantRow(usize),
    #[error("`tree` is not a valid hclust over the rows of `x`: its `merge` or `height` is malformed.")]
    MalformedTree,
    #[error("Invalid options: {0}.")]
    Options(&'static str),
    #[error("The eigenvalues of a node's covariance did not converge. Check `x` for extreme values.")]
    NoConvergence,
    #[error(transparent)]
    Halt(#[from] numeric::Halt),
}

/// Fails unless `holds`; `needs` says what must hold.
pub fn ensure(holds: bool, needs: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Options(needs)) }
}
