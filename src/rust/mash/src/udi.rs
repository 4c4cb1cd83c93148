//! Patterns in which each condition is unassociated, or associated directly or indirectly
//! (Stephens 2013, PLoS ONE 8:e65245).

use crate::Error;
use ndarray::{Array2, ArrayView2};
use numeric::linalg::{Cholesky, gram};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Unassociated,
    Direct,
    /// Associated only through its correlation with the direct conditions.
    Indirect,
}

/// The covariance of the effects when the conditions, whose errors have the covariance `v`, play `roles`.
///
/// With the unassociated conditions first and the direct ones next, the direct columns of the Cholesky factor
/// of `v` are a factor of it.
pub fn udi_pattern(v: ArrayView2<f64>, roles: &[Role]) -> Result<Array2<f64>, Error> {
    Error::unless_sized("V", v.dim() == (roles.len(), roles.len()))?;
    let playing = |role| (0..roles.len()).filter(move |&r| roles[r] == role);
    let order: Vec<usize> = [Role::Unassociated, Role::Direct, Role::Indirect].into_iter().flat_map(playing).collect();
    let ordered = Array2::from_shape_fn(v.dim(), |(a, b)| v[(order[a], order[b])]);
    let lower = Cholesky::new(ordered.view()).ok_or_else(|| Error::Singular { name: "`V`".into() })?.lower();
    let first = playing(Role::Unassociated).count();
    let mut factor = Array2::zeros((playing(Role::Direct).count(), roles.len()));
    for (a, &condition) in order.iter().enumerate() {
        factor.column_mut(condition).iter_mut().zip(first..).for_each(|(entry, b)| *entry = lower[(a, b)]);
    }
    Ok(gram(factor.view()))
}
