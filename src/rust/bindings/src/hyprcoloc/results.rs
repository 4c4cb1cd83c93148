//! The table of a colocalisation. R would take longer over its columns than a small region takes to analyse.

use crate::files::strings::{Texts, TextsBuilder};
use crate::lists::{Elements, new_list};
use crate::run::Reply;
use extendr_api::prelude::*;
use hyprcoloc::{Candidate, Cluster, Row};

unsafe extern "C" {
    /// R's `round()`.
    safe fn Rf_fround(x: f64, digits: f64) -> f64;
}

/// The decimals of the established package's probabilities.
const DIGITS: f64 = 4.0;

/// One row of the table.
#[derive(Default)]
pub struct Line<'a> {
    /// Empty for "None".
    traits: &'a [usize],
    /// Whether the traits count as a cluster.
    accepted: bool,
    posterior: Option<f64>,
    regional: Option<f64>,
    candidate: Option<&'a Candidate>,
    dropped: Option<usize>,
}

impl<'a> Line<'a> {
    pub fn tested(cluster: &'a Cluster, accepted: bool) -> Self {
        let (regional, candidate) = (Some(cluster.regional), cluster.candidate.as_ref());
        let posterior = cluster.alignment.map(|alignment| cluster.regional * alignment);
        Self { traits: &cluster.traits, accepted, posterior, regional, candidate, dropped: None }
    }

    pub fn searched(row: &'a Row) -> Self {
        match *row {
            Row::Cluster(ref cluster) => {
                let line = Self::tested(cluster, true);
                // "reg.only" does not test alignment.
                Self { posterior: line.posterior.or(Some(0.0)), ..line }
            }
            Row::Dropped { remaining, regional } => Self { regional: Some(regional), ..Self::set_aside(remaining) },
        }
    }

    pub fn set_aside(dropped: usize) -> Self {
        Self { dropped: Some(dropped), ..Self::default() }
    }
}

/// The `columns`, with traits by their `labels` and SNPs by number; each row's `candidate`; each trait's row if that is a
/// cluster (`membership`); the `scores` of each row up to the last that has any; and how many traits were `set_aside`.
pub fn results(lines: &[Line], labels: &Robj) -> Reply<Robj> {
    let mut membership = vec![i32::MIN; labels.len()];
    for (line, row) in lines.iter().zip(1..).filter(|(line, _)| line.accepted) {
        line.traits.iter().for_each(|&t| membership[t] = row);
    }
    let scores = Vec::from_iter(lines.iter().map(|line| line.candidate?.scores.as_deref()));
    let scores = &scores[..scores.iter().rposition(Option::is_some).map_or(0, |last| last + 1)];
    let candidates = lines.iter().map(|line| line.candidate.map_or(i32::MIN, |candidate| candidate.snp as i32 + 1));
    let set_aside = lines.iter().filter(|line| line.regional.is_none()).count() as i32;
    new_list(5, |out| {
        out.name("columns").list(7, |out| columns(out, lines, Texts::new(labels)?))?;
        out.name("candidate").vector(candidates)?;
        out.name("membership").vector(membership.into_iter())?;
        out.name("set_aside").vector([set_aside].into_iter())?;
        out.name("scores").list(scores.len(), |out| {
            scores.iter().try_for_each(|scores| match scores {
                Some(scores) => out.vector(scores.iter().copied()),
                None => {
                    out.skip();
                    Ok(())
                }
            })
        })
    })
}

fn columns(out: &mut Elements, lines: &[Line], labels: Texts) -> Reply<()> {
    out.name("iteration").vector((0..lines.len()).map(|row| (row + 1) as f64))?;
    texts(out.name("traits"), lines.iter().map(|line| Some(line.traits)), |x, traits| match traits {
        [] => drop(x.push(Some(b"None"))),
        _ => x.push_joined(labels, traits),
    })?;
    rounded(out.name("posterior_prob"), lines.iter().map(|line| line.posterior))?;
    rounded(out.name("regional_prob"), lines.iter().map(|line| line.regional))?;
    texts(out.name("candidate_snp"), lines.iter().map(|line| line.candidate), |x, candidate| {
        x.push(Some((candidate.snp + 1).to_string().as_bytes()));
    })?;
    rounded(out.name("posterior_explained_by_snp"), lines.iter().map(|line| Some(line.candidate?.score)))?;
    texts(out.name("dropped_trait"), lines.iter().map(|line| line.dropped), |x, t| x.push_joined(labels, &[t]))
}

/// A column of nothing but missing values is logical, here and in [`texts`], so that it prints as NA and not as <NA>.
fn rounded(out: &mut Elements, values: impl ExactSizeIterator<Item = Option<f64>> + Clone) -> Reply<()> {
    if values.clone().all(|value| value.is_none()) {
        return out.missing(values.len());
    }
    out.vector(values.map(|value| value.map_or_else(f64::na, |value| Rf_fround(value, DIGITS))))
}

fn texts<T>(
    out: &mut Elements,
    values: impl ExactSizeIterator<Item = Option<T>> + Clone,
    push: impl Fn(&mut TextsBuilder, T),
) -> Reply<()> {
    if values.clone().all(|value| value.is_none()) {
        return out.missing(values.len());
    }
    let mut x = TextsBuilder::within(out, values.len())?;
    for value in values {
        match value {
            Some(value) => push(&mut x, value),
            None => drop(x.push(None)),
        }
    }
    Ok(())
}
