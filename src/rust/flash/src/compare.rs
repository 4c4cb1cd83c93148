//! How far several methods' posteriors for the same effects agree.

use ndarray::Array2;
use numeric::{parallel, simd};

pub struct Agreement {
    /// Of the posterior means. NaN where one is constant.
    pub correlation: Array2<f64>,
    /// The effects that are significant for both of a pair.
    pub both_significant: Array2<f64>,
}

/// An effect is significant if its false sign rate is at most `threshold`. All the slices are equally long.
pub fn agreement(means: &[&[f64]], rates: &[&[f64]], threshold: f64) -> Agreement {
    let count = means.len();
    let centres: Vec<f64> = means.iter().map(|means| simd::sum(means) / means.len() as f64).collect();
    let pairs = parallel::map((0..count).flat_map(|a| (0..=a).map(move |b| (a, b))), |(a, b)| {
        let (first, second) = (centres[a], centres[b]);
        let product = simd::sum_by([means[a], means[b]], move |[x, y]| (x - first) * (y - second));
        (product, simd::sum_by([rates[a], rates[b]], move |[x, y]| f64::from((x <= threshold) & (y <= threshold))))
    });
    let pair = |a: usize, b: usize| pairs[crate::conditional::packed(a, b)];
    let correlation = |(a, b)| (pair(a, b).0 / (pair(a, a).0 * pair(b, b).0).sqrt()).clamp(-1.0, 1.0);
    Agreement {
        correlation: Array2::from_shape_fn((count, count), correlation),
        both_significant: Array2::from_shape_fn((count, count), |(a, b)| pair(a, b).1),
    }
}
