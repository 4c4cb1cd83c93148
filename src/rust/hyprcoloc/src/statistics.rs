//! The input, and each trait's own evidence.

use crate::error::Error;
use crate::marginals::Marginals;
use ndarray::ArrayView2;
use numeric::simd::{self, ln_of_normal};
use numeric::{Progress, vectorized};

/// Summary statistics of one region. Matrices are column-major, with a row for each SNP.
#[derive(Clone, Copy)]
pub struct Statistics<'a> {
    pub estimates: ArrayView2<'a, f64>,
    pub errors: ArrayView2<'a, f64>,
    /// The columns to analyse. Results number the traits by their place here.
    pub traits: &'a [usize],
    /// For each column, the prior standard deviation of an effect.
    pub prior_sd: &'a [f64],
    /// `None` for independent studies.
    pub correlation: Option<Correlation<'a>>,
    /// Whether to screen many quiet traits, and to allow for LD that is not given. Without, the method is as published.
    pub guard: bool,
}

#[derive(Clone, Copy)]
pub struct Correlation<'a> {
    /// Between the sampling errors of the analysed traits.
    pub traits: ArrayView2<'a, f64>,
    /// Between SNPs; `None` if it is unknown.
    pub ld: Option<ld::Ld<'a>>,
}

/// Below this, the fourth power of a z-score or of a ratio of standard deviations is finite.
pub(crate) const LARGEST: f64 = 1e50;

/// Wakefield's approximation, for a prior standard deviation of `width` standard errors.
#[inline(always)]
pub(crate) fn log_bayes_factor(z: f64, width: f64) -> f64 {
    let variance = width.mul_add(width, 1.0);
    0.5 * (z * z * (width * width / variance) - ln_of_normal(variance))
}

pub(crate) fn column<'a>(matrix: ArrayView2<'a, f64>, index: usize) -> &'a [f64] {
    matrix.index_axis_move(ndarray::Axis(1), index).to_slice().expect("matrices are column-major")
}

impl<'a> Statistics<'a> {
    pub(crate) fn snps(&self) -> usize {
        self.estimates.nrows()
    }

    /// Analysed trait `t`'s z-scores, and its prior standard deviation in standard errors.
    #[inline(always)]
    pub(crate) fn standardized(&self, t: usize) -> impl Iterator<Item = (f64, f64)> + 'a {
        let (index, prior_sd) = (self.traits[t], self.prior_sd[self.traits[t]]);
        column(self.estimates, index).iter().zip(column(self.errors, index)).map(move |(estimate, error)| {
            let precision = error.recip();
            (estimate * precision, prior_sd * precision)
        })
    }

    pub(crate) fn marginals(&self, progress: &Progress) -> Result<Marginals, Error> {
        Marginals::new(self.snps(), self.traits.len(), progress, |t, logs| {
            let usable = |(z, w): (f64, f64)| (z.abs() <= LARGEST) & (0.0..=LARGEST).contains(&w);
            vectorized!(for (log, (z, w)) in logs.iter_mut().zip(self.standardized(t)) {
                *log = if usable((z, w)) { log_bayes_factor(z, w) } else { f64::NAN };
            });
            simd::first_non_finite(logs).map_or(Ok(()), |snp| {
                let at = (snp, self.traits[t]);
                Err(Error::Extreme { snp, column: at.1, estimate: self.estimates[at], error: self.errors[at] })
            })
        })
    }
}
