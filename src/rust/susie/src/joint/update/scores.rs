//! From the studies' residuals to the evidence for one effect, under their noise.

use super::{Effect, Regression};
use crate::Error;
use crate::correlation::inverse_root;
use crate::ibss::Residual;
use crate::joint::correlations::{Correlations, correlation_of};
use crate::joint::evidence::Evidence;
use mash::MISSING_ERROR;
use ndarray::{Array2, Axis, ShapeBuilder, aview1};
use std::sync::Arc;

/// A variant with less of its information left than this has none.
const LEAST_SHARE: f64 = 1e-4;
/// An effect keeps others away only in the studies where its squared size, in units of z, exceeds this.
const ACTS: f64 = 4.0;
/// Studies that share a panel share this much of the noise that it adds. The rest is from their own people's LD.
const SHARED_NOISE: f64 = 0.9;

/// Variants by studies: each with the variance of its study's noise, and the share of its information that it has.
struct Scores {
    values: Array2<f64>,
    shares: Array2<f64>,
    /// The correlation of each variant's scores, where it is known.
    correlations: Vec<Option<Arc<Array2<f64>>>>,
}

impl Regression<'_> {
    pub(super) fn evidence(&mut self, l: usize, effects: &[Effect], residuals: &[Residual]) -> Result<Evidence, Error> {
        let covariance = self.noise_covariance(l, effects);
        let Scores { values: mut estimates, mut shares, correlations } = self.scores(residuals, &covariance);
        self.bar_variants_of(&effects[..l], &mut estimates)?;
        let mut errors = Array2::from_elem(estimates.dim().f(), MISSING_ERROR);
        for (k, (member, variance)) in self.studies.members.iter().zip(covariance.diag()).enumerate() {
            for (&j, &length) in member.places.iter().zip(&self.lengths[k]) {
                if length > 0.0 && shares[(j, k)] > LEAST_SHARE {
                    let unit = inverse_root(shares[(j, k)]) / length;
                    (estimates[(j, k)], errors[(j, k)]) = (estimates[(j, k)] * unit, variance.sqrt() * unit);
                } else {
                    (estimates[(j, k)], shares[(j, k)]) = (0.0, 0.0);
                }
            }
        }
        let own = self.filter.as_ref().map(|filter| {
            let in_common = |share: &mut f64, extra: &f64| *share = (*share * (1.0 + extra)).min(1.0);
            shares.zip_mut_with(&aview1(&filter.common).insert_axis(Axis(1)), in_common);
            Correlations { shares, exact: correlations }
        });
        Ok(Evidence { estimates, errors, correlation: correlation_of(&covariance), own })
    }

    /// The covariance of the noise that effect `l` is fitted against: the errors', and what the panel makes of the effects.
    fn noise_covariance(&self, l: usize, effects: &[Effect]) -> Array2<f64> {
        let all = effects.iter().fold(Array2::<f64>::zeros(self.covariance.dim()), |all, effect| all + &effect.moments);
        let (own, mut covariance) = (&effects[l].moments, self.covariance.clone());
        if self.studies.share_ld {
            covariance.scaled_add(SHARED_NOISE * self.studies.members[0].noise.kappa(), &(&all - own));
        }
        for (k, member) in self.studies.members.iter().enumerate() {
            let variance = self.covariance[(k, k)];
            covariance[(k, k)] = variance * member.noise.inflation(all[(k, k)] / variance, own[(k, k)] / variance);
        }
        covariance
    }

    /// By each study's own filter, and at its members by that of all the traits. `covariance` is that of the noise.
    fn scores(&self, residuals: &[Residual], covariance: &Array2<f64>) -> Scores {
        let [mut values, mut shares] = [(); 2].map(|()| Array2::zeros((self.studies.variants, residuals.len()).f()));
        for (k, (member, residual)) in self.studies.members.iter().zip(residuals).enumerate() {
            let own = member.noise.information().unwrap_or(&[1.0]).iter().cycle();
            for ((&j, &score), &share) in member.places.iter().zip(&*member.noise.scores(&residual.values)).zip(own) {
                (values[(j, k)], shares[(j, k)]) = (score, share);
            }
        }
        let Some(filter) = &self.filter else { return Scores { values, shares, correlations: Vec::new() } };
        let (sds, mut correlations) = (self.covariance.diag().mapv(f64::sqrt), vec![None; self.studies.variants]);
        let standardised = |(row, k): (usize, usize)| residuals[k].values[filter.members[row]] / sds[k];
        let estimates =
            filter.estimates(Array2::from_shape_fn((filter.members.len(), sds.len()).f(), standardised).view());
        let of_panel = (covariance - &self.covariance) / &sds / sds.view().insert_axis(Axis(1));
        for ((&j, estimates), errors) in filter.members.iter().zip(estimates.rows()).zip(&filter.covariances) {
            values.row_mut(j).assign(&(&estimates * &sds / errors.diag().sqrt()));
            shares.row_mut(j).assign(&errors.diag().recip());
            correlations[j] = Some(Arc::new(correlation_of(&(correlation_of(errors) + &of_panel))));
        }
        Scores { values, shares, correlations }
    }

    /// Sets to 0 the `scores` of the variants that a noisy study cannot tell from those of the `earlier` effects.
    fn bar_variants_of(&mut self, earlier: &[Effect], scores: &mut Array2<f64>) -> Result<(), Error> {
        for (k, member) in self.studies.members.iter().enumerate().filter(|(_, member)| !member.noise.is_none()) {
            let acts = |effect: &&Effect| effect.moments[(k, k)] > ACTS * self.covariance[(k, k)];
            let own = |effect: &Effect| member.places.iter().map(|&j| effect.alpha[j]).collect::<Vec<_>>();
            let alphas: Vec<Vec<f64>> = earlier.iter().filter(acts).map(own).collect();
            for row in self.separations[k].barred(alphas.iter().map(Vec::as_slice))? {
                scores[(member.places[row], k)] = 0.0;
            }
        }
        Ok(())
    }
}
