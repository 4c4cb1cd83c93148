//! The private `$storage` of an `ld` object: viewing, computing, importing and cutting it.
//!
//! It is a list with `values` alone (a double matrix), or with `offsets` and either `first` or
//! `columns`. Those `values` are 32-bit floats inside an integer vector, which `saveRDS()` keeps exactly.

use super::fields::to_numbers;
use super::plink::{flags, open_bed};
use crate::convert::{Fields, allocate, indices, optional, slice, slice_mut, to_vector};
use crate::run::{Failure, Reply, run};
use bytemuck::{cast_slice, cast_slice_mut};
use extendr_api::prelude::*;
use genotypes::Ld;
use genotypes::ld::cut::Cut;
use genotypes::ld::{Band, Selection, Sparse, Values, correlate, import};
use numeric::{Progress, memory};

/// Borrows the LD, with no copy, from `Fields::new(&storage)`; `ld_storage()` in R gives that list.
pub fn view(storage: &Fields) -> Reply<Ld<'_>> {
    let values = storage.raw("values")?;
    let Ok(offsets) = storage.raw("offsets") else {
        return Ok(Ld::Dense { size: values.nrows(), values: slice(values)? });
    };
    let (offsets, values) = (slice(offsets)?, cast_slice(slice::<i32>(values)?));
    Ok(match storage.raw("first") {
        Ok(first) => Ld::Banded { first: cast_slice(slice::<i32>(first)?), offsets, values },
        Err(_) => Ld::Sparse { offsets, columns: cast_slice(slice::<i32>(storage.raw("columns")?)?), values },
    })
}

/// Has `job` fill new storage in R's memory. It is a matrix if it has `labels`, which may be NULL.
/// `cost` is the nanoseconds for each entry.
pub fn filled<T: Send, E: Into<Failure> + Send>(
    band: &Band,
    labels: Option<&Robj>,
    cost: f64,
    job: impl FnOnce(Values, &Progress) -> std::result::Result<T, E> + Send,
) -> Reply<(List, T)> {
    let mut values;
    let out = if let Some(labels) = labels {
        values = allocate::<f64>(&[band.size(); 2])?;
        values.set_attrib(sym!(dimnames), list!(labels, labels))?;
        let out = slice_mut(&mut values)?;
        memory::prefer_huge_pages(out);
        Values::Double(out)
    } else {
        values = allocate::<i32>(&[band.entries()])?;
        let out = slice_mut::<i32>(&mut values)?;
        memory::prefer_huge_pages(out);
        Values::Single(cast_slice_mut(out))
    };
    let result = run("LD", cost * band.entries() as f64, |progress| job(out, progress))?;
    if labels.is_some() {
        return Ok((list!(values = values), result));
    }
    let first = to_vector::<i32>(cast_slice(&band.first))?;
    Ok((list!(values = values, offsets = to_vector(&band.offsets)?, first = first), result))
}

pub fn sparse_storage(sparse: &Sparse) -> Reply {
    Ok(list!(
        values = to_vector::<i32>(cast_slice(&sparse.values))?,
        offsets = to_vector(&sparse.offsets)?,
        columns = to_vector::<i32>(cast_slice(&sparse.columns))?
    ))
}

// `shape` has `labels` (dense), `groups` (blocks), or `chromosomes`, `coordinates` and `width`.
#[extendr]
fn rs_ld_compute(bed: Robj, variants: Robj, swapped: Robj, samples: Robj, shape: List) -> Reply {
    let (bed, variants, swapped, shape) = (open_bed(&bed)?, indices(&variants)?, flags(&swapped)?, Fields::new(&shape));
    let (samples, labels) = (optional(&samples, indices)?, shape.raw("labels").ok());
    let groups = shape.raw("groups").ok().map(indices).transpose()?;
    let band = match &groups {
        Some(groups) => Band::covering(groups),
        None if labels.is_some() => Band::dense(variants.len()),
        None => Band::window(slice(shape.raw("chromosomes")?)?, slice(shape.raw("coordinates")?)?, shape.get("width")?),
    };
    let selection =
        Selection { variants: &variants, swapped: &swapped, samples: samples.as_deref(), groups: groups.as_deref() };
    let cost = 2.0 + bed.samples() as f64 * (1e-3 + 0.1 * band.size() as f64 / band.entries() as f64);
    let (storage, summary) =
        filled(&band, labels, cost, |out, progress| correlate(&bed, selection, &band, out, progress))?;
    Ok(list!(storage = storage, frequency = to_numbers(summary.frequency)?, constant = summary.constant as i32))
}

// The result is a matrix if `dense`.
#[extendr]
fn rs_ld_cut(storage: List, variants: Robj, swapped: Robj, dense: bool, labels: Robj) -> Reply {
    let (storage, variants) = (Fields::new(&storage), indices(&variants)?);
    let cut = Cut::new(view(&storage)?, &variants, &flags(&swapped)?);
    match if dense { Some(Band::dense(variants.len())) } else { cut.band() } {
        Some(band) => {
            Ok(filled(&band, dense.then_some(&labels), 2.0, |out, progress| cut.fill(&band, out, progress))?.0)
        }
        None => sparse_storage(&run("LD", 0.0, |progress| cut.sparse(progress))?),
    }
}

#[extendr]
fn rs_ld_from_blocks(blocks: List, dense: bool, labels: Robj) -> Reply {
    let blocks: Vec<Robj> = blocks.values().collect();
    let band = Band::blocks(&blocks.iter().map(|block| block.nrows()).collect::<Vec<_>>());
    let blocks = blocks.iter().map(slice::<f64>).collect::<Reply<Vec<_>>>()?;
    let labels = dense.then_some(&labels);
    let (storage, negative) =
        filled(&band, labels, 2.0, |out, progress| import::blocks(&blocks, &band, out, progress))?;
    Ok(list!(storage = storage, negative = negative))
}

// Whether any value is negative.
#[extendr]
fn rs_ld_check_blocks(blocks: List) -> Reply<bool> {
    let blocks: Vec<Robj> = blocks.values().collect();
    let blocks = blocks.iter().map(slice::<f64>).collect::<Reply<Vec<_>>>()?;
    run("LD", blocks.iter().map(|block| block.len() as f64).sum(), |progress| import::check_blocks(&blocks, progress))
}

fn compressed(slots: &Fields) -> Reply<import::Compressed<'_>> {
    Ok(import::Compressed {
        starts: slice(slots.raw("p")?)?,
        rows: slice(slots.raw("i")?)?,
        values: slice(slots.raw("x")?)?,
    })
}

#[extendr]
fn rs_ld_from_sparse(matrix: List, transpose: List) -> Reply {
    let (matrix, transpose) = (Fields::new(&matrix), Fields::new(&transpose));
    let (matrix, transpose) = (compressed(&matrix)?, compressed(&transpose)?);
    let sparse = run("LD", 0.0, |progress| import::sparse(matrix, transpose, progress))?;
    Ok(list!(storage = sparse_storage(&sparse)?, negative = sparse.values.iter().any(|&r| r < 0.0)))
}

extendr_module! {
    mod ld;
    fn rs_ld_compute;
    fn rs_ld_cut;
    fn rs_ld_from_blocks;
    fn rs_ld_check_blocks;
    fn rs_ld_from_sparse;
}
