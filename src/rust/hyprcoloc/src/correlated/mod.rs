//! The sums for traits whose sampling errors have the correlation Σ.
//!
//! A SNP's Bayes factor compares N(z; 0, Σ + W Σ W) with N(z; 0, Σ), and costs a factorisation
//! (`batch`). Cheap ceilings of it (`null`) order the SNPs, and a sum stops when those left cannot
//! change its answer. `pairs` sums over a second SNP in LD.
//!
//! Without the LD, the published model takes the errors of two SNPs to be unrelated. A trait then seems to
//! have a SNP of its own in every near copy of the shared one. The guard takes C_t / A from the independent
//! model instead, which needs no LD. With the LD, A and C_t are Bayes factors of different z-scores, which joins
//! distinct SNPs and parts shared ones. So the guard takes the independent ratio then too, if only one of the two
//! sets the trait apart.

mod batch;
mod null;
mod pairs;

use crate::evidence::{Evidence, Level, NEGLIGIBLE, Omission, exceeds, first_largest, log_add, settled_largest};
use crate::independent::Independent;
use crate::marginals::Marginals;
use crate::{Correlation, Error, Statistics};
use batch::BATCH;
use null::Null;
use numeric::{Halt, Progress, memory, parallel, simd};
use pairs::{Conditional, Scores};

const MOST_SUBSETS: f64 = 1e6;
/// From this C_t / A, a trait plainly has a SNP of its own: the default priors favour sharing only 200 to 1.
const PLAINLY_APART: f64 = 1e3;

pub struct Correlated<'a> {
    null: Null<'a>,
    ld: Option<ld::Ld<'a>>,
    /// The same traits as if they were independent, for the guard.
    independent: Independent<'a>,
    guard: bool,
    progress: &'a Progress,
}

impl<'a> Correlated<'a> {
    pub fn new(
        statistics: &Statistics<'a>,
        correlation: Correlation<'a>,
        marginals: Marginals,
        progress: &'a Progress,
    ) -> Result<Self, Error> {
        let (snps, traits) = (statistics.snps() as f64, statistics.traits.len() as f64);
        let factors = (parallel::threads() * BATCH + 4) as f64 * traits * traits;
        memory::require(8.0 * (6.0 * snps * traits + factors), "the model of correlated traits")?;
        Ok(Self {
            null: Null::new(statistics, correlation.traits)?,
            ld: correlation.ld,
            independent: Independent::new(marginals, progress),
            guard: statistics.guard,
            progress,
        })
    }

    /// Visits SNPs by decreasing `ceilings`, in batches, adding each batch's `terms` to `width` log sums.
    ///
    /// `terms` is told the largest sum so far. The sweep ends when the SNPs left are `depth` below
    /// that, or when `settled(sums, the most that they could add to one)`. Rounds have fixed sizes,
    /// so the SNPs visited do not depend on the number of threads.
    fn sweep(
        &self,
        ceilings: &[f64],
        depth: f64,
        width: usize,
        terms: impl Fn(&[usize], f64) -> Result<Vec<f64>, Halt> + Sync + Send,
        settled: impl Fn(&[f64], f64) -> bool,
    ) -> Result<Vec<f64>, Halt> {
        let mut waiting: Vec<usize> = (0..ceilings.len()).collect();
        let mut sums = vec![f64::NEG_INFINITY; width];
        let mut round = 2 * BATCH;
        while !waiting.is_empty() {
            let split = waiting.len().saturating_sub(round);
            waiting.select_nth_unstable_by(split, |&a, &b| ceilings[a].total_cmp(&ceilings[b]).then(b.cmp(&a)));
            let snps = waiting.split_off(split);
            let reached = simd::max(&sums);
            let batch_terms = |snps| self.progress.check().and_then(|()| terms(snps, reached));
            for added in parallel::try_map(snps.chunks(BATCH), batch_terms)? {
                sums.iter_mut().zip(added).for_each(|(sum, added)| *sum = log_add(*sum, added));
            }
            let floor = simd::max(&sums) - depth;
            waiting.retain(|&j| ceilings[j] >= floor);
            if settled(&sums, simd::log_sum_exp(&Vec::from_iter(waiting.iter().map(|&j| ceilings[j])))) {
                break;
            }
            round *= 2;
        }
        Ok(sums)
    }

    /// log A(T) for the set without the traits at `omitted`; `record` sees each SNP's term.
    fn shared_without(
        &self,
        omitted: &[usize],
        depth: f64,
        record: impl Fn(&[usize], &[f64]) + Sync + Send,
    ) -> Result<f64, Halt> {
        let terms = |snps: &[usize], _| {
            let logs = &batch::log_bayes_factors(&self.null, snps, omitted);
            record(snps, logs);
            Ok(vec![simd::log_sum_exp(logs)])
        };
        Ok(self.sweep(&self.null.shared_ceilings(omitted), depth, 1, terms, |_, _| false)?[0])
    }

    fn single_omissions(&self, settled: impl Fn(&[f64], f64) -> bool) -> Result<Vec<f64>, Halt> {
        let set = self.null.set();
        let positions: Vec<usize> = (0..set.len()).collect();
        let terms = |snps: &[usize], _| {
            let sum_for = |(forms, &t): (Vec<Conditional>, &usize)| {
                let logs = forms.iter().zip(snps).map(|(form, &j)| form.without_effect(self.null.z(t)[j]));
                simd::log_sum_exp(&Vec::from_iter(logs))
            };
            Ok(batch::conditionals(&self.null, snps, &positions, self.progress)?
                .into_iter()
                .zip(set)
                .map(sum_for)
                .collect())
        };
        self.sweep(&self.null.single_omission_ceilings(), NEGLIGIBLE, set.len(), terms, settled)
    }

    /// Visits every subset of a level: with correlation no polynomial gives their sum.
    fn enumerate(&self, omitted: usize) -> Result<(f64, Omission), Error> {
        let traits = self.null.set().len();
        let subsets = (0..omitted).map(|i| (traits - i) as f64 / (i + 1) as f64).product();
        if subsets > MOST_SUBSETS {
            return Err(Error::TooManySubsets { traits, omitted, subsets });
        }
        let mut positions: Vec<usize> = (0..omitted).collect();
        let mut best = Omission { positions: positions.clone(), log_shared: f64::NEG_INFINITY };
        let mut log_sum = f64::NEG_INFINITY;
        loop {
            let log_shared = self.shared_without(&positions, NEGLIGIBLE, |_, _| ())?;
            log_sum = log_add(log_sum, log_shared);
            if exceeds(log_shared, best.log_shared) {
                best = Omission { positions: positions.clone(), log_shared };
            }
            let Some(movable) = (0..omitted).rfind(|&i| positions[i] < traits - omitted + i) else {
                return Ok((log_sum, best));
            };
            let start = positions[movable] + 1;
            positions[movable..].iter_mut().zip(start..).for_each(|(position, next)| *position = next);
        }
    }

    /// log C_t for the traits at `positions`.
    fn published_misaligned(&mut self, set: &[usize], positions: &[usize]) -> Result<Vec<f64>, Error> {
        self.null.select(set, self.progress)?;
        let marginals = self.independent.marginals();
        let ceilings_for = |&position: &usize| {
            let total = self.ld.is_none().then(|| marginals.summaries[set[position]].total);
            self.null.misaligned_ceilings(position, total)
        };
        let row_ceilings: Vec<Vec<f64>> = positions.iter().map(ceilings_for).collect();
        let mut ceilings = vec![f64::NEG_INFINITY; self.shape().0];
        for row in &row_ceilings {
            ceilings.iter_mut().zip(row).for_each(|(ceiling, row)| *ceiling = ceiling.max(*row));
        }

        let scores: Vec<Scores> =
            positions.iter().map(|&i| Scores::new(self.null.z(set[i]), self.null.w(set[i]))).collect();
        let terms = |snps: &[usize], reached: f64| {
            let matters = |row: usize, j: usize| row_ceilings[row][j] >= reached - NEGLIGIBLE;
            let rows: Vec<usize> = (0..positions.len()).filter(|&row| snps.iter().any(|&j| matters(row, j))).collect();
            let needed: Vec<usize> = rows.iter().map(|&row| positions[row]).collect();
            let mut sums = vec![f64::NEG_INFINITY; positions.len()];
            for (&row, forms) in rows.iter().zip(batch::conditionals(&self.null, snps, &needed, self.progress)?) {
                self.progress.check()?;
                let t = set[positions[row]];
                for (&j, form) in snps.iter().zip(forms).filter(|(j, _)| matters(row, **j)) {
                    let term = match self.ld {
                        Some(ld) => form.with_second_snp(j, &ld.column(j), &scores[row], reached - NEGLIGIBLE),
                        None => form.base + marginals.log_others(t, j),
                    };
                    sums[row] = log_add(sums[row], term);
                }
            }
            Ok(sums)
        };
        Ok(self.sweep(&ceilings, NEGLIGIBLE, positions.len(), terms, |_, _| false)?)
    }
}

impl Evidence for Correlated<'_> {
    fn shape(&self) -> (usize, usize) {
        self.independent.shape()
    }

    fn is_correlated(&self) -> bool {
        true
    }

    fn shared_ceiling(&mut self, set: &[usize]) -> Result<f64, Error> {
        self.null.select(set, self.progress)?;
        Ok(simd::log_sum_exp(&self.null.shared_ceilings(&[])))
    }

    fn shared(&mut self, set: &[usize]) -> Result<f64, Error> {
        self.null.select(set, self.progress)?;
        Ok(self.shared_without(&[], NEGLIGIBLE, |_, _| ())?)
    }

    fn shared_by_snp(&mut self, set: &[usize], depth: f64) -> Result<Vec<f64>, Error> {
        self.null.select(set, self.progress)?;
        let all = std::sync::Mutex::new(vec![f64::NEG_INFINITY; self.shape().0]);
        self.shared_without(&[], depth, |snps, logs| {
            let mut all = all.lock().expect("no writer panics");
            snps.iter().zip(logs).for_each(|(&j, &log)| all[j] = log);
        })?;
        Ok(all.into_inner().expect("no writer panics"))
    }

    fn weakest(&mut self, set: &[usize]) -> Result<usize, Error> {
        self.null.select(set, self.progress)?;
        Ok(first_largest(&self.single_omissions(|sums, gain| settled_largest(sums, |_| gain).is_some())?))
    }

    fn levels(&mut self, set: &[usize], omitted: usize, _most: usize) -> Result<Vec<Level>, Error> {
        self.null.select(set, self.progress)?;
        Ok(vec![if omitted == 1 {
            Level::of_single_omissions(&self.single_omissions(|_, _| false)?)
        } else {
            let (log_sum, best) = self.enumerate(omitted)?;
            Level { log_sum, best: Some(best) }
        }])
    }

    fn best_omission(&mut self, set: &[usize], omitted: usize) -> Result<Omission, Error> {
        self.null.select(set, self.progress)?;
        Ok(self.enumerate(omitted)?.1)
    }

    fn misaligned(&mut self, set: &[usize], positions: &[usize]) -> Result<Vec<f64>, Error> {
        if !self.guard {
            return self.published_misaligned(set, positions);
        }
        let (shared, alone) = (self.shared(set)?, self.independent.shared(set)?);
        let ratios = self.independent.misaligned(set, positions)?.into_iter().map(|log| log - alone);
        if self.ld.is_none() {
            return Ok(ratios.map(|ratio| shared + ratio).collect());
        }
        let is_apart = |log_ratio: f64| log_ratio > PLAINLY_APART.ln();
        let guarded = |(published, ratio): (f64, f64)| {
            if is_apart(published - shared) == is_apart(ratio) { published } else { shared + ratio }
        };
        Ok(self.published_misaligned(set, positions)?.into_iter().zip(ratios).map(guarded).collect())
    }
}
