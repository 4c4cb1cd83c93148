//! What to cluster by and what to test.

use ndarray::ArrayView2;

use crate::error::{Error, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    Euclidean,
    Maximum,
    Manhattan,
    Canberra,
    Binary,
    Minkowski(f64),
    /// One minus Pearson's correlation.
    Correlation,
}

impl Metric {
    /// The Minkowski metric of a power, by its own name if it has one.
    pub fn minkowski(power: f64) -> Self {
        match power {
            1.0 => Self::Manhattan,
            2.0 => Self::Euclidean,
            _ => Self::Minkowski(power),
        }
    }
}

/// The dissimilarities between a matrix's rows, in the order of an R `dist`. It is only ever
/// called on the thread that calls [`fit`](crate::fit).
pub type CustomMetric<'a> = &'a dyn Fn(ArrayView2<f64>) -> Result<Vec<f64>, Error>;

/// The methods of R's `hclust`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    WardD2,
    WardD,
    Single,
    Complete,
    Average,
    McQuitty,
    Median,
    Centroid,
}

/// How a null draw is split, and the index of the split's strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// The top of its tree; the 2-means cluster index, which is small for a strong split.
    TreeIndex,
    /// The top of its tree; the height, which is large for a strong split.
    TreeHeight,
    /// One run of 2-means; the 2-means cluster index.
    TwoMeansIndex,
}

/// How sample eigenvalues become the null's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Estimator {
    /// Lowered by a common amount, but not below the noise.
    Soft,
    /// As they are.
    Sample,
    /// Raised to the noise.
    Hard,
}

#[derive(Clone, Copy, Debug)]
pub struct CovarianceOptions {
    pub estimator: Estimator,
    /// Lower the noise to an estimate from principal-component scores, if that is smaller.
    pub use_scores: bool,
    /// Keep feature means and strong factors from being counted as noise.
    pub guard: bool,
}

impl Default for CovarianceOptions {
    fn default() -> Self {
        Self { estimator: Estimator::Soft, use_scores: false, guard: true }
    }
}

/// Stop descending the tree where the family-wise rule fails.
#[derive(Clone, Copy, Debug)]
pub struct Stopping {
    pub alpha: f64,
    /// The position, in [`Options::tests`], of the test that decides.
    pub test: usize,
    /// Decide by the empirical p-value instead of the Gaussian one.
    pub empirical: bool,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub metric: Metric,
    pub linkage: Linkage,
    /// All are made on the same null draws.
    pub tests: Vec<Test>,
    /// The null draws at each node.
    pub n_sim: usize,
    /// Nodes of fewer rows are not tested.
    pub n_min: usize,
    pub covariance: CovarianceOptions,
    pub stopping: Option<Stopping>,
    /// Measure a split's height `h` as `h^2 / 2`, Ward's increase in the sum of squares.
    pub half_squared_height: bool,
    /// Seeds every draw.
    pub key: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            metric: Metric::Euclidean,
            linkage: Linkage::WardD2,
            tests: vec![Test::TreeIndex],
            n_sim: 100,
            n_min: 10,
            covariance: CovarianceOptions::default(),
            stopping: None,
            half_squared_height: false,
            key: 0,
        }
    }
}

impl Options {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        ensure(self.n_sim >= 1 && self.n_min >= 3, "n_sim must be at least 1 and n_min at least 3")?;
        ensure(self.stopping.map_or(0, |s| s.test) < self.tests.len(), "the deciding test must be among the tests")
    }

    /// Whether any test builds a tree on the null draws.
    pub(crate) fn clusters_draws(&self) -> bool {
        self.tests.iter().any(|&test| test != Test::TwoMeansIndex)
    }

    pub(crate) fn height_index(&self, height: f64) -> f64 {
        if self.half_squared_height { height * height / 2.0 } else { height }
    }
}
