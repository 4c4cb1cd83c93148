//! What one observation says under one slab, in a form that neither overflows nor cancels.

use numeric::lanes::{Lanes, Simd};

const ROOT_TAU: f64 = 2.506_628_274_631_000_7;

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

pub trait Kernel {
    /// For `z = x / s` and `a = s / scale`.
    fn terms<S: Simd>(z: Lanes<S>, a: Lanes<S>) -> Terms<S>;
}

/// Evaluates `body` with the type `kernel` standing for `shape`.
macro_rules! with_kernel {
    ($shape:expr, $kernel:ident => $body:expr) => {
        match $shape {
            $crate::ebnm::Shape::Normal => {
                type $kernel = $crate::ebnm::slab::Normal;
                $body
            }
            $crate::ebnm::Shape::Laplace => {
                type $kernel = $crate::ebnm::slab::Laplace;
                $body
            }
            $crate::ebnm::Shape::Exponential => {
                type $kernel = $crate::ebnm::slab::Exponential;
                $body
            }
        }
    };
}
pub(super) use with_kernel;

pub struct Normal;
pub struct Laplace;
pub struct Exponential;

impl Kernel for Normal {
    #[inline(always)]
    fn terms<S: Simd>(z: Lanes<S>, a: Lanes<S>) -> Terms<S> {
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

/// `N(t, 1)` cut to the positive half-line. Its `mass` is `Φ(t) / φ(t)`, times `exp(−t²/2)` if `t > 0`.
struct Cut<S: Simd> {
    mass: Lanes<S>,
    mean: Lanes<S>,
    variance: Lanes<S>,
}

/// `decay` is `exp(−max(t, 0)² / 2)`.
#[inline(always)]
fn cut<S: Simd>(t: Lanes<S>, decay: Lanes<S>) -> Cut<S> {
    const FAR: f64 = 20.0;
    let mills = t.abs().min(40.0).scaled_normal_tail() * ROOT_TAU;
    let mass = t.if_below(0.0, mills, (-mills).mul_add(decay, ROOT_TAU));
    let hazard = decay / mass;
    let mean = t + hazard;
    let near = Cut { mass, mean, variance: (-hazard).mul_add(mean, 1.0) };
    if (-t).largest() <= FAR {
        return near;
    }
    // Far below zero those differences cancel, and the asymptotic series takes over.
    let u = (-t).max(FAR);
    let inverse = u.recip();
    let v = inverse * inverse;
    let mut square = Lanes::zero(t.simd());
    for term in [1_708_394.0, -110_410.0, 8162.0, -706.0, 74.0, -10.0, 2.0] {
        square = (square + term) * v;
    }
    let mean = (-square).mul_add(inverse, inverse);
    Cut {
        mass: t.if_below(-FAR, (u + mean).recip(), near.mass),
        mean: t.if_below(-FAR, mean, near.mean),
        variance: t.if_below(-FAR, square - mean * mean, near.variance),
    }
}

impl Kernel for Exponential {
    #[inline(always)]
    fn terms<S: Simd>(z: Lanes<S>, a: Lanes<S>) -> Terms<S> {
        let t = z - a;
        let above = t.max(0.0);
        let null = (above * above * -0.5).exp();
        let Cut { mass, mean, variance } = cut(t, null);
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
    fn terms<S: Simd>(z: Lanes<S>, a: Lanes<S>) -> Terms<S> {
        let same = Exponential::terms(z.abs(), a);
        let other = cut(-(z.abs() + a), Lanes::splat(z.simd(), 1.0));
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

/// The lanes from `start`, with `filler` past the end.
#[inline(always)]
pub fn load_padded<S: Simd>(simd: S, values: &[f64], start: usize, filler: f64) -> Lanes<S> {
    if start + Lanes::<S>::WIDTH <= values.len() {
        return Lanes::load(simd, &values[start..]);
    }
    Lanes::from_fn(simd, |lane| values.get(start + lane).copied().unwrap_or(filler))
}

/// Stores as many lanes as fit.
#[inline(always)]
pub fn store<S: Simd>(lanes: Lanes<S>, values: &mut [f64], start: usize) {
    if let Some(whole) = values.get_mut(start..start + Lanes::<S>::WIDTH) {
        whole.copy_from_slice(lanes.as_slice());
    } else {
        values[start..].iter_mut().zip(lanes.as_slice()).for_each(|(slot, lane)| *slot = *lane);
    }
}
