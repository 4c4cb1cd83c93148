//! The 8 x 8 correlations between two panels, by popcount. Each vector lane is another variant, so
//! no sum crosses lanes.

use super::planes::{LANES, Panel, Word};
use crate::instructions::Level;

pub type Tile = [[f64; LANES]; LANES];

/// Eight 64-bit lanes. A vector implementation may be used only where its instructions exist.
pub trait Bits: Copy {
    fn load(word: &Word) -> Self;
    fn splat(bits: u64) -> Self;
    fn and(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    /// A carry-save adder. Each bit of `self` gains 1 where `a & b` is unset, 2 where it is set and `unlike` is not,
    /// and nothing elsewhere. Gives the bits that stay and those that carry.
    #[inline(always)]
    fn add_products(self, a: Self, b: Self, unlike: Self) -> (Self, Self) {
        let (both, flipped) = (a.and(b), self.xor(Self::splat(!0)));
        (flipped.xor(both), flipped.xor(unlike).and(both).xor(self))
    }
    /// Adds the number of set bits in each lane of `bits`.
    fn count(self, bits: Self) -> Self;
    fn lanes(self) -> [u64; LANES];
}

/// Work that is compiled once for each instruction set. `ROWS` variants are held in registers at a time.
pub trait Kernel {
    type Output;
    fn run<B: Bits, const ROWS: usize>(self) -> Self::Output;
}

/// Runs `kernel` with the best instructions, up to `most`, that the processor has.
pub fn dispatch<K: Kernel>(most: Level, kernel: K) -> K::Output {
    match most.available() {
        // SAFETY, of both: the processor has that level.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { x86::run_avx512(kernel) },
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { x86::run_avx2(kernel) },
        _ => kernel.run::<[u64; LANES], 1>(),
    }
}

/// Over the samples in both masks, the sum of the product of the signs; a side without `SIGNED` counts as +1.
#[inline(always)]
fn signed_sums<B: Bits, const ROWS: usize, const A_SIGNED: bool, const B_SIGNED: bool>(
    (a_mask, a_sign): (&[Word], &[Word]),
    (b_mask, b_sign): (&[Word], &[Word]),
) -> Tile {
    let mut sums = Tile::default();
    for top in (0..LANES).step_by(ROWS) {
        // With signs each sample adds its product plus 1, so that one count of the carries serves for two.
        let (mut counts, mut ones) = ([B::splat(0); ROWS], [B::splat(0); ROWS]);
        for ((a_mask, a_sign), (b_mask, b_sign)) in a_mask.iter().zip(a_sign).zip(b_mask.iter().zip(b_sign)) {
            let (mask, sign) = (B::load(b_mask), if B_SIGNED { B::load(b_sign) } else { B::splat(0) });
            for row in 0..ROWS {
                let own = B::splat(a_mask.0[top + row]);
                let mut counted = mask.and(own);
                if A_SIGNED || B_SIGNED {
                    let unlike = if A_SIGNED { sign.xor(B::splat(a_sign.0[top + row])) } else { sign };
                    (ones[row], counted) = ones[row].add_products(mask, own, unlike);
                }
                counts[row] = counts[row].count(counted);
            }
        }
        for row in 0..ROWS {
            let (counts, ones) = (counts[row].lanes(), B::splat(0).count(ones[row]).lanes());
            for lane in 0..LANES {
                let signed = (2 * counts[lane] + ones[lane]).wrapping_sub(64 * a_mask.len() as u64);
                sums[top + row][lane] = f64::from(if A_SIGNED || B_SIGNED { signed } else { counts[lane] } as i32);
            }
        }
    }
    sums
}

/// `tile[j][k] += sums[j][k] * a[j] * b[k]`.
#[inline(always)]
fn add_scaled(tile: &mut Tile, sums: &Tile, a: &[f64; LANES], b: &[f64; LANES]) {
    for j in 0..LANES {
        for k in 0..LANES {
            tile[j][k] += sums[j][k] * (a[j] * b[k]);
        }
    }
}

/// Rows are the variants of `a`, and columns those of `b`, over `n` samples.
#[inline(always)]
pub fn correlations<B: Bits, const ROWS: usize>(a: &Panel, b: &Panel, n: f64) -> Tile {
    const ONES: [f64; LANES] = [1.0; LANES];
    let (a_calls, b_calls) = ((&a.homozygous[..], &a.negative[..]), (&b.homozygous[..], &b.negative[..]));
    let (a_gaps, b_gaps) = ((&a.missing[..], &a.missing[..]), (&b.missing[..], &b.missing[..]));
    let mut tile = signed_sums::<B, ROWS, true, true>(a_calls, b_calls);
    if !b.missing.is_empty() {
        add_scaled(&mut tile, &signed_sums::<B, ROWS, true, false>(a_calls, b_gaps), &ONES, &b.mean);
    }
    if !a.missing.is_empty() {
        add_scaled(&mut tile, &signed_sums::<B, ROWS, false, true>(a_gaps, b_calls), &a.mean, &ONES);
        if !b.missing.is_empty() {
            add_scaled(&mut tile, &signed_sums::<B, ROWS, false, false>(a_gaps, b_gaps), &a.mean, &b.mean);
        }
    }
    for (j, row) in tile.iter_mut().enumerate() {
        for (k, r) in row.iter_mut().enumerate() {
            *r = ((*r - n * (a.mean[j] * b.mean[k])) * (a.scale[j] * b.scale[k])).clamp(-1.0, 1.0);
        }
    }
    tile
}

impl Bits for [u64; LANES] {
    #[inline(always)]
    fn load(word: &Word) -> Self {
        word.0
    }
    #[inline(always)]
    fn splat(bits: u64) -> Self {
        [bits; LANES]
    }
    #[inline(always)]
    fn and(self, other: Self) -> Self {
        std::array::from_fn(|lane| self[lane] & other[lane])
    }
    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        std::array::from_fn(|lane| self[lane] ^ other[lane])
    }
    #[inline(always)]
    fn count(self, bits: Self) -> Self {
        std::array::from_fn(|lane| self[lane] + u64::from(bits[lane].count_ones()))
    }
    #[inline(always)]
    fn lanes(self) -> [u64; LANES] {
        self
    }
}

// SAFETY, of every block: these types are private, and reached only through the two `run_`
// functions, whose callers have checked for the instructions.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Bits, Kernel, LANES, Word};
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx512f,avx512dq,avx512vl,avx512vpopcntdq,popcnt")]
    pub fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<Avx512, 8>()
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<Avx2, 2>()
    }

    #[derive(Clone, Copy)]
    struct Avx512(__m512i);

    impl Bits for Avx512 {
        #[inline(always)]
        fn load(word: &Word) -> Self {
            Self(unsafe { _mm512_load_si512(word.0.as_ptr().cast()) })
        }
        #[inline(always)]
        fn splat(bits: u64) -> Self {
            Self(unsafe { _mm512_set1_epi64(bits as i64) })
        }
        #[inline(always)]
        fn and(self, other: Self) -> Self {
            Self(unsafe { _mm512_and_si512(self.0, other.0) })
        }
        #[inline(always)]
        fn xor(self, other: Self) -> Self {
            Self(unsafe { _mm512_xor_si512(self.0, other.0) })
        }
        #[inline(always)]
        fn add_products(self, a: Self, b: Self, unlike: Self) -> (Self, Self) {
            // The truth tables of `!(x ^ (y & z))` and of `if x == y { !z } else { x }`.
            let stay = unsafe { _mm512_ternarylogic_epi64::<0x87>(self.0, a.0, b.0) };
            (Self(stay), Self(unsafe { _mm512_ternarylogic_epi64::<0x71>(self.0, stay, unlike.0) }))
        }
        #[inline(always)]
        fn count(self, bits: Self) -> Self {
            Self(unsafe { _mm512_add_epi64(self.0, _mm512_popcnt_epi64(bits.0)) })
        }
        #[inline(always)]
        fn lanes(self) -> [u64; LANES] {
            unsafe { std::mem::transmute(self.0) }
        }
    }

    #[derive(Clone, Copy)]
    struct Avx2([__m256i; 2]);

    /// Looks up each nibble, then sums each lane's bytes.
    #[inline(always)]
    fn add_count(sum: __m256i, bits: __m256i) -> __m256i {
        unsafe {
            let table = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
            let nibble = _mm256_set1_epi8(0x0f);
            let low = _mm256_shuffle_epi8(table, _mm256_and_si256(bits, nibble));
            let high = _mm256_shuffle_epi8(table, _mm256_and_si256(_mm256_srli_epi16(bits, 4), nibble));
            _mm256_add_epi64(sum, _mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256()))
        }
    }

    impl Bits for Avx2 {
        #[inline(always)]
        fn load(word: &Word) -> Self {
            Self(unsafe { std::mem::transmute::<[u64; LANES], [__m256i; 2]>(word.0) })
        }
        #[inline(always)]
        fn splat(bits: u64) -> Self {
            Self([unsafe { _mm256_set1_epi64x(bits as i64) }; 2])
        }
        #[inline(always)]
        fn and(self, other: Self) -> Self {
            unsafe { Self([_mm256_and_si256(self.0[0], other.0[0]), _mm256_and_si256(self.0[1], other.0[1])]) }
        }
        #[inline(always)]
        fn xor(self, other: Self) -> Self {
            unsafe { Self([_mm256_xor_si256(self.0[0], other.0[0]), _mm256_xor_si256(self.0[1], other.0[1])]) }
        }
        #[inline(always)]
        fn count(self, bits: Self) -> Self {
            Self([add_count(self.0[0], bits.0[0]), add_count(self.0[1], bits.0[1])])
        }
        #[inline(always)]
        fn lanes(self) -> [u64; LANES] {
            unsafe { std::mem::transmute(self.0) }
        }
    }
}
