//! Each condition by itself: the model with one condition and the one pattern `[1]`.

use crate::{Data, Error, Outputs, Pattern, PosteriorOptions, Prior, automatic_grid, fit_weights, posterior};
use ndarray::{Array2, Array3, ArrayView2, ArrayViewMut2, s};
use numeric::{Progress, parallel};

pub struct UnivariateOptions<'a> {
    /// The standard deviations of the prior; by default each condition has its own, in ratio `multiplier`.
    pub grid: Option<&'a [f64]>,
    pub multiplier: f64,
    pub point_mass: bool,
    /// The penalties of [`fit_weights`].
    pub penalties: &'a [f64],
    /// What each estimate and error was divided by.
    pub units: Option<ArrayView2<'a, f64>>,
}

/// Writes the posterior means, standard deviations and local false sign rates, and returns the log-likelihood.
pub fn fit_each_condition(
    estimates: ArrayView2<f64>,
    errors: ArrayView2<f64>,
    options: &UnivariateOptions,
    [mut mean, mut sd, mut lfsr]: [ArrayViewMut2<f64>; 3],
    progress: &Progress,
) -> Result<f64, Error> {
    Error::unless_sized("Shat", errors.dim() == estimates.dim())?;
    let (one, pattern) = (Array3::ones((1, 1, 1)), Pattern::new("the pattern", Array2::ones((1, 1)).view())?);
    let axis = ndarray::Axis(1);
    let columns = mean
        .axis_chunks_iter_mut(axis, 1)
        .zip(sd.axis_chunks_iter_mut(axis, 1))
        .zip(lfsr.axis_chunks_iter_mut(axis, 1));
    let parts = parallel::try_map(columns.enumerate(), |(c, ((mean, sd), lfsr))| {
        let column = s![.., c..=c];
        let data = Data::new(estimates.slice(column), errors.slice(column), one.view(), None)?;
        let grid = match options.grid {
            Some(grid) => grid.to_vec(),
            None => automatic_grid(data.estimates, data.errors, options.multiplier)?,
        };
        let prior = Prior { patterns: vec![pattern.clone()], grid, point_mass: options.point_mass };
        let weights = fit_weights(data, &prior, options.penalties, None, progress)?.weights;
        let mut logs = Array2::zeros((data.tests(), 1));
        let outputs = Outputs {
            log_likelihood: Some(logs.view_mut()),
            mean: Some(mean),
            sd: Some(sd),
            lfsr: Some(lfsr),
            ..Default::default()
        };
        let units = options.units.as_ref().map(|units| units.slice(column));
        posterior(data, &prior, &weights, &PosteriorOptions { units, ..Default::default() }, outputs, progress)?;
        Ok::<_, Error>(logs.sum())
    })?;
    Ok(parts.iter().sum())
}
