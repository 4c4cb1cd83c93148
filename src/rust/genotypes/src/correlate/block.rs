//! The calls of 256 variants, and their correlations with those of another such block.

use super::differences::{Differences, Rows, Sums};
use super::plane::{GAP, Plane, WIDTH};
use crate::variant::{Genotypes, Tally};
use ld::Value;
use numeric::{Halt, Progress, vectorized};

pub struct Block {
    pub plane: Plane,
    /// `None` if no call is missing.
    gaps: Option<Differences>,
    samples: usize,
    /// The mean count over the calls; 0 without any.
    mean: [f64; WIDTH],
    /// 1 / sqrt(sum of squares about the mean); 0 without variation.
    pub scale: [f64; WIDTH],
    pub frequency: Vec<f64>,
}

impl Block {
    /// From at most [`WIDTH`] variants that have only calls, each with its tally.
    pub fn new(variants: &[(Genotypes, Tally)], samples: usize, progress: &Progress) -> Result<Self, Halt> {
        let (mut mean, mut scale, mut sums, mut missing) = ([0.0; WIDTH], [0.0; WIDTH], [0; WIDTH], [0; WIDTH]);
        for (k, (_, tally)) in variants.iter().enumerate() {
            let [present, first, second] = [tally.present, tally.first, tally.second].map(|count| count as i64);
            let spread = (first + 3 * second) * present - (first + second).pow(2);
            missing[k] = (samples as i64 - present) as i32;
            sums[k] = (first + second) as i32 + GAP * missing[k];
            if spread > 0 {
                (mean[k], scale[k]) = (2.0 * tally.frequency(), (tally.present / spread as f64).sqrt());
            }
        }
        let calls: Vec<_> = variants.iter().map(|(genotypes, _)| genotypes.calls().expect("all are calls")).collect();
        let plane = Plane::new(&calls, samples, sums, missing);
        Ok(Self {
            gaps: plane.has_gaps().then(|| Differences::new(Rows::Gaps(&calls, samples), progress)).transpose()?,
            plane,
            samples,
            mean,
            scale,
            frequency: variants.iter().map(|(_, tally)| tally.frequency()).collect(),
        })
    }

    /// Fills `runs` with correlations with `other`. `differences` are those of this block's counts.
    pub fn correlate<T: Value>(
        &self,
        differences: &Differences,
        other: &Self,
        runs: Vec<Run<T>>,
        sums: &mut [Sums; 4],
    ) {
        let rows = runs.first().map_or(0, |run| run.row)..runs.last().map_or(0, |run| run.row + 1);
        sums.iter_mut().for_each(Vec::clear);
        let [counts, own_gaps, their_gaps, both_gaps] = sums;
        // A missing call counts as its variant's mean, so the gaps of each side meet the counts and gaps of the other.
        differences.times_values(rows.clone(), &other.plane, counts);
        if let Some(gaps) = &self.gaps {
            gaps.times_values(rows.clone(), &other.plane, own_gaps);
            if other.gaps.is_some() {
                gaps.times_gaps(rows.clone(), &other.plane, both_gaps);
            }
        }
        if let Some(gaps) = &other.gaps {
            if std::ptr::eq(self, other) {
                their_gaps.clone_from(own_gaps);
            } else {
                let columns = runs.last().map_or(0, |run| run.first + run.values.len());
                gaps.times_values(0..columns, &self.plane, their_gaps);
            }
            transpose(their_gaps);
        }
        let (has_gaps, samples) = (self.gaps.is_some() || other.gaps.is_some(), self.samples as f64);
        vectorized!(for Run { row, first, values } in runs {
            let (mean, scale, at) = (self.mean[row], self.scale[row], first..first + values.len());
            let (means, scales) = (&other.mean[at.clone()], &other.scale[at.clone()]);
            let [counts, own_gaps, their_gaps, both_gaps] =
                sums.each_ref().map(|sums| &sums.get(row).unwrap_or(&[0; WIDTH])[at.clone()]);
            let correlation = |k: usize, products: f64| T::of((products * (scale * scales[k])).clamp(-1.0, 1.0));
            if !has_gaps {
                for k in 0..values.len() {
                    values[k] = correlation(k, f64::from(counts[k]) - means[k] * (mean * samples));
                }
                continue;
            }
            for k in 0..values.len() {
                // Less what the planes' gaps have added.
                let (own_gaps, their_gaps) = (own_gaps[k] - GAP * both_gaps[k], their_gaps[k] - GAP * both_gaps[k]);
                let weight = f64::from(their_gaps) + mean * (f64::from(both_gaps[k]) - samples);
                let known = f64::from(counts[k] - GAP * their_gaps);
                values[k] = correlation(k, known + mean * f64::from(own_gaps) + means[k] * weight);
            }
        });
    }
}

/// Where the correlations of one variant of a block go, with those of another block from its `first` on.
pub struct Run<'a, T> {
    pub row: usize,
    pub first: usize,
    pub values: &'a mut [T],
}

fn transpose(sums: &mut Sums) {
    /// The rows of a tile are a kilobyte apart, and more than these would crowd one another out of the cache.
    const TILE: usize = 8;
    sums.resize(WIDTH, [0; WIDTH]);
    let sums = sums.as_flattened_mut();
    for top in (0..WIDTH).step_by(TILE) {
        for j in top..WIDTH {
            (top..j.min(top + TILE)).for_each(|k| sums.swap(j * WIDTH + k, k * WIDTH + j));
        }
    }
}
