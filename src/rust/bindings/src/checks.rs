//! Scans of large arguments for `R/checks.R`, which R could only do with a temporary copy.

use crate::convert::slice;
use crate::run::Reply;
use extendr_api::prelude::*;
use numeric::simd;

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

extendr_module! {
    mod checks;
    fn rs_first_non_finite;
}
