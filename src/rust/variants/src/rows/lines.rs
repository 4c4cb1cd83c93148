//! Text as lines, and a line as fields.

use super::Error;
use memchr::{memchr, memchr_iter, memrchr};
use numeric::Progress;
use std::borrow::Cow;
use std::path::Path;

/// Far above a row of ten thousand traits. Without a limit, a file that is not text would be gathered whole.
const LONGEST_LINE: usize = 64 << 20;
/// The most of a line that a message shows.
const SHOWN: usize = 80;

#[derive(PartialEq)]
pub struct Dialect {
    /// A run of spaces is one separator.
    pub separator: u8,
    pub decimal_mark: u8,
    pub line_end: u8,
    /// On each line. A last, empty one may follow.
    pub fields: usize,
    /// The spellings of a missing value.
    pub missing: Vec<Vec<u8>>,
}

impl Dialect {
    /// Spreadsheets write an empty row as a line of separators.
    #[inline]
    pub(super) fn is_empty_row(&self, line: &[u8]) -> bool {
        line.iter().all(|&byte| byte == self.separator || byte <= b' ')
    }
}

pub struct Head {
    /// Whole lines.
    pub text: Vec<u8>,
    pub line_end: u8,
}

/// The lines of a file that begin with `#`, and at least `count` after them.
pub fn head(path: &Path, count: usize, progress: &Progress) -> Result<Head, Error> {
    let mut head = Head { text: Vec::new(), line_end: b'\n' };
    let (mut start, mut seen) = (0, 0);
    compressed::for_each_batch(path, progress, |batch| {
        if head.text.is_empty() && !batch.contains(&b'\n') && batch.contains(&b'\r') {
            head.line_end = b'\r';
        }
        head.text.extend(batch);
        while let Some(len) = memchr(head.line_end, &head.text[start..]).filter(|_| seen < count) {
            seen += usize::from(seen > 0 || head.text[start] != b'#');
            start += len + 1;
        }
        if head.text.len() > 4 * LONGEST_LINE { Err(Error::NotText) } else { Ok(seen < count) }
    })?;
    if seen == count {
        head.text.truncate(start);
    }
    Ok(head)
}

/// Whether any line of a file has an odd number of double quotes.
pub fn has_open_quote(path: &Path, line_end: u8, progress: &Progress) -> Result<bool, Error> {
    let (mut is_open, mut found) = (false, false);
    compressed::for_each_batch(path, progress, |batch| {
        if is_open || memchr(b'"', batch).is_some() {
            let mut start = 0;
            for end in memchr_iter(line_end, batch).chain([batch.len()]) {
                is_open ^= batch[start..end].iter().fold(false, |is_odd, &byte| is_odd ^ (byte == b'"'));
                (found, start) = (found || (is_open && end < batch.len()), end);
            }
        }
        Ok::<_, Error>(!found)
    })?;
    Ok(found || is_open)
}

/// Makes whole lines of text that is cut anywhere.
pub struct Joiner {
    line_end: u8,
    skip: usize,
    unfinished: Vec<u8>,
}

impl Joiner {
    pub fn new(line_end: u8, skip: usize) -> Self {
        Self { line_end, skip, unfinished: Vec::new() }
    }

    /// The lines that `text` completes, in runs of about `size` bytes.
    pub fn runs<'a>(&mut self, mut text: &'a [u8], size: usize) -> Result<Vec<Cow<'a, [u8]>>, Error> {
        let whole = text;
        for end in memchr_iter(self.line_end, whole).take(self.skip) {
            (text, self.skip) = (&whole[end + 1..], self.skip - 1);
        }
        if self.skip > 0 {
            return Ok(Vec::new());
        }
        let (mut lines, rest) = text.split_at(memrchr(self.line_end, text).map_or(0, |last| last + 1));
        let mut take = |least: usize| {
            let least = least.min(lines.len().checked_sub(1)?);
            lines.split_off(..=least + memchr(self.line_end, &lines[least..])?)
        };
        let mut runs = Vec::new();
        if let Some(first) = (!self.unfinished.is_empty()).then(|| take(0)).flatten() {
            self.unfinished.extend(first);
            runs.push(Cow::Owned(std::mem::take(&mut self.unfinished)));
        }
        runs.extend(std::iter::from_fn(|| take(size)).map(Cow::Borrowed));
        self.unfinished.extend(rest);
        if self.unfinished.len() > LONGEST_LINE { Err(Error::NotText) } else { Ok(runs) }
    }
}

/// A line's fields, without padding or quotes, split only as far as they are asked for.
pub struct Fields<'a> {
    separator: u8,
    wanted: usize,
    line: &'a [u8],
    rest: Option<&'a [u8]>,
    found: Vec<&'a [u8]>,
}

impl<'a> Fields<'a> {
    pub fn new(dialect: &Dialect) -> Self {
        Self { separator: dialect.separator, wanted: dialect.fields, line: &[], rest: None, found: Vec::new() }
    }

    pub fn begin(&mut self, line: &'a [u8]) {
        self.line = line.strip_suffix(b"\r").unwrap_or(line);
        if self.separator == b' ' {
            self.line = self.line.trim_ascii();
        }
        self.rest = Some(self.line);
        self.found.clear();
    }

    pub fn found(&self) -> &[&'a [u8]] {
        &self.found
    }

    /// The first `count` fields. If those should be all, it is checked that they are.
    #[inline]
    pub fn up_to(&mut self, count: usize) -> Result<&[&'a [u8]], Error> {
        while self.found.len() < count {
            let Some(field) = self.next() else { return Err(self.miscounted()) };
            self.found.push(field);
        }
        if count == self.wanted && self.rest.is_some_and(|rest| !rest.is_empty()) {
            return Err(self.miscounted());
        }
        Ok(&self.found)
    }

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.rest?;
        if rest.first().is_some_and(|&first| first <= b'"' && first != self.separator) || self.separator == b' ' {
            return Some(self.next_padded(rest));
        }
        let end = find_near(self.separator, rest);
        self.rest = rest.get(end + 1..);
        Some(rest[..end].trim_ascii_end())
    }

    fn next_padded(&mut self, rest: &'a [u8]) -> &'a [u8] {
        let spaces = |text: &[u8]| text.iter().take_while(|&&byte| byte == b' ').count();
        let rest = &rest[spaces(rest)..];
        let (mut end, mut field) = (find_near(self.separator, rest), None);
        if rest.starts_with(b"\"") {
            let end_after = |quote: usize| {
                let end = quote + 1 + if self.separator == b' ' { 0 } else { spaces(&rest[quote + 1..]) };
                rest.get(end).is_none_or(|&next| next == self.separator).then_some((end, Some(&rest[1..quote])))
            };
            // Quotes within come in pairs, whether they are doubled or escaped, but for a stray one as in 5\" pipe.
            let quotes = || (1..rest.len()).filter(|&at| rest[at] == b'"');
            let closed = quotes().step_by(2).find_map(end_after).or_else(|| quotes().find_map(end_after));
            (end, field) = closed.unwrap_or((end, field));
        }
        self.rest = rest.get(end + 1..);
        field.unwrap_or_else(|| rest[..end].trim_ascii_end())
    }

    #[cold]
    fn miscounted(&mut self) -> Error {
        let found = self.found.len() + std::iter::from_fn(|| self.next()).count();
        Error::Fields { line: shown(self.line), wanted: self.wanted, found }
    }
}

/// A line, for a message.
#[cold]
pub fn shown(line: &[u8]) -> String {
    let more = if line.len() > SHOWN { "..." } else { "" };
    format!("{}{more}", String::from_utf8_lossy(line[..line.len().min(SHOWN)].trim_ascii_end()))
}

/// Where `byte` first is, or the length. Fields are too short to repay a call of `memchr`, so this tests a word at once.
#[inline(always)]
fn find_near(byte: u8, text: &[u8]) -> usize {
    /// A 1 in each byte.
    const ONES: u64 = u64::MAX / 255;
    let (words, tail) = text.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word) ^ (ONES * u64::from(byte));
        let zeros = word.wrapping_sub(ONES) & !word & (ONES << 7);
        if zeros != 0 {
            return 8 * index + zeros.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + tail.iter().position(|&other| other == byte).unwrap_or(tail.len())
}
