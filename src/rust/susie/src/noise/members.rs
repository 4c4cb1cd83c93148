//! The variants whose scores are worth computing exactly, when some z-scores are missing or are from fewer people.

use super::{NEAR, RIDGE, SIGNAL_Z, position_of_largest};
use crate::Correlation;
use numeric::{Halt, Progress, parallel};

/// The most variants near leads. Time grows with the cube of this.
const MOST_NEAR: usize = 1500;
/// From this D, a variant has at most half of the people, and its score may be mostly imputed.
const MOSTLY_IMPUTED: f64 = 1.0;
/// The most witnesses of one such variant, and of all.
const WITNESSES: (usize, usize) = (2, 300);

/// The z-score of a variant that may have an effect, and its column of the LD.
pub(super) struct Lead<'a> {
    pub y: f64,
    pub ld: &'a [f64],
}

/// The variants that could share a credible set with a lead, for those leads near which some D is not 0. The closest
/// come first.
pub(super) fn near_leads(leads: &[Lead], extra: &[f64]) -> Vec<usize> {
    let mut closeness = vec![0.0f64; extra.len()];
    for Lead { ld, .. } in leads {
        if ld.iter().zip(extra).any(|(r, &extra)| r * r > NEAR && extra > 0.0) {
            closeness.iter_mut().zip(*ld).for_each(|(closest, r)| *closest = closest.max(r * r));
        }
    }
    let mut near: Vec<usize> = (0..closeness.len()).filter(|&j| closeness[j] > NEAR).collect();
    near.sort_by(|&a, &b| closeness[b].total_cmp(&closeness[a]));
    near.truncate(MOST_NEAR);
    near
}

/// The variants, other than the `near` ones, that best tell an effect at a mostly imputed one from that of its lead.
/// Imputed from the lead alone, it would tie with it, and its effect would leave false signals at those variants.
/// Each variant has its `least` and `most` D among the traits.
pub(super) fn witnesses(
    correlation: &dyn Correlation,
    leads: &[Lead],
    near: &[usize],
    [least, most]: [&[f64]; 2],
    panel: f64,
    progress: &Progress,
) -> Result<Vec<usize>, Halt> {
    // A smaller square may be the panel's.
    let telling = 1.0 + SIGNAL_Z * SIGNAL_Z * panel;
    let each = parallel::try_map(near.iter().filter(|&&j| most[j] >= MOSTLY_IMPUTED), |&j| {
        let signal = |lead: &Lead| if lead.ld[j].powi(2) > NEAR { (lead.y * lead.ld[j]).abs() } else { -1.0 };
        let lead = leads.iter().max_by(|a, b| signal(a).total_cmp(&signal(b))).expect("it is near a lead");
        let (effect, mut squares) = (lead.y / lead.ld[j], correlation.column(j, progress)?);
        for ((value, r), extra) in squares.iter_mut().zip(lead.ld).zip(least) {
            *value = (effect * (*value - r * lead.ld[j])).powi(2) / ((1.0 - r * r).max(RIDGE) + extra);
        }
        let best = std::iter::from_fn(|| position_of_largest(&squares, telling).inspect(|&k| squares[k] = 0.0));
        Ok(Vec::from_iter(best.take(WITNESSES.0)))
    })?;
    let mut is_member = vec![false; least.len()];
    near.iter().for_each(|&j| is_member[j] = true);
    Ok(each.into_iter().flatten().filter(|&k| !std::mem::replace(&mut is_member[k], true)).take(WITNESSES.1).collect())
}
