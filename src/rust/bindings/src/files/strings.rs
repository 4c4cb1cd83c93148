//! R's character vectors. R keeps one copy of each string, so equal strings have equal addresses.

use crate::lists::Elements;
use crate::run::{Failure, Reply};
use extendr_api::SEXP;
use extendr_api::prelude::*;
use foldhash::{HashMap, HashSet};
use numeric::vectorized;
use std::ffi::{CStr, c_char, c_int};

#[allow(improper_ctypes)] // SEXP is an opaque pointer.
unsafe extern "C" {
    static R_NaString: SEXP;
    fn STRING_PTR_RO(x: SEXP) -> *const SEXP;
    fn R_CHAR(x: SEXP) -> *const c_char;
    fn LENGTH(x: SEXP) -> c_int;
    fn Rf_mkCharLenCE(text: *const c_char, len: c_int, encoding: c_int) -> SEXP;
    fn Rf_getCharCE(x: SEXP) -> c_int;
    fn Rf_translateCharUTF8(x: SEXP) -> *const c_char;
    fn SET_STRING_ELT(x: SEXP, i: isize, value: SEXP);
}

const NATIVE: c_int = 0;
const UTF8: c_int = 1;
const BYTES: c_int = 3;

/// Distinct strings lie all over R's heap, so those of later rows are fetched early.
const FETCHED_AHEAD: usize = 48;
/// About where a short string ends, a cache line past its header. A wrong guess would only cost time.
const STRING_END_AT: usize = 63;
/// Slots for the strings that were last classified; far more than a genome has chromosomes or common alleles.
const RECENT: usize = 1024;

/// A borrowed character vector, for R's thread only.
#[derive(Clone, Copy)]
pub struct Texts<'a>(&'a [SEXP]);

impl<'a> Texts<'a> {
    pub fn new(x: &'a Robj) -> Reply<Self> {
        if x.rtype() != Rtype::Strings {
            return Err(Failure::Message(format!(
                "A column of ids, chromosomes or alleles is {:?}, not text.",
                x.rtype()
            )));
        }
        // Whoever reads the texts makes a few words from each.
        numeric::memory::require(64.0 * x.len() as f64, "a column of text")?;
        // SAFETY: the type was checked, and `x` keeps the vector alive and unchanged.
        Ok(Self(if x.is_empty() {
            &[]
        } else {
            unsafe { std::slice::from_raw_parts(STRING_PTR_RO(x.get()), x.len()) }
        }))
    }

    fn bytes(string: SEXP) -> Option<&'a [u8]> {
        // SAFETY: an element of the vector, which outlives the result.
        unsafe {
            (string != R_NaString).then(|| std::slice::from_raw_parts(R_CHAR(string).cast(), LENGTH(string) as usize))
        }
    }

    /// `None` is NA.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Option<&'a [u8]>> {
        let mut last = (std::ptr::null_mut(), None);
        self.0.iter().enumerate().map(move |(row, &string)| {
            if let Some(&coming) = self.0.get(row + FETCHED_AHEAD) {
                numeric::simd::prefetch_address(coming.addr());
                numeric::simd::prefetch_address(coming.addr() + STRING_END_AT);
            }
            if string != last.0 {
                last = (string, Self::bytes(string));
            }
            last.1
        })
    }

    /// A number that only equal strings share; 0 for NA.
    pub fn addresses(self) -> impl Iterator<Item = u64> {
        // SAFETY: a constant of R's.
        self.0.iter().map(|&string| if string == unsafe { R_NaString } { 0 } else { string as u64 })
    }

    /// `classify(text)` for each element, called once for each distinct one, in order of appearance.
    pub fn classified<T: Copy>(self, mut classify: impl FnMut(Option<&'a [u8]>) -> T) -> impl Iterator<Item = T> {
        let mut seen = HashMap::<SEXP, T>::default();
        let mut recent = vec![None; RECENT.min(self.0.len().next_power_of_two())];
        let mask = recent.len() - 1;
        self.0.iter().map(move |&string| match &mut recent[(string.addr() / 8) & mask] {
            Some((known, class)) if *known == string => *class,
            slot => Self::look_up(&mut seen, slot, string, &mut classify),
        })
    }

    /// The first row of each distinct element.
    pub fn firsts(self) -> Vec<usize> {
        /// A run of rows is passed over at once if it holds only the few strings that ended the last other run.
        const RUN: usize = 64;
        const FEW: usize = 4;
        let (mut seen, mut firsts, mut few) = (HashSet::<usize>::default(), Vec::new(), [0; FEW]);
        let mut recent = vec![0; RECENT.min(self.0.len().next_power_of_two())];
        let mask = recent.len() - 1;
        vectorized!(for (run, strings) in self.0.chunks(RUN).enumerate() {
            let is_among =
                |few: [usize; FEW], string: &SEXP| few.iter().fold(false, |is, &x| is | (x == string.addr()));
            if strings.iter().fold(true, |all, string| all & is_among(few, string)) {
                continue;
            }
            for (row, address) in (run * RUN..).zip(strings.iter().map(|string| string.addr())) {
                if std::mem::replace(&mut recent[(address / 8) & mask], address) != address && seen.insert(address) {
                    firsts.push(row);
                }
            }
            few = [0; FEW];
            let mut found = 0;
            for string in strings.iter().rev() {
                if !is_among(few, string) {
                    (few[found], found) = (string.addr(), found + 1);
                    if found == FEW {
                        break;
                    }
                }
            }
        });
        firsts
    }

    /// Each element's number among the distinct ones, in order of appearance.
    pub fn numbered(self) -> impl Iterator<Item = u32> {
        let mut numbers = 0..;
        self.classified(move |_| numbers.next().unwrap_or_default())
    }

    #[cold]
    fn look_up<T: Copy>(
        seen: &mut HashMap<SEXP, T>,
        slot: &mut Option<(SEXP, T)>,
        string: SEXP,
        classify: &mut impl FnMut(Option<&'a [u8]>) -> T,
    ) -> T {
        slot.insert((string, *seen.entry(string).or_insert_with(|| classify(Self::bytes(string))))).1
    }

    /// Gives `out` a vector of some of the elements.
    pub fn at(self, rows: impl ExactSizeIterator<Item = usize>, out: &mut Elements) -> Reply<()> {
        let mut x = TextsBuilder::within(out, rows.len())?;
        rows.for_each(|row| x.repeat(Made(self.0[row])));
        Ok(())
    }

    /// With `respell(text)` for each text, which is called once for each distinct one; `None` if that changes none.
    pub fn respelled(self, respell: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Option<Robj> {
        let change = |row: usize| {
            let text = Self::bytes(self.0[row]);
            let new = text.and_then(&respell);
            (new.as_deref() != text).then_some(new)
        };
        let changes = Vec::from_iter(self.firsts().into_iter().map(change));
        if changes.iter().all(Option::is_none) {
            return None;
        }
        let (mut x, mut made) = (TextsBuilder::new(self.0.len()), Vec::new());
        for (class, &string) in self.numbered().zip(self.0) {
            match (made.get(class as usize), &changes[class as usize]) {
                (Some(&earlier), _) => x.repeat(earlier),
                (None, Some(new)) => made.push(x.push(new.as_deref())),
                // It keeps its encoding.
                (None, None) => {
                    made.push(Made(string));
                    x.repeat(Made(string));
                }
            }
        }
        Some(x.finish())
    }
}

/// A character vector that is filled in order, with texts without NUL.
pub struct TextsBuilder {
    /// What protects the vector, unless a list does.
    x: Option<Robj>,
    vector: SEXP,
    unfilled: std::ops::Range<isize>,
    encoding: c_int,
}

/// An element of a [`TextsBuilder`], which keeps it alive.
#[derive(Clone, Copy)]
pub struct Made(SEXP);

impl TextsBuilder {
    /// In the session's encoding, as fread's are.
    pub fn new(len: usize) -> Self {
        let x: Robj = Strings::new(len).into();
        // SAFETY: `x` keeps it protected.
        Self { vector: unsafe { x.get() }, x: Some(x), unfilled: 0..len as isize, encoding: NATIVE }
    }

    /// As the next of a list's elements.
    pub fn within(out: &mut Elements, len: usize) -> Reply<Self> {
        Ok(Self { vector: out.allocate(Rtype::Strings, len)?, x: None, unfilled: 0..len as isize, encoding: NATIVE })
    }

    /// `None` is NA.
    pub fn push(&mut self, text: Option<&[u8]>) -> Made {
        // SAFETY: nothing is allocated before the string is in the protected vector.
        let made = Made(unsafe {
            text.map_or(R_NaString, |text| Rf_mkCharLenCE(text.as_ptr().cast(), text.len() as c_int, self.encoding))
        });
        self.repeat(made);
        made
    }

    /// As `toString()` of some `rows` of `texts`, none of which is NA.
    pub fn push_joined(&mut self, texts: Texts, rows: &[usize]) {
        // SAFETY, of each: elements of a live vector. R translates all but bytes without an error.
        let encodings = || rows.iter().map(|&row| unsafe { Rf_getCharCE(texts.0[row]) });
        let encoding = encodings().max().map_or(NATIVE, |most| if most == BYTES { BYTES } else { most.min(UTF8) });
        let part = |&row: &usize| match encoding {
            UTF8 => unsafe { CStr::from_ptr(Rf_translateCharUTF8(texts.0[row])) }.to_bytes(),
            _ => Texts::bytes(texts.0[row]).unwrap_or_default(),
        };
        let own = std::mem::replace(&mut self.encoding, encoding);
        self.push(Some(&Vec::from_iter(rows.iter().map(part)).join(&b", "[..])));
        self.encoding = own;
    }

    /// Saves R the search for a string that it has.
    pub fn repeat(&mut self, made: Made) {
        let at = self.unfilled.next().expect("the vector has room for each text");
        // SAFETY: a protected character vector, and a place inside it.
        unsafe { SET_STRING_ELT(self.vector, at, made.0) }
    }

    pub fn finish(self) -> Robj {
        self.x.expect("a list keeps its own elements")
    }

    fn filled<'a>(mut self, texts: impl Iterator<Item = Option<&'a [u8]>>) -> Robj {
        for text in texts {
            self.push(text);
        }
        self.finish()
    }
}

/// A character vector of UTF-8 texts without NUL; `None` is NA.
pub fn to_texts<'a>(texts: impl ExactSizeIterator<Item = Option<&'a [u8]>>) -> Robj {
    TextsBuilder { encoding: UTF8, ..TextsBuilder::new(texts.len()) }.filled(texts)
}

/// A file's texts, of unknown encoding, each up to any NUL.
pub fn to_native_texts(texts: &[&[u8]]) -> Robj {
    TextsBuilder::new(texts.len()).filled(texts.iter().map(|text| text.split(|&byte| byte == 0).next()))
}
