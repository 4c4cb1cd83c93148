//! Where a new factor starts: the rank-one least-squares fit to the residuals.

use crate::noise::Noise;
use crate::residuals::Residuals;
use crate::tiles::{as_column, flat, norm};
use ndarray::Array2;
use numeric::{Halt, linalg, parallel, random, simd, vectorized};
use rand::RngExt;

/// A start need not be exact, since the fit goes on from it. These limits are only reached when the leading singular
/// values are close, and then any mixture of their vectors is as good.
const MOST_ROUNDS: usize = 100;
const MOST_LANCZOS_STEPS: usize = 40;
/// The residual of the leading Ritz pair, as a share of its value, at which the start is as good as the exact one.
const LANCZOS_TOLERANCE: f64 = 1e-4;
/// Least squares is slow once a round moves more than this share as far as the one before.
const SLOW: f64 = 0.6;
/// Each round then starts this share of the last move further on, which would only delay a quick fit.
const MOMENTUM: f64 = 0.45;
/// Signs give local optima, so a constrained fit is started this many times.
const CONSTRAINED_STARTS: u64 = 4;

/// Two vectors of one length. They are zero if the residuals are. A side whose `signs` is not zero has no entry of
/// the opposite sign.
pub fn rank_one(residuals: &Residuals, noise: &Noise, signs: [f64; 2]) -> Result<[Vec<f64>; 2], Halt> {
    let is_free = signs == [0.0; 2];
    let mut best = if residuals.model.mask.is_none() && is_free {
        lanczos(residuals)?
    } else {
        let starts = 0..if is_free { 1 } else { CONSTRAINED_STARTS };
        let fits = starts.map(|start| alternate(residuals, noise, signs, start)).collect::<Result<Vec<_>, _>>()?;
        let size = |fit: &[Vec<f64>; 2]| norm(&fit[0]) * norm(&fit[1]);
        fits.into_iter().max_by(|a, b| size(a).total_cmp(&size(b))).expect("there is a start")
    };
    let length = best.iter_mut().map(|vector| normalise(vector).sqrt()).product::<f64>();
    // The sign is arbitrary, so the largest entry of the shorter side is made positive.
    let shorter = &best[usize::from(best[1].len() < best[0].len())];
    let flip = is_free && -simd::min(shorter) > simd::max(shorter);
    best.iter_mut().flatten().for_each(|value| *value *= if flip { -length } else { length });
    Ok(best)
}

fn random_unit(len: usize, start: u64) -> Vec<f64> {
    let mut stream = random::stream(0, &[start]);
    let mut vector: Vec<f64> = (0..len).map(|_| stream.sample(rand_distr::StandardNormal)).collect();
    normalise(&mut vector);
    vector
}

fn largest_size(values: &[f64]) -> f64 {
    simd::max(values).max(-simd::min(values))
}

/// Returns the length that it had.
fn normalise(vector: &mut [f64]) -> f64 {
    let largest = largest_size(vector);
    if largest == 0.0 {
        return 0.0;
    }
    let inverse = largest.recip();
    let length = largest * simd::sum_by([vector], |[value]| (value * inverse).powi(2)).sqrt();
    vectorized!(vector.iter_mut().for_each(|value| *value /= length));
    length
}

/// `vector` along `dim`, times the errors' precision if they are correlated along it.
fn whitened(residuals: &Residuals, dim: usize, vector: &[f64]) -> Vec<f64> {
    residuals.model.correlation_along(dim).map_or_else(|| vector.to_vec(), |errors| errors.weigh(vector))
}

/// The leading singular vectors, by Lanczos iteration on `R' P R`.
fn lanczos(residuals: &Residuals) -> Result<[Vec<f64>; 2], Halt> {
    let size = residuals.model.size;
    let dim = residuals.model.correlation.as_ref().map_or(usize::from(size[1] < size[0]), |errors| 1 - errors.dim);
    let apply = |dim, vector: &[f64]| residuals.product(dim, as_column(vector)).map(|out| flat(&out).to_vec());
    let mut basis = vec![random_unit(size[dim], 0)];
    let mut tridiagonal = Array2::zeros((MOST_LANCZOS_STEPS + 1, MOST_LANCZOS_STEPS + 1));
    let mut unit = 0.0;
    let weights = loop {
        let last = basis.len() - 1;
        let mut next = apply(dim, &whitened(residuals, 1 - dim, &apply(1 - dim, &basis[last])?))?;
        let diagonal = simd::dot(&next, &basis[last]);
        if last == 0 {
            unit = diagonal.max(f64::MIN_POSITIVE);
        }
        for vector in basis.iter().rev().chain(&basis) {
            simd::axpy(-simd::dot(&next, vector), vector, &mut next);
        }
        let below = normalise(&mut next) / unit;
        (tridiagonal[(last, last)], tridiagonal[(last + 1, last)]) = (diagonal / unit, below);
        let Some((values, vectors)) = linalg::eigen(tridiagonal.slice(ndarray::s![..=last, ..=last])) else {
            break vec![1.0];
        };
        let residual = below * vectors[(last, 0)].abs();
        if residual <= LANCZOS_TOLERANCE * values[0] || basis.len() == MOST_LANCZOS_STEPS.min(size[dim]) {
            break vectors.column(0).to_vec();
        }
        basis.push(next);
    };
    let mut fit = [vec![0.0; size[dim]], vec![0.0; size[dim]]];
    weights.iter().zip(&basis).for_each(|(&weight, vector)| simd::axpy(weight, vector, &mut fit[dim]));
    fit[1 - dim] = apply(1 - dim, &fit[dim])?;
    Ok(fit)
}

/// Alternating least squares on the observed entries. A constrained side is clipped, and comes last.
fn alternate(residuals: &Residuals, noise: &Noise, signs: [f64; 2], start: u64) -> Result<[Vec<f64>; 2], Halt> {
    let size = residuals.model.size;
    let last = usize::from(signs[1] != 0.0 || signs[0] == 0.0);
    let mut fit = size.map(|len| random_unit(len, start));
    let clip = |dim: usize, value: f64| if signs[dim] * value < 0.0 { 0.0 } else { value };
    fit[last].iter_mut().for_each(|value| *value = clip(last, *value));
    let (mut length, mut last_moved, mut momentum) = (0.0, f64::INFINITY, 0.0);
    let mut step_back = vec![0.0; size[last]];
    for round in 0..MOST_ROUNDS {
        let mut moved = 0.0f64;
        for dim in [1 - last, last] {
            let mut other = fit[1 - dim].clone();
            if dim != last {
                simd::axpy(-momentum, &step_back, &mut other);
            }
            let weighted = whitened(residuals, 1 - dim, &other);
            let squares: Vec<f64> = weighted.iter().zip(&other).map(|(a, b)| a * b).collect();
            let sizes = || match noise.is_weighted(residuals.model) {
                true => noise.weights_times(residuals.model, dim, as_column(&squares), residuals.progress),
                false => Ok(Array2::from_elem((size[dim], 1), simd::sum(&squares))),
            };
            let (projections, sizes) =
                parallel::join(|| residuals.project(dim, &[], noise, as_column(&weighted)), sizes);
            let (projections, sizes) = (projections?, sizes?);
            let solve = |(projection, &size): (&f64, &f64)| if size > 0.0 { clip(dim, projection / size) } else { 0.0 };
            let mut next = vec![0.0; size[dim]];
            let problems = flat(&projections).iter().zip(flat(&sizes));
            vectorized!(next.iter_mut().zip(problems).for_each(|(next, problem)| *next = solve(problem)));
            length = normalise(&mut next);
            step_back = std::mem::replace(&mut fit[dim], next);
            simd::axpy(-1.0, &fit[dim], &mut step_back);
            moved = moved.max(largest_size(&step_back));
        }
        if moved * size[0].max(size[1]) as f64 <= 1.0 {
            break;
        }
        // The first rounds only leave the random start, and a move past a sign's limit would be clipped.
        if round >= 2 && signs == [0.0; 2] && moved > SLOW * last_moved {
            momentum = MOMENTUM;
        }
        last_moved = moved;
    }
    fit[last].iter_mut().for_each(|value| *value *= length);
    Ok(fit)
}
