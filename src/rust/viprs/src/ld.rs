//! LD as the fit reads it: one whole row at a time, in its stored precision.

use numeric::{simd, vectorized};
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Ld<'a> {
    Stored(genotypes::Ld<'a>),
    /// Square matrices down the diagonal, each with its variants; read where they lie.
    Blocks(&'a [(Range<usize>, &'a [f64])]),
}

/// One variant's correlations with the others, its own included. Its columns count from `origin`.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    origin: usize,
    entries: genotypes::Row<'a>,
}

impl<'a> Ld<'a> {
    pub fn variants(&self) -> usize {
        match self {
            Self::Stored(ld) => ld.size(),
            Self::Blocks(blocks) => blocks.last().map_or(0, |(variants, _)| variants.end),
        }
    }

    #[inline(always)]
    pub(crate) fn row(&self, variant: usize) -> Row<'a> {
        match *self {
            Self::Stored(ld) => Row { origin: 0, entries: ld.row(variant) },
            Self::Blocks(blocks) => {
                let (variants, values) = &blocks[blocks.partition_point(|(variants, _)| variants.end <= variant)];
                let block = genotypes::Ld::Dense { size: variants.len(), values };
                Row { origin: variants.start, entries: block.row(variant - variants.start) }
            }
        }
    }

    /// Runs of variants that have no LD with each other.
    pub(crate) fn blocks(&self) -> Vec<Range<usize>> {
        match self {
            Self::Stored(ld) => ld.independent_blocks(),
            Self::Blocks(blocks) => blocks.iter().map(|(variants, _)| variants.clone()).collect(),
        }
    }
}

impl Row<'_> {
    #[inline(always)]
    pub fn span(self) -> Range<usize> {
        let span = self.entries.span();
        self.origin + span.start..self.origin + span.end
    }

    #[inline(always)]
    pub fn prefetch(self) {
        match self.entries {
            genotypes::Row::Dense(values) => simd::prefetch(values),
            genotypes::Row::Run { values, .. } | genotypes::Row::Scattered { values, .. } => simd::prefetch(values),
        }
    }

    /// Adds `factor` times the row to `sums`, whose first element stands for variant `first`.
    #[inline(always)]
    pub fn add_to(self, factor: f64, sums: &mut [f64], first: usize) {
        let span = self.span();
        let reached = span.start - first..span.end - first;
        match self.entries {
            genotypes::Row::Dense(values) => simd::axpy(factor, values, &mut sums[reached]),
            genotypes::Row::Run { values, .. } => vectorized!(for (sum, &r) in sums[reached].iter_mut().zip(values) {
                *sum = factor.mul_add(f64::from(r), *sum);
            }),
            genotypes::Row::Scattered { .. } => self.for_each(|column, r| sums[column - first] += factor * r),
        }
    }

    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        self.entries.for_each(|column, r| visit(self.origin + column, r));
    }
}

/// Joins neighbouring `ranges` until each holds `least` variants.
pub(crate) fn joined(ranges: &[Range<usize>], least: usize) -> Vec<Range<usize>> {
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if last.len() < least => last.end = range.end,
            _ => joined.push(range.clone()),
        }
    }
    joined
}

/// `values` cut at `ranges`, which tile it.
pub(crate) fn split<'a, T>(mut values: &'a mut [T], ranges: &[Range<usize>]) -> impl Iterator<Item = &'a mut [T]> {
    ranges.iter().map(move |range| values.split_off_mut(..range.len()).expect("the ranges tile the values"))
}
