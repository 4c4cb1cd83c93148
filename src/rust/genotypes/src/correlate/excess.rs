//! Listing the samples at which one variant's values are above another's.

use super::plane::{FIELDS, SPAN, WORDS};
use crate::instructions::Level;

/// A word has a bit for each unit of each of its samples.
const BITS: usize = 2 * FIELDS;

pub struct Excess {
    level: Level,
    /// With room for whatever is written past the last word's entries.
    starts: [u16; 2 * SPAN + BITS],
}

impl Excess {
    #[inline(always)]
    pub fn new() -> Self {
        Self { level: Level::best(), starts: [0; 2 * SPAN + BITS] }
    }

    /// For each unit that `a` has beyond `b`, the word at which its sample's line begins. Both are a span's values in
    /// unary. Call it inside `counting`.
    #[inline(always)]
    pub fn list(&mut self, a: &[u64], b: &[u64]) -> &[u16] {
        let words = a.iter().zip(b).enumerate();
        let (mut left, mut length) = (words.fold(0, |left, (word, (a, b))| left | u64::from(a & !b != 0) << word), 0);
        while left != 0 {
            let word = left.trailing_zeros() as usize;
            left &= left - 1;
            let (bits, first) = (a[word] & !b[word], (word * FIELDS * WORDS) as u16);
            let out = self.starts[length..].first_chunk_mut().expect("there is room for each unit");
            match self.level {
                // SAFETY: the processor has this level.
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => unsafe { compress(bits, first, out) },
                _ => one_by_one(bits, first, out),
            }
            length += bits.count_ones() as usize;
        }
        &self.starts[..length]
    }
}

/// Writes the start of each set bit's line, counted from `first`, and then anything.
#[inline(always)]
fn one_by_one(mut bits: u64, first: u16, out: &mut [u16; BITS]) {
    /// Written whether or not so many bits are set, since a branch on their number is mostly mispredicted.
    const AT_ONCE: usize = 4;
    for entries in out.as_chunks_mut::<AT_ONCE>().0 {
        for entry in entries {
            *entry = first + bits.trailing_zeros() as u16 / 2 * WORDS as u16;
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
}

/// As [`one_by_one`].
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
#[inline]
fn compress(bits: u64, first: u16, out: &mut [u16; BITS]) {
    use std::arch::x86_64::*;
    let starts: [u8; BITS] = std::array::from_fn(|bit| (bit / 2 * WORDS) as u8);
    let packed: [__m256i; 2] = bytemuck::cast(_mm512_maskz_compress_epi8(bits, bytemuck::cast(starts)));
    let widened = |half| bytemuck::cast(_mm512_add_epi16(_mm512_cvtepu8_epi16(half), _mm512_set1_epi16(first as i16)));
    let halves: &mut [[u16; BITS / 2]; 2] = bytemuck::cast_mut(out);
    halves[0] = widened(packed[0]);
    if bits.count_ones() as usize > BITS / 2 {
        halves[1] = widened(packed[1]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(100))]

        #[test]
        fn each_level_lists_every_unit(
            a in prop::collection::vec(prop_oneof![Just(0), Just(u64::MAX), any::<u64>()], SPAN / FIELDS),
            b in prop::collection::vec(prop_oneof![Just(0), any::<u64>()], SPAN / FIELDS),
        ) {
            let units = (0..2 * SPAN).filter(|bit| (a[bit / BITS] & !b[bit / BITS]) >> (bit % BITS) & 1 == 1);
            let plain = Vec::from_iter(units.map(|bit| (bit / 2 * WORDS) as u16));
            for level in [Level::Portable, Level::best()] {
                let mut excess = Excess { level, ..Excess::new() };
                prop_assert_eq!(excess.list(&a, &b), &plain);
            }
        }
    }
}
