//! Keeping effects apart.
//!
//! Where the LD makes two variants the same and their z-scores differ, two opposite effects can grow
//! without bound to explain the difference. A panel cannot tell such variants apart, so an effect
//! is kept from those that the earlier effects' variants all but determine.

use super::NUGGET;
use super::sequence::Sequence;
use crate::Correlation;
use numeric::{Halt, Progress, simd};

/// Below this r², a variant would need three times a signal's z-score to be its cause.
const UNRELATED: f64 = 0.1;

pub(crate) struct Separation<'a> {
    correlation: &'a dyn Correlation,
    progress: &'a Progress,
    /// The columns of the LD that have been read.
    columns: Vec<(usize, Vec<f64>)>,
}

impl<'a> Separation<'a> {
    pub fn new(correlation: &'a dyn Correlation, progress: &'a Progress) -> Self {
        Self { correlation, progress, columns: Vec::new() }
    }

    /// The variants that an effect may not have, given the probabilities of the `earlier` effects.
    pub fn barred<'b>(&mut self, earlier: impl Iterator<Item = &'b [f64]>) -> Result<Vec<usize>, Halt> {
        let (sequence, _) = self.leads(earlier)?;
        Ok((0..sequence.variances.len()).filter(|&j| sequence.variances[j] <= NUGGET).collect())
    }

    /// The variants that cannot be the cause of the signal at `top`.
    pub fn unrelated(&mut self, top: usize) -> Result<Vec<usize>, Halt> {
        let ld = self.column(top)?;
        Ok((0..ld.len()).filter(|&j| ld[j] * ld[j] < UNRELATED).collect())
    }

    /// Whether the other variants of earlier effects all but determine that of one of these `effects`.
    pub fn are_too_close<'b>(&mut self, effects: impl Iterator<Item = &'b [f64]>) -> Result<bool, Halt> {
        Ok(self.leads(effects)?.1)
    }

    /// Each effect's most probable variant, unless those before determine it; and whether any was so left out.
    fn leads<'b>(&mut self, effects: impl Iterator<Item = &'b [f64]>) -> Result<(Sequence, bool), Halt> {
        let (mut sequence, mut left_out) = (Sequence::new(self.correlation.variants(), 0), false);
        for alpha in effects {
            let top = simd::max(alpha);
            let lead = alpha.iter().position(|&alpha| alpha == top).unwrap_or(0);
            if sequence.variances[lead] > NUGGET {
                sequence.push(lead, self.column(lead)?, 0.0);
            }
            left_out |= !sequence.variants.contains(&lead);
        }
        Ok((sequence, left_out))
    }

    fn column(&mut self, j: usize) -> Result<Vec<f64>, Halt> {
        if let Some((_, column)) = self.columns.iter().find(|(k, _)| *k == j) {
            return Ok(column.clone());
        }
        self.columns.push((j, self.correlation.column(j, self.progress)?));
        self.column(j)
    }
}
