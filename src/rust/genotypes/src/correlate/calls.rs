//! LD from calls. Only the variants that the current stripe of rows needs are held.

use super::block::{Block, Run};
use super::differences::{Differences, Rows};
use super::plane::WIDTH;
use super::{Job, Summary};
use crate::Error;
use crate::variant::Genotypes;
use ld::Value;
use numeric::{Halt, memory, parallel};
use std::ops::Range;

/// Bytes of calls for the rows of one stripe.
const STRIPE_BYTES: usize = 64 << 20;
/// Bytes of correlations in one stripe: few enough to be in the last cache still when they are mirrored.
const CACHED_BYTES: usize = 8 << 20;
/// The fewest tasks of a stripe.
const TILES_PER_THREAD: usize = 2;

/// `None` once a variant is found to have dosages.
pub fn correlate<T: Value>(job: Job, values: &mut [T]) -> Result<Option<Summary>, Error> {
    let Job { selection, band, progress, .. } = job;
    let variant_bytes = job.samples().div_ceil(2);
    let cached_rows = CACHED_BYTES * band.size() / size_of_val(values).max(1);
    let tiles_across = 1 + band.entries() / band.size().max(1) / (2 * WIDTH);
    let least_rows = WIDTH * (TILES_PER_THREAD * parallel::threads()).div_ceil(tiles_across);
    let stripe_rows = cached_rows.min(STRIPE_BYTES / variant_bytes.max(1)).max(least_rows);
    let (mut blocks, mut dropped, mut summary) = (Vec::<Block>::new(), 0, Summary::default());
    progress.start(band.entries());
    for stripe in parallel::blocks(band.size(), stripe_rows.next_multiple_of(WIDTH)) {
        blocks.drain(..stripe.start / WIDTH - dropped);
        dropped = stripe.start / WIDTH;
        let needed = dropped + blocks.len()..band.columns(stripe.end - 1).end.div_ceil(WIDTH);
        memory::require((needed.len() * WIDTH) as f64 * variant_bytes as f64, "the genotypes of one window")?;
        let fresh = match parallel::try_map(needed, |index| read_block(job, index)) {
            Ok(fresh) => fresh,
            Err(error) => return error.map_or(Ok(None), Err),
        };
        for mut block in fresh {
            for (&frequency, scale) in block.frequency.iter().zip(&mut block.scale) {
                summary.push(selection, frequency, scale);
            }
            blocks.push(block);
        }
        let strips = stripe.clone().step_by(WIDTH).map(|top| top..stripe.end.min(top + WIDTH));
        parallel::try_map(band.split(values, strips), |(rows, values)| {
            let entries = values.len();
            fill_strip(job, &blocks[rows.start / WIDTH - dropped..], rows, values)?;
            progress.advance(entries)
        })?;
        job.complete(values, stripe)?;
    }
    Ok(Some(summary))
}

/// It stops with no error at dosages.
fn read_block(job: Job, index: usize) -> Result<Block, Option<Error>> {
    /// Variants that one task reads, since a reader may be slow to start.
    const RUN: usize = 32;
    let variants = job.selection.variants.chunks(WIDTH).nth(index).unwrap_or_default();
    let start = || job.source.reader(job.selection.samples);
    let runs = parallel::try_map_with(variants.chunks(RUN), start, |reader, run| {
        let read = |&variant: &usize| {
            job.progress.check().map_err(|halt| Some(halt.into()))?;
            let mut genotypes = Genotypes::default();
            reader.read(variant, &mut genotypes)?;
            let tally = genotypes.calls().map(|_| genotypes.tally()).ok_or(None)?;
            Ok((genotypes, tally))
        };
        run.iter().map(read).collect::<Result<Vec<_>, Option<Error>>>()
    })?;
    let variants: Vec<_> = runs.into_iter().flatten().collect();
    Block::new(&variants, job.samples(), job.progress).map_err(|halt| Some(halt.into()))
}

/// The entries right of the diagonal in `rows`, which are those of the first of `blocks`.
fn fill_strip<T: Value>(job: Job, blocks: &[Block], rows: Range<usize>, mut values: &mut [T]) -> Result<(), Halt> {
    let Job { band, progress, .. } = job;
    memory::touch_pages(values, T::of(0.0));
    let across = (band.columns(rows.end - 1).end - rows.start).div_ceil(WIDTH);
    let mut tiles = Vec::from_iter((0..across).map(|_| Vec::with_capacity(rows.len())));
    for (row, j) in rows.enumerate() {
        let columns = band.columns(j);
        let whole = values.split_off_mut(..columns.len()).expect("the values fill the band");
        let (own, later) = whole[j - columns.start..].split_at_mut((WIDTH - row).min(columns.end - j));
        tiles[0].push(Run { row, first: row, values: own });
        tiles[1..]
            .iter_mut()
            .zip(later.chunks_mut(WIDTH))
            .for_each(|(tile, values)| tile.push(Run { row, first: 0, values }));
    }
    let differences = Differences::new(Rows::Counts(&blocks[0].plane, tiles[0].len()), progress)?;
    parallel::try_map_with(blocks.iter().zip(tiles), Default::default, |sums, (other, runs)| {
        blocks[0].correlate(&differences, other, runs, sums);
        progress.check()
    })?;
    Ok(())
}
