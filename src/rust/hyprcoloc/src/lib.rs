//! HyPrColoc: clusters of traits that share a causal variant (Foley, Staley and others 2021,
//! Nature Communications 12, 764).
//!
//! Each trait has at most one causal SNP. For a set S of traits, three sums of Bayes factors over
//! SNPs decide everything:
//!
//! - A(T): the traits of T ⊆ S share one SNP and the rest of S have none. A is A(S), and B_t is A(S - t).
//! - C_t: S - t share one SNP and trait t has another.
//!
//! The regional probability weighs A against the A(T), and the alignment probability against the
//! C_t. A greedy search removes traits from S until both pass their thresholds.
//!
//! `independent` and `correlated` compute the sums, `posterior` turns them into probabilities and
//! `search` clusters the traits that `screen` admits. `units` suits the prior to a trait's scale.
//! Every sum is held as its logarithm.
//!
//! `signals` clusters fine-mapped signals, and `pairs` is the classic test of two traits.

mod correlated;
mod error;
mod evidence;
mod independent;
mod marginals;
mod model;
mod options;
pub mod pairs;
mod posterior;
mod screen;
mod search;
mod signals;
mod statistics;
#[cfg(test)]
mod tests;
mod units;

pub use error::Error;
pub use options::{Options, Prior, Selection};
pub use posterior::{Candidate, ranked};
pub use search::{Cluster, Row};
pub use signals::{Signals, fit_signals};
pub use statistics::{Correlation, Statistics};
pub use units::rescaled_prior_sd;

use ndarray::Array2;
use numeric::{Progress, memory};
use posterior::Posterior;

pub struct Clustering {
    /// One for each cluster, and for each searched trait but the last that joins none.
    pub rows: Vec<Row>,
    /// The traits that the guard kept out of the search.
    pub set_aside: Vec<usize>,
}

pub fn fit<'a>(statistics: &Statistics<'a>, options: &Options, progress: &'a Progress) -> Result<Clustering, Error> {
    let (evidence, pool) = statistics.screened_evidence(options.prior, progress)?;
    let set_aside = (0..statistics.traits.len()).filter(|t| pool.binary_search(t).is_err()).collect();
    progress.start(pool.len());
    Ok(Clustering { rows: search::cluster(&mut Posterior::new(evidence), pool, options, None, progress)?, set_aside })
}

/// Tests whether all the traits share one SNP, without clustering.
pub fn test_all<'a>(statistics: &Statistics<'a>, options: &Options, progress: &'a Progress) -> Result<Cluster, Error> {
    search::test_all(&mut Posterior::new(statistics.evidence(progress)?), options)
}

/// The log regional probability of all the traits under each of `settings`.
pub fn log_regional<'a>(
    statistics: &Statistics<'a>,
    settings: &[Options],
    progress: &'a Progress,
) -> Result<Vec<f64>, Error> {
    let mut posterior = Posterior::new(statistics.evidence(progress)?);
    posterior.select_all();
    settings.iter().map(|options| Ok(posterior.regional(options)?.log_probability)).collect()
}

/// The share of `settings` under which each two traits fall in one cluster. They must have the same prior of
/// a single trait.
pub fn similarity<'a>(
    statistics: &Statistics<'a>,
    settings: &[Options],
    clustering: bool,
    progress: &'a Progress,
) -> Result<Array2<f64>, Error> {
    let traits = statistics.traits.len();
    let (evidence, pool) = statistics.screened_evidence(settings[0].prior, progress)?;
    memory::require(8.0 * (traits as f64).powi(2), "the similarity matrix")?;
    let mut together = Array2::zeros((traits, traits));
    let mut posterior = Posterior::remembering(evidence);
    progress.start(settings.len() * pool.len());
    for options in settings {
        let clusters: Vec<Cluster> = if clustering {
            let rows = search::cluster(&mut posterior, pool.clone(), options, None, progress)?;
            rows.into_iter().filter_map(Row::cluster).collect()
        } else {
            Some(search::test_all(&mut posterior, options)?).into_iter().filter(|all| all.passes(options)).collect()
        };
        for Cluster { traits, .. } in &clusters {
            for &first in traits {
                traits.iter().for_each(|&second| together[(first, second)] += 1.0);
            }
        }
    }
    together /= settings.len() as f64;
    together.diag_mut().fill(1.0);
    Ok(together)
}
