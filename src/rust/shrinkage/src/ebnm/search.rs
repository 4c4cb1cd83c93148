//! The peaks of the likelihood, from its profile over the slab's scale. For one scale it is concave in the weight.

use super::Observations;
use super::climb::Climb;
use super::prior::Slab;
use super::slab::{Kernel, load_padded, store, with_kernel};
use numeric::lanes::{Lanes, Simd};
use numeric::minimise::minimise;
use numeric::{Halt, memory, simd, with_lanes};

const ROOM: &str = "the search for the prior";

/// Starting points, at least one of them near the global maximum. None if the point mass is best.
pub fn peaks(climb: &Climb) -> Result<Vec<Slab>, Halt> {
    let mut profile = Profile::new(climb)?;
    if let Some(scale) = climb.fixed_scale {
        let weight = profile.at(scale).0;
        return Ok(if weight > 0.0 { vec![Slab { weight, scale }] } else { Vec::new() });
    }
    let Observations { x, s } = climb.data;
    let top = 2.0 * simd::max(x).max(-simd::min(x)).max(simd::max(s));
    let bottom = (simd::min(s) / 30.0).max(top * 1e-30);
    let count = (top / bottom).log2().ceil().min(110.0) as i32 + 1;
    let mut grid = Vec::new();
    for scale in (0..count).map(|step| bottom * 2f64.powi(step)) {
        climb.progress.check()?;
        let (weight, fit) = profile.at(scale);
        grid.push((Slab { weight, scale }, if weight > 0.0 { fit } else { f64::NEG_INFINITY }));
    }
    let mut peaks = Vec::new();
    for (i, &(slab, fit)) in grid.iter().enumerate() {
        if slab.weight > 0.0 && (i == 0 || fit > grid[i - 1].1) && grid.get(i + 1).is_none_or(|next| fit >= next.1) {
            let centre = slab.scale.ln();
            let (log_scale, loss) = minimise(|at| -profile.at(at.exp()).1, centre - 0.7, centre + 0.7, 0.1);
            let refined = Slab { weight: profile.at(log_scale.exp()).0, scale: log_scale.exp() };
            peaks.push(if -loss > fit && refined.weight > 0.0 { (refined, -loss) } else { (slab, fit) });
        }
    }
    // Binning and the coarse refinement misjudge a peak by far less than this.
    let least = peaks.iter().map(|peak| peak.1).fold(f64::MIN, f64::max) - 1.0 - 1e-3 * x.len() as f64;
    Ok(peaks.into_iter().filter(|peak| peak.1 >= least).map(|peak| peak.0).collect())
}

struct Profile<'a> {
    climb: &'a Climb<'a>,
    bins: Bins,
    null: Vec<f64>,
    slab: Vec<f64>,
    /// The last scale's best weight, from which the next starts.
    weight: f64,
}

impl<'a> Profile<'a> {
    fn new(climb: &'a Climb) -> Result<Self, Halt> {
        let bins = Bins::new(climb.data, climb.shape == super::Shape::Exponential)?;
        let room = || memory::zeros(bins.z.len(), ROOM);
        Ok(Self { climb, null: room()?, slab: room()?, bins, weight: 0.5 })
    }

    /// The best weight for `scale`, and its fit.
    fn at(&mut self, scale: f64) -> (f64, f64) {
        with_kernel!(self.climb.shape, K => with_lanes!(|simd| self.maximise::<_, K>(simd, scale)))
    }

    #[inline(always)]
    fn maximise<S: Simd, K: Kernel>(&mut self, simd: S, scale: f64) -> (f64, f64) {
        let starts = (0..self.bins.z.len()).step_by(Lanes::<S>::WIDTH);
        let mut fit = Lanes::zero(simd);
        for start in starts.clone() {
            let a = load_padded(simd, &self.bins.s, start, scale) / scale;
            let terms = K::terms(Lanes::load(simd, &self.bins.z[start..]), a);
            store(terms.null.max(1e-100), &mut self.null, start);
            store(terms.slab, &mut self.slab, start);
            fit += terms.base * Lanes::load(simd, &self.bins.count[start..]);
        }
        let weight = if self.climb.free_weight { self.best_weight(simd) } else { 1.0 };
        for start in starts {
            let (null, slab) = (Lanes::load(simd, &self.null[start..]), Lanes::load(simd, &self.slab[start..]));
            fit += null.mul_add(1.0 - weight, slab * weight).ln() * Lanes::load(simd, &self.bins.count[start..]);
        }
        (weight, fit.sum())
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
        let (mut low, mut high) = (1e-12f64, 1.0f64);
        for _ in 0..60 {
            let (slope, curvature) = self.derivatives(simd, self.weight);
            *(if slope > 0.0 { &mut low } else { &mut high }) = self.weight;
            if slope * slope < 1e-6 * curvature {
                break;
            }
            let next = self.weight + slope / curvature;
            self.weight = if next > low && next < high { next } else { (low.max(0.01 * high) * high).sqrt() };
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
        // A double's leading bits are a logarithmic class: here 32 to each doubling of 1 + |z|.
        const SIZES: usize = 256;
        let mut bins = Self::default();
        let least = simd::min(data.s).to_bits();
        let spread = simd::max(data.s).to_bits() - least;
        let shift = (49..64).find(|shift| spread >> shift < 64).unwrap_or(63);
        let signs = 1 + usize::from(signed);
        let classes = (spread >> shift) as usize + 1;
        let mut cells = vec![[0.0; 3]; if data.x.len() > SIZES * classes { SIZES * signs * classes } else { 0 }];
        for (i, &x) in data.x.iter().enumerate() {
            let s = data.error(i);
            let z = x / s;
            let size = (((1.0 + z.abs()).to_bits() - 1f64.to_bits()) >> 47) as usize;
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
