//! The null distribution of the indices: draws, their top splits, and p-values.

mod centroids;
mod chain;
mod nearest;
mod normals;
mod sampler;
mod single;
mod spanning;
mod square;
#[cfg(test)]
mod tests;
mod updated;
mod worker;

use std::sync::{Mutex, PoisonError};

use ndarray::{Array2, ArrayView1};
use numeric::{Progress, memory, parallel, random};

use crate::covariance::NullCovariance;
use crate::error::Error;
use crate::options::{CustomMetric, Options, Test};
use sampler::{Detail, Sampler};
use worker::{Route, Worker};

/// About the nanoseconds of work that a thread takes at a time.
const BATCH: usize = 50_000;

/// A group of rows whose null is wanted. `id` names its random streams.
pub struct Null<'a> {
    pub id: usize,
    pub rows: usize,
    pub covariance: &'a NullCovariance,
}

/// A guess at the nanoseconds that one draw takes.
pub fn draw_cost(rows: usize, features: usize) -> usize {
    rows * (60 + rows * (50 + features.min(rows)) / 128)
}

/// Whether a rotation of the draws could change their indices.
pub fn draws_coordinates(options: &Options, custom: bool) -> bool {
    Route::choose(options, custom).detail(options) == Detail::Coordinates
}

/// For each null, the indices of its draws (rows) under each test (columns). 2-means gets the
/// best of `starts` runs.
pub fn simulate(
    nulls: &[Null],
    options: &Options,
    starts: usize,
    custom: Option<CustomMetric>,
    progress: &Progress,
) -> Result<Vec<Array2<f64>>, Error> {
    let route = Route::choose(options, custom.is_some());
    let detail = route.detail(options);
    let samplers: Vec<Sampler> = nulls.iter().map(|null| Sampler::new(null.rows, null.covariance, detail)).collect();
    let workers = affordable_workers(samplers.iter().map(|sampler| route.bytes(sampler)).fold(0.0, f64::max))?;

    let tests = options.tests.len();
    let mut results = vec![Array2::zeros((options.n_sim, tests)); nulls.len()];
    let mut jobs: Vec<_> = nulls.iter().zip(&samplers).zip(&mut results).collect();
    jobs.sort_by_key(|((null, _), _)| std::cmp::Reverse(null.rows));
    let queue = Mutex::new(jobs.into_iter().flat_map(|((null, sampler), indices)| {
        let cost = draw_cost(null.rows, sampler.features);
        let draws = BATCH.div_ceil(cost.max(null.rows * sampler.columns()));
        let batches = indices.as_slice_mut().expect("a new array is contiguous").chunks_mut(draws * tests);
        batches.enumerate().map(move |(batch, out)| (null.id, sampler, cost, batch * draws, out))
    }));
    let serve = |custom: Option<CustomMetric>| {
        let mut worker = Worker::new(options, route, starts, custom, progress);
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        while let Some((id, sampler, cost, first, out)) = next() {
            for (draw, indices) in (first..).zip(out.chunks_mut(tests)) {
                worker.draw(sampler, &mut random::stream(options.key, &[id as u64, draw as u64]), indices)?;
            }
            progress.advance(cost * out.len() / tests)?;
        }
        Ok::<_, Error>(())
    };
    if custom.is_some() && route == Route::Exact {
        serve(custom)?;
    } else {
        parallel::try_map(0..workers, |_| serve(None))?;
    }
    drop(queue);
    Ok(results)
}

/// As many threads as can each hold `bytes` of buffers in half the memory, but at least one.
fn affordable_workers(bytes: f64) -> Result<usize, Error> {
    const WHAT: &str = "one null draw";
    memory::require(bytes, WHAT)?;
    let mut workers = parallel::threads();
    while workers > 1 && memory::require(2.0 * bytes * workers as f64, WHAT).is_err() {
        workers /= 2;
    }
    Ok(workers)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PValues {
    /// The share of draws with a split at least as strong.
    pub empirical: f64,
    /// The same from a Gaussian fitted to the draws; NaN for a single draw.
    pub gaussian: f64,
}

impl PValues {
    /// Those of a group that cannot be split.
    pub(crate) const ONE: Self = Self { empirical: 1.0, gaussian: 1.0 };

    pub(crate) fn new(test: Test, observed: f64, draws: ArrayView1<f64>) -> Self {
        let count = draws.len() as f64;
        let mean = draws.sum() / count;
        let deviation = (draws.fold(0.0, |sum, draw| sum + (draw - mean).powi(2)) / (count - 1.0)).sqrt();
        let at_most = draws.iter().filter(|&&draw| draw <= observed).count() as f64;
        let (stronger, excess) =
            if test == Test::TreeHeight { (count - at_most, observed - mean) } else { (at_most, mean - observed) };
        Self { empirical: stronger / count, gaussian: libm::erfc(excess / deviation / std::f64::consts::SQRT_2) / 2.0 }
    }
}
