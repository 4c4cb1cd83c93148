//! The effects, and passing their changes through LD.
//!
//! Reading LD is the cost of a fit, and most effects are tiny and hardly move. So each variant
//! remembers the effect that it last *applied* to the others, and sends again only when its posterior
//! mean is further from that than a threshold. Nothing is lost: the error vanishes with the threshold.

use super::posterior::{Model, load};
use crate::ranges::{joined, split};
use crate::study::Study;
use numeric::lanes::Lanes;
use numeric::{Halt, Progress, memory, parallel, with_lanes};
use std::ops::Range;

/// The most times that a block is swept while it is in cache.
const ROUNDS: usize = 100;
/// No standardised effect is above 1, so one this large is diverging, and is left to the guard.
const DIVERGING: f64 = 4.0;

pub struct State<'a> {
    pub study: &'a Study<'a>,
    /// Runs of variants without LD between them, and runs of those that make a thread's task.
    blocks: Vec<Range<usize>>,
    pub tasks: Vec<Range<usize>>,
    /// The square root of 1 - shrinkage, by which each variant's correlations are multiplied.
    pub attenuation: Vec<f64>,
    pub applied: Vec<f64>,
    /// The sum over other variants of correlation x attenuation x applied effect.
    pub neighbours: Vec<f64>,
}

/// The part of the state that one task may change.
struct Part<'a> {
    study: &'a Study<'a>,
    first: usize,
    attenuation: &'a [f64],
    applied: &'a mut [f64],
    neighbours: &'a mut [f64],
}

impl Part<'_> {
    #[inline(always)]
    fn apply(&mut self, variant: usize, effect: f64) {
        let at = variant - self.first;
        let own = self.neighbours[at];
        self.study.ld.row(variant).add_to(
            (effect - self.applied[at]) * self.attenuation[variant],
            self.neighbours,
            self.first,
        );
        (self.applied[at], self.neighbours[at]) = (effect, own);
    }

    /// Updates one variant if it would move by more than `threshold` standard errors. Returns its b.
    #[inline(always)]
    fn visit(&mut self, model: Model, variant: usize, threshold: f64) -> f64 {
        let b = self.study.r[variant] - self.attenuation[variant] * self.neighbours[variant - self.first];
        let (mean, precision) = model.mean(variant, b);
        if precision * (mean - self.applied[variant - self.first]).powi(2) > threshold * threshold {
            self.apply(variant, mean);
        }
        b
    }

    /// The variants of `block` that have something to apply.
    fn find_moved(&self, model: Model, block: Range<usize>, threshold: f64, moved: &mut Vec<usize>) {
        let local = block.start - self.first..block.end - self.first;
        let (r, attenuation) = (&self.study.r[block.clone()], &self.attenuation[block.clone()]);
        let (applied, neighbours) = (&self.applied[local.clone()], &self.neighbours[local]);
        moved.clear();
        with_lanes!(|simd| for at in (0..r.len()).step_by(Lanes::width(simd)) {
            let b = load(simd, r, at) - load(simd, attenuation, at) * load(simd, neighbours, at);
            let (mean, precision) = model.means(block.start + at, b);
            let change = mean - load(simd, applied, at);
            let size = precision * change * change;
            if size.largest() > threshold * threshold {
                let lanes = (at..r.len()).zip(size.as_slice());
                moved.extend(lanes.filter(|(_, size)| **size > threshold * threshold).map(|(at, _)| block.start + at));
            }
        });
    }
}

impl<'a> State<'a> {
    pub fn new(study: &'a Study<'a>, shrink: f64) -> Result<Self, Halt> {
        let blocks = joined(&study.ld.independent_blocks(), 64);
        let zeros = || memory::zeros(study.r.len(), "the effects");
        let mut attenuation = zeros()?;
        attenuation.fill((1.0 - shrink).sqrt());
        Ok(Self { study, tasks: joined(&blocks, 1000), blocks, attenuation, applied: zeros()?, neighbours: zeros()? })
    }

    pub fn clear(&mut self) {
        self.applied.fill(0.0);
        self.neighbours.fill(0.0);
    }

    /// Each task's part, with its blocks.
    fn parts(&mut self) -> impl Iterator<Item = (Part<'_>, &[Range<usize>])> {
        let Self { study, blocks, tasks, attenuation, applied, neighbours } = self;
        let (study, blocks, attenuation) = (&**study, &blocks[..], &attenuation[..]);
        tasks.iter().zip(split(applied, tasks).zip(split(neighbours, tasks))).map(
            move |(task, (applied, neighbours))| {
                let [from, to] =
                    [task.start, task.end].map(|variant| blocks.partition_point(|block| block.start < variant));
                (Part { study, first: task.start, attenuation, applied, neighbours }, &blocks[from..to])
            },
        )
    }

    /// Sweeps each block, by decreasing `priority`, until no variant has more than `threshold`
    /// standard errors to apply. Returns whether all got there.
    pub fn settle(
        &mut self,
        model: Model,
        priority: &[f64],
        threshold: f64,
        progress: &Progress,
    ) -> Result<bool, Halt> {
        let settled = parallel::try_map_with(self.parts(), Vec::new, |moved, (mut part, blocks)| {
            let mut settled = true;
            for block in blocks {
                let mut disturbed = block.clone();
                for _ in 0..ROUNDS {
                    part.find_moved(model, disturbed, threshold, moved);
                    let (Some(&first), Some(&last)) = (moved.first(), moved.last()) else { break };
                    disturbed = first..last + 1;
                    moved.sort_unstable_by(|&a, &b| priority[b].total_cmp(&priority[a]).then(a.cmp(&b)));
                    for variants in moved.chunks(1024) {
                        progress.check()?;
                        for (i, &variant) in variants.iter().enumerate() {
                            if let Some(&next) = variants.get(i + 1) {
                                part.study.ld.row(next).prefetch();
                            }
                            part.visit(model, variant, threshold);
                            let span = part.study.ld.row(variant).span();
                            disturbed = disturbed.start.min(span.start)..disturbed.end.max(span.end);
                        }
                    }
                    if moved.iter().any(|&variant| part.applied[variant - part.first].abs() > DIVERGING) {
                        break;
                    }
                }
                settled &= moved.is_empty();
            }
            Ok(settled)
        })?;
        Ok(!settled.contains(&false))
    }

    /// Visits every variant once, in order, and records in `seen` the b that each met.
    pub fn sweep_in_order(
        &mut self,
        model: Model,
        threshold: f64,
        seen: &mut [f64],
        progress: &Progress,
    ) -> Result<(), Halt> {
        let tasks = self.tasks.clone();
        parallel::try_map(self.parts().zip(split(seen, &tasks)), |((mut part, _), seen)| {
            for (variant, seen) in (part.first..).zip(seen) {
                if variant % 1024 == 0 {
                    progress.check()?;
                }
                *seen = part.visit(model, variant, threshold);
            }
            Ok(())
        })
        .map(drop)
    }

    /// Sums `neighbours` afresh in the blocks that hold any of `changed`, which increase. After a
    /// divergence, subtracting would leave only rounding error.
    pub fn reapply(&mut self, changed: &[Range<usize>], progress: &Progress) -> Result<(), Halt> {
        let touched = |block: &&Range<usize>| {
            changed
                .get(changed.partition_point(|range| range.end <= block.start))
                .is_some_and(|range| range.start < block.end)
        };
        parallel::try_map(self.parts(), |(mut part, blocks)| {
            for block in blocks.iter().filter(touched) {
                part.neighbours[block.start - part.first..block.end - part.first].fill(0.0);
                for variant in block.clone() {
                    let effect = std::mem::take(&mut part.applied[variant - part.first]);
                    if effect != 0.0 {
                        progress.check()?;
                        part.apply(variant, effect);
                    }
                }
            }
            Ok(())
        })
        .map(drop)
    }

    /// The b of `variants`.
    pub fn residuals(&self, variants: Range<usize>, b: &mut Vec<f64>) {
        let others = self.attenuation[variants.clone()].iter().zip(&self.neighbours[variants.clone()]);
        b.clear();
        b.extend(
            self.study.r[variants]
                .iter()
                .zip(others)
                .map(|(r, (attenuation, neighbours))| r - attenuation * neighbours),
        );
    }
}
