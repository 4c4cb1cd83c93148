//! Seeded random streams: one for each task, so that no result depends on the thread count.

use rand::{Rng, SeedableRng};

pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream of the task that `path` names (such as `[node, draw]`) under the call's `key`.
pub fn stream(key: u64, path: &[u64]) -> Stream {
    let mix = |seed| rand_xoshiro::SplitMix64::seed_from_u64(seed).next_u64();
    Stream::seed_from_u64(path.iter().fold(mix(key), |hash, &step| mix(hash ^ step)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn streams_repeat_and_differ_by_key_and_path() {
        let first = |key, path: [u64; 2]| stream(key, &path).next_u64();
        assert_eq!(first(1, [2, 3]), first(1, [2, 3]));
        let all: HashSet<u64> = (0..1000).map(|i| first(i % 10, [i / 10 % 10, i / 100])).collect();
        assert_eq!(all.len(), 1000);
    }
}
