//! Subsets that leave out two or more independent traits, without visiting them all.

use crate::evidence::{NEGLIGIBLE, Omission, exceeds};
use crate::marginals::{Marginals, position_of_max};
use numeric::simd::{self, exp, ln};
use numeric::{Halt, Progress, memory, parallel, vectorized};

/// For d in 0..=most, the log sum of A(T) over the subsets T that leave out d traits.
///
/// Each SNP's share is an elementary symmetric polynomial of its Bayes factors. The recurrence runs
/// on logs, because the factors of one SNP can span more than a double does.
pub fn level_sums(marginals: &Marginals, set: &[usize], most: usize, progress: &Progress) -> Result<Vec<f64>, Halt> {
    let blocks = parallel::try_map(parallel::blocks(marginals.snps, 256), |snps| {
        // After each trait, row d holds the sum over the ways to leave out d of the traits so far.
        let mut rows = vec![vec![0.0; snps.len()]; most + 1];
        for (seen, &t) in set.iter().enumerate() {
            progress.check()?;
            let logs = &marginals.of(t)[snps.clone()];
            for d in (1..=most.min(seen + 1)).rev() {
                let [left_out, row] = rows.get_disjoint_mut([d - 1, d]).expect("two rows");
                if d == seen + 1 {
                    row.copy_from_slice(left_out);
                    continue;
                }
                vectorized!(for ((sum, &left_out), log) in row.iter_mut().zip(&*left_out).zip(logs) {
                    let kept = *sum + log;
                    *sum = if kept > left_out { kept } else { left_out } + ln(1.0 + exp(-(kept - left_out).abs()));
                });
            }
            simd::axpy(1.0, logs, &mut rows[0]);
        }
        Ok(rows.iter().map(|row| simd::log_sum_exp(row)).collect::<Vec<f64>>())
    })?;
    Ok((0..=most).map(|d| simd::log_sum_exp(&Vec::from_iter(blocks.iter().map(|sums| sums[d])))).collect())
}

/// The sum of the `count` smallest of `logs`, using `scratch`.
fn smallest_sum(logs: &[f64], count: usize, scratch: &mut Vec<f64>) -> f64 {
    if count == 0 {
        return 0.0;
    }
    logs.clone_into(scratch);
    scratch.select_nth_unstable_by(count - 1, f64::total_cmp);
    scratch[..count].iter().sum()
}

/// The first subset, in the order of the traits left out, with the largest A(T); by branch and bound.
///
/// A branch is worth at most what it would give if each SNP could choose the rest for itself.
pub fn best_omission(
    marginals: &Marginals,
    set: &[usize],
    joint: &[f64],
    omitted: usize,
    progress: &Progress,
) -> Result<Omission, Halt> {
    memory::require(8.0 * joint.len() as f64 * (set.len() + 8) as f64, "the search of subsets")?;
    let mut scratch = Vec::new();
    let row = |snp: usize| set.iter().map(|&t| marginals.of(t)[snp]).collect::<Vec<f64>>();
    let ceilings: Vec<f64> =
        (0..joint.len()).map(|j| joint[j] - smallest_sum(&row(j), omitted, &mut scratch)).collect();
    // The best SNP's own choice reaches this, so no branch below it can win.
    let reached = simd::max(&ceilings);
    let snps: Vec<usize> = (0..joint.len()).filter(|&j| ceilings[j] >= reached - NEGLIGIBLE).collect();
    let rows: Vec<Vec<f64>> = snps.iter().map(|&j| row(j)).collect();

    let mut value_of = |positions: &[usize]| {
        let (next, to_choose) = (positions.last().map_or(0, |last| last + 1), omitted - positions.len());
        let term = |(row, &j): (&Vec<f64>, &usize)| {
            joint[j]
                - positions.iter().map(|&i| row[i]).sum::<f64>()
                - smallest_sum(&row[next..], to_choose, &mut scratch)
        };
        simd::log_sum_exp(&Vec::from_iter(rows.iter().zip(&snps).map(term)))
    };
    let leader = row(position_of_max(&ceilings));
    let mut greedy: Vec<usize> = (0..set.len()).collect();
    greedy.sort_by(|&a, &b| leader[a].total_cmp(&leader[b]));
    greedy.truncate(omitted);
    greedy.sort_unstable();
    let floor = value_of(&greedy);

    let mut best: Option<Omission> = None;
    let mut path = vec![0];
    while let Some(&last) = path.last() {
        progress.check()?;
        if set.len() - last <= omitted - path.len() {
            path.pop();
        } else {
            let value = value_of(&path);
            let promising = best.as_ref().map_or(!exceeds(floor, value), |best| exceeds(value, best.log_shared));
            if promising && path.len() < omitted {
                path.push(last + 1);
                continue;
            } else if promising {
                best = Some(Omission { positions: path.clone(), log_shared: value });
            }
        }
        if let Some(last) = path.last_mut() {
            *last += 1;
        }
    }
    Ok(best.unwrap_or(Omission { positions: greedy, log_shared: floor }))
}
