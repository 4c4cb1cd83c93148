//! One thread's buffers, and the steps from a random stream to a draw's indices.

use ndarray::{Array2, ShapeBuilder};
use numeric::random::Stream;
use numeric::{Progress, vectorized};

use super::centroids::{Centroids, ROWS_PER_COLUMN};
use super::chain::Chain;
use super::sampler::{Detail, Sampler};
use super::spanning::{NARROW, Spanning};
use super::updated::Updated;
use crate::distance::{Pairs, custom_dissimilarities, dissimilarities};
use crate::error::Error;
use crate::lanes::{LANES, Lanes};
use crate::linkage::agglomerate;
use crate::options::{CustomMetric, Linkage, Metric, Options, Test};
use crate::panels::Panels;
use crate::two_means::TwoMeans;

/// How a draw's tree is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    NoTree,
    /// Single-precision dissimilarities and the nearest-neighbour chain.
    Chain,
    /// Single-precision dissimilarities, for the linkages that the chain cannot follow.
    Agglomerate,
    /// As the observed tree is.
    Exact,
}

impl Route {
    pub fn choose(options: &Options, custom: bool) -> Self {
        match options.linkage {
            _ if !options.clusters_draws() => Self::NoTree,
            _ if custom || !options.metric.fits_single_precision() => Self::Exact,
            Linkage::Median | Linkage::Centroid => Self::Agglomerate,
            _ => Self::Chain,
        }
    }

    pub fn detail(self, options: &Options) -> Detail {
        match self {
            Self::NoTree => Detail::InnerProducts,
            Self::Chain | Self::Agglomerate => options.metric.detail(),
            Self::Exact => Detail::Coordinates,
        }
    }

    /// A bound on the memory that a worker needs.
    pub fn bytes(self, sampler: &Sampler) -> f64 {
        let padded = |count: usize| (count + LANES) as f64;
        let points = |columns| 8.0 * padded(sampler.rows) * padded(columns);
        let pairs = Pairs::bytes(sampler.rows);
        match self {
            Self::NoTree => points(sampler.columns()),
            Self::Chain => points(sampler.columns()) + pairs,
            Self::Agglomerate => points(sampler.columns()) + 2.0 * pairs,
            Self::Exact => 3.0 * points(sampler.features) + 2.0 * pairs,
        }
    }
}

pub struct Worker<'a> {
    options: &'a Options,
    route: Route,
    starts: usize,
    custom: Option<CustomMetric<'a>>,
    progress: &'a Progress,
    pub(super) points: Panels<f32>,
    updated: Updated,
    centroids: Centroids,
    chain: Chain,
    spanning: Spanning,
    two_means: TwoMeans<f32>,
    second: Vec<bool>,
    sums: Vec<[Lanes<f32>; 2]>,
}

impl<'a> Worker<'a> {
    pub fn new(
        options: &'a Options,
        route: Route,
        starts: usize,
        custom: Option<CustomMetric<'a>>,
        progress: &'a Progress,
    ) -> Self {
        let (points, centroids, chain, spanning, two_means, second, sums) = Default::default();
        let updated = Updated::new(options.linkage);
        Self {
            options,
            route,
            starts,
            custom,
            progress,
            points,
            updated,
            centroids,
            chain,
            spanning,
            two_means,
            second,
            sums,
        }
    }

    /// Makes one draw and writes its index under each test.
    pub fn draw(&mut self, sampler: &Sampler, rng: &mut Stream, indices: &mut [f64]) -> Result<(), Error> {
        vectorized!(sampler.draw(rng, &mut self.points));
        let height = self.top_split(sampler)?;
        for (index, test) in indices.iter_mut().zip(&self.options.tests) {
            *index = match test {
                Test::TreeHeight => self.options.height_index(height),
                Test::TreeIndex => vectorized!(self.points.cluster_index(&self.second, &mut self.sums)),
                Test::TwoMeansIndex => vectorized!(self.two_means.run(&self.points, self.starts, rng, self.progress))?,
            };
        }
        Ok(())
    }

    /// Returns the height of the draw's last merge in the data's units, and marks its sides.
    fn top_split(&mut self, sampler: &Sampler) -> Result<f64, Error> {
        let Options { metric, linkage, .. } = *self.options;
        let n = sampler.rows;
        let (pairs, scale) = match self.route {
            Route::NoTree => return Ok(f64::NAN),
            Route::Chain
                if (metric, linkage) == (Metric::Euclidean, Linkage::Single) && sampler.columns() <= NARROW =>
            {
                let top = self.spanning.top_split(&self.points, &mut self.second, self.progress)?;
                return Ok(sampler.scale * f64::from(top));
            }
            Route::Chain
                if (metric, linkage) == (Metric::Euclidean, Linkage::WardD2)
                    && n >= ROWS_PER_COLUMN * sampler.columns() =>
            {
                vectorized!(self.centroids.reset(&self.points));
                let top = self.chain.top_split(n, &mut self.centroids, &mut self.second, self.progress)?;
                return Ok(sampler.scale * f64::from(top).sqrt());
            }
            Route::Chain => {
                let squared = linkage == Linkage::WardD2;
                let scale = self.fill_square(sampler, squared)?;
                self.updated.reset(n);
                let top = f64::from(self.chain.top_split(n, &mut self.updated, &mut self.second, self.progress)?);
                return Ok(scale * if squared { top.sqrt() } else { top });
            }
            Route::Agglomerate => {
                let scale = self.fill_square(sampler, false)?;
                (self.updated.square.to_pairs(n), scale)
            }
            Route::Exact => {
                let x = self.coordinates(sampler);
                match self.custom {
                    Some(custom) => (custom_dissimilarities(x.view(), custom)?, 1.0),
                    None => (dissimilarities(x.view(), metric, self.progress)?, 1.0),
                }
            }
        };
        let tree = agglomerate(pairs, linkage, self.progress)?;
        self.second.clear();
        self.second.resize(n, false);
        tree.sides(0)[1].iter().for_each(|&row| self.second[row] = true);
        Ok(scale * tree.nodes()[0].height)
    }

    fn fill_square(&mut self, sampler: &Sampler, squared: bool) -> Result<f64, Error> {
        vectorized!(self.updated.square.fill(&self.points, sampler, self.options.metric, squared, self.progress))
    }

    /// The draw in the data's units, with a column for every feature.
    pub(super) fn coordinates(&self, sampler: &Sampler) -> Array2<f64> {
        let n = sampler.rows;
        let mut values = vec![0.0; n * sampler.features];
        for panel in 0..self.points.count() {
            for (column, drawn) in values.chunks_mut(n).zip(self.points.panel(panel)) {
                for (value, &drawn) in column[panel * LANES..].iter_mut().zip(&drawn.0) {
                    *value = f64::from(drawn) * sampler.scale;
                }
            }
        }
        Array2::from_shape_vec((n, sampler.features).f(), values).expect("one value for each entry")
    }
}
