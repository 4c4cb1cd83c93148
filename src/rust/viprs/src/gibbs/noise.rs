//! Measuring the noise that a reference panel adds.
//!
//! With LD from n other people, effects whose chi-squares sum to B leave an error of variance about B / n in the
//! z-scores around them, which would be taken for further effects. So the noise has the variance 1 + B x a rate. That
//! rate is measured, since n is often unknown and a drifted panel adds more. Small effects raise a variant's residual
//! and its proxy's together, so the measure is what one residual leaves of the other.

use super::floats::{Floats, WIDTH};

/// The rate that is assumed of a panel of unknown size, until the data show it.
const USUAL_RATE: f64 = 1.0 / 1500.0;
/// The standard deviation of the log rate about its first value. It is narrow since the curvature of the likelihood is
/// overstated, as variants share their proxies.
const RATE_DEVIATION: f64 = 0.18;
/// No panel is this small. Worse agreement is a fault of a few variants, which is left to the guard.
const HIGHEST_RATE: f64 = 1.0 / 50.0;
/// A proxy's slope is held this far from 1, where rounding and shrinkage would outweigh the noise.
const RIDGE: f32 = 0.05;
/// A square counts for at most three standard deviations, so that a miscoded allele does not set the rate.
const LARGEST_SQUARE: f32 = 9.0;

/// For each of sixteen variants, the later one of them with which it is most correlated.
#[derive(Clone, Copy)]
pub struct Proxies {
    lanes: [u8; WIDTH],
    correlations: Floats,
    /// A bit for each variant that has one.
    present: u16,
}

/// The slope and the curvature of the log likelihood in the rate.
#[derive(Debug, Clone, Copy, Default)]
pub struct Excess {
    slope: f64,
    curvature: f64,
}

impl Proxies {
    /// Among the lanes whose bits are set in `usable`. `correlations` gives a lane's with all sixteen.
    pub fn new(usable: u16, correlations: impl Fn(usize) -> Floats) -> Self {
        let mut proxies = Self { lanes: [0; WIDTH], correlations: Floats::ZERO, present: 0 };
        let from = |first: usize| (first..WIDTH).filter(move |lane| usable >> lane & 1 == 1);
        for lane in from(0) {
            let row = correlations(lane);
            if let Some(other) = from(lane + 1).max_by_key(|&other| row[other].abs().to_bits()) {
                (proxies.lanes[lane], proxies.correlations[lane]) = (other as u8, row[other]);
                proxies.present |= 1 << lane;
            }
        }
        proxies
    }

    /// From `residuals` that should have the variance 1. `leverage` is that variance's derivative in the rate.
    // Inlined into an AVX-512 kernel, Rust 1.95 gathers the proxies' residuals before it has stored them.
    #[inline(never)]
    pub fn excess(&self, residuals: Floats, leverage: f32) -> Excess {
        let (r, of_proxy) = (self.correlations, Floats::from_fn(|lane| residuals[self.lanes[lane] as usize % WIDTH]));
        let slope = r * (1.0 - RIDGE);
        let (left, expected) = (residuals - slope * of_proxy, Floats::ONE + slope * (slope - r * 2.0));
        // Perfect proxies say little, as the chain's own error in them is large beside their noise.
        let weight = (expected / (Floats::ONE - slope * slope)).replace(!self.present, 0.0);
        let surplus = (left * left / expected).min(LARGEST_SQUARE) - 1.0;
        Excess {
            slope: f64::from(0.5 * leverage * (weight * surplus).sum()),
            curvature: f64::from(0.5 * leverage * leverage * weight.sum()),
        }
    }
}

impl Excess {
    pub fn plus(self, other: Self) -> Self {
        Self { slope: self.slope + other.slope, curvature: self.curvature + other.curvature }
    }
}

pub fn first_rate(panel_size: Option<f64>) -> f64 {
    panel_size.map_or(USUAL_RATE, f64::recip).min(HIGHEST_RATE)
}

/// Newton's step from `rate`. Its prior is centred on the `first` rate: log-normal above that, and normal below.
pub fn next_rate(rate: f64, first: f64, excess: Excess) -> f64 {
    let (centre, scale) = (first.max(USUAL_RATE), rate.max(first).max(USUAL_RATE));
    let distance = if rate > centre { centre - first + rate * (rate / centre).ln() } else { rate - first };
    let precision = (scale * RATE_DEVIATION).powi(-2);
    let step = (excess.slope - precision * distance) / (excess.curvature + precision);
    if step.is_finite() { (rate + step).clamp(0.0, HIGHEST_RATE) } else { rate }
}
