//! Draws from the posterior. Each test has a random stream of its own.

use crate::batch::zeros;
use crate::tile::Tile;
use bumpalo::Bump;
use numeric::lanes::{Lanes, Simd};
use numeric::random::{Stream, stream};
use numeric::simd::axpy;
use rand::RngExt;
use rand_distr::StandardNormal;

pub(crate) struct Sampler<'t, S: Simd> {
    /// For each lane: its stream, and the slot of the component behind each draw.
    tests: Vec<(Stream, Vec<usize>)>,
    /// Draw after draw.
    pub draws: &'t mut [Lanes<S>],
}

impl<'t, S: Simd> Sampler<'t, S> {
    /// Picks a component for each of `count` draws of `size` quantities. Draws start at zero.
    #[inline(always)]
    pub fn new(tile: &Tile<S>, weights: &[Lanes<S>], seed: u64, count: usize, size: usize, arena: &'t Bump) -> Self {
        let of_lane = |(lane, member): (usize, &crate::data::Member)| {
            let mut stream = stream(seed, &[member.row as u64]);
            let mut total = 0.0;
            let mut running = |weight: &Lanes<S>| {
                total += weight.as_slice()[lane];
                total
            };
            let bounds: Vec<f64> = weights.iter().map(&mut running).collect();
            let points = (0..count).map(|_| stream.random::<f64>() * total);
            let picks = points.map(|point| bounds.partition_point(|&bound| bound <= point)).collect();
            (stream, picks)
        };
        Self {
            tests: tile.members.iter().enumerate().map(of_lane).collect(),
            draws: zeros(tile.simd, arena, count * size),
        }
    }

    /// Makes the draws that picked `slot`, as `mean + Zε`, given the rows of `Z`.
    pub fn draw(&mut self, slot: usize, mean: &[Lanes<S>], root: &[Lanes<S>], rank: usize) {
        let size = mean.len();
        let (mut columns, mut draw) = (Vec::new(), vec![0.0; size]);
        for (lane, (stream, picks)) in self.tests.iter_mut().enumerate() {
            columns.clear();
            for (out, _) in self.draws.chunks_exact_mut(size).zip(&*picks).filter(|&(_, &pick)| pick == slot) {
                if columns.is_empty() {
                    columns.extend((0..rank * size).map(|i| root[i % size * rank + i / size].as_slice()[lane]));
                }
                draw.iter_mut().zip(mean).for_each(|(value, mean)| *value = mean.as_slice()[lane]);
                for column in columns.chunks_exact(size) {
                    axpy(stream.sample(StandardNormal), column, &mut draw);
                }
                out.iter_mut().zip(&draw).for_each(|(out, &value)| out.as_mut_slice()[lane] = value);
            }
        }
    }
}
