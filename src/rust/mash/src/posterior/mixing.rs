//! The posterior of one tile: weigh the components, then mix their posteriors.

use super::moments::{Joint, Marginal, z_score};
use super::samples::Sampler;
use super::transformation::Transformation;
use crate::batch::{dot, normalise_logs, zeros};
use crate::model::Model;
use crate::projection::{Projection, Projector};
use crate::tile::Tile;
use bumpalo::Bump;
use numeric::lanes::{Lanes, Simd};
use numeric::with_lanes;

/// A component of rank two or more is skipped for tests that give it less weight than this.
const NEGLIGIBLE: f64 = 1e-14;

/// Some of a model's components, as their slots and log weights.
pub(crate) struct Mixture(pub Vec<(usize, f64)>);

impl Mixture {
    /// The members of `components`, the model's own, whose weight is above `threshold`.
    pub fn new(components: &[usize], weights: &[f64], threshold: f64) -> Self {
        let slots = components.iter().enumerate().filter(|&(_, &p)| weights[p] > threshold);
        Self(slots.map(|(slot, &p)| (slot, weights[p].ln())).collect())
    }

    /// The log-likelihood of the mixture, and the posterior weight of each member.
    #[inline(always)]
    pub fn weigh<'t, S: Simd>(
        &self,
        simd: S,
        log_likelihoods: &[Lanes<S>],
        arena: &'t Bump,
    ) -> (Lanes<S>, &'t [Lanes<S>]) {
        let terms = zeros(simd, arena, self.0.len());
        for (term, &(slot, log_weight)) in terms.iter_mut().zip(&self.0) {
            *term = log_likelihoods[slot] + log_weight;
        }
        (normalise_logs(simd, terms), terms)
    }
}

/// What is wanted of the posterior of `M diag(units) b`.
pub(crate) struct Wanted<'t, S: Simd> {
    pub marginals: bool,
    pub covariance: bool,
    /// The seed and the number of draws.
    pub samples: Option<(u64, usize)>,
    /// `M` and the units; `None` asks for `b` itself.
    pub transformation: Option<(&'t Transformation, &'t [Lanes<S>])>,
}

pub(crate) struct Summaries<'t, S: Simd> {
    pub marginals: &'t mut [Marginal<S>],
    pub joint: Option<Joint<'t, S>>,
    pub sampler: Option<Sampler<'t, S>>,
    tails: &'t mut [Lanes<S>],
}

/// Every component of a model, seen through one tile.
pub(crate) struct Evaluation<'t, S: Simd> {
    model: &'t Model<'t>,
    tile: &'t Tile<'t, S>,
    wanted: Wanted<'t, S>,
    /// One for each family.
    projections: &'t mut [Projection<'t, S>],
    /// One for each slot.
    pub log_likelihoods: &'t [Lanes<S>],
}

impl<S: Simd> Wanted<'_, S> {
    /// Whether even a component with a known covariance must supply a root of it.
    fn root(&self) -> bool {
        self.samples.is_some() || self.transformation.is_some()
    }

    fn joint(&self) -> bool {
        self.covariance || self.root()
    }
}

impl<'t, S: Simd> Evaluation<'t, S> {
    #[inline(always)]
    pub fn new(model: &'t Model, tile: &'t Tile<'t, S>, wanted: Wanted<'t, S>, arena: &'t Bump) -> Self {
        let projector = Projector::new(model, tile, wanted.joint(), arena);
        let projections = arena.alloc_slice_fill_with(model.families.len(), |_| Projection::Zero);
        let log_likelihoods =
            zeros(tile.simd, arena, model.families.iter().map(|family| family.components.len()).sum());
        for (projection, family) in projections.iter_mut().zip(&model.families) {
            let logs;
            (*projection, logs) = projector.evaluate(family, arena);
            for (component, &log) in family.components.iter().zip(logs) {
                log_likelihoods[component.slot] = log;
            }
        }
        Self { model, tile, wanted, projections, log_likelihoods }
    }

    /// Mixes the members of `mixture` by their posterior weights `shares`. `identity` is the identity on the effects.
    #[inline(never)]
    pub fn mix(
        self,
        mixture: &Mixture,
        shares: &[Lanes<S>],
        identity: &Transformation,
        arena: &'t Bump,
    ) -> Summaries<'t, S> {
        with_lanes!(self.tile.simd => self.mix_families(mixture, shares, identity, arena))
    }

    #[inline(always)]
    fn mix_families(
        self,
        mixture: &Mixture,
        shares: &[Lanes<S>],
        identity: &Transformation,
        arena: &'t Bump,
    ) -> Summaries<'t, S> {
        let Self { model, tile, wanted, projections, log_likelihoods } = self;
        let simd = tile.simd;
        let weights = zeros(simd, arena, log_likelihoods.len());
        for (&(slot, _), &share) in mixture.0.iter().zip(shares) {
            weights[slot] = share;
        }
        for (projection, family) in projections.iter().zip(&model.families) {
            if !matches!(projection, Projection::Zero | Projection::Line(_)) {
                for component in &family.components {
                    weights[component.slot] =
                        weights[component.slot].if_below(NEGLIGIBLE, 0.0, weights[component.slot]);
                }
            }
        }

        let ones = &*arena.alloc_slice_fill_copy(tile.size, Lanes::splat(simd, 1.0));
        let (transformation, units) = wanted.transformation.unwrap_or((identity, ones));
        let size = transformation.outputs();
        let mut out = Summaries {
            marginals: arena.alloc_slice_fill_copy(if wanted.marginals { size } else { 0 }, Marginal::new(simd)),
            joint: if wanted.covariance { Some(Joint::new(simd, size, arena)) } else { None },
            sampler: wanted.samples.map(|(seed, count)| Sampler::new(tile, weights, seed, count, size, arena)),
            tails: zeros(simd, arena, if wanted.marginals { size } else { 0 }),
        };
        let (means, variances, centre) =
            (zeros(simd, arena, size), zeros(simd, arena, size), zeros(simd, arena, tile.size));
        let any_root =
            wanted.joint() || projections.iter().any(|projection| matches!(projection, Projection::Direct(_)));
        let root = zeros(simd, arena, if any_root { size * tile.size } else { 0 });

        for (projection, family) in projections.iter_mut().zip(&model.families) {
            if let (Projection::Line(line), false) = (&*projection, wanted.joint()) {
                let mut along = Marginal::new(simd);
                for component in &family.components {
                    let (mean, variance) = line.posterior(component);
                    along.add(weights[component.slot], mean, variance, z_score(mean, variance).normal_tail());
                }
                for (marginal, &multiple) in out.marginals.iter_mut().zip(line.direction) {
                    marginal.add_multiple(&along, multiple);
                }
                continue;
            }
            let mut loadings = None;
            for component in &family.components {
                let weight = weights[component.slot];
                if weight.largest() == 0.0 {
                    continue;
                }
                match projection {
                    Projection::Zero => {
                        means.fill(Lanes::zero(simd));
                        variances.fill(Lanes::zero(simd));
                    }
                    Projection::Spectral(spectral) if !wanted.root() => {
                        spectral.marginals(tile, component, means, variances);
                        if let Some(joint) = &mut out.joint {
                            joint.add_shared_spread(weight, spectral.spectrum.covariance(component.scale));
                        }
                    }
                    Projection::Ridge(ridge) => ridge.marginals(tile, component.variance, means, variances),
                    Projection::Factor(factor) if !wanted.joint() => {
                        factor.marginals(simd, component.variance, means, variances)
                    }
                    _ => {
                        let known = match loadings {
                            Some(known) => known,
                            None => *loadings.insert(transformation.loadings(simd, units, projection.basis(), arena)),
                        };
                        let rank = known.len() / size;
                        let (root, centre) = (&mut root[..known.len()], &mut centre[..rank]);
                        root.copy_from_slice(known);
                        projection.root(tile, component, root, centre);
                        for (q, row) in root.chunks_exact(rank).enumerate() {
                            (means[q], variances[q]) = (dot(simd, row, centre), dot(simd, row, row));
                        }
                        if let Some(joint) = &mut out.joint {
                            joint.add_spread(weight, root, rank);
                        }
                        if let Some(sampler) = &mut out.sampler {
                            sampler.draw(component.slot, means, root, rank);
                        }
                    }
                }
                out.add(weight, means, variances, matches!(projection, Projection::Zero));
            }
        }
        out
    }
}

impl<S: Simd> Summaries<'_, S> {
    #[inline(always)]
    fn add(&mut self, weight: Lanes<S>, means: &[Lanes<S>], variances: &[Lanes<S>], is_atom: bool) {
        if is_atom {
            for marginal in self.marginals.iter_mut() {
                marginal.zero += weight;
            }
        } else {
            // Three short loops overlap their long chains of dependent instructions better than one.
            for ((tail, &mean), &variance) in self.tails.iter_mut().zip(means).zip(variances) {
                *tail = z_score(mean, variance);
            }
            for tail in self.tails.iter_mut() {
                *tail = tail.normal_tail();
            }
            for (q, (marginal, &tail)) in self.marginals.iter_mut().zip(&*self.tails).enumerate() {
                marginal.add(weight, means[q], variances[q], tail);
            }
        }
        if let Some(joint) = &mut self.joint {
            joint.add_mean(weight, means);
        }
    }
}
