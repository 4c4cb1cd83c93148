//! What one observation says under one slab, in a form that neither overflows nor cancels.

use super::truncated::{Truncated, half_line};
use numeric::lanes::{Lanes, Simd};
use numeric::simd::pulp::Scalar;

/// A slab away from zero can be any amount less likely than the point mass. This floor keeps products of four
/// likelihoods from underflow, and matters only to a prior with no point mass.
const LEAST_LIKELIHOOD: f64 = 1e-60;

/// The likelihoods are `exp(base) null` and `exp(base) slab`, over `N(0; 0, s²)`. The rest is given the slab.
#[derive(Clone, Copy)]
pub struct Terms<S: Simd> {
    pub base: Lanes<S>,
    pub null: Lanes<S>,
    pub slab: Lanes<S>,
    /// The posterior of `θ / s`.
    pub mean: Lanes<S>,
    pub variance: Lanes<S>,
    pub wrong_sign: Lanes<S>,
    /// The derivatives of the slab's log-likelihood by the log of its scale.
    pub slope: Lanes<S>,
    pub curvature: Lanes<S>,
}

pub trait Kernel: Copy + Sync {
    /// For `z = x / s` and `a = s / scale`.
    fn terms<S: Simd>(self, z: Lanes<S>, a: Lanes<S>) -> Terms<S>;
}

/// Evaluates `body` with `kernel` bound to that of `shape`, which must not be a uniform.
macro_rules! with_kernel {
    ($shape:expr, $kernel:ident => $body:expr) => {
        match $shape {
            Shape::Normal => with_kernel!(Normal, $kernel, $body),
            Shape::Laplace => with_kernel!(Laplace, $kernel, $body),
            Shape::Exponential => with_kernel!(Exponential, $kernel, $body),
            Shape::TruncatedNormal { ratio } => with_kernel!(TruncatedNormal::new(ratio), $kernel, $body),
            Shape::Uniform | Shape::HalfUniform => unreachable!("uniforms come only in mixtures"),
        }
    };
    ($name:ident $(::new($ratio:expr))?, $kernel:ident, $body:expr) => {{
        let $kernel = $crate::ebnm::slab::$name $(::new($ratio))?;
        $body
    }};
}
pub(super) use with_kernel;

#[derive(Clone, Copy)]
pub struct Normal;
#[derive(Clone, Copy)]
pub struct Laplace;
#[derive(Clone, Copy)]
pub struct Exponential;
#[derive(Clone, Copy)]
pub struct TruncatedNormal {
    ratio: f64,
    /// The slab at a scale of `1 / ratio`.
    pub standard: Truncated<Scalar>,
}

impl Kernel for Normal {
    #[inline(always)]
    fn terms<S: Simd>(self, z: Lanes<S>, a: Lanes<S>) -> Terms<S> {
        let shrink = a.mul_add(a, 1.0).recip();
        let rest = a * a * shrink;
        let square = z * z;
        let signal = square * (rest * shrink);
        Terms {
            base: square * (rest * -0.5),
            null: (square * (shrink * -0.5)).exp(),
            slab: rest.sqrt(),
            mean: z * shrink,
            variance: shrink,
            wrong_sign: (z * shrink.sqrt()).normal_tail(),
            slope: signal - shrink,
            curvature: signal.mul_add(rest.mul_add(4.0, -2.0), rest * shrink * -2.0),
        }
    }
}

impl Kernel for Exponential {
    #[inline(always)]
    fn terms<S: Simd>(self, z: Lanes<S>, a: Lanes<S>) -> Terms<S> {
        let t = z - a;
        let above = t.max(0.0);
        let null = (above * above * -0.5).exp();
        let Truncated { mass, mean, variance } = half_line(t, null);
        Terms {
            base: t.if_below(0.0, z * z * -0.5, a * (a * 0.5 - z)),
            null,
            slab: a * mass,
            mean,
            variance,
            wrong_sign: Lanes::zero(z.simd()),
            slope: a.mul_add(mean, -1.0),
            curvature: a * (a * variance - mean),
        }
    }
}

impl Kernel for Laplace {
    #[inline(always)]
    fn terms<S: Simd>(self, z: Lanes<S>, a: Lanes<S>) -> Terms<S> {
        let same = Exponential.terms(z.abs(), a);
        let other = half_line(-(z.abs() + a), Lanes::splat(z.simd(), 1.0));
        let other_mass = a * other.mass * same.null;
        let total = same.slab + other_mass;
        let wrong = other_mass / total;
        let within = wrong.mul_add(other.variance - same.variance, same.variance);
        let both = wrong - wrong * wrong;
        let (apart, gap) = (same.mean + other.mean, other.mean - same.mean);
        let (mean, size) = (same.mean - wrong * apart, wrong.mul_add(gap, same.mean));
        Terms {
            slab: total * 0.5,
            mean: z.if_below(0.0, -mean, mean),
            variance: (both * apart).mul_add(apart, within),
            wrong_sign: wrong,
            slope: a.mul_add(size, -1.0),
            curvature: a * (a * (both * gap).mul_add(gap, within) - size),
            ..same
        }
    }
}

impl TruncatedNormal {
    pub fn new(ratio: f64) -> Self {
        let t = Lanes::splat(Scalar::new(), ratio.recip());
        Self { ratio, standard: half_line(t, (t * t * -0.5).exp()) }
    }

    /// The posterior of `θ / s` is `sd` times `N(t, 1)` on the positive half-line. Returns `t` and `sd`.
    #[inline(always)]
    pub fn posterior<S: Simd>(self, z: Lanes<S>, a: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        let sd = (a.mul_add(a, self.ratio.powi(2))).sqrt().recip() * self.ratio;
        (a.mul_add(self.ratio.powi(-2), z) * sd, sd)
    }

    /// The terms with the slab's own likelihood as the base, and so no `null`.
    #[inline(always)]
    pub fn alone<S: Simd>(self, z: Lanes<S>, a: Lanes<S>) -> Terms<S> {
        let (t, sd) = self.posterior(z, a);
        let (inside, outside) = (t.max(0.0), t.min(0.0));
        let Truncated { mass, mean, variance } = half_line(t, (inside * inside * -0.5).exp());
        let deviation = (z * a - 1.0) * sd * self.ratio.recip();
        // The derivatives are the posterior mean and variance of the prior's score (Louis 1982), which take four
        // moments of `u = θ / scale`.
        let (unit, precision) = (sd * a, self.ratio.powi(-2));
        let second = mean.mul_add(mean, variance);
        let third = t.mul_add(second, mean * 2.0);
        let fourth = t.mul_add(third, second * 3.0);
        let (u1, u2) = (unit * mean, unit * unit * second);
        let spread = unit * unit * (unit * (unit * fourth - third * 2.0) + second) - (u2 - u1) * (u2 - u1);
        Terms {
            base: deviation.mul_add(deviation, outside * outside) * -0.5,
            null: Lanes::zero(z.simd()),
            slab: mass * unit * (self.ratio * self.standard.mass.sum()).recip(),
            mean: mean * sd,
            variance: variance * sd * sd,
            wrong_sign: Lanes::zero(z.simd()),
            slope: (u2 - u1).mul_add(precision, -1.0),
            curvature: spread.mul_add(precision, u1 - u2 * 2.0) * precision,
        }
    }
}

impl Kernel for TruncatedNormal {
    #[inline(always)]
    fn terms<S: Simd>(self, z: Lanes<S>, a: Lanes<S>) -> Terms<S> {
        let (alone, null) = (self.alone(z, a), z * z * -0.5);
        let lesser = (-(alone.base - null).abs()).exp();
        Terms {
            base: alone.base.max(null),
            null: null.if_below(alone.base, lesser, 1.0),
            slab: null.if_below(alone.base, alone.slab, alone.slab * lesser).max(LEAST_LIKELIHOOD),
            ..alone
        }
    }
}
