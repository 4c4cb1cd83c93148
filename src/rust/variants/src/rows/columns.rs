//! The kept fields, as columns of numbers or of text.

use super::lines::Dialect;
use foldhash::HashMap;
use std::hash::{Hash, Hasher};

/// The code of a missing text.
pub const NO_TEXT: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Numbers,
    Texts,
}

/// A text that recurs is held once, so that its reader need convert it only once.
#[derive(Default)]
pub struct Texts {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// For each row: new texts count up from 0.
    pub codes: Vec<u32>,
}

impl Texts {
    pub fn text(&self, code: usize) -> &[u8] {
        &self.bytes[code.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[code]]
    }

    fn add(&mut self, text: &[u8]) -> u32 {
        self.bytes.extend(text);
        self.ends.push(self.bytes.len());
        self.ends.len() as u32 - 1
    }
}

pub enum Column {
    /// NaN where missing, and on the rows that hold `others`: words, and numbers too small for a double.
    Numbers {
        values: Vec<f64>,
        others: Vec<(usize, Vec<u8>)>,
    },
    Texts(Texts),
}

/// Quicker than a call of `memcmp` on short texts: it compares the two ends, which then cover all.
#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    fn ends<const N: usize>(text: &[u8]) -> Option<(&[u8; N], &[u8; N])> {
        text.first_chunk().zip(text.last_chunk())
    }
    a.len() == b.len()
        && match a.len() {
            0 | 1 => a.first() == b.first(),
            2..4 => ends::<2>(a) == ends::<2>(b),
            4..8 => ends::<4>(a) == ends::<4>(b),
            8..=16 => ends::<8>(a) == ends::<8>(b),
            _ => a == b,
        }
}

/// A text as the key of a hash table, compared by [`same`].
#[derive(Eq)]
struct Key<'a>(&'a [u8]);

impl PartialEq for Key<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        same(self.0, other.0)
    }
}

impl Hash for Key<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.0);
    }
}

impl Column {
    pub(super) fn new<'a>(kind: Kind, fields: impl Iterator<Item = &'a [u8]>, dialect: &Dialect) -> Self {
        // Most numbers are longer than any mark.
        let longest_mark = dialect.missing.iter().map(Vec::len).max().unwrap_or(0);
        let is_missing =
            |field: &[u8]| field.len() <= longest_mark && dialect.missing.iter().any(|mark| same(mark, field));
        match kind {
            Kind::Numbers => numbers(fields, is_missing, dialect.decimal_mark),
            Kind::Texts => Self::Texts(texts(fields, is_missing)),
        }
    }
}

fn numbers<'a>(fields: impl Iterator<Item = &'a [u8]>, is_missing: impl Fn(&[u8]) -> bool, mark: u8) -> Column {
    // Sorted tables repeat most fields from row to row.
    let (mut others, mut last) = (Vec::new(), (&[][..], f64::NAN));
    let values = fields.enumerate().map(|(row, field)| {
        if !same(last.0, field) {
            let Some(value) = (if is_missing(field) { Some(f64::NAN) } else { decimal(field, mark) }) else {
                others.push((row, field.to_vec()));
                return f64::NAN;
            };
            last = (field, value);
        }
        last.1
    });
    Column::Numbers { values: values.collect(), others }
}

fn texts<'a>(fields: impl Iterator<Item = &'a [u8]>, is_missing: impl Fn(&[u8]) -> bool) -> Texts {
    /// A column that begins with so many different texts has ids, and is searched no further.
    const ALL_DISTINCT: usize = 256;
    let (mut texts, mut codes) = (Texts::default(), HashMap::default());
    let (mut letters, mut last, mut has_repeats) = ([None; 256], (&[][..], NO_TEXT), false);
    let mut add = |field| if is_missing(field) { NO_TEXT } else { texts.add(field) };
    let rows = fields.map(|field| {
        if let &[letter] = field {
            return *letters[usize::from(letter)].get_or_insert_with(|| add(field));
        }
        if !same(last.0, field) {
            let is_searched = has_repeats || codes.len() < ALL_DISTINCT;
            let known = if is_searched { codes.get(&Key(field)).copied() } else { None };
            has_repeats |= known.is_some();
            last = (field, known.unwrap_or_else(|| add(field)));
            if is_searched && known.is_none() {
                codes.insert(Key(field), last.1);
            }
        }
        last.1
    });
    texts.codes = rows.collect();
    texts
}

#[inline]
fn decimal(text: &[u8], mark: u8) -> Option<f64> {
    let value: f64 = if mark == b'.' {
        fast_float2::parse(text).ok()?
    } else {
        let exchanged = |&byte: &u8| {
            if byte == mark {
                b'.'
            } else if byte == b'.' {
                mark
            } else {
                byte
            }
        };
        fast_float2::parse(text.iter().map(exchanged).collect::<Vec<_>>()).ok()?
    };
    let has_size =
        || text.iter().take_while(|byte| !matches!(byte, b'e' | b'E')).any(|byte| matches!(byte, b'1'..=b'9'));
    (value.is_nan() || value.abs() >= f64::MIN_POSITIVE || !has_size()).then_some(value)
}
