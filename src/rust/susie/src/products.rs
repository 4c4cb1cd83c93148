//! Keeping each effect's product with the correlations up to date, while reading little of them.
//!
//! Only the change in an effect is multiplied. That of a real signal is nearly sparse, and needs a
//! few columns. Those of diffuse effects resemble one another, so most of each lies in the span of
//! vectors whose products are already known. Whatever is left, if small, waits for a later change.

use crate::Correlation;
use numeric::simd::{axpy, dot, sum_by};
use numeric::{Halt, Progress, vectorized};
use std::collections::VecDeque;

/// The most vectors whose products are remembered.
const REMEMBERED: usize = 64;
/// Products that read fewer numbers than this are always exact.
const SMALL: usize = 1 << 17;

/// A vector and its product with the correlations.
#[derive(Clone)]
pub(crate) struct Multiplied {
    pub vector: Vec<f64>,
    pub product: Vec<f64>,
}

impl Multiplied {
    pub fn zero(variants: usize) -> Self {
        Self { vector: vec![0.0; variants], product: vec![0.0; variants] }
    }

    fn add(&mut self, weight: f64, other: &Self) {
        axpy(weight, &other.vector, &mut self.vector);
        axpy(weight, &other.product, &mut self.product);
    }
}

pub(crate) struct Products<'a> {
    correlation: &'a dyn Correlation,
    progress: &'a Progress,
    /// Orthonormal, the oldest first.
    known: VecDeque<Multiplied>,
}

impl<'a> Products<'a> {
    pub fn new(correlation: &'a dyn Correlation, progress: &'a Progress) -> Self {
        Self { correlation, progress, known: VecDeque::new() }
    }

    /// Moves `current` until its vector is within `slack` of `target` in the 1-norm. No correlation
    /// exceeds 1, so every entry of its product is then within `slack` of the target's.
    pub fn follow(&mut self, current: &mut Multiplied, target: &[f64], slack: f64) -> Result<(), Halt> {
        let full_cost = self.correlation.cost(target.len());
        if full_cost < SMALL {
            *current = self.multiply(target.to_vec())?;
            return Ok(());
        }
        let cheap = |cost: usize| cost <= (full_cost / 8).min(4 * REMEMBERED * target.len());
        let Some((mut change, mut count)) = change_that_matters(&current.vector, target, slack) else { return Ok(()) };
        if !cheap(self.correlation.cost(count)) && !self.known.is_empty() {
            let gap = difference(target, &current.vector);
            for known in &self.known {
                current.add(dot(&known.vector, &gap), known);
            }
            let Some(rest) = change_that_matters(&current.vector, target, slack) else { return Ok(()) };
            (change, count) = rest;
        }
        let change = self.multiply(change)?;
        current.add(1.0, &change);
        if !cheap(self.correlation.cost(count)) {
            self.remember(change);
        }
        Ok(())
    }

    fn multiply(&self, vector: Vec<f64>) -> Result<Multiplied, Halt> {
        Ok(Multiplied { product: self.correlation.multiply(&vector, self.progress)?, vector })
    }

    fn remember(&mut self, mut new: Multiplied) {
        let before = dot(&new.vector, &new.vector);
        for known in &self.known {
            new.add(-dot(&known.vector, &new.vector), known);
        }
        let after = dot(&new.vector, &new.vector);
        // Scaling up a small remainder would scale up the rounding errors of its product.
        if after > 0.01 * before {
            let scale = after.sqrt().recip();
            new.vector.iter_mut().chain(&mut new.product).for_each(|value| *value *= scale);
            if self.known.len() == REMEMBERED {
                self.known.pop_front();
            }
            self.known.push_back(new);
        }
    }
}

pub(crate) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// `to − from` without its smallest entries, and how many are left; `None` if all can wait.
fn change_that_matters(from: &[f64], to: &[f64], slack: f64) -> Option<(Vec<f64>, usize)> {
    if vectorized!(sum_by([from, to], |[from, to]| (to - from).abs())) <= slack {
        return None;
    }
    let mut change = difference(to, from);
    let count = drop_smallest(&mut change, 0.25 * slack);
    Some((change, count))
}

/// Zeroes the smallest entries, of magnitudes that sum to at most `allowance`, and counts the rest.
pub(crate) fn drop_smallest(values: &mut [f64], allowance: f64) -> usize {
    const OCTAVES: usize = 32;
    let exponent = |value: f64| (value.abs().to_bits() >> 52) as usize;
    let lowest = exponent(allowance).saturating_sub(OCTAVES - 2);
    let octave = |value: f64| exponent(value).saturating_sub(lowest).min(OCTAVES - 1);
    // Four tallies, because neighbours tend to share an octave and would wait for one another.
    let mut mass = [[0.0; 4]; OCTAVES];
    for (j, &value) in values.iter().enumerate() {
        mass[octave(value)][j % 4] += value.abs();
    }
    let mut dropped = 0.0;
    let fits = |tallies: &&[f64; 4]| {
        dropped += tallies.iter().sum::<f64>();
        dropped <= allowance
    };
    let first_kept = mass[..OCTAVES - 1].iter().take_while(fits).count();
    vectorized!({
        let mut count = 0;
        for value in values {
            *value = if octave(*value) < first_kept { 0.0 } else { *value };
            count += usize::from(*value != 0.0);
        }
        count
    })
}
