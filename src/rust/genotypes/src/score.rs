//! Polygenic scores. The calls of four variants make one byte, which indexes a table of their summed weights.

use crate::Bed;
use numeric::{Halt, Progress, parallel, vectorized};

/// A weight for each copy of the effect allele or, if `swapped`, of the other.
#[derive(Clone, Copy, Debug)]
pub struct Weight {
    pub variant: usize,
    pub beta: f64,
    pub swapped: bool,
}

/// Tables in use at once, each of four variants.
const TABLES: usize = 4;
/// Bytes of each variant handled at once.
const SPAN: usize = 512;
/// Variants of one task. Fixed, so that sums do not depend on the number of threads.
const TASK: usize = 1024;

/// Each sample's score into `out`. A missing call counts as its variant's mean.
pub fn score(bed: &Bed, weights: &[Weight], out: &mut [f64], progress: &Progress) -> Result<(), Halt> {
    let stride = bed.samples().div_ceil(4);
    out.fill(0.0);
    for wave in weights.chunks(TASK * 4 * parallel::threads()) {
        let partial_sums = parallel::try_map(wave.chunks(TASK), |task| {
            let mut sums = vec![0.0; 4 * stride];
            task.chunks(4 * TABLES).for_each(|group| add_group(bed, group, &mut sums));
            progress.advance(task.len()).map(|()| sums)
        })?;
        for sums in partial_sums {
            for (sample, total) in out.iter_mut().enumerate() {
                *total += sums[sample % 4 * stride + sample / 4];
            }
        }
    }
    Ok(())
}

/// What each code of a variant adds.
fn terms(bed: &Bed, weight: &Weight) -> [f64; 4] {
    let mean = 2.0 * bed.frequency(weight.variant);
    if mean.is_nan() {
        return [0.0; 4];
    }
    [2.0, mean, 1.0, 0.0].map(|count| weight.beta * if weight.swapped { 2.0 - count } else { count })
}

/// `sums` holds the first sample of every byte, then the second, and so on.
fn add_group(bed: &Bed, group: &[Weight], sums: &mut [f64]) {
    let stride = sums.len() / 4;
    let packed: [&[u8]; 4 * TABLES] = std::array::from_fn(|k| bed.packed(group.get(k).unwrap_or(&group[0]).variant));
    let terms: [[f64; 4]; 4 * TABLES] = std::array::from_fn(|k| group.get(k).map_or([0.0; 4], |w| terms(bed, w)));
    let mut tables = [[0.0; 256]; TABLES];
    for (table, four) in tables.iter_mut().zip(terms.chunks(4)) {
        let low: [f64; 16] = std::array::from_fn(|i| four[0][i & 3] + four[1][i >> 2]);
        for (i, part) in table.chunks_mut(16).enumerate() {
            let high = four[2][i & 3] + four[3][i >> 2];
            part.iter_mut().zip(low).for_each(|(entry, low)| *entry = low + high);
        }
    }
    let mut keys = [[[0; SPAN]; 4]; TABLES];
    for span in parallel::blocks(stride, SPAN) {
        for (keys, four) in keys.iter_mut().zip(packed.chunks(4)) {
            transpose(std::array::from_fn(|k| &four[k][span.clone()]), keys);
        }
        for slot in 0..4 {
            for (i, sum) in sums[slot * stride..][span.clone()].iter_mut().take(SPAN).enumerate() {
                let entry = |table: usize| tables[table][usize::from(keys[table][slot][i])];
                *sum += (entry(0) + entry(1)) + (entry(2) + entry(3));
            }
        }
    }
}

/// From a byte for each variant and four samples to a byte for each sample and four variants.
fn transpose([a, b, c, d]: [&[u8]; 4], keys: &mut [[u8; SPAN]; 4]) {
    let len = a.len().min(SPAN);
    let (b, c, d) = (&b[..len], &c[..len], &d[..len]);
    vectorized! {
        for i in 0..len {
            let (even_ab, odd_ab) = (a[i] & 0x33 | (b[i] & 0x33) << 2, a[i] >> 2 & 0x33 | b[i] & 0xcc);
            let (even_cd, odd_cd) = (c[i] & 0x33 | (d[i] & 0x33) << 2, c[i] >> 2 & 0x33 | d[i] & 0xcc);
            keys[0][i] = even_ab & 0x0f | even_cd << 4;
            keys[1][i] = odd_ab & 0x0f | odd_cd << 4;
            keys[2][i] = even_ab >> 4 | even_cd & 0xf0;
            keys[3][i] = odd_ab >> 4 | odd_cd & 0xf0;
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
            calls in prop_oneof![calls(1..40, 7..8), calls(2040..2060, 7..8)],
            draws in prop::collection::vec((0..7usize, -1.0..1.0f64, any::<bool>()), 0..5000),
        ) {
            let weights: Vec<_> = draws.iter().map(|&(variant, beta, swapped)| Weight { variant, beta, swapped }).collect();
            let (bed, progress) = (bed(&calls), Progress::default());
            let [scores, threaded] = [1, 8].map(|threads| {
                let mut out = vec![f64::NAN; bed.samples()];
                parallel::install(threads, &progress, || score(&bed, &weights, &mut out, &progress)).unwrap();
                out
            });
            prop_assert_eq!(&scores, &threaded);
            let means: Vec<_> = calls.iter().map(|variant| mean(variant)).collect();
            for (i, found) in scores.iter().enumerate() {
                let terms = weights.iter().filter(|w| !means[w.variant].is_nan()).map(|w| {
                    let count = calls[w.variant][i].map_or(means[w.variant], f64::from);
                    w.beta * if w.swapped { 2.0 - count } else { count }
                });
                prop_assert!((found - terms.sum::<f64>()).abs() < 1e-9);
            }
        }
    }
}
