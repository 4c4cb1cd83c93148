//! One model of how z-scores differ from what their LD predicts.
//!
//! With y the adjusted z-scores, scaled to the largest sample size, and b the joint effects in those
//! units, the classic model is y ~ N(Rb, R). Here y ~ N(Rb, R + c(R + ηI) + D + τR²):
//!
//! - **A panel** that is not the study adds c = κ|b|². One effect alone needs no LD, so each is
//!   fitted with the noise of the others only: its residual variance is 1 + κ Σ b²ₖ over k ≠ l.
//! - **Unequal sample sizes** add D, with Dⱼ = max n / nⱼ − 1. A missing z-score has an infinite D.
//! - **Swapped alleles** are turned back, and an outlier is set aside as if it were missing.
//! - **A polygenic background** adds τR² (SuSiE-inf: Cui et al. 2024, Nature Genetics 56, 162).
//!
//! `search` picks a few *leads*, which may have effects, and about a hundred *anchors* around them.
//! `estimate` finds c and τ from those by maximum likelihood, and leaves at 0 what is not clearly
//! more, so that data that agree with their LD get the classic fit. `filter` allows for D and τ,
//! `traits` does so for several traits at once, and `reach` spares distant signals the panel's noise.

mod estimate;
mod filter;
mod likelihood;
mod members;
mod reach;
mod search;
mod separation;
mod sequence;
mod suspects;
#[cfg(test)]
mod tests;
mod traits;

pub(crate) use separation::Separation;
pub(crate) use sequence::Sequence;
pub use suspects::{Kind, Suspect};
pub(crate) use traits::TraitsFilter;

use crate::Correlation;
use filter::Filter;
use likelihood::Likelihood;
use ndarray::Array2;
use numeric::{Halt, Progress, memory, simd};
use reach::Remote;
use search::Search;
use std::borrow::Cow;

/// A z-score this far from its prediction may be a signal: one among a thousand variants seldom is by chance.
pub(crate) const SIGNAL_Z: f64 = 4.0;
/// The squared z-score at p = 5e-8.
pub(crate) const GENOME_WIDE: f64 = 29.7;
/// Twice the effects that a fit has by default.
const MOST_LEADS: usize = 20;
/// They give a variance to about 15%.
const ANCHORS: usize = 100;
/// The r² with a lead above which a variant could share its credible set.
const NEAR: f64 = 0.25;
/// The variance, given other variants, that rounding and missing genotypes can account for.
const RIDGE: f64 = 0.01;
/// η: the share of a panel's noise that is each variant's own, from haplotypes that the panel lacks.
const NUGGET: f64 = 0.04;
/// The frequency of the rarer variants of a study. A panel of 1/κ people has few copies of them, so that its errors
/// have the heavier tails, the more κ exceeds this.
const RARE: f64 = 0.01;
/// The estimate of τ takes in the weak signals that cannot be told from the background. Allowing for all of it
/// loses more true sets than false ones; this share of it holds coverage near 93% in simulations.
const BACKGROUND_ALLOWED: f64 = 0.75;
/// The D of a variant whose z-score is missing or set aside.
pub(crate) const SET_ASIDE: f64 = 1e6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Background {
    Never,
    IfClear,
    Always,
}

/// What to look for. The default is everything.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// Swapped alleles and outliers.
    pub suspects: bool,
    /// Whether to estimate the panel's noise.
    pub panel: bool,
    /// The least κ: one over the panel's size, if that is known.
    pub least_panel: f64,
    pub background: Background,
    /// How many studies are fitted together. The more there are, the sooner one shows a background by chance.
    pub studies: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { suspects: true, panel: true, least_panel: 0.0, background: Background::IfClear, studies: 1 }
    }
}

/// How much noise there is of each kind.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Levels {
    /// c: the variance that the panel adds to a z-score.
    pub panel: f64,
    /// τ: the variance of each variant's polygenic effect, in units of z.
    pub background: f64,
    /// The share of the people that two variants lack who are the same people.
    pub shared: f64,
}

/// What was found in one study, and how its fit allows for it. The default is the classic model.
#[derive(Default)]
pub struct Noise {
    pub levels: Levels,
    /// κ: about one over the size of the panel that would add this much noise by chance.
    kappa: f64,
    /// The squared sizes through which it was seen.
    effects: f64,
    pub suspects: Vec<Suspect>,
    /// Whether the classic fit ran away, although no noise was found.
    pub ran_away: bool,
    /// Whether only the strongest signal is fitted, because the noise would otherwise leave it no credible set.
    pub strongest_only: bool,
    /// Only a fit to one study uses it.
    pub(crate) remote: Option<Remote>,
    /// Each with its z-score.
    leads: Vec<(usize, f64)>,
    filter: Option<Filter>,
}

impl Noise {
    /// From adjusted z-scores `y`, the D of each, and the study's size if it is known.
    pub fn find(
        correlation: &dyn Correlation,
        y: &[f64],
        extra: &[f64],
        people: Option<f64>,
        settings: &Settings,
        progress: &Progress,
    ) -> Result<Self, Halt> {
        memory::require(48.0 * (y.len() * y.len().min(ANCHORS + MOST_LEADS)) as f64, "the check of the LD")?;
        let unequal = extra.iter().any(|&extra| extra > 0.0 && extra < SET_ASIDE);
        let measure = |search: &Search| {
            let likelihood = Likelihood::new(search);
            (likelihood.levels(settings, unequal, people), likelihood)
        };
        let search_with = |panel: f64| Search::new(correlation, y, extra, settings.suspects.then_some(panel), progress);
        let mut search = search_with(0.0)?;
        let (mut levels, mut likelihood) = measure(&search);
        if levels.panel > 0.0 && !search.suspects.is_empty() {
            // They were judged against too little noise.
            search = search_with(levels.panel)?;
            (levels, likelihood) = measure(&search);
        }
        // Faults among the anchors pass for noise, and hide smaller ones until they are mended.
        while settings.suspects && search.sweep(levels.panel)? {
            let before = levels.panel;
            (levels, likelihood) = measure(&search);
            if levels.panel >= 0.5 * before {
                break;
            }
        }
        // The study's own sampling noise passes through the wrong LD too, like an effect of 1 at each anchor.
        let effects =
            (ANCHORS + MOST_LEADS) as f64 + search.y[search.strongest].powi(2) / (1.0 + search.extra[search.strongest]);
        let kappa = (levels.panel / effects).max(settings.least_panel);
        levels.panel = kappa * effects;
        let remote = Remote::find(&search, &likelihood, levels, kappa);
        let allowed = Levels { background: BACKGROUND_ALLOWED * levels.background, ..levels };
        let filter = Filter::new(correlation, &search, &likelihood, allowed, progress)?;
        let leads = search.sequence.variants[..search.leads].iter().map(|&j| (j, search.y[j])).collect();
        let suspects = search.suspects;
        Ok(Self { levels: allowed, kappa, effects, suspects, remote, leads, filter, ..Self::default() })
    }

    /// Gives studies that have one panel one κ. Those with the strongest signals show it best.
    pub(crate) fn share_panel(studies: &mut [Self]) {
        let weight: f64 = studies.iter().map(|noise| noise.effects).sum();
        let kappa = studies.iter().map(|noise| noise.levels.panel).sum::<f64>() / weight.max(1.0);
        studies.iter_mut().for_each(|noise| (noise.kappa, noise.levels.panel) = (kappa, kappa * noise.effects));
    }

    pub(crate) fn kappa(&self) -> f64 {
        self.kappa
    }

    /// Whether the fit is the classic one, once any swapped alleles are turned back.
    pub fn is_none(&self) -> bool {
        self.kappa == 0.0 && self.filter.is_none() && !self.ran_away && !self.strongest_only
    }

    /// Turns back the swapped alleles in a vector that is linear in the z-scores, and zeroes the outliers.
    pub(crate) fn mend(&self, values: &mut [f64]) {
        for suspect in &self.suspects {
            values[suspect.variant] *= if suspect.kind == Kind::Flip { -1.0 } else { 0.0 };
        }
    }

    /// The share of each variant's information that D and τ leave; `None` if all of it.
    pub(crate) fn information(&self) -> Option<&[f64]> {
        self.filter.as_ref().map(|filter| &filter.information[..])
    }

    /// Each variant's score in `residual`, with the variance of a z-score. An effect b there adds b √information.
    pub(crate) fn scores<'a>(&self, residual: &'a [f64]) -> Cow<'a, [f64]> {
        self.filter.as_ref().map_or(Cow::Borrowed(residual), |filter| Cow::Owned(filter.scores(residual)))
    }

    /// What multiplies the residual variance of an effect of squared size `own`, among effects whose squared sizes
    /// sum to `all`, in units of z.
    pub(crate) fn inflation(&self, all: f64, own: f64) -> f64 {
        let borrowed = self.filter.as_ref().map_or(0.0, |filter| filter.borrowed);
        1.0 + self.kappa * (all - (1.0 - borrowed) * own).max(0.0)
    }

    /// What adds to the log Bayes factor that any effect but the first needs to enter the fit.
    pub(crate) fn log_odds_against(&self) -> f64 {
        if self.strongest_only { f64::INFINITY } else { (self.kappa / RARE).min(SIGNAL_Z) }
    }

    /// The posterior mean of each variant's polygenic effect, given what the single effects leave.
    pub(crate) fn polygenic_effects(
        &self,
        correlation: &dyn Correlation,
        residual: &[f64],
        progress: &Progress,
    ) -> Result<Option<Vec<f64>>, Halt> {
        let Some(filter) = self.filter.as_ref().filter(|_| self.levels.background > 0.0) else { return Ok(None) };
        let weights: Vec<f64> = filter.solve(residual).iter().map(|value| value * self.levels.background).collect();
        correlation.multiply(&weights, progress).map(Some)
    }
}

/// The sample size at which Wald z-scores agree best with their LD; infinity if none is inflated.
pub fn sample_size(correlation: &dyn Correlation, z: &[f64], extra: &[f64], progress: &Progress) -> Result<f64, Halt> {
    // Clean z-scores with their own LD need no search for faults, which is most of the work, and fewer anchors.
    let likelihood = Likelihood::new(&Search::with_anchors(ANCHORS / 2, correlation, z, extra, None, progress)?);
    let n = likelihood.sample_size(&[0.0]);
    if n.is_finite() && likelihood.agrees_at(n) {
        return Ok(n);
    }
    // A swapped allele would pass for that inflation, and it for an outlier. So only gross faults are mended.
    let inflation = z.iter().fold(0.0f64, |largest, z| largest.max(z * z)) / (2 * ANCHORS) as f64;
    let mut search = Search::new(correlation, z, extra, Some(inflation), progress)?;
    search.sweep(inflation)?;
    // The LD may be the study's, a good panel's or a poor one's.
    Ok(Likelihood::new(&search).sample_size(&[0.0, 1.0, 100.0]))
}

/// The part of the covariance that unequal sample sizes add, given the block of LD and its variants' D.
fn unequal_covariance(ld: &Array2<f64>, extra: &[f64], shared: f64) -> Array2<f64> {
    let mut covariance = ld.clone();
    for ((j, k), value) in covariance.indexed_iter_mut() {
        *value = if j == k { extra[j] } else { shared * *value * extra[j].min(extra[k]) };
    }
    covariance
}

/// The first position of the largest value, if that is above `least`.
pub(crate) fn position_of_largest(values: &[f64], least: f64) -> Option<usize> {
    let largest = simd::max(values);
    (largest > least).then(|| values.iter().position(|&value| value == largest)).flatten()
}
