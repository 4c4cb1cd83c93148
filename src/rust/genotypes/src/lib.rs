//! PLINK genotypes, the linkage disequilibrium (LD) between them, its file format, and polygenic scores.
//!
//! LD is Pearson's correlation between counts of the effect allele, with each missing call replaced
//! by its variant's mean. Methods read it through the borrowed view [`Ld`].

mod bed;
mod error;
pub mod ld;
pub mod score;
pub mod store;
#[cfg(test)]
mod testing;

pub use bed::Bed;
pub use error::Error;
pub use ld::{Ld, Row};
