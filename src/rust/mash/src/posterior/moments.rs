//! Running summaries of a mixture of normals. Spread is summed about the running mean, and each tail
//! by itself, so that nothing is lost when effects dwarf their errors.

use crate::batch::{add_multiple, dot, zeros};
use bumpalo::Bump;
use numeric::lanes::{Lanes, Simd};

#[inline(always)]
pub(crate) fn z_score<S: Simd>(mean: Lanes<S>, variance: Lanes<S>) -> Lanes<S> {
    mean / variance.max(f64::MIN_POSITIVE).sqrt()
}

/// The mixture of one quantity. `weight`, `mean` and `squares` leave out the atom at zero until [`Marginal::finish`].
#[derive(Clone, Copy)]
pub(crate) struct Marginal<S: Simd> {
    weight: Lanes<S>,
    pub mean: Lanes<S>,
    squares: Lanes<S>,
    pub negative: Lanes<S>,
    positive: Lanes<S>,
    pub zero: Lanes<S>,
}

impl<S: Simd> Marginal<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = Lanes::zero(simd);
        Self { weight: zero, mean: zero, squares: zero, negative: zero, positive: zero, zero }
    }

    /// Adds a normal component, which is an atom at zero if it has no variance. `tail` is that of its [`z_score`].
    #[inline(always)]
    pub fn add(&mut self, weight: Lanes<S>, mean: Lanes<S>, variance: Lanes<S>, tail: Lanes<S>) {
        let atom = variance.if_below(f64::MIN_POSITIVE, weight, 0.0);
        let weight = weight - atom;
        let small = weight * tail;
        let large = weight - small;
        self.zero += atom;
        self.negative += mean.if_below(0.0, large, small);
        self.positive += mean.if_below(0.0, small, large);
        self.add_moments(weight, mean, weight * variance);
    }

    /// Adds the mixture of `multiple` times another quantity.
    #[inline(always)]
    pub fn add_multiple(&mut self, other: &Self, multiple: f64) {
        if multiple == 0.0 {
            self.zero += other.zero + other.weight;
            return;
        }
        self.zero += other.zero;
        self.negative += if multiple > 0.0 { other.negative } else { other.positive };
        self.positive += if multiple > 0.0 { other.positive } else { other.negative };
        self.add_moments(other.weight, other.mean * multiple, other.squares * (multiple * multiple));
    }

    /// Completes `mean`, and returns the standard deviation and the local false sign rate.
    #[inline(always)]
    pub fn finish(&mut self) -> (Lanes<S>, Lanes<S>) {
        let nothing = Lanes::zero(self.zero.simd());
        self.add_moments(self.zero, nothing, nothing);
        (self.zero, self.negative) = (self.zero.min(1.0), self.negative.min(1.0));
        ((self.squares / self.weight).sqrt(), (self.zero + self.negative.min(self.positive)).min(1.0))
    }

    #[inline(always)]
    fn add_moments(&mut self, weight: Lanes<S>, mean: Lanes<S>, squares: Lanes<S>) {
        let total = self.weight + weight;
        let (gap, share) = (mean - self.mean, weight / total.max(f64::MIN_POSITIVE));
        self.squares += (gap * gap).mul_add(self.weight * share, squares);
        self.mean = gap.mul_add(share, self.mean);
        self.weight = total;
    }
}

/// The mean and covariance of a mixture of vectors whose weights will sum to one.
pub(crate) struct Joint<'t, S: Simd> {
    weight: Lanes<S>,
    pub mean: &'t mut [Lanes<S>],
    /// The lower triangle.
    pub covariance: &'t mut [Lanes<S>],
    gap: &'t mut [Lanes<S>],
}

impl<'t, S: Simd> Joint<'t, S> {
    #[inline(always)]
    pub fn new(simd: S, size: usize, arena: &'t Bump) -> Self {
        let (mean, gap) = (zeros(simd, arena, size), zeros(simd, arena, size));
        Self { weight: Lanes::zero(simd), mean, covariance: zeros(simd, arena, size * size), gap }
    }

    /// Adds a component as if it had no spread.
    #[inline(always)]
    pub fn add_mean(&mut self, weight: Lanes<S>, mean: &[Lanes<S>]) {
        let (size, total) = (mean.len(), self.weight + weight);
        let share = weight / total.max(f64::MIN_POSITIVE);
        for (i, &mean) in mean.iter().enumerate() {
            self.gap[i] = mean - self.mean[i];
            self.mean[i] = self.gap[i].mul_add(share, self.mean[i]);
            add_multiple(&mut self.covariance[i * size..][..=i], self.gap[i] * (self.weight * share), self.gap);
        }
        self.weight = total;
    }

    /// Adds the spread of a component whose covariance all lanes share.
    #[inline(always)]
    pub fn add_shared_spread(&mut self, weight: Lanes<S>, covariance: &[f64]) {
        let size = self.mean.len();
        for i in 0..size {
            add_multiple(&mut self.covariance[i * size..][..=i], weight, &covariance[i * size..]);
        }
    }

    /// Adds the spread `ZZ'`, given the rows of `Z`.
    #[inline(always)]
    pub fn add_spread(&mut self, weight: Lanes<S>, root: &[Lanes<S>], rank: usize) {
        let size = self.mean.len();
        for (i, row) in root.chunks_exact(rank).enumerate() {
            for (entry, other) in self.covariance[i * size..][..=i].iter_mut().zip(root.chunks_exact(rank)) {
                *entry = dot(weight.simd(), row, other).mul_add(weight, *entry);
            }
        }
    }
}
