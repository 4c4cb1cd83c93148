//! The last merge of a draw's tree, by the nearest-neighbour chain.
//!
//! A merge rewrites one row of the matrix and not its column, whose scattered writes would cost
//! more than everything else. A row catches up on the clusters made since it was last read.

use numeric::lanes::Simd;
use numeric::with_lanes;

use super::nearest::{first_least, occupy};
use super::square::Square;
use crate::lanes::{LANES, Lanes, flat_mut};
use crate::linkage::Merge;
use crate::options::Linkage;

#[derive(Default)]
pub struct Chain {
    chain: Vec<usize>,
    on_chain: Vec<bool>,
    sizes: Vec<Lanes<f32>>,
    /// All ones at the slots that hold no cluster.
    vacant: Vec<Lanes<u32>>,
    /// The live clusters of several rows, oldest first, and the merge that made each.
    made: Vec<(u32, u32)>,
    /// The number of merges that each row reflects.
    seen: Vec<u32>,
    merges: Vec<[usize; 2]>,
}

impl Chain {
    /// Returns the height of the last merge, and marks the rows on one side of it in `second`.
    /// The linkage must be reducible and the dissimilarities non-negative.
    pub fn top_split(&mut self, n: usize, square: &mut Square, linkage: Linkage, second: &mut Vec<bool>) -> f32 {
        self.reset(n, square);
        let mut height = 0.0;
        with_lanes!(|simd| for _ in 1..n {
            let (a, b) = self.next_pair(simd, square);
            height = *entry(square, a, b);
            self.merge(square, linkage, a.min(b), a.max(b), height);
        });
        second.clear();
        second.resize(n, false);
        second[self.merges[n - 2][1]] = true;
        for &[kept, absorbed] in self.merges[..n - 2].iter().rev() {
            second[absorbed] = second[kept];
        }
        height
    }

    #[inline(always)]
    fn reset(&mut self, n: usize, square: &mut Square) {
        let width = n.div_ceil(LANES);
        refill(&mut self.on_chain, n, false);
        refill(&mut self.seen, n, 0);
        refill(&mut self.sizes, width, Lanes::splat(1.0));
        occupy(&mut self.vacant, n);
        self.chain.clear();
        self.made.clear();
        self.merges.clear();
        for slot in 0..n {
            *entry(square, slot, slot) = f32::INFINITY;
        }
    }

    /// Extends the chain until two clusters are each other's nearest, and takes them off it.
    #[inline(always)]
    fn next_pair<S: Simd>(&mut self, simd: S, square: &mut Square) -> (usize, usize) {
        // Slot 0 always holds a cluster, since a merge keeps the earlier slot.
        let mut tip = self.chain.pop().unwrap_or(0);
        loop {
            self.catch_up(square, tip);
            let nearest = first_least(simd, &square.values[tip * square.stride..], &self.vacant);
            self.on_chain[tip] = false;
            // This is the link before the tip, unless a tie or rounding has closed a longer loop.
            if self.on_chain[nearest] {
                while let Some(link) = self.chain.pop() {
                    self.on_chain[link] = false;
                    if link == nearest {
                        break;
                    }
                }
                self.catch_up(square, nearest);
                return (tip, nearest);
            }
            self.on_chain[tip] = true;
            self.chain.push(tip);
            tip = nearest;
        }
    }

    #[inline(always)]
    fn catch_up(&mut self, square: &mut Square, slot: usize) {
        let seen = std::mem::replace(&mut self.seen[slot], self.merges.len() as u32);
        let (stride, values) = (square.stride * LANES, flat_mut(&mut square.values));
        for &(cluster, _) in self.made.iter().rev().take_while(|&&(_, merge)| merge > seen) {
            values[slot * stride + cluster as usize] = values[cluster as usize * stride + slot];
        }
    }

    #[inline(always)]
    fn merge(&mut self, square: &mut Square, linkage: Linkage, a: usize, b: usize, height: f32) {
        let sizes = [a, b].map(|slot| self.sizes[slot / LANES][slot % LANES]);
        let merge = Merge { sizes, height };
        let (before, after) = square.values.split_at_mut(b * square.stride);
        let (kept, absorbed) = (&mut before[a * square.stride..], &*after);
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
        match linkage {
            Linkage::WardD | Linkage::WardD2 => update!(WardD),
            Linkage::Single => update!(Single),
            Linkage::Complete => update!(Complete),
            Linkage::Average => update!(Average),
            Linkage::McQuitty => update!(McQuitty),
            Linkage::Median | Linkage::Centroid => unreachable!("the linkage is not reducible"),
        }
        *entry(square, a, a) = f32::INFINITY;
        self.sizes[a / LANES][a % LANES] = sizes[0] + sizes[1];
        self.vacant[b / LANES][b % LANES] = u32::MAX;
        for (slot, size) in [a, b].into_iter().zip(sizes) {
            if size > 1.0 {
                let place = self.made.iter().rposition(|&(cluster, _)| cluster as usize == slot);
                self.made.remove(place.expect("every cluster of several rows is listed"));
            }
        }
        self.merges.push([a, b]);
        self.seen[a] = self.merges.len() as u32;
        self.made.push((a as u32, self.seen[a]));
    }
}

#[inline(always)]
fn entry(square: &mut Square, row: usize, column: usize) -> &mut f32 {
    &mut square.values[row * square.stride + column / LANES][column % LANES]
}

#[inline(always)]
fn refill<T: Clone>(buffer: &mut Vec<T>, length: usize, value: T) {
    buffer.clear();
    buffer.resize(length, value);
}
