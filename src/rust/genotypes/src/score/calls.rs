//! Adding weighted calls without a multiplication: the codes of a few variants index a table of their summed terms.

use crate::instructions::Level;
use crate::variant::VECTOR;
use numeric::vectorized;

/// Variants added at once.
pub const GROUP: usize = 16;
/// Tables of four variants each.
const TABLES: usize = GROUP / 4;

/// The sums of eight samples.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Eight([f64; 8]);

// SAFETY: it is eight floats and no padding.
unsafe impl bytemuck::Zeroable for Eight {}
unsafe impl bytemuck::Pod for Eight {}

/// Each sample's sum, in the order that suits the instructions.
pub struct Sums {
    level: Level,
    sums: Vec<Eight>,
}

impl Sums {
    /// The processor must have `level`.
    pub fn new(level: Level, samples: usize) -> Self {
        Self { level, sums: vec![Eight([0.0; 8]); samples.next_multiple_of(4 * VECTOR) / 8] }
    }

    /// At most [`GROUP`] variants' padded calls, with what each code adds.
    pub fn add<'a>(&mut self, variants: impl Iterator<Item = (&'a [u8], [f64; 4])>) {
        let (mut calls, mut terms, mut count) = ([&[][..]; GROUP], [[0.0; 4]; GROUP], 0);
        for variant in variants {
            (calls[count], terms[count]) = variant;
            count += 1;
        }
        let first = calls[0];
        calls[count..].fill(first);
        #[cfg(target_arch = "x86_64")]
        if self.level == Level::Avx512 {
            // SAFETY: the processor has `level`.
            return unsafe { add_by_permutes(calls, terms, &mut self.sums) };
        }
        add_by_tables(calls, terms, bytemuck::cast_slice_mut(&mut self.sums));
    }

    pub fn add_to(&self, totals: &mut [f64]) {
        let sums: &[f64] = bytemuck::cast_slice(&self.sums);
        for (i, total) in totals.iter_mut().enumerate() {
            *total += match self.level {
                Level::Avx512 => sums[i / 256 * 256 + i % 32 * 8 + i / 32 % 8],
                _ => sums[i % 4 * (sums.len() / 4) + i / 4],
            };
        }
    }
}

/// What each pair of codes adds, with the first variant's in the low bits.
#[inline(always)]
fn pair_table(pair: &[[f64; 4]]) -> [f64; 16] {
    std::array::from_fn(|i| pair[0][i & 3] + pair[1][i >> 2])
}

/// The table of two variants fits two registers. Of each 256 samples, `sums` holds the first of every
/// 32, then the second, and so on.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
fn add_by_permutes(calls: [&[u8]; GROUP], terms: [[f64; 4]; GROUP], sums: &mut [Eight]) {
    use bytemuck::cast;
    use std::arch::x86_64::*;
    const PAIRS: usize = GROUP / 2;
    let tables: [[__m512d; 2]; PAIRS] = std::array::from_fn(|pair| cast(pair_table(&terms[2 * pair..])));
    let (calls, low) = (calls.map(|calls| calls.as_chunks::<VECTOR>().0), _mm512_set1_epi8(0x33));
    // The bits of `a` where `low` is set, and otherwise those of `b`.
    let merge = |a, b| _mm512_ternarylogic_epi64::<0xca>(low, a, b);
    for (index, sums) in sums.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        for parity in 0..2 {
            let mut keys = [low; PAIRS];
            for (pair, key) in keys.iter_mut().enumerate() {
                let (a, b) = (cast(calls[2 * pair][index]), cast(calls[2 * pair + 1][index]));
                *key =
                    if parity == 0 { merge(a, _mm512_slli_epi64::<2>(b)) } else { merge(_mm512_srli_epi64::<2>(a), b) };
            }
            for step in 0..16 {
                let sum = &mut sums[2 * step + parity];
                let mut total = cast(*sum);
                for (key, table) in keys.iter_mut().zip(&tables) {
                    // Only the low four bits of each lane count.
                    total = _mm512_add_pd(total, _mm512_permutex2var_pd(table[0], *key, table[1]));
                    *key = _mm512_srli_epi64::<4>(*key);
                }
                *sum = cast(total);
            }
        }
    }
}

/// `sums` holds the first sample of every byte, then the second, and so on.
fn add_by_tables(calls: [&[u8]; GROUP], terms: [[f64; 4]; GROUP], sums: &mut [f64]) {
    let stride = sums.len() / 4;
    let mut tables = [[0.0; 256]; TABLES];
    for (table, four) in tables.iter_mut().zip(terms.chunks(4)) {
        let low = pair_table(four);
        for (part, high) in table.chunks_mut(16).zip(pair_table(&four[2..])) {
            part.iter_mut().zip(low).for_each(|(entry, low)| *entry = low + high);
        }
    }
    let calls = calls.map(|calls| calls.as_chunks::<VECTOR>().0);
    vectorized!(for part in 0..stride / VECTOR {
        let mut keys = [[[0; VECTOR]; 4]; TABLES];
        for (keys, four) in keys.iter_mut().zip(calls.as_chunks::<4>().0) {
            transpose([&four[0][part], &four[1][part], &four[2][part], &four[3][part]], keys);
        }
        // Reading the keys back from memory is faster than picking them out of registers.
        let keys = std::hint::black_box(&keys);
        for slot in 0..4 {
            let sums = sums[slot * stride + part * VECTOR..][..VECTOR].as_chunks_mut::<2>().0;
            for (pair, sums) in sums.iter_mut().enumerate() {
                // Loads are what is scarce, so two keys come in one.
                let entries = |table: usize| {
                    let both = u16::from_le_bytes(keys[table][slot].as_chunks().0[pair]);
                    [tables[table][usize::from(both & 255)], tables[table][usize::from(both >> 8)]]
                };
                let (a, b, c, d) = (entries(0), entries(1), entries(2), entries(3));
                *sums = [0, 1].map(|i| sums[i] + ((a[i] + b[i]) + (c[i] + d[i])));
            }
        }
    });
}

/// From a byte for each variant and four samples to a byte for each sample and four variants.
#[inline(always)]
fn transpose([a, b, c, d]: [&[u8; VECTOR]; 4], keys: &mut [[u8; VECTOR]; 4]) {
    for i in 0..VECTOR {
        let (even_ab, odd_ab) = (a[i] & 0x33 | (b[i] & 0x33) << 2, a[i] >> 2 & 0x33 | b[i] & 0xcc);
        let (even_cd, odd_cd) = (c[i] & 0x33 | (d[i] & 0x33) << 2, c[i] >> 2 & 0x33 | d[i] & 0xcc);
        keys[0][i] = even_ab & 0x0f | even_cd << 4;
        keys[1][i] = odd_ab & 0x0f | odd_cd << 4;
        keys[2][i] = even_ab >> 4 | even_cd & 0xf0;
        keys[3][i] = odd_ab >> 4 | odd_cd & 0xf0;
    }
}
