//! The calls of 256 variants, turned so that one cache line holds those of one sample.

use crate::variant::{LOW_BITS, VECTOR};
use numeric::{parallel, vectorized};

/// Values of two bits in a word.
pub const FIELDS: usize = 32;
pub const WORDS: usize = 8;
/// Variants in a plane.
pub const WIDTH: usize = WORDS * FIELDS;
/// Samples handled at a time: their lines stay in the second cache, and 16 bits number them.
pub const SPAN: usize = 2048;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Line(pub [u64; WORDS]);

/// The value of a missing call. The others are the copies of the counted allele.
pub const GAP: i32 = 3;

/// A word of calls as one of values.
#[inline(always)]
pub fn values(calls: u64) -> u64 {
    !calls & !LOW_BITS | (calls ^ calls >> 1) & LOW_BITS
}

/// 1 for each of a word's `values` that is a [`GAP`].
#[inline(always)]
pub fn gaps(values: u64) -> u64 {
    values & values >> 1 & LOW_BITS
}

/// The variant that a line holds in this field and word: the first 64 are in the lowest bits of its bytes, and so on.
#[inline(always)]
fn variant_at(field: usize, word: usize) -> usize {
    64 * (field % 4) + 8 * word + field / 4
}

/// Exchanges the lines and their words.
#[inline(always)]
fn transpose_words(lines: [Line; WORDS]) -> [Line; WORDS] {
    #[inline(always)]
    fn interleave(lines: [Line; WORDS]) -> [Line; WORDS] {
        let mut mixed = lines;
        for line in 0..WORDS {
            for word in 0..WORDS {
                mixed[line].0[word] = lines[line / 2 + word % 2 * WORDS / 2].0[word / 2 + line % 2 * WORDS / 2];
            }
        }
        mixed
    }
    interleave(interleave(interleave(lines)))
}

/// Exchanges the rows and the fields of a square, in each word of the lines.
#[inline(always)]
fn transpose(square: &mut [Line; FIELDS]) {
    #[inline(always)]
    fn exchange<const STEP: usize>(square: &mut [Line; FIELDS]) {
        let low_halves = u64::MAX / ((1 << (2 * STEP)) + 1);
        for pair in 0..FIELDS / 2 {
            let row = pair + pair / STEP * STEP;
            let (mut a, mut b) = (square[row], square[row + STEP]);
            for word in 0..WORDS {
                let differing = (a.0[word] >> (2 * STEP) ^ b.0[word]) & low_halves;
                a.0[word] ^= differing << (2 * STEP);
                b.0[word] ^= differing;
            }
            (square[row], square[row + STEP]) = (a, b);
        }
    }
    exchange::<16>(square);
    exchange::<8>(square);
    exchange::<4>(square);
    exchange::<2>(square);
    exchange::<1>(square);
}

/// A value for each variant and sample.
pub struct Plane {
    /// One for each sample, and zeros up to a multiple of [`FIELDS`].
    pub lines: Vec<Line>,
    /// Each variant's sum of values, and how many are gaps.
    pub totals: [i32; WIDTH],
    pub gaps: [i32; WIDTH],
}

impl Plane {
    pub fn new(calls: &[&[u8]], samples: usize, totals: [i32; WIDTH], gaps: [i32; WIDTH]) -> Self {
        /// Samples that one thread turns: a megabyte of lines.
        const TASK: usize = 1 << 14;
        let mut lines = vec![Line::default(); samples.next_multiple_of(4 * VECTOR)];
        parallel::map(lines.chunks_mut(TASK).enumerate(), |(part, lines)| {
            vectorized!(for (i, lines) in lines.as_chunks_mut::<{ 4 * VECTOR }>().0.iter_mut().enumerate() {
                let squares = lines.as_chunks_mut::<FIELDS>().0;
                for field in 0..FIELDS.min(4 * calls.len()) {
                    let mut rows = [Line::default(); WORDS];
                    for (word, row) in rows.iter_mut().enumerate() {
                        if let Some(calls) = calls.get(variant_at(field, word)) {
                            let words: [u64; WORDS] =
                                bytemuck::pod_read_unaligned(&calls[TASK / 4 * part + VECTOR * i..][..VECTOR]);
                            *row = Line(words.map(|calls| values(u64::from_le(calls))));
                        }
                    }
                    squares.iter_mut().zip(transpose_words(rows)).for_each(|(square, line)| square[field] = line);
                }
                for square in squares {
                    transpose(square);
                }
            })
        });
        lines.truncate(samples.next_multiple_of(FIELDS));
        lines[samples..].fill(Line::default());
        Self { lines, totals, gaps }
    }

    pub fn has_gaps(&self) -> bool {
        self.gaps != [0; WIDTH]
    }

    /// Fills `rows` with each variant's values in turn: a word for each of `words`, which number [`FIELDS`] samples.
    #[inline(always)]
    pub fn read_rows(&self, words: impl ExactSizeIterator<Item = usize>, rows: &mut Vec<u64>) {
        let (squares, length) = (self.lines.as_chunks::<FIELDS>().0, words.len());
        let (mut words, mut batch) = (words, [[Line::default(); FIELDS]; WORDS]);
        rows.resize(WIDTH * length, 0);
        // A cache line of each row at a time.
        for run in parallel::blocks(length, WORDS) {
            for (square, word) in batch.iter_mut().zip(words.by_ref().take(WORDS)) {
                *square = squares[word];
                transpose(square);
            }
            for field in 0..FIELDS {
                let lines = transpose_words(std::array::from_fn(|square| batch[square][field]));
                for (word, line) in lines.iter().enumerate() {
                    let row = &mut rows[variant_at(field, word) * length..][run.clone()];
                    match row.first_chunk_mut() {
                        Some(whole) => *whole = line.0,
                        None => row.copy_from_slice(&line.0[..run.len()]),
                    }
                }
            }
        }
    }
}
