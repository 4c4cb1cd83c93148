//! The peaks of the likelihood, from its profile over the slab's scale. For one scale it is concave in the weight.

use super::prior::{Shape, Slab};
use super::problem::Observations;
use super::slab::{Kernel, with_kernel};
use numeric::lanes::{Lanes, Simd, load_padded, store};
use numeric::minimise::minimise;
use numeric::{Halt, Progress, memory, simd, with_lanes};
use std::f64::consts::LN_2;

const ROOM: &str = "the search for the prior";
/// The scales tried run from this share of the least standard error, below which a slab is as good as the point
/// mass, to twice the largest estimate or error ...
const LEAST_SCALE: f64 = 1.0 / 30.0;
/// ... but over no more orders of magnitude than rounding leaves any meaning to.
const WIDEST_RANGE: f64 = 1e30;
/// They double, or for a narrow slab rise by twice its relative width, but by no less than this in logarithm.
const LEAST_LOG_STEP: f64 = 0.1;
/// A peak is refined to this share of a step, from where Newton's method is quick.
const REFINEMENT: f64 = 1.0 / 7.0;
/// Binning and the coarse refinement misjudge a peak by far less than one unit and this for each observation.
const BINNING_ERROR: f64 = 1e-3;
/// Keeps the slope at a weight of zero, and its square, finite.
const LEAST_NULL_LIKELIHOOD: f64 = 1e-100;
/// Less than one observation in any data set.
pub const LEAST_WEIGHT: f64 = 1e-12;
/// The best weight is found to within twice this in log-likelihood, in at most so many steps.
const WEIGHT_TOLERANCE: f64 = 1e-6;
const MOST_WEIGHT_STEPS: usize = 60;
/// A step out of the bracket is replaced by its geometric middle, but falls at most tenfold, the root of this.
const LEAST_BRACKET_RATIO: f64 = 0.01;

/// The fit of a point mass and a slab.
pub struct SlabProblem<'a> {
    pub data: Observations<'a>,
    pub shape: Shape,
    pub free_weight: bool,
    pub fixed_scale: Option<f64>,
    pub progress: &'a Progress,
}

/// Starting points, at least one of them near the global maximum. None if the point mass is best.
pub fn peaks(problem: &SlabProblem) -> Result<Vec<Slab>, Halt> {
    let mut profile = Profile::new(problem)?;
    if let Some(scale) = problem.fixed_scale {
        let weight = profile.at(scale).0;
        return Ok(if weight > 0.0 { vec![Slab { weight, scale }] } else { Vec::new() });
    }
    let Observations { x, s } = problem.data;
    let (width, step) = match problem.shape {
        Shape::TruncatedNormal { ratio } => (ratio.max(1.0), (2.0 * ratio).clamp(LEAST_LOG_STEP, LN_2)),
        _ => (1.0, LN_2),
    };
    let top = 2.0 * simd::max(x).max(-simd::min(x)).max(simd::max(s));
    let bottom = (LEAST_SCALE * simd::min(s) / width).max(top / WIDEST_RANGE);
    let count = ((top / bottom).min(WIDEST_RANGE).ln() / step).ceil() as i32 + 1;
    let mut grid = Vec::new();
    for scale in (0..count).map(|k| bottom * (f64::from(k) * step).exp()) {
        problem.progress.check()?;
        let (weight, fit) = profile.at(scale);
        grid.push((Slab { weight, scale }, fit));
    }
    let mut peaks = Vec::new();
    for (i, &(slab, fit)) in grid.iter().enumerate() {
        let rises = if i == 0 { slab.weight > 0.0 } else { fit > grid[i - 1].1 };
        if rises && grid.get(i + 1).is_none_or(|next| fit >= next.1) {
            let (centre, loss) = (slab.scale.ln(), |at: f64| -profile.at(at.exp()).1);
            let (log_scale, loss) = minimise(loss, centre - step, centre + step, REFINEMENT * step);
            let refined = Slab { weight: profile.at(log_scale.exp()).0, scale: log_scale.exp() };
            peaks.push(if -loss > fit && refined.weight > 0.0 { (refined, -loss) } else { (slab, fit) });
        }
    }
    peaks.retain(|peak| peak.0.weight > 0.0);
    let least = peaks.iter().map(|peak| peak.1).fold(f64::MIN, f64::max) - 1.0 - BINNING_ERROR * x.len() as f64;
    Ok(peaks.into_iter().filter(|peak| peak.1 >= least).map(|peak| peak.0).collect())
}

struct Profile<'a> {
    problem: &'a SlabProblem<'a>,
    bins: Bins,
    null: Vec<f64>,
    slab: Vec<f64>,
    /// The last scale's best weight, from which the next starts.
    weight: f64,
}

impl<'a> Profile<'a> {
    fn new(problem: &'a SlabProblem) -> Result<Self, Halt> {
        let bins = Bins::new(problem.data, !matches!(problem.shape, Shape::Normal | Shape::Laplace))?;
        let room = || memory::zeros(bins.z.len(), ROOM);
        Ok(Self { problem, null: room()?, slab: room()?, bins, weight: 0.5 })
    }

    /// The best weight for `scale`, and its fit. At a weight of zero that has the slope added, which is negative and
    /// shows the way to a low peak between two such scales.
    fn at(&mut self, scale: f64) -> (f64, f64) {
        with_kernel!(self.problem.shape, kernel => with_lanes!(|simd| self.maximise(simd, kernel, scale)))
    }

    #[inline(always)]
    fn maximise<S: Simd>(&mut self, simd: S, kernel: impl Kernel, scale: f64) -> (f64, f64) {
        let starts = (0..self.bins.z.len()).step_by(Lanes::<S>::WIDTH);
        let mut fit = Lanes::zero(simd);
        for start in starts.clone() {
            let a = load_padded(simd, &self.bins.s, start, scale) / scale;
            let terms = kernel.terms(Lanes::load(simd, &self.bins.z[start..]), a);
            store(terms.null.max(LEAST_NULL_LIKELIHOOD), &mut self.null, start);
            store(terms.slab, &mut self.slab, start);
            fit += terms.base * Lanes::load(simd, &self.bins.count[start..]);
        }
        let weight = if self.problem.free_weight { self.best_weight(simd) } else { 1.0 };
        for start in starts {
            let (null, slab) = (Lanes::load(simd, &self.null[start..]), Lanes::load(simd, &self.slab[start..]));
            fit += null.mul_add(1.0 - weight, slab * weight).ln() * Lanes::load(simd, &self.bins.count[start..]);
        }
        (weight, fit.sum() + if weight == 0.0 { self.derivatives(simd, 0.0).0 } else { 0.0 })
    }

    /// Newton's method inside a bracket.
    #[inline(always)]
    fn best_weight<S: Simd>(&mut self, simd: S) -> f64 {
        if self.derivatives(simd, 0.0).0 <= 0.0 {
            return 0.0;
        }
        if self.derivatives(simd, 1.0).0 >= 0.0 {
            return 1.0;
        }
        let (mut low, mut high) = (LEAST_WEIGHT, 1.0f64);
        for _ in 0..MOST_WEIGHT_STEPS {
            let (slope, curvature) = self.derivatives(simd, self.weight);
            *(if slope > 0.0 { &mut low } else { &mut high }) = self.weight;
            if slope * slope < WEIGHT_TOLERANCE * curvature {
                break;
            }
            let next = self.weight + slope / curvature;
            self.weight =
                if next > low && next < high { next } else { (low.max(LEAST_BRACKET_RATIO * high) * high).sqrt() };
        }
        self.weight
    }

    /// The slope, and minus the curvature.
    #[inline(always)]
    fn derivatives<S: Simd>(&self, simd: S, weight: f64) -> (f64, f64) {
        let (mut slope, mut curvature) = (Lanes::zero(simd), Lanes::zero(simd));
        for start in (0..self.null.len()).step_by(Lanes::<S>::WIDTH) {
            let (null, slab) = (Lanes::load(simd, &self.null[start..]), Lanes::load(simd, &self.slab[start..]));
            let ratio = (slab - null) / null.mul_add(1.0 - weight, slab * weight);
            let counted = ratio * Lanes::load(simd, &self.bins.count[start..]);
            slope += counted;
            curvature = counted.mul_add(ratio, curvature);
        }
        (slope.sum(), curvature.sum())
    }
}

/// Like observations pooled, so that the profile's cost does not grow with their number. Extremes stay exact.
/// `z` and `count` are padded to whole registers.
#[derive(Default)]
struct Bins {
    z: Vec<f64>,
    s: Vec<f64>,
    count: Vec<f64>,
}

impl Bins {
    fn new(data: Observations, signed: bool) -> Result<Self, Halt> {
        // A double's leading bits are a logarithmic class. These shifts leave 32 classes to each doubling of 1 + |z|,
        // up to 256, and at most 8 to each doubling of s, of which there are at most 64.
        const SIZE_SHIFT: u32 = 47;
        const SIZES: usize = 256;
        const LEAST_ERROR_SHIFT: u32 = 49;
        const MOST_ERROR_CLASSES: u64 = 64;
        let mut bins = Self::default();
        let least = simd::min(data.s).to_bits();
        let spread = simd::max(data.s).to_bits() - least;
        let shift =
            (LEAST_ERROR_SHIFT..u64::BITS).find(|shift| spread >> shift < MOST_ERROR_CLASSES).unwrap_or(u64::BITS - 1);
        let signs = 1 + usize::from(signed);
        let classes = (spread >> shift) as usize + 1;
        let mut cells = vec![[0.0; 3]; if data.x.len() > SIZES * classes { SIZES * signs * classes } else { 0 }];
        for (i, &x) in data.x.iter().enumerate() {
            let s = data.error(i);
            let z = x / s;
            let size = (((1.0 + z.abs()).to_bits() - 1f64.to_bits()) >> SIZE_SHIFT) as usize;
            if cells.is_empty() || size >= SIZES {
                bins.push(z, s, 1.0)?;
            } else {
                let class = ((s.to_bits() - least) >> shift) as usize;
                let cell = &mut cells[(class * signs + usize::from(signed && z < 0.0)) * SIZES + size];
                *cell = [cell[0] + (z * z).copysign(if signed { z } else { 1.0 }), cell[1] + s, cell[2] + 1.0];
            }
        }
        for [square, s, count] in cells.into_iter().filter(|cell| cell[2] > 0.0) {
            bins.push((square.abs() / count).sqrt().copysign(square), s / count, count)?;
        }
        let padded = bins.z.len().next_multiple_of(8);
        bins.z.resize(padded, 0.0);
        bins.count.resize(padded, 0.0);
        Ok(bins)
    }

    fn push(&mut self, z: f64, s: f64, count: f64) -> Result<(), Halt> {
        if self.z.len() == self.z.capacity() {
            // All three are about to double.
            memory::require(48.0 * self.z.len() as f64, ROOM)?;
        }
        self.z.push(z);
        self.s.push(s);
        self.count.push(count);
        Ok(())
    }
}
