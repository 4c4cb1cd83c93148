//! The same memory seen by ndarray and by faer.

use faer::{MatMut, MatRef};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};

pub(crate) fn faer_ref<T>(a: ArrayView2<'_, T>) -> MatRef<'_, T> {
    let strides = a.strides();
    // SAFETY: the view vouches for its pointer, shape and strides, for the same lifetime.
    unsafe { MatRef::from_raw_parts(a.as_ptr(), a.nrows(), a.ncols(), strides[0], strides[1]) }
}

pub(crate) fn faer_mut<T>(mut a: ArrayViewMut2<'_, T>) -> MatMut<'_, T> {
    let (down, across) = (a.strides()[0], a.strides()[1]);
    // SAFETY: as above; the view is consumed, so the borrow stays exclusive.
    unsafe { MatMut::from_raw_parts_mut(a.as_mut_ptr(), a.nrows(), a.ncols(), down, across) }
}

/// A column-major copy.
pub(crate) fn to_array(a: MatRef<'_, f64>) -> Array2<f64> {
    Array2::from_shape_fn((a.nrows(), a.ncols()).f(), |(i, j)| a[(i, j)])
}
