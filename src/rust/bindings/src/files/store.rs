//! LD in files: our store, whose layouts are numbered as in the file, and PolyFun's.

use super::disk::path;
use super::fields::to_numbers;
use super::ld::{LdInput, filled, sparse_storage};
use super::strings::{Texts, to_texts};
use crate::convert::{Fields, indices, slice, to_vector};
use crate::run::{Failure, Reply, run};
use bytemuck::cast_slice;
use extendr_api::prelude::*;
use ld::store::{self, Description, Layout, Precision, Store};
use ld::{Band, Source, Values};
use std::path::{Path, PathBuf};

fn precision(bits: u32) -> Reply<Precision> {
    Precision::from_bits(bits).ok_or_else(|| Failure::Message(format!("`bits` must be 32, 16 or 8, not {bits}.")))
}

fn stored<'a>(storage: &'a Fields, path: &'a Path) -> Reply<Store<'a>> {
    Ok(Store {
        path,
        layout: Layout::ALL[storage.get::<usize>("layout")?],
        precision: precision(storage.get("bits")?)?,
        lengths: cast_slice(slice::<i32>(storage.raw("lengths")?)?),
        values_start: storage.get("values_start")?,
        index: slice(storage.raw("index")?)?,
    })
}

/// Borrows what `ld_source()` gives in R: a store that is left on disk, or any storage in memory.
pub enum LdSource<'a> {
    Memory(LdInput<'a>),
    Store(Fields, PathBuf),
}

impl<'a> LdSource<'a> {
    pub fn new(storage: &'a Robj) -> Reply<Self> {
        let fields = Fields::new(&List::try_from(storage)?);
        Ok(match fields.find("path").map(path).transpose()? {
            Some(path) => Self::Store(fields, path),
            None => Self::Memory(LdInput::new(storage)?),
        })
    }

    pub fn view(&self) -> Reply<Source<'_>> {
        Ok(match self {
            Self::Memory(input) => Source::Memory(input.view()?),
            Self::Store(fields, path) => Source::Store(stored(fields, path)?),
        })
    }
}

#[extendr]
fn rs_ld_write(file: Robj, storage: Robj, variants: List, layout: usize, bits: u32, samples: Robj) -> Reply<()> {
    let (storage, variants) = (LdInput::new(&storage)?, Fields::new(&variants));
    let texts = |name| -> Reply<Vec<_>> {
        let texts = Texts::new(variants.raw(name)?)?.iter().map(|text| text.map(str::from_utf8).transpose());
        let texts = texts.collect::<std::result::Result<_, _>>();
        texts.map_err(|_| {
            Failure::Message(format!("The variants' `{name}` is not valid text. Convert it with `iconv()`."))
        })
    };
    let frequencies = variants.find("effect_allele_frequency").map(slice::<f64>).transpose()?;
    let description = Description {
        layout: Layout::ALL[layout],
        precision: precision(bits)?,
        samples: slice::<f64>(&samples)?[0],
        positions: slice(variants.raw("base_pair_location")?)?.to_vec(),
        frequencies: frequencies.map(<[f64]>::to_vec),
        texts: [texts("rsid")?, texts("chromosome")?, texts("effect_allele")?, texts("other_allele")?],
    };
    let (path, ld) = (path(&file)?, storage.view()?);
    run("Writing LD", ld.entries() as f64, |progress| store::write(&path, ld, &description, progress))
}

#[extendr]
fn rs_ld_open(file: Robj) -> Reply {
    let mut tables = Vec::new();
    let opened = store::open(&path(&file)?, &mut tables)?;
    let Description { layout, precision, samples, positions, frequencies, texts } = opened.description;
    let [rsid, chromosome, effect, other] =
        texts.map(|texts| to_texts(texts.iter().map(|text| text.map(str::as_bytes))));
    Ok(list!(
        variants = list!(
            rsid = rsid,
            chromosome = chromosome,
            base_pair_location = to_vector(&positions)?,
            effect_allele = effect,
            other_allele = other,
            effect_allele_frequency = frequencies.map(to_numbers).transpose()?.unwrap_or_default()
        ),
        n = to_numbers([samples])?,
        storage = list!(
            path = file,
            layout = layout as i32,
            bits = precision as i32,
            lengths = to_vector::<i32>(cast_slice(&opened.lengths))?,
            values_start = opened.values_start as f64,
            index = to_vector(opened.index)?
        )
    ))
}

// The `variants` increase.
#[extendr]
fn rs_ld_load(storage: List, variants: Robj, labels: Robj) -> Reply {
    let (storage, variants) = (Fields::new(&storage), indices(&variants)?);
    let path = path(storage.raw("path")?)?;
    let store = stored(&storage, &path)?;
    if store.layout == Layout::Sparse {
        return sparse_storage(&run("LD", 1e3 * variants.len() as f64, |progress| store.sparse(&variants, progress))?);
    }
    let (band, labels) = (store.band(&variants), (store.layout == Layout::Dense).then_some(&labels));
    Ok(filled(&band, labels, 2.0, |out, progress| store.fill(&variants, &band, out, progress))?.0)
}

// The `chosen` of the file's `size` variants, as a matrix.
#[extendr]
fn rs_polyfun_read(file: Robj, size: usize, chosen: Robj, labels: Robj) -> Reply {
    let (path, chosen) = (path(&file)?, indices(&chosen)?);
    let cost = 10.0 * (size as f64 / chosen.len() as f64).powi(2);
    let read = |out: Values, progress: &_| match out {
        Values::Double(out) => polyfun::read(&path, size, &chosen, out, progress),
        Values::Single(_) => unreachable!("a matrix holds doubles"),
    };
    Ok(filled(&Band::dense(chosen.len()), Some(&labels), cost, read)?.0)
}

extendr_module! {
    mod store;
    fn rs_ld_write;
    fn rs_ld_open;
    fn rs_ld_load;
    fn rs_polyfun_read;
}
