//! Lines as programs write them, split all at once. That spares a mispredicted branch on each field's length.

use super::lines::Dialect;
use numeric::vectorized;

/// Bytes that are tested together, one for each bit of a word.
const BLOCK: usize = 64;

pub struct Grid<'a> {
    text: &'a [u8],
    fields: usize,
    /// Where each field begins, and then the length of the text.
    starts: Vec<u32>,
    is_padded: bool,
}

impl<'a> Grid<'a> {
    /// Of whole lines. `None` if they have quotes, a run of separating spaces, or a line of too few or many fields.
    pub fn new(text: &'a [u8], dialect: &Dialect) -> Option<Self> {
        let &Dialect { separator, line_end, fields, .. } = dialect;
        if memchr::memchr(b'"', text).is_some() {
            return None;
        }
        let (blocks, rest) = text.as_chunks::<BLOCK>();
        let mut last = [u8::MAX; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        let mut starts = Vec::with_capacity(text.len() / 4 + BLOCK);
        starts.push(0);
        let (mut is_padded, mut has_empty_field, mut before) = (false, false, 1);
        vectorized!(for (index, block) in blocks.iter().chain([&last]).enumerate() {
            let is_end = |byte: u8| (byte == separator) | (byte == line_end);
            let ends = bits(block, is_end);
            is_padded |= block.iter().fold(false, |any, &byte| any | ((byte <= b' ') & !is_end(byte)));
            has_empty_field |= ends & (ends << 1 | before) != 0;
            before = ends >> (BLOCK - 1);
            push_places(ends, (index * BLOCK + 1) as u32, &mut starts);
        });
        let lines = memchr::memchr_iter(line_end, text).count();
        let is_regular = starts.len() == lines * fields + 1
            && starts.iter().step_by(fields).skip(1).all(|&start| text[start as usize - 1] == line_end);
        (is_regular && !(separator == b' ' && has_empty_field)).then_some(Self { text, fields, starts, is_padded })
    }

    pub fn rows(&self) -> usize {
        (self.starts.len() - 1) / self.fields
    }

    pub fn line(&self, row: usize) -> &'a [u8] {
        self.between(row * self.fields, (row + 1) * self.fields)
    }

    #[inline(always)]
    pub fn field(&self, row: usize, field: usize) -> &'a [u8] {
        let text = self.between(row * self.fields + field, row * self.fields + field + 1);
        if self.is_padded { text.trim_ascii() } else { text }
    }

    #[inline(always)]
    fn between(&self, first: usize, past: usize) -> &'a [u8] {
        &self.text[self.starts[first] as usize..self.starts[past] as usize - 1]
    }
}

/// A set bit for each byte that passes the `test`.
#[inline(always)]
fn bits(block: &[u8; BLOCK], test: impl Fn(u8) -> bool) -> u64 {
    /// Multiplying by this gathers the lowest bits of a word's bytes in its highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut passed = [0; BLOCK];
    passed.iter_mut().zip(block).for_each(|(passed, &byte)| *passed = u8::from(test(byte)));
    // Else the compiler tests the bytes one by one, to spare itself this array.
    let words = std::hint::black_box(&passed).as_chunks::<8>().0.iter().enumerate();
    words.fold(0, |bits, (index, &word)| bits | u64::from_le_bytes(word).wrapping_mul(GATHER) >> 56 << (8 * index))
}

/// Appends the place of each set bit, counted from `first`.
#[inline(always)]
fn push_places(mut bits: u64, first: u32, places: &mut Vec<u32>) {
    /// Written whether or not so many bits are set. Few blocks have more.
    const AT_ONCE: usize = 16;
    let len = places.len() + bits.count_ones() as usize;
    while bits != 0 {
        places.extend((0..AT_ONCE).map(|_| {
            let place = first + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
            place
        }));
    }
    places.truncate(len);
}
