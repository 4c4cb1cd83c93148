//! Compressed text, and the rows of a table that lie in some regions or belong to some traits.

use super::disk::path;
use super::strings::{Texts, TextsBuilder, to_native_texts};
use crate::convert::{Element, Fields, allocate, indices, optional, slice, slice_mut, to_positions};
use crate::run::{Failure, Reply, run, thread_count};
use extendr_api::prelude::*;
use std::collections::BTreeSet;
use variants::rows::{self, Column, Dialect, Filter, IndexedFile, Kind, NO_TEXT, Piece, Region, Request, Site};

/// Nanoseconds to inflate a byte of a file.
const INFLATING: f64 = 5.0;

// Whether the file was compressed, and so now has its text at `to`.
#[extendr]
fn rs_inflate(from: Robj, to: Robj) -> Reply<bool> {
    let (from, to) = (path(&from)?, path(&to)?);
    if !compressed::is_compressed(&from)? {
        return Ok(false);
    }
    run("Inflating", INFLATING * from.metadata()?.len() as f64, |progress| compressed::inflate(&from, &to, progress))?;
    Ok(true)
}

#[extendr]
fn rs_head_lines(file: Robj, count: usize) -> Reply {
    let file = path(&file)?;
    let head = run("Reading", 0.0, |progress| rows::head(&file, count, progress))?;
    // As fread, which passes over the padding at a file's end.
    let text = &head.text[..head.text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    if text.contains(&0) {
        return Err(rows::Error::NotText.into());
    }
    let lines = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).split_inclusive(|&byte| byte == head.line_end);
    let lines = lines.map(|line| &line[..line.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |at| at + 1)]);
    Ok(list!(lines = to_native_texts(&lines.collect::<Vec<_>>()), line_end = char::from(head.line_end).to_string()))
}

#[extendr]
fn rs_has_open_quote(file: Robj, line_end: &str) -> Reply<bool> {
    let (file, line_end) = (path(&file)?, line_end.bytes().next().unwrap_or(b'\n'));
    run("Reading", 0.0, |progress| rows::has_open_quote(&file, line_end, progress))
}

#[extendr]
fn rs_open_index(file: Robj, index: Robj) -> Reply {
    let file = IndexedFile::open(&path(&file)?, &path(&index)?)?;
    let (names, columns) = file.index().names().zip(file.index().columns()).ok_or(rows::Error::ForeignIndex)?;
    let (names, columns) = (to_native_texts(&names), to_positions(&columns));
    Ok(list!(chromosomes = names, columns = columns, pointer = ExternalPtr::new(file)))
}

// An index's pointer does not survive being saved or sent to a worker.
#[extendr]
fn rs_index_is_open(pointer: Robj) -> bool {
    open_index(&pointer).is_ok()
}

fn open_index(pointer: &Robj) -> Reply<&IndexedFile> {
    Ok(<&ExternalPtr<IndexedFile>>::try_from(pointer)?.try_addr()?)
}

fn texts(x: &Robj) -> Reply<Vec<&[u8]>> {
    Ok(Texts::new(x)?.iter().flatten().collect())
}

/// `regions` and `traits` may be NULL.
fn request(table: &Fields, regions: &Robj, traits: &Robj) -> Reply<Request> {
    let regions = optional(regions, |regions| Ok(Fields::new(&List::try_from(regions)?)))?;
    let byte = |name| Ok::<_, Failure>(table.get::<String>(name)?.bytes().next().unwrap_or_default());
    let (fields, in_id) = (indices(table.raw("site")?)?, slice::<i32>(table.raw("site_in_id")?)?);
    let site = |i: usize| if in_id[i] == 0 { Site::Field(fields[i]) } else { Site::Id(fields[i]) };
    let mut filter = Filter::new([site(0), site(1)]);
    if let Some(regions) = &regions {
        let spans = slice::<i32>(regions.raw("start")?)?.iter().zip(slice::<i32>(regions.raw("end")?)?);
        let regions = texts(regions.raw("chromosome")?)?.into_iter().zip(spans);
        filter =
            filter.in_regions(regions.map(|(chromosome, (&start, &end))| Region { chromosome, start, end }).collect());
    }
    if let Some(traits) = optional(traits, texts)? {
        filter = filter.of_traits(table.get::<usize>("trait")? - 1, traits);
    }
    let kinds =
        slice::<i32>(table.raw("numeric")?)?.iter().map(|&is| if is == 0 { Kind::Texts } else { Kind::Numbers });
    let dialect = Dialect {
        separator: byte("sep")?,
        decimal_mark: byte("dec")?,
        line_end: byte("line_end")?,
        fields: table.get("fields")?,
        missing: texts(table.raw("missing")?)?.into_iter().map(<[u8]>::to_vec).collect(),
    };
    Ok(Request { dialect, columns: indices(table.raw("select")?)?.into_iter().zip(kinds).collect(), filter })
}

// The `columns` of the rows in `regions` and of `traits`, and the `chromosomes` that were seen. `table` is made by
// `open_sumstats()`. An indexed file begins at once to read the `next_regions`, unless those are NULL.
#[extendr]
fn rs_read_rows(table: List, pointer: Robj, regions: Robj, traits: Robj, next_regions: Robj) -> Reply {
    let table = Fields::new(&table);
    let wanted = request(&table, &regions, &traits)?;
    let (file, indexed, skip) = (path(table.raw("file")?)?, optional(&pointer, open_index)?, table.get("skip")?);
    let has_begun = indexed.is_some_and(|indexed| indexed.is_expecting(&wanted));
    let work = if has_begun { 0.0 } else { INFLATING * file.metadata()?.len() as f64 };
    let pieces = run("Reading", work, |progress| match indexed {
        Some(indexed) => indexed.read(&wanted, progress),
        None => rows::stream(&file, skip, &wanted, progress),
    })?;
    if let Some(indexed) = indexed.filter(|_| !next_regions.is_null()) {
        indexed.expect(request(&table, &next_regions, &traits)?, thread_count()?);
    }
    let columns = wanted
        .columns
        .iter()
        .enumerate()
        .map(|(column, &(field, kind))| joined(&pieces, column, kind, wanted.filter.has_positions_in(field)));
    let seen: BTreeSet<_> = pieces.iter().flat_map(|piece| &piece.chromosomes).map(Vec::as_slice).collect();
    Ok(list!(
        columns = List::from_values(columns.collect::<Reply<Vec<_>>>()?),
        chromosomes = to_native_texts(&Vec::from_iter(seen))
    ))
}

/// One column of all pieces. As from fread, numbers come as text if there is anything else among them.
fn joined(pieces: &[Piece], column: usize, kind: Kind, whole: bool) -> Reply<Robj> {
    let parts = || pieces.iter().map(|piece| &piece.columns[column]);
    let rows = pieces.iter().map(|piece| piece.rows).sum();
    let numbers = parts().map(|part| match part {
        Column::Numbers { values, others } if others.is_empty() => Some(values),
        _ => None,
    });
    if let (Kind::Numbers, Some(numbers)) = (kind, numbers.collect::<Option<Vec<_>>>()) {
        let na = f64::na();
        return if whole {
            joined_numbers(&numbers, rows, |value| if value.is_nan() { i32::MIN } else { value as i32 })
        } else {
            joined_numbers(&numbers, rows, |value| if value.is_nan() { na } else { value })
        };
    }
    let mut x = TextsBuilder::new(rows);
    for part in parts() {
        match part {
            Column::Texts(texts) => {
                let mut firsts = Vec::new();
                for &code in &texts.codes {
                    match firsts.get(code as usize) {
                        Some(&first) => x.repeat(first),
                        None if code == NO_TEXT => drop(x.push(None)),
                        None => firsts.push(x.push(Some(texts.text(code as usize)))),
                    }
                }
            }
            Column::Numbers { values, others } => {
                let mut others = others.iter().peekable();
                for (row, value) in values.iter().enumerate() {
                    match others.next_if(|other| other.0 == row) {
                        Some((_, text)) => x.push(Some(text)),
                        None => x.push((!value.is_nan()).then(|| format!("{value:?}")).as_deref().map(str::as_bytes)),
                    };
                }
            }
        }
    }
    Ok(x.finish())
}

fn joined_numbers<T: Element>(parts: &[&Vec<f64>], rows: usize, convert: impl Fn(f64) -> T) -> Reply<Robj> {
    let mut x = allocate::<T>(&[rows])?;
    let mut rest = slice_mut::<T>(&mut x)?;
    for &values in parts {
        let out = rest.split_off_mut(..values.len()).unwrap_or_default();
        out.iter_mut().zip(values).for_each(|(out, &value)| *out = convert(value));
    }
    Ok(x)
}

extendr_module! {
    mod rows;
    fn rs_inflate;
    fn rs_head_lines;
    fn rs_has_open_quote;
    fn rs_open_index;
    fn rs_index_is_open;
    fn rs_read_rows;
}
