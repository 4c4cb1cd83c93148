//! Draws of `n` points from a node's null Gaussian, divided by its largest standard deviation.

use rand::Rng;
use rand_distr::{ChiSquared, Distribution};

use super::normals::Normals;
use crate::covariance::NullCovariance;
use crate::lanes::{LANES, Lanes};
use crate::panels::Panels;

/// How much of a draw the tests need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Inner products between the points. The features at the noise floor then collapse into a
    /// triangular Bartlett factor of their Wishart matrix, whatever their number.
    InnerProducts,
    /// Also each point's sum over the features, which takes one direction out of the floor.
    InnerProductsAndSums,
    /// Every feature that varies.
    Coordinates,
}

pub struct Sampler {
    pub rows: usize,
    pub features: usize,
    /// The factor that restores the data's units.
    pub scale: f64,
    /// The standard deviation of each column that is drawn in full.
    deviations: Vec<f32>,
    floor_deviation: f32,
    /// The squared diagonal of the Bartlett factor.
    diagonal: Vec<ChiSquared<f64>>,
    /// A point's sum over the features is the sum of its first columns with these weights.
    pub sum_weights: Vec<f32>,
}

impl Sampler {
    /// The covariance must not be zero.
    pub fn new(rows: usize, covariance: &NullCovariance, detail: Detail) -> Self {
        let features = covariance.features();
        let largest = covariance.simulated(0);
        let deviation = |variance: f64| (variance / largest).sqrt() as f32;
        // Directions this far below the first change nothing in single precision.
        let negligible = largest * 1e-24;
        let floor = Some(covariance.simulated(features - 1))
            .filter(|&floor| floor > negligible && detail != Detail::Coordinates);
        let mut deviations: Vec<f32> = (0..features)
            .map(|j| covariance.simulated(j))
            .take_while(|&variance| variance > floor.unwrap_or(negligible))
            .map(deviation)
            .collect();
        let mut freedom = floor.map_or(0, |_| features - deviations.len());
        let floor_deviation = floor.map_or(0.0, deviation);
        let mut sum_weights = Vec::new();
        if detail == Detail::InnerProductsAndSums {
            sum_weights.resize(deviations.len(), 1.0);
            if freedom > 0 {
                deviations.push(floor_deviation);
                sum_weights.push((freedom as f32).sqrt());
                freedom -= 1;
            }
        }
        let diagonal = (0..rows.min(freedom))
            .map(|j| ChiSquared::new((freedom - j) as f64).expect("positive degrees of freedom"))
            .collect();
        Self { rows, features, scale: largest.sqrt(), deviations, floor_deviation, diagonal, sum_weights }
    }

    pub fn columns(&self) -> usize {
        self.deviations.len() + self.diagonal.len()
    }

    #[inline(always)]
    pub fn draw(&self, rng: &mut impl Rng, points: &mut Panels<f32>) {
        points.reshape(self.rows, self.deviations.len(), self.diagonal.len());
        let mut normals = Normals::new(rng);
        for panel in 0..points.count() {
            let height = points.height(panel);
            let real = Lanes::from_fn(|lane| if lane < height { 1.0 } else { 0.0 });
            let columns = points.panel_mut(panel);
            normals.fill(columns);
            let (dense, triangle) = columns.split_at_mut(self.deviations.len());
            for (column, &deviation) in dense.iter_mut().zip(&self.deviations) {
                *column = *column * (real * deviation);
            }
            let corner = triangle.iter_mut().zip(&self.diagonal).skip(panel * LANES);
            for (on_diagonal, (column, square)) in corner.enumerate() {
                let value = square.sample(rng).sqrt() as f32;
                column.0[..on_diagonal].fill(0.0);
                column[on_diagonal] = value;
            }
            for column in triangle {
                *column = *column * (real * self.floor_deviation);
            }
        }
    }
}
