//! Numbering the variants that some studies have, in the reference's order.

/// Counting is many times quicker than sorting, while there are at most this many possible keys for each one given.
const SPAN_PER_KEY: usize = 8;

pub struct Ranks {
    /// In order.
    pub distinct: Vec<i64>,
    /// The rank of each number from the least key on, or nothing if those are too many.
    counted: Vec<i32>,
}

impl Ranks {
    pub fn new(keys: impl Iterator<Item = i64> + Clone) -> Self {
        let widen = |(count, least, most), key| (count + 1, i64::min(least, key), i64::max(most, key));
        let (count, least, most) = keys.clone().fold((0, i64::MAX, i64::MIN), widen);
        if most.abs_diff(least) >= (SPAN_PER_KEY * count) as u64 {
            let mut distinct = Vec::from_iter(keys);
            distinct.sort_unstable();
            distinct.dedup();
            return Self { distinct, counted: Vec::new() };
        }
        let (mut counted, mut distinct) = (vec![0; (most - least) as usize + 1], Vec::new());
        keys.for_each(|key| counted[(key - least) as usize] = 1);
        for (key, rank) in (least..).zip(&mut counted).filter(|(_, rank)| **rank > 0) {
            distinct.push(key);
            *rank = distinct.len() as i32;
        }
        Self { distinct, counted }
    }

    /// Of one of the keys, from 1.
    #[inline]
    pub fn of(&self, key: i64) -> i32 {
        let counted = self.counted.get((key - self.distinct[0]) as usize);
        counted.copied().unwrap_or_else(|| self.distinct.partition_point(|&other| other <= key) as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_ranked_alike_whether_they_are_close_together_or_far_apart() {
        let ranked = |keys: &[i64]| {
            let ranks = Ranks::new(keys.iter().copied());
            (Vec::from_iter(keys.iter().map(|&key| ranks.of(key))), ranks.distinct)
        };
        assert_eq!(ranked(&[7, 5, 7, 9]), (vec![2, 1, 2, 3], vec![5, 7, 9]));
        assert_eq!(ranked(&[1 << 40, 0, 1 << 40]), (vec![2, 1, 2], vec![0, 1 << 40]));
        assert_eq!(ranked(&[]), (vec![], vec![]));
    }
}
