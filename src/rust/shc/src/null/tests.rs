//! The fast draws against plain ones: split by split, and in distribution.

use ndarray::Array1;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use super::*;
use crate::distance::dissimilarities;
use crate::linkage::agglomerate;
use crate::options::{Estimator, Linkage, Metric};
use crate::testing::{LINKAGES, close, cluster_index, gaussian};

fn tree_options(metric: Metric, linkage: Linkage, n_sim: usize) -> Options {
    Options { metric, linkage, n_sim, tests: vec![Test::TreeIndex, Test::TreeHeight], ..Options::default() }
}

/// Both indices of the top split, found as for observed data.
fn plain_indices(x: &Array2<f64>, options: &Options) -> [f64; 2] {
    let progress = Progress::default();
    let pairs = dissimilarities(x.view(), options.metric, &progress).unwrap();
    let tree = agglomerate(pairs, options.linkage, &progress).unwrap();
    [cluster_index(x.view(), tree.sides(0)), tree.nodes()[0].height]
}

proptest! {
    #![proptest_config(numeric::seeded_cases!(150))]

    #[test]
    fn a_draw_splits_as_in_double_precision(
        n in 3..70_usize,
        p in 4..150_usize,
        metric in 0..7_usize,
        linkage in 0..8_usize,
        noise in prop::sample::select(vec![0.0, 2.0]),
        seed: u64,
    ) {
        use Metric::*;
        let metric = [Euclidean, Manhattan, Maximum, Canberra, Minkowski(3.0), Minkowski(0.7), Minkowski(20.0)][metric];
        let options = tree_options(metric, LINKAGES[linkage], 1);
        // Canberra distances between a few signed coordinates tie.
        let noise = if metric == Canberra { 2.0 } else { noise };
        let p = if metric == Canberra { p + 40 } else { p };
        splits_as_in_double_precision(n, p, noise, &options, seed)?;
    }

    #[test]
    fn so_does_a_tall_draw_under_ward(n in 100..400_usize, p in 1..5_usize, seed: u64) {
        splits_as_in_double_precision(n, p, 2.0, &tree_options(Metric::Euclidean, Linkage::WardD2, 1), seed)?;
    }

    #[test]
    fn so_does_a_narrow_draw_under_single_linkage(n in 3..200_usize, p in 1..34_usize, seed: u64) {
        splits_as_in_double_precision(n, p, 2.0, &tree_options(Metric::Euclidean, Linkage::Single, 1), seed)?;
    }
}

fn splits_as_in_double_precision(n: usize, p: usize, noise: f64, options: &Options, seed: u64) -> TestCaseResult {
    let covariance = NullCovariance::new(vec![30.0, 9.0], p, noise, Estimator::Hard);
    let sampler = Sampler::new(n, &covariance, options.metric.detail());
    let progress = Progress::default();
    let mut worker = Worker::new(options, Route::choose(options, false), 1, None, &progress);
    let mut found = [0.0; 2];
    worker.draw(&sampler, &mut random::stream(seed, &[]), &mut found).unwrap();
    let expected = plain_indices(&worker.coordinates(&sampler), options);
    prop_assert!(close(found[0], expected[0], 1e-4) && close(found[1], expected[1], 1e-4), "{found:?} {expected:?}");
    Ok(())
}

#[test]
fn gram_draws_have_the_distribution_of_plain_simulation() {
    const DRAWS: usize = 6000;
    // More, fewer and no noise dimensions than rows; rows in one panel and in three.
    let shapes = [(20, 150, 1.0), (36, 45, 1.0), (8, 4, 1.0), (6, 5, 1.0), (12, 30, 0.0)];
    for (n, p, noise) in shapes {
        for (metric, linkage) in [(Metric::Euclidean, Linkage::WardD2), (Metric::Correlation, Linkage::Average)] {
            let covariance = NullCovariance::new(vec![7.0, 3.0], p, noise, Estimator::Hard);
            let options = tree_options(metric, linkage, DRAWS);
            let null = Null { id: 0, rows: n, covariance: &covariance };
            let fast = simulate(&[null], &options, 1, None, &Progress::default()).unwrap().remove(0);
            let deviations = Array1::from_shape_fn(p, |j| covariance.simulated(j).sqrt());
            let draw = |seed| plain_indices(&(gaussian(n, p, seed) * &deviations), &options);
            let plain = Array2::from((0..DRAWS as u64).map(draw).collect::<Vec<_>>());
            for (fast, plain) in fast.columns().into_iter().zip(plain.columns()) {
                // The two-sample Kolmogorov-Smirnov test at the level 0.0005.
                let gap = greatest_gap(fast, plain);
                assert!(gap < 2.04 * (2.0 / DRAWS as f64).sqrt(), "{n} x {p}, {metric:?}: {gap}");
            }
        }
    }
}

/// The greatest distance between the distribution functions of two samples of one size.
fn greatest_gap(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    let mut steps: Vec<(f64, f64)> = a.iter().map(|&x| (x, 1.0)).chain(b.iter().map(|&x| (x, -1.0))).collect();
    steps.sort_by(|x, y| x.0.total_cmp(&y.0));
    let leads = steps.iter().scan(0.0_f64, |lead, (_, step)| {
        *lead += step;
        Some(lead.abs())
    });
    leads.fold(0.0, f64::max) / a.len() as f64
}

#[test]
fn p_values_count_the_stronger_side_and_keep_the_far_tail() {
    let draws = ndarray::array![1.0, 2.0, 3.0];
    let p = |test, observed| PValues::new(test, observed, draws.view());
    assert_eq!(p(Test::TreeIndex, 2.0), PValues { empirical: 2.0 / 3.0, gaussian: 0.5 });
    assert_eq!(p(Test::TreeHeight, 2.0).empirical, 1.0 / 3.0);
    assert!(close(p(Test::TreeHeight, 12.0).gaussian / 7.619_853_024_160_53e-24, 1.0, 1e-10));
}

#[test]
fn clear_factors_have_the_same_covariance_in_every_draw() {
    let x = gaussian(37, 120, 1) + gaussian(37, 2, 2).dot(&gaussian(2, 120, 3));
    let (options, progress) = (tree_options(Metric::Manhattan, Linkage::WardD2, 1), Progress::default());
    let covariance = crate::null_covariance(x.view(), options.covariance, &progress).unwrap();
    let sampler = Sampler::new(37, &covariance, options.metric.detail());
    let mut worker = Worker::new(&options, Route::choose(&options, false), 1, None, &progress);
    for seed in 0..3 {
        worker.draw(&sampler, &mut random::stream(seed, &[]), &mut [0.0; 2]).unwrap();
        let draw = worker.coordinates(&sampler);
        assert!((0..2).all(|j| close(draw.column(j).var(1.0), covariance.simulated(j), 1e-5)));
        assert!(draw.column(0).dot(&draw.column(1)).abs() < 1e-4 * covariance.simulated(0));
    }
}
