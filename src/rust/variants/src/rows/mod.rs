//! The rows of a text table that lie in some regions or belong to some traits, in memory that follows their number.
//!
//! The header and the separator are known already. With an index only the regions' blocks are read.

mod ahead;
mod columns;
mod filter;
mod grid;
mod lines;
#[cfg(test)]
mod tests;

pub use ahead::IndexedFile;
pub use columns::{Column, Kind, NO_TEXT, Texts};
pub use filter::{Filter, Region, Site};
pub use lines::{Dialect, Head, has_open_quote, head};

use compressed::index::{self, Index};
use filter::Sieve;
use grid::Grid;
use lines::{Fields, Joiner};
use numeric::{Halt, Progress, memory, parallel};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Bytes of text in one thread's task.
const PIECE: usize = 256 << 10;
/// A kept field's bytes here and in R together, for the check on memory.
const BYTES_PER_FIELD: usize = 32;
/// Fields kept between two such checks.
const FIELDS_PER_CHECK: usize = 1 << 22;

/// Each completes "Cannot read FILE: ".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "not every line has the same fields: the header has {wanted}, but {line:?} has {found}. Mend or remove it."
    )]
    Fields { line: String, wanted: usize, found: usize },
    #[error("the line {0:?} has no whole position below 2^31. Look for a repeated header, a decimal comma or a note.")]
    Position(String),
    #[error("it is not a table of plain text.")]
    NotText,
    #[error("it is the index of another file.")]
    ForeignIndex,
    #[error(transparent)]
    Compressed(#[from] compressed::Error),
    #[error("{0}.")]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Halt(#[from] Halt),
}

#[derive(PartialEq)]
pub struct Request {
    pub dialect: Dialect,
    /// The fields to keep, from 0.
    pub columns: Vec<(usize, Kind)>,
    pub filter: Filter,
}

/// Some consecutive rows of the result.
pub struct Piece {
    pub rows: usize,
    pub columns: Vec<Column>,
    /// As they are spelled, on rows that were kept or not.
    pub chromosomes: Vec<Vec<u8>>,
}

/// Reads the whole file, after its first `skip` lines.
pub fn stream(path: &Path, skip: usize, request: &Request, progress: &Progress) -> Result<Vec<Piece>, Error> {
    let kept = AtomicUsize::new(0);
    let mut reading = Reading::new(request, skip, &kept);
    compressed::for_each_batch(path, progress, |text| reading.take(text))?;
    reading.finish()
}

/// Reads an index, and checks that it ends where the file does, as one of an earlier file would not.
fn open_index(path: &Path, index: &Path) -> Result<Index, Error> {
    let index = Index::read(index)?;
    let end = index.end()?.ok_or(Error::ForeignIndex)?;
    let (size, mut at_end) = (path.metadata()?.len(), true);
    let rest = compressed::for_each_batch_in(path, end..(size, 0), &Progress::default(), |text| {
        at_end = text.trim_ascii().is_empty();
        Ok::<_, compressed::Error>(at_end)
    });
    if end.0 <= size && rest.is_ok() && at_end { Ok(index) } else { Err(Error::ForeignIndex) }
}

/// Reads the parts of the file that `index` gives for the request's regions.
fn query(path: &Path, index: &Index, request: &Request, progress: &Progress) -> Result<Vec<Piece>, Error> {
    let names = index.names().unwrap_or_default().into_iter().enumerate();
    let regions = names.flat_map(|(chromosome, name)| {
        // The index may have been made from a BED file's start, which is one less.
        let widened = move |&(start, end): &(i32, i32)| {
            let (start, end) = (start.max(2) as usize - 1, end.max(0) as usize + 1);
            index::Region { chromosome, start, end }
        };
        request.filter.spans(name).iter().map(widened)
    });
    let kept = AtomicUsize::new(0);
    let parts = parallel::try_map(index.parts(regions)?, |part| {
        let mut reading = Reading::new(request, 0, &kept);
        compressed::for_each_batch_in(path, part, progress, |text| reading.take(text))?;
        reading.finish()
    })?;
    Ok(parts.into_iter().flatten().collect())
}

struct Reading<'a> {
    request: &'a Request,
    lines: Joiner,
    pieces: Vec<Piece>,
    /// Fields, over all readings of the request.
    kept: &'a AtomicUsize,
}

impl<'a> Reading<'a> {
    fn new(request: &'a Request, skip: usize, kept: &'a AtomicUsize) -> Self {
        Self { request, lines: Joiner::new(request.dialect.line_end, skip), pieces: Vec::new(), kept }
    }

    fn take(&mut self, text: &[u8]) -> Result<bool, Error> {
        let runs = self.lines.runs(text, PIECE)?;
        for piece in parallel::try_map(&runs, |run| sift(run, self.request))? {
            let fields = piece.rows * piece.columns.len();
            let before = self.kept.fetch_add(fields, Relaxed);
            if (before + fields) / FIELDS_PER_CHECK > before / FIELDS_PER_CHECK {
                memory::require(((before + fields) * BYTES_PER_FIELD) as f64, "the rows asked for")?;
            }
            if piece.rows > 0 || self.pieces.last().is_none_or(|last| last.chromosomes != piece.chromosomes) {
                self.pieces.push(piece);
            }
        }
        Ok(true)
    }

    fn finish(mut self) -> Result<Vec<Piece>, Error> {
        self.take(&[self.request.dialect.line_end])?;
        Ok(self.pieces)
    }
}

/// The wanted rows among some whole lines.
fn sift(text: &[u8], request: &Request) -> Result<Piece, Error> {
    if memchr::memchr(0, text).is_some() {
        return Err(Error::NotText);
    }
    let sieve = Sieve::new(&request.filter, &request.dialect);
    match Grid::new(text, &request.dialect) {
        Some(grid) => sift_grid(&grid, sieve, request),
        None => sift_lines(text, sieve, request),
    }
}

fn sift_grid<'a>(grid: &Grid<'a>, mut sieve: Sieve<'a>, request: &Request) -> Result<Piece, Error> {
    let mut kept = Vec::with_capacity(grid.rows());
    for row in 0..grid.rows() {
        let line = grid.line(row);
        if !request.dialect.is_empty_row(line) && sieve.keeps(line, |field| grid.field(row, field))? {
            kept.push(row);
        }
    }
    let column = |&(field, kind)| Column::new(kind, kept.iter().map(|&row| grid.field(row, field)), &request.dialect);
    Ok(Piece {
        rows: kept.len(),
        columns: request.columns.iter().map(column).collect(),
        chromosomes: sieve.chromosomes(),
    })
}

fn sift_lines<'a>(text: &'a [u8], mut sieve: Sieve<'a>, request: &Request) -> Result<Piece, Error> {
    let dialect = &request.dialect;
    let (mut fields, mut kept, mut start) = (Fields::new(dialect), Vec::new(), 0);
    for end in memchr::memchr_iter(dialect.line_end, text) {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        if dialect.is_empty_row(line) {
            continue;
        }
        fields.begin(line);
        let deciding = fields.up_to(sieve.deciding)?;
        let keeps = sieve.keeps(line, |field| deciding[field])?;
        // The last line tells if the file was cut.
        if keeps || start == text.len() {
            fields.up_to(dialect.fields)?;
        }
        if keeps {
            kept.extend(request.columns.iter().map(|&(field, _)| fields.found()[field]));
        }
    }
    let rows = || kept.chunks_exact(request.columns.len());
    let column = |(place, &(_, kind))| Column::new(kind, rows().map(|row| row[place]), dialect);
    let columns = request.columns.iter().enumerate().map(column).collect();
    Ok(Piece { rows: rows().len(), columns, chromosomes: sieve.chromosomes() })
}
