//! Drawing from one observation's posterior.

use super::slab::{Kernel, with_kernel};
use super::{Prior, Shape};
use numeric::lanes::Lanes;
use numeric::random::Stream;
use numeric::simd::pulp::Scalar;
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

/// A distribution about the mode. A negative scale reflects it.
#[derive(Debug, Clone, Copy)]
enum Part {
    Point,
    Normal {
        mean: f64,
        sd: f64,
    },
    /// `scale` times `N(t, 1)` cut to the positive half-line.
    Cut {
        t: f64,
        scale: f64,
    },
    Exponential {
        scale: f64,
    },
}

/// One observation's posterior, as a mixture. It can be set again without allocating.
#[derive(Debug, Default)]
pub struct Belief {
    mode: f64,
    parts: Vec<(f64, Part)>,
    bases: Vec<f64>,
}

impl Belief {
    pub fn set(&mut self, prior: &Prior, x: f64, s: f64) {
        self.mode = prior.mode;
        self.parts.clear();
        self.bases.clear();
        let z = (x - prior.mode) / s;
        for (weight, scale) in prior.components() {
            if scale == 0.0 {
                self.parts.push((weight, Part::Point));
                self.bases.push(-0.5 * z * z);
            } else if s.is_finite() {
                self.add_posterior(prior.shape, weight, z, s, s / scale);
            } else {
                let half = |sign: f64| (0.5 * weight, Part::Exponential { scale: sign * scale });
                match prior.shape {
                    Shape::Normal => self.parts.push((weight, Part::Normal { mean: 0.0, sd: scale })),
                    Shape::Laplace => self.parts.extend([half(1.0), half(-1.0)]),
                    Shape::Exponential => self.parts.push((weight, Part::Exponential { scale })),
                }
                self.bases.resize(self.parts.len(), 0.0);
            }
        }
        let top = self.bases.iter().copied().fold(f64::MIN, f64::max);
        for (part, &base) in self.parts.iter_mut().zip(&self.bases).filter(|(_, base)| **base < top) {
            part.0 *= (base - top).exp();
        }
        let total: f64 = self.parts.iter().map(|part| part.0).sum();
        self.parts.iter_mut().for_each(|part| part.0 /= total);
    }

    fn add_posterior(&mut self, shape: Shape, weight: f64, z: f64, s: f64, a: f64) {
        let lane = |value| Lanes::splat(Scalar::new(), value);
        let terms = |shape| with_kernel!(shape, K => K::terms(lane(z), lane(a)));
        let base = match shape {
            Shape::Normal => {
                let terms = super::slab::Normal::terms(lane(z), lane(a));
                let part = Part::Normal { mean: s * terms.mean.sum(), sd: s * terms.variance.sum().sqrt() };
                self.parts.push((weight * terms.slab.sum(), part));
                terms.base.sum()
            }
            Shape::Laplace | Shape::Exponential => {
                let terms = terms(shape);
                let (mass, wrong) = (weight * terms.slab.sum(), terms.wrong_sign.sum());
                let sign = if shape == Shape::Laplace { z.signum() } else { 1.0 };
                let side = |sign: f64| Part::Cut { t: sign * z - a, scale: sign * s };
                self.parts.extend([(mass * (1.0 - wrong), side(sign)), (mass * wrong, side(-sign))]);
                terms.base.sum()
            }
        };
        self.bases.resize(self.parts.len(), base);
    }

    /// The (weight, mean, sd) of the normal part, if all the rest is a point mass at zero.
    pub fn as_point_normal(&self) -> Option<(f64, f64, f64)> {
        let mut slabs = self.parts.iter().filter(|part| !matches!(part.1, Part::Point));
        match (slabs.next(), slabs.next()) {
            _ if self.mode != 0.0 => None,
            (None, _) => Some((0.0, 0.0, 0.0)),
            (Some(&(weight, Part::Normal { mean, sd })), None) => Some((weight, mean, sd)),
            _ => None,
        }
    }

    pub fn draw(&self, stream: &mut Stream) -> f64 {
        let mut left: f64 = stream.random();
        let chosen = self.parts.iter().find(|part| {
            left -= part.0;
            left < 0.0
        });
        self.mode
            + match chosen.unwrap_or(&self.parts[0]).1 {
                Part::Point => 0.0,
                Part::Normal { mean, sd } => mean + sd * stream.sample::<f64, _>(StandardNormal),
                Part::Cut { t, scale } => scale * draw_cut(t, stream),
                Part::Exponential { scale } => scale * stream.sample::<f64, _>(Exp1),
            }
    }
}

/// By rejection: from the normal itself, or in its tail from an exponential (Robert 1995, Stat Comput 5:121).
fn draw_cut(t: f64, stream: &mut Stream) -> f64 {
    let rate = 0.5 * (t.hypot(2.0) - t);
    while t.is_finite() {
        if t > 0.0 {
            let value = t + stream.sample::<f64, _>(StandardNormal);
            if value > 0.0 {
                return value;
            }
        } else {
            let value = stream.sample::<f64, _>(Exp1) / rate;
            if 2.0 * stream.sample::<f64, _>(Exp1) >= (value - rate.recip()).powi(2) {
                return value;
            }
        }
    }
    f64::NAN
}
