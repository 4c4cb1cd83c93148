use super::*;
use numeric::random::stream;
use proptest::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;

const SHAPES: [Shape; 3] = [Shape::Normal, Shape::Laplace, Shape::Exponential];

struct Solved {
    prior: Prior,
    score: Score,
    mean: Vec<f64>,
    variance: Vec<f64>,
}

fn solved(x: &[f64], s: &[f64], options: &Options) -> Solved {
    let (mut mean, mut variance) = (vec![0.0; x.len()], vec![0.0; x.len()]);
    let out = &mut Posterior { mean: &mut mean, variance: &mut variance };
    let (prior, score) =
        solve(Observations { x, s }, options, None, Effort::Global, out, &Progress::default()).unwrap();
    Solved { prior, score, mean, variance }
}

fn point_slab(shape: Shape, weight: f64, scale: f64) -> Prior {
    Prior { shape, mode: 0.0, weights: vec![1.0 - weight, weight], scales: vec![0.0, scale] }
}

fn under(x: &[f64], s: &[f64], prior: &Prior) -> Solved {
    solved(x, s, &Options { fixed: Some(prior.clone()), ..Options::default() })
}

/// The fit, mean, variance and false sign rate, by the midpoint rule.
fn integrated(x: f64, s: f64, prior: &Prior) -> [f64; 4] {
    let likelihood = |theta: f64| (-0.5 * ((x - theta) / s).powi(2)).exp();
    let (mut mass, mut first, mut second, mut sides) = (0.0, 0.0, 0.0, [0.0; 2]);
    for (weight, scale) in prior.components() {
        if scale == 0.0 {
            mass += weight * likelihood(0.0);
            continue;
        }
        let step = (30.0 * scale).min(x.abs() + 9.0 * s) / 30_000.0;
        for theta in (-30_000..30_000).map(|i| (f64::from(i) + 0.5) * step) {
            let density = match prior.shape {
                Shape::Normal => (-0.5 * (theta / scale).powi(2)).exp() / TAU.sqrt(),
                Shape::Laplace => 0.5 * (-theta.abs() / scale).exp(),
                Shape::Exponential => f64::from(theta > 0.0) * (-theta.abs() / scale).exp(),
            };
            let part = weight * density / scale * likelihood(theta) * step;
            (mass, first, second) = (mass + part, first + part * theta, second + part * theta * theta);
            sides[usize::from(theta > 0.0)] += part;
        }
    }
    [mass.ln(), first / mass, second / mass - (first / mass).powi(2), 1.0 - sides[0].max(sides[1]) / mass]
}

proptest! {
    #![proptest_config(numeric::seeded_cases!(150))]

    #[test]
    fn posteriors_match_integration(
        shape in 0..3usize, x in -8.0..8.0f64, s in 0.5..2.0f64, weight in 0.05..0.95f64, log_scale in -4.5..2.0f64, split: bool,
    ) {
        let mut prior = point_slab(SHAPES[shape], weight, log_scale.exp());
        if split {
            prior.weights = vec![1.0 - weight, 0.3 * weight, 0.7 * weight];
            prior.scales.push(3.0 * log_scale.exp());
        }
        let (got, mut rate) = (under(&[x], &[s], &prior), [0.0]);
        false_sign_rates(Observations { x: &[x], s: &[s] }, &prior, &mut rate, &Progress::default()).unwrap();
        let want = integrated(x, s, &prior);
        for (got, want) in [got.score.fit, got.mean[0], got.variance[0], rate[0]].into_iter().zip(want) {
            prop_assert!((got - want).abs() < 1e-5 * want.abs().max(1e-3), "{got} {want}");
        }
    }

    #[test]
    fn no_prior_on_a_grid_beats_the_fit(
        shape in 0..3usize, seed: u64, log_len in 0.0..7.5f64, log_rate in -6.0..0.0f64, log_size in -2.0..3.0f64, equal: bool,
    ) {
        let (stream, len) = (&mut stream(seed, &[]), log_len.exp() as usize);
        let s: Vec<f64> = (0..if equal { 1 } else { len }).map(|_| stream.random_range(0.3..3.0)).collect();
        let draw = |i: usize| {
            let size = if stream.random_bool(log_rate.exp()) { log_size.exp() } else { 0.0 };
            s[i % s.len()].hypot(size) * stream.sample::<f64, _>(StandardNormal)
        };
        let x: Vec<f64> = (0..len).map(draw).collect();
        let fit = solved(&x, &s, &Options { family: Family::Point(SHAPES[shape]), ..Options::default() });
        prop_assert!((under(&x, &s, &fit.prior).score.fit - fit.score.fit).abs() < 1e-8);
        for (weight, scale) in (0..20).flat_map(|w| (-10..16).map(move |b| (0.65f64.powi(w), 1.3f64.powi(b)))) {
            let other = under(&x, &s, &point_slab(SHAPES[shape], weight, scale)).score.fit;
            prop_assert!(other <= fit.score.fit + 1e-6, "{weight} {scale} gains {} on {:?}", other - fit.score.fit, fit.prior);
        }
    }
}

#[test]
fn draws_have_the_posterior_moments() {
    for (shape, (x, s)) in
        SHAPES.into_iter().flat_map(|shape| [(2.5, 1.0), (-3.0, 1.0), (0.0, f64::INFINITY)].map(|data| (shape, data)))
    {
        let (prior, mut belief, stream) = (point_slab(shape, 0.6, 1.5), Belief::default(), &mut stream(1, &[]));
        belief.set(&prior, x, s);
        let draws: Vec<f64> = (0..100_000).map(|_| belief.draw(stream)).collect();
        let (want, mean) = (under(&[x], &[s], &prior), simd::sum(&draws) / 1e5);
        assert!((mean - want.mean[0]).abs() < 0.02 * want.variance[0].sqrt());
        assert!(((simd::dot(&draws, &draws) / 1e5 - mean * mean) / want.variance[0] - 1.0).abs() < 0.08);
    }
}

#[test]
fn huge_scores_keep_their_precision() {
    for shape in SHAPES {
        let fit =
            solved(&[1.0, 2.0, 0.0, 3.0], &[1e-9], &Options { family: Family::Point(shape), ..Options::default() });
        assert!((fit.prior.weights[1] - 0.75).abs() < 1e-4 && (fit.variance[1] / 1e-18 - 1.0).abs() < 1e-6);
        assert!((50.0..80.0).contains(&fit.score.divergence));
    }
}

#[test]
fn a_fixed_mixture_stops_when_cancelled() {
    let prior = Prior { shape: Shape::Normal, mode: 0.0, weights: vec![0.2, 0.3, 0.5], scales: vec![0.0, 1.0, 2.0] };
    let (data, progress) = (Observations { x: &[1.0], s: &[1.0] }, Progress::default());
    progress.cancel();
    assert!(false_sign_rates(data, &prior, &mut [0.0], &progress).is_err());
    let options = Options { fixed: Some(prior), ..Options::default() };
    let out = &mut Posterior { mean: &mut [0.0], variance: &mut [0.0] };
    assert!(solve(data, &options, None, Effort::Global, out, &progress).is_err());
}
