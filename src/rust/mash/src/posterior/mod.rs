//! Likelihoods and posteriors under a given prior, streamed block by block.

mod mixing;
mod moments;
mod outputs;
mod samples;
mod transformation;

pub(crate) use mixing::{Evaluation, Mixture, Wanted};
pub use outputs::Outputs;
pub(crate) use outputs::{Output, Writer};
pub(crate) use transformation::Transformation;

use crate::Error;
use crate::batch::{LogProduct, zeros};
use crate::data::{Data, tiles};
use crate::model::{Model, Prior};
use crate::tile::Tile;
use bumpalo::Bump;
use mixing::Summaries;
use ndarray::ArrayView2;
use numeric::lanes::{Lanes, Simd};
use numeric::{Progress, memory, parallel, with_lanes};
use std::ops::Range;

/// Tests in one task.
pub(crate) const BLOCK: usize = 256;

pub struct PosteriorOptions<'a> {
    /// Components of no more than this weight are left out of the posterior, but not of the likelihood.
    pub threshold: f64,
    /// What each estimate and error was divided by. Results are in the original units.
    pub units: Option<ArrayView2<'a, f64>>,
    /// Reports `M b` in place of `b`.
    pub transformation: Option<ArrayView2<'a, f64>>,
    pub seed: u64,
}

impl Default for PosteriorOptions<'_> {
    fn default() -> Self {
        Self { threshold: 1e-10, units: None, transformation: None, seed: 0 }
    }
}

/// Fills `outputs` under the prior with these `weights`, which sum to one.
pub fn posterior(
    data: Data,
    prior: &Prior,
    weights: &[f64],
    options: &PosteriorOptions,
    mut outputs: Outputs,
    progress: &Progress,
) -> Result<(), Error> {
    Error::unless_sized("pi", weights.len() == prior.count() && weights.iter().any(|&w| w > options.threshold))?;
    Error::unless_sized("Shat_alpha", options.units.is_none_or(|units| units.dim() == data.estimates.dim()))?;
    Error::unless_sized("A", options.transformation.is_none_or(|m| m.ncols() == data.conditions()))?;
    let draws = outputs.samples.as_ref().map_or(0, |samples| samples.ncols());
    memory::require(128.0 * draws as f64 * parallel::threads() as f64, "the posterior samples")?;

    let alternative = alternative_weights(weights, outputs.alternative_log_likelihood.is_some());
    let is_needed = |&p: &usize| {
        weights[p] > 0.0
            || alternative[p] > 0.0
            || (p == 0 && prior.point_mass)
            || outputs.relative_log_likelihoods.is_some()
    };
    let components: Vec<usize> = (0..prior.count()).filter(is_needed).collect();
    let job = Job {
        model: Model::new(data, prior, &components, progress)?,
        whole: Mixture::new(&components, weights, 0.0),
        alternative: Mixture::new(&components, &alternative, 0.0),
        active: Mixture::new(&components, weights, options.threshold),
        identity: Transformation::identity(data.conditions()),
        transformation: options.transformation.map(Transformation::new),
        options,
        progress,
    };
    let blocks = parallel::blocks(data.tests(), BLOCK).map(|rows| (outputs.take_rows(rows.len()), rows));
    progress.start(data.tests());
    parallel::try_map_with(blocks, Bump::new, |arena, (mut outputs, rows)| job.run(rows, &mut outputs, arena)).map(drop)
}

/// The weights without the first component, renormalised; all zero if they are not `wanted`.
fn alternative_weights(weights: &[f64], wanted: bool) -> Vec<f64> {
    let total: f64 = weights[1..].iter().sum();
    let share = |w: f64| if total > 0.0 { w / total } else { 1.0 / (weights.len() - 1) as f64 };
    weights.iter().enumerate().map(|(p, &w)| if wanted && p > 0 { share(w) } else { 0.0 }).collect()
}

struct Job<'a, 'o> {
    model: Model<'a>,
    whole: Mixture,
    alternative: Mixture,
    active: Mixture,
    identity: Transformation,
    transformation: Option<Transformation>,
    options: &'a PosteriorOptions<'o>,
    progress: &'a Progress,
}

impl Job<'_, '_> {
    #[inline(never)]
    fn run(&self, rows: Range<usize>, out: &mut Outputs, arena: &mut Bump) -> Result<(), Error> {
        with_lanes!(|simd| self.fill(simd, rows.clone(), out, arena))?;
        Ok(self.progress.advance(rows.len())?)
    }

    #[inline(always)]
    fn fill<S: Simd>(&self, simd: S, rows: Range<usize>, out: &mut Outputs, arena: &mut Bump) -> Result<(), Error> {
        let model = &self.model;
        let members = model.groups.sort(&model.data, rows.clone());
        let mut tile = Tile::new(simd, &model.data, &model.groups);
        let size = self.transformation.as_ref().unwrap_or(&self.identity).outputs();
        for members in tiles(&members, Lanes::<S>::WIDTH) {
            self.progress.check()?;
            arena.reset();
            tile.load(members, arena);
            let (units, log_units) = self.units(&tile, arena);
            let wanted = Wanted {
                marginals: out.mean.is_some(),
                covariance: out.covariance.is_some(),
                samples: out.samples.as_ref().map(|samples| (self.options.seed, samples.ncols() / size)),
                transformation: self.transformation.as_ref().map(|transformation| (transformation, units)),
            };
            let evaluation = Evaluation::new(model, &tile, wanted, arena);
            let writer = Writer::new(&tile, rows.start);
            let (total, shares) = self.active.weigh(simd, evaluation.log_likelihoods, arena);
            if (total * 0.0).sum() != 0.0 {
                return Err(Error::NonFinite);
            }
            for (column, &share) in shares.iter().enumerate() {
                writer.put(&mut out.weights, column, share);
            }
            self.write_likelihoods(&writer, evaluation.log_likelihoods, log_units, out, arena);
            if out.mean.is_some() || out.covariance.is_some() || out.samples.is_some() {
                let summaries = evaluation.mix(&self.active, shares, &self.identity, arena);
                let ones = arena.alloc_slice_fill_copy(size, Lanes::splat(simd, 1.0));
                write_summaries(&writer, summaries, if self.transformation.is_some() { ones } else { units }, out);
            }
        }
        Ok(())
    }

    /// The tile's units, and the sum of their logarithms.
    #[inline(always)]
    fn units<'t, S: Simd>(&self, tile: &Tile<S>, arena: &'t Bump) -> (&'t [Lanes<S>], Lanes<S>) {
        let (units, mut log_units) = (zeros(tile.simd, arena, tile.size), LogProduct::new(tile.simd));
        units.fill(Lanes::splat(tile.simd, 1.0));
        if let Some(matrix) = &self.options.units {
            for (c, unit) in units.iter_mut().enumerate() {
                *unit = tile.gather(matrix, c);
                log_units.push(*unit);
            }
        }
        (units, log_units.total())
    }

    #[inline(always)]
    fn write_likelihoods<S: Simd>(
        &self,
        writer: &Writer<S>,
        logs: &[Lanes<S>],
        log_units: Lanes<S>,
        out: &mut Outputs,
        arena: &Bump,
    ) {
        writer.put(&mut out.null_log_likelihood, 0, logs[0] - log_units);
        for (mixture, output) in
            [(&self.whole, &mut out.log_likelihood), (&self.alternative, &mut out.alternative_log_likelihood)]
        {
            if output.is_some() {
                writer.put(output, 0, mixture.weigh(log_units.simd(), logs, arena).0 - log_units);
            }
        }
        if out.relative_log_likelihoods.is_some() {
            let mut largest = logs[0];
            for &log in logs {
                largest = largest.max(log);
            }
            writer.put(&mut out.largest_log_likelihood, 0, largest);
            for (column, &log) in logs.iter().enumerate() {
                writer.put(&mut out.relative_log_likelihoods, column, log - largest);
            }
        }
    }
}

#[inline(always)]
fn write_summaries<S: Simd>(writer: &Writer<S>, summaries: Summaries<S>, units: &[Lanes<S>], out: &mut Outputs) {
    let size = units.len();
    for (q, marginal) in summaries.marginals.iter_mut().enumerate() {
        let (sd, lfsr) = marginal.finish();
        writer.put(&mut out.mean, q, marginal.mean * units[q]);
        writer.put(&mut out.sd, q, sd * units[q]);
        writer.put(&mut out.lfdr, q, marginal.zero);
        writer.put(&mut out.negative, q, marginal.negative);
        writer.put(&mut out.lfsr, q, lfsr);
    }
    if let Some(joint) = summaries.joint {
        for a in 0..size {
            for b in 0..size {
                writer.put(
                    &mut out.covariance,
                    a * size + b,
                    joint.covariance[a.max(b) * size + a.min(b)] * (units[a] * units[b]),
                );
            }
        }
    }
    if let Some(sampler) = summaries.sampler {
        for (column, (&draw, &unit)) in sampler.draws.iter().zip(units.iter().cycle()).enumerate() {
            writer.put(&mut out.samples, column, draw * unit);
        }
    }
}
