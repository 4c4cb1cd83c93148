//! SuSiE, the sum of single effects: fine-mapping from genotypes, sufficient statistics or z-scores.
//!
//! The model is y = Xb + e with e ~ N(0, σ²I) and b = b₁ + ... + b_L. Each bₗ has one non-zero
//! entry, at variant j with probability πⱼ, of size N(0, Vₗ). It is fitted by coordinate ascent on a
//! variational lower bound (Wang, Sarkar, Carbonetto and Stephens 2020, JRSS B 82, 1273; from
//! summary statistics, Zou, Carbonetto, Wang and Stephens 2022, PLoS Genetics 18, e1010299).
//!
//! Every input becomes [`Sums`] and a [`Correlation`], and goes to [`fit`]. [`fit_study`] does that for
//! z-scores, and allows for their [`noise`]; [`diagnosis`] examines every one of them, at more cost. There is one
//! loop, `ibss`, whose single-effect update is replaceable: `regression` has that of one trait, and [`joint`] that of
//! several traits or populations.

mod correlation;
pub mod diagnosis;
mod effect;
mod error;
mod fallback;
mod fit;
mod ibss;
pub mod joint;
pub mod noise;
mod options;
mod prior_variance;
mod products;
mod purity;
mod regression;
mod sets;
mod sums;
#[cfg(test)]
mod testing;
mod z_scores;

pub use correlation::{Adjusted, Correlation, Genotypes, Storage, Subset, Symmetric, impute_mean};
pub use error::Error;
pub use fit::{Fit, fit, inclusion_probabilities};
pub use ibss::{Convergence, Outcome};
pub use options::{Greedy, Options, PriorVariance, SmallSample};
pub use purity::Purity;
pub use regression::Snapshot;
pub use sets::{CredibleSet, SetOptions, SetRule, credible_sets};
pub use sums::Sums;
pub use z_scores::{SampleSize, Study, StudyFit, Treatment, Units, fit_study, fit_with_background};
