//! The square matrix of dissimilarities within one draw, in single precision.

use numeric::{Progress, parallel};

use super::sampler::{Detail, Sampler};
use super::single;
use crate::distance::Pairs;
use crate::error::Error;
use crate::lanes::{LANES, Lanes, greater, lesser, transpose};
use crate::options::Metric;
use crate::panels::Panels;

/// Up to this many columns, computing a block twice is quicker than transposing it.
const SHALLOW: usize = 16;
/// Panels that stay in cache while the others stream past them.
const BAND: usize = 3;

impl Metric {
    pub(super) fn detail(self) -> Detail {
        match self {
            Self::Euclidean => Detail::InnerProducts,
            Self::Correlation => Detail::InnerProductsAndSums,
            _ => Detail::Coordinates,
        }
    }

    /// Whether [`Square::fill`] can compute it without leaving the range of `f32`.
    pub(super) fn fits_single_precision(self) -> bool {
        match self {
            Self::Minkowski(power) => (0.5..=20.0).contains(&power),
            other => other != Self::Binary,
        }
    }
}

#[derive(Default)]
pub struct Square {
    /// `Lanes` from one row to the next.
    pub stride: usize,
    pub values: Vec<Lanes<f32>>,
    squared: bool,
    norms: Vec<Lanes<f32>>,
    sums: Vec<Lanes<f32>>,
}

impl Square {
    /// Fills in the dissimilarities, or their squares, and returns the factor that gives a
    /// dissimilarity the data's units.
    #[inline(always)]
    pub fn fill(
        &mut self,
        points: &Panels<f32>,
        sampler: &Sampler,
        metric: Metric,
        squared: bool,
        progress: &Progress,
    ) -> Result<f64, Error> {
        // An odd stride spreads a column over all cache sets.
        self.stride = points.count() | 1;
        let needed = points.count() * LANES * self.stride;
        if self.values.len() < needed {
            self.values.resize(needed, Lanes::default());
        }
        self.squared = squared;
        let plain = |_: &Self, _, _, sums| sums;
        match metric {
            Metric::Euclidean => self.euclidean(points, progress)?,
            Metric::Correlation => return self.correlation(points, sampler, progress).map(|()| 1.0),
            Metric::Manhattan => self.fold(points, |sum, u, v| sum + (u - v).abs(), plain, progress)?,
            Metric::Maximum => self.fold(points, |most, u, v| greater((u - v).abs(), most), plain, progress)?,
            Metric::Minkowski(power) => self.minkowski(points, power as f32, progress)?,
            Metric::Canberra => {
                let step = |sum, u: f32, v: f32| sum + (u - v).abs() / (u.abs() + v.abs() + f32::MIN_POSITIVE);
                self.fold(points, step, plain, progress)?;
                // Features that do not vary are left out of the sum, which is scaled up for them.
                return Ok(sampler.features as f64 / points.columns() as f64);
            }
            Metric::Binary => unreachable!("binary distances are not computed in single precision"),
        }
        Ok(sampler.scale)
    }

    pub fn to_pairs(&self, rows: usize) -> Pairs {
        let mut values = Vec::with_capacity(rows * (rows - 1) / 2);
        for (row, lanes) in self.values.chunks(self.stride).take(rows).enumerate() {
            values.extend((row + 1..rows).map(|column| f64::from(at(lanes, column))));
        }
        Pairs { rows, values }
    }

    #[inline(always)]
    fn euclidean(&mut self, points: &Panels<f32>, progress: &Progress) -> Result<(), Error> {
        self.norms.clear();
        for panel in 0..points.count() {
            self.norms.push(points.squared_norms(panel));
        }
        // Two folds, or the roots would be taken whether or not they are kept.
        match std::mem::take(&mut self.squared) {
            true => self.fold(
                points,
                add_product,
                #[inline(always)]
                |this, row, panel, products| this.squared_distances(row, panel, products),
                progress,
            ),
            false => self.fold(
                points,
                add_product,
                #[inline(always)]
                |this, row, panel, products| this.squared_distances(row, panel, products).map(f32::sqrt),
                progress,
            ),
        }
    }

    #[inline(always)]
    fn squared_distances(&self, row: usize, panel: usize, products: Lanes<f32>) -> Lanes<f32> {
        ((self.norms[panel] + at(&self.norms, row)) - (products + products)).map(|square| greater(square, 0.0))
    }

    #[inline(always)]
    fn correlation(&mut self, points: &Panels<f32>, sampler: &Sampler, progress: &Progress) -> Result<(), Error> {
        self.norms.clear();
        self.sums.clear();
        for panel in 0..points.count() {
            let mut sums = Lanes::<f32>::default();
            for (&column, &weight) in points.panel(panel).iter().zip(&sampler.sum_weights) {
                sums = sums + column * weight;
            }
            let sums = sums / (sampler.features as f32).sqrt();
            let spread = points.squared_norms(panel) - sums * sums;
            self.norms.push(spread.map(|spread| 1.0 / greater(spread, 1e-20).sqrt()));
            self.sums.push(sums);
        }
        self.fold(
            points,
            add_product,
            #[inline(always)]
            |this, row, panel, products| {
                let centred = products - this.sums[panel] * at(&this.sums, row);
                let correlations = centred * (this.norms[panel] * at(&this.norms, row));
                correlations.map(|r| lesser(greater(1.0 - r, 0.0), 2.0))
            },
            progress,
        )
    }

    #[inline(always)]
    fn minkowski(&mut self, points: &Panels<f32>, power: f32, progress: &Progress) -> Result<(), Error> {
        macro_rules! sum_of {
            (|$gap:ident| $term:expr) => {
                self.fold(
                    points,
                    #[inline(always)]
                    |sum, u, v| {
                        let $gap = (u - v).abs();
                        sum + $term
                    },
                    #[inline(always)]
                    |_, _, _, sums| sums.zip(Lanes::splat(1.0 / power), single::pow),
                    progress,
                )
            };
        }
        match power {
            3.0 => sum_of!(|gap| gap * gap * gap),
            4.0 => sum_of!(|gap| (gap * gap) * (gap * gap)),
            _ => sum_of!(|gap| single::pow(gap, power)),
        }
    }

    /// Folds `step` over the columns for every pair, and stores what `finish` makes of the sums
    /// of one row with one panel.
    #[inline(always)]
    fn fold(
        &mut self,
        points: &Panels<f32>,
        step: impl Fn(f32, f32, f32) -> f32 + Copy,
        finish: impl Fn(&Self, usize, usize, Lanes<f32>) -> Lanes<f32>,
        progress: &Progress,
    ) -> Result<(), Error> {
        let mirror = points.columns() > SHALLOW;
        let stride = self.stride;
        for band in parallel::blocks(points.count(), BAND) {
            if band.start > 0 {
                progress.check()?;
            }
            for b in 0..if mirror { band.end } else { points.count() } {
                for a in if mirror { band.start.max(b) } else { band.start }..band.end {
                    let mut block = points.compare(a, b, step);
                    // All are finished before any is stored, so that what `finish` reads stays in registers.
                    let rows = &mut block[..points.height(a)];
                    for (lane, sums) in rows.iter_mut().enumerate() {
                        let values = finish(self, a * LANES + lane, b, *sums);
                        *sums = if self.squared { values * values } else { values };
                    }
                    for (row, values) in self.values[a * LANES * stride..].chunks_exact_mut(stride).zip(rows) {
                        row[b] = *values;
                    }
                    if mirror && b < a {
                        transpose(&mut block);
                        for (lane, values) in block.iter().enumerate() {
                            self.values[(b * LANES + lane) * stride + a] = *values;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn add_product(sum: f32, u: f32, v: f32) -> f32 {
    sum + u * v
}

#[inline(always)]
fn at(values: &[Lanes<f32>], index: usize) -> f32 {
    values[index / LANES][index % LANES]
}
