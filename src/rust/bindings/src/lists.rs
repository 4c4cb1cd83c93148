//! Lists of many small vectors. extendr enters each object that it holds in a hash table, which takes longer than a
//! small job. Here the outermost list alone protects what is in it.

use crate::convert::Element;
use crate::failure::Reply;
use extendr_api::prelude::*;
use extendr_api::{SEXP, rtype_to_sxp, sxp_to_rtype};
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ops::Range;

#[allow(improper_ctypes)] // SEXP is an opaque pointer.
unsafe extern "C" {
    static R_NamesSymbol: SEXP;
    fn Rf_allocVector(kind: c_uint, len: isize) -> SEXP;
    fn Rf_getAttrib(x: SEXP, name: SEXP) -> SEXP;
    fn Rf_setAttrib(x: SEXP, name: SEXP, value: SEXP) -> SEXP;
    fn Rf_mkCharLen(text: *const c_char, len: c_int) -> SEXP;
    fn SET_STRING_ELT(x: SEXP, i: isize, value: SEXP);
    fn SET_VECTOR_ELT(x: SEXP, i: isize, value: SEXP) -> SEXP;
    fn DATAPTR_RO(x: SEXP) -> *const c_void;
}

/// A list of `len` elements, which `fill` gives in order. Those that it leaves are NULL.
pub fn new_list(len: usize, fill: impl FnOnce(&mut Elements) -> Reply<()>) -> Reply<Robj> {
    let list = List::new(len).into_robj();
    // SAFETY: `list` keeps it protected.
    fill(&mut Elements::of(unsafe { list.get() }, len))?;
    Ok(list)
}

/// The elements of a protected list that are still to come.
pub struct Elements {
    list: SEXP,
    names: Option<SEXP>,
    unfilled: Range<isize>,
}

// SAFETY, of all: places are checked against the list's length, and whatever is allocated is in the list or its
// names before anything else is.
impl Elements {
    fn of(list: SEXP, len: usize) -> Self {
        Self { list, names: None, unfilled: 0..len as isize }
    }

    /// Names the next element, in ASCII.
    pub fn name(&mut self, name: &str) -> &mut Self {
        assert!(!self.unfilled.is_empty());
        unsafe {
            let names = *self.names.get_or_insert_with(|| {
                Rf_setAttrib(
                    self.list,
                    R_NamesSymbol,
                    Rf_allocVector(rtype_to_sxp(Rtype::Strings) as c_uint, self.unfilled.end),
                );
                Rf_getAttrib(self.list, R_NamesSymbol)
            });
            SET_STRING_ELT(names, self.unfilled.start, Rf_mkCharLen(name.as_ptr().cast(), name.len() as c_int));
        }
        self
    }

    /// Gives all the elements the names of those of `other`.
    pub fn name_as(&mut self, other: &Robj) {
        unsafe { Rf_setAttrib(self.list, R_NamesSymbol, Rf_getAttrib(other.get(), R_NamesSymbol)) };
    }

    /// Leaves the next element NULL.
    pub fn skip(&mut self) {
        self.unfilled.next();
    }

    /// The next element, which lives as long as the list does.
    pub fn allocate(&mut self, kind: Rtype, len: usize) -> Reply<SEXP> {
        numeric::memory::require(8.0 * len as f64, "the result")?;
        let at = self.unfilled.next().expect("the list has room for each element");
        Ok(unsafe { SET_VECTOR_ELT(self.list, at, Rf_allocVector(rtype_to_sxp(kind) as c_uint, len as isize)) })
    }

    pub fn vector<T: Element>(&mut self, values: impl ExactSizeIterator<Item = T>) -> Reply<()> {
        self.vector_of(sxp_to_rtype(T::sexptype()), values)
    }

    /// A logical vector of NA.
    pub fn missing(&mut self, len: usize) -> Reply<()> {
        self.vector_of(Rtype::Logicals, std::iter::repeat_n(i32::MIN, len))
    }

    fn vector_of<T>(&mut self, kind: Rtype, values: impl ExactSizeIterator<Item = T>) -> Reply<()> {
        let len = values.len();
        let start = unsafe { DATAPTR_RO(self.allocate(kind, len)?) }.cast_mut().cast::<T>();
        numeric::memory::prefer_huge_pages(start.cast(), len * size_of::<T>());
        (0..len).zip(values).for_each(|(i, value)| unsafe { start.add(i).write(value) });
        Ok(())
    }

    /// As [`new_list`].
    pub fn list(&mut self, len: usize, fill: impl FnOnce(&mut Self) -> Reply<()>) -> Reply<()> {
        fill(&mut Self::of(self.allocate(Rtype::List, len)?, len))
    }
}
