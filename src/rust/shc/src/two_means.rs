//! Hartigan's 2-means from random starts.
//!
//! How good an optimum the algorithm finds is part of the null distribution: Lloyd's iteration
//! would make the test anti-conservative, and better starts would make it blunt.

use numeric::Progress;
use rand::{Rng, RngExt};

use crate::error::Error;
use crate::lanes::{LANES, Lanes, Real, transpose};
use crate::panels::Panels;

/// Every move lowers the sum of squares, so only rounding could make the passes go on this long.
const MAX_PASSES: usize = 1000;
/// A pass over fewer lanes than this is too short to be worth interrupting.
const QUICK_PASS: usize = 4096;

#[derive(Default)]
pub struct TwoMeans<T> {
    /// The points one after another, `width` lanes each.
    rows: Vec<Lanes<T>>,
    width: usize,
    centres: [Vec<Lanes<T>>; 2],
    sides: Vec<bool>,
    sums: Vec<[Lanes<T>; 2]>,
    /// Whether each row is in the second group of the best split.
    pub best: Vec<bool>,
}

impl<T: Real> TwoMeans<T> {
    /// The least cluster index over `starts` runs; NaN if the points are all equal.
    #[inline(always)]
    pub fn run(
        &mut self,
        points: &Panels<T>,
        starts: usize,
        rng: &mut impl Rng,
        progress: &Progress,
    ) -> Result<f64, Error> {
        self.load(points);
        let mut least = f64::INFINITY;
        for start in 0..starts {
            progress.check()?;
            let sizes = self.start(points.rows(), rng);
            self.improve(points, sizes, progress)?;
            let index = points.cluster_index(&self.sides, &mut self.sums);
            if start == 0 || index < least {
                least = index;
                self.best.clone_from(&self.sides);
            }
        }
        Ok(least)
    }

    #[inline(always)]
    fn load(&mut self, points: &Panels<T>) {
        let width = points.columns().div_ceil(LANES);
        self.width = width;
        self.rows.clear();
        self.rows.resize(points.count() * LANES * width, Lanes::default());
        for (panel, band) in self.rows.chunks_mut(LANES * width).enumerate() {
            for (at, columns) in points.panel(panel).chunks(LANES).enumerate() {
                let mut block = [Lanes::default(); LANES];
                block[..columns.len()].copy_from_slice(columns);
                transpose(&mut block);
                for (row, values) in block.iter().enumerate() {
                    band[row * width + at] = *values;
                }
            }
        }
        self.rows.truncate(points.rows() * width);
    }

    /// Gives each row to the nearer of two distinct random rows, and returns the groups' sizes.
    #[inline(always)]
    fn start(&mut self, n: usize, rng: &mut impl Rng) -> [usize; 2] {
        let row = |i: usize| &self.rows[i * self.width..][..self.width];
        let first = rng.random_range(0..n);
        let mut second = (first + rng.random_range(1..n)) % n;
        if row(first) == row(second) {
            let others: Vec<usize> = (0..n).filter(|&i| row(i) != row(first)).collect();
            if !others.is_empty() {
                second = others[rng.random_range(0..others.len())];
            }
        }
        self.sides.clear();
        for centre in &mut self.centres {
            centre.clear();
            centre.resize(self.width, Lanes::default());
        }
        let mut sizes = [0; 2];
        for i in 0..n {
            let [to_first, to_second] = squared_distances(row(i), row(first), row(second));
            let side = i == second || to_second < to_first;
            self.sides.push(side);
            sizes[usize::from(side)] += 1;
            for (sum, &x) in self.centres[usize::from(side)].iter_mut().zip(row(i)) {
                *sum = *sum + x;
            }
        }
        for (centre, size) in self.centres.iter_mut().zip(sizes) {
            for sum in centre {
                *sum = *sum / T::of(size as f64);
            }
        }
        sizes
    }

    /// Visits the rows in turn until a whole round moves none.
    #[inline(always)]
    fn improve(&mut self, points: &Panels<T>, mut sizes: [usize; 2], progress: &Progress) -> Result<(), Error> {
        let mut since_move = 0;
        for _ in 0..MAX_PASSES {
            if self.rows.len() > QUICK_PASS {
                progress.check()?;
            }
            for panel in 0..points.count() {
                let rows = panel * LANES..panel * LANES + points.height(panel);
                if self.width == 1 && self.is_settled(points.panel(panel), &self.sides[rows.clone()], sizes) {
                    since_move += rows.len();
                } else {
                    for row in rows {
                        since_move = if self.visit(row, &mut sizes) { 0 } else { since_move + 1 };
                    }
                }
                if since_move >= points.rows() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Moves a row to the other group if that lowers the sum of squares, and says whether it did.
    #[inline(always)]
    fn visit(&mut self, index: usize, sizes: &mut [usize; 2]) -> bool {
        let row = &self.rows[index * self.width..][..self.width];
        let own = usize::from(self.sides[index]);
        let other = 1 - own;
        let [to_own, to_other] = squared_distances(row, &self.centres[own], &self.centres[other]);
        let moves = to_other < to_own * reach(sizes[own], sizes[other]);
        if moves {
            sizes[own] -= 1;
            sizes[other] += 1;
            self.sides[index] = other == 1;
            for (group, sign) in [(own, -1.0), (other, 1.0)] {
                let weight = T::of(sign / sizes[group] as f64);
                for (centre, &x) in self.centres[group].iter_mut().zip(row) {
                    *centre = *centre + (x - *centre) * weight;
                }
            }
        }
        moves
    }

    /// Whether no row of a narrow panel would move. This costs about as much as one visit.
    #[inline(always)]
    fn is_settled(&self, panel: &[Lanes<T>], sides: &[bool], sizes: [usize; 2]) -> bool {
        let (mut to_first, mut to_second) = (Lanes::<T>::default(), Lanes::<T>::default());
        for ((&column, &a), &b) in panel.iter().zip(&self.centres[0][0].0).zip(&self.centres[1][0].0) {
            to_first = to_first + (column - a) * (column - a);
            to_second = to_second + (column - b) * (column - b);
        }
        let gains = std::hint::black_box([
            to_first * T::of(reach(sizes[0], sizes[1])) - to_second,
            to_second * T::of(reach(sizes[1], sizes[0])) - to_first,
        ]);
        sides.iter().enumerate().all(|(lane, &side)| gains[usize::from(side)][lane] <= T::zero())
    }
}

/// A row moves when its squared distance to the other group's mean is below this multiple of that
/// to its own. The last row of a group never does.
#[inline(always)]
fn reach(own: usize, other: usize) -> f64 {
    if own > 1 { (own * (other + 1)) as f64 / ((own - 1) * other) as f64 } else { 0.0 }
}

#[inline(always)]
fn squared_distances<T: Real>(row: &[Lanes<T>], a: &[Lanes<T>], b: &[Lanes<T>]) -> [f64; 2] {
    let (mut to_a, mut to_b) = (Lanes::<T>::default(), Lanes::<T>::default());
    for ((&x, &a), &b) in row.iter().zip(a).zip(b) {
        to_a = to_a + (x - a) * (x - a);
        to_b = to_b + (x - b) * (x - b);
    }
    [to_a.sum().into(), to_b.sum().into()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{close, cluster_index, gaussian};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(30))]

        #[test]
        fn ends_where_no_single_move_helps(n in 3..70_usize, p in 1..40_usize, seed: u64) {
            let x = gaussian(n, p, seed);
            let mut two_means = TwoMeans::default();
            let mut rng = numeric::random::stream(seed, &[1]);
            let found = two_means.run(&Panels::from_rows(x.view()), 2, &mut rng, &Progress::default()).unwrap();
            let index_moving = |moved: usize| {
                let (a, b): (Vec<usize>, Vec<usize>) = (0..n).partition(|&i| two_means.best[i] != (i == moved));
                if a.is_empty() || b.is_empty() { 1.0 } else { cluster_index(x.view(), [&a, &b]) }
            };
            prop_assert!(close(found, index_moving(n), 1e-10));
            prop_assert!((0..n).all(|row| index_moving(row) >= found - 1e-10));
        }
    }
}
