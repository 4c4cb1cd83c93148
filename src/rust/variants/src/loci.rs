//! Disjoint loci around the significant variants of a genome.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    /// Chromosomes come out in the order of these numbers.
    pub chromosome: i32,
    pub position: i64,
    pub strength: f64,
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Locus {
    pub chromosome: i32,
    pub start: i64,
    pub end: i64,
    /// The strongest of its hits, and their number.
    pub lead: usize,
    pub hits: usize,
}

/// Each lead's window reaches `flank` to either side. Windows that overlap are joined while the
/// locus spans at most `widest`, and are otherwise parted halfway between their leads.
pub fn find(hits: &[Hit], flank: i64, widest: i64) -> Vec<Locus> {
    let mut by_strength: Vec<usize> = (0..hits.len()).collect();
    by_strength
        .sort_by(|&a, &b| hits[b].strength.total_cmp(&hits[a].strength).then(hits[a].position.cmp(&hits[b].position)));
    let mut leads = BTreeSet::new();
    for &Hit { chromosome, position, .. } in by_strength.iter().map(|&hit| &hits[hit]) {
        if leads.range((chromosome, position - flank)..=(chromosome, position + flank)).next().is_none() {
            leads.insert((chromosome, position));
        }
    }

    let (mut loci, mut last_lead) = (Vec::<Locus>::new(), 0);
    for (chromosome, lead) in leads {
        let (start, end) = ((lead - flank).max(1), (lead + flank).min(i32::MAX.into()));
        let mut window = Some(Locus { chromosome, start, end: end.max(start), lead: 0, hits: 0 });
        if let Some(last) = loci.last_mut().filter(|last| last.chromosome == chromosome && last.end >= start) {
            let joins = end - last.start <= widest;
            last.end = if joins { end } else { (last_lead + lead) / 2 };
            window = window.filter(|_| !joins).map(|window| Locus { start: last.end + 1, ..window });
        }
        loci.extend(window);
        last_lead = lead;
    }

    // From the weakest, so that the strongest is the last to claim the lead.
    for &hit in by_strength.iter().rev() {
        let site = (hits[hit].chromosome, hits[hit].position.max(1));
        let place = loci.partition_point(|locus| (locus.chromosome, locus.start) <= site) - 1;
        (loci[place].lead, loci[place].hits) = (hit, loci[place].hits + 1);
    }
    loci
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(300))]

        #[test]
        fn loci_are_disjoint_and_bounded_and_hold_every_hit(
            sites in prop::collection::vec((0..2, 1..300i64, 0..5i32), 0..40), flank in 0..20i64, slack in 0..60i64
        ) {
            let hits: Vec<_> = sites.iter().map(|&(chromosome, position, rank)| Hit { chromosome, position, strength: rank.into() }).collect();
            let loci = find(&hits, flank, 2 * flank + slack);
            prop_assert!(loci.windows(2).all(|pair| (pair[0].chromosome, pair[0].end) < (pair[1].chromosome, pair[1].start)));
            prop_assert_eq!(loci.iter().map(|locus| locus.hits).sum::<usize>(), hits.len());
            for locus in loci {
                let inside = || hits.iter().filter(|hit| hit.chromosome == locus.chromosome && (locus.start..=locus.end).contains(&hit.position));
                prop_assert!(locus.end - locus.start <= 2 * flank + slack && locus.hits > 0 && inside().count() == locus.hits);
                prop_assert!(inside().all(|hit| hit.strength <= hits[locus.lead].strength));
            }
        }
    }
}
