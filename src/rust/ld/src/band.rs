//! The shape of LD whose rows are runs of columns (dense, block or window), and the memory to fill for it.

use crate::Ld;
use numeric::{Halt, Progress, parallel};
use std::ops::Range;

/// The fields of [`Ld::Banded`] that do not depend on the values.
#[derive(Clone, Debug, PartialEq)]
pub struct Band {
    pub first: Vec<u32>,
    pub offsets: Vec<f64>,
}

/// Memory for all of a band's values.
pub enum Values<'a> {
    Double(&'a mut [f64]),
    Single(&'a mut [f32]),
}

/// Evaluates `$body` with `$values` bound to the slice inside, whichever its type.
#[macro_export]
macro_rules! with_values {
    ($values:ident => $body:expr) => {
        match $values {
            $crate::Values::Double($values) => $body,
            $crate::Values::Single($values) => $body,
        }
    };
}

/// The precisions in which LD is kept.
pub trait Value: Copy + Send + Sync {
    fn of(r: f64) -> Self;
}

impl Value for f64 {
    #[inline(always)]
    fn of(r: f64) -> Self {
        r
    }
}

impl Value for f32 {
    #[inline(always)]
    fn of(r: f64) -> Self {
        r as f32
    }
}

impl Band {
    /// Row `j` stops before column `ends[j]`, which lies past `j` and never falls.
    pub(crate) fn from_ends(ends: &[usize]) -> Self {
        assert!(ends.is_sorted() && ends.iter().enumerate().all(|(j, &end)| j < end && end <= ends.len()));
        let mut band = Self { first: Vec::with_capacity(ends.len()), offsets: vec![0.0] };
        let mut first = 0;
        for (j, &end) in ends.iter().enumerate() {
            while ends[first] <= j {
                first += 1;
            }
            band.first.push(first as u32);
            band.offsets.push(band.offsets[j] + (end - first) as f64);
        }
        band
    }

    pub fn dense(size: usize) -> Self {
        Self::blocks(&[size])
    }

    pub fn blocks(sizes: &[usize]) -> Self {
        let mut ends = Vec::new();
        for &size in sizes {
            ends.resize(ends.len() + size, ends.len() + size);
        }
        Self::from_ends(&ends)
    }

    /// Pairs on one chromosome at most `width` apart. The variants are in genome order.
    pub fn window(chromosomes: &[i32], coordinates: &[f64], width: f64) -> Self {
        let mut end = 0;
        let ends = (0..coordinates.len()).map(|j| {
            end = end.max(j + 1);
            while chromosomes.get(end) == Some(&chromosomes[j]) && coordinates[end] - coordinates[j] <= width {
                end += 1;
            }
            end
        });
        Self::from_ends(&ends.collect::<Vec<_>>())
    }

    /// The narrowest band that holds every pair with the same group.
    pub fn covering(groups: &[usize]) -> Self {
        let mut past = vec![0; groups.iter().max().map_or(0, |last| last + 1)];
        groups.iter().enumerate().for_each(|(j, &group)| past[group] = j + 1);
        let mut end = 0;
        let ends = groups.iter().map(|&group| {
            end = past[group].max(end);
            end
        });
        Self::from_ends(&ends.collect::<Vec<_>>())
    }

    /// What is left of a band for `variants`, which never decrease. `end` gives a variant's old end.
    pub(crate) fn restricted(variants: &[usize], end: impl Fn(usize) -> usize) -> Self {
        let ends = variants.iter().map(|&j| {
            let end = end(j);
            variants.partition_point(|&k| k < end)
        });
        Self::from_ends(&ends.collect::<Vec<_>>())
    }

    pub fn size(&self) -> usize {
        self.first.len()
    }

    pub fn entries(&self) -> usize {
        self.offset(self.size())
    }

    pub fn view<'a>(&'a self, values: &'a [f32]) -> Ld<'a> {
        Ld::Banded { first: &self.first, offsets: &self.offsets, values }
    }

    #[inline(always)]
    pub fn offset(&self, j: usize) -> usize {
        self.offsets[j] as usize
    }

    #[inline(always)]
    pub fn columns(&self, j: usize) -> Range<usize> {
        let first = self.first[j] as usize;
        first..first + self.offset(j + 1) - self.offset(j)
    }

    /// Row `j` within the values of a strip that begins at row `top`.
    #[inline(always)]
    pub fn row_mut<'a, T>(&self, strip: &'a mut [T], top: usize, j: usize) -> &'a mut [T] {
        &mut strip[self.offset(j) - self.offset(top)..self.offset(j + 1) - self.offset(top)]
    }

    /// Each of `strips`, which are consecutive runs of rows, with its part of all the `values`.
    pub fn split<'a, T>(
        &self,
        values: &'a mut [T],
        strips: impl IntoIterator<Item = Range<usize>>,
    ) -> Vec<(Range<usize>, &'a mut [T])> {
        let mut strips = strips.into_iter().peekable();
        let mut rest = &mut values[strips.peek().map_or(0, |rows| self.offset(rows.start))..];
        let parts = strips.map(|rows| {
            let part = rest.split_off_mut(..self.offset(rows.end) - self.offset(rows.start));
            (rows, part.expect("the values fill the band"))
        });
        parts.collect()
    }

    /// Completes `rows`, whose entries right of the diagonal are set, as are those of all earlier rows.
    pub fn mirror<T: Value>(&self, values: &mut [T], rows: Range<usize>, progress: &Progress) -> Result<(), Halt> {
        const STRIP: usize = 32;
        const TILE: usize = 64;
        let (len, address) = (values.len(), values.as_mut_ptr().expose_provenance());
        // Where column 0 of a row would be.
        let origin = |j: usize| self.offset(j).wrapping_sub(self.first[j] as usize);
        let prefetch = |from: usize, count: usize| {
            numeric::simd::prefetch_bytes(address + from * size_of::<T>(), count * size_of::<T>());
        };
        parallel::try_map(parallel::blocks(rows.len(), STRIP), |strip| {
            let strip = rows.start + strip.start..rows.start + strip.end;
            let values = std::ptr::with_exposed_provenance_mut::<T>(address);
            // Whole runs are read and whole runs written, so that many cache lines are on their way at once.
            let mut tile = [[T::of(0.0); STRIP]; TILE];
            for left in (self.first[strip.start] as usize..strip.end).step_by(TILE) {
                let right = strip.end.min(left + TILE);
                for (k, line) in (left..right).zip(&mut tile) {
                    let run = strip.start.max(k + 1)..strip.end.min(self.columns(k).end);
                    let from = origin(k).wrapping_add(run.start);
                    if k + TILE < strip.start {
                        prefetch(origin(k + TILE).wrapping_add(strip.start), STRIP);
                    }
                    if run.len() == STRIP {
                        assert!(from + STRIP <= len);
                        // SAFETY, of each block: in bounds. A task writes only its own rows, up to the
                        // diagonal, and reads only right of the diagonal, where no task writes.
                        *line = unsafe { values.add(from).cast::<[T; STRIP]>().read() };
                    } else if !run.is_empty() {
                        assert!(from + run.len() <= len);
                        let source = unsafe { std::slice::from_raw_parts(values.add(from), run.len()) };
                        line[run.start - strip.start..][..run.len()].copy_from_slice(source);
                    }
                }
                for (i, j) in (0..STRIP).zip(strip.clone()) {
                    let run = left.max(self.first[j] as usize)..right.min(j);
                    if !run.is_empty() {
                        let to = origin(j).wrapping_add(run.start);
                        assert!(to + run.len() <= len);
                        prefetch(to + run.len(), TILE);
                        let out = unsafe { std::slice::from_raw_parts_mut(values.add(to), run.len()) };
                        out.iter_mut().zip(&tile[run.start - left..]).for_each(|(r, line)| *r = line[i]);
                    }
                }
            }
            for j in strip {
                assert!(origin(j).wrapping_add(j) < len);
                // SAFETY: as above.
                unsafe { *values.add(origin(j).wrapping_add(j)) = T::of(1.0) };
            }
            progress.check()
        })?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_found_again() {
        let band = Band::blocks(&[3, 1, 2]);
        assert_eq!(band.view(&[0.0; 14]).independent_blocks(), [0..3, 3..4, 4..6]);
        assert_eq!(Band::covering(&[0, 1, 0, 2, 3, 3]), band);
    }
}
