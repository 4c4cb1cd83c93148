//! Empirical Bayes matrix factorisation (Wang and Stephens 2021, J Mach Learn Res 22(120)).
//!
//! `Y = L F' + E`. Each column of `L` and `F` has a prior of its own, estimated by maximising the evidence lower
//! bound (ELBO) of a posterior that is factorised over all entries. Updating a column is a normal-means problem.
//!
//! A [`Fit`] holds the factors, and [`Fit::greedy`], [`Fit::backfit`] and [`Fit::nullcheck`] improve it.
//! [`calibrate`] checks the false sign rates of a fit with fixed loadings against the data.
//! Throughout, dimension 0 is the rows (`L`) and dimension 1 the columns (`F`).

mod ascent;
mod calibration;
mod compare;
mod conditional;
mod error;
mod factor;
mod fit;
mod gaps;
mod mask;
mod model;
mod noise;
mod residuals;
mod signs;
mod sparse;
mod start;
#[cfg(test)]
mod tests;
mod thin;
mod tiles;
mod update;

pub use ascent::{Limits, Monitor, Report, Sweep};
pub use calibration::{Fitted, calibrate};
pub use compare::{Agreement, agreement};
pub use error::Error;
pub use factor::{Factor, FittedPrior, Fixed, NormalMeans, Side, Solver};
pub use fit::{Fit, require_room};
pub use model::{Data, Estimate, Known, Model};
pub use noise::Noise;
pub use signs::{Entries, false_sign_rates};
pub use sparse::Sparse;
pub use update::{External, Request, Solution};
