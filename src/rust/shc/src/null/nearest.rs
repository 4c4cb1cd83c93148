//! The search for a nearest neighbour.

use numeric::lanes::Simd;

use crate::lanes::{LANES, Lanes};

/// The position of the first least value, passing over those where `vacant` is all ones. The values
/// must not be negative, and are then in the same order as their bits.
#[inline(always)]
pub fn first_least<S: Simd>(simd: S, row: &[Lanes<f32>], vacant: &[Lanes<u32>]) -> usize {
    /// Above this, a float's low bits count whole numbers, so a position needs no conversion.
    const ORIGIN: f32 = (1 << 23) as f32;
    let first_slots: [f32; LANES] = std::array::from_fn(|lane| ORIGIN + lane as f32);
    let none = simd.splat_f32s(f32::INFINITY);
    let (mut least, mut place) = (simd.transmute_u32s_f32s(none), none);
    let mut slots = S::as_simd_f32s(&first_slots).0[0];
    for (values, vacant) in row.iter().zip(vacant) {
        for (&values, &vacant) in S::as_simd_f32s(&values.0).0.iter().zip(S::as_simd_u32s(&vacant.0).0) {
            let bits = simd.or_u32s(simd.transmute_u32s_f32s(values), vacant);
            place = simd.select_f32s(simd.less_than_u32s(bits, least), slots, place);
            least = simd.min_u32s(bits, least);
            slots = simd.add_f32s(slots, simd.splat_f32s(S::F32_LANES as f32));
        }
    }
    let least = simd.transmute_f32s_u32s(least);
    let overall = simd.splat_f32s(simd.reduce_min_f32s(least));
    let first = simd.reduce_min_f32s(simd.select_f32s(simd.equal_f32s(least, overall), place, none));
    (first.to_bits() - ORIGIN.to_bits()) as usize
}

/// Marks only the positions past the first `count` as vacant.
#[inline(always)]
pub fn occupy(vacant: &mut Vec<Lanes<u32>>, count: usize) {
    let full = (count - 1) / LANES;
    vacant.clear();
    vacant.resize(full, Lanes::splat(0));
    vacant.push(Lanes::from_fn(|lane| if full * LANES + lane < count { 0 } else { u32::MAX }));
}
