//! What a fit needs to know of the trait, from each kind of input.

/// Sufficient statistics, but for the correlations between variants.
#[derive(Debug, Clone)]
pub struct Sums {
    /// The diagonal of X'X.
    pub xtx: Vec<f64>,
    pub xty: Vec<f64>,
    pub yty: f64,
    pub n: f64,
    /// Each variant's standard deviation; 1 if it is constant.
    pub sd: Vec<f64>,
    pub trait_variance: f64,
}

/// A z-score computed with the variant's own residual sd, as it would be with the trait's sd.
/// Unlike the former, this is linear in the trait.
#[inline(always)]
pub(crate) fn straighten(z: f64, n: f64) -> f64 {
    if n.is_finite() && z != 0.0 { z * ((n - 1.0) / (z * z + n - 2.0)).sqrt() } else { z }
}

pub(crate) fn straighten_all(z: &[f64], n: f64) -> Vec<f64> {
    z.iter().map(|&z| straighten(z, n)).collect()
}

impl Sums {
    /// From sums over centred variants and a centred trait.
    pub fn new(xtx: Vec<f64>, xty: Vec<f64>, yty: f64, n: f64) -> Self {
        let sd = xtx.iter().map(|&xtx| if xtx > 0.0 { (xtx / (n - 1.0)).sqrt() } else { 1.0 }).collect();
        Self { xtx, xty, yty, n, sd, trait_variance: yty / (n - 1.0) }
    }

    /// Takes z ~ N(Rb, R) at face value, so that effects are in units of z.
    pub fn at_face_value(z: Vec<f64>) -> Self {
        Self::new(vec![1.0; z.len()], z, 1.0, 2.0)
    }

    /// From the z-scores of `n` people, with the variants and the trait scaled to unit variance.
    pub fn from_z(z: &[f64], n: f64) -> Self {
        let xty = z.iter().map(|&z| (n - 1.0).sqrt() * straighten(z, n)).collect();
        Self::new(vec![n - 1.0; z.len()], xty, n - 1.0, n)
    }

    /// As [`Sums::from_z`], but in the units that the standard errors and the trait's variance give.
    pub fn from_estimates(z: &[f64], standard_errors: &[f64], trait_variance: f64, n: f64) -> Self {
        let yty = trait_variance * (n - 1.0);
        let (xtx, xty) = (z.iter().zip(standard_errors))
            .map(|(z, se)| {
                let xtx = yty / ((z * z + n - 2.0) * se * se);
                (xtx, xtx * z * se)
            })
            .unzip();
        Self::new(xtx, xty, yty, n)
    }

    /// The sums for variants scaled to unit variance.
    pub fn standardised(&self) -> Self {
        let xtx = self.xtx.iter().zip(&self.sd).map(|(xtx, sd)| xtx / (sd * sd)).collect();
        let xty = self.xty.iter().zip(&self.sd).map(|(xty, sd)| xty / sd).collect();
        Self { xtx, xty, sd: vec![1.0; self.sd.len()], ..*self }
    }

    pub(crate) fn lengths(&self) -> Vec<f64> {
        self.xtx.iter().map(|sum| sum.sqrt()).collect()
    }

    /// Each variant's slope and its standard error, in a regression on it alone; 0 if it is constant.
    pub fn marginal_regressions(&self) -> (Vec<f64>, Vec<f64>) {
        let regress = |(&xtx, &xty): (&f64, &f64)| {
            let residual_variance = (self.yty - xty * xty / xtx).max(0.0) / (self.n - 2.0);
            if xtx > 0.0 { (xty / xtx, (residual_variance / xtx).sqrt()) } else { (0.0, 0.0) }
        };
        self.xtx.iter().zip(&self.xty).map(regress).unzip()
    }
}
