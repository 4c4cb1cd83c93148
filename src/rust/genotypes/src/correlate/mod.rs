//! LD from genotypes: by sums of whole numbers if they are all calls, and otherwise by matrix products.

mod block;
mod calls;
mod differences;
mod dosages;
mod excess;
mod line_sums;
mod plane;

use crate::{Error, Source};
use ld::{Band, Value, Values, with_values};
use numeric::{Halt, Progress, parallel};
use std::ops::Range;

/// What to correlate.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub variants: &'a [usize],
    /// For each, whether to count the other allele.
    pub swapped: &'a [bool],
    /// All, if `None`.
    pub samples: Option<&'a [usize]>,
    /// If given, variants of different groups get 0.
    pub groups: Option<&'a [usize]>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Summary {
    /// Of each variant's counted allele; NaN if all are missing.
    pub frequency: Vec<f64>,
    /// How many variants do not vary, and so have 0 with all others.
    pub constant: usize,
}

impl Summary {
    /// Records the next variant, and gives its `scale` the sign of its counted allele.
    fn push(&mut self, selection: Selection, frequency: f64, scale: &mut f64) {
        let swapped = selection.swapped[self.frequency.len()];
        self.constant += usize::from(*scale == 0.0);
        self.frequency.push(if swapped { 1.0 - frequency } else { frequency });
        *scale *= if swapped { -1.0 } else { 1.0 };
    }
}

/// Fills `values` with the correlations that `band` holds.
pub fn correlate(
    source: &Source,
    selection: Selection,
    band: &Band,
    values: Values,
    progress: &Progress,
) -> Result<Summary, Error> {
    let job = Job { source, selection, band, progress };
    with_values!(values => match calls::correlate(job, values)? {
        Some(summary) => Ok(summary),
        None => dosages::correlate(job, dosages::HELD_BYTES, values),
    })
}

#[derive(Clone, Copy)]
struct Job<'a> {
    source: &'a Source<'a>,
    selection: Selection<'a>,
    band: &'a Band,
    progress: &'a Progress,
}

impl Job<'_> {
    fn samples(&self) -> usize {
        self.selection.samples.map_or(self.source.samples(), <[usize]>::len)
    }

    /// Completes the rows of `stripe`, whose entries right of the diagonal are set, as are all earlier rows.
    fn complete<T: Value>(&self, values: &mut [T], stripe: Range<usize>) -> Result<(), Halt> {
        let band = self.band;
        if let Some(groups) = self.selection.groups {
            parallel::map(band.split(values, stripe.clone().map(|j| j..j + 1)), |(row, values)| {
                let partners = values.iter_mut().zip(&groups[band.columns(row.start)]);
                partners.filter(|(_, group)| **group != groups[row.start]).for_each(|(r, _)| *r = T::of(0.0));
            });
        }
        band.mirror(values, stripe, self.progress)
    }
}

#[cfg(test)]
mod tests;
