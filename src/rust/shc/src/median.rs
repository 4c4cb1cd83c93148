//! Exact medians of a matrix's entries in one pass, without copying them.

use numeric::{Progress, vectorized};

use crate::error::Error;

/// Up to this many entries, selecting among all of them is quicker than sampling first.
const FEW: usize = 2048;
const RUN: usize = 64;
const ENTRIES_PER_CHECK: usize = 1 << 20;

/// The median of `f(entry, centre)`, where `centres` repeats along `entries`.
pub fn median(
    entries: &[f64],
    centres: &[f64],
    f: impl Fn(f64, f64) -> f64 + Copy,
    progress: &Progress,
) -> Result<f64, Error> {
    let count = entries.len();
    let ranks = [(count - 1) / 2, count / 2];
    if count <= FEW {
        let pairs = entries.iter().zip(centres.iter().cycle());
        let mut values: Vec<f64> = pairs.map(|(&entry, &centre)| f(entry, centre)).collect();
        let [low, high] = select(&mut values, ranks);
        return Ok((low + high) / 2.0);
    }
    let mut bounds = bracket(count, |i| f(entries[i], centres[i % centres.len()]));
    // Whole rows of centres, repeated until they are long enough to vectorise.
    let centres = centres.repeat((16 * RUN).div_ceil(centres.len()));
    loop {
        let mut tally = Tally { bounds, ..Tally::default() };
        for part in entries.chunks(centres.len() * ENTRIES_PER_CHECK.div_ceil(centres.len())) {
            progress.check()?;
            vectorized! {
                for row in part.chunks(centres.len()) {
                    for (entries, centres) in row.chunks(RUN).zip(centres.chunks(RUN)) {
                        tally.add(entries, centres, f);
                    }
                }
            }
        }
        match tally.find(ranks) {
            Some([low, high]) => return Ok((low + high) / 2.0),
            None => bounds = [f64::NEG_INFINITY, f64::INFINITY],
        }
    }
}

/// Two sample quantiles, three standard errors either side of the median.
fn bracket(count: usize, value: impl Fn(usize) -> f64) -> [f64; 2] {
    let size = (count as f64).powf(2.0 / 3.0) as usize;
    // Steps of the golden ratio spread evenly over rows and columns of any shape.
    let position = |i: usize| (u128::from((i as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)) * count as u128) >> 64;
    let mut sample: Vec<f64> = (0..size).map(|i| value(position(i) as usize)).collect();
    let margin = (1.5 * (size as f64).sqrt()) as usize;
    select(&mut sample, [size / 2 - margin, size / 2 + margin])
}

/// The values at two ranks, given in order.
fn select(values: &mut [f64], [low, high]: [usize; 2]) -> [f64; 2] {
    let (before, &mut upper, _) = values.select_nth_unstable_by(high, f64::total_cmp);
    [if low < high { *before.select_nth_unstable_by(low, f64::total_cmp).1 } else { upper }, upper]
}

/// Keeps the values strictly between two bounds, and only counts the rest, however many tie.
#[derive(Default)]
struct Tally {
    bounds: [f64; 2],
    below_low: usize,
    up_to_low: usize,
    up_to_high: usize,
    inside: Vec<f64>,
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, entries: &[f64], centres: &[f64], f: impl Fn(f64, f64) -> f64) {
        let [low, high] = self.bounds;
        let (mut below_low, mut up_to_low, mut up_to_high, mut inside) = (0, 0, 0, 0_u64);
        for (i, (&entry, &centre)) in entries.iter().zip(centres).enumerate() {
            let value = f(entry, centre);
            below_low += usize::from(value < low);
            up_to_low += usize::from(value <= low);
            up_to_high += usize::from(value <= high);
            inside |= u64::from((value > low) & (value < high)) << i;
        }
        self.below_low += below_low;
        self.up_to_low += up_to_low;
        self.up_to_high += up_to_high;
        while inside != 0 {
            let i = inside.trailing_zeros() as usize;
            self.inside.push(f(entries[i], centres[i]));
            inside &= inside - 1;
        }
    }

    /// The values at two ranks, unless the bounds missed one.
    fn find(mut self, ranks: [usize; 2]) -> Option<[f64; 2]> {
        if ranks[0] < self.below_low || ranks[1] >= self.up_to_high {
            return None;
        }
        Some(ranks.map(|rank| match rank.checked_sub(self.up_to_low) {
            None => self.bounds[0],
            Some(rank) if rank < self.inside.len() => select(&mut self.inside, [rank; 2])[0],
            Some(_) => self.bounds[1],
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::gaussian;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(60))]

        #[test]
        fn equals_the_middle_of_the_sorted_values(n in 1..400_usize, p in 1..90_usize, tied: bool, seed: u64) {
            let round = |value: f64| if tied { value.round() } else { value };
            let entries: Vec<f64> = gaussian(n, p, seed).into_iter().map(round).collect();
            let centres: Vec<f64> = gaussian(1, p, !seed).into_iter().map(round).collect();
            let mut sorted: Vec<f64> = (0..n * p).map(|i| (entries[i] - centres[i % p]).abs()).collect();
            sorted.sort_by(f64::total_cmp);
            let found = median(&entries, &centres, |x, centre| (x - centre).abs(), &Progress::default());
            prop_assert_eq!(found, Ok((sorted[(n * p - 1) / 2] + sorted[n * p / 2]) / 2.0));
        }
    }

    #[test]
    fn survives_a_misleading_sample() {
        let entries = std::cell::RefCell::new(vec![1.0; 5000]);
        bracket(5000, |i| std::mem::replace(&mut entries.borrow_mut()[i], 9.0));
        assert_eq!(median(&entries.borrow(), &[0.0], |x, _| x, &Progress::default()), Ok(1.0));
    }
}
