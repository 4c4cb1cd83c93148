//! What the search asks of a model, and the rules for ties and negligible terms that both follow.

use crate::Error;
use numeric::{simd, vectorized};

/// Terms this far below a sum, in logs, cannot change it in double precision.
pub const NEGLIGIBLE: f64 = 40.0;

/// Some traits to leave out, as positions in the set, and the log A of those that remain.
#[derive(Debug, Clone)]
pub struct Omission {
    pub positions: Vec<usize>,
    pub log_shared: f64,
}

/// The subsets that leave out a given number of traits.
#[derive(Debug, Clone)]
pub struct Level {
    pub log_sum: f64,
    /// The best of them, if the sum gave it at no cost.
    pub best: Option<Omission>,
}

impl Level {
    /// From the log B_t.
    pub fn of_single_omissions(logs: &[f64]) -> Self {
        let position = first_largest(logs);
        let best = Omission { positions: vec![position], log_shared: logs[position] };
        Self { log_sum: simd::log_sum_exp(logs), best: Some(best) }
    }
}

/// A model's log sums for a set of traits, given in increasing order. Successive sets mostly differ
/// by one removal, and the models update their state to suit.
pub trait Evidence {
    /// The numbers of SNPs and of traits.
    fn shape(&self) -> (usize, usize);

    fn is_correlated(&self) -> bool;

    /// A cheap upper bound of log A.
    fn shared_ceiling(&mut self, set: &[usize]) -> Result<f64, Error>;

    /// log A.
    fn shared(&mut self, set: &[usize]) -> Result<f64, Error>;

    /// The terms of A. One that is more than `depth` below the largest may be given as minus infinity.
    fn shared_by_snp(&mut self, set: &[usize], depth: f64) -> Result<Vec<f64>, Error>;

    /// The position of the largest B_t, which a few SNPs often settle.
    fn weakest(&mut self, set: &[usize]) -> Result<usize, Error>;

    /// The levels that leave out `omitted` traits, and perhaps some of the next, up to `most`.
    fn levels(&mut self, set: &[usize], omitted: usize, most: usize) -> Result<Vec<Level>, Error>;

    /// The best subset of a level that came without it.
    fn best_omission(&mut self, set: &[usize], omitted: usize) -> Result<Omission, Error>;

    /// log C_t for the traits at `positions`, each exact relative to the largest of them.
    fn misaligned(&mut self, set: &[usize], positions: &[usize]) -> Result<Vec<f64>, Error>;
}

/// Whether `a` is larger than `b` by more than rounding. SNPs in perfect LD and repeated traits tie.
#[inline(always)]
pub fn exceeds(a: f64, b: f64) -> bool {
    a - b > 1e-9f64.max(8.0 * f64::EPSILON * a.abs().min(b.abs()))
}

pub fn first_largest(logs: &[f64]) -> usize {
    let top = simd::max(logs);
    /// Tested at once, without a branch for each.
    const RUN: usize = 32;
    let ties = |log: &f64| !exceeds(top, *log);
    let run = vectorized!(logs.chunks(RUN).position(|run| run.iter().fold(false, |any, log| any | ties(log))));
    run.and_then(|run| Some(run * RUN + logs[run * RUN..].iter().position(ties)?)).unwrap_or(0)
}

/// The position of the largest of some partial log sums, if it stays so whatever the others gain, up
/// to `log_gain(position)` each.
pub fn settled_largest(logs: &[f64], log_gain: impl Fn(usize) -> f64) -> Option<usize> {
    let leader = first_largest(logs);
    // Two terms that are each below half of the leader need no closer look.
    let beaten = |i: usize| {
        logs[i].max(log_gain(i)) < logs[leader] - 0.7 || exceeds(logs[leader], log_add(logs[i], log_gain(i)))
    };
    (0..logs.len()).all(|i| i == leader || beaten(i)).then_some(leader)
}

/// ln(e^a + e^b).
pub fn log_add(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low - high > -NEGLIGIBLE { high + (low - high).exp().ln_1p() } else { high }
}

/// The members of `before` that `after` lacks; `None` unless `after` is a subset. Both are increasing.
pub fn removed(before: &[usize], after: &[usize]) -> Option<Vec<usize>> {
    // Mostly one member has gone, and the two agree on either side of it.
    let shared = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    if before.get(shared + 1..) == Some(&after[shared..]) {
        return Some(vec![before[shared]]);
    }
    let mut kept = after.iter().peekable();
    let gone = before.iter().copied().filter(|member| kept.next_if_eq(&member).is_none()).collect();
    kept.peek().is_none().then_some(gone)
}

/// `set` without the members at `positions`.
pub fn without(set: &[usize], positions: &[usize]) -> Vec<usize> {
    let (mut kept, mut positions) = (set.to_vec(), positions.to_vec());
    positions.sort_unstable();
    for &position in positions.iter().rev() {
        kept.remove(position);
    }
    kept
}
