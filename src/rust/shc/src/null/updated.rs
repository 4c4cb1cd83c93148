//! Clusters whose dissimilarities are kept in a square matrix, by the updates of Lance and Williams.
//!
//! A merge rewrites one row of the matrix and not its column, whose scattered writes would cost
//! more than everything else. A row catches up on the clusters made since it was last read.

use numeric::lanes::Simd;

use super::chain::{Clusters, refill};
use super::nearest::{first_least, occupy};
use super::square::Square;
use crate::lanes::{LANES, Lanes, flat_mut};
use crate::linkage::Merge;
use crate::options::Linkage;

pub struct Updated {
    /// Its dissimilarities must not be negative.
    pub square: Square,
    linkage: Linkage,
    sizes: Vec<Lanes<f32>>,
    /// All ones at the slots that hold no cluster.
    vacant: Vec<Lanes<u32>>,
    /// The live clusters of several rows, oldest first, and the merge that made each.
    made: Vec<(u32, u32)>,
    /// The number of merges that each row reflects.
    seen: Vec<u32>,
    merges: u32,
}

impl Updated {
    pub fn new(linkage: Linkage) -> Self {
        let (square, sizes, vacant, made, seen, merges) = Default::default();
        Self { square, linkage, sizes, vacant, made, seen, merges }
    }

    /// Begins with each of the square's `n` rows as a cluster.
    pub fn reset(&mut self, n: usize) {
        refill(&mut self.seen, n, 0);
        refill(&mut self.sizes, n.div_ceil(LANES), Lanes::splat(1.0));
        occupy(&mut self.vacant, n);
        self.made.clear();
        self.merges = 0;
        (0..n).for_each(|slot| *self.entry(slot, slot) = f32::INFINITY);
    }

    #[inline(always)]
    fn entry(&mut self, row: usize, column: usize) -> &mut f32 {
        &mut self.square.values[row * self.square.stride + column / LANES][column % LANES]
    }

    #[inline(always)]
    fn catch_up(&mut self, slot: usize) {
        let seen = std::mem::replace(&mut self.seen[slot], self.merges);
        let (stride, values) = (self.square.stride * LANES, flat_mut(&mut self.square.values));
        assert!(self.seen.len() <= stride && self.seen.len() * stride <= values.len());
        let values = values.as_mut_ptr();
        for &(cluster, _) in self.made.iter().rev().take_while(|&&(_, merge)| merge > seen) {
            // SAFETY: `slot` and `cluster` have each indexed `seen`, so they are rows and columns of the square.
            unsafe { *values.add(slot * stride + cluster as usize) = *values.add(cluster as usize * stride + slot) };
        }
    }
}

impl Clusters for Updated {
    #[inline(always)]
    fn nearest<S: Simd>(&mut self, simd: S, slot: usize) -> usize {
        self.catch_up(slot);
        first_least(simd, &self.square.values[slot * self.square.stride..], &self.vacant)
    }

    #[inline(always)]
    fn merge(&mut self, a: usize, b: usize) -> f32 {
        self.catch_up(a);
        self.catch_up(b);
        let (sizes, height) = ([a, b].map(|slot| self.sizes[slot / LANES][slot % LANES]), *self.entry(a, b));
        let merge = Merge { sizes, height };
        let (before, after) = self.square.values.split_at_mut(b * self.square.stride);
        let (kept, absorbed) = (&mut before[a * self.square.stride..], &*after);
        // One loop for each linkage, so that none has a branch inside.
        macro_rules! update {
            ($linkage:ident) => {
                for ((to_a, to_b), sizes) in kept.iter_mut().zip(absorbed).zip(&self.sizes) {
                    *to_a = Lanes::from_fn(
                        #[inline(always)]
                        |lane| Linkage::$linkage.update(merge, sizes[lane], to_a[lane], to_b[lane]).abs(),
                    );
                }
            };
        }
        match self.linkage {
            Linkage::WardD | Linkage::WardD2 => update!(WardD),
            Linkage::Single => update!(Single),
            Linkage::Complete => update!(Complete),
            Linkage::Average => update!(Average),
            Linkage::McQuitty => update!(McQuitty),
            Linkage::Median | Linkage::Centroid => unreachable!("the linkage is not reducible"),
        }
        *self.entry(a, a) = f32::INFINITY;
        self.sizes[a / LANES][a % LANES] = sizes[0] + sizes[1];
        self.vacant[b / LANES][b % LANES] = u32::MAX;
        for (slot, size) in [a, b].into_iter().zip(sizes) {
            if size > 1.0 {
                let place = self.made.iter().rposition(|&(cluster, _)| cluster as usize == slot);
                self.made.remove(place.expect("every cluster of several rows is listed"));
            }
        }
        self.merges += 1;
        self.seen[a] = self.merges;
        self.made.push((a as u32, self.merges));
        height
    }
}
