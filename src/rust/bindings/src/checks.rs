//! What `R/checks.R` cannot do in R: scan a large argument without a copy, and ask whether a result will fit.

use crate::convert::{slice, to_positions};
use crate::run::{Failure, Reply};
use extendr_api::prelude::*;
use numeric::{memory, simd};

// The position of the first NA, NaN or infinity of a double or integer vector; 0 if none.
#[extendr]
fn rs_first_non_finite(x: Robj) -> Reply<f64> {
    let index = if x.is_real() {
        simd::first_non_finite(slice(&x)?)
    } else {
        slice::<i32>(&x)?.iter().position(|value| value.is_na())
    };
    Ok(index.map_or(0.0, |index| index as f64 + 1.0))
}

#[extendr]
fn rs_all_missing(x: Robj) -> Reply<bool> {
    Ok(slice::<f64>(&x)?.chunks(1024).all(|values| values.iter().fold(true, |all, value| all & value.is_nan())))
}

#[extendr]
fn rs_require_memory(bytes: f64, from: &str) -> Reply<()> {
    memory::require(bytes, "the result")
        .map_err(|halt| Failure::Message(format!("{halt} Its size follows from {from}.")))
}

// As `which(x < low | x > high)`, without the logical vectors.
#[extendr]
fn rs_rows_outside(x: Robj, low: f64, high: f64) -> Reply<Robj> {
    let (x, is_outside) = (slice::<f64>(&x)?, |x: &f64| (*x < low) | (*x > high));
    let count = numeric::vectorized!(x.iter().filter(|x| is_outside(x)).count());
    Ok(to_positions(&Vec::from_iter((0..x.len()).filter(|&row| is_outside(&x[row])).take(count))))
}

extendr_module! {
    mod checks;
    fn rs_first_non_finite;
    fn rs_all_missing;
    fn rs_require_memory;
    fn rs_rows_outside;
}
