//! The sums for independent studies, where a set's log Bayes factor L_j is the sum of its traits' l_jt.
//!
//! One kernel gives both B_t and C_t. With k the top SNP of trait t, T the sum of t's Bayes factors,
//! and primes for sums over j ≠ k:
//!
//! B_t = B'_t + exp(L_k - l_kt), and C_t = T B'_t - A' + exp(L_k - l_kt) T'.
//!
//! No SNP but k holds over half of T, so the subtraction loses at most one bit.

mod subsets;

use crate::Error;
use crate::evidence::{
    Evidence, Level, NEGLIGIBLE, Omission, exceeds, first_largest, log_add, removed, settled_largest,
};
use crate::marginals::{Marginals, log_sum_without, position_of_max, positions_from};
use numeric::{Progress, memory, parallel, simd, vectorized};

/// With more than one SNP in this many left, reading them all beats picking them out.
const GATHER_PAYS_BELOW: usize = 12;
/// Fewer terms than this in one pass are not worth sharing between threads.
const TERMS_PER_TASK: usize = 1 << 16;
/// The SNPs within these log distances of the top are tried in turn, since they often settle the weakest trait ...
const TRIAL_DEPTHS: [f64; 2] = [7.0, 14.0];
/// ... but up to this many traits cost less to sum whole than to try.
const FEW_TRAITS: usize = 8;
/// Doubles underflow near e^-708. Above this log, terms lost in that way are negligible.
const LEAST_SAFE_LOG: f64 = -600.0;

pub struct Independent<'a> {
    marginals: Marginals,
    /// exp(-l_jt) for each trait; empty until it is first used.
    reciprocals: Vec<Vec<f64>>,
    /// The least l_jt of all.
    least: f64,
    set: Vec<usize>,
    /// L_j, its largest position, and exp(L_j - that largest).
    joint: Vec<f64>,
    top: usize,
    weights: Vec<f64>,
    /// The size of the terms when `joint` was last summed afresh; its rounding error is relative to that.
    summed_size: f64,
    progress: &'a Progress,
}

/// ln Σ exp down each column of a row-major table.
fn log_sum_rows(mut table: Vec<f64>, width: usize) -> Vec<f64> {
    let (mut tops, mut sums) = (vec![f64::MIN; width], vec![0.0; width]);
    vectorized!({
        for row in table.chunks(width) {
            tops.iter_mut().zip(row).for_each(|(top, &log)| *top = if log > *top { log } else { *top });
        }
        table.chunks_mut(width).for_each(|row| row.iter_mut().zip(&tops).for_each(|(log, top)| *log -= top));
        // Over the whole table, since a row may be too short to fill a vector.
        table.iter_mut().for_each(|log| *log = simd::exp(*log));
        table.chunks(width).for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, term)| *sum += term));
        for (sum, top) in sums.iter_mut().zip(&tops) {
            *sum = top + simd::ln(*sum);
        }
    });
    sums
}

impl<'a> Independent<'a> {
    pub fn new(marginals: Marginals, progress: &'a Progress) -> Self {
        let (joint, weights) = (vec![0.0; marginals.snps], vec![0.0; marginals.snps]);
        let least = marginals.summaries.iter().map(|summary| summary.least).fold(f64::INFINITY, f64::min);
        let reciprocals = vec![Vec::new(); marginals.summaries.len()];
        Self { marginals, reciprocals, least, set: vec![], joint, top: 0, weights, summed_size: 0.0, progress }
    }

    pub fn marginals(&self) -> &Marginals {
        &self.marginals
    }

    fn sum_afresh(&self, set: &[usize]) -> Vec<f64> {
        let mut joint = vec![0.0; self.marginals.snps];
        set.iter().for_each(|&t| simd::axpy(1.0, self.marginals.of(t), &mut joint));
        joint
    }

    fn select(&mut self, set: &[usize]) {
        if self.set == set {
            return;
        }
        let summaries = &self.marginals.summaries;
        let size: f64 = set.iter().map(|&t| summaries[t].total.abs() + summaries[t].least.abs()).sum();
        match removed(&self.set, set) {
            Some(gone) if gone.len() < set.len() && size > self.summed_size / 4.0 => {
                gone.into_iter().for_each(|t| simd::axpy(-1.0, self.marginals.of(t), &mut self.joint));
            }
            _ => (self.joint, self.summed_size) = (self.sum_afresh(set), size),
        }
        set.clone_into(&mut self.set);
        self.top = position_of_max(&self.joint);
        self.weights.copy_from_slice(&self.joint);
        simd::exp_in_place(&mut self.weights, self.joint[self.top]);
    }

    /// The SNPs whose L_j is at least `floor`; `None` if they are too many to be worth picking out.
    fn snps_above(&self, floor: f64) -> Option<Vec<usize>> {
        let count = vectorized!(self.joint.iter().filter(|&&log| log >= floor).count());
        (count * GATHER_PAYS_BELOW <= self.joint.len()).then(|| {
            let mut snps = Vec::with_capacity(count);
            positions_from(&self.joint, floor).for_each(|j| snps.push(j));
            snps
        })
    }

    /// log B'_t for `traits`, over `snps`.
    fn gathered(&self, traits: &[usize], snps: &[usize]) -> Vec<f64> {
        let mut terms = vec![0.0; snps.len() * traits.len()];
        for (place, &t) in traits.iter().enumerate() {
            let (logs, top) = (self.marginals.of(t), self.marginals.summaries[t].top);
            for (row, &j) in terms.chunks_exact_mut(traits.len()).zip(snps) {
                row[place] = if j == top { f64::NEG_INFINITY } else { self.joint[j] - logs[j] };
            }
        }
        log_sum_rows(terms, traits.len())
    }

    /// log B'_t for `traits`, over all SNPs: a dot product, unless that underflows.
    fn dense(&mut self, traits: &[usize]) -> Result<Vec<f64>, Error> {
        let snps = self.marginals.snps;
        let per_task = (TERMS_PER_TASK / snps).max(1);
        let lacking = traits.iter().filter(|&&t| self.reciprocals[t].is_empty()).count();
        memory::require(8.0 * snps as f64 * lacking as f64, "the Bayes factors")?;
        for &t in traits {
            let column = &mut self.reciprocals[t];
            if column.is_empty() {
                self.progress.check()?;
                column.extend(self.marginals.of(t));
                vectorized!(column.iter_mut().for_each(|log| *log = simd::exp(-*log)));
                column[self.marginals.summaries[t].top] = 0.0;
            }
        }
        let partial = |&t: &usize| {
            let summary = &self.marginals.summaries[t];
            let scaled = simd::dot(&self.weights, &self.reciprocals[t]).ln();
            if scaled.is_finite() && scaled + summary.least.min(0.0) > LEAST_SAFE_LOG {
                return self.joint[self.top] + scaled;
            }
            let mut terms = self.joint.clone();
            simd::axpy(-1.0, self.marginals.of(t), &mut terms);
            log_sum_without(&mut terms, summary.top)
        };
        Ok(parallel::map(traits.chunks(per_task), |traits| traits.iter().map(partial).collect::<Vec<f64>>()).concat())
    }

    /// exp(L_k - l_kt) at trait t's top SNP, as a log.
    fn at_own_top(&self, t: usize) -> f64 {
        let summary = &self.marginals.summaries[t];
        self.joint[summary.top] - summary.most
    }

    /// log B_t for `traits`, from their log B'_t.
    fn single_omissions(&self, traits: &[usize], mut partial: Vec<f64>) -> Vec<f64> {
        partial.extend(traits.iter().map(|&t| self.at_own_top(t)));
        log_sum_rows(partial, traits.len())
    }

    /// The positions in the set whose B_t may be the largest, given each one's term at the top SNP and a
    /// bound of the rest. As null traits are removed that SNP comes to dominate, and one position is left.
    fn contenders(&self) -> Vec<usize> {
        let at_top: Vec<f64> = self.set.iter().map(|&t| self.marginals.of(t)[self.top]).collect();
        let (lowest, joint) = (simd::min(&at_top), self.joint[self.top]);
        let others = simd::sum(&self.weights) * (1.0 + 1e-12) - 1.0;
        let share_elsewhere = others * (lowest - self.least).exp();
        let reach = if share_elsewhere < 1.0 { -(-share_elsewhere).ln_1p() } else { f64::INFINITY };
        (0..at_top.len()).filter(|&i| !exceeds(joint - lowest, joint - at_top[i] + reach)).collect()
    }

    /// The position in `traits` of the largest B_t.
    fn weakest_of(&mut self, traits: &[usize]) -> Result<usize, Error> {
        for depth in TRIAL_DEPTHS.into_iter().filter(|_| traits.len() > FEW_TRAITS) {
            let floor = self.joint[self.top] - depth;
            let Some(snps) = self.snps_above(floor) else { break };
            let skipped =
                simd::sum_by([&self.joint, &self.weights], |[log, weight]| if log < floor { weight } else { 0.0 });
            let log_skipped = self.joint[self.top] + (skipped + f64::MIN_POSITIVE * self.joint.len() as f64 * 2.0).ln();
            let logs = self.single_omissions(traits, self.gathered(traits, &snps));
            if let Some(position) = settled_largest(&logs, |i| log_skipped - self.marginals.summaries[traits[i]].least)
            {
                return Ok(position);
            }
        }
        Ok(first_largest(&self.exact_single_omissions(traits)?))
    }

    /// The SNPs that matter to sums whose term for (j, t) is exp(L_j - l_jt + extra), given each
    /// trait's extra at the top SNP and its greatest extra anywhere.
    fn snps_that_matter(&self, traits: &[usize], extras: impl Fn(usize) -> (f64, f64)) -> Option<Vec<usize>> {
        let (mut reached, mut greatest_gain) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
        for &t in traits {
            let (at_top, at_most) = extras(t);
            reached = reached.max(at_top - self.marginals.of(t)[self.top]);
            greatest_gain = greatest_gain.max(at_most - self.marginals.summaries[t].least);
        }
        self.snps_above(self.joint[self.top] + (reached - greatest_gain).min(0.0) - NEGLIGIBLE)
    }

    /// log B_t for `traits`, each exact relative to the largest.
    fn exact_single_omissions(&mut self, traits: &[usize]) -> Result<Vec<f64>, Error> {
        let partial = match self.snps_that_matter(traits, |_| (0.0, 0.0)) {
            Some(snps) => self.gathered(traits, &snps),
            None => self.dense(traits)?,
        };
        Ok(self.single_omissions(traits, partial))
    }
}

impl Evidence for Independent<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.marginals.snps, self.marginals.summaries.len())
    }

    fn is_correlated(&self) -> bool {
        false
    }

    fn shared_ceiling(&mut self, set: &[usize]) -> Result<f64, Error> {
        self.shared(set)
    }

    fn shared(&mut self, set: &[usize]) -> Result<f64, Error> {
        self.select(set);
        Ok(self.joint[self.top] + simd::sum(&self.weights).ln())
    }

    fn shared_by_snp(&mut self, set: &[usize], _depth: f64) -> Result<Vec<f64>, Error> {
        Ok(self.sum_afresh(set))
    }

    fn weakest(&mut self, set: &[usize]) -> Result<usize, Error> {
        self.select(set);
        let contenders = self.contenders();
        let traits: Vec<usize> = contenders.iter().map(|&position| set[position]).collect();
        Ok(contenders[if traits.len() == 1 { 0 } else { self.weakest_of(&traits)? }])
    }

    fn levels(&mut self, set: &[usize], omitted: usize, most: usize) -> Result<Vec<Level>, Error> {
        self.select(set);
        if omitted == 1 {
            return Ok(vec![Level::of_single_omissions(&self.exact_single_omissions(set)?)]);
        }
        // A level costs as much as all those before it, so look ahead.
        let sums = subsets::level_sums(&self.marginals, set, most.min(2 * omitted), self.progress)?;
        Ok(sums[omitted..].iter().map(|&log_sum| Level { log_sum, best: None }).collect())
    }

    fn best_omission(&mut self, set: &[usize], omitted: usize) -> Result<Omission, Error> {
        self.select(set);
        Ok(subsets::best_omission(&self.marginals, set, &self.joint, omitted, self.progress)?)
    }

    fn misaligned(&mut self, set: &[usize], positions: &[usize]) -> Result<Vec<f64>, Error> {
        self.select(set);
        let traits: Vec<usize> = positions.iter().map(|&position| set[position]).collect();
        let extras = |t| (self.marginals.log_others(t, self.top), self.marginals.summaries[t].total);
        let snps = self.snps_that_matter(&traits, extras);
        let floor = snps
            .as_ref()
            .map_or(f64::NEG_INFINITY, |snps| snps.iter().map(|&j| self.joint[j]).fold(f64::INFINITY, f64::min));
        let (partial, beside_top) = match &snps {
            Some(snps) => {
                let others: Vec<f64> = snps.iter().filter(|&&j| j != self.top).map(|&j| self.joint[j]).collect();
                (self.gathered(&traits, snps), simd::log_sum_exp(&others))
            }
            None => (self.dense(&traits)?, log_sum_without(&mut self.joint, self.top)),
        };
        let log_subtract = |a: f64, b: f64| if b - a > -NEGLIGIBLE { a + (-(b - a).exp().min(0.5)).ln_1p() } else { a };
        let all = log_add(self.joint[self.top], beside_top);
        let misaligned = |(&t, partial): (&usize, f64)| {
            let summary = &self.marginals.summaries[t];
            let shared_elsewhere = match self.joint[summary.top] {
                _ if summary.top == self.top => beside_top,
                own if own >= floor => log_subtract(all, own),
                _ => all,
            };
            log_add(log_subtract(summary.total + partial, shared_elsewhere), self.at_own_top(t) + summary.rest)
        };
        Ok(traits.iter().zip(partial).map(misaligned).collect())
    }
}
