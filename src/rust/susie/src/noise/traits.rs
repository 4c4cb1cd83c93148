//! Generalised least squares for one effect on several traits, whose errors are correlated and whose D differ.
//!
//! Each trait's own [filter](super::filter) is not enough then. Much of the evidence lies in how the traits' z-scores
//! differ, so a variant that one trait lacks would lose to any neighbour that all have.
//!
//! At the members, the z-scores have the covariance (R + N) ⊗ C + U U'. C is the errors' correlation, and N is from
//! the D that all traits have and from the panel's η. Each column of U is an *unknown* of one trait: the further error
//! of one z-score, or a direction of its background. Woodbury's identity leaves one system, with a row for each.

use super::filter::factorise;
use super::members::{Lead, near_leads, witnesses};
use super::{NUGGET, Noise, SET_ASIDE, unequal_covariance};
use crate::Correlation;
use ndarray::{Array1, Array2, ArrayView2, Axis, ShapeBuilder, s};
use numeric::linalg::{self, Cholesky};
use numeric::{Halt, Progress, memory, parallel};
use std::ops::Range;

/// Time grows with the cube of the unknowns. Backgrounds may take half of them.
const MOST_UNKNOWNS: usize = 2000;
/// A z-score whose D is this close to that of all traits has no unknown.
const SAME_PEOPLE: f64 = 0.02;

pub(crate) struct TraitsFilter {
    /// Each variant's D, as far as it is from people whom all the traits lack.
    pub common: Vec<f64>,
    pub members: Vec<usize>,
    /// For each member, the covariance of the errors of its [estimates](Self::estimates). It is C if it lacks nothing.
    pub covariances: Vec<Array2<f64>>,
    /// C⁻¹.
    precision: Array2<f64>,
    /// (R + N)⁻¹ R, (R + N)⁻¹ U, and the second's product with R: members by members or by unknowns.
    weights: Array2<f64>,
    unknown_weights: Array2<f64>,
    loadings: Array2<f64>,
    /// Each trait's unknowns, and the precision of them all.
    of_traits: Vec<Range<usize>>,
    unknowns: Option<Cholesky>,
}

impl TraitsFilter {
    /// `None` if every D is 0. It has no members if the backgrounds are too many.
    pub fn new(
        correlation: &dyn Correlation,
        noises: &[&Noise],
        error_correlation: ArrayView2<f64>,
        progress: &Progress,
    ) -> Result<Option<Self>, Halt> {
        let filters = || noises.iter().filter_map(|noise| noise.filter.as_ref());
        let backgrounds: usize = filters().filter_map(|filter| filter.factor()).map(Array2::ncols).sum();
        let precision = Cholesky::new(error_correlation).map(|cholesky| cholesky.inverse());
        let has_extra = filters().any(|filter| filter.extra.iter().any(|&extra| extra > 0.0));
        let Some(precision) = precision.filter(|_| has_extra) else { return Ok(None) };
        let extras = Array2::from_shape_fn((correlation.variants(), noises.len()), |(j, k)| {
            noises[k].filter.as_ref().map_or(0.0, |filter| filter.extra[j])
        });
        let common = common_extra(&extras);
        let members = if 2 * backgrounds <= MOST_UNKNOWNS {
            members(correlation, noises, &extras, &common, MOST_UNKNOWNS - backgrounds, progress)?
        } else {
            Vec::new()
        };
        let (columns, of_traits) = unknowns(noises, &members, &extras, &common);
        let size = members.len() + columns.ncols();
        memory::require(8.0 * (6 * size * size + members.len() * precision.len()) as f64, "the missing z-scores")?;

        let ld = correlation.block(&members, &members);
        let shared = noises.iter().map(|noise| noise.levels.shared).sum::<f64>() / noises.len() as f64;
        let own_common: Vec<f64> = members.iter().map(|&j| common[j]).collect();
        let mut covariance = &ld + &unequal_covariance(&ld, &own_common, shared);
        covariance.diag_mut().iter_mut().for_each(|variance| *variance += NUGGET * most_panel(noises));
        let cholesky = factorise(covariance, members.len(), progress)?;
        let (mut weights, mut unknown_weights) = (ld.clone(), columns.clone());
        parallel::join(
            || cholesky.solve_in_place(weights.view_mut()),
            || cholesky.solve_in_place(unknown_weights.view_mut()),
        );
        let mut system = linalg::multiply(columns.t(), unknown_weights.view());
        for ((a, b), &value) in precision.indexed_iter() {
            system.slice_mut(s![of_traits[a].clone(), of_traits[b].clone()]).mapv_inplace(|product| product * value);
        }
        system.diag_mut().iter_mut().for_each(|own| *own += 1.0);
        let unknowns = (!system.is_empty()).then(|| factorise(system, 0, progress)).transpose()?;
        let loadings = linalg::multiply(weights.t(), columns.view());
        let information = (&weights * &ld).sum_axis(Axis(0));
        let covariances = Vec::new();
        let this =
            Self { common, members, covariances, precision, weights, unknown_weights, loadings, of_traits, unknowns };
        Ok(Some(Self { covariances: this.error_covariances(&information, progress)?, ..this }))
    }

    /// `information` is each member's share, but for the unknowns.
    fn error_covariances(&self, information: &Array1<f64>, progress: &Progress) -> Result<Vec<Array2<f64>>, Halt> {
        let count = self.of_traits.len();
        let inverse = self.unknowns.as_ref().map(Cholesky::inverse);
        // For each trait, members by traits: the covariances of what the unknowns add to their scores.
        let lost = parallel::try_map(&self.of_traits, |own| {
            progress.check()?;
            let mut lost = Array2::zeros((self.members.len(), count));
            if let Some(inverse) = inverse.as_ref().filter(|_| !own.is_empty()) {
                let own = (self.loadings.slice(s![.., own.clone()]), inverse.slice(s![own.clone(), ..]));
                let products = linalg::multiply(own.0, own.1) * &self.loadings;
                for (mut column, other) in lost.columns_mut().into_iter().zip(&self.of_traits) {
                    column.assign(&products.slice(s![.., other.clone()]).sum_axis(Axis(1)));
                }
            }
            Ok(lost)
        })?;
        parallel::try_map(information.indexed_iter(), |(member, &information)| {
            progress.check()?;
            let lost = Array2::from_shape_fn((count, count), |(a, b)| lost[a][(member, b)]);
            let mut precision = information * &self.precision - self.precision.dot(&lost).dot(&self.precision);
            precision.diag_mut().iter_mut().for_each(|own| *own += SET_ASIDE.recip());
            Ok(factorise(precision, 0, progress)?.inverse())
        })
    }

    /// Members by traits: the size of one effect there, given the members' `residuals`, in units of z.
    pub fn estimates(&self, residuals: ArrayView2<f64>) -> Array2<f64> {
        let mut cleaned = linalg::multiply(self.weights.t(), residuals);
        if let Some(unknowns) = &self.unknowns {
            let weighted = linalg::multiply(residuals, self.precision.view());
            let mut sizes = Array2::zeros((self.loadings.ncols(), 1));
            for (own, column) in self.of_traits.iter().zip(weighted.columns()) {
                let products = self.unknown_weights.slice(s![.., own.clone()]).reversed_axes().dot(&column);
                sizes.slice_mut(s![own.clone(), 0]).assign(&products);
            }
            unknowns.solve_in_place(sizes.view_mut());
            for (own, mut column) in self.of_traits.iter().zip(cleaned.columns_mut()) {
                column -= &self.loadings.slice(s![.., own.clone()]).dot(&sizes.slice(s![own.clone(), 0]));
            }
        }
        let mut estimates = linalg::multiply(cleaned.view(), self.precision.view());
        for (mut scores, covariance) in estimates.rows_mut().into_iter().zip(&self.covariances) {
            covariance.dot(&scores).assign_to(&mut scores);
        }
        estimates
    }
}

fn most_panel(noises: &[&Noise]) -> f64 {
    noises.iter().map(|noise| noise.levels.panel).fold(0.0, f64::max)
}

/// Each variant's least D among the traits, if that is most of their D over the locus. Otherwise two traits that lack
/// as many people need not lack the same ones, and to assume so would make false signals of their differences.
fn common_extra(extras: &Array2<f64>) -> Vec<f64> {
    let least = extras.map_axis(Axis(1), |extras| extras.fold(SET_ASIDE, |a, &b| a.min(b))).to_vec();
    let (mut of_all, mut whole) = (0.0, 0.0);
    for ((j, _), &extra) in extras.indexed_iter().filter(|&(_, &extra)| extra < SET_ASIDE) {
        (of_all, whole) = (of_all + least[j] / (1.0 + least[j]), whole + extra / (1.0 + extra));
    }
    least.into_iter().map(|least| if 2.0 * of_all >= whole || least >= SET_ASIDE { least } else { 0.0 }).collect()
}

/// The variants near any trait's leads, their witnesses and the backgrounds' anchors, with at most so many `unknowns`.
fn members(
    correlation: &dyn Correlation,
    noises: &[&Noise],
    extras: &Array2<f64>,
    common: &[f64],
    unknowns: usize,
    progress: &Progress,
) -> Result<Vec<usize>, Halt> {
    let mut leads: Vec<(usize, f64)> = noises.iter().flat_map(|noise| noise.leads.iter().copied()).collect();
    leads.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.abs().total_cmp(&a.1.abs())));
    leads.dedup_by_key(|lead| lead.0);
    let columns = parallel::try_map(&leads, |lead| correlation.column(lead.0, progress))?;
    let leads: Vec<Lead> = leads.iter().zip(&columns).map(|(&(_, y), ld)| Lead { y, ld }).collect();
    let most = extras.map_axis(Axis(1), |extras| extras.fold(0.0, |a: f64, &b| a.max(b))).to_vec();
    let within = |variants: &mut Vec<usize>, unknowns: usize| {
        let own = variants.iter().map(|&j| extras.row(j).iter().filter(|&&d| d > common[j] + SAME_PEOPLE).count());
        let fitting = own.scan(unknowns, |left, own| left.checked_sub(own).map(|rest| *left = rest));
        variants.truncate(fitting.count());
    };
    let mut members = near_leads(&leads, &most);
    if members.is_empty() {
        return Ok(members);
    }
    within(&mut members, unknowns - unknowns / 4);
    members.extend(witnesses(correlation, &leads, &members, [common, &most], most_panel(noises), progress)?);
    for filter in noises.iter().filter_map(|noise| noise.filter.as_ref()) {
        members.extend(Vec::from_iter(filter.anchors.iter().copied().filter(|j| !members.contains(j))));
    }
    within(&mut members, unknowns);
    Ok(members)
}

/// U, and each trait's columns of it.
fn unknowns(
    noises: &[&Noise],
    members: &[usize],
    extras: &Array2<f64>,
    common: &[f64],
) -> (Array2<f64>, Vec<Range<usize>>) {
    let (mut columns, mut of_traits) = (Array2::zeros((members.len(), 0).f()), Vec::new());
    for (noise, extras) in noises.iter().zip(extras.columns()) {
        let start = columns.ncols();
        for (place, &j) in members.iter().enumerate().filter(|&(_, &j)| extras[j] > common[j] + SAME_PEOPLE) {
            let mut column = Array1::zeros(members.len());
            column[place] = (extras[j] - common[j]).sqrt();
            columns.push_column(column.view()).expect("a value for each member");
        }
        if let Some(factor) = noise.filter.as_ref().and_then(|filter| filter.factor()).filter(|_| !members.is_empty()) {
            columns.append(Axis(1), factor.select(Axis(0), members).view()).expect("a row for each member");
        }
        of_traits.push(start..columns.ncols());
    }
    (columns, of_traits)
}
