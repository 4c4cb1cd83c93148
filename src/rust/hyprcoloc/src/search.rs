//! The greedy search for clusters.

use crate::evidence::without;
use crate::posterior::{Candidate, Posterior};
use crate::{Error, Options, Selection};
use numeric::Progress;

/// The established search takes a regional probability for a near miss if it is this close to its threshold, or is at
/// least `HIGHEST_NEAR_MISS`. Beyond the plain model, alignment may then choose the trait to remove.
const NEAR_MISS_MARGIN: f64 = 0.001;
const HIGHEST_NEAR_MISS: f64 = 0.699;

#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    pub traits: Vec<usize>,
    pub regional: f64,
    /// `None` where it was not tested.
    pub alignment: Option<f64>,
    /// `None` where a test of all the traits fell too far short to name one.
    pub candidate: Option<Candidate>,
}

impl Cluster {
    pub fn passes(&self, options: &Options) -> bool {
        self.regional > options.regional_threshold && self.alignment.is_some_and(|p| p > options.alignment_threshold)
    }
}

/// The outcome of one descent from the pool of unplaced traits.
#[derive(Debug, Clone, PartialEq)]
pub enum Row {
    Cluster(Cluster),
    /// One trait remained; `regional` is that of the last set tested.
    Dropped {
        remaining: usize,
        regional: f64,
    },
}

impl Row {
    pub fn cluster(self) -> Option<Cluster> {
        match self {
            Self::Cluster(cluster) => Some(cluster),
            Self::Dropped { .. } => None,
        }
    }
}

enum Verdict {
    Accept { alignment: Option<f64> },
    Remove(Vec<usize>),
}

/// Clusters the traits of `pool`. `groups`, in increasing order, labels the traits; a cluster takes at most one
/// of each group.
pub fn cluster(
    posterior: &mut Posterior,
    mut pool: Vec<usize>,
    options: &Options,
    groups: Option<&[usize]>,
    progress: &Progress,
) -> Result<Vec<Row>, Error> {
    let mut rows = Vec::new();
    while pool.len() > 1 {
        posterior.select(pool.clone());
        rows.push(descend(posterior, options, groups, progress)?);
        pool.retain(|t| posterior.set().binary_search(t).is_err());
        progress.advance(posterior.set().len())?;
    }
    progress.advance(pool.len())?;
    Ok(rows)
}

/// Removes traits until the set is accepted or holds one, and leaves that set selected.
fn descend(
    posterior: &mut Posterior,
    options: &Options,
    groups: Option<&[usize]>,
    progress: &Progress,
) -> Result<Row, Error> {
    let mut regional = 0.0;
    while posterior.set().len() > 1 {
        progress.check()?;
        let positions = match judge(posterior, options, &mut regional)? {
            Verdict::Remove(positions) => positions,
            Verdict::Accept { alignment } => {
                let clashing = groups.map_or(vec![], |groups| sharing_a_group(posterior.set(), groups));
                if clashing.is_empty() {
                    let candidate = Some(posterior.candidate(options.keep_scores)?);
                    return Ok(Row::Cluster(Cluster {
                        traits: posterior.set().to_vec(),
                        regional,
                        alignment,
                        candidate,
                    }));
                }
                vec![posterior.worst_aligned_among(&clashing)?]
            }
        };
        posterior.select(without(posterior.set(), &positions));
    }
    Ok(Row::Dropped { remaining: posterior.set()[0], regional })
}

/// Tests the selected set, and stores its regional probability if that had to be computed.
fn judge(posterior: &mut Posterior, options: &Options, last_regional: &mut f64) -> Result<Verdict, Error> {
    let Options { prior, selection, regional_threshold: threshold, .. } = *options;
    let near_miss = if threshold > HIGHEST_NEAR_MISS { HIGHEST_NEAR_MISS } else { threshold - NEAR_MISS_MARGIN };

    // Among many null traits most sets fail outright, and only the trait to remove matters.
    if options.regional_steps == 1 && posterior.set().len() > 2 && posterior.regional_ceiling(prior)? < near_miss {
        let position =
            if selection == Selection::Alignment { posterior.misaligned()?.1 } else { posterior.weakest()? };
        return Ok(Verdict::Remove(vec![position]));
    }

    let regional = posterior.regional(options)?;
    let probability = regional.log_probability.exp();
    *last_regional = probability;
    if probability <= threshold && selection != Selection::Alignment {
        let (positions, beats_set) = posterior.best_subset(prior, &regional)?;
        let left_to_alignment =
            selection == Selection::Regional && !is_plain(posterior, options) && !beats_set && probability >= near_miss;
        if !left_to_alignment {
            return Ok(Verdict::Remove(positions));
        }
    }
    if selection == Selection::RegionalOnly {
        return Ok(Verdict::Accept { alignment: None });
    }
    let alignment = posterior.alignment(prior)?;
    Ok(if probability > threshold && alignment > options.alignment_threshold {
        Verdict::Accept { alignment: Some(alignment) }
    } else {
        Verdict::Remove(vec![posterior.misaligned()?.1])
    })
}

/// The plain model has independent traits, and rival hypotheses that leave out one.
fn is_plain(posterior: &Posterior, options: &Options) -> bool {
    !posterior.is_correlated() && options.regional_steps == 1
}

/// The positions in `set` whose group occurs twice or more.
fn sharing_a_group(set: &[usize], groups: &[usize]) -> Vec<usize> {
    let same = |a: usize, b: usize| b < set.len() && groups[set[a]] == groups[set[b]];
    (0..set.len()).filter(|&i| same(i, i + 1) || same(i, i.wrapping_sub(1))).collect()
}

/// One test of all the traits. Beyond the plain model it stops as soon as they fall short.
pub fn test_all(posterior: &mut Posterior, options: &Options) -> Result<Cluster, Error> {
    posterior.select_all();
    let least =
        if is_plain(posterior, options) { 0.0 } else { options.regional_threshold * options.alignment_threshold };
    let regional = posterior.regional(options)?.log_probability.exp();
    let alignment = (regional >= least).then(|| posterior.alignment(options.prior)).transpose()?;
    let reported = alignment.is_some_and(|alignment| regional * alignment >= least);
    let candidate = reported.then(|| posterior.candidate(options.keep_scores)).transpose()?;
    Ok(Cluster { traits: posterior.set().to_vec(), regional, alignment, candidate })
}
