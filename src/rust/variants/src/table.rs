//! A variant table as numbers, and its rows by site.

use crate::alleles::{Pair, complement, swap_of};
use foldhash::{HashMap, HashMapExt};
use numeric::{Halt, Progress};

/// A site that is not known.
pub const NO_SITE: u64 = 0;
/// Rows between checks for cancellation.
pub(crate) const BLOCK: usize = 16384;
const NO_ROW: u32 = u32::MAX;

/// Equal sites have equal numbers in all tables that are compared.
#[derive(Default)]
pub struct Table {
    pub ids: Vec<u64>,
    pub positions: Vec<u64>,
    pub alleles: Vec<Pair>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Position,
    Id,
}

/// A chromosome's number and a position as one site. PLINK writes 0 for an unknown position.
#[inline]
pub fn site(chromosome: Option<u32>, position: i32) -> u64 {
    chromosome.filter(|_| position > 0).map_or(NO_SITE, |chromosome| u64::from(chromosome) << 32 | position as u64)
}

impl Table {
    pub fn sites(&self, key: Key) -> &[u64] {
        match key {
            Key::Position => &self.positions,
            Key::Id => &self.ids,
        }
    }

    /// Positions if both tables have any.
    pub fn shared_key(&self, other: &Self) -> Key {
        let placed = |table: &Self| table.positions.iter().any(|&site| site != NO_SITE);
        if placed(self) && placed(other) { Key::Position } else { Key::Id }
    }

    /// For each row, the row of `reference` with its site and alleles, and whether those are swapped.
    /// Alleles as they stand are preferred, then the same id, then the first row.
    pub fn locate(&self, reference: &Self, progress: &Progress) -> Result<Vec<Option<(usize, bool)>>, Halt> {
        let key = self.shared_key(reference);
        let index = Index::new(reference, key, false, progress)?;
        let rows = self.sites(key).iter().zip(&self.alleles).zip(&self.ids);
        let best = rows.enumerate().map(|(place, ((&site, &pair), &id))| {
            if place.is_multiple_of(256) {
                progress.check()?;
            }
            let fits = index.rows(site).filter(|&row| [pair, swap_of(pair)].contains(&reference.alleles[row]));
            let best = fits.map(|row| (reference.alleles[row] != pair, reference.ids[row] != id, row)).min();
            Ok(best.map(|(swapped, _, row)| (row, swapped)))
        });
        best.collect()
    }
}

/// The rows of a table at each site, as linked lists.
pub struct Index {
    heads: Heads,
    next: Vec<u32>,
    /// The rows that it holds.
    pub variants: usize,
}

/// The first row of each site's list.
enum Heads {
    Hashed(HashMap<u64, u32>),
    /// By site. Merging two sorted tables waits for no memory, as hashing them does for each row.
    Sorted(Vec<(u64, u32)>),
}

impl Index {
    /// With `merge`, a row that repeats a variant is left out. Two bases are the same variant in
    /// either order; A/AT and AT/A are an insertion and a deletion.
    pub fn new(table: &Table, key: Key, merge: bool, progress: &Progress) -> Result<Self, Halt> {
        Self::fill(Heads::Hashed(HashMap::with_capacity(table.alleles.len())), table, key, merge, progress)
    }

    /// As [`Index::new`], for finding the `sought` sites in order, by [`Index::heads`].
    pub(crate) fn to_find(
        sought: &[u64],
        table: &Table,
        key: Key,
        merge: bool,
        progress: &Progress,
    ) -> Result<Self, Halt> {
        if !(sought.is_sorted() && table.sites(key).is_sorted()) {
            return Self::new(table, key, merge, progress);
        }
        Self::fill(Heads::Sorted(Vec::with_capacity(table.alleles.len())), table, key, merge, progress)
    }

    fn fill(heads: Heads, table: &Table, key: Key, merge: bool, progress: &Progress) -> Result<Self, Halt> {
        let sites = table.sites(key);
        let mut index = Self { heads, next: vec![NO_ROW; sites.len()], variants: 0 };
        for (row, (&site, &pair)) in sites.iter().zip(&table.alleles).enumerate() {
            if row.is_multiple_of(BLOCK) {
                progress.check()?;
            }
            if site == NO_SITE {
                continue;
            }
            let head = match &mut index.heads {
                Heads::Hashed(heads) => heads.entry(site).or_insert(NO_ROW),
                Heads::Sorted(heads) => {
                    if heads.last().is_none_or(|last| last.0 != site) {
                        heads.push((site, NO_ROW));
                    }
                    &mut heads.last_mut().expect("it has this site").1
                }
            };
            let same = |other: Pair| other == pair || (other == swap_of(pair) && complement(pair).is_some());
            if !(merge && chain(&index.next, *head).any(|earlier| same(table.alleles[earlier]))) {
                index.next[row] = std::mem::replace(head, row as u32);
                index.variants += 1;
            }
        }
        Ok(index)
    }

    pub fn rows(&self, site: u64) -> impl Iterator<Item = usize> + Clone {
        let mut head = [NO_ROW];
        self.heads(&[site], &mut head);
        self.rows_from(head[0])
    }

    /// The first row at each of `sites`, or `u32::MAX`.
    #[inline]
    pub(crate) fn heads(&self, sites: &[u64], out: &mut [u32]) {
        match &self.heads {
            // In a loop of their own, many lookups wait for memory at once.
            Heads::Hashed(heads) => {
                out.iter_mut().zip(sites).for_each(|(out, site)| *out = heads.get(site).copied().unwrap_or(NO_ROW));
            }
            Heads::Sorted(heads) => walk_sorted(sites, heads, out),
        }
    }

    pub(crate) fn rows_from(&self, head: u32) -> impl Iterator<Item = usize> + Clone {
        chain(&self.next, head)
    }
}

/// As [`Index::heads`], where both are in order.
fn walk_sorted(sites: &[u64], heads: &[(u64, u32)], out: &mut [u32]) {
    /// Studies on one array have long runs of the same sites, which are taken so many at a time ...
    const RUN: usize = 8;
    /// ... and looked for again after so many single steps.
    const STEPS: usize = 32;
    out.fill(NO_ROW);
    let is_new = |row: usize| sites.get(row) != Some(&sites[row - 1]);
    let (mut row, mut at) = (0, heads.partition_point(|head| sites.first().is_some_and(|&first| head.0 < first)));
    loop {
        while let Some((sites, heads)) = sites[row..].first_chunk::<RUN>().zip(heads[at..].first_chunk::<RUN>())
            && sites.iter().zip(heads).fold(true, |same, (&site, head)| same & (site == head.0))
        {
            out[row..][..RUN].copy_from_slice(&heads.map(|head| head.1));
            (row, at) = (row + RUN, at + RUN - usize::from(!is_new(row + RUN)));
        }
        for _ in 0..STEPS {
            let (Some(&site), Some(&(known, head))) = (sites.get(row), heads.get(at)) else { return };
            // Without branches, which would be mispredicted at every other site.
            out[row] = std::hint::select_unpredictable(known == site, head, NO_ROW);
            let is_done = (known < site) | ((known == site) & is_new(row + 1));
            (row, at) = (row + usize::from(known >= site), at + usize::from(is_done));
        }
    }
}

fn chain(next: &[u32], head: u32) -> impl Iterator<Item = usize> + Clone {
    let row = |link: u32| (link != NO_ROW).then_some(link as usize);
    std::iter::successors(row(head), move |&previous| row(next[previous]))
}
