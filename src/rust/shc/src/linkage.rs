//! Agglomerative clustering that breaks ties as `stats::hclust` does, which the linkage crates
//! do not. Genotypes and rounded measurements have many ties.

use numeric::{Progress, vectorized};

use crate::distance::Pairs;
use crate::error::Error;
use crate::lanes::{LANES, Lanes, Real, greater, lesser};
use crate::options::Linkage;
use crate::tree::Tree;

/// Two clusters about to merge.
#[derive(Clone, Copy)]
pub struct Merge<T> {
    pub sizes: [T; 2],
    pub height: T,
}

impl Linkage {
    /// The Lance-Williams update: the dissimilarity of the merged cluster to another of `size`
    /// rows, which was `a` and `b` from its two parts.
    #[inline(always)]
    pub(crate) fn update<T: Real>(self, merge: Merge<T>, size: T, a: T, b: T) -> T {
        let Merge { sizes: [na, nb], height } = merge;
        match self {
            Self::Single => lesser(a, b),
            Self::Complete => greater(a, b),
            Self::McQuitty => (a + b) * T::of(0.5),
            Self::Average => (na * a + nb * b) / (na + nb),
            Self::WardD | Self::WardD2 => ((na + size) * a + (nb + size) * b - size * height) / (na + nb + size),
            Self::Centroid => (na * a + nb * b - na * nb * height / (na + nb)) / (na + nb),
            Self::Median => (a + b) * T::of(0.5) - height * T::of(0.25),
        }
    }
}

/// Each cluster occupies the slot of its first row and remembers its nearest later slot.
pub fn agglomerate(pairs: Pairs, linkage: Linkage, progress: &Progress) -> Result<Tree, Error> {
    let squared = linkage == Linkage::WardD2;
    let mut pairs = if squared { pairs.map(|d| d * d) } else { pairs };
    let n = pairs.rows;
    let mut live: Vec<usize> = (0..n).collect();
    let mut sizes = vec![1.0; n];
    let mut labels: Vec<i32> = (1..=n as i32).map(|row| -row).collect();
    let (mut merges, mut heights) = (Vec::with_capacity(n - 1), Vec::with_capacity(n - 1));
    vectorized! {
        let (mut nearest, mut gaps) = (vec![0; n], vec![0.0; n]);
        for slot in 0..n {
            (nearest[slot], gaps[slot]) = nearest_later(&pairs, slot);
        }
        for step in 1..n {
            progress.check()?;
            let (a, height) = first_least(&gaps);
            let b = nearest[a];
            merges.push(ordered(labels[a], labels[b]));
            heights.push(if squared { height.sqrt() } else { height });
            let merge = Merge { sizes: [sizes[a], sizes[b]], height };
            labels[a] = step as i32;
            sizes[a] += sizes[b];
            gaps[b] = f64::INFINITY;
            live.retain(|&slot| slot != b);

            let between = pairs.position(a, b);
            pairs.values[between] = f64::INFINITY;
            for &slot in live.iter().filter(|&&slot| slot != a) {
                let (to_a, to_b) = (pairs.position(slot, a), pairs.position(slot, b));
                let value = linkage.update(merge, sizes[slot], pairs.values[to_a], pairs.values[to_b]);
                pairs.values[to_a] = value;
                pairs.values[to_b] = f64::INFINITY;
                if slot < a && value < gaps[slot] {
                    (nearest[slot], gaps[slot]) = (a, value);
                }
            }
            for &slot in &live {
                if nearest[slot] == a || nearest[slot] == b {
                    (nearest[slot], gaps[slot]) = nearest_later(&pairs, slot);
                }
            }
        }
        Ok::<_, Error>(())
    }?;
    Tree::new(merges, heights)
}

/// Leaves in row order, a leaf before a cluster, an earlier cluster before a later.
fn ordered(a: i32, b: i32) -> [i32; 2] {
    if a < 0 && b < 0 { [a, b] } else { [a.min(b), a.max(b)] }
}

#[inline(always)]
fn nearest_later(pairs: &Pairs, slot: usize) -> (usize, f64) {
    let (offset, gap) = first_least(pairs.later(slot));
    (slot + 1 + offset, gap)
}

#[inline(always)]
fn first_least(values: &[f64]) -> (usize, f64) {
    let (chunks, tail) = values.as_chunks::<LANES>();
    let mut lows = Lanes::splat(f64::INFINITY);
    for &chunk in chunks {
        lows = lows.zip(Lanes(chunk), lesser);
    }
    let least = lows.0.iter().chain(tail).copied().fold(f64::INFINITY, lesser);
    let passed = chunks.iter().take_while(|chunk| chunk.iter().fold(true, |none, &x| none & (x != least)));
    let start = passed.count() * LANES;
    (start + values[start..].iter().position(|&x| x == least).unwrap_or(0), least)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distance::dissimilarities;
    use crate::options::Metric;
    use crate::testing::{close, gaussian, sum_of_squares};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(20))]

        #[test]
        fn heights_follow_each_linkage_s_definition(n in 2..60_usize, p in 1..6_usize, tied: bool, seed: u64) {
            let x = gaussian(n, p, seed).mapv(|value| if tied { value.round() } else { value });
            let progress = Progress::default();
            let pairs = dissimilarities(x.view(), Metric::Euclidean, &progress).unwrap();
            for linkage in [Linkage::Single, Linkage::Complete, Linkage::Average, Linkage::WardD2] {
                let tree = agglomerate(pairs.clone(), linkage, &progress).unwrap();
                prop_assert!(tree.nodes().is_sorted_by(|later, earlier| later.height >= earlier.height - 1e-12));
                for (k, node) in tree.nodes().iter().enumerate() {
                    let [left, right] = tree.sides(k);
                    let positions = left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b)));
                    let across = positions.map(|(a, b)| pairs.values[pairs.position(a, b)]);
                    let squares = |rows: &[usize]| sum_of_squares(x.view(), rows);
                    let expected = match linkage {
                        Linkage::Single => across.fold(f64::INFINITY, f64::min),
                        Linkage::Complete => across.fold(0.0, f64::max),
                        Linkage::Average => across.sum::<f64>() / (left.len() * right.len()) as f64,
                        _ => (2.0 * (squares(&[left, right].concat()) - squares(left) - squares(right))).sqrt(),
                    };
                    prop_assert!(close(node.height, expected, 1e-8), "{linkage:?}");
                }
            }
        }
    }
}
