//! The regional and alignment probabilities of a set of traits.

use crate::evidence::{Evidence, Level, NEGLIGIBLE, Omission, exceeds, first_largest, log_add};
use crate::marginals::relative_sum;
use crate::{Error, Options, Prior};
use numeric::{memory, simd};
use std::collections::HashMap;

/// The SNP that best explains a cluster, and its share of the cluster's evidence.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub snp: usize,
    pub score: f64,
    /// Every SNP's share, if the options ask for it.
    pub scores: Option<Vec<f64>>,
}

/// The SNPs by decreasing score, which must be positive. Those in perfect LD differ only by rounding, and keep their order.
pub fn ranked(scores: &[f64]) -> Vec<usize> {
    let mut snps = Vec::from_iter(0..scores.len());
    snps.sort_unstable_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    snps.chunk_by_mut(|&a, &b| !exceeds(scores[a].ln(), scores[b].ln())).for_each(<[usize]>::sort_unstable);
    snps
}

/// What is known of one set. None of it depends on priors or thresholds.
#[derive(Default)]
struct Sums {
    ceiling: Option<f64>,
    shared: Option<f64>,
    weakest: Option<usize>,
    levels: Vec<Level>,
    misaligned: Option<(f64, usize)>,
    candidate: Option<Candidate>,
}

pub struct Regional {
    pub log_probability: f64,
    /// How many levels of subsets entered the sum.
    visited: usize,
}

/// Keeps the remembered sets under about 100 MB.
const MEMORY_WORDS: usize = 12_000_000;

/// A model, seen at one selected set of traits.
pub struct Posterior<'a> {
    evidence: Box<dyn Evidence + 'a>,
    set: Vec<usize>,
    sums: Sums,
    remembered: HashMap<Vec<usize>, Sums>,
    words_left: usize,
    prior: Option<(Prior, Vec<f64>)>,
}

fn cached<T: Clone>(slot: &mut Option<T>, compute: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    match slot {
        Some(value) => Ok(value.clone()),
        None => Ok(slot.insert(compute()?).clone()),
    }
}

impl<'a> Posterior<'a> {
    pub fn new(evidence: Box<dyn Evidence + 'a>) -> Self {
        Self { evidence, set: vec![], sums: Sums::default(), remembered: HashMap::new(), words_left: 0, prior: None }
    }

    /// For several searches of one region, which visit nearly the same sets. It forgets them if memory is short.
    pub fn remembering(evidence: Box<dyn Evidence + 'a>) -> Self {
        let has_room = memory::require(16.0 * MEMORY_WORDS as f64, "the visited sets").is_ok();
        Self { words_left: if has_room { MEMORY_WORDS } else { 0 }, ..Self::new(evidence) }
    }

    pub fn set(&self) -> &[usize] {
        &self.set
    }

    pub fn is_correlated(&self) -> bool {
        self.evidence.is_correlated()
    }

    pub fn select_all(&mut self) {
        self.select((0..self.evidence.shape().1).collect());
    }

    pub fn select(&mut self, set: Vec<usize>) {
        let words = |set: &[usize]| set.len() + 40;
        let (left, sums) = (std::mem::replace(&mut self.set, set), std::mem::take(&mut self.sums));
        if self.words_left >= words(&left) {
            self.words_left -= words(&left);
            self.remembered.insert(left, sums);
        }
        if !self.remembered.is_empty()
            && let Some(sums) = self.remembered.remove(&self.set)
        {
            self.words_left += words(&self.set);
            self.sums = sums;
        }
    }

    /// The log priors of sharing, by number of traits.
    fn log_sharing(&mut self, prior: Prior) -> &[f64] {
        let (snps, traits) = self.evidence.shape();
        self.prior.take_if(|(known, _)| *known != prior);
        &self.prior.get_or_insert_with(|| (prior, prior.log_sharing(traits, snps))).1
    }

    fn log_prior_without(&mut self, prior: Prior, omitted: usize) -> f64 {
        let traits = self.set.len() - omitted;
        self.log_sharing(prior)[traits]
    }

    /// The log odds that the whole set shares a SNP, against no association.
    fn log_full(&mut self, prior: Prior) -> Result<f64, Error> {
        Ok(self.log_prior_without(prior, 0) + cached(&mut self.sums.shared, || self.evidence.shared(&self.set))?)
    }

    /// A cheap upper bound of the regional probability.
    pub fn regional_ceiling(&mut self, prior: Prior) -> Result<f64, Error> {
        let ceiling = cached(&mut self.sums.ceiling, || self.evidence.shared_ceiling(&self.set))?;
        Ok(1.0 / (1.0 + (-self.log_prior_without(prior, 0) - ceiling).exp()))
    }

    pub fn regional(&mut self, options: &Options) -> Result<Regional, Error> {
        let full = self.log_full(options.prior)?;
        let most = options.regional_steps.min(self.set.len() - 1);
        let (mut total, mut visited) = (full, 0);
        while visited < most {
            if visited == self.sums.levels.len() {
                self.sums.levels.extend(self.evidence.levels(&self.set, visited + 1, most)?);
            }
            visited += 1;
            total =
                log_add(total, self.log_prior_without(options.prior, visited) + self.sums.levels[visited - 1].log_sum);
            if (full - total).exp() <= options.regional_threshold {
                break;
            }
        }
        Ok(Regional { log_probability: full - log_add(0.0, total), visited })
    }

    pub fn weakest(&mut self) -> Result<usize, Error> {
        cached(&mut self.sums.weakest, || self.evidence.weakest(&self.set))
    }

    /// The positions that the best visited subset leaves out, and whether it beats the whole set.
    pub fn best_subset(&mut self, prior: Prior, regional: &Regional) -> Result<(Vec<usize>, bool), Error> {
        // The levels with the largest sums first, so that most need no search.
        let mut levels: Vec<(usize, f64)> =
            (1..=regional.visited).map(|d| (d, self.log_prior_without(prior, d))).collect();
        let ceiling = |&(omitted, log_prior): &(usize, f64)| log_prior + self.sums.levels[omitted - 1].log_sum;
        levels.sort_by(|a, b| ceiling(b).total_cmp(&ceiling(a)));

        let (mut positions, mut best) = (vec![0], f64::NEG_INFINITY);
        for (omitted, log_prior) in levels {
            let level = &mut self.sums.levels[omitted - 1];
            if exceeds(best, log_prior + level.log_sum) {
                break;
            }
            let found: Omission = cached(&mut level.best, || self.evidence.best_omission(&self.set, omitted))?;
            let value = log_prior + found.log_shared;
            if exceeds(value, best) || (!exceeds(best, value) && omitted < positions.len()) {
                (positions, best) = (found.positions, value);
            }
        }
        Ok((positions, best > self.log_full(prior)?))
    }

    /// The log sum of the C_t, and the position of the worst-aligned trait.
    pub fn misaligned(&mut self) -> Result<(f64, usize), Error> {
        if self.evidence.shape().0 == 1 {
            return Ok((f64::NEG_INFINITY, 0));
        }
        cached(&mut self.sums.misaligned, || {
            let logs = self.evidence.misaligned(&self.set, &Vec::from_iter(0..self.set.len()))?;
            // Two traits are equally misaligned; rounding must not choose between them.
            Ok((simd::log_sum_exp(&logs), if logs.len() == 2 { 0 } else { first_largest(&logs) }))
        })
    }

    pub fn worst_aligned_among(&mut self, positions: &[usize]) -> Result<usize, Error> {
        if self.evidence.shape().0 == 1 || self.set.len() == 2 {
            return Ok(positions[0]);
        }
        Ok(positions[first_largest(&self.evidence.misaligned(&self.set, positions)?)])
    }

    pub fn alignment(&mut self, prior: Prior) -> Result<f64, Error> {
        let (snps, traits) = (self.evidence.shape().0, self.set.len());
        if snps == 1 {
            return Ok(1.0);
        }
        let rivals = prior.log_misaligned(self.log_sharing(prior), traits, snps) + self.misaligned()?.0;
        Ok(1.0 / (1.0 + (rivals - self.log_full(prior)?).exp()))
    }

    pub fn candidate(&mut self, keep_scores: bool) -> Result<Candidate, Error> {
        /// Further down than this, a score rounds to 0.
        const UNDERFLOW: f64 = 750.0;
        self.sums.candidate.take_if(|known| known.scores.is_some() != keep_scores);
        cached(&mut self.sums.candidate, || {
            let mut scores =
                self.evidence.shared_by_snp(&self.set, if keep_scores { UNDERFLOW } else { NEGLIGIBLE })?;
            let snp = first_largest(&scores);
            if !keep_scores {
                let (top, total) = relative_sum(&scores);
                return Ok(Candidate { snp, score: (scores[snp] - top).exp() / total, scores: None });
            }
            simd::softmax_in_place(&mut scores);
            Ok(Candidate { snp, score: scores[snp], scores: Some(scores) })
        })
    }
}
