//! The minimum of a function of one variable.

/// A local minimum of `f` between `lower` and `upper`, to within about `tolerance`, as (x, f(x)).
///
/// Brent's method: parabolas through the three best points, or golden sections where those misbehave.
/// An infinite value counts as worse than any other. The ends themselves are never tried.
pub fn minimise(mut f: impl FnMut(f64) -> f64, mut lower: f64, mut upper: f64, tolerance: f64) -> (f64, f64) {
    const GOLDEN: f64 = 0.381_966_011_250_105;
    let start = lower + GOLDEN * (upper - lower);
    let mut best = (start, f(start));
    let (mut second, mut third) = (best, best);
    let (mut step, mut earlier_step) = (0.0f64, 0.0f64);
    loop {
        let x = best.0;
        let least = 0.5 * tolerance + 4.0 * f64::EPSILON * x.abs();
        if (x - lower).max(upper - x) <= 2.0 * least {
            return best;
        }
        let far_side = if x - lower < upper - x { upper - x } else { lower - x };
        let (a, b) = ((x - second.0) * (best.1 - third.1), (x - third.0) * (best.1 - second.1));
        let to_vertex = ((x - third.0) * b - (x - second.0) * a) / (2.0 * (a - b));
        let shrinking = earlier_step.abs() > least && to_vertex.abs() < 0.5 * earlier_step.abs();
        if shrinking && (lower..upper).contains(&(x + to_vertex)) {
            let near_an_end = (x + to_vertex - lower).min(upper - x - to_vertex) < 2.0 * least;
            (earlier_step, step) = (step, if near_an_end { least.copysign(far_side) } else { to_vertex });
        } else {
            (earlier_step, step) = (far_side, GOLDEN * far_side);
        }
        let next = x + step.abs().max(least).copysign(step);
        let tried = (next, f(next));
        if tried.1 <= best.1 {
            *(if next < x { &mut upper } else { &mut lower }) = x;
            (third, second, best) = (second, best, tried);
        } else {
            *(if next < x { &mut lower } else { &mut upper }) = next;
            if tried.1 <= second.1 || second.0 == x {
                (third, second) = (second, tried);
            } else if tried.1 <= third.1 || third.0 == x || third.0 == second.0 {
                third = tried;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_smooth_kinked_and_boundary_minima() {
        let mut calls = 0;
        let smooth = |x: f64| {
            calls += 1;
            x.exp() - 2.0 * x
        };
        assert!((minimise(smooth, -3.0, 4.0, 1e-7).0 - 2f64.ln()).abs() < 1e-6);
        assert!(calls < 20);
        assert!((minimise(|x| (x - 0.3).abs(), -1.0, 1.0, 1e-7).0 - 0.3).abs() < 1e-6);
        assert!(minimise(|x| x, 0.0, 1.0, 1e-7).0 < 1e-6);
        assert!((minimise(|x| if x < 0.5 { f64::INFINITY } else { x }, 0.0, 1.0, 1e-7).0 - 0.5).abs() < 1e-6);
    }
}
