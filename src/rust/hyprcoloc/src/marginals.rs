//! Each trait's log Bayes factors on its own, and their sums over SNPs.

use crate::Error;
use crate::evidence::{NEGLIGIBLE, log_add};
use numeric::lanes::Lanes;
use numeric::{Progress, memory, parallel, simd, with_lanes};

/// What the sums need to know of one trait.
pub struct Summary {
    /// The SNP of the largest Bayes factor.
    pub top: usize,
    /// The log sum of all the Bayes factors.
    pub total: f64,
    /// The same without the top SNP: summed directly, because subtracting would cancel.
    pub rest: f64,
    /// The least and the largest log Bayes factor.
    pub least: f64,
    pub most: f64,
}

pub struct Marginals {
    pub snps: usize,
    pub summaries: Vec<Summary>,
    logs: Vec<f64>,
}

impl Marginals {
    /// `fill(t, logs)` writes trait t's log Bayes factors.
    pub fn new(
        snps: usize,
        traits: usize,
        progress: &Progress,
        fill: impl Fn(usize, &mut [f64]) -> Result<(), Error> + Sync + Send,
    ) -> Result<Self, Error> {
        // The search keeps several more vectors over SNPs.
        memory::require(8.0 * snps as f64 * (traits + 8) as f64, "the Bayes factors")?;
        let mut logs = memory::zeros(snps * traits, "the Bayes factors")?;
        let summaries = parallel::try_map(logs.chunks_mut(snps).enumerate(), |(t, logs)| {
            progress.check()?;
            fill(t, logs)?;
            let top = position_of_max(logs);
            let rest = log_sum_without(logs, top);
            Ok::<_, Error>(Summary {
                top,
                total: log_add(logs[top], rest),
                rest,
                least: simd::min(logs),
                most: logs[top],
            })
        })?;
        Ok(Self { snps, summaries, logs })
    }

    pub fn of(&self, t: usize) -> &[f64] {
        &self.logs[t * self.snps..][..self.snps]
    }

    /// The log sum of trait t's Bayes factors over every SNP but `snp`.
    pub fn log_others(&self, t: usize, snp: usize) -> f64 {
        let Summary { top, total, rest, .. } = self.summaries[t];
        match self.of(t)[snp] - total {
            _ if snp == top => rest,
            share if share < -NEGLIGIBLE => total,
            share => total + (-share.exp()).ln_1p(),
        }
    }
}

/// The positions of the values that reach `floor`, for when few do.
pub fn positions_from(values: &[f64], floor: f64) -> impl Iterator<Item = usize> {
    const BLOCK: usize = 64;
    let blocks = values.chunks(BLOCK).enumerate().filter(move |(_, block)| simd::max(block) >= floor);
    blocks.flat_map(move |(index, block)| {
        (0..block.len()).filter(move |&i| block[i] >= floor).map(move |i| index * BLOCK + i)
    })
}

pub fn position_of_max(values: &[f64]) -> usize {
    positions_from(values, simd::max(values)).next().unwrap_or(0)
}

/// Leaves `logs` as they were.
pub fn log_sum_without(logs: &mut [f64], skipped: usize) -> f64 {
    let own = std::mem::replace(&mut logs[skipped], f64::NEG_INFINITY);
    let (top, relative) = relative_sum(logs);
    logs[skipped] = own;
    top + relative.ln()
}

/// The largest of `logs`, and Σ exp(log - that). It passes over the runs of SNPs that are negligible, as most are
/// beside a signal.
pub fn relative_sum(logs: &[f64]) -> (f64, f64) {
    const RUN: usize = 16;
    let top = simd::max(logs);
    if top.is_infinite() {
        return (top, 1.0);
    }
    let ((runs, rest), mut last) = (logs.as_chunks::<RUN>(), [f64::NEG_INFINITY; RUN]);
    last[..rest.len()].copy_from_slice(rest);
    // Together they are negligible too.
    let floor = top - NEGLIGIBLE - f64::from(logs.len().ilog2());
    let total = with_lanes!(|simd| {
        let (mut sum, width) = (Lanes::zero(simd), Lanes::width(simd));
        for run in runs.iter().chain([&last]) {
            if run.iter().fold(false, |counts, &log| counts | (log >= floor)) {
                for part in run.chunks_exact(width) {
                    sum += (Lanes::load(simd, part) - top).exp();
                }
            }
        }
        sum.sum()
    });
    (top, total)
}
