//! Variants that stand for a locus's signals, chosen in two ways.

use crate::Correlation;
use numeric::simd;

/// Beyond the first, a signal must have a z-score of this size.
const SMALLEST_Z: f64 = 5.0;

fn column(correlation: &dyn Correlation, j: usize) -> Vec<f64> {
    let all: Vec<usize> = (0..correlation.variants()).collect();
    correlation.block(&all, &[j]).into_iter().collect()
}

#[derive(Default)]
pub(super) struct Signals {
    pub leads: Vec<usize>,
    /// For each variant, the largest z-score that any one lead predicts for it.
    pub predicted: Vec<f64>,
    /// The largest effect among the leads, in units of z.
    pub largest_effect: f64,
}

impl Signals {
    /// The position of the largest score, if that is enough for another lead.
    fn next_lead(&self, scores: &[f64]) -> Option<usize> {
        let top = simd::max(scores);
        scores.iter().position(|&score| score == top && top >= if self.leads.is_empty() { 0.0 } else { SMALLEST_Z })
    }

    fn add(&mut self, lead: usize, correlations: &[f64], z: f64) {
        self.leads.push(lead);
        self.predicted.resize(correlations.len(), 0.0);
        self.predicted.iter_mut().zip(correlations).for_each(|(top, r)| *top = top.max((r * z).abs()));
        self.largest_effect = self.largest_effect.max(z.abs());
    }

    /// The largest z-scores, each clearing its neighbours. This needs no sample size, but misses
    /// signals that are in LD with a stronger one.
    pub fn clumped(correlation: &dyn Correlation, z: &[f64], excluded: &[usize]) -> Self {
        const MOST: usize = 5;
        const SAME_SIGNAL: f64 = 0.3;
        let mut unclaimed: Vec<f64> = z.iter().map(|z| z.abs()).collect();
        excluded.iter().for_each(|&j| unclaimed[j] = -1.0);
        let mut signals = Self::default();
        while let Some(lead) = signals.next_lead(&unclaimed).filter(|_| signals.leads.len() < MOST) {
            let correlations = column(correlation, lead);
            signals.add(lead, &correlations, z[lead]);
            unclaimed.iter_mut().zip(correlations).filter(|(_, r)| r.abs() > SAME_SIGNAL).for_each(|(z, _)| *z = -1.0);
        }
        signals
    }

    /// By forward selection from straightened z-scores, among variants that are distinct from the
    /// leads so far. This also finds effects that mask each other.
    pub fn conditional(correlation: &dyn Correlation, z: &[f64], excluded: &[usize]) -> Self {
        const MOST: usize = 10;
        const DISTINCT: f64 = 0.05;
        let (mut residuals, mut variances) = (z.to_vec(), vec![1.0; z.len()]);
        excluded.iter().for_each(|&j| variances[j] = 0.0);
        let mut signals = Self::default();
        // Columns of the Cholesky factor, and the whitened z-score of each.
        let mut factor: Vec<(Vec<f64>, f64)> = Vec::new();
        while factor.len() < MOST {
            let score = |(residual, &variance): (&f64, &f64)| {
                if variance > DISTINCT { residual.abs() / variance.sqrt() } else { -1.0 }
            };
            let scores: Vec<f64> = residuals.iter().zip(&variances).map(score).collect();
            let Some(lead) = signals.next_lead(&scores) else { break };
            let mut direction = column(correlation, lead);
            signals.add(lead, &direction, z[lead]);
            factor.iter().for_each(|(earlier, _)| simd::axpy(-earlier[lead], earlier, &mut direction));
            let scale = variances[lead].sqrt().recip();
            direction.iter_mut().for_each(|value| *value *= scale);
            let whitened = residuals[lead] * scale;
            simd::axpy(-whitened, &direction, &mut residuals);
            variances.iter_mut().zip(&direction).for_each(|(variance, value)| *variance -= value * value);
            factor.push((direction, whitened));
        }
        // Back-substitution gives the effects when all leads are fitted together.
        let mut effects: Vec<(usize, f64)> = Vec::new();
        for (&lead, (direction, whitened)) in signals.leads.iter().zip(&factor).rev() {
            let explained: f64 = effects.iter().map(|&(later, effect)| direction[later] * effect).sum();
            effects.push((lead, (whitened - explained) / direction[lead]));
        }
        signals.largest_effect = effects.iter().fold(signals.largest_effect, |top, (_, effect)| top.max(effect.abs()));
        signals
    }
}
