//! Polygenic scores. Each variant is read once for several scores.

mod calls;

use crate::instructions::Level;
use crate::source::Reader;
use crate::variant::{Genotypes, MISSING, ONE, Tally};
use crate::{Error, Source};
use calls::{GROUP, Sums};
use numeric::{Progress, memory, parallel, vectorized};

#[derive(Clone, Copy, Debug)]
pub struct Weight {
    pub variant: usize,
    /// The number of its score.
    pub score: usize,
    /// What 0, 1 and 2 copies of the variant's effect allele add. A dosage lies on the line between its two neighbours.
    pub values: [f64; 3],
    /// Whether males have one copy of its chromosome, and so count half towards the mean.
    pub sex_linked: bool,
}

/// Scores that share a pass over the genotypes. Each task holds sums for all of them.
const SCORES: usize = 8;
/// Weights are cut into this many tasks, within the sizes that follow, whatever the number of threads.
const TASKS: usize = 32;
/// Enough to pay for a task's own sums, and few enough that threads finish together.
const TASK_WEIGHTS: (usize, usize) = (64, 2048);

/// The scores of all samples into `out`, score after score. A missing genotype adds the mean of what the others do.
pub fn score(
    source: &Source,
    weights: &mut [Weight],
    males: &[usize],
    out: &mut [f64],
    progress: &Progress,
) -> Result<(), Error> {
    score_at(Level::best(), source, weights, males, out, progress)
}

fn score_at(
    level: Level,
    source: &Source,
    weights: &mut [Weight],
    males: &[usize],
    out: &mut [f64],
    progress: &Progress,
) -> Result<(), Error> {
    let (samples, at_once) = (source.samples(), 4 * parallel::threads());
    memory::require((16 * at_once * out.len().min(SCORES * samples)) as f64, "the partial scores")?;
    out.fill(0.0);
    weights.sort_by_key(|weight| (weight.score / SCORES, weight.variant));
    progress.start(weights.len());
    let tasks = weights.chunk_by(|a, b| a.score / SCORES == b.score / SCORES).flat_map(|weights| {
        weights.chunks((weights.len() / TASKS).clamp(TASK_WEIGHTS.0, TASK_WEIGHTS.1).next_multiple_of(GROUP))
    });
    for wave in tasks.collect::<Vec<_>>().chunks(at_once) {
        let parts = parallel::try_map(wave, |weights| {
            Task { level, reader: source.reader(None), males, of_males: Genotypes::default() }.run(weights, progress)
        })?;
        for (score, part) in parts.into_iter().flatten() {
            out[score * samples..].iter_mut().zip(part).for_each(|(total, part)| *total += part);
        }
    }
    Ok(())
}

struct Task<'a> {
    level: Level,
    reader: Reader<'a>,
    males: &'a [usize],
    of_males: Genotypes,
}

/// One score's part of a task.
#[derive(Default)]
struct Part {
    of_calls: Option<Sums>,
    of_dosages: Vec<f64>,
    /// The calls that wait for their group to be read: each one's place in it, and what each code adds.
    waiting: Vec<(usize, [f64; 4])>,
}

impl Task<'_> {
    /// Each score that `weights` add to, with what they add.
    fn run(mut self, weights: &[Weight], progress: &Progress) -> Result<Vec<(usize, Vec<f64>)>, Error> {
        let (mut group, mut parts): ([Genotypes; GROUP], [Part; SCORES]) = Default::default();
        let variants: Vec<_> = weights.chunk_by(|a, b| a.variant == b.variant).collect();
        for variants in variants.chunks(GROUP) {
            for (place, (weights, genotypes)) in variants.iter().zip(&mut group).enumerate() {
                self.reader.read(weights[0].variant, genotypes)?;
                let Tally { present, first, second } = self.tally(genotypes, weights[0].sex_linked);
                for &Weight { score, values: [none, one, two], .. } in weights.iter().filter(|_| present > 0.0) {
                    let part = &mut parts[score % SCORES];
                    let mean = none + ((one - none) * first + (two - one) * second) / present;
                    if genotypes.calls().is_some() {
                        part.waiting.push((place, [two, mean, one, none]));
                    } else {
                        add_dosages(genotypes.dosages(), [none, one, two], mean, &mut part.of_dosages);
                    }
                }
            }
            for Part { of_calls, waiting, .. } in &mut parts {
                for waiting in waiting.chunks(GROUP) {
                    let sums = of_calls.get_or_insert_with(|| Sums::new(self.level, group[0].samples()));
                    sums.add(waiting.iter().filter_map(|&(place, terms)| Some((group[place].calls()?, terms))));
                }
                waiting.clear();
            }
            progress.advance(variants.iter().map(|weights| weights.len()).sum())?;
        }
        let totals = (weights[0].score / SCORES * SCORES..).zip(parts).map(|(score, mut part)| {
            if let Some(sums) = part.of_calls {
                part.of_dosages.resize(group[0].samples(), 0.0);
                sums.add_to(&mut part.of_dosages);
            }
            (score, part.of_dosages)
        });
        Ok(totals.filter(|(_, total)| !total.is_empty()).collect())
    }

    fn tally(&mut self, genotypes: &Genotypes, sex_linked: bool) -> Tally {
        let all = genotypes.tally();
        if !sex_linked || all.present == genotypes.samples() as f64 {
            return all;
        }
        genotypes.select(self.males, &mut self.of_males);
        let males = self.of_males.tally();
        Tally {
            present: all.present - males.present / 2.0,
            first: all.first - males.first / 2.0,
            second: all.second - males.second / 2.0,
        }
    }
}

fn add_dosages(dosages: &[u16], [none, one, two]: [f64; 3], mean: f64, sums: &mut Vec<f64>) {
    let [first, second] = [one - none, two - one].map(|step| step / f64::from(ONE));
    sums.resize(dosages.len(), 0.0);
    vectorized! {
        for (sum, &x) in sums.iter_mut().zip(dosages) {
            let term = none + first * f64::from(x.min(ONE)) + second * f64::from(x.saturating_sub(ONE));
            *sum += if x == MISSING { mean } else { term };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(20))]

        #[test]
        fn scores_are_the_plain_sums_on_any_threads(
            counts in prop_oneof![counts(1..40, 30..31), counts(2040..2060, 30..31)],
            draws in prop::collection::vec((0..30usize, 0..10usize, [-1.0..1.0f64, -1.0..1.0, -1.0..1.0]), 0..900),
        ) {
            let weight = |&(variant, score, values)| Weight { variant, score, values, sex_linked: variant % 2 == 0 };
            let (weights, panel, n) = (draws.iter().map(weight).collect::<Vec<_>>(), Panel::new(&counts), counts[0].len());
            let males: Vec<_> = (0..n).step_by(3).collect();
            let mut expected = vec![0.0; 10 * n];
            for &Weight { variant, score, values: [none, one, two], sex_linked } in &weights {
                let term = |x: f64| if x < 1.0 { none + x * (one - none) } else { one + (x - 1.0) * (two - one) };
                let share = |i: usize| if sex_linked && i.is_multiple_of(3) { 0.5 } else { 1.0 };
                let present = counts[variant].iter().enumerate().filter_map(|(i, x)| Some((share(i), term((*x)?))));
                let (size, total) = present.fold((0.0, 0.0), |(size, total), (share, term)| (size + share, total + share * term));
                for (sum, x) in expected[score * n..].iter_mut().zip(&counts[variant]).filter(|_| size > 0.0) {
                    *sum += x.map_or(total / size, term);
                }
            }
            for level in [Level::Portable, Level::best()] {
                let [scores, threaded] = [1, 8].map(|threads| {
                    let (mut out, progress) = (vec![f64::NAN; 10 * n], Progress::default());
                    let job = || score_at(level, &panel.source(), &mut weights.clone(), &males, &mut out, &progress);
                    parallel::install(threads, &progress, job).unwrap();
                    out
                });
                prop_assert_eq!(&scores, &threaded);
                prop_assert!(scores.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-9));
            }
        }
    }
}
