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
            self.improve(sizes, progress)?;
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
                transpose(&block, |row, values| band[row * width + at] = values);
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

    /// Visits the rows in turn, moving any whose move lowers the sum of squares.
    #[inline(always)]
    fn improve(&mut self, mut sizes: [usize; 2], progress: &Progress) -> Result<(), Error> {
        let n = self.sides.len();
        let mut since_move = 0;
        for _ in 0..MAX_PASSES {
            if self.rows.len() > QUICK_PASS {
                progress.check()?;
            }
            for (row, side) in self.rows.chunks_exact(self.width).zip(&mut self.sides) {
                let (own, other) = (usize::from(*side), usize::from(!*side));
                let [to_own, to_other] = squared_distances(row, &self.centres[own], &self.centres[other]);
                let (a, b) = (sizes[own] as f64, sizes[other] as f64);
                if a > 1.0 && to_other * b * (a - 1.0) < to_own * a * (b + 1.0) {
                    for (group, weight) in [(own, -1.0 / (a - 1.0)), (other, 1.0 / (b + 1.0))] {
                        for (centre, &x) in self.centres[group].iter_mut().zip(row) {
                            *centre = *centre + (x - *centre) * T::of(weight);
                        }
                    }
                    sizes[own] -= 1;
                    sizes[other] += 1;
                    *side = !*side;
                    since_move = 0;
                } else {
                    since_move += 1;
                    if since_move == n {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }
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
