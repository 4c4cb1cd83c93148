//! Dissimilarities between observed rows, in double precision.
//!
//! Each is summed over the columns in order from differences, as `stats::dist` does, so that
//! duplicates are exactly zero apart and ties fall the same way.

use ndarray::ArrayView2;
use numeric::{Progress, memory, parallel, vectorized};

use crate::error::{Error, ensure};
use crate::lanes::{LANES, greater};
use crate::options::{CustomMetric, Metric};
use crate::panels::Panels;

/// Squares of larger dissimilarities, times a cluster size, would overflow.
const LARGEST: f64 = 1e140;

/// One value for each pair of rows, in the order of an R `dist`.
#[derive(Clone, Debug)]
pub struct Pairs {
    pub rows: usize,
    pub values: Vec<f64>,
}

impl Pairs {
    pub fn bytes(rows: usize) -> f64 {
        4.0 * (rows as f64).powi(2)
    }

    /// Where the pairs of `row` with later rows begin.
    #[inline(always)]
    pub fn start(&self, row: usize) -> usize {
        row * (2 * self.rows - row - 1) / 2
    }

    /// The position of the pair of two different rows.
    #[inline(always)]
    pub fn position(&self, a: usize, b: usize) -> usize {
        self.start(a.min(b)) + a.abs_diff(b) - 1
    }

    #[inline(always)]
    pub fn later(&self, row: usize) -> &[f64] {
        &self.values[self.start(row)..][..self.rows - row - 1]
    }

    pub fn map(mut self, f: impl Fn(f64) -> f64) -> Self {
        self.values.iter_mut().for_each(|value| *value = f(*value));
        self
    }

    /// Refuses values that clustering cannot work with.
    pub fn checked(self) -> Result<Self, Error> {
        let usable = self.values.iter().fold(true, |all, value| all & (value.abs() < LARGEST));
        if usable { Ok(self) } else { Err(Error::Overflow) }
    }
}

pub fn squared_euclidean(x: ArrayView2<f64>, progress: &Progress) -> Result<Pairs, Error> {
    let panels = 8.0 * x.nrows().next_multiple_of(LANES) as f64 * x.ncols() as f64;
    memory::require(panels + Pairs::bytes(x.nrows()), "the distances between the rows of `x`")?;
    fold_pairs(&Panels::from_rows(x), add_square, progress)
}

pub fn dissimilarities(x: ArrayView2<f64>, metric: Metric, progress: &Progress) -> Result<Pairs, Error> {
    let mut points = Panels::from_rows(x);
    let columns = x.ncols() as f64;
    // Columns where both rows are zero do not count in the Canberra and binary distances.
    let per_counted = |mut sums: Pairs, finish: &dyn Fn(f64, f64) -> f64| {
        let counts = fold_pairs(&points, |sum, u, v| sum + one_if((u != 0.0) | (v != 0.0)), progress)?;
        for (sum, &count) in sums.values.iter_mut().zip(&counts.values) {
            *sum = if count > 0.0 { finish(*sum, count) } else { 0.0 };
        }
        Ok::<_, Error>(sums)
    };
    match metric {
        Metric::Euclidean => fold_pairs(&points, add_square, progress)?.map(f64::sqrt),
        Metric::Maximum => fold_pairs(&points, |most, u, v| greater((u - v).abs(), most), progress)?,
        Metric::Manhattan => fold_pairs(&points, |sum, u, v| sum + (u - v).abs(), progress)?,
        Metric::Minkowski(power) => minkowski(&points, power, progress)?,
        Metric::Canberra => {
            let step = |sum, u: f64, v: f64| sum + (u - v).abs() / greater(u.abs() + v.abs(), f64::MIN_POSITIVE);
            per_counted(fold_pairs(&points, step, progress)?, &|sum, count| sum / (count / columns))?
        }
        Metric::Binary => {
            let step = |sum, u, v| sum + one_if((u != 0.0) != (v != 0.0));
            per_counted(fold_pairs(&points, step, progress)?, &|sum, count| sum / count)?
        }
        Metric::Correlation => {
            points.standardise_rows();
            fold_pairs(&points, add_square, progress)?.map(|square| square / 2.0)
        }
    }
    .checked()
}

pub fn custom_dissimilarities(x: ArrayView2<f64>, metric: CustomMetric) -> Result<Pairs, Error> {
    let (rows, values) = (x.nrows(), metric(x)?);
    ensure(values.len() == rows * (rows - 1) / 2, "a custom metric must give one value for each pair of rows")?;
    Pairs { rows, values }.checked()
}

fn minkowski(points: &Panels<f64>, power: f64, progress: &Progress) -> Result<Pairs, Error> {
    let sums = fold_pairs(points, |sum, u, v| sum + (u - v).abs().powf(power), progress)?;
    Ok(sums.map(|sum| sum.powf(1.0 / power)))
}

#[inline(always)]
fn add_square(sum: f64, u: f64, v: f64) -> f64 {
    sum + (u - v) * (u - v)
}

#[inline(always)]
fn one_if(condition: bool) -> f64 {
    if condition { 1.0 } else { 0.0 }
}

fn fold_pairs(
    points: &Panels<f64>,
    step: impl Fn(f64, f64, f64) -> f64 + Copy + Sync,
    progress: &Progress,
) -> Result<Pairs, Error> {
    let n = points.rows();
    let mut values = vec![0.0; n * (n - 1) / 2];
    let mut rest = values.as_mut_slice();
    let mut rows: Vec<&mut [f64]> = (0..n).filter_map(|row| rest.split_off_mut(..n - row - 1)).collect();
    parallel::try_map(rows.chunks_mut(LANES).enumerate(), |(a, band)| {
        for b in a..points.count() {
            progress.check()?;
            let block = vectorized!(points.compare(a, b, step));
            for (lane, (later, sums)) in band.iter_mut().zip(&block).enumerate() {
                let row = a * LANES + lane;
                let (first, end) = ((b * LANES).max(row + 1), b * LANES + points.height(b));
                later[first - row - 1..end - row - 1].copy_from_slice(&sums.0[first - b * LANES..end - b * LANES]);
            }
        }
        Ok::<_, Error>(())
    })?;
    Ok(Pairs { rows: n, values })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{close, gaussian};
    use ndarray::ArrayView1;
    use proptest::prelude::*;

    fn plain(metric: Metric, u: ArrayView1<f64>, v: ArrayView1<f64>) -> f64 {
        let gaps = (&u - &v).abs();
        let counted: Vec<usize> = (0..u.len()).filter(|&j| u[j] != 0.0 || v[j] != 0.0).collect();
        let mean = |term: &dyn Fn(usize) -> f64| counted.iter().map(|&j| term(j)).sum::<f64>() / counted.len() as f64;
        match metric {
            Metric::Euclidean => gaps.dot(&gaps).sqrt(),
            Metric::Maximum => gaps.fold(0.0, |most, &gap| gap.max(most)),
            Metric::Manhattan => gaps.sum(),
            Metric::Minkowski(power) => gaps.powf(power).sum().powf(1.0 / power),
            Metric::Canberra => u.len() as f64 * mean(&|j| gaps[j] / (u[j].abs() + v[j].abs())),
            Metric::Binary => mean(&|j| one_if(u[j] == 0.0 || v[j] == 0.0)),
            Metric::Correlation => {
                let (u, v) = (&u - u.mean().unwrap(), &v - v.mean().unwrap());
                1.0 - u.dot(&v) / (u.dot(&u) * v.dot(&v)).sqrt()
            }
        }
    }

    proptest! {
        #![proptest_config(numeric::seeded_cases!(12))]

        #[test]
        fn every_metric_follows_its_formula(n in 2..40_usize, p in 30..300_usize, seed: u64) {
            use Metric::*;
            let x = gaussian(n, p, seed).mapv(|value| if value.abs() < 0.5 { 0.0 } else { value });
            for metric in [Euclidean, Maximum, Manhattan, Minkowski(1.5), Canberra, Binary, Correlation] {
                let pairs = dissimilarities(x.view(), metric, &Progress::default()).unwrap();
                for (a, b) in (0..n).flat_map(|a| (0..a).map(move |b| (a, b))) {
                    let expected = plain(metric, x.row(a), x.row(b));
                    prop_assert!(close(pairs.values[pairs.position(a, b)], expected, 1e-12), "{metric:?}");
                }
            }
        }
    }
}
