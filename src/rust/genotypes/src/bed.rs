//! PLINK 1 .bed files: two bits a call, variant after variant.

use crate::Error;
use memmap2::Mmap;
use numeric::{Halt, Progress, parallel, vectorized};
use std::fs::File;
use std::path::Path;

pub(crate) const MAGIC: [u8; 3] = [0x6c, 0x1b, 0x01];
/// The low bit of every call. Codes 0 to 3 mean two copies, missing, one copy and none.
pub(crate) const LOW_BITS: u64 = 0x5555_5555_5555_5555;
/// Four heterozygous calls, which add nothing to any count here and so serve as padding.
const PADDING: u8 = 0xaa;

/// One or more mapped files with the same samples, whose variants follow one another.
pub struct Bed {
    /// Each file with the number of variants before it.
    files: Vec<(usize, Mmap)>,
    samples: usize,
}

impl Bed {
    /// `files` pairs each path with its number of variants.
    pub fn open(files: &[(&Path, usize)], samples: usize) -> Result<Self, Error> {
        let mut bed = Self { files: Vec::new(), samples };
        let mut before = 0;
        for &(path, variants) in files {
            let file = File::open(path).map_err(Error::io("read", path))?;
            // SAFETY: any bytes are valid calls. The map lasts for one operation, during which the
            // file must not be cut.
            let map = unsafe { Mmap::map(&file) }.map_err(Error::io("read", path))?;
            if !map.starts_with(&MAGIC) {
                return Err(Error::NotBed(path.into()));
            }
            let expected = (variants as u64).saturating_mul(samples.div_ceil(4) as u64).saturating_add(3);
            if map.len() as u64 != expected {
                return Err(Error::BedSize { path: path.into(), found: map.len() as u64, expected, samples, variants });
            }
            bed.files.push((before, map));
            before += variants;
        }
        Ok(bed)
    }

    pub fn samples(&self) -> usize {
        self.samples
    }

    /// A variant's calls, with whatever the file holds in the last byte's spare bits.
    pub(crate) fn packed(&self, variant: usize) -> &[u8] {
        let (before, map) = &self.files[self.files.partition_point(|(before, _)| *before <= variant) - 1];
        let stride = self.samples.div_ceil(4);
        &map[MAGIC.len() + (variant - before) * stride..][..stride]
    }

    /// A variant's calls for `samples` (all, if `None`), padded to a multiple of 64 calls.
    pub(crate) fn padded(&self, variant: usize, samples: Option<&[usize]>, out: &mut Vec<u8>) {
        let packed = self.packed(variant);
        out.clear();
        match samples {
            None => out.extend_from_slice(packed),
            Some(chosen) => out
                .extend(chosen.chunks(4).map(|four| four.iter().rev().fold(0, |byte, &i| byte << 2 | code(packed, i)))),
        }
        let used = samples.map_or(self.samples, <[usize]>::len) % 4;
        if let Some(last) = out.last_mut().filter(|_| used > 0) {
            let spare = 0xff << (2 * used);
            *last = *last & !spare | PADDING & spare;
        }
        out.resize(out.len().next_multiple_of(16), PADDING);
    }

    /// The effect allele's frequency among the calls; NaN if there are none.
    pub fn frequency(&self, variant: usize) -> f64 {
        self.frequency_and_missing(variant).0
    }

    /// The frequency, and the share of samples without a call.
    pub fn frequency_and_missing(&self, variant: usize) -> (f64, f64) {
        let packed = self.packed(variant);
        let (words, _) = packed[..self.samples / 4].as_chunks::<8>();
        let (mut missing, mut others) = vectorized! {
            words.iter().fold((0, 0), |(missing, others), word| {
                let word = u64::from_le_bytes(*word);
                let absent = word & !(word >> 1) & LOW_BITS;
                // Without the missing calls, each set bit is one copy of the other allele.
                (missing + u64::from(absent.count_ones()), others + u64::from((word ^ absent).count_ones()))
            })
        };
        for sample in 32 * words.len()..self.samples {
            match code(packed, sample) {
                1 => missing += 1,
                call => others += u64::from(call.count_ones()),
            }
        }
        let alleles = 2 * (self.samples as u64 - missing);
        ((alleles - others) as f64 / alleles as f64, missing as f64 / self.samples as f64)
    }

    /// Counts of the effect allele into `out`, variant after variant, with `missing` for no call.
    pub fn counts(
        &self,
        samples: &[usize],
        variants: &[usize],
        missing: i32,
        out: &mut [i32],
        progress: &Progress,
    ) -> Result<(), Halt> {
        if out.is_empty() {
            return Ok(());
        }
        let counts = [2, missing, 1, 0];
        progress.start(variants.len());
        parallel::try_map(variants.chunks(64).zip(out.chunks_mut(64 * samples.len())), |(variants, out)| {
            for (&variant, column) in variants.iter().zip(out.chunks_mut(samples.len())) {
                let packed = self.packed(variant);
                for (count, &sample) in column.iter_mut().zip(samples) {
                    *count = counts[usize::from(code(packed, sample))];
                }
            }
            progress.advance(variants.len())
        })?;
        Ok(())
    }
}

#[inline(always)]
fn code(packed: &[u8], sample: usize) -> u8 {
    packed[sample / 4] >> (2 * (sample % 4)) & 3
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use proptest::prelude::*;

    fn all_counts(bed: &Bed, variants: usize) -> Vec<i32> {
        let (samples, variants): (Vec<_>, Vec<_>) = ((0..bed.samples()).collect(), (0..variants).collect());
        let mut out = vec![9; samples.len() * variants.len()];
        bed.counts(&samples, &variants, -1, &mut out, &Progress::default()).unwrap();
        out
    }

    proptest! {
        #![proptest_config(numeric::seeded_cases!(300))]

        #[test]
        fn calls_and_frequencies_are_read_back(calls in calls(1..140, 1..5)) {
            let bed = bed(&calls);
            let expected: Vec<_> = calls.iter().flatten().map(|call| call.map_or(-1, i32::from)).collect();
            prop_assert_eq!(all_counts(&bed, calls.len()), expected);
            for (j, variant) in calls.iter().enumerate() {
                let (found, expected) = (bed.frequency(j), mean(variant) / 2.0);
                prop_assert!((found - expected).abs() < 1e-15 || (found.is_nan() && expected.is_nan()));
            }
        }

        #[test]
        fn a_cut_longer_or_foreign_file_is_refused(calls in calls(1..30, 1..6), at: prop::sample::Index, bits in 1..=255u8) {
            let (bytes, n, p) = (bed_bytes(&calls), calls[0].len(), calls.len());
            let mut foreign = bytes.clone();
            foreign[at.index(MAGIC.len())] ^= bits;
            for damaged in [&bytes[..at.index(bytes.len())], &[&bytes[..], &[bits]].concat(), &foreign] {
                prop_assert!(open_bytes(damaged, n, p).is_err());
            }
            for (n, p) in [(n + 4, p), (n, p + 1), (usize::MAX, usize::MAX)] {
                prop_assert!(open_bytes(&bytes, n, p).is_err());
            }
        }

        // The format has no checksum: any bytes of the right length are some panel's calls.
        #[test]
        fn any_calls_give_correlations(body in prop::collection::vec(any::<u8>(), 60), n in 21..=24usize) {
            let bed = open_bytes(&[&MAGIC[..], &body].concat(), n, 10).unwrap();
            let counts = all_counts(&bed, 10);
            let calls: Calls = counts.chunks(n).map(|x| x.iter().map(|&count| u8::try_from(count).ok()).collect()).collect();
            prop_assert!(counts.iter().all(|count| (-1..=2).contains(count)));
            prop_assert!(banded(&calls, &window(10, 10)).iter().all(|r| r.abs() <= 1.0));
        }
    }
}
