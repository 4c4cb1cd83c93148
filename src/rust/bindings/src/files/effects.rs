//! The long columns of aligned studies as matrices. `studies` is a list with the `rows` of each, as `align_studies()`
//! describes them.

use super::fields::to_numbers;
use super::strings::Texts;
use crate::convert::{Element, Fields, allocate, slice, slice_mut, to_vector};
use crate::lists::{Elements, new_list};
use crate::run::Reply;
use extendr_api::prelude::*;
use numeric::vectorized;
use variants::ranks::Ranks;

// The distinct `keys` of a list of vectors of whole numbers, in order, and `with_ranks`, those of all their elements.
// The vectors are all integers or all doubles.
#[extendr]
fn rs_rank_keys(parts: List, with_ranks: bool) -> Reply {
    fn rank<T: Element>(parts: &[Robj], with_ranks: bool, to: impl Fn(T) -> i64 + Copy, from: fn(i64) -> T) -> Reply {
        let parts = parts.iter().map(slice::<T>).collect::<Reply<Vec<_>>>()?;
        let found = Ranks::new(parts.iter().copied().flatten().copied().map(to));
        let ranked = if with_ranks { &parts[..] } else { &[] };
        let mut ranks = allocate::<i32>(&[ranked.iter().map(|part| part.len()).sum()])?;
        let mut rest = slice_mut::<i32>(&mut ranks)?;
        for &part in ranked {
            let out = rest.split_off_mut(..part.len()).unwrap_or_default();
            out.iter_mut().zip(part).for_each(|(rank, &key)| *rank = found.of(to(key)));
        }
        Ok(list!(keys = to_vector(&Vec::from_iter(found.distinct.into_iter().map(from)))?, ranks = ranks))
    }
    match parts.as_slice() {
        parts if parts.iter().any(Robj::is_real) => rank(parts, with_ranks, |key: f64| key as i64, |key| key as f64),
        parts => rank::<i32>(parts, with_ranks, i64::from, |key| key as i32),
    }
}

// Each study's `rows` at its own places among `chosen`. R takes several times as long over each short column.
#[extendr]
fn rs_choose_rows(studies: List, chosen: List) -> Reply<Robj> {
    fn gather<T: Element>(column: &Robj, rows: impl ExactSizeIterator<Item = usize>, out: &mut Elements) -> Reply<()> {
        let values = slice::<T>(column)?;
        out.vector(rows.map(|row| values[row]))
    }
    let cut = |study: &Robj, places: &Robj, out: &mut Elements| {
        let rows = slice::<i32>(places)?.iter().map(|&place| place as usize - 1);
        for column in List::try_from(study)?.as_slice() {
            match column.rtype() {
                Rtype::Null => out.skip(),
                Rtype::Strings => Texts::new(column)?.at(rows.clone(), out)?,
                Rtype::Doubles => gather::<f64>(column, rows.clone(), out)?,
                _ => gather::<i32>(column, rows.clone(), out)?,
            }
        }
        out.name_as(study);
        Ok(())
    };
    new_list(studies.len(), |out| {
        let mut pairs = studies.as_slice().iter().zip(chosen.as_slice());
        pairs.try_for_each(|(study, places)| out.list(study.len(), |out| cut(study, places, out)))
    })
}

/// The column of each of the studies' rows, from 0. `widths` gives each study one for each trait, or one for all.
fn columns(studies: &[Fields], widths: &Robj) -> Reply<Vec<u32>> {
    let (mut columns, mut before) = (Vec::new(), 0);
    for (study, &width) in studies.iter().zip(slice::<i32>(widths)?) {
        let traits = slice::<i32>(study.raw("trait")?)?;
        vectorized!(columns.extend(traits.iter().map(|&own| (before + own.min(width) - 1) as u32)));
        before += width;
    }
    Ok(columns)
}

fn each_study(studies: &List) -> Reply<Vec<Fields>> {
    studies.as_slice().iter().map(|study| Ok(Fields::new(&List::try_from(study)?))).collect()
}

// How many rows each column has.
#[extendr]
fn rs_column_sizes(studies: List, widths: Robj) -> Reply<Robj> {
    let mut sizes = vec![0; slice::<i32>(&widths)?.iter().sum::<i32>() as usize];
    let columns = columns(&each_study(&studies)?, &widths)?;
    columns.chunk_by(|a, b| a == b).for_each(|run| sizes[run[0] as usize] += run.len() as i32);
    to_vector(&sizes)
}

// A matrix with these `dimnames` for each of `fields`. Each of the studies' rows has its place in `rows`, or NA to be
// left out, and each of their columns has its place in `places`.
#[extendr]
fn rs_spread(studies: List, widths: Robj, fields: Vec<String>, rows: Robj, places: Robj, dimnames: List) -> Reply {
    let (studies, rows, places) = (each_study(&studies)?, slice::<i32>(&rows)?, slice::<i32>(&places)?);
    let (columns, shape) = (columns(&studies, &widths)?, [dimnames.elt(0)?.len(), dimnames.elt(1)?.len()]);
    let cell = |(&row, &column): (&i32, &u32)| match row {
        ..=0 => usize::MAX,
        _ => (places[column as usize] as usize - 1) * shape[0] + row as usize - 1,
    };
    let cells = Vec::from_iter(rows.iter().zip(&columns).map(cell));
    let spread = |field: &str| {
        let mut matrix = allocate::<f64>(&shape)?;
        matrix.set_attrib(sym!(dimnames), &dimnames)?;
        let (out, mut before) = (slice_mut(&mut matrix)?, 0);
        out.fill(f64::na());
        for study in &studies {
            let values = study.find(field).map_or(Ok(&[][..]), slice::<f64>)?;
            for (&x, &cell) in values.iter().zip(&cells[before..]) {
                if let Some(out) = out.get_mut(cell) {
                    *out = x;
                }
            }
            before += study.raw("trait")?.len();
        }
        Ok(matrix)
    };
    let (mut matrices, mut empty) = (Vec::<Robj>::new(), None::<Robj>);
    for field in &fields {
        // The fields that no study has share one matrix.
        let is_absent = studies.iter().all(|study| study.find(field).is_none());
        matrices.push(empty.clone().filter(|_| is_absent).map_or_else(|| spread(field), Reply::Ok)?);
        empty = empty.or_else(|| matrices.last().filter(|_| is_absent).cloned());
    }
    Ok(List::from_values(matrices))
}

// Of the values that are not NA.
#[extendr]
fn rs_column_medians(x: Robj) -> Reply<Robj> {
    let mut known = Vec::new();
    to_numbers(slice::<f64>(&x)?.chunks(x.nrows().max(1)).map(|column| {
        // Most studies have one size throughout, or none.
        if column.iter().fold(true, |same, value| same & (value.to_bits() == column[0].to_bits())) {
            return column[0];
        }
        known.clear();
        known.extend(column.iter().filter(|value| !value.is_nan()));
        let Some(last) = known.len().checked_sub(1) else { return f64::NAN };
        let middle = [last / 2, last.div_ceil(2)].map(|i| *known.select_nth_unstable_by(i, f64::total_cmp).1);
        (middle[0] + middle[1]) / 2.0
    }))
}

extendr_module! {
    mod effects;
    fn rs_rank_keys;
    fn rs_choose_rows;
    fn rs_column_sizes;
    fn rs_spread;
    fn rs_column_medians;
}
