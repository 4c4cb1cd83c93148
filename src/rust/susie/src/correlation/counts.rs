//! A copy of hard calls in a byte each. Products are bound by memory, so they read it several times as fast.

use super::Storage;
use numeric::parallel::try_map_with;
use numeric::{Halt, Progress, memory, vectorized};
use std::ops::Range;

/// Sums that are kept apart, so that the compiler may vectorise them.
const LANES: usize = 32;
/// Variants in one thread's task.
const BLOCK: usize = 64;

pub(super) struct Counts {
    people: usize,
    values: Vec<u8>,
}

impl Counts {
    /// `None` unless every value is a whole number that fits, and there is room.
    pub fn new(storage: &Storage, progress: &Progress) -> Result<Option<Self>, Halt> {
        let (people, variants) = storage.dim();
        let is_whole = |x: &[f64]| x.iter().all(|&x| f64::from(x as u8) == x);
        if matches!(storage, Storage::Sparse { .. }) || !is_whole(storage.column(0, 0..people, &mut Vec::new())) {
            return Ok(None);
        }
        let Ok(mut values) = memory::zeros::<u8>(people * variants, "the genotypes") else { return Ok(None) };
        let exact =
            try_map_with(values.chunks_mut(BLOCK * people).enumerate(), Vec::new, |scratch, (block, values)| {
                let mut exact = true;
                for (j, counts) in (block * BLOCK..).zip(values.chunks_mut(people)) {
                    exact &= narrow(storage.column(j, 0..people, scratch), counts);
                }
                progress.check().map(|()| exact)
            })?;
        Ok(exact.iter().all(|&exact| exact).then_some(Self { people, values }))
    }

    fn column(&self, j: usize) -> &[u8] {
        &self.values[j * self.people..][..self.people]
    }

    /// (xⱼ − centre)'v.
    pub fn dot(&self, j: usize, centre: f64, v: &[f64]) -> f64 {
        let ((x, x_rest), (v, v_rest)) = (self.column(j).as_chunks::<LANES>(), v.as_chunks::<LANES>());
        let sums = vectorized!({
            let mut sums = [0.0; LANES];
            for (x, v) in x.iter().zip(v) {
                for lane in 0..LANES {
                    sums[lane] += (f64::from(x[lane]) - centre) * v[lane];
                }
            }
            sums
        });
        sums.iter().sum::<f64>() + x_rest.iter().zip(v_rest).map(|(&x, v)| (f64::from(x) - centre) * v).sum::<f64>()
    }

    /// Σ weight (xⱼ − centreⱼ) over the given (j, weight), for `people`.
    pub fn combine(&self, terms: &[(usize, f64)], centres: &[f64], people: Range<usize>) -> Vec<f64> {
        let mut sum = vec![0.0; people.len()];
        for &(j, weight) in terms {
            let (x, centre) = (&self.column(j)[people.clone()], centres[j]);
            vectorized!(for (sum, &x) in sum.iter_mut().zip(x) {
                *sum += weight * (f64::from(x) - centre);
            });
        }
        sum
    }
}

/// Whether each of `values` was written exactly.
fn narrow(values: &[f64], counts: &mut [u8]) -> bool {
    /// Adding it leaves a small whole number in the last bits, which is quicker than a saturating cast.
    const SHIFT: f64 = (1u64 << 52) as f64;
    vectorized!({
        let mut exact = true;
        for (count, &value) in counts.iter_mut().zip(values) {
            *count = (value + SHIFT).to_bits() as u8;
            exact &= f64::from(*count) == value;
        }
        exact
    })
}
