//! The diagnosis by eigenvectors, for LD that must be mended and for the methods that need them.

use super::{Method, Mismatch, Precision, best_s, dense};
use crate::{Correlation, Error};
use ndarray::Array2;
use numeric::simd::{axpy, dot};
use numeric::{Progress, linalg, memory, parallel, vectorized};

pub(super) struct Spectrum {
    /// Small and negative ones are set to 0.
    values: Vec<f64>,
    vectors: Array2<f64>,
    /// z in the basis of the vectors.
    scores: Vec<f64>,
    indefinite: bool,
}

impl Spectrum {
    pub fn new(ld: &dyn Correlation, z: &[f64], zero_below: f64, progress: &Progress) -> Result<Self, Error> {
        memory::require(56.0 * (z.len() as f64).powi(2), "the eigenvectors of the LD")?;
        progress.start(0);
        let matrix = dense::copy(ld, 0.0, progress)?;
        let (mut values, vectors) =
            parallel::abandonable(progress, move || linalg::eigen(matrix.view()))?.ok_or(Error::NoEigenvalues)?;
        let indefinite = values.iter().any(|&value| value < -zero_below.max(super::SMALLEST));
        values.iter_mut().filter(|value| **value < zero_below).for_each(|value| *value = 0.0);
        let mut this = Self { values, vectors, scores: Vec::new(), indefinite };
        this.scores = this.each_vector().map(|vector| dot(vector, z)).collect();
        Ok(this)
    }

    fn each_vector(&self) -> impl Iterator<Item = &[f64]> {
        self.vectors.as_slice_memory_order().expect("an owned, column-major matrix").chunks(self.values.len())
    }

    /// Each direction's variance at this s, and the z-scores' score along it.
    fn directions(&self, s: f64) -> impl Iterator<Item = (f64, f64)> {
        self.values.iter().zip(&self.scores).map(move |(value, &score)| ((1.0 - s) * value + s, score))
    }

    pub fn estimate_s(&self, method: Method, progress: &Progress) -> Result<Mismatch, Error> {
        let s = match method {
            Method::Likelihood => {
                best_s(|s| self.directions(s).map(|(variance, score)| variance.ln() + score * score / variance).sum())
            }
            Method::NullSpace => {
                let null: Vec<f64> = self.directions(0.0).filter(|&(value, _)| value == 0.0).map(|(_, x)| x).collect();
                dot(&null, &null) / null.len().max(1) as f64
            }
            Method::PseudoLikelihood => best_s(|s| {
                if progress.check().is_err() {
                    return 0.0;
                }
                let Precision { diagonal, times_z } = self.precision(s);
                diagonal.iter().zip(times_z).map(|(precision, x)| x * x / precision - precision.ln()).sum()
            }),
        };
        progress.check()?;
        Ok(Mismatch { s, indefinite: self.indefinite })
    }

    /// From the pseudo-inverse if the matrix is singular.
    pub fn precision(&self, s: f64) -> Precision {
        let (mut diagonal, mut times_z) = (vec![0.0; self.values.len()], vec![0.0; self.values.len()]);
        for ((variance, score), vector) in self.directions(s).zip(self.each_vector()) {
            let precision = if variance > 0.0 { variance.recip() } else { 0.0 };
            axpy(score * precision, vector, &mut times_z);
            vectorized!(for (diagonal, x) in diagonal.iter_mut().zip(vector) {
                *diagonal += precision * x * x;
            });
        }
        Precision { diagonal, times_z }
    }
}
