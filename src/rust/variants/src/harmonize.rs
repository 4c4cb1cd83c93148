//! Restating a study's rows for the effect alleles of a reference. No sign is guessed, and every row
//! is kept or has a reason.

use crate::alleles::{Alleles, MISSING, UNSEEN, complement, is_palindromic, swap_of};
use crate::table::{BLOCK, Index, Key, NO_SITE, Table};
use numeric::{Halt, Progress, parallel};

/// The fewest rows from which anything is inferred about a whole table.
const ENOUGH_ROWS: usize = 50;
/// The fewest SNPs that show a score's strand. Scores may be small, and half on each strand would pass once in 16.
const ENOUGH_WEIGHTS: usize = 5;

/// Why a row was dropped, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    NoEffect,
    NotInReference,
    AlleleMismatch,
    AmbiguousMatch,
    Palindromic,
    Duplicate,
    ConflictingDuplicate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Palindromes {
    #[default]
    Infer,
    Keep,
    Drop,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// `None` takes positions, unless there are none or the ids show another genome build.
    pub key: Option<Key>,
    pub palindromes: Palindromes,
    /// The study is its own reference, so alleles that match as they stand need no more proof.
    pub own_reference: bool,
}

#[derive(Clone, Copy)]
pub struct Study<'a> {
    pub table: &'a Table,
    pub beta: &'a [f64],
    /// `None` for weights, which need none.
    pub standard_error: Option<&'a [f64]>,
    pub frequency: &'a [f64],
    /// Numbered in order of first appearance.
    pub traits: Option<&'a [u32]>,
}

#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub table: &'a Table,
    /// Rows may repeat a variant, as those of summary statistics do.
    pub repeats: bool,
    /// Of a row's effect allele, or NaN. It is asked for few rows.
    pub frequency: &'a (dyn Fn(usize) -> f64 + Sync),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    pub reference: u32,
    pub swapped: bool,
    pub flipped: bool,
}

/// A count of cases among those that could be judged.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub count: usize,
    pub of: usize,
}

#[derive(Debug)]
pub struct Harmonized {
    /// What became of each row of the study.
    pub fates: Vec<Result<Match, Reason>>,
    /// The kept rows, by reference row and then by trait.
    pub kept: Vec<u32>,
    /// The ids at another position, if they are so many that the builds must differ.
    pub moved: Option<Share>,
    /// The sites where no alleles fit, if they are so many that the others fit by chance.
    pub mismatched: Option<Share>,
    /// The variants kept of the smaller table's, if they are few.
    pub scarce: Option<Share>,
    /// The correlation of the two tables' frequencies, if it is so low that an allele must be mislabelled.
    pub opposed: Option<f64>,
}

pub fn harmonize(
    study: Study,
    reference: Reference,
    alleles: &Alleles,
    options: Options,
    progress: &Progress,
) -> Result<Harmonized, Halt> {
    let mut key = options.key.unwrap_or_else(|| study.table.shared_key(reference.table));
    let mut matched = match_rows(study, reference, alleles, key, options.own_reference, progress)?;
    let (in_doubt, mut mismatched) = parallel::join(
        || key == Key::Position && !options.own_reference && !ids_agree(&matched.fates, study.table, reference.table),
        || mismatched_sites(&matched, reference.table.alleles.len()),
    );
    let moved = if in_doubt { moved_ids(study.table, reference, progress)? } else { None };
    if moved.is_some() && options.key.is_none() {
        key = Key::Id;
        matched = match_rows(study, reference, alleles, key, false, progress)?;
        mismatched = mismatched_sites(&matched, reference.table.alleles.len());
    }
    let Matched { mut fates, hits, reference_variants } = matched;
    if !options.own_reference {
        settle_palindromes(&mut fates, &hits, study, reference, options.palindromes, progress)?;
    }
    let (kept, variants) = order_and_deduplicate(&mut fates, study, reference.table.alleles.len());
    progress.check()?;
    let few = |of: usize| (5 * variants < of).then_some(Share { count: variants, of });
    let scarce = match few(reference_variants.min(fates.len())) {
        Some(_) => few(reference_variants.min(Index::new(study.table, key, true, progress)?.variants)),
        None => None,
    };
    let opposed = frequency_correlation(&fates, &kept, study, reference).filter(|&r| r < -0.5);
    Ok(Harmonized { fates, kept, moved, mismatched, scarce, opposed })
}

struct Matched {
    fates: Vec<Result<Match, Reason>>,
    /// For each row of the study, one row of the reference that stands for its site, if there is any.
    hits: Vec<u32>,
    reference_variants: usize,
}

fn match_rows(
    study: Study,
    reference: Reference,
    alleles: &Alleles,
    key: Key,
    own_reference: bool,
    progress: &Progress,
) -> Result<Matched, Halt> {
    let sites = study.table.sites(key);
    let index = Index::to_find(sites, reference.table, key, reference.repeats, progress)?;
    let mut fates = vec![Err(Reason::NoEffect); sites.len()];
    let mut hits = vec![u32::MAX; sites.len()];
    parallel::try_map(fates.chunks_mut(BLOCK).zip(hits.chunks_mut(BLOCK)).enumerate(), |(block, (fates, hits))| {
        index.heads(&sites[block * BLOCK..][..hits.len()], hits);
        // Each gene of an eQTL file repeats the variant.
        let mut last = None;
        for (row, (fate, hit)) in (block * BLOCK..).zip(fates.iter_mut().zip(hits)) {
            if study.has_effect(row) {
                let variant = (*hit, study.table.alleles[row]);
                *fate = match last {
                    Some((known, fate)) if known == variant => fate,
                    _ => fit(variant.1, index.rows_from(*hit), reference.table, alleles, own_reference),
                };
                last = Some((variant, *fate));
            } else {
                *hit = u32::MAX;
            }
        }
        progress.check()
    })?;
    Ok(Matched { fates, hits, reference_variants: index.variants })
}

impl Study<'_> {
    fn is_score(&self) -> bool {
        self.standard_error.is_none()
    }

    fn has_effect(&self, row: usize) -> bool {
        self.beta[row].is_finite()
            && self.standard_error.is_none_or(|se| se[row].is_finite() && se[row] > 0.0)
            && self.table.alleles[row][0] != MISSING
    }
}

#[inline(always)]
fn fit(
    pair: [u32; 2],
    candidates: impl Iterator<Item = usize> + Clone,
    reference: &Table,
    alleles: &Alleles,
    own_reference: bool,
) -> Result<Match, Reason> {
    // Most sites have one variant, with these alleles in an order that no branch could predict.
    let mut rows = candidates.clone();
    if let (Some(row), None) = (rows.next(), rows.next()) {
        let known = reference.alleles[row];
        let (stands, swapped) = (pair == known, pair == swap_of(known));
        if (stands ^ swapped) & !known.contains(&MISSING) {
            return Ok(Match { reference: row as u32, swapped, flipped: false });
        }
    }
    fit_any(pair, candidates, reference, alleles, own_reference)
}

fn fit_any(
    pair: [u32; 2],
    candidates: impl Iterator<Item = usize> + Clone,
    reference: &Table,
    alleles: &Alleles,
    own_reference: bool,
) -> Result<Match, Reason> {
    if own_reference && let Some(row) = candidates.clone().find(|&row| reference.alleles[row] == pair) {
        return Ok(Match { reference: row as u32, swapped: false, flipped: false });
    }
    candidates.clone().next().ok_or(Reason::NotInReference)?;
    for (pair, flipped) in std::iter::once((pair, false)).chain(complement(pair).map(|pair| (pair, true))) {
        let mut fits = candidates.clone().filter_map(|row| {
            alleles.swapped(pair, reference.alleles[row]).map(|swapped| Match {
                reference: row as u32,
                swapped,
                flipped,
            })
        });
        if let Some(found) = fits.next() {
            return if fits.next().is_none() { Ok(found) } else { Err(Reason::AmbiguousMatch) };
        }
    }
    let is_monomorphic = |row: usize| reference.alleles[row].iter().any(|allele| [UNSEEN, MISSING].contains(allele));
    Err(if candidates.clone().all(is_monomorphic) { Reason::NotInReference } else { Reason::AlleleMismatch })
}

/// Counts each site once: `verdicts` has 1 where all its rows failed and 2 where one passed.
fn failed_sites(verdicts: &[u8]) -> Share {
    Share { count: verdicts.iter().filter(|&&v| v == 1).count(), of: verdicts.iter().filter(|&&v| v > 0).count() }
}

/// Whether the matched rows confirm so many ids that too few are left to show another build.
fn ids_agree(fates: &[Result<Match, Reason>], study: &Table, reference: &Table) -> bool {
    let (mut confirmed, mut study_rest) = (vec![false; reference.ids.len()], 0);
    for (fate, &id) in fates.iter().zip(&study.ids).filter(|(_, id)| **id != NO_SITE) {
        match fate {
            Ok(found) if reference.ids[found.reference as usize] == id => confirmed[found.reference as usize] = true,
            _ => study_rest += 1,
        }
    }
    let count = confirmed.iter().filter(|&&confirmed| confirmed).count();
    let reference_rest = reference.ids.iter().filter(|&&id| id != NO_SITE).count() - count;
    // The alleles of one site may share an id, and so count it several times.
    count >= 4 * reference_rest.min(study_rest)
}

fn moved_ids(study: &Table, reference: Reference, progress: &Progress) -> Result<Option<Share>, Halt> {
    let (index, placed) =
        (Index::new(reference.table, Key::Id, reference.repeats, progress)?, &reference.table.positions);
    let mut verdicts = vec![0; placed.len()];
    for (row, (&id, &position)) in study.ids.iter().zip(&study.positions).enumerate() {
        if row.is_multiple_of(BLOCK) {
            progress.check()?;
        }
        let mut rows = index.rows(id).filter(|&row| position != NO_SITE && placed[row] != NO_SITE).peekable();
        if let Some(&head) = rows.peek() {
            verdicts[head] = verdicts[head].max(1 + u8::from(rows.any(|row| placed[row] == position)));
        }
    }
    Ok(Some(failed_sites(&verdicts)).filter(|moved| moved.of >= 20 && 2 * moved.count > moved.of))
}

fn mismatched_sites(Matched { fates, hits, .. }: &Matched, reference_rows: usize) -> Option<Share> {
    if !fates.contains(&Err(Reason::AlleleMismatch)) {
        return None;
    }
    let mut verdicts = vec![0; reference_rows];
    for (fate, &hit) in fates.iter().zip(hits) {
        if let Some(verdict) = verdicts.get_mut(hit as usize) {
            *verdict = (*verdict).max(1 + u8::from(*fate != Err(Reason::AlleleMismatch)));
        }
    }
    Some(failed_sites(&verdicts)).filter(|failed| failed.of >= ENOUGH_ROWS && 5 * failed.count > failed.of)
}

/// The SNPs on the other strand, among those whose letters tell.
fn strand_flips(fates: &[Result<Match, Reason>], hits: &[u32], study: Study, reference: &Table) -> Share {
    let tells = |pair| complement(pair).is_some() && !is_palindromic(pair);
    let flipped = fates.iter().zip(hits).zip(&study.table.alleles).filter_map(|((fate, &hit), &pair)| match *fate {
        Ok(found) if tells(pair) => Some(found.flipped),
        // A weight's lone allele is never complemented, so on the other strand it fails.
        _ if !study.is_score() || pair[1] != MISSING || complement([pair[0]; 2]).is_none() => None,
        Ok(found) => tells(reference.alleles[found.reference as usize]).then_some(false),
        Err(Reason::AlleleMismatch) => tells(reference.alleles[hit as usize]).then_some(true),
        Err(_) => None,
    });
    flipped
        .fold(Share::default(), |flips, flipped| Share { count: flips.count + usize::from(flipped), of: flips.of + 1 })
}

fn settle_palindromes(
    fates: &mut [Result<Match, Reason>],
    hits: &[u32],
    study: Study,
    reference: Reference,
    rule: Palindromes,
    progress: &Progress,
) -> Result<(), Halt> {
    let palindromic = |found: &Match| is_palindromic(reference.table.alleles[found.reference as usize]);
    if !reference.table.alleles.iter().any(|&pair| is_palindromic(pair)) {
        return Ok(());
    }
    let flips = strand_flips(fates, hits, study, reference.table);
    let enough = if study.is_score() { ENOUGH_WEIGHTS } else { ENOUGH_ROWS };
    let all_but = |exceptions: usize| rule == Palindromes::Infer && flips.of >= enough && 100 * exceptions <= flips.of;
    if rule == Palindromes::Keep || all_but(flips.count) {
        return Ok(());
    }
    if study.is_score() && all_but(flips.of - flips.count) {
        for found in fates.iter_mut().flatten().filter(|found| palindromic(found)) {
            (found.swapped, found.flipped) = (!found.swapped, true);
        }
        return Ok(());
    }
    let is_major = |f: f64| (!f.is_nan() && !(0.4..=0.6).contains(&f)).then_some(f > 0.5);
    parallel::try_map(fates.chunks_mut(1024).zip(study.frequency.chunks(1024)), |(fates, frequencies)| {
        for (fate, &frequency) in fates.iter_mut().zip(frequencies) {
            let Some(found) = fate.ok().filter(palindromic) else { continue };
            let oriented = is_major(frequency).filter(|_| rule == Palindromes::Infer).and_then(|major| {
                let swapped = major != is_major((reference.frequency)(found.reference as usize))?;
                Some(Match { swapped, flipped: swapped != found.swapped, ..found })
            });
            *fate = oriented.ok_or(Reason::Palindromic);
        }
        progress.check()
    })?;
    Ok(())
}

/// The kept rows in the result's order, and the number of variants among them.
fn order_and_deduplicate(
    fates: &mut [Result<Match, Reason>],
    study: Study,
    reference_rows: usize,
) -> (Vec<u32>, usize) {
    let mut ends = vec![0u32; reference_rows + 1];
    fates.iter().flatten().for_each(|found| ends[found.reference as usize + 1] += 1);
    (0..reference_rows).for_each(|row| ends[row + 1] += ends[row]);
    let mut order = vec![0; ends[reference_rows] as usize];
    for (row, fate) in fates.iter().enumerate() {
        if let Ok(found) = fate {
            let end = &mut ends[found.reference as usize];
            order[*end as usize] = row as u32;
            *end += 1;
        }
    }
    let trait_of = |row: &u32| study.traits.map_or(0, |traits| traits[*row as usize]);
    let (mut kept, mut variants, mut start) = (Vec::with_capacity(order.len()), 0, 0);
    for &end in &ends[..reference_rows] {
        let (rows, before) = (&mut order[start..end as usize], kept.len());
        start = end as usize;
        if rows.is_sorted_by(|a, b| trait_of(a) < trait_of(b)) {
            rows.iter().for_each(|&row| kept.push(row));
            variants += usize::from(!rows.is_empty());
            continue;
        }
        rows.sort_by_key(trait_of);
        for repeats in rows.chunk_by(|a, b| trait_of(a) == trait_of(b)) {
            let effect = |&row: &u32| {
                let (row, beta) = (row as usize, study.beta[row as usize]);
                (
                    fates[row].map(|found| if found.swapped { -beta } else { beta }),
                    study.standard_error.map(|se| se[row]),
                )
            };
            if repeats[1..].iter().all(|row| effect(row) == effect(&repeats[0])) {
                kept.push(repeats[0]);
                repeats[1..].iter().for_each(|&row| fates[row as usize] = Err(Reason::Duplicate));
            } else {
                repeats.iter().for_each(|&row| fates[row as usize] = Err(Reason::ConflictingDuplicate));
            }
        }
        variants += usize::from(kept.len() > before);
    }
    (kept, variants)
}

/// Over about a thousand evenly spaced kept rows.
fn frequency_correlation(
    fates: &[Result<Match, Reason>],
    kept: &[u32],
    study: Study,
    reference: Reference,
) -> Option<f64> {
    let known = || kept.iter().map(|&row| row as usize).filter(|&row| !study.frequency[row].is_nan());
    // A panel must read each variant.
    let pairs = parallel::map(known().step_by((known().count() / 1000).max(1)), |row| {
        let (found, own) = (fates[row].ok()?, study.frequency[row]);
        let theirs = (reference.frequency)(found.reference as usize);
        (!theirs.is_nan()).then_some((if found.swapped { 1.0 - own } else { own }, theirs))
    });
    let pairs: Vec<(f64, f64)> = pairs.into_iter().flatten().collect();
    let mean =
        |term: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|&(x, y)| term(x, y)).sum::<f64>() / pairs.len() as f64;
    let (mx, my) = (mean(&|x, _| x), mean(&|_, y| y));
    let spread = (mean(&|x, _| (x - mx).powi(2)) * mean(&|_, y| (y - my).powi(2))).sqrt();
    (pairs.len() >= ENOUGH_ROWS && spread > 1e-12).then(|| mean(&|x, y| (x - mx) * (y - my)) / spread)
}

#[cfg(test)]
mod tests;
