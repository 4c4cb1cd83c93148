//! Long columns as matrices. A value whose row is NA is left out.

use super::fields::to_numbers;
use crate::convert::{allocate, slice, slice_mut};
use crate::run::Reply;
use extendr_api::prelude::*;

/// Each value with its row and column, counted from 0.
fn cells<'a>(values: &'a Robj, rows: &'a Robj, columns: &'a Robj) -> Reply<impl Iterator<Item = (f64, usize, usize)>> {
    let cells = slice::<f64>(values)?.iter().zip(slice::<i32>(rows)?).zip(slice::<i32>(columns)?);
    Ok(cells.filter(|((_, row), _)| **row > 0).map(|((&x, &row), &column)| (x, row as usize - 1, column as usize - 1)))
}

#[extendr]
fn rs_spread(values: Robj, rows: Robj, columns: Robj, row_names: Robj, column_names: Robj) -> Reply<Robj> {
    let height = row_names.len();
    let mut matrix = allocate::<f64>(&[height, column_names.len()])?;
    matrix.set_attrib(sym!(dimnames), list!(row_names, column_names))?;
    let out = slice_mut(&mut matrix)?;
    out.fill(f64::na());
    cells(&values, &rows, &columns)?.for_each(|(x, row, column)| out[column * height + row] = x);
    Ok(matrix)
}

// Of the values that are not NA in each of `count` columns.
#[extendr]
fn rs_group_medians(values: Robj, rows: Robj, columns: Robj, count: usize) -> Reply<Robj> {
    let mut groups = vec![Vec::new(); count];
    cells(&values, &rows, &columns)?.filter(|cell| !cell.0.is_nan()).for_each(|(x, _, column)| groups[column].push(x));
    to_numbers(groups.iter_mut().map(|group| match group.len() {
        0 => f64::NAN,
        len => {
            [(len - 1) / 2, len / 2].map(|i| *group.select_nth_unstable_by(i, f64::total_cmp).1).iter().sum::<f64>()
                / 2.0
        }
    }))
}

extendr_module! {
    mod effects;
    fn rs_spread;
    fn rs_group_medians;
}
