//! Dense linear algebra on `ndarray` views of any layout, by faer. Use it as `numeric::linalg`.
//!
//! Everything here runs on the calling thread; split a large product into fixed blocks with
//! `numeric::parallel`. This is a crate of its own, with no generic public function, so that faer's
//! code is compiled once.

mod factor;
mod product;
mod views;

pub use factor::*;
pub use product::*;
