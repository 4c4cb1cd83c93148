//! The errors of contrasts, as the data object reports them.

use crate::Error;
use crate::data::{Data, Groups, Member};
use crate::posterior::{Output, Writer};
use crate::tile::Tile;
use bumpalo::Bump;
use ndarray::ArrayViewMut2;
use numeric::lanes::{Lanes, Simd};
use numeric::{Progress, with_lanes};

/// Writes each test's standard errors to a row of `errors`, and their correlation matrix to a row of `correlations`.
pub fn contrast_errors(
    data: Data,
    errors: ArrayViewMut2<f64>,
    correlations: ArrayViewMut2<f64>,
    progress: &Progress,
) -> Result<(), Error> {
    let (mut errors, mut correlations) = (Some(errors), Some(correlations));
    with_lanes!(|simd| fill(simd, &data, &mut errors, &mut correlations, progress))
}

#[inline(always)]
fn fill<S: Simd>(
    simd: S,
    data: &Data,
    errors: &mut Output,
    correlations: &mut Output,
    progress: &Progress,
) -> Result<(), Error> {
    let members: Vec<Member> = (0..data.tests()).map(|row| Member { row, group: None }).collect();
    let (mut tile, mut arena, size) = (Tile::new(simd, data, &Groups::find(data)), Bump::new(), data.conditions());
    for members in members.chunks(Lanes::<S>::WIDTH) {
        progress.check()?;
        arena.reset();
        tile.load(members, &arena);
        let (covariance, writer) = (tile.covariance(&arena), Writer::new(&tile, 0));
        for a in 0..size {
            let variance = covariance[a * size + a];
            writer.put(errors, a, variance.sqrt());
            for b in 0..size {
                writer.put(
                    correlations,
                    a * size + b,
                    covariance[a * size + b] / (variance * covariance[b * size + b]).sqrt(),
                );
            }
        }
    }
    Ok(())
}
