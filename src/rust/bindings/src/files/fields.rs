//! The fields that `fread` leaves as text.

use super::strings::{Texts, to_texts};
use crate::convert::{allocate, slice, slice_mut, to_positions, to_vector};
use crate::run::{Reply, run};
use extendr_api::prelude::*;
use numeric::parallel;
use variants::{fields, rounding, spellings};

/// With R's NA for NaN.
pub fn to_numbers(values: impl IntoIterator<Item = f64>) -> Reply<Robj> {
    let na = f64::na();
    to_vector(&values.into_iter().map(|value| if value.is_nan() { na } else { value }).collect::<Vec<_>>())
}

#[extendr]
fn rs_distinct_texts(x: Robj) -> Reply<Robj> {
    Ok(to_positions(&Texts::new(&x)?.firsts()))
}

// `x` in the standard spelling of a `kind` of text. It is not copied if it has that already.
#[extendr]
fn rs_respell(x: Robj, kind: &str) -> Reply<Robj> {
    let respell = match kind {
        "header" => |name: &[u8]| Some(spellings::header_key(name)),
        "chromosome" => spellings::chromosome_name,
        _ => spellings::upper,
    };
    Ok(Texts::new(&x)?.respelled(respell).unwrap_or(x))
}

// The rows whose id is a list or a mark for none, and what each becomes.
#[extendr]
fn rs_irregular_ids(ids: Robj) -> Reply {
    // Each gene of an eQTL file repeats the id.
    let mut last = (&[][..], None);
    let changes = Texts::new(&ids)?.iter().enumerate().filter_map(|(row, id)| {
        if !std::ptr::eq(id?, last.0) {
            last = (id?, fields::first_id(id?));
        }
        let first = last.1;
        (first.map(<[u8]>::len) != id.map(<[u8]>::len)).then_some((row, first))
    });
    let (rows, ids): (Vec<_>, Vec<_>) = changes.unzip();
    Ok(list!(rows = to_positions(&rows), ids = to_texts(ids.into_iter())))
}

#[extendr]
fn rs_split_ids(ids: Robj, alleles: bool) -> Reply {
    let parts: Vec<_> = Texts::new(&ids)?.iter().map(|id| fields::split_id(id?)).collect();
    let positions: Vec<i32> = parts.iter().map(|id| id.as_ref().map_or(i32::MIN, |id| id.position)).collect();
    let spelled = if alleles { &parts[..] } else { &[] };
    Ok(list!(
        chromosome = to_texts(parts.iter().map(|id| Some(id.as_ref()?.chromosome))),
        base_pair_location = to_vector(&positions)?,
        effect_allele = to_texts(spelled.iter().map(|id| id.as_ref()?.alternative)),
        other_allele = to_texts(spelled.iter().map(|id| id.as_ref()?.reference))
    ))
}

// The `values` or their -log10, or the position of the first `bad` text.
#[extendr]
fn rs_parse_numbers(x: Robj, neg_log10: bool) -> Reply {
    let parse = if neg_log10 { fields::neg_log10 } else { fields::number };
    let values = Texts::new(&x)?.iter().enumerate().map(|(row, text)| text.map_or(Some(f64::NAN), parse).ok_or(row));
    Ok(match values.collect::<std::result::Result<Vec<_>, _>>() {
        Ok(values) => list!(values = to_numbers(values)?),
        Err(row) => list!(bad = to_positions(&[row])),
    })
}

// `-log10(p)`, on all threads.
#[extendr]
fn rs_strengths(p: Robj) -> Reply<Robj> {
    const BLOCK: usize = 1 << 14;
    let (p, mut strengths) = (slice::<f64>(&p)?, allocate::<f64>(&[p.len()])?);
    let blocks = slice_mut::<f64>(&mut strengths)?.chunks_mut(BLOCK).zip(p.chunks(BLOCK));
    run("Reading", 8.0 * p.len() as f64, |progress| {
        parallel::try_map(blocks, |(out, p)| {
            out.iter_mut().zip(p).for_each(|(out, p)| *out = -p.log10());
            progress.check()
        })
    })?;
    Ok(strengths)
}

// The `values` of each key, or the position of the first `bad` sample.
#[extendr]
fn rs_vcf_samples(formats: Robj, samples: Robj) -> Reply {
    let mut columns = fields::VCF_KEYS.map(|_| Vec::with_capacity(samples.len()));
    for (row, (format, sample)) in Texts::new(&formats)?.iter().zip(Texts::new(&samples)?.iter()).enumerate() {
        let Some(values) = fields::vcf_sample(format.unwrap_or_default(), sample.unwrap_or_default()) else {
            return Ok(list!(bad = to_positions(&[row])));
        };
        columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
    }
    // Most keys are absent, and share one column of NA.
    let absent = to_numbers(std::iter::repeat_n(f64::NAN, samples.len()))?;
    let column =
        |values: Vec<f64>| if values.iter().all(|x| x.is_nan()) { Ok(absent.clone()) } else { to_numbers(values) };
    let columns = columns.into_iter().map(column).collect::<Reply<Vec<_>>>()?;
    Ok(list!(values = List::from_names_and_values(fields::VCF_KEYS, columns)?))
}

#[extendr]
fn rs_coarse_rows(beta: Robj, se: Robj, written: Robj, harmless: f64) -> Reply {
    let coarse = rounding::coarse_rows(slice(&beta)?, slice(&se)?, slice(&written)?, harmless);
    let (rows, units): (Vec<_>, Vec<_>) = coarse.into_iter().unzip();
    Ok(list!(rows = to_positions(&rows), units = to_vector(&units)?))
}

// As `which(x %in% marks)` for ASCII `marks`, without reading the texts.
#[extendr]
fn rs_marked_rows(x: Robj, marks: Robj) -> Reply<Robj> {
    let marks: Vec<_> = Texts::new(&marks)?.addresses().collect();
    let rows = Texts::new(&x)?.addresses().enumerate().filter(|(_, text)| marks.contains(text));
    Ok(to_positions(&rows.map(|(row, _)| row).collect::<Vec<_>>()))
}

extendr_module! {
    mod fields;
    fn rs_distinct_texts;
    fn rs_respell;
    fn rs_irregular_ids;
    fn rs_split_ids;
    fn rs_parse_numbers;
    fn rs_strengths;
    fn rs_vcf_samples;
    fn rs_coarse_rows;
    fn rs_marked_rows;
}
