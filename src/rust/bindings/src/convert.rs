//! R's vectors, matrices and option lists as Rust views, and results as R objects. Nothing is copied on the way in.

use crate::failure::{Failure, Reply};
use extendr_api::prelude::*;
use extendr_api::{SEXP, ToVectorValue};
use ndarray::{ArrayView2, ShapeBuilder};

#[allow(improper_ctypes)] // SEXP is an opaque pointer.
unsafe extern "C" {
    // extendr's slices ask for writable memory, which makes R copy a vector that it shares
    // (as it does after `dimnames<-`).
    fn DATAPTR_RO(x: SEXP) -> *const std::ffi::c_void;
}

/// The element types of R's vectors. Logical vectors are read as `i32`; NA is `i32::MIN`.
pub trait Element: Copy + ToVectorValue + 'static {
    const TYPES: &[Rtype];
}

impl Element for f64 {
    const TYPES: &[Rtype] = &[Rtype::Doubles];
}

impl Element for i32 {
    const TYPES: &[Rtype] = &[Rtype::Integers, Rtype::Logicals];
}

impl Element for u8 {
    const TYPES: &[Rtype] = &[Rtype::Raw];
}

/// R's checks run first, so this is our fault and not the user's.
fn unexpected(wanted: impl std::fmt::Debug, x: &Robj) -> Failure {
    Failure::Message(format!("Internal error in traitwise: expected {wanted:?}, got {:?}.", x.rtype()))
}

pub fn slice<T: Element>(x: &Robj) -> Reply<&[T]> {
    if !T::TYPES.contains(&x.rtype()) {
        return Err(unexpected(T::TYPES, x));
    }
    if x.is_empty() {
        return Ok(&[]);
    }
    // SAFETY: the type was checked, and `x` keeps the vector alive and unchanged.
    Ok(unsafe { std::slice::from_raw_parts(DATAPTR_RO(x.get()).cast(), x.len()) })
}

/// A column-major view.
pub fn matrix<T: Element>(x: &Robj) -> Reply<ArrayView2<'_, T>> {
    if !x.is_matrix() {
        return Err(unexpected("a matrix", x));
    }
    Ok(ArrayView2::from_shape((x.nrows(), x.ncols()).f(), slice(x)?)?)
}

/// `None` for NULL, as in `optional(&x, matrix::<f64>)?`.
pub fn optional<'a, T>(x: &'a Robj, read: impl FnOnce(&'a Robj) -> Reply<T>) -> Reply<Option<T>> {
    if x.is_null() { Ok(None) } else { read(x).map(Some) }
}

/// R's positions, counted from 1, as indices from 0.
pub fn indices(x: &Robj) -> Reply<Vec<usize>> {
    Ok(slice::<i32>(x)?.iter().map(|&position| (position as usize).wrapping_sub(1)).collect())
}

/// The key of the call's random streams, from `random_key()` in R.
pub fn random_key(x: &Robj) -> Reply<u64> {
    Ok(slice::<i32>(x)?.iter().fold(0, |key, &part| key << 16 | part as u64))
}

/// A named R list, such as a method's options.
pub struct Fields {
    list: List,
    names: Vec<&'static str>,
}

impl Fields {
    pub fn new(list: &List) -> Self {
        Self { list: list.clone(), names: list.names().map(Iterator::collect).unwrap_or_default() }
    }

    pub fn find(&self, name: &str) -> Option<&Robj> {
        // A slice, since extendr's iterators protect each element in a hash table, which a small job would feel.
        self.names.iter().position(|&key| key == name).map(|at| &self.list.as_slice()[at])
    }

    /// The element called `name`; use [`slice`] or [`matrix`] on it.
    pub fn raw(&self, name: &str) -> Reply<&Robj> {
        self.find(name).ok_or_else(|| Failure::Message(format!("Internal error in traitwise: no field `{name}`.")))
    }

    /// A scalar: `f64`, `usize`, `bool`, `String`, or an `Option` of one for NULL.
    pub fn get<'a, T: TryFrom<&'a Robj, Error = Error>>(&'a self, name: &str) -> Reply<T> {
        T::try_from(self.raw(name)?)
            .map_err(|error| Failure::Message(format!("Internal error in traitwise: `{name}`: {error}")))
    }
}

/// An R vector or array whose memory a job can fill in place, through [`slice_mut`]. Its contents
/// are not initialised.
pub fn allocate<T: Element>(dim: &[usize]) -> Reply<Robj> {
    let len: f64 = dim.iter().map(|&extent| extent as f64).product();
    numeric::memory::require(len * size_of::<T>() as f64, "the result")?;
    let mut x = Robj::alloc_vector(T::sexptype(), len as usize);
    let out = slice_mut::<T>(&mut x)?;
    numeric::memory::prefer_huge_pages(out.as_mut_ptr().cast(), size_of_val(out));
    if dim.len() > 1 {
        x.set_attrib(sym!(dim), dim.iter().map(|&extent| extent as i32).collect_robj())?;
    }
    Ok(x)
}

/// The memory of a vector from [`allocate`].
pub fn slice_mut<T: Element>(x: &mut Robj) -> Reply<&mut [T]> {
    if slice::<T>(x)?.is_empty() {
        return Ok(&mut []);
    }
    // SAFETY: the type was checked, and a fresh vector is shared with no one.
    Ok(unsafe { std::slice::from_raw_parts_mut(DATAPTR_RO(x.get()).cast_mut().cast(), x.len()) })
}

/// A copy as an R array of dimensions `dim`.
pub fn to_array<T: Element>(values: &[T], dim: &[usize]) -> Reply<Robj> {
    let mut x = allocate::<T>(dim)?;
    slice_mut(&mut x)?.copy_from_slice(values);
    Ok(x)
}

/// A copy as an R vector; quicker than extendr's conversion.
pub fn to_vector<T: Element>(values: &[T]) -> Reply<Robj> {
    to_array(values, &[values.len()])
}

/// A copy as an R matrix, from any layout.
pub fn to_matrix<T: Element>(values: ArrayView2<T>) -> Reply<Robj> {
    let mut x = allocate::<T>(values.shape())?;
    ndarray::ArrayViewMut2::from_shape(values.dim().f(), slice_mut(&mut x)?)?.assign(&values);
    Ok(x)
}

/// Indices from 0 as R's positions.
pub fn to_positions(indices: &[usize]) -> Robj {
    indices.iter().map(|&index| index as i32 + 1).collect_robj()
}

impl From<Failure> for Robj {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Message(message) => message.into(),
            Failure::Fault { kind, index, values } => {
                list!(kind = kind, index = to_positions(&index), values = values).into()
            }
        }
    }
}
