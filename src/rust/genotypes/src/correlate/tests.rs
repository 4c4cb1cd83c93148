use super::*;
use crate::testing::*;
use proptest::prelude::*;

type Method = fn(Job, &mut [f64]) -> Summary;

/// Each of `methods` gives the same values on its own number of threads, and they are the plain formula's. The
/// variants and every `skip`th sample are taken in reverse.
fn assert_plain(counts: &Counts, width: usize, skip: usize, methods: &[Method], tolerance: f64) {
    let (size, panel) = (counts.len(), Panel::new(counts));
    let samples: Vec<_> = (0..counts[0].len()).rev().step_by(skip).collect();
    let chosen: Counts = counts.iter().rev().map(|variant| samples.iter().map(|&i| variant[i]).collect()).collect();
    let (variants, swapped): (Vec<_>, Vec<_>) = (0..size).map(|j| (size - 1 - j, j % 3 == 0)).unzip();
    let samples = (skip > 1).then_some(&samples[..]);
    let (selection, band) =
        (Selection { variants: &variants, swapped: &swapped, samples, groups: None }, window(size, width));
    let results = methods.iter().zip([1, 2, 8]).map(|(method, threads)| {
        let (mut values, progress) = (vec![f64::NAN; band.entries()], &Progress::default());
        let job = Job { source: &panel.source(), selection, band: &band, progress };
        (parallel::install(threads, progress, || method(job, &mut values)), values)
    });
    let results: Vec<_> = results.collect();
    let (summary, values) = &results[0];
    assert!(results.iter().all(|(_, other)| other == values));
    for j in 0..size {
        let frequency = if swapped[j] { 1.0 - mean(&chosen[j]) / 2.0 } else { mean(&chosen[j]) / 2.0 };
        assert!(
            (summary.frequency[j] - frequency).abs() < 1e-14 || (frequency.is_nan() && summary.frequency[j].is_nan())
        );
        for (k, r) in band.columns(j).zip(&values[band.offset(j)..]) {
            let sign = if swapped[j] == swapped[k] { 1.0 } else { -1.0 };
            let expected = if j == k { 1.0 } else { sign * pearson(&chosen[j], &chosen[k]) };
            assert!((r - expected).abs() < tolerance, "{r} is not {expected}");
        }
    }
}

const BY_COUNTS: [Method; 3] = [|job, values| calls::correlate(job, values).unwrap().unwrap(); 3];
/// With the smallest stripes.
const BY_PRODUCTS: [Method; 3] = [|job, values| dosages::correlate(job, 0, values).unwrap(); 3];
const AS_CHOSEN: [Method; 2] =
    [|job, values| correlate(job.source, job.selection, job.band, Values::Double(values), job.progress).unwrap(); 2];

proptest! {
    #![proptest_config(numeric::seeded_cases!(30))]

    #[test]
    fn calls_give_the_plain_formula(calls in calls(2..600, 1..80), width in 0..90usize, skip in 1..4usize) {
        assert_plain(&calls, width, skip, &BY_COUNTS, 1e-12);
    }

    #[test]
    fn dosages_give_the_plain_formula(counts in counts(2..500, 1..150), width in 0..160usize, skip in 1..4usize) {
        assert_plain(&counts, width, skip, &BY_PRODUCTS, 2e-6);
        assert_plain(&counts, width, skip, &AS_CHOSEN, 2e-6);
    }
}

#[test]
fn a_window_is_whole_across_stripes() {
    let calls: Counts =
        (0..9000u64).map(|j| (0..9).map(|i| Some((j * j * 31 / (i + 2) % 3) as f64)).collect()).collect();
    assert_plain(&calls, 11, 1, &AS_CHOSEN, 1e-12);
}

/// Each variant copies one of the last few, or its opposite, or a constant, but for some samples. Those from `gappy` on
/// have gaps, every seventh in half of the samples.
fn linked_calls(samples: usize, variants: usize, gappy: usize) -> Counts {
    let draw = |j: usize, i: usize, below: u64| numeric::random::stream(j as u64, &[i as u64]).random_range(0..below);
    let mut counts: Vec<Vec<u64>> = vec![];
    for j in 0..variants {
        let (kind, other) = (draw(j, samples, 9), counts.get(j.wrapping_sub(1 + j % 5)));
        let count = |i: usize| match (kind, other) {
            _ if draw(j, i, 1 + 4 * (j as u64 % 11)) == 0 => draw(variants + j, i, 3),
            (3..6, Some(other)) => other[i],
            (6.., Some(other)) => 2 - other[i],
            _ => kind % 3,
        };
        counts.push((0..samples).map(count).collect());
    }
    let is_called =
        |j: usize, i: usize| j < gappy || draw(2 * variants + j, i, if j.is_multiple_of(7) { 2 } else { 40 }) > 0;
    (0..variants).map(|j| (0..samples).map(|i| is_called(j, i).then_some(counts[j][i] as f64)).collect()).collect()
}

#[test]
fn variants_in_ld_give_the_plain_formula_across_blocks_and_spans() {
    for (samples, variants, gappy, width) in
        [(70, 600, 600, 600), (33, 800, 0, 300), (4200, 40, 20, 40), (2049, 270, 260, 20)]
    {
        let mut calls = linked_calls(samples, variants, gappy);
        assert_plain(&calls, width, 1, &BY_COUNTS, 1e-12);
        calls.reverse();
        assert_plain(&calls, width, 1, &BY_COUNTS, 1e-12);
    }
}

#[test]
fn the_largest_sums_of_many_samples_do_not_overflow() {
    let count = |j: usize, i: usize| Some(if i.is_multiple_of(j + 2) { 0.0 } else { 2.0 });
    let calls: Counts = (0..12).map(|j| (0..40_000).map(|i| count(j * j * j, i)).collect()).collect();
    assert_plain(&calls, 12, 1, &BY_COUNTS, 1e-10);
}

#[test]
fn rare_dosages_of_many_people_lose_no_precision() {
    let count = |j: usize, i: usize| if i.is_multiple_of(500 * (1 + j)) { 0.75 } else { 0.0 };
    let counts: Counts =
        (0..6).map(|j| (0..60_000).map(|i| Some((2.0 * (j % 2) as f64 - count(j, i)).abs())).collect()).collect();
    assert_plain(&counts, 6, 1, &AS_CHOSEN, 2e-6);
}
