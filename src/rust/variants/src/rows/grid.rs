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
        let (grid, has_empty_field) = vectorized!(Self::split(text, dialect));
        let is_regular = grid.starts.len() == memchr::memchr_iter(line_end, text).count() * fields + 1
            && grid.starts.iter().step_by(fields).skip(1).all(|&start| text[start as usize - 1] == line_end);
        (is_regular && !(separator == b' ' && has_empty_field)).then_some(grid)
    }

    /// At every separator and line end; and whether two of those are together.
    #[inline(always)]
    fn split(text: &'a [u8], &Dialect { separator, line_end, fields, .. }: &Dialect) -> (Self, bool) {
        let is_end = move |byte: u8| (byte == separator) | (byte == line_end);
        let (blocks, rest) = text.as_chunks::<BLOCK>();
        let mut last = [u8::MAX; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        let mut starts = Vec::with_capacity(text.len() / 4 + 1);
        starts.push(0);
        let (mut is_padded, mut has_empty_field, mut before) = (false, false, 1);
        for (index, &block) in blocks.iter().chain([&last]).enumerate() {
            let mut ends = bits(block, is_end);
            is_padded |= block.iter().fold(false, |any, &byte| any | ((byte <= b' ') & !is_end(byte)));
            has_empty_field |= ends & (ends << 1 | before) != 0;
            before = ends >> (BLOCK - 1);
            starts.extend((0..ends.count_ones()).map(|_| {
                let start = (index * BLOCK) as u32 + ends.trailing_zeros() + 1;
                ends &= ends - 1;
                start
            }));
        }
        (Self { text, fields, starts, is_padded }, has_empty_field)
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
fn bits(block: [u8; BLOCK], test: impl Fn(u8) -> bool) -> u64 {
    let mut bits = 0;
    for (index, mut bytes) in block.as_chunks::<16>().0.iter().copied().enumerate() {
        bytes.iter_mut().for_each(|byte| *byte = if test(*byte) { u8::MAX } else { 0 });
        bits |= top_bits(bytes) << (16 * index);
    }
    bits
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn top_bits(bytes: [u8; 16]) -> u64 {
    // SAFETY: SSE2 is part of x86-64.
    unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::cast(bytes)) as u64 }
}

#[cfg(not(target_arch = "x86_64"))]
use top_bits_by_product as top_bits;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn top_bits_by_product(bytes: [u8; 16]) -> u64 {
    /// Multiplying by this gathers the top bits of a word's bytes in its last byte.
    const GATHER: u64 = 0x0002_0408_1020_4081;
    let words: [u64; 2] = bytemuck::cast(bytes);
    let [low, high] = words.map(|word| (u64::from_le(word) & 0x8080_8080_8080_8080).wrapping_mul(GATHER) >> 56);
    low | high << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn top_bits_are_gathered_alike_on_every_processor() {
        for bits in 0..=u16::MAX {
            let bytes = std::array::from_fn(|at| if bits >> at & 1 == 1 { u8::MAX } else { 0 });
            assert_eq!([top_bits(bytes), top_bits_by_product(bytes)], [u64::from(bits); 2]);
        }
    }
}
