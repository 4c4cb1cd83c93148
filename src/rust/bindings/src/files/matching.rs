//! Matching variant tables to one another and to regions.

use super::genotypes::Panel;
use super::strings::Texts;
use crate::convert::{Fields, allocate, optional, slice, slice_mut, to_vector};
use crate::run::{Failure, Reply, run};
use extendr_api::prelude::*;
use foldhash::HashMap;
use genotypes::describe::Frequencies;
use numeric::memory;
use variants::alleles::Alleles;
use variants::harmonize::{Options, Palindromes, Reference, Share, Study, harmonize};
use variants::regions::{Region, assign};
use variants::table::{Key, Table, site};

const NA: i32 = i32::MIN;

/// Numbers the chromosomes and alleles of several tables alike.
#[derive(Default)]
struct Coder<'a> {
    chromosomes: HashMap<&'a [u8], u32>,
    alleles: Alleles<'a>,
}

impl<'a> Coder<'a> {
    fn table(&mut self, columns: &'a Fields) -> Reply<Table> {
        let texts = |name| Texts::new(columns.raw(name)?);
        let chromosomes = texts("chromosome")?.classified(|name| {
            let next = self.chromosomes.len() as u32;
            Some(*self.chromosomes.entry(name?).or_insert(next))
        });
        let positions = chromosomes.zip(slice::<i32>(columns.raw("base_pair_location")?)?);
        let positions = positions.map(|(chromosome, &position)| site(chromosome, position)).collect();
        let effects = texts("effect_allele")?.classified(|text| self.alleles.number(text));
        let mut alleles: Vec<_> = effects.map(|effect| [effect; 2]).collect();
        let others = texts("other_allele")?.classified(|text| self.alleles.number(text));
        alleles.iter_mut().zip(others).for_each(|(pair, other)| pair[1] = other);
        Ok(Table { ids: texts("rsid")?.addresses().collect(), positions, alleles })
    }
}

fn integers(values: impl ExactSizeIterator<Item = i32>) -> Reply<Robj> {
    let mut x = allocate::<i32>(&[values.len()])?;
    slice_mut(&mut x)?.iter_mut().zip(values).for_each(|(out, value)| *out = value);
    Ok(x)
}

fn share(share: Option<Share>) -> Robj {
    share.map(|share| Robj::from([share.count as i32, share.of as i32])).unwrap_or_default()
}

// The `source` of a panel gives the reference's frequencies, unless it is NULL. Reasons count from 1, as do the kept
// rows' `traits`, in order of their first appearance in the study.
#[extendr]
fn rs_harmonize(study: List, reference: List, source: Robj, settings: List) -> Reply {
    let (study, reference, settings) = (Fields::new(&study), Fields::new(&reference), Fields::new(&settings));
    let options = Options {
        key: match settings.get::<String>("by")?.as_str() {
            "position" => Some(Key::Position),
            "rsid" => Some(Key::Id),
            _ => None,
        },
        palindromes: match settings.get::<String>("palindromic")?.as_str() {
            "keep" => Palindromes::Keep,
            "drop" => Palindromes::Drop,
            _ => Palindromes::Infer,
        },
        own_reference: settings.get("own_reference")?,
    };
    let mut coder = Coder::default();
    let (study_table, reference_table) = (coder.table(&study)?, coder.table(&reference)?);
    let traits = study.find("trait").map(|traits| Ok::<Vec<u32>, Failure>(Texts::new(traits)?.numbered().collect()));
    let (traits, repeats) = (traits.transpose()?, settings.get("repeats")?);
    let listed = reference.find("effect_allele_frequency").map(slice::<f64>).transpose()?;
    let study = Study {
        table: &study_table,
        beta: slice(study.raw("beta")?)?,
        standard_error: study.find("standard_error").map(slice).transpose()?,
        frequency: slice(study.raw("effect_allele_frequency")?)?,
        traits: traits.as_deref(),
    };
    let rows = (study_table.ids.len() + reference_table.ids.len()) as f64;
    memory::require(48.0 * rows, "matching the variants")?;
    let matched = |frequency: &(dyn Fn(usize) -> f64 + Sync), work| {
        let reference = Reference { table: &reference_table, repeats, frequency };
        run("Harmonising", 8.0 * rows + work, |progress| harmonize(study, reference, &coder.alleles, options, progress))
    };
    let result = match optional(&source, Panel::new)? {
        None => matched(&|row| listed.map_or(f64::NAN, |listed| listed[row]), 0.0)?,
        Some(panel) => panel.with(|source, reading| {
            let frequencies = Frequencies::new(source);
            let result = matched(&|row| frequencies.of(row), reading * study.beta.len().min(1000) as f64)?;
            Ok(frequencies.finish().map(|()| result)?)
        })?,
    };
    // Each row is written, and passed only if it is of the kind: which rows are is too irregular for a branch.
    let (mut swapped, mut swaps, mut flipped) = (vec![0; result.kept.len() + 1], 0, 0);
    let reference_rows = result.kept.iter().enumerate().map(|(place, &row)| {
        let Ok(found) = result.fates[row as usize] else { return NA };
        swapped[swaps] = place as i32 + 1;
        (swaps, flipped) = (swaps + usize::from(found.swapped), flipped + i32::from(found.flipped));
        found.reference as i32 + 1
    });
    let reference_rows = integers(reference_rows)?;
    let (mut dropped, mut drops) = (vec![(0, 0); result.fates.len() - result.kept.len() + 1], 0);
    for (fate, row) in result.fates.iter().zip(1..) {
        dropped[drops] = (row, fate.err().map_or(0, |reason| reason as i32 + 1));
        drops += usize::from(fate.is_err());
    }
    let kept_traits = traits.map(|traits| integers(result.kept.iter().map(|&row| traits[row as usize] as i32 + 1)));
    Ok(list!(
        source_row = integers(result.kept.iter().map(|&row| row as i32 + 1))?,
        reference_row = reference_rows,
        traits = kept_traits.transpose()?.unwrap_or_default(),
        swapped = to_vector(&swapped[..swaps])?,
        flipped = flipped,
        dropped_row = integers(dropped[..drops].iter().map(|&(row, _)| row))?,
        reason = integers(dropped[..drops].iter().map(|&(_, reason)| reason))?,
        moved = share(result.moved),
        mismatched = share(result.mismatched),
        scarce = share(result.scarce),
        opposed = result.opposed.map(Robj::from).unwrap_or_default()
    ))
}

// Each variant's row in `reference`: negative if its alleles are swapped, NA if it is absent.
#[extendr]
fn rs_locate_variants(variants: List, reference: List) -> Reply<Robj> {
    let (variants, reference, mut coder) = (Fields::new(&variants), Fields::new(&reference), Coder::default());
    let (variants, reference) = (coder.table(&variants)?, coder.table(&reference)?);
    let found = run("Matching", 0.0, |progress| variants.locate(&reference, progress))?;
    integers(
        found
            .into_iter()
            .map(|found| found.map_or(NA, |(row, swapped)| (row as i32 + 1) * if swapped { -1 } else { 1 })),
    )
}

// Chromosomes are numbered alike in `regions` and `chromosomes`.
#[extendr]
fn rs_assign_regions(regions: List, chromosomes: Robj, positions: Robj) -> Reply<Robj> {
    memory::require(32.0 * positions.len() as f64, "the variants' regions")?;
    let regions = Fields::new(&regions);
    let column = |name| slice::<i32>(regions.raw(name)?);
    let spans = column("chromosome")?.iter().zip(column("start")?).zip(column("end")?);
    let regions: Vec<_> = spans.map(|((&chromosome, &start), &end)| Region { chromosome, start, end }).collect();
    let sites = slice::<i32>(&chromosomes)?.iter().copied().zip(slice::<i32>(&positions)?.iter().copied());
    integers(assign(&regions, sites).into_iter().map(|region| region.map_or(NA, |region| region as i32 + 1)))
}

// `values[rows]`, with `total - value` at the `swapped` places. R would take several times as long.
#[extendr]
fn rs_restated_rows(values: Robj, rows: Robj, swapped: Robj, total: Robj) -> Reply<Robj> {
    let (values, rows, total) = (slice::<f64>(&values)?, slice::<i32>(&rows)?, slice::<f64>(&total)?[0]);
    let mut restated = allocate::<f64>(&[rows.len()])?;
    let out = slice_mut::<f64>(&mut restated)?;
    out.iter_mut().zip(rows).for_each(|(out, &row)| *out = values[row as usize - 1]);
    slice::<i32>(&swapped)?.iter().for_each(|&place| out[place as usize - 1] = total - out[place as usize - 1]);
    Ok(restated)
}

extendr_module! {
    mod matching;
    fn rs_harmonize;
    fn rs_restated_rows;
    fn rs_locate_variants;
    fn rs_assign_regions;
}
