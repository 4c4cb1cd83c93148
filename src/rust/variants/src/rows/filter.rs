//! Which rows are wanted.

use super::Error;
use super::columns::same;
use super::lines::{Dialect, shown};
use crate::fields::{first_id, number, split_id};
use crate::spellings::chromosome_name;
use foldhash::{HashMap, HashSet};

/// Where a row gives its chromosome or its position.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Field(usize),
    /// In an id such as `chr1_123_A_G`.
    Id(usize),
}

/// Both ends are included.
pub struct Region<'a> {
    pub chromosome: &'a [u8],
    pub start: i32,
    pub end: i32,
}

/// For each chromosome, starts and ends that are in order and apart.
type Spans = HashMap<Option<Vec<u8>>, Vec<(i32, i32)>>;

#[derive(PartialEq)]
pub struct Filter {
    site: [Site; 2],
    spans: Option<Spans>,
    traits: Option<(usize, HashSet<Vec<u8>>)>,
}

impl Filter {
    /// Keeps every row. `site` has the places of the chromosome and of the position.
    pub fn new(site: [Site; 2]) -> Self {
        Self { site, spans: None, traits: None }
    }

    pub fn in_regions(self, mut regions: Vec<Region>) -> Self {
        let mut all = Spans::default();
        regions.sort_by_key(|region| region.start);
        for region in regions {
            let spans = all.entry(chromosome_name(region.chromosome)).or_default();
            match spans.last_mut() {
                Some((_, end)) if region.start <= *end => *end = region.end.max(*end),
                _ => spans.push((region.start, region.end)),
            }
        }
        Self { spans: Some(all), ..self }
    }

    pub fn of_traits<'a>(self, field: usize, traits: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self { traits: Some((field, traits.into_iter().map(<[u8]>::to_vec).collect())), ..self }
    }

    /// If so, that field is a whole number below 2^31, or missing, on every row that is kept.
    pub fn has_positions_in(&self, field: usize) -> bool {
        self.site[1] == Site::Field(field)
    }

    pub(super) fn spans(&self, chromosome: &[u8]) -> &[(i32, i32)] {
        self.spans.as_ref().and_then(|all| all.get(&chromosome_name(chromosome))).map_or(&[], Vec::as_slice)
    }
}

/// A filter at work on one piece of text.
pub struct Sieve<'a> {
    filter: &'a Filter,
    missing: &'a [Vec<u8>],
    /// How many of a line's fields decide.
    pub deciding: usize,
    seen: HashMap<&'a [u8], &'a [(i32, i32)]>,
    last: (&'a [u8], &'a [(i32, i32)]),
    last_position: (&'a [u8], Option<i32>),
}

impl<'a> Sieve<'a> {
    pub fn new(filter: &'a Filter, dialect: &'a Dialect) -> Self {
        let sites = filter.site.iter().map(|&(Site::Field(field) | Site::Id(field))| field);
        let deciding = sites.chain(filter.traits.as_ref().map(|&(field, _)| field)).max().map_or(0, |last| last + 1);
        Self {
            filter,
            missing: &dialect.missing,
            deciding,
            seen: HashMap::default(),
            last: (&[], &[]),
            last_position: (&[], None),
        }
    }

    /// `text_in` gives each deciding field of the `line`.
    #[inline(always)]
    pub fn keeps(&mut self, line: &[u8], text_in: impl Fn(usize) -> &'a [u8]) -> Result<bool, Error> {
        let Filter { traits, spans, .. } = self.filter;
        let has_trait = || traits.as_ref().is_none_or(|(field, traits)| traits.contains(text_in(*field)));
        let anywhere = spans.is_none();
        let [chromosome, position] = self.filter.site;
        let placed = match (chromosome, position) {
            (Site::Id(field), _) | (_, Site::Id(field)) => first_id(text_in(field)).and_then(split_id),
            _ => None,
        };
        let position = match position {
            Site::Id(_) => placed.as_ref().map(|id| id.position),
            Site::Field(field) if same(text_in(field), self.last_position.0) => self.last_position.1,
            Site::Field(field) => match whole_number(text_in(field)) {
                None if number(text_in(field)).is_some_and(f64::is_nan)
                    || self.missing.iter().any(|mark| mark == text_in(field)) =>
                {
                    None
                }
                None => return Err(Error::Position(shown(line))),
                position => {
                    self.last_position = (text_in(field), position);
                    position
                }
            },
        };
        let chromosome = match chromosome {
            Site::Field(field) => Some(text_in(field)),
            Site::Id(_) => placed.map(|id| id.chromosome),
        };
        let (Some(chromosome), Some(position)) = (chromosome, position) else { return Ok(anywhere && has_trait()) };
        if !same(chromosome, self.last.0) {
            self.last = (chromosome, *self.seen.entry(chromosome).or_insert_with(|| self.filter.spans(chromosome)));
        }
        let spans = self.last.1;
        let inside = spans.get(spans.partition_point(|span| span.1 < position)).is_some_and(|span| span.0 <= position);
        Ok((inside || anywhere) && has_trait())
    }

    pub fn chromosomes(&self) -> Vec<Vec<u8>> {
        let mut names: Vec<_> = self.seen.keys().map(|name| name.to_vec()).collect();
        names.sort();
        names
    }
}

/// R writes 100000 as `1e+05`.
#[inline]
fn whole_number(text: &[u8]) -> Option<i32> {
    if (1..10).contains(&text.len()) && text.iter().all(u8::is_ascii_digit) {
        return Some(text.iter().fold(0, |sum, digit| 10 * sum + i32::from(digit - b'0')));
    }
    number(text).filter(|&value| value == f64::from(value as i32)).map(|value| value as i32)
}
