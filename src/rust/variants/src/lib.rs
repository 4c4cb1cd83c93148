//! Tables of variants: matching their alleles to a reference, placing them in regions, and the
//! rows and fields of the files that hold them.

pub mod alleles;
pub mod chain;
pub mod fields;
pub mod harmonize;
pub mod loci;
pub mod ranks;
pub mod regions;
pub mod rounding;
pub mod rows;
pub mod spellings;
pub mod table;
