//! The private `$storage` of an `ld` object: viewing, computing, importing and cutting it.
//!
//! It is a list with `values` alone (a double matrix), or with `offsets` and either `first` or
//! `columns`. Those `values` are 32-bit floats inside an integer vector, which `saveRDS()` keeps exactly.
//! A method may also be lent a user's `blocks`, a list of double matrices.

use super::fields::to_numbers;
use super::genotypes::{Panel, flags};
use crate::convert::{Fields, allocate, indices, optional, slice, slice_mut, to_vector};
use crate::run::{Failure, Reply, run};
use bytemuck::{cast_slice, cast_slice_mut};
use extendr_api::prelude::*;
use genotypes::{Selection, correlate};
use ld::cut::Cut;
use ld::{Band, Block, Ld, Sparse, Values, check, import};
use numeric::Progress;

/// Borrows, with no copy, the storage that `ld_storage()` or `check_ld()` gives in R.
pub struct LdInput<'a> {
    storage: Fields,
    blocks: Vec<Block<'a>>,
}

impl<'a> LdInput<'a> {
    pub fn new(storage: &'a Robj) -> Reply<Self> {
        let (storage, mut blocks) = (Fields::new(&List::try_from(storage)?), Vec::<Block>::new());
        for block in storage.find("blocks").map(List::try_from).transpose()?.iter().flat_map(List::values) {
            let first = blocks.last().map_or(0, |last| last.first + last.size);
            // SAFETY: the list that is borrowed for 'a keeps its elements alive.
            let values = unsafe { &*std::ptr::from_ref(slice::<f64>(&block)?) };
            blocks.push(Block { first, size: block.nrows(), values });
        }
        Ok(Self { storage, blocks })
    }

    pub fn view(&self) -> Reply<Ld<'_>> {
        let storage = &self.storage;
        let Ok(values) = storage.raw("values") else { return Ok(Ld::Blocks(&self.blocks)) };
        let Ok(offsets) = storage.raw("offsets") else {
            return Ok(Ld::Dense { size: values.nrows(), values: slice(values)? });
        };
        let (offsets, values) = (slice(offsets)?, cast_slice(slice::<i32>(values)?));
        Ok(match storage.raw("first") {
            Ok(first) => Ld::Banded { first: cast_slice(slice::<i32>(first)?), offsets, values },
            Err(_) => Ld::Sparse { offsets, columns: cast_slice(slice::<i32>(storage.raw("columns")?)?), values },
        })
    }
}

fn ld_failure(error: check::Error) -> Failure {
    let check::Error::Fault(fault) = error else { return error.into() };
    let kind = match fault.kind {
        check::Kind::Missing => "ld_missing",
        check::Kind::Asymmetric => "ld_asymmetric",
        check::Kind::Diagonal => "ld_diagonal",
        check::Kind::Range => "ld_range",
    };
    Failure::Fault { kind, index: vec![fault.row, fault.column], values: vec![fault.value, fault.mirrored] }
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
        Values::Double(slice_mut(&mut values)?)
    } else {
        values = allocate::<i32>(&[band.entries()])?;
        Values::Single(cast_slice_mut(slice_mut::<i32>(&mut values)?))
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
fn rs_ld_compute(source: Robj, variants: Robj, swapped: Robj, samples: Robj, shape: List) -> Reply {
    let (panel, variants, swapped, shape) =
        (Panel::new(&source)?, indices(&variants)?, flags(&swapped)?, Fields::new(&shape));
    let (samples, labels) = (optional(&samples, indices)?, shape.find("labels"));
    let groups = shape.find("groups").map(indices).transpose()?;
    let band = match &groups {
        Some(groups) => Band::covering(groups),
        None if labels.is_some() => Band::dense(variants.len()),
        None => Band::window(slice(shape.raw("chromosomes")?)?, slice(shape.raw("coordinates")?)?, shape.get("width")?),
    };
    let selection =
        Selection { variants: &variants, swapped: &swapped, samples: samples.as_deref(), groups: groups.as_deref() };
    let (storage, summary) = panel.with(|source, reading| {
        // A pair costs a few hundredths of what reading a variant does.
        let cost = 2.0 + reading * (0.02 + 2.0 * band.size() as f64 / band.entries() as f64);
        filled(&band, labels, cost, |out, progress| correlate(source, selection, &band, out, progress))
    })?;
    Ok(list!(storage = storage, frequency = to_numbers(summary.frequency)?, constant = summary.constant as i32))
}

// The result is a matrix if `dense`.
#[extendr]
fn rs_ld_cut(storage: Robj, variants: Robj, swapped: Robj, dense: bool, labels: Robj) -> Reply {
    let (storage, variants) = (LdInput::new(&storage)?, indices(&variants)?);
    let cut = Cut::new(storage.view()?, &variants, &flags(&swapped)?);
    match if dense { Some(Band::dense(variants.len())) } else { cut.band() } {
        Some(band) => {
            Ok(filled(&band, dense.then_some(&labels), 2.0, |out, progress| cut.fill(&band, out, progress))?.0)
        }
        None => sparse_storage(&run("LD", 0.0, |progress| cut.sparse(progress))?),
    }
}

// Whether it looks like r squared. With `cross_products` it is X'X.
#[extendr]
fn rs_ld_check(storage: Robj, cross_products: bool) -> Reply<bool> {
    let input = LdInput::new(&storage)?;
    let ld = input.view()?;
    run("Checking the LD", 0.5 * ld.entries() as f64, |progress| {
        match ld {
            Ld::Dense { size, values } if cross_products => {
                check::cross_products(size, values, progress).map(|()| false)
            }
            _ => check::correlations(ld, progress).map(|()| check::looks_squared(ld)),
        }
        .map_err(ld_failure)
    })
}

// A repaired copy of a matrix or of blocks that have been checked. It is a matrix if `dense`.
#[extendr]
fn rs_ld_repair(storage: Robj, dense: bool, labels: Robj) -> Reply {
    let input = LdInput::new(&storage)?;
    let ld = input.view()?;
    let band = Band::blocks(&ld.independent_blocks().iter().map(|block| block.len()).collect::<Vec<_>>());
    Ok(filled(&band, dense.then_some(&labels), 2.0, |out, progress| import::blocks(ld, &band, out, progress))?.0)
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
    let sparse = run("LD", 0.0, |progress| import::sparse(matrix, transpose, progress).map_err(ld_failure))?;
    sparse_storage(&sparse)
}

extendr_module! {
    mod ld;
    fn rs_ld_compute;
    fn rs_ld_cut;
    fn rs_ld_check;
    fn rs_ld_repair;
    fn rs_ld_from_sparse;
}
