//! How far an effect's LD reaches.
//!
//! In a wide window, a small panel's correlations between distant variants are mostly chance. Subtracting a strong
//! effect through them adds noise to the z-scores, and hides signals that have nothing to do with it. So where the
//! z-scores show that they follow only a share of those correlations, only that share is subtracted. Distance is
//! that in the variants' order; if the order is not the genome's, nothing is remote.

use super::estimate::EVIDENCE;
use super::likelihood::Likelihood;
use super::search::Search;
use super::{Levels, SIGNAL_Z};
use numeric::simd;
use std::ops::Range;

/// A correlation this large counts as real however poor the panel, whose errors then have heavy tails.
const SURELY_LINKED: f64 = 0.25;
/// The shares of the remote correlations that are tried as chance.
const SHARES: [f64; 4] = [0.25, 0.5, 0.75, 1.0];

/// What the z-scores showed of the correlations beyond the strongest lead's reach. It is taken to hold for any effect.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Remote {
    /// The least correlation that is more than chance.
    linked: f64,
    /// The share of a remote correlation that is chance.
    chance: f64,
    /// The share of the panel's noise that goes with it.
    relief: f64,
}

/// The variants from the first to the last that are clearly correlated with an effect.
struct Reach {
    linked: Range<usize>,
    variants: usize,
}

impl Reach {
    /// From the effect's `product` with the LD.
    fn new(product: &[f64], linked: f64) -> Self {
        let least = linked * simd::max(product).max(-simd::min(product));
        let is_linked = |value: &f64| value.abs() >= least;
        let first = product.iter().position(is_linked).unwrap_or(0);
        let end = product.iter().rposition(is_linked).map_or(product.len(), |last| last + 1);
        Self { linked: first..end, variants: product.len() }
    }

    /// With a margin on each side of so many `halves` of its length.
    fn widened(&self, halves: usize) -> Range<usize> {
        let margin = halves * self.linked.len().div_ceil(2);
        self.linked.start.saturating_sub(margin)..self.variants.min(self.linked.end + margin)
    }

    /// Where some of the effect's LD may be left, too weak to tell from chance.
    fn with_tails(&self) -> Range<usize> {
        self.widened(1)
    }

    /// The variants that are not remote. One just beyond them has its own proxies outside the tails.
    fn vicinity(&self) -> Range<usize> {
        self.widened(2)
    }
}

impl Remote {
    /// `None` unless the anchors clearly fit better without some of the remote correlations.
    pub(super) fn find(search: &Search, likelihood: &Likelihood, levels: Levels, kappa: f64) -> Option<Self> {
        let (sequence, linked) = (&search.sequence, (SIGNAL_Z * kappa.sqrt()).min(SURELY_LINKED));
        let lead = *sequence.variants.first().filter(|_| levels.panel > 0.0)?;
        let (ld, vicinity) = (sequence.ld_with(0), Reach::new(sequence.ld_with(0), linked).vicinity());
        let remote = |&j: &usize| if vicinity.contains(&j) { 0.0 } else { search.y[lead] * ld[j] };
        let subtracted: Vec<f64> = sequence.variants.iter().map(remote).collect();
        let whitener = subtracted.iter().any(|&value| value != 0.0).then(|| likelihood.whitener(levels))??;
        let variance_with = |chance: f64| {
            let mut y = likelihood.y.clone();
            simd::axpy(chance, &subtracted, &mut y);
            (chance, whitener.fit(&whitener.project(&y), 1.0).variance)
        };
        let (chance, least) = SHARES.map(variance_with).into_iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let left = least / variance_with(0.0).1;
        let gain = -0.5 * (subtracted.len() - search.leads) as f64 * left.ln();
        let relief = ((1.0 - left) * (1.0 + levels.panel) / levels.panel).min(chance);
        (gain > 4.0 * EVIDENCE).then_some(Self { linked, chance, relief })
    }

    /// `effects` are the products with the LD, and the squared sizes, of those that were taken from a residual.
    pub fn of<'a>(self, effects: impl Iterator<Item = (&'a [f64], f64)>) -> Taken<'a> {
        let effects = effects.map(|(product, size)| (Reach::new(product, self.linked), product, size));
        Taken { remote: self, effects: effects.collect() }
    }
}

/// The effects that were taken from a residual, each with its reach.
pub(crate) struct Taken<'a> {
    remote: Remote,
    effects: Vec<(Reach, &'a [f64], f64)>,
}

impl Taken<'_> {
    /// Gives each variant back what was taken by chance. Returns, for each, the squared size of the effects whose noise
    /// is then gone.
    pub fn restore_each(&self, residual: &mut [f64]) -> Vec<f64> {
        let mut reliefs = vec![0.0; residual.len()];
        for (reach, product, size) in &self.effects {
            for side in [0..reach.vicinity().start, reach.vicinity().end..residual.len()] {
                simd::axpy(self.remote.chance, &product[side.clone()], &mut residual[side.clone()]);
                reliefs[side].iter_mut().for_each(|relief| *relief += self.remote.relief * size);
            }
        }
        reliefs
    }

    /// Treats every variant as the one at `top`, since a step between neighbours would pass for evidence about the
    /// place of a signal there. Returns the variants for which that is wrong.
    pub fn restore_for(&self, top: usize, residual: &mut [f64]) -> Vec<usize> {
        let remote = self.effects.iter().filter(|(reach, ..)| !reach.vicinity().contains(&top));
        remote.clone().for_each(|(_, product, _)| simd::axpy(self.remote.chance, product, residual));
        remote.flat_map(|(reach, ..)| reach.with_tails()).collect()
    }
}
