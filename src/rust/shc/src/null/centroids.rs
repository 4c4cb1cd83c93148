//! Clusters under Ward's linkage, held as their centroids. With many rows and few columns, computing a cluster's
//! dissimilarities afresh costs less than keeping a matrix of them, which outgrows the cache.

use numeric::lanes::Simd;

use super::chain::{Clusters, refill};
use super::nearest::{first_least, occupy};
use crate::lanes::{LANES, Lanes, flat_mut, greater};
use crate::panels::Panels;

/// From this many rows for each column, centroids were measured to be quicker than the matrix.
pub const ROWS_PER_COLUMN: usize = 60;
/// Panels whose sums are kept in registers at once.
const GROUP: usize = 4;
const WIDTH: usize = GROUP * LANES;

/// The live clusters fill the first places, so that a search shortens with every merge.
#[derive(Default)]
pub struct Centroids {
    columns: usize,
    /// For each group of places: each column, then the squared lengths, then one over the sizes.
    values: Vec<[Lanes<f32>; GROUP]>,
    cluster_at: Vec<usize>,
    place_of: Vec<usize>,
    vacant: Vec<Lanes<u32>>,
    /// One centroid, and its dissimilarities.
    own: Vec<f32>,
    row: Vec<[Lanes<f32>; GROUP]>,
}

impl Centroids {
    /// Begins with each point as a cluster.
    #[inline(always)]
    pub fn reset(&mut self, points: &Panels<f32>) {
        let (n, columns) = (points.rows(), points.columns());
        self.columns = columns;
        refill(&mut self.values, n.div_ceil(WIDTH) * (columns + 2), Default::default());
        for panel in 0..points.count() {
            let group = &mut self.values[panel / GROUP * (columns + 2)..];
            group.iter_mut().zip(points.panel(panel)).for_each(|(column, values)| column[panel % GROUP] = *values);
            group[columns][panel % GROUP] = points.squared_norms(panel);
            group[columns + 1][panel % GROUP] = Lanes::splat(1.0);
        }
        for numbers in [&mut self.cluster_at, &mut self.place_of] {
            numbers.clear();
            numbers.extend(0..n);
        }
        occupy(&mut self.vacant, n);
        self.own.resize(columns, 0.0);
        self.row.resize(n.div_ceil(WIDTH), Default::default());
    }

    /// Where a place's first column is among all the numbers. The next is [`WIDTH`] further on.
    #[inline(always)]
    fn start(&self, place: usize) -> usize {
        place / WIDTH * (self.columns + 2) * WIDTH + place % WIDTH
    }
}

impl Clusters for Centroids {
    #[inline(always)]
    fn nearest<S: Simd>(&mut self, simd: S, cluster: usize) -> usize {
        let (place, columns) = (self.place_of[cluster], self.columns);
        let start = self.start(place);
        let numbers = flat_mut(self.values.as_flattened_mut());
        self.own.iter_mut().enumerate().for_each(|(column, own)| *own = numbers[start + column * WIDTH]);
        let (norm, inverse_size) = (numbers[start + columns * WIDTH], numbers[start + (columns + 1) * WIDTH]);
        let live = &mut self.row[..self.cluster_at.len().div_ceil(WIDTH)];
        for (out, group) in live.iter_mut().zip(self.values.chunks_exact(columns + 2)) {
            let mut products = [Lanes::<f32>::default(); GROUP];
            for (column, &own) in group.iter().zip(&self.own) {
                for k in 0..GROUP {
                    products[k] = products[k] + column[k] * own;
                }
            }
            for k in 0..GROUP {
                let squares = (group[columns][k] + norm) - (products[k] + products[k]);
                out[k] = squares.map(|square| greater(square, 0.0)) / (group[columns + 1][k] + inverse_size);
            }
        }
        // A store of one lane would stall the loads that follow.
        let vacant = self.vacant[place / LANES];
        self.vacant[place / LANES] = Lanes::from_fn(|lane| if lane == place % LANES { u32::MAX } else { vacant[lane] });
        let nearest = first_least(simd, self.row.as_flattened(), &self.vacant);
        self.vacant[place / LANES] = vacant;
        self.cluster_at[nearest]
    }

    /// The height is squared, as in the matrix.
    #[inline(always)]
    fn merge(&mut self, kept: usize, absorbed: usize) -> f32 {
        let (freed, last) = (self.place_of[absorbed], self.cluster_at.len() - 1);
        let [a, b, moved] = [self.place_of[kept], freed, last].map(|place| self.start(place));
        let (numbers, norms) = (flat_mut(self.values.as_flattened_mut()), self.columns * WIDTH);
        let sizes = norms + WIDTH;
        let both = numbers[a + sizes] + numbers[b + sizes];
        let share = numbers[a + sizes] / both;
        let (mut squares, mut norm) = (0.0, 0.0);
        for column in (0..norms).step_by(WIDTH) {
            let gap = numbers[b + column] - numbers[a + column];
            numbers[a + column] += share * gap;
            (squares, norm) = (squares + gap * gap, norm + numbers[a + column] * numbers[a + column]);
        }
        (numbers[a + norms], numbers[a + sizes]) = (norm, share * numbers[b + sizes]);
        (0..=sizes).step_by(WIDTH).for_each(|column| numbers[b + column] = numbers[moved + column]);
        self.place_of[self.cluster_at[last]] = freed;
        self.cluster_at.swap_remove(freed);
        self.vacant[last / LANES][last % LANES] = u32::MAX;
        self.vacant.truncate(last.div_ceil(LANES));
        2.0 * squares / both
    }
}
