//! Small whole numbers for 256 variants, turned so that one cache line holds those of one sample.

use crate::variant::VECTOR;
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

/// The field and the word in which a line holds a variant: the first 64 are in the lowest bits of its bytes, and so on.
#[inline(always)]
fn place_of(variant: usize) -> (usize, usize) {
    (4 * (variant % 8) + variant / 64 % 4, variant / 8 % WORDS)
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

/// A value from 0 to 2 for each variant and sample.
pub struct Plane {
    /// One for each sample, and zeros up to a multiple of [`FIELDS`].
    pub lines: Vec<Line>,
    /// Each variant's sum over the samples.
    pub totals: [i32; WIDTH],
}

impl Plane {
    /// `values` turns a word of calls into one of values.
    pub fn new(
        calls: &[&[u8]],
        samples: usize,
        totals: [i32; WIDTH],
        values: impl Fn(u64) -> u64 + Sync + Send,
    ) -> Self {
        /// Samples that one thread turns: a megabyte of lines.
        const TASK: usize = 1 << 14;
        let mut lines = vec![Line::default(); samples.next_multiple_of(4 * VECTOR)];
        parallel::map(lines.chunks_mut(TASK).enumerate(), |(part, lines)| {
            vectorized!(for (i, lines) in lines.as_chunks_mut::<{ 4 * VECTOR }>().0.iter_mut().enumerate() {
                let squares = lines.as_chunks_mut::<FIELDS>().0;
                for (variant, calls) in calls.iter().enumerate() {
                    let words: [[u8; 8]; VECTOR / 8] =
                        bytemuck::pod_read_unaligned(&calls[TASK / 4 * part + VECTOR * i..][..VECTOR]);
                    let (field, word) = place_of(variant);
                    for (square, calls) in squares.iter_mut().zip(words) {
                        square[field].0[word] = u64::from_le_bytes(calls);
                    }
                }
                for square in squares {
                    square.iter_mut().for_each(|line| line.0 = line.0.map(&values));
                    transpose(square);
                }
            })
        });
        lines.truncate(samples.next_multiple_of(FIELDS));
        lines[samples..].fill(Line::default());
        Self { lines, totals }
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
            for (variant, row) in rows.chunks_exact_mut(length).enumerate() {
                let (field, word) = place_of(variant);
                row[run.clone()].iter_mut().zip(&batch).for_each(|(values, square)| *values = square[field].0[word]);
            }
        }
    }
}
