//! The last merge of a draw's tree, by the nearest-neighbour chain.

use numeric::lanes::Simd;
use numeric::{Halt, Progress, parallel, with_lanes};

/// A few milliseconds of the largest draws.
const MERGES_PER_CHECK: usize = 256;

/// Clusters under a reducible linkage. Each is named by its first row.
pub trait Clusters {
    fn nearest<S: Simd>(&mut self, simd: S, cluster: usize) -> usize;

    /// Returns the height. `kept` is the earlier of the two.
    fn merge(&mut self, kept: usize, absorbed: usize) -> f32;
}

#[derive(Default)]
pub struct Chain {
    chain: Vec<usize>,
    on_chain: Vec<bool>,
    merges: Vec<[usize; 2]>,
}

impl Chain {
    /// Returns the height of the last merge of `n` rows, and marks the rows on one side of it in `second`.
    pub fn top_split(
        &mut self,
        n: usize,
        clusters: &mut impl Clusters,
        second: &mut Vec<bool>,
        progress: &Progress,
    ) -> Result<f32, Halt> {
        refill(&mut self.on_chain, n, false);
        self.chain.clear();
        self.merges.clear();
        let mut height = 0.0;
        for merges in parallel::blocks(n - 1, MERGES_PER_CHECK) {
            if merges.start > 0 {
                progress.check()?;
            }
            with_lanes!(|simd| for _ in merges {
                let (a, b) = self.next_pair(simd, clusters);
                height = clusters.merge(a.min(b), a.max(b));
                self.merges.push([a.min(b), a.max(b)]);
            });
        }
        refill(second, n, false);
        second[self.merges[n - 2][1]] = true;
        for &[kept, absorbed] in self.merges[..n - 2].iter().rev() {
            second[absorbed] = second[kept];
        }
        Ok(height)
    }

    /// Extends the chain until two clusters are each other's nearest, and takes them off it.
    #[inline(always)]
    fn next_pair<S: Simd>(&mut self, simd: S, clusters: &mut impl Clusters) -> (usize, usize) {
        // Row 0 always names a cluster.
        let mut tip = self.chain.pop().unwrap_or(0);
        loop {
            let nearest = clusters.nearest(simd, tip);
            self.on_chain[tip] = false;
            // This is the link before the tip, unless a tie or rounding has closed a longer loop.
            if self.on_chain[nearest] {
                while let Some(link) = self.chain.pop() {
                    self.on_chain[link] = false;
                    if link == nearest {
                        break;
                    }
                }
                return (tip, nearest);
            }
            self.on_chain[tip] = true;
            self.chain.push(tip);
            tip = nearest;
        }
    }
}

#[inline(always)]
pub fn refill<T: Clone>(buffer: &mut Vec<T>, length: usize, value: T) {
    buffer.clear();
    buffer.resize(length, value);
}
