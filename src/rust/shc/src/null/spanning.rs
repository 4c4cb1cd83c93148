//! The last merge of Euclidean single linkage, as the longest edge of Prim's spanning tree.
//!
//! It needs no matrix, so it is much quicker than the chain on narrow draws. That matters because
//! single linkage makes chain-shaped trees, in which nearly every node is large.

use numeric::{Progress, with_lanes};

use super::nearest::{first_least, occupy};
use crate::error::Error;
use crate::lanes::{LANES, Lanes, lesser};
use crate::panels::Panels;

/// The most columns for which this beats a matrix of inner products.
pub const NARROW: usize = 32;

/// The points not yet in the tree fill the first places; one that joins is replaced by the last.
#[derive(Default)]
pub struct Spanning {
    outside: Vec<Lanes<f32>>,
    /// Squared distances to the tree.
    gaps: Vec<Lanes<f32>>,
    vacant: Vec<Lanes<u32>>,
    /// Each place's row; past the points outside, those in the tree, latest first.
    rows: Vec<usize>,
}

impl Spanning {
    /// Returns the height of the last merge, and marks the rows on one side of it in `second`.
    pub fn top_split(
        &mut self,
        points: &Panels<f32>,
        second: &mut Vec<bool>,
        progress: &Progress,
    ) -> Result<f32, Error> {
        let (n, width) = (points.rows(), points.columns());
        self.reset(points);
        let mut joined = [0.0; NARROW];
        let (mut place, mut longest, mut beyond) = (0, 0.0, 1);
        with_lanes!(|simd| {
            for left in (1..n).rev() {
                if left % 256 == 0 {
                    progress.check()?;
                }
                self.take_out(place, left, &mut joined[..width]);
                let gaps = &mut self.gaps[..left.div_ceil(LANES)];
                for (gaps, panel) in gaps.iter_mut().zip(self.outside.chunks_exact(width)) {
                    let mut squares = Lanes::<f32>::default();
                    for (&column, &value) in panel.iter().zip(&joined) {
                        squares = squares + (column - value) * (column - value);
                    }
                    *gaps = gaps.zip(squares, lesser);
                }
                place = first_least(simd, gaps, &self.vacant);
                let gap = gaps[place / LANES][place % LANES];
                if gap > longest {
                    (longest, beyond) = (gap, left);
                }
            }
            Ok::<_, Error>(())
        })?;
        // The tree takes in all of one side before it crosses the longest edge.
        second.clear();
        second.resize(n, false);
        self.rows[..beyond].iter().for_each(|&row| second[row] = true);
        Ok(longest.sqrt())
    }

    fn reset(&mut self, points: &Panels<f32>) {
        self.outside.clear();
        for panel in 0..points.count() {
            self.outside.extend_from_slice(points.panel(panel));
            self.outside.resize((panel + 1) * points.columns(), Lanes::default());
        }
        self.gaps.clear();
        self.gaps.resize(points.count(), Lanes::splat(f32::INFINITY));
        occupy(&mut self.vacant, points.rows());
        self.rows.clear();
        self.rows.extend(0..points.rows());
    }

    /// Moves the point at `place` into `joined`, and the point at `last` into its place.
    #[inline(always)]
    fn take_out(&mut self, place: usize, last: usize, joined: &mut [f32]) {
        let (to, from) = (place / LANES * joined.len(), last / LANES * joined.len());
        for (column, value) in joined.iter_mut().enumerate() {
            let moved = self.outside[from + column][last % LANES];
            *value = std::mem::replace(&mut self.outside[to + column][place % LANES], moved);
        }
        self.gaps[place / LANES][place % LANES] = self.gaps[last / LANES][last % LANES];
        self.vacant[last / LANES][last % LANES] = u32::MAX;
        self.rows.swap(place, last);
    }
}
