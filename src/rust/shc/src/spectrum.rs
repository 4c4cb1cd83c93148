//! The principal components of a group of rows, from the smaller of its two cross-product matrices.

use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder, aview1};
use numeric::linalg::{self, Write};
use numeric::{Progress, memory, parallel, simd};

use crate::distance::{Pairs, squared_euclidean};
use crate::error::Error;

/// Rows centred at a time, when there are more rows than columns.
const BAND: usize = 256;
/// A matrix up to this size is decomposed too quickly to need interrupting.
const QUICK_SIDE: usize = 800;

/// Squared Euclidean distances that are already known, and which of their rows form the group.
pub type Known<'a> = Option<(&'a Pairs, &'a [usize])>;

pub struct Spectrum {
    /// The first min(n - 1, p) eigenvalues of the sample covariance, largest first.
    pub variances: Vec<f64>,
    /// The n x min(n, p) scores, if they were asked for.
    pub scores: Option<Array2<f64>>,
}

pub fn spectrum(
    rows: ArrayView2<f64>,
    means: &[f64],
    known: Known,
    with_scores: bool,
    progress: &Progress,
) -> Result<Spectrum, Error> {
    let (n, p) = rows.dim();
    let side = n.min(p) as f64;
    memory::require(8.0 * side * (3.0 * side + if with_scores { 2.0 * n as f64 } else { 0.0 }), "the eigenvalues")?;
    let products = match known {
        _ if p < n => column_products(rows, means, progress)?,
        Some((squares, members)) => row_products(squares, members),
        None => row_products(&squared_euclidean(rows, progress)?, &Vec::from_iter(0..n)),
    };
    let decompose = move || {
        if with_scores {
            linalg::eigen(products.view()).map(|(values, vectors)| (values, Some(vectors)))
        } else {
            linalg::eigenvalues(products.view()).map(|values| (values, None))
        }
    };
    let decomposed = if n.min(p) > QUICK_SIDE { parallel::abandonable(progress, decompose)? } else { decompose() };
    let (mut values, vectors) = decomposed.ok_or(Error::NoConvergence)?;
    values.truncate(n - 1);
    values.iter_mut().for_each(|value| *value = value.max(0.0));
    let scores = vectors.map(|mut vectors| {
        if p < n {
            return linalg::multiply((&rows - &aview1(means)).view(), vectors.view());
        }
        for (mut vector, value) in vectors.columns_mut().into_iter().zip(values.iter().chain([&0.0])) {
            vector *= value.sqrt();
        }
        vectors
    });
    Ok(Spectrum { variances: values.iter().map(|value| value / (n - 1) as f64).collect(), scores })
}

/// The lower triangle of the centred columns' inner products.
fn column_products(rows: ArrayView2<f64>, means: &[f64], progress: &Progress) -> Result<Array2<f64>, Error> {
    let mut products = Array2::zeros((rows.ncols(), rows.ncols()).f());
    for band in rows.axis_chunks_iter(Axis(0), BAND) {
        progress.check()?;
        let centred = &band - &aview1(means);
        linalg::multiply_lower_into(products.view_mut(), Write::Add(1.0), centred.t(), centred.view());
    }
    Ok(products)
}

/// The centred rows' inner products, from their squared distances. Unlike a part of the whole
/// data's Gram matrix, these lose no digits in a tight group far from the overall mean.
fn row_products(squares: &Pairs, members: &[usize]) -> Array2<f64> {
    let n = members.len();
    let mut products = Vec::with_capacity(n * n);
    for &a in members {
        products.extend(members.iter().map(|&b| if a == b { 0.0 } else { squares.values[squares.position(a, b)] }));
    }
    let means: Vec<f64> = products.chunks(n).map(|row| simd::sum(row) / n as f64).collect();
    let overall = simd::sum(&means) / n as f64;
    for (row, row_mean) in products.chunks_mut(n).zip(&means) {
        for (value, column_mean) in row.iter_mut().zip(&means) {
            *value = (row_mean + column_mean - overall - *value) / 2.0;
        }
    }
    Array2::from_shape_vec((n, n).f(), products).expect("one value for each pair")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::column_means;
    use crate::testing::{close, gaussian};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(30))]

        #[test]
        fn matches_the_singular_values_of_the_centred_rows(n in 3..40_usize, p in 1..60_usize, seed: u64) {
            let x = gaussian(n, p, seed) + 1e4;
            let means = column_means(x.view());
            let found = spectrum(x.view(), &means, None, true, &Progress::default()).unwrap();
            let (_, singular, _) = linalg::svd((&x - &aview1(&means)).view()).unwrap();
            let scores = found.scores.unwrap();
            prop_assert_eq!((found.variances.len(), scores.dim()), (p.min(n - 1), (n, p.min(n))));
            for ((&variance, singular), score) in found.variances.iter().zip(singular).zip(scores.columns()) {
                prop_assert!(close(variance, singular * singular / (n - 1) as f64, 1e-9));
                prop_assert!(close(variance, score.var(1.0), 1e-9));
            }
        }
    }
}
