//! Users' matrices as LD: checked, and repaired where they are off by no more than rounding.

use super::Sparse;
use super::band::{Band, Value, Values, with_values};
use numeric::{Halt, Progress, parallel, vectorized};

/// The largest fault that counts as rounding.
const TOLERANCE: f64 = 1e-3;

/// Why a matrix is not LD. Rows and columns count from 1, across all blocks.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Every value of the LD must be finite, but [{0}, {1}] is not. Remove variants that do not vary.")]
    NotFinite(usize, usize),
    #[error("The LD is not symmetric: [{0}, {1}] is {2}, but [{1}, {0}] is {3}. Give both triangles.")]
    Asymmetric(usize, usize, f64, f64),
    #[error("The diagonal of the LD must be 1, but [{0}, {0}] is {1}. Convert a covariance with `cov2cor()`.")]
    Diagonal(usize, f64),
    #[error("Entry [{0}, {1}] of the LD is {2}, but a correlation lies between -1 and 1.")]
    Range(usize, usize, f64),
    #[error(transparent)]
    Halt(#[from] Halt),
}

#[inline(always)]
fn plausible(r: f64, mirrored: f64) -> bool {
    ((r - mirrored).abs() <= TOLERANCE) & (r.abs() <= 1.0 + TOLERANCE)
}

#[inline(always)]
fn repaired(r: f64, mirrored: f64) -> f64 {
    (0.5 * (r + mirrored)).clamp(-1.0, 1.0)
}

/// `r` is in row `k` and column `j`.
fn check(k: usize, j: usize, r: f64, mirrored: f64) -> Result<(), Error> {
    Err(match (k + 1, j + 1) {
        (k, j) if !r.is_finite() => Error::NotFinite(k, j),
        (k, j) if !mirrored.is_finite() => Error::NotFinite(j, k),
        (k, j) if k == j && (r - 1.0).abs() > TOLERANCE => Error::Diagonal(j, r),
        (k, j) if (r - mirrored).abs() > TOLERANCE => Error::Asymmetric(k, j, r, mirrored),
        (k, j) if !plausible(r, mirrored) => Error::Range(k, j, r),
        _ => return Ok(()),
    })
}

/// Fills `band`, which is [`Band::blocks`] of the square `blocks`. Tells whether any value is negative.
pub fn blocks(blocks: &[&[f64]], band: &Band, values: Values, progress: &Progress) -> Result<bool, Error> {
    with_values!(values => blocks_as(blocks, Some((band, values)), progress))
}

/// As [`blocks`], for a method that reads them where they lie.
pub fn check_blocks(blocks: &[&[f64]], progress: &Progress) -> Result<bool, Error> {
    blocks_as::<f32>(blocks, None, progress)
}

fn blocks_as<T: Value>(
    blocks: &[&[f64]],
    target: Option<(&Band, &mut [T])>,
    progress: &Progress,
) -> Result<bool, Error> {
    const STRIP: usize = 32;
    let (mut sources, mut strips, mut start) = (Vec::new(), Vec::new(), 0);
    for &block in blocks {
        let size = block.len().isqrt();
        for rows in parallel::blocks(size, STRIP) {
            sources.push((block, start, size));
            strips.push(start + rows.start..start + rows.end);
        }
        start += size;
    }
    progress.start(start);
    let parts = target.map(|(band, values)| band.split(values, strips.clone())).into_iter().flatten();
    let outs = parts.map(|(_, out)| Some(out)).chain(std::iter::repeat_with(|| None));
    let tasks = strips.iter().zip(outs).zip(sources);
    // Every strip runs, so that the fault reported is the first on any number of threads.
    let outcomes = parallel::try_map_with(
        tasks,
        || (vec![], vec![]),
        |(mirror, unwanted), ((rows, out), (block, start, size))| {
            let top = rows.start - start;
            mirror.resize(rows.len() * size, 0.0);
            let out = out.unwrap_or_else(|| {
                unwanted.resize(mirror.len(), T::of(0.0));
                unwanted
            });
            for (k, column) in block.chunks_exact(size).enumerate() {
                column[top..top + rows.len()].iter().enumerate().for_each(|(i, &r)| mirror[i * size + k] = r);
            }
            let lines = block[top * size..].chunks(size).zip(mirror.chunks(size)).zip(out.chunks_mut(size));
            let outcome = lines.enumerate().try_fold(false, |seen, (i, ((line, mirror), out))| {
                let (mut sound, mut negative) = (true, seen);
                vectorized! {
                    for ((&r, &mirrored), out) in line.iter().zip(mirror).zip(out.iter_mut()) {
                        sound &= plausible(r, mirrored);
                        negative |= r < 0.0;
                        *out = T::of(repaired(r, mirrored));
                    }
                }
                let j = top + i;
                for k in if sound { j..j + 1 } else { 0..size } {
                    check(start + k, start + j, line[k], mirror[k])?;
                }
                out[j] = T::of(1.0);
                Ok::<_, Error>(negative)
            });
            progress.advance(rows.len()).map(|()| outcome)
        },
    )?;
    outcomes.into_iter().try_fold(false, |negative, outcome| Ok(negative | outcome?))
}

/// A square matrix by compressed columns, each with increasing rows.
#[derive(Clone, Copy)]
pub struct Compressed<'a> {
    pub starts: &'a [i32],
    pub rows: &'a [i32],
    pub values: &'a [f64],
}

impl Compressed<'_> {
    fn column(&self, j: usize) -> std::iter::Peekable<impl Iterator<Item = (usize, f64)>> {
        (self.starts[j] as usize..self.starts[j + 1] as usize)
            .map(|i| (self.rows[i] as usize, self.values[i]))
            .peekable()
    }
}

/// From a matrix and its transpose.
pub fn sparse(matrix: Compressed, transpose: Compressed, progress: &Progress) -> Result<Sparse, Error> {
    let mut sparse = Sparse::with_capacity(matrix.values.len())?;
    progress.start(matrix.starts.len() - 1);
    for j in 0..matrix.starts.len() - 1 {
        let (mut line, mut mirror, mut has_diagonal) = (matrix.column(j), transpose.column(j), false);
        while let Some(k) = line.peek().into_iter().chain(mirror.peek()).map(|&(k, _)| k).min() {
            let r = line.next_if(|entry| entry.0 == k).map_or(0.0, |entry| entry.1);
            let mirrored = mirror.next_if(|entry| entry.0 == k).map_or(0.0, |entry| entry.1);
            check(k, j, r, mirrored)?;
            has_diagonal |= k == j;
            sparse.push(k as u32, if k == j { 1.0 } else { repaired(r, mirrored) as f32 });
        }
        if !has_diagonal {
            return Err(Error::Diagonal(j + 1, 0.0));
        }
        sparse.end_row();
        progress.advance(1)?;
    }
    Ok(sparse)
}
