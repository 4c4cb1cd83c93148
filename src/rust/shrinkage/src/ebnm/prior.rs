//! Priors: mixtures of one shape at several scales, about a common mode.

use super::Family;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Normal,
    Laplace,
    Exponential,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Prior {
    pub shape: Shape,
    pub mode: f64,
    pub weights: Vec<f64>,
    /// A scale of zero is a point mass.
    pub scales: Vec<f64>,
}

/// A slab's positive weight and scale. The rest of the weight is on the point mass.
#[derive(Debug, Clone, Copy)]
pub(super) struct Slab {
    pub weight: f64,
    pub scale: f64,
}

impl Family {
    pub fn shape(self) -> Shape {
        if let Family::Point(shape) = self { shape } else { Shape::Normal }
    }
}

impl Prior {
    /// The point mass, as `family` writes it.
    pub(super) fn null(family: Family) -> Self {
        let (weights, scales) = match family {
            Family::Point(_) => (vec![1.0, 0.0], vec![0.0, 1.0]),
            _ => (vec![1.0], vec![0.0]),
        };
        Self { shape: family.shape(), mode: 0.0, weights, scales }
    }

    pub(super) fn from_slab(shape: Shape, Slab { weight, scale }: Slab) -> Self {
        let (weights, scales) =
            if weight == 1.0 { (vec![1.0], vec![scale]) } else { (vec![1.0 - weight, weight], vec![0.0, scale]) };
        Self { shape, mode: 0.0, weights, scales }
    }

    /// The (weight, scale) of each component in use.
    pub(super) fn components(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        self.weights.iter().copied().zip(self.scales.iter().copied()).filter(|&(weight, _)| weight > 0.0)
    }

    /// The slab, if there is exactly one and its weight is not so small that products of four would underflow.
    pub(super) fn slab(&self) -> Option<Slab> {
        let mut slabs = self.components().filter(|&(_, scale)| scale > 0.0);
        let (weight, scale) = slabs.next()?;
        (slabs.next().is_none() && weight > 1e-30).then_some(Slab { weight, scale })
    }

    /// The mean and variance.
    pub fn moments(&self) -> (f64, f64) {
        let (first, second) = match self.shape {
            Shape::Normal => (0.0, 1.0),
            Shape::Laplace => (0.0, 2.0),
            Shape::Exponential => (1.0, 2.0),
        };
        let mean: f64 = self.components().map(|(weight, scale)| weight * first * scale).sum();
        let square: f64 = self.components().map(|(weight, scale)| weight * second * scale * scale).sum();
        (self.mode + mean, square - mean * mean)
    }
}
