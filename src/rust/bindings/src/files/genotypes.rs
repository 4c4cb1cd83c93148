//! The private `$source` of a panel (see `R/genotypes-source.R`), and the genotypes and scores that come from it.

use super::disk::paths;
use super::fields::to_numbers;
use super::strings::Texts;
use crate::convert::{Element, Fields, allocate, indices, matrix, optional, slice, slice_mut, to_vector};
use crate::run::{Failure, Reply, run};
use extendr_api::prelude::*;
use genotypes::score::{Weight, score};
use genotypes::{File, Format, Places, Source, describe};
use std::path::PathBuf;

/// Nanoseconds to read one sample's genotype, roughly: PLINK's calls need next to no decoding.
const DECODING: (f64, f64) = (0.05, 2.0);

pub fn format(name: Option<&[u8]>) -> Format {
    match name {
        Some(b"pgen") => Format::Pgen,
        Some(b"bgen") => Format::Bgen,
        Some(b"vcf") => Format::Vcf,
        _ => Format::Bed,
    }
}

pub struct Panel {
    fields: Fields,
    places: Fields,
    /// Each file that the panel was read from, with the stamp that it then had.
    stamps: Vec<(PathBuf, String)>,
}

impl Panel {
    pub fn new(source: &Robj) -> Reply<Self> {
        let fields = Fields::new(&List::try_from(source)?);
        let stamps = Texts::new(fields.raw("stamps")?)?.iter();
        let stamps = stamps.map(|stamp| String::from_utf8_lossy(stamp.unwrap_or_default()).into_owned());
        let stamps = paths(fields.raw("stamped")?)?.into_iter().zip(stamps).collect();
        Ok(Self { places: Fields::new(&List::try_from(fields.raw("places")?)?), fields, stamps })
    }

    fn files(&self) -> Reply<Vec<File>> {
        let formats = Texts::new(self.fields.raw("formats")?)?.iter().map(format);
        let files =
            paths(self.fields.raw("paths")?)?.into_iter().zip(formats).zip(slice::<i32>(self.fields.raw("records")?)?);
        Ok(files.map(|((path, format), &records)| File { path, format, records: records as usize }).collect())
    }

    fn check_unchanged(&self) -> Reply<()> {
        match self
            .stamps
            .iter()
            .map(|(path, then)| Ok((path, stamp(path)? == *then)))
            .find(|x| !matches!(x, Ok((_, true))))
        {
            Some(found) => found.and_then(|(path, _)| Err(genotypes::Error::Changed(path.clone()).into())),
            None => Ok(()),
        }
    }

    /// Gives `job` the genotypes and the nanoseconds to read a variant. The files must be as they were, both
    /// before and after: a change during the job outranks whatever it made of them.
    pub fn with<T>(&self, job: impl FnOnce(&Source, f64) -> Reply<T>) -> Reply<T> {
        self.check_unchanged()?;
        let column = |name| slice::<i32>(self.places.raw(name)?);
        let places = Places {
            file: column("file")?,
            offset: slice(self.places.raw("offset")?)?,
            within: column("within")?,
            allele: column("allele")?,
            alleles: column("alleles")?,
            row: column("row").ok(),
        };
        let (files, samples, dosages) =
            (self.files()?, self.fields.get("samples")?, self.fields.get::<bool>("dosages")?);
        let is_light = !dosages && files.iter().all(|file| matches!(file.format, Format::Bed | Format::Pgen));
        let cost = 50.0 + samples as f64 * if is_light { DECODING.0 } else { DECODING.1 };
        let result = job(&Source::new(files, places, samples, dosages), cost);
        self.check_unchanged().and(result)
    }
}

fn stamp(path: &PathBuf) -> Reply<String> {
    let stamp = disk::stamp(path).map_err(|error| Failure::Message(format!("Cannot read {path:?}: {error}.")))?;
    Ok(format!("{stamp:016x}"))
}

/// A logical vector without NA.
pub fn flags(x: &Robj) -> Reply<Vec<bool>> {
    Ok(slice::<i32>(x)?.iter().map(|&flag| flag != 0).collect())
}

#[extendr]
fn rs_stamps(files: Robj) -> Reply<Vec<String>> {
    paths(&files)?.iter().map(stamp).collect()
}

// Whether any file may hold dosages. Each must suit its tables.
#[extendr]
fn rs_panel_inspect(source: Robj) -> Reply<bool> {
    let panel = Panel::new(&source)?;
    panel.with(|source, _| panel.files()?.iter().try_fold(false, |any, file| Ok(any | file.inspect(source.samples())?)))
}

fn counts<T: Element + Send + Sync>(
    panel: &Panel,
    (samples, variants): (Option<&[usize]>, &[usize]),
    names: List,
    values: (impl Fn(f32) -> T + Send + Sync, T),
) -> Reply<Robj> {
    panel.with(|source, cost| {
        let mut counts = allocate::<T>(&[samples.map_or(source.samples(), <[usize]>::len), variants.len()])?;
        counts.set_attrib(sym!(dimnames), names)?;
        let out = slice_mut(&mut counts)?;
        run("Reading genotypes", out.len() as f64 + cost * variants.len() as f64, |progress| {
            describe::counts(source, (samples, variants), values, out, progress)
        })?;
        Ok(counts)
    })
}

// Doubles if the panel has dosages, and otherwise integers. NULL is all `samples`.
#[extendr]
fn rs_panel_counts(source: Robj, samples: Robj, variants: Robj, names: List) -> Reply<Robj> {
    let (panel, samples, variants) = (Panel::new(&source)?, optional(&samples, indices)?, indices(&variants)?);
    let chosen = (samples.as_deref(), &variants[..]);
    if panel.fields.get("dosages")? {
        counts(&panel, chosen, names, (f64::from, f64::na()))
    } else {
        // An integer cast that needs no check, which is what lets it vectorise.
        counts(&panel, chosen, names, (|count| i32::from(count > 0.5) + i32::from(count > 1.5), i32::MIN))
    }
}

#[extendr]
fn rs_panel_describe(source: Robj) -> Reply {
    let described = Panel::new(&source)?.with(|source, cost| {
        let work = cost * source.variants() as f64;
        run("Reading genotypes", work, |progress| describe::frequencies_and_missing(source, progress))
    })?;
    let (frequency, missing): (Vec<f64>, Vec<f64>) = described.into_iter().unzip();
    Ok(list!(effect_allele_frequency = to_numbers(frequency)?, missing = to_vector(&missing)?))
}

// A column for each of `count` scores. Each weight has a `variant`, a `score`, `sex_linked` and a row of `values`.
#[extendr]
fn rs_panel_scores(source: Robj, weights: List, males: Robj, count: usize) -> Reply<Robj> {
    let (fields, males) = (Fields::new(&weights), indices(&males)?);
    let (values, sex_linked) = (matrix::<f64>(fields.raw("values")?)?, flags(fields.raw("sex_linked")?)?);
    let rows = indices(fields.raw("variant")?)?.into_iter().zip(indices(fields.raw("score")?)?).enumerate();
    let weight = |(row, (variant, score))| Weight {
        variant,
        score,
        values: [0, 1, 2].map(|copies| values[(row, copies)]),
        sex_linked: sex_linked[row],
    };
    let mut weights: Vec<_> = rows.map(weight).collect();
    Panel::new(&source)?.with(|source, cost| {
        let mut scores = allocate::<f64>(&[source.samples(), count])?;
        let (out, work) = (slice_mut::<f64>(&mut scores)?, 2.0 * cost * weights.len() as f64);
        run("Scoring", work, |progress| score(source, &mut weights, &males, out, progress))?;
        Ok(scores)
    })
}

extendr_module! {
    mod genotypes;
    fn rs_stamps;
    fn rs_panel_inspect;
    fn rs_panel_counts;
    fn rs_panel_describe;
    fn rs_panel_scores;
}
