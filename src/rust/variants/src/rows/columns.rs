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

/// Each distinct text is held once, so that its reader need convert it only once.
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

pub struct Builder<'a> {
    dialect: &'a Dialect,
    column: Column,
    codes: HashMap<Key<'a>, u32>,
    /// The length of the longest mark for a missing value, which most numbers exceed.
    longest_mark: usize,
    /// Sorted tables repeat most fields from row to row.
    last: Option<&'a [u8]>,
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

impl<'a> Builder<'a> {
    pub fn new(kind: Kind, dialect: &'a Dialect) -> Self {
        let column = match kind {
            Kind::Numbers => Column::Numbers { values: Vec::new(), others: Vec::new() },
            Kind::Texts => Column::Texts(Texts::default()),
        };
        let longest_mark = dialect.missing.iter().map(Vec::len).max().unwrap_or(0);
        Self { dialect, column, codes: HashMap::default(), longest_mark, last: None }
    }

    #[inline]
    pub fn push(&mut self, field: &'a [u8]) {
        let repeats = self.last.is_some_and(|last| same(last, field));
        let is_missing =
            || field.len() <= self.longest_mark && self.dialect.missing.iter().any(|mark| same(mark, field));
        self.last = Some(field);
        match &mut self.column {
            Column::Numbers { values, .. } if repeats => values.push(values[values.len() - 1]),
            Column::Numbers { values, .. } if is_missing() => values.push(f64::NAN),
            Column::Numbers { values, others } => {
                let value = decimal(field, self.dialect.decimal_mark);
                if value.is_none() {
                    others.push((values.len(), field.to_vec()));
                    self.last = None;
                }
                values.push(value.unwrap_or(f64::NAN));
            }
            Column::Texts(texts) if repeats => texts.codes.push(texts.codes[texts.codes.len() - 1]),
            Column::Texts(texts) => {
                let code = self.codes.get(&Key(field)).copied().unwrap_or_else(|| {
                    let code = if is_missing() { NO_TEXT } else { texts.add(field) };
                    self.codes.insert(Key(field), code);
                    code
                });
                texts.codes.push(code);
            }
        }
    }

    pub fn finish(self) -> Column {
        self.column
    }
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
