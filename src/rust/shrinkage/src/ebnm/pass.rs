//! One pass over the data under a point mass and a slab: the posterior, the likelihood and its derivatives.

use super::prior::{Shape, Slab};
use super::problem::{Observations, Posterior, Score};
use super::slab::{Kernel, Terms, with_kernel};
use numeric::lanes::{Lanes, Simd, load_padded, store};
use numeric::{parallel, with_lanes};

/// The observations of one task: enough to pay for handing it to a thread.
pub const BLOCK: usize = 4096;

/// Derivatives are by the logarithms of the weight and the scale.
#[derive(Debug, Clone, Copy)]
pub struct Evaluation {
    pub score: Score,
    /// [`Score::fit`] of the point mass alone.
    pub null_fit: f64,
    pub gradient: [f64; 2],
    /// Weight, mixed, scale.
    pub hessian: [f64; 3],
}

/// The sums of `task(data, mean, variance)` over blocks of the observations.
pub fn sum_blocks<const N: usize>(
    data: Observations,
    out: &mut Posterior,
    task: impl Fn(Observations, &mut [f64], &mut [f64]) -> [f64; N] + Sync,
) -> [f64; N] {
    if data.x.len() <= BLOCK {
        return task(data, out.mean, out.variance);
    }
    let outputs = out.mean.chunks_mut(BLOCK).zip(out.variance.chunks_mut(BLOCK));
    let blocks = parallel::blocks(data.x.len(), BLOCK).zip(outputs);
    let sums = parallel::map(blocks, |(range, (mean, variance))| task(data.part(range), mean, variance));
    std::array::from_fn(|i| sums.iter().map(|block| block[i]).sum())
}

pub fn evaluate(data: Observations, shape: Shape, slab: Slab, out: &mut Posterior) -> Evaluation {
    let [fit, misfit, square, weight, weight_square, scale, mixed, scale_square] =
        sum_blocks(data, out, |data, mean, variance| {
            with_kernel!(shape, kernel => match data.s.len() {
                1 => with_lanes!(|simd| block::<_, true>(simd, kernel, data, slab, mean, variance)),
                _ => with_lanes!(|simd| block::<_, false>(simd, kernel, data, slab, mean, variance)),
            })
        });
    Evaluation {
        score: Score { fit, divergence: -fit - 0.5 * misfit },
        null_fit: -0.5 * square,
        gradient: [weight, scale],
        hessian: [weight - weight_square, mixed, scale_square],
    }
}

#[inline(always)]
fn block<S: Simd, const COMMON: bool>(
    simd: S,
    kernel: impl Kernel,
    data: Observations,
    slab: Slab,
    mean: &mut [f64],
    variance: &mut [f64],
) -> [f64; 8] {
    let (width, len) = (Lanes::<S>::WIDTH, data.x.len());
    let (zero, one) = (Lanes::zero(simd), Lanes::splat(simd, 1.0));
    let mut sums = Sums { totals: [zero; 8], product: one };
    let common = Lanes::splat(simd, data.s[0]);
    let inverse_scale = slab.scale.recip();
    let mut start = 0;
    while start + width <= len {
        let s = if COMMON { common } else { Lanes::load(simd, &data.s[start..]) };
        let z = Lanes::load(simd, &data.x[start..]) * s.recip();
        let moments = sums.add(z, kernel.terms(z, s * inverse_scale), slab.weight);
        store(moments.0 * s, mean, start);
        store(moments.1 * (s * s), variance, start);
        start += width;
        // One logarithm serves four likelihoods.
        if start % (4 * width) == 0 {
            sums.totals[0] += sums.product.ln();
            sums.product = one;
        }
    }
    if start < len {
        let s = if COMMON { common } else { load_padded(simd, data.s, start, data.s[0]) };
        let z = load_padded(simd, data.x, start, 0.0) * s.recip();
        let (lane, live) = (Lanes::from_fn(simd, |lane| lane as f64), (len - start) as f64);
        let t = kernel.terms(z, s * inverse_scale);
        // These values add nothing to any sum.
        let terms = Terms {
            null: lane.if_below(live, t.null, 1.0),
            slab: lane.if_below(live, t.slab, 1.0),
            mean: lane.if_below(live, t.mean, 0.0),
            variance: lane.if_below(live, t.variance, 0.0),
            slope: lane.if_below(live, t.slope, 0.0),
            curvature: lane.if_below(live, t.curvature, 0.0),
            ..t
        };
        let moments = sums.add(z, terms, slab.weight);
        store(moments.0 * s, mean, start);
        store(moments.1 * (s * s), variance, start);
    }
    sums.totals[0] += sums.product.ln();
    let mut totals = [0.0; 8];
    for (total, lanes) in totals.iter_mut().zip(sums.totals) {
        *total = lanes.sum();
    }
    totals
}

struct Sums<S: Simd> {
    totals: [Lanes<S>; 8],
    product: Lanes<S>,
}

impl<S: Simd> Sums<S> {
    /// Returns the posterior mean and variance of `θ / s`.
    #[inline(always)]
    fn add(&mut self, z: Lanes<S>, terms: Terms<S>, weight: f64) -> (Lanes<S>, Lanes<S>) {
        let (null, slab) = (terms.null * (1.0 - weight), terms.slab * weight);
        let likelihood = null + slab;
        let inverse = likelihood.recip();
        let (absent, present) = (null * inverse, slab * inverse);
        let mean = present * terms.mean;
        let variance = (absent * mean).mul_add(terms.mean, present * terms.variance);
        let null_share = terms.null * inverse;
        let by_weight = null_share.mul_add(-weight, present);
        let by_scale = present * terms.slope;
        let deviation = z - mean;
        self.product *= likelihood;
        let [fit, misfit, square, first, first_square, second, mixed, second_square] = &mut self.totals;
        *fit += terms.base;
        *misfit += deviation.mul_add(deviation, variance);
        *square = z.mul_add(z, *square);
        *first += by_weight;
        *first_square = by_weight.mul_add(by_weight, *first_square);
        *second += by_scale;
        *mixed = by_scale.mul_add(null_share, *mixed);
        *second_square = present.mul_add(terms.curvature, (by_scale * absent).mul_add(terms.slope, *second_square));
        (mean, variance)
    }
}
