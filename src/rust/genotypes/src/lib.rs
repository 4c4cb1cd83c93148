//! Genotypes from files, the linkage disequilibrium (LD) between them, and polygenic scores.
//!
//! A [`Source`] gives each variant as calls or as dosages, whatever its file's [`Format`], and all
//! else is written over that. LD is Pearson's correlation between counts of the effect allele, with
//! each missing value replaced by its variant's mean.

#[cfg(target_endian = "big")]
compile_error!("the kernels for calls take the first byte of a word for its lowest");

mod correlate;
pub mod describe;
mod error;
pub mod formats;
mod instructions;
pub mod score;
mod source;
#[cfg(test)]
mod testing;
mod variant;

pub use correlate::{Selection, Summary, correlate};
pub use error::Error;
pub use formats::{File, Format, Place};
pub use source::{Places, Source};
