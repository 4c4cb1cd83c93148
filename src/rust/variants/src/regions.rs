//! Placing variants in regions of the genome.

/// Both ends are included.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub chromosome: i32,
    pub start: i32,
    pub end: i32,
}

/// For each chromosome and position, the last-starting region that contains it.
pub fn assign(regions: &[Region], sites: impl Iterator<Item = (i32, i32)>) -> Vec<Option<usize>> {
    let mut sorted: Vec<(Region, usize)> = regions.iter().copied().zip(0..).collect();
    sorted.sort_by_key(|(region, _)| (region.chromosome, region.start));
    // The nearest earlier region that reaches further: the next to try for a site past this one's end.
    let mut fallbacks: Vec<Option<usize>> = Vec::with_capacity(sorted.len());
    let reaching = |fallbacks: &[Option<usize>], last: Option<usize>, chromosome: i32, position: i64| {
        std::iter::successors(last, |&i| fallbacks[i])
            .take_while(|&i| sorted[i].0.chromosome == chromosome)
            .find(|&i| i64::from(sorted[i].0.end) >= position)
    };
    for (i, (region, _)) in sorted.iter().enumerate() {
        fallbacks.push(reaching(&fallbacks, i.checked_sub(1), region.chromosome, i64::from(region.end) + 1));
    }
    let place = |(chromosome, position): (i32, i32)| {
        let started = sorted.partition_point(|(region, _)| (region.chromosome, region.start) <= (chromosome, position));
        reaching(&fallbacks, started.checked_sub(1), chromosome, position.into()).map(|i| sorted[i].1)
    };
    sites.map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(200))]

        #[test]
        fn agrees_with_trying_every_region(spans in prop::collection::vec((0..2, 1..30, 0..15), 0..12)) {
            let regions: Vec<_> =
                spans.iter().map(|&(chromosome, start, width)| Region { chromosome, start, end: start + width }).collect();
            let sites = (0..3).flat_map(|chromosome| (0..50).map(move |position| (chromosome, position)));
            for ((chromosome, position), found) in sites.clone().zip(assign(&regions, sites)) {
                let holds = |r: &Region| r.chromosome == chromosome && (r.start..=r.end).contains(&position);
                prop_assert_eq!(found, (0..regions.len()).filter(|&i| holds(&regions[i])).max_by_key(|&i| regions[i].start));
            }
        }
    }
}
