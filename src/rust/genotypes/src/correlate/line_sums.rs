//! Adding up lines of two-bit values: in four bits each for as long as they fit, then in bytes, then in full.

use super::plane::{Line, WIDTH, WORDS};
use crate::variant::LOW_BITS;
use numeric::simd::pulp::Simd;

/// What is added up of each value.
pub trait Term {
    const LARGEST: usize;
    /// So many fit four bits.
    const IN_NIBBLES: usize = 15 / Self::LARGEST;
    /// And so many a byte.
    const IN_BYTES: usize = 255 / (Self::IN_NIBBLES * Self::LARGEST) * Self::IN_NIBBLES;

    #[inline(always)]
    fn of<S: Simd>(_: S, values: S::u32s) -> S::u32s {
        values
    }
}

/// The value itself, where none is above `LARGEST`.
pub struct Value<const LARGEST: usize>;

impl<const LARGEST: usize> Term for Value<LARGEST> {
    const LARGEST: usize = LARGEST;
}

/// 1 for a gap.
pub struct Gap;

impl Term for Gap {
    const LARGEST: usize = 1;

    #[inline(always)]
    fn of<S: Simd>(simd: S, values: S::u32s) -> S::u32s {
        let high_bits = simd.wrapping_dyn_shr_u32s(values, simd.splat_u32s(1));
        simd.and_u32s(simd.and_u32s(values, high_bits), simd.splat_u32s(LOW_BITS as u32))
    }
}

/// The vectors of a line, if each has one lane.
const MOST_VECTORS: usize = 2 * WORDS;

/// The sums of fields of `BITS` bits, with the even fields apart from the odd ones, so that each has twice the room.
#[derive(Clone, Copy)]
struct Widened<S: Simd, const BITS: u32> {
    whole: S::u32s,
    odd: S::u32s,
}

impl<S: Simd, const BITS: u32> Widened<S, BITS> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { whole: simd.splat_u32s(0), odd: simd.splat_u32s(0) }
    }

    #[inline(always)]
    fn add(&mut self, simd: S, fields: S::u32s) {
        let even_fields = simd.splat_u32s(u32::MAX / ((1 << BITS) + 1));
        let odd = simd.and_u32s(simd.wrapping_dyn_shr_u32s(fields, simd.splat_u32s(BITS)), even_fields);
        (self.whole, self.odd) = (simd.add_u32s(self.whole, fields), simd.add_u32s(self.odd, odd));
    }

    /// The even fields are what the odd ones leave of the whole, which saves a mask at each addition.
    #[inline(always)]
    fn even_and_odd(self, simd: S) -> [S::u32s; 2] {
        [simd.sub_u32s(self.whole, simd.wrapping_dyn_shl_u32s(self.odd, simd.splat_u32s(BITS))), self.odd]
    }
}

#[inline(always)]
unsafe fn add_few<S: Simd, T: Term>(simd: S, lines: &[Line], starts: &[u16], bytes: &mut [[Widened<S, 4>; 2]]) {
    for (vector, bytes) in bytes.iter_mut().enumerate() {
        let mut nibbles = Widened::<S, 2>::new(simd);
        for &start in starts {
            debug_assert!(usize::from(start) + WORDS <= WORDS * lines.len());
            // SAFETY: as for `add_lines`.
            let fields = unsafe { *lines.as_ptr().cast::<u64>().add(start.into()).cast::<S::u32s>().add(vector) };
            nibbles.add(simd, T::of(simd, fields));
        }
        let [even, odd] = nibbles.even_and_odd(simd);
        bytes[0].add(simd, even);
        bytes[1].add(simd, odd);
    }
}

/// Adds `SIGN` times the terms of each line that begins at one of the words `starts` to `sums`, which are in the
/// variants' order.
///
/// # Safety
/// Those lines must be among `lines`. They are read unchecked, since the addition is only four instructions.
#[inline(always)]
pub unsafe fn add_lines<S: Simd, T: Term, const SIGN: i32>(
    simd: S,
    lines: &[Line],
    starts: &[u16],
    sums: &mut [i32; WIDTH],
) {
    let vectors = size_of::<Line>() / size_of::<S::u32s>();
    for starts in starts.chunks(T::IN_BYTES) {
        let (mut bytes, mut groups) = ([[Widened::new(simd); 2]; MOST_VECTORS], starts.chunks_exact(T::IN_NIBBLES));
        // SAFETY: as the caller has promised.
        unsafe {
            for group in &mut groups {
                add_few::<S, T>(simd, lines, group, &mut bytes[..vectors]);
            }
            add_few::<S, T>(simd, lines, groups.remainder(), &mut bytes[..vectors]);
        }
        let mut places = [[simd.splat_u32s(0); MOST_VECTORS]; 4];
        for vector in 0..vectors {
            [places[0][vector], places[2][vector]] = bytes[vector][0].even_and_odd(simd);
            [places[1][vector], places[3][vector]] = bytes[vector][1].even_and_odd(simd);
        }
        for (sums, place) in sums.chunks_exact_mut(size_of::<Line>()).zip(&places) {
            for (sum, &byte) in sums.iter_mut().zip(bytemuck::cast_slice::<_, u8>(&place[..vectors])) {
                *sum += SIGN * i32::from(byte);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use numeric::simd::pulp::{Scalar, Scalar128b, Scalar256b, Scalar512b};
    use proptest::prelude::*;
    use std::array::from_fn;

    fn sums_by<T: Term>(simd: impl Simd, lines: &[Line], starts: &[u16]) -> [i32; WIDTH] {
        let mut sums = [0; WIDTH];
        // SAFETY: the test draws them among the lines.
        unsafe { add_lines::<_, T, -1>(simd, lines, starts, &mut sums) };
        sums
    }

    fn assert_plain<T: Term>(values: &[Vec<u8>], samples: &[usize], term: fn(u8) -> i32) {
        let line = |values: &Vec<u8>| {
            let bytes: [u8; 64] = from_fn(|i| (0..4).map(|place| values[64 * place + i] << (2 * place)).sum());
            Line(bytemuck::cast(bytes))
        };
        let lines = Vec::from_iter(values.iter().map(line));
        let starts = Vec::from_iter(samples.iter().map(|sample| (sample * WORDS) as u16));
        let plain: [i32; WIDTH] = from_fn(|k| samples.iter().map(|&i| -term(values[i][k])).sum());
        assert_eq!(sums_by::<T>(Scalar, &lines, &starts), plain);
        assert_eq!(sums_by::<T>(Scalar128b, &lines, &starts), plain);
        assert_eq!(sums_by::<T>(Scalar256b, &lines, &starts), plain);
        assert_eq!(sums_by::<T>(Scalar512b, &lines, &starts), plain);
    }

    proptest! {
        #![proptest_config(numeric::seeded_cases!(30))]

        #[test]
        fn vectors_of_every_width_give_the_plain_sums(
            mut values in prop::collection::vec(prop::collection::vec(0..4u8, WIDTH), 2),
            samples in prop::collection::vec(0..2usize, 0..600),
        ) {
            assert_plain::<Gap>(&values, &samples, |value| i32::from(value == 3));
            assert_plain::<Value<3>>(&values, &samples, i32::from);
            values.iter_mut().flatten().for_each(|value| *value %= 3);
            assert_plain::<Value<2>>(&values, &samples, i32::from);
        }
    }
}
