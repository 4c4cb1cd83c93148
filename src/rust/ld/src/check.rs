//! The one validator: whether a user's matrix is LD, to within rounding.

use crate::sweep::{GROUP, Square};
use crate::{Ld, Row};
use numeric::parallel::{self, blocks, try_map};
use numeric::{Halt, Progress, simd};

/// How far a correlation may be from what it should be, having been rounded to three decimals.
pub const ROUNDING: f64 = 1.5e-3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// Not a finite number.
    Missing,
    Asymmetric,
    /// Not 1 for correlations; negative for cross-products.
    Diagonal,
    /// Beyond -1 or 1.
    Range,
}

/// A faulty entry, as data, so that the caller can name its variants. Positions count from 0.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("The LD is faulty ({kind:?}): [{row}, {column}] is {value}, and its mirror image {mirrored}.")]
pub struct Fault {
    pub kind: Kind,
    pub row: usize,
    pub column: usize,
    pub value: f64,
    pub mirrored: f64,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error(transparent)]
    Halt(#[from] Halt),
}

/// The rule for one correlation and its mirror image.
pub(crate) fn entry(row: usize, column: usize, value: f64, mirrored: f64) -> Result<(), Fault> {
    let kind = match () {
        () if !value.is_finite() => Kind::Missing,
        () if !mirrored.is_finite() => return entry(column, row, mirrored, value),
        () if row == column && (value - 1.0).abs() > ROUNDING => Kind::Diagonal,
        () if (value - mirrored).abs() > ROUNDING => Kind::Asymmetric,
        () if value.abs().max(mirrored.abs()) > 1.0 + ROUNDING => Kind::Range,
        () => return Ok(()),
    };
    Err(Fault { kind, row, column, value, mirrored })
}

/// Checks a user's dense matrix or blocks in one pass. Other layouts were checked when they were made.
pub fn correlations(ld: Ld, progress: &Progress) -> Result<(), Error> {
    let squares = match ld {
        Ld::Dense { size, values } => vec![(0, Square { size, values })],
        Ld::Blocks(blocks) => blocks.iter().map(|b| (b.first, Square { size: b.size, values: b.values })).collect(),
        Ld::Banded { .. } | Ld::Sparse { .. } => Vec::new(),
    };
    // Every block is checked, so that the fault reported is the first on any number of threads.
    let outcomes = parallel::map(squares, |(first, matrix)| {
        check(matrix, &vec![1.0; matrix.size], true, progress).map_err(|error| match error {
            Error::Fault(fault) => Fault { row: first + fault.row, column: first + fault.column, ..fault }.into(),
            halt => halt,
        })
    });
    outcomes.into_iter().collect()
}

/// As [`correlations`], for X'X: the rule applies once it is scaled to a unit diagonal.
pub fn cross_products(size: usize, values: &[f64], progress: &Progress) -> Result<(), Error> {
    let diagonal = || values.iter().copied().step_by(size + 1);
    if let Some((j, value)) = diagonal().enumerate().find(|&(_, sum)| sum < 0.0) {
        return Err(Fault { kind: Kind::Diagonal, row: j, column: j, value, mirrored: value }.into());
    }
    let scale: Vec<f64> = diagonal().map(|sum| if sum > 0.0 { sum.sqrt().recip() } else { 0.0 }).collect();
    check(Square { size, values }, &scale, false, progress)
}

/// Whether there are positive correlations between variants but no negative one, as in a matrix of r².
pub fn looks_squared(ld: Ld) -> bool {
    let mut positive = false;
    for j in 0..ld.size() {
        let mut negative = false;
        match ld.row(j) {
            Row::Dense { values, .. } if positive => negative = simd::min(values) < 0.0,
            row => row.for_each(|k, r| (negative, positive) = (negative | (r < 0.0), positive | (k != j && r > 0.0))),
        }
        if negative {
            return false;
        }
    }
    positive
}

fn check(matrix: Square, scale: &[f64], unit: bool, progress: &Progress) -> Result<(), Error> {
    let (symmetric, largest) = survey(matrix, scale, progress)?;
    if !symmetric {
        find_missing(matrix)?;
    }
    if unit {
        (0..matrix.size).try_for_each(|j| entry(j, j, matrix.column(j)[j], matrix.column(j)[j]))?;
    }
    if symmetric && !(unit && largest > 1.0 + ROUNDING) {
        return Ok(());
    }
    for columns in blocks(matrix.size, 32) {
        progress.check()?;
        for row in columns.start..matrix.size {
            for column in columns.start..columns.end.min(row) {
                let (value, mirrored) = (matrix.column(column)[row], matrix.column(row)[column]);
                let unit = scale[row] * scale[column];
                entry(row, column, value * unit, mirrored * unit).map_err(|fault| Fault {
                    value,
                    mirrored,
                    ..fault
                })?;
            }
        }
    }
    Ok(())
}

/// Whether the matrix is plainly symmetric, and its largest magnitude. Comparing Ax with A'x for one
/// irregular x reads memory in order, and a missing value spoils both.
fn survey(matrix: Square, scale: &[f64], progress: &Progress) -> Result<(bool, f64), Halt> {
    let irregular = |j: usize| 1.0 + (j as f64 * j as f64 * std::f64::consts::FRAC_1_PI).fract();
    let x: Vec<f64> = scale.iter().enumerate().map(|(j, scale)| scale * irregular(j)).collect();
    let parts = try_map(matrix.column_blocks(), |columns| {
        let (mut gap, mut largest) = (vec![0.0; matrix.size], 0.0f64);
        for group in blocks(columns.len(), GROUP) {
            let group = columns.start + group.start..columns.start + group.end;
            let (dots, magnitude) = matrix.sweep::<true>(group.clone(), 0, &x, &mut gap);
            group.zip(dots).for_each(|(j, dot)| gap[j] -= dot);
            largest = largest.max(magnitude);
        }
        progress.check().map(|()| (gap, largest))
    })?;
    let (mut gap, mut largest) = (vec![0.0; matrix.size], 0.0f64);
    for (part, magnitude) in parts {
        simd::axpy(1.0, &part, &mut gap);
        largest = largest.max(magnitude);
    }
    Ok((gap.iter().zip(scale).all(|(gap, scale)| (gap * scale).abs() < 0.1 * ROUNDING), largest))
}

/// Blames the variant with the most missing values, since its whole column is usually missing.
fn find_missing(matrix: Square) -> Result<(), Fault> {
    let missing = |j: usize| matrix.column(j).iter().filter(|value| !value.is_finite()).count();
    let column = (0..matrix.size).rev().max_by_key(|&j| missing(j)).unwrap_or(0);
    simd::first_non_finite(matrix.column(column))
        .map_or(Ok(()), |row| entry(row, column, matrix.column(column)[row], 0.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Block;
    use crate::testing::{filled, square};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(numeric::seeded_cases!(30))]

        #[test]
        fn one_bad_entry_is_found(row in 0..150usize, offset in 1..150usize) {
            let (column, band) = ((row + offset) % 150, crate::Band::dense(150));
            let sound = square(band.view(&filled(1, &band))).concat();
            let verdict = |changes: &[(usize, f64)]| {
                let mut values = sound.clone();
                changes.iter().for_each(|&(cell, change)| values[cell] += change);
                let blocks = [Block { first: 0, size: 1, values: &[1.0] }, Block { first: 1, size: 150, values: &values }];
                match correlations(Ld::Blocks(&blocks), &Progress::default()) {
                    Err(Error::Fault(fault)) => Some((fault.kind, fault.row + fault.column - 2)),
                    _ => None,
                }
            };
            let (cell, mirror) = (row + 150 * column, column + 150 * row);
            prop_assert_eq!(verdict(&[(cell, 1e-3)]), None);
            prop_assert_eq!(verdict(&[(cell, -0.01)]), Some((Kind::Asymmetric, row + column)));
            prop_assert_eq!(verdict(&[(cell, f64::NAN)]), Some((Kind::Missing, row + column)));
            prop_assert_eq!(verdict(&[(151 * row, -0.1)]), Some((Kind::Diagonal, 2 * row)));
            prop_assert_eq!(verdict(&[(cell, 3.0), (mirror, 3.0)]), Some((Kind::Range, row + column)));
        }
    }

    #[test]
    fn only_a_matrix_without_signs_looks_squared() {
        let looks = |r: f64| looks_squared(Ld::Dense { size: 2, values: &[1.0, r, r, 1.0] });
        assert_eq!([0.3, 0.0, -0.3].map(looks), [true, false, false]);
    }
}
