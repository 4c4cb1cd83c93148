use super::*;
use ndarray::{Array1, Array2, Axis};
use numeric::Progress;
use numeric::linalg::Cholesky;
use numeric::random::{Stream, stream};
use proptest::prelude::*;
use rand::RngExt;
use shrinkage::ebnm::{Family, Observations, Options, Prior, Shape, Sides};
use std::f64::consts::TAU;
use std::sync::Arc;

const FAMILIES: [Family; 7] = [
    Family::Point(Shape::Normal),
    Family::Point(Shape::Laplace),
    Family::Point(Shape::Exponential),
    Family::Normal,
    Family::NormalScaleMixture,
    Family::Point(Shape::TruncatedNormal { ratio: 0.1 }),
    Family::Unimodal(Sides::Both),
];

fn normals(len: usize, stream: &mut Stream) -> Vec<f64> {
    (0..len).map(|_| stream.sample(rand_distr::StandardNormal)).collect()
}

/// The ELBO from its definition, entry by entry.
fn plain_elbo(data: &[f64], model: &Model, fit: &Fit) -> f64 {
    let ([rows, columns], noise) = (model.size, &fit.noise);
    let residual = |i: usize, j: usize| {
        data[i + j * rows] - fit.factors.iter().map(|f| f.sides[0].mean[i] * f.sides[1].mean[j]).sum::<f64>()
    };
    let covariance = |i: usize, other: usize, j: usize| {
        let each = fit.factors.iter().map(|Factor { sides: [l, f], .. }| {
            let own = if i == other { l.variance[i] * (f.mean[j].powi(2) + f.variance[j]) } else { 0.0 };
            own + l.mean[i] * l.mean[other] * f.variance[j]
        });
        residual(i, j) * residual(other, j) + each.sum::<f64>()
    };
    let mut elbo = -fit.factors.iter().map(Factor::divergence).sum::<f64>();
    for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))).filter(|&(i, j)| model.is_observed([i, j]))
    {
        let along = |dim: usize, index: usize| noise.along[dim].as_ref().map_or(1.0, |along| along[index]);
        let tau = noise.scale * along(0, i) * along(1, j) * noise.entries.as_ref().map_or(1.0, |all| all[(i, j)]);
        let error = model.correlation.as_ref().map_or(tau * covariance(i, i, j), |v| {
            let weighted: f64 = (0..rows).map(|other| v.precision[(i, other)] * covariance(i, other, j)).sum();
            tau * weighted + v.log_determinant / rows as f64
        });
        elbo -= 0.5 * ((TAU / tau).ln() + error);
    }
    elbo
}

proptest! {
    #![proptest_config(numeric::seeded_cases!(300))]

    #[test]
    fn the_elbo_is_exact_and_never_falls(
        seed: u64, rows in 4..30usize, columns in 4..30usize, structure in 0..12usize, gaps: bool,
        families in [0..7usize, 0..7usize], extra in 0..10usize,
    ) {
        let stream = &mut stream(seed, &[]);
        let mut data = normals(rows * columns, stream);
        for _ in 0..3 {
            let (l, f) = (normals(rows, stream), normals(columns, stream));
            data.iter_mut().enumerate().for_each(|(at, y)| *y += 1.5 * l[at % rows] * f[at / rows]);
        }
        if gaps && structure < 10 {
            let hidden = |at: &usize| *at > rows && !at.is_multiple_of(rows) && stream.random_bool(0.2);
            (0..rows * columns).filter(hidden).for_each(|at| data[at] = f64::NAN);
        }
        let errors: Vec<f64> = (0..rows * columns).map(|_| stream.random_range(0.4..1.2)).collect();
        let covariance = Array2::from_shape_fn((rows, rows), |(a, b)| 0.2 + 0.6f64.powi(a.abs_diff(b) as i32));
        let (known, estimate) = [
            (Known::None, Estimate::Constant),
            (Known::Constant(0.3), Estimate::Along(0)),
            (Known::Constant(0.3), Estimate::Along(1)),
            (Known::None, Estimate::Kronecker),
            (Known::Along(0, &errors[..rows]), Estimate::None),
            (Known::Along(1, &errors[..columns]), Estimate::Constant),
            (Known::Along(0, &errors[..rows]), Estimate::Along(1)),
            (Known::Entries(&errors), Estimate::None),
            (Known::Entries(&errors), Estimate::Constant),
            (Known::Constant(1.0), Estimate::None),
            (Known::None, Estimate::None),
            (Known::None, Estimate::Constant),
        ][structure];
        let covariance = (structure >= 10).then(|| (0, covariance.view()));
        let model = Model::new(Data::Dense(&data), [rows, columns], known, estimate, covariance, &Progress::default()).unwrap();
        let solvers = families.map(|i| Solver::Native(Arc::new(Options { family: FAMILIES[i], ..Options::default() })));
        let (progress, limits) = (Progress::default(), |sweeps| Limits { tolerance: 1e-6, sweeps });
        let mut fit = Fit::new(&model, Vec::new(), None, &progress).unwrap();
        let empty = fit.elbo();
        fit.greedy(3, &solvers, families.map(|i| f64::from(i == 2 || i == 5)), None, &limits(10)).unwrap();
        prop_assert!(fit.elbo() >= empty && (fit.elbo() - plain_elbo(&data, &model, &fit)).abs() < 1e-6);
        for _ in 0..extra {
            let mut factor = Factor::new([normals(rows, stream), vec![0.0; columns]], &solvers);
            factor.sides[0].fixed = if stream.random() { Fixed::All } else { Fixed::Except(Arc::new([1, 3])) };
            fit.factors.push(factor);
        }
        let all: Vec<usize> = (0..fit.factors.len()).collect();
        fit.backfit(&all, &limits(2)).unwrap();
        for round in 0..6 {
            let before = fit.elbo();
            // One plain sweep must gain by itself, with no help from the rule that undoes a loss.
            let report = fit.backfit(&all[(round % 2).min(all.len())..], &limits(if round < 5 { 1 } else { 8 })).unwrap();
            prop_assert!(report.gains.iter().all(|&gain| gain > -1e-4), "{:?}", report.gains);
            prop_assert!(fit.elbo() >= before - 1e-9);
            prop_assert!((fit.elbo() - plain_elbo(&data, &model, &fit)).abs() < 1e-6);
        }
        let before = fit.elbo();
        fit.nullcheck(&all, 0.0).unwrap();
        prop_assert!(fit.elbo() >= before - 1e-9 && (fit.elbo() - plain_elbo(&data, &model, &fit)).abs() < 1e-6);
    }

    #[test]
    fn gaps_under_correlated_errors_fit_as_each_column_without_them(seed: u64, rows in 2..9usize, columns in 2..25usize) {
        let stream = &mut stream(seed, &[]);
        let mut data: Vec<f64> = normals(rows * columns, stream).into_iter().map(|y| 3.0 * y).collect();
        (1..data.len()).filter(|&at| at == 1 || stream.random_bool(0.4)).for_each(|at| data[at] = f64::NAN);
        let covariance = Array2::from_shape_fn((rows, rows), |(a, b)| 0.2 + 0.6f64.powi(a.abs_diff(b) as i32));
        let errors = Some((0, covariance.view()));
        let model = Model::new(Data::Dense(&data), [rows, columns], Known::None, Estimate::None, errors, &Progress::default()).unwrap();
        let (solvers, progress) = ([(); 2].map(|()| Solver::Native(Arc::default())), Progress::default());
        let loadings = [normals(rows, stream), vec![1.0; rows], (0..rows).map(|i| f64::from(i == 1)).collect()];
        let mut factors = loadings.map(|loading| Factor::new([loading, vec![0.0; columns]], &solvers)).to_vec();
        prop_assert!(Fit::new(&model, factors.clone(), None, &progress).is_err());
        factors.iter_mut().for_each(|factor| factor.sides[0].fixed = Fixed::All);
        let mut fit = Fit::new(&model, factors, None, &progress).unwrap();
        for chosen in [&[2, 0, 1][..], &[1], &[0, 1, 2]] {
            let report = fit.backfit(chosen, &Limits { tolerance: 1e-6, sweeps: 3 }).unwrap();
            prop_assert!(report.gains.iter().all(|&gain| gain > -1e-4), "{:?}", report.gains);
        }
        let problems = fit.normal_means().unwrap();
        let mut elbo = -fit.factors.iter().map(Factor::divergence).sum::<f64>();
        for (j, y) in data.chunks(rows).enumerate().filter(|(_, y)| y.iter().any(|y| !y.is_nan())) {
            let seen: Vec<usize> = (0..rows).filter(|&i| !y[i].is_nan()).collect();
            let cholesky = Cholesky::new(covariance.select(Axis(0), &seen).select(Axis(1), &seen).view()).unwrap();
            let (precision, at_seen) = (cholesky.inverse(), |x: &[f64]| Array1::from_iter(seen.iter().map(|&i| x[i])));
            let fitted = |factor: &Factor| at_seen(&factor.sides[0].mean) * factor.sides[1].mean[j];
            let residual = fit.factors.iter().fold(at_seen(y), |residual, factor| residual - fitted(factor));
            elbo -= 0.5 * (seen.len() as f64 * TAU.ln() + cholesky.log_determinant() + residual.dot(&precision.dot(&residual)));
            for (factor, [_, problem]) in fit.factors.iter().zip(&problems) {
                let loading = at_seen(&factor.sides[0].mean);
                let (square, projection) = (loading.dot(&precision.dot(&loading)), loading.dot(&precision.dot(&residual)));
                elbo -= 0.5 * square * factor.sides[1].variance[j];
                prop_assert!((problem.s[j].powi(-2) - square).abs() < 1e-8);
                prop_assert!(((problem.x[j] - factor.sides[1].mean[j]) * square - projection).abs() < 1e-7);
            }
        }
        prop_assert!((fit.elbo() - elbo).abs() < 1e-6);
    }

    #[test]
    fn sparse_data_give_the_dense_fit(seed: u64, rows in 8..40usize, columns in 8..40usize, by in 0..3usize) {
        let stream = &mut stream(seed, &[]);
        let (l, f) = (normals(rows, stream), normals(columns, stream));
        let signal = |at: usize| 4.0 * l[at % rows].max(0.0) * f[at / rows].max(0.0);
        let noise = normals(rows * columns, stream).into_iter().map(|e| if e.abs() > 1.0 { e } else { 0.0 });
        let dense: Vec<f64> = noise.enumerate().map(|(at, noise)| signal(at) + noise).collect();
        let stored: Vec<usize> = (0..dense.len()).filter(|&at| dense[at] != 0.0).collect();
        let starts: Vec<i32> = (0..=columns).map(|j| stored.partition_point(|&at| at < j * rows) as i32).collect();
        let (indices, values): (Vec<i32>, Vec<f64>) = stored.iter().map(|&at| ((at % rows) as i32, dense[at])).unzip();
        let sparse = Sparse::new([rows, columns], &starts, &indices, &values).unwrap();
        let estimate = [Estimate::Constant, Estimate::Along(0), Estimate::Along(1)][by];
        let solvers = [(); 2].map(|()| Solver::Native(Arc::default()));
        let (progress, limits) = (Progress::default(), Limits { tolerance: 1e-6, sweeps: 3 });
        let elbos = [Data::Dense(&dense), Data::Sparse(sparse)].map(|data| {
            let model = Model::new(data, [rows, columns], Known::Constant(0.3), estimate, None, &Progress::default()).unwrap();
            let mut fit = Fit::new(&model, Vec::new(), None, &progress).unwrap();
            fit.greedy(3, &solvers, [0.0; 2], None, &limits).unwrap();
            let all: Vec<usize> = (0..fit.factors.len()).collect();
            fit.backfit(&all[all.len() / 2..], &limits).unwrap();
            fit.backfit(&all, &limits).unwrap();
            fit.nullcheck(&all, 0.0).unwrap();
            assert!((fit.elbo() - plain_elbo(&dense, &model, &fit)).abs() < 1e-6);
            fit.elbo()
        });
        prop_assert!((elbos[0] - elbos[1]).abs() < 1e-3, "{elbos:?}");
    }
}

#[test]
fn sampled_sign_rates_of_one_factor_match_the_exact_ones() {
    let x: Vec<f64> = (0..150).map(|i| f64::from(i) / 15.0 - 5.0).collect();
    let data = Observations { x: &x, s: &[1.0] };
    for shape in [Shape::Normal, Shape::Laplace] {
        let prior = Prior::new(shape, vec![0.4, 0.6], vec![0.0, 2.0]);
        let inner = [Entries { mean: &[-2.0, 0.0], posterior: None, fixed: Fixed::All }];
        let outer = [Entries { mean: &x, posterior: Some((&prior, data)), fixed: Fixed::None }];
        let (mut sampled, mut exact) = (vec![0.0; 300], vec![0.0; 150]);
        false_sign_rates(&inner, &outer, 20_000, 1, &mut sampled, &Progress::default()).unwrap();
        shrinkage::ebnm::false_sign_rates(data, &prior, &mut exact, &Progress::default()).unwrap();
        assert!(sampled.chunks(2).zip(exact).all(|(pair, exact)| (pair[0] - exact).abs() < 0.015 && pair[1] == 1.0));
    }
}
