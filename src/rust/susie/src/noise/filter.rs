//! Generalised least squares for one effect, when the z-scores have covariance R + N.
//!
//! A variant's score is its column of R, times (R + N)⁻¹, times the residual. That is computed exactly
//! from a few hundred [*members*](super::members): those around a lead, if their D differ, and the anchors, if
//! there is a background. The background acts through the anchors, which makes its part of N low in rank: F F'.
//! Any other variant is scored by its own z-score, less the background that the members show.

use super::likelihood::Likelihood;
use super::members::{Lead, near_leads, witnesses};
use super::search::Search;
use super::{Levels, RIDGE, unequal_covariance};
use crate::Correlation;
use ndarray::{Array1, Array2, Axis, ShapeBuilder};
use numeric::linalg::{self, Cholesky};
use numeric::{Halt, Progress, memory, parallel, simd};

pub(super) struct Filter {
    members: Vec<usize>,
    /// Each variant's D, and the anchors if there is a background.
    pub extra: Vec<f64>,
    pub anchors: Vec<usize>,
    /// A column for each member: the weights of the members' residuals in its score.
    weights: Array2<f64>,
    /// F, and F'(R + N)⁻¹ at the members.
    background: Option<(Array2<f64>, Array2<f64>)>,
    /// The members' covariance.
    cholesky: Cholesky,
    /// The share of a variant's information that is left, and what makes its score a z-score.
    pub information: Vec<f64>,
    scale: Vec<f64>,
    /// How much of a member's score, on average, is borrowed from other variants through the LD.
    pub borrowed: f64,
}

impl Filter {
    /// `None` if N is 0.
    pub fn new(
        correlation: &dyn Correlation,
        search: &Search,
        likelihood: &Likelihood,
        levels: Levels,
        progress: &Progress,
    ) -> Result<Option<Self>, Halt> {
        let extra = &search.extra;
        let factor = background_factor(search, likelihood, levels.background);
        if factor.is_none() && extra.iter().all(|&extra| extra == 0.0) {
            return Ok(None);
        }
        let lead = |place: usize| Lead { y: likelihood.y[place], ld: search.sequence.ld_with(place) };
        let leads: Vec<Lead> = (0..search.leads).map(lead).collect();
        let mut members = near_leads(&leads, extra);
        members.extend(witnesses(correlation, &leads, &members, [extra; 2], levels.panel, progress)?);
        let near = members.len();
        let anchors = if factor.is_some() { search.sequence.variants.clone() } else { Vec::new() };
        members.extend(Vec::from_iter(anchors.iter().copied().filter(|j| !members.contains(j))));
        memory::require(48.0 * (members.len() as f64).powi(2), "the unequal sample sizes")?;
        let ld = correlation.block(&members, &members);
        let own_extra: Vec<f64> = members.iter().map(|&j| extra[j]).collect();
        let mut covariance = &ld + &unequal_covariance(&ld, &own_extra, levels.shared);
        let at_members = factor.as_ref().map(|factor| factor.select(Axis(0), &members));
        if let Some(at_members) = &at_members {
            covariance += &linalg::gram(at_members.t());
        }
        let cholesky = factorise(covariance, near, progress)?;

        let mut weights = ld.clone();
        let stripes = weights.axis_chunks_iter_mut(Axis(1), 128);
        parallel::try_map(stripes, |stripe| progress.check().map(|()| cholesky.solve_in_place(stripe)))?;
        let mut information = vec![1.0; extra.len()];
        let background = factor.zip(at_members).map(|(factor, at_members)| {
            let mut solved = at_members.clone();
            cholesky.solve_in_place(solved.view_mut());
            let unknown = Array2::eye(factor.ncols()) - linalg::multiply(at_members.t(), solved.view());
            let lost = (linalg::multiply(factor.view(), unknown.view()) * &factor).sum_axis(Axis(1));
            information.iter_mut().zip(lost).for_each(|(share, lost)| *share = (1.0 - lost).max(RIDGE));
            (factor, solved.reversed_axes())
        });
        // A variant's own D adds to the variance of its score, and not to the signal.
        let mut variances: Vec<f64> = information.iter().zip(extra).map(|(share, extra)| share + extra).collect();
        for (k, &j) in members.iter().enumerate() {
            information[j] = weights.column(k).dot(&ld.column(k));
            variances[j] = information[j];
        }
        let scale = variances.iter().map(|&variance| variance.max(1e-12).sqrt().recip()).collect();
        let shares =
            information.iter().zip(&variances).map(|(&d, variance)| if d > 1e-12 { d * d / variance } else { 0.0 });
        let borrowed = weights.diag().mean().map_or(0.0, |own| 1.0 - own);
        let (information, extra) = (shares.collect(), extra.clone());
        Ok(Some(Self { members, extra, anchors, weights, background, cholesky, information, scale, borrowed }))
    }

    /// F, if there is a background.
    pub fn factor(&self) -> Option<&Array2<f64>> {
        self.background.as_ref().map(|(factor, _)| factor)
    }

    fn at_members(&self, residual: &[f64]) -> Array1<f64> {
        self.members.iter().map(|&j| residual[j]).collect()
    }

    /// Each variant's score, scaled to the variance of a z-score.
    pub fn scores(&self, residual: &[f64]) -> Vec<f64> {
        let (at_members, mut scores) = (self.at_members(residual), Array1::from(residual.to_vec()));
        if let Some((factor, solved)) = &self.background {
            let sizes = linalg::multiply(solved.view(), at_members.view().insert_axis(Axis(1)));
            scores -= &linalg::multiply(factor.view(), sizes.view()).column(0);
        }
        let at_members = at_members.as_slice().expect("a new vector");
        for (&j, weights) in self.members.iter().zip(self.weights.columns()) {
            scores[j] = simd::dot(weights.as_slice().expect("a column-major matrix"), at_members);
        }
        scores.iter().zip(&self.scale).map(|(score, scale)| score * scale).collect()
    }

    /// (R + N)⁻¹ times the residual at the members, and 0 elsewhere.
    pub fn solve(&self, residual: &[f64]) -> Vec<f64> {
        let mut solved = self.at_members(residual).insert_axis(Axis(1));
        self.cholesky.solve_in_place(solved.view_mut());
        let mut whole = vec![0.0; residual.len()];
        self.members.iter().zip(solved).for_each(|(&j, value)| whole[j] = value);
        whole
    }
}

/// F, such that F F' is τR² between anchors, and what they predict of it elsewhere.
fn background_factor(search: &Search, likelihood: &Likelihood, background: f64) -> Option<Array2<f64>> {
    if background == 0.0 {
        return None;
    }
    let ridge = RIDGE * Array2::<f64>::eye(likelihood.ld.nrows());
    let mut weights = Cholesky::new((&likelihood.ld_squared + &(RIDGE * &ridge)).view())?.lower() * background.sqrt();
    Cholesky::new((&likelihood.ld + &ridge).view())?.solve_in_place(weights.view_mut());
    let mut factor = Array2::zeros((search.y.len(), weights.ncols()).f());
    linalg::multiply_into(factor.view_mut(), linalg::Write::Replace, search.sequence.ld(), weights.view());
    Some(factor)
}

/// Identical variants make a `covariance` singular, and rounded LD worse. So the first `near` variances get a ridge, and
/// all do if that is not enough.
pub(super) fn factorise(mut covariance: Array2<f64>, near: usize, progress: &Progress) -> Result<Cholesky, Halt> {
    let mut ridge = 1e-7;
    loop {
        progress.check()?;
        covariance.diag_mut().iter_mut().take(near).for_each(|variance| *variance += ridge);
        let plain = Cholesky::new(covariance.view());
        let enough = plain.is_some();
        if let Some(plain) = plain.filter(|_| near == 0) {
            return Ok(plain);
        }
        // As much again, so that no direction is left with a variance close to 0.
        covariance.diag_mut().iter_mut().take(if enough { near } else { usize::MAX }).for_each(|v| *v += ridge);
        match Cholesky::new(covariance.view()).filter(|_| enough) {
            Some(cholesky) => return Ok(cholesky),
            None => ridge = (4.0 * ridge).max(1e-4),
        }
    }
}
