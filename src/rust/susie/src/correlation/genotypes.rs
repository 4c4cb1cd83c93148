//! Genotypes, centred and scaled as they are read.

use super::counts::Counts;
use super::{Correlation, Storage, inverse_root, non_zeros, scatter, times};
use crate::{Error, Sums};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, s};
use numeric::linalg::{self, Write};
use numeric::parallel::{blocks, threads, try_map, try_map_with};
use numeric::{Halt, Progress, memory, simd, vectorized};
use std::ops::Range;
use std::sync::OnceLock;

/// The most people in a block of a product.
const PEOPLE: usize = 8192;
/// A variant whose sd is below this share of its mean varies only by rounding.
const CONSTANT_BELOW: f64 = 1e-12;
/// Genotypes with more entries than this outgrow the cache, and are copied as [`Counts`] for their products.
const COUNTED_ABOVE: usize = 1 << 21;

pub struct Genotypes<'a> {
    storage: Storage<'a>,
    means: Vec<f64>,
    /// Scales each variant, less its mean, to unit length.
    spread_scale: Vec<f64>,
    /// What the model subtracts from each variant: its mean, or 0 without an intercept.
    centres: Vec<f64>,
    /// Scales each variant, less its centre, to unit length.
    scale: Vec<f64>,
    may_count: bool,
    counts: OnceLock<Option<Counts>>,
}

impl<'a> Genotypes<'a> {
    /// Reads the genotypes once, for their moments and their sums with the trait `y`.
    pub fn new(storage: Storage<'a>, y: &[f64], intercept: bool, progress: &Progress) -> Result<(Self, Sums), Error> {
        assert_eq!(storage.dim().0, y.len());
        let n = y.len() as f64;
        let columns_held = (4 + threads()) as f64;
        memory::require(8.0 * (20.0 * storage.dim().1 as f64 + columns_held * n), "the sums of `X`")?;
        let y_mean = simd::sum(y) / n;
        let y_centred: Vec<f64> = y.iter().map(|y| y - y_mean).collect();
        let moments = for_each_variant(&storage, progress, |j, scratch| storage.moments(j, &y_centred, scratch))?;
        if let Some(column) = moments.iter().position(|moments| !moments.squares.is_finite()) {
            return Err(Error::MissingGenotype { column });
        }
        let means: Vec<f64> = moments.iter().map(|moments| moments.mean).collect();
        let (xtx, xty) =
            (moments.iter())
                .map(|m| {
                    if m.squares > n * (CONSTANT_BELOW * m.mean).powi(2) { (m.squares, m.products) } else { (0.0, 0.0) }
                })
                .unzip();
        let mut sums = Sums::new(xtx, xty, simd::dot(&y_centred, &y_centred), n);
        let unit_scale = |sums: &Sums| sums.xtx.iter().map(|&sum| inverse_root(sum)).collect::<Vec<_>>();
        let spread_scale = unit_scale(&sums);
        let mut centres = means.clone();
        if !intercept {
            simd::axpy(n, &times(&means, &means), &mut sums.xtx);
            simd::axpy(n * y_mean, &means, &mut sums.xty);
            sums.yty += n * y_mean * y_mean;
            centres.fill(0.0);
        }
        let (scale, may_count, counts) = (unit_scale(&sums), false, OnceLock::new());
        Ok((Self { storage, means, spread_scale, centres, scale, may_count, counts }, sums))
    }

    /// For the correlations alone.
    pub fn without_trait(storage: Storage<'a>, progress: &Progress) -> Result<Self, Error> {
        Ok(Self::new(storage, &vec![0.0; storage.dim().0], true, progress)?.0)
    }

    /// Lets a long fit copy hard calls into bytes. That changes the rounding, so its products must come one at a time.
    pub fn for_one_fit(self) -> Self {
        Self { may_count: self.storage.entries() > COUNTED_ABOVE, ..self }
    }

    fn counts(&self) -> Option<&Counts> {
        self.counts.get()?.as_ref()
    }

    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    /// The genotypes, less their centres, times `coefficients`.
    pub fn predict(&self, coefficients: &[f64], progress: &Progress) -> Result<Vec<f64>, Halt> {
        let terms = non_zeros(coefficients);
        let (whole, kept) = self.storage.unlimited();
        let people = whole.dim().0;
        // Long runs down the columns read fastest, so few people are shared out by variants instead.
        let groups = (4 * PEOPLE).div_ceil(people).min(8);
        let groups = terms.chunks(terms.len().div_ceil(groups).max(64));
        let tasks = groups
            .flat_map(|group| blocks(people, people.div_ceil(people.div_ceil(PEOPLE))).map(move |rows| (group, rows)));
        let parts = try_map(tasks, |(group, rows)| {
            let part = match self.counts() {
                Some(counts) => counts.combine(group, &self.centres, rows.clone()),
                None => whole.combine(group, &self.centres, rows.clone()),
            };
            progress.check().map(|()| (rows, part))
        })?;
        let mut fitted = vec![0.0; people];
        parts.into_iter().for_each(|(rows, part)| simd::axpy(1.0, &part, &mut fitted[rows]));
        Ok(kept.map(|kept| kept.iter().map(|&i| fitted[i]).collect()).unwrap_or(fitted))
    }

    /// Each variant, less its centre and scaled to unit length, times a value for each person.
    pub(super) fn products_with(&self, mut values: Vec<f64>, progress: &Progress) -> Result<Vec<f64>, Halt> {
        // Giving the people left out a zero is quicker than skipping them.
        let (whole, kept) = self.storage.unlimited();
        if let Some(kept) = kept {
            values = scatter(&values, kept, whole.dim().0);
        }
        let sum = simd::sum(&values);
        for_each_variant(&self.storage, progress, |j, scratch| match self.counts() {
            Some(counts) => self.scale[j] * counts.dot(j, self.centres[j], &values),
            None => self.scale[j] * whole.dot(j, self.centres[j], &values, sum, scratch),
        })
    }

    /// Writes the cross-products of the centred variants, each scaled to the given sum of squares.
    pub fn cross_products(
        &self,
        squares: &[f64],
        mut out: ArrayViewMut2<f64>,
        progress: &Progress,
    ) -> Result<(), Halt> {
        const TILE: usize = 384;
        let all: Vec<usize> = (0..self.variants()).collect();
        let lengths: Vec<f64> = squares.iter().map(|sum| sum.sqrt()).collect();
        let stripes = blocks(all.len(), TILE).zip(out.axis_chunks_iter_mut(Axis(1), TILE));
        try_map(stripes, |(columns, mut stripe)| {
            for rows in blocks(all.len(), TILE).skip(columns.start / TILE) {
                progress.check()?;
                let mut tile = stripe.slice_mut(s![rows.clone(), ..]);
                tile.assign(&self.block(&all[rows.clone()], &all[columns.clone()]));
                for ((i, j), value) in tile.indexed_iter_mut() {
                    *value *= lengths[rows.start + i] * lengths[columns.start + j];
                }
            }
            Ok::<(), Halt>(())
        })?;
        linalg::mirror_lower(out);
        Ok(())
    }

    /// Some people's rows of the given variants, centred and scaled to unit length.
    fn standardised<'b>(&self, variants: &[usize], people: Range<usize>, out: &'b mut Vec<f64>) -> ArrayView2<'b, f64> {
        let mut scratch = Vec::new();
        out.resize(people.len() * variants.len(), 0.0);
        for (&j, out) in variants.iter().zip(out.chunks_mut(people.len())) {
            let (x, mean, scale) =
                (self.storage.column(j, people.clone(), &mut scratch), self.means[j], self.spread_scale[j]);
            vectorized!(for (out, x) in out.iter_mut().zip(x) {
                *out = (x - mean) * scale;
            });
        }
        ArrayView2::from_shape((people.len(), variants.len()).f(), out).expect("a value for each cell")
    }
}

/// Replaces a variant's missing genotypes by the mean of the others, or by 0 if there are none.
pub fn impute_mean(genotypes: &mut [f64]) {
    let (sum, count) =
        genotypes.iter().filter(|x| !x.is_nan()).fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    genotypes.iter_mut().filter(|x| x.is_nan()).for_each(|x| *x = sum / f64::max(count, 1.0));
}

/// `task(j, scratch)` for each variant, in blocks of about half a megabyte.
fn for_each_variant<T: Send>(
    storage: &Storage,
    progress: &Progress,
    task: impl Fn(usize, &mut Vec<f64>) -> T + Sync,
) -> Result<Vec<T>, Halt> {
    let variants = storage.dim().1;
    let block = (variants << 16).div_ceil(storage.entries().max(1));
    let parts = try_map_with(blocks(variants, block), Vec::new, |scratch, variants| {
        progress.check().map(|()| variants.map(|j| task(j, scratch)).collect::<Vec<_>>())
    })?;
    Ok(parts.into_iter().flatten().collect())
}

impl Correlation for Genotypes<'_> {
    fn variants(&self) -> usize {
        self.scale.len()
    }

    fn multiply(&self, b: &[f64], progress: &Progress) -> Result<Vec<f64>, Halt> {
        if self.may_count && self.counts.get().is_none() {
            let counts = Counts::new(&self.storage.unlimited().0, progress)?;
            self.counts.get_or_init(|| counts);
        }
        self.products_with(self.predict(&times(b, &self.scale), progress)?, progress)
    }

    fn cost(&self, non_zeros: usize) -> usize {
        self.storage.entries() + self.storage.entries() / self.variants() * non_zeros
    }

    /// These are about the means even without an intercept.
    fn block(&self, rows: &[usize], columns: &[usize]) -> Array2<f64> {
        let mut block = Array2::zeros((rows.len(), columns.len()).f());
        let (mut left, mut right) = (Vec::new(), Vec::new());
        for people in blocks(self.storage.dim().0, 512) {
            let left = self.standardised(rows, people.clone(), &mut left);
            let right = if rows == columns { left } else { self.standardised(columns, people, &mut right) };
            linalg::multiply_into(block.view_mut(), Write::Add(1.0), left.t(), right);
        }
        block
    }
}
