//! Every fast route against the textbook formulas, one test and one component at a time.

use crate::*;
use ndarray::{Array1, Array2, Array3, Axis, s};
use numeric::Progress;
use numeric::linalg::{Cholesky, gram};
use numeric::random::{Stream, stream};
use proptest::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;
use std::f64::consts::{FRAC_1_SQRT_2, TAU};

const GRID: [f64; 3] = [0.3, 1.0, 4.0];

#[derive(Debug)]
struct Problem {
    estimates: Array2<f64>,
    errors: Array2<f64>,
    correlation: Array3<f64>,
    patterns: Vec<Array2<f64>>,
    weights: Vec<f64>,
}

fn normals(rng: &mut Stream, shape: (usize, usize)) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || rng.sample(StandardNormal))
}

/// Errors that are shared, unequal or some of each; `V` diagonal, full or by test; complete or not.
fn problems() -> impl Strategy<Value = Problem> {
    (any::<u64>(), 1..40usize, 1..9usize, 0..4, 0..3, any::<bool>()).prop_map(
        |(seed, tests, size, spread, kind, gaps)| {
            let rng = &mut stream(seed, &[]);
            let mut estimates = normals(rng, (tests, size)) * 2.0;
            let mut errors = normals(rng, (tests, size)).mapv(|e| if spread == 0 { 0.7 } else { (0.6 * e).exp() });
            let first = errors.row(0).to_owned();
            for j in (0..tests).filter(|j| spread == 1 || (spread == 2 && j % 3 > 0)) {
                errors.row_mut(j).assign(&first);
            }
            for (estimate, error) in estimates.iter_mut().zip(&mut errors).filter(|_| gaps && rng.random_bool(0.15)) {
                (*estimate, *error) = (0.0, MISSING_ERROR);
            }
            let identity = Array2::<f64>::eye(size);
            let mut of_rank = |rank| gram(normals(rng, (rank, size)).view()) / rank as f64;
            let mut correlation = Array3::zeros((size, size, if kind == 2 { tests } else { 1 }));
            for mut matrix in correlation.axis_iter_mut(Axis(2)) {
                let full = of_rank(size) + &identity * 0.3;
                matrix.assign(&if kind == 0 { full * &identity } else { full });
            }
            let mut singleton = &identity * 0.0;
            singleton[(0, 0)] = 1.0;
            let mut patterns = vec![&identity * 0.0, singleton, of_rank(1), of_rank(2), of_rank(size + 2)];
            patterns.extend([
                of_rank(3) * &identity,
                of_rank(1) + &identity * 0.2,
                of_rank(3) + &identity * 0.05,
                identity,
            ]);
            let mut weights: Vec<f64> =
                (0..=patterns.len() * GRID.len()).map(|_| rng.random_range(-0.3..1.0f64).max(0.0)).collect();
            let total: f64 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= total);
            Problem { estimates, errors, correlation, patterns, weights }
        },
    )
}

/// The log-likelihood and the posterior of one test under one normal prior.
struct Plain {
    log: f64,
    mean: Array1<f64>,
    covariance: Array2<f64>,
}

fn plain(x: &Array1<f64>, noise: &Array2<f64>, observed: &[usize], prior: &Array2<f64>) -> Plain {
    let missing = (x.len() - observed.len()) as f64 * MISSING_ERROR.ln();
    let constant = -0.5 * x.len() as f64 * TAU.ln() - missing;
    if observed.is_empty() {
        return Plain { log: constant, mean: x * 0.0, covariance: prior.clone() };
    }
    let (x, across) = (x.select(Axis(0), observed), prior.select(Axis(1), observed));
    let total = Cholesky::new((prior + noise).select(Axis(0), observed).select(Axis(1), observed).view()).unwrap();
    let gain = across.dot(&total.inverse());
    let log = constant - 0.5 * (total.log_determinant() + x.dot(&total.inverse().dot(&x)));
    Plain { log, mean: gain.dot(&x), covariance: prior - gain.dot(&across.t()) }
}

fn outer(x: &Array1<f64>) -> Array2<f64> {
    &x.view().insert_axis(Axis(1)) * x
}

/// The mixture's log-likelihood, and each part's share of it.
fn shares(parts: &[Plain], weights: &[f64]) -> (f64, Vec<f64>) {
    let logs: Vec<f64> = parts.iter().zip(weights).map(|(part, weight)| part.log + weight.ln()).collect();
    let total = numeric::simd::log_sum_exp(&logs);
    (total, logs.iter().map(|log| (log - total).exp()).collect())
}

fn close<'a>(got: impl IntoIterator<Item = &'a f64>, want: impl IntoIterator<Item = &'a f64>) -> bool {
    let (got, want): (Vec<_>, Vec<_>) = (got.into_iter().collect(), want.into_iter().collect());
    got.len() == want.len()
        && got.into_iter().zip(want).all(|(got, want)| (got - want).abs() <= 1e-8 * (1.0 + want.abs()))
}

impl Problem {
    fn data(&self) -> Data<'_> {
        Data::new(self.estimates.view(), self.errors.view(), self.correlation.view(), None).unwrap()
    }

    fn prior(&self) -> Prior {
        let patterns = self.patterns.iter().map(|u| Pattern::new("u", u.view()).unwrap()).collect();
        Prior { patterns, grid: GRID.to_vec(), point_mass: true }
    }

    fn noise(&self, j: usize) -> Array2<f64> {
        outer(&self.errors.row(j).to_owned()) * self.correlation.slice(s![.., .., j % self.correlation.dim().2])
    }

    fn observed(&self, j: usize) -> Vec<usize> {
        (0..self.errors.ncols()).filter(|&c| self.errors[(j, c)] != MISSING_ERROR).collect()
    }

    fn components(&self) -> Vec<Array2<f64>> {
        let scaled = GRID.iter().flat_map(|sd| self.patterns.iter().map(move |u| u * (sd * sd)));
        [&self.patterns[0] * 0.0].into_iter().chain(scaled).collect()
    }

    fn parts(&self, j: usize) -> Vec<Plain> {
        let (x, noise, observed) = (self.estimates.row(j).to_owned(), self.noise(j), self.observed(j));
        self.components().iter().map(|prior| plain(&x, &noise, &observed, prior)).collect()
    }
}

/// Checks the posterior of `transformation · b` against the mixture of each test's `parts`.
fn check_posterior(
    data: Data,
    prior: &Prior,
    weights: &[f64],
    transformation: Option<&Array2<f64>>,
    joint: bool,
    parts: impl Fn(usize) -> Vec<Plain>,
) {
    let matrix = transformation.cloned().unwrap_or_else(|| Array2::eye(data.conditions()));
    let size = matrix.nrows();
    let [mut logs, mut mean, mut sd, mut lfsr, mut covariance] =
        [1, size, size, size, size * size].map(|n| Array2::zeros((data.tests(), n)));
    let outputs = Outputs {
        log_likelihood: Some(logs.view_mut()),
        mean: Some(mean.view_mut()),
        sd: Some(sd.view_mut()),
        lfsr: Some(lfsr.view_mut()),
        covariance: joint.then(|| covariance.view_mut()),
        ..Default::default()
    };
    let options = PosteriorOptions { transformation: transformation.map(|m| m.view()), ..Default::default() };
    posterior(data, prior, weights, &options, outputs, &Progress::default()).unwrap();
    for j in 0..data.tests() {
        let parts = parts(j);
        let (total, shares) = shares(&parts, weights);
        let (mut first, mut second) = (Array1::zeros(size), Array2::zeros((size, size)));
        let (mut not_positive, mut not_negative) = (Array1::<f64>::zeros(size), Array1::<f64>::zeros(size));
        for (part, share) in parts.iter().zip(shares) {
            let (mean, covariance) = (matrix.dot(&part.mean), matrix.dot(&part.covariance).dot(&matrix.t()));
            for q in 0..size {
                let below = |mean: f64| match covariance[(q, q)] {
                    0.0 if mean == 0.0 => 1.0,
                    variance => 0.5 * libm::erfc(mean / variance.abs().sqrt() * FRAC_1_SQRT_2),
                };
                not_positive[q] += share * below(mean[q]);
                not_negative[q] += share * below(-mean[q]);
            }
            first.scaled_add(share, &mean);
            second.scaled_add(share, &(covariance + outer(&mean)));
        }
        let spread = second - outer(&first);
        not_positive.zip_mut_with(&not_negative, |a, &b| *a = a.min(b));
        assert!(close(logs.row(j), &[total]) && close(mean.row(j), &first) && close(lfsr.row(j), &not_positive));
        assert!(close(&sd.row(j).pow2(), spread.diag()) && (!joint || close(covariance.row(j), &spread)));
    }
}

proptest! {
    #![proptest_config(numeric::seeded_cases!(150))]

    #[test]
    fn posteriors_follow_the_plain_formulas(problem in problems(), joint: bool, transform: bool) {
        let matrix = normals(&mut stream(1, &[]), (3, problem.estimates.ncols()));
        let transformation = transform.then_some(&matrix);
        check_posterior(problem.data(), &problem.prior(), &problem.weights, transformation, joint, |j| problem.parts(j));
    }

    #[test]
    fn an_error_of_almost_zero_spoils_nothing(mut problem in problems(), joint: bool, tiny in -15.0..-7.0f64) {
        // The estimate is far from zero, so components that cannot reach it have no weight.
        (problem.estimates[(0, 0)], problem.errors[(0, 0)]) = (1.5, 10f64.powf(tiny));
        check_posterior(problem.data(), &problem.prior(), &problem.weights, None, joint, |j| problem.parts(j));
    }

    #[test]
    fn contrasts_follow_the_plain_formulas(problem in problems(), mean: bool, reference in 0..8usize) {
        let size = problem.estimates.ncols();
        prop_assume!(size > 1 && !problem.errors.iter().any(|&e| e == MISSING_ERROR));
        let dropped = if mean { size - 1 } else { reference % size };
        let kept: Vec<usize> = (0..size).filter(|&c| c != dropped).collect();
        let level = Array1::from_shape_fn(size, |c| if mean { 1.0 / size as f64 } else { f64::from(c == dropped) });
        let contrasts = Array2::<f64>::eye(size).select(Axis(0), &kept) - level;
        let estimates = problem.estimates.dot(&contrasts.t());
        let patterns = problem.patterns.iter().map(|u| u.slice(s![1.., 1..]).to_owned()).collect();
        let smaller = Problem { patterns, ..problem };
        let baseline = if mean { Baseline::Mean } else { Baseline::Condition(dropped) };
        let data = Data::new(estimates.view(), smaller.errors.view(), smaller.correlation.view(), Some(baseline)).unwrap();
        check_posterior(data, &smaller.prior(), &smaller.weights, None, false, |j| {
            let (noise, all) = (contrasts.dot(&smaller.noise(j)).dot(&contrasts.t()), Vec::from_iter(0..size - 1));
            smaller.components().iter().map(|u| plain(&estimates.row(j).to_owned(), &noise, &all, u)).collect()
        });
    }

    #[test]
    fn fitted_weights_are_optimal(problem in problems()) {
        let fit = fit_weights(problem.data(), &problem.prior(), &[], None, &Progress::default()).unwrap();
        let (tests, mut slopes) = (problem.estimates.nrows(), vec![0.0; fit.weights.len()]);
        for parts in (0..tests).map(|j| problem.parts(j)) {
            let total = shares(&parts, &fit.weights).0;
            slopes.iter_mut().zip(&parts).for_each(|(slope, part)| *slope += (part.log - total).exp());
        }
        prop_assert!(fit.converged && slopes.iter().all(|&slope| slope <= tests as f64 * (1.0 + 3e-7)));
    }

    #[test]
    fn deconvolution_follows_plain_em(problem in problems(), fix_mean: bool, regularisation in prop::sample::select(vec![0.0, 0.5])) {
        let ((tests, size), rng) = (problem.estimates.dim(), &mut stream(2, &[]));
        let gaussian = |covariance: &Array2<f64>| Gaussian {
            name: "u".into(),
            weight: 0.2,
            mean: normals(rng, (1, size)).row(0).to_owned(),
            covariance: covariance.clone(),
            fix_weight: false,
            fix_mean,
            fix_covariance: false,
        };
        let mut want: Vec<Gaussian> = problem.patterns[..5].iter().map(gaussian).collect();
        let update = Update::Posterior { regularisation };
        let options = DeconvolutionOptions { update, most_passes: 2, ..Default::default() };
        let got = deconvolve(problem.data(), &want, &options, &Progress::default()).unwrap();
        for _ in 0..2 {
            let weights: Vec<f64> = want.iter().map(|g| g.weight).collect();
            let mut sums = vec![(0.0, Array1::<f64>::zeros(size), Array2::<f64>::zeros((size, size))); 5];
            for j in 0..tests {
                let part = |g: &Gaussian| plain(&(&problem.estimates.row(j) - &g.mean), &problem.noise(j), &problem.observed(j), &g.covariance);
                let parts: Vec<Plain> = want.iter().map(part).collect();
                for ((sums, part), share) in sums.iter_mut().zip(&parts).zip(shares(&parts, &weights).1) {
                    sums.0 += share;
                    sums.1.scaled_add(share, &part.mean);
                    sums.2.scaled_add(share, &(outer(&part.mean) + &part.covariance));
                }
            }
            for (g, (count, first, second)) in want.iter_mut().zip(sums) {
                let step = first * if fix_mean { 0.0 } else { 1.0 / count };
                let scatter = second - outer(&step) * count + Array2::<f64>::eye(size) * regularisation;
                g.covariance = scatter / (count + f64::from(regularisation > 0.0));
                (g.weight, g.mean) = (count / tests as f64, &g.mean + step);
            }
        }
        for (got, want) in got.components.iter().zip(&want) {
            prop_assert!(close(&[got.weight], &[want.weight]) && close(&got.mean, &want.mean) && close(&got.covariance, &want.covariance));
        }
    }

    #[test]
    fn an_em_step_for_the_error_covariance_follows_the_plain_formula(problem in problems()) {
        prop_assume!(problem.correlation.dim().2 == 1);
        let options = CorrelationOptions { penalties: None, threshold: 0.0, most_steps: 1, tolerance: 0.0, unit_diagonal: false };
        let steps = estimate_correlation(problem.data(), &problem.prior(), &problem.weights, &options, &Progress::default()).unwrap();
        let (v, tests) = (problem.correlation.index_axis(Axis(2), 0), problem.estimates.nrows());
        let mut want = v.to_owned();
        for (j, observed) in (0..tests).map(|j| (j, problem.observed(j))).filter(|(_, observed)| !observed.is_empty()) {
            let (parts, block) = (problem.parts(j), |m: &Array2<f64>| m.select(Axis(0), &observed).select(Axis(1), &observed));
            let mut moment = &want * 0.0;
            for (part, share) in parts.iter().zip(shares(&parts, &problem.weights).1) {
                moment.scaled_add(share, &(outer(&(&problem.estimates.row(j) - &part.mean)) + &part.covariance));
            }
            let (moment, seen) = (block(&(moment / outer(&problem.errors.row(j).to_owned()))), block(&v.to_owned()));
            let gain = v.select(Axis(1), &observed).dot(&Cholesky::new(seen.view()).unwrap().inverse());
            want.scaled_add(1.0 / tests as f64, &gain.dot(&(moment - seen)).dot(&gain.t()));
        }
        prop_assert!(steps.len() == 2 && close(&steps[1].correlation, &want));
    }
}
