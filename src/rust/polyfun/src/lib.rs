//! The LD that PolyFun publishes (Weissbrod et al. 2020): a sparse matrix H saved by SciPy's `save_npz`,
//! of which the LD is H + H'. So H holds one triangle, and 0.5 on its diagonal.

mod array;

use array::{Archive, Array};
use ld::Band;
use ld::check::ROUNDING;
use numeric::{Halt, Progress, parallel};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use zip::result::ZipError;

/// Entries inflated at once.
const BATCH: usize = 1 << 17;

/// Each completes "Cannot read FILE: ".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is damaged or cut short ({0}). Copy or download it again.")]
    Damaged(#[from] std::io::Error),
    #[error("it is not a sparse matrix saved by SciPy, as PolyFun's LD is.")]
    NotSparse,
    #[error("it holds numbers of NumPy's type {0}, which are not read. Save them as float32.")]
    Type(String),
    #[error("its matrix is {0} by {1}, but its table lists {2} variants. The files do not belong together.")]
    Size(f64, f64, usize),
    /// Its place counts from 1.
    #[error("with its transpose added, as PolyFun's LD needs, entry [{0}, {1}] is {2}. For other LD, see `as_ld()`.")]
    NotCorrelation(usize, usize, f64),
    #[error(transparent)]
    Halt(#[from] Halt),
}

impl From<ZipError> for Error {
    fn from(error: ZipError) -> Self {
        if matches!(error, ZipError::FileNotFound) { Self::NotSparse } else { Self::Damaged(error.into()) }
    }
}

/// Fills the square matrix `out` with the LD of the `chosen` of the file's `size` variants, which must be distinct.
pub fn read(path: &Path, size: usize, chosen: &[usize], out: &mut [f64], progress: &Progress) -> Result<(), Error> {
    let mut places = vec![None; size];
    chosen.iter().enumerate().for_each(|(place, &variant)| places[variant] = Some(place));
    let side = chosen.len();
    parallel::map(out.chunks_mut(BATCH), |part| part.fill(0.0));
    for_each_entry(path, size, progress, |row, column, value| {
        if let (Some(j), Some(k)) = (places[row], places[column]) {
            out[j * side + k] += value;
        }
    })?;
    add_transpose(out, chosen, progress)?;
    Ok(Band::dense(side).mirror(out, 0..side, progress)?)
}

/// Rows and columns may be exchanged, which the sum does not see.
fn for_each_entry(
    path: &Path,
    size: usize,
    progress: &Progress,
    mut visit: impl FnMut(usize, usize, f64),
) -> Result<(), Error> {
    // Each vector has a handle of its own, so that they are inflated side by side.
    let open = || Ok::<_, Error>(Archive::new(BufReader::new(File::open(path)?))?);
    let mut archives = [open()?, open()?, open()?];
    let shape = Array::whole(&mut archives[0], "shape", 2)?;
    if shape != [size as f64; 2] {
        return Err(Error::Size(shape[0], shape[1], size));
    }
    let compressed = archives[0].index_for_name("indptr.npy").is_some();
    let starts = compressed.then(|| Array::whole(&mut archives[0], "indptr", size + 1)).transpose()?;
    let names: &[&str] = if compressed { &["data", "indices"] } else { &["data", "col", "row"] };
    let arrays = archives.iter_mut().zip(names).map(|(archive, name)| Array::open(archive, name));
    let mut arrays = arrays.collect::<Result<Vec<_>, _>>()?;
    let (len, mut batches, mut row) = (arrays[0].len, [const { Vec::new() }; 3], 0);
    progress.start(len);
    for batch in parallel::blocks(len, BATCH) {
        parallel::try_map(arrays.iter_mut().zip(&mut batches), |(array, out)| array.read(batch.len(), out))?;
        let [values, columns, rows] = &batches;
        for (i, (&value, &column)) in values.iter().zip(columns).enumerate() {
            match &starts {
                Some(starts) => {
                    while row < size && starts[row + 1] <= (batch.start + i) as f64 {
                        row += 1;
                    }
                }
                None => row = rows[i] as i64 as usize,
            }
            if row >= size || !(0.0..size as f64).contains(&column) {
                return Err(Error::NotSparse);
            }
            visit(row, column as usize, value);
        }
        progress.advance(batch.len())?;
    }
    arrays.into_iter().try_for_each(Array::finish)
}

/// Only from the diagonal rightwards. A variant without variation has 0 on the diagonal.
fn add_transpose(matrix: &mut [f64], chosen: &[usize], progress: &Progress) -> Result<(), Error> {
    /// A square of this side and its mirror image stay in the cache.
    const TILE: usize = 32;
    let side = chosen.len();
    for rows in parallel::blocks(side, TILE) {
        for left in (rows.start..side).step_by(TILE) {
            for j in rows.clone() {
                for k in left.max(j)..side.min(left + TILE) {
                    let r = matrix[j * side + k] + matrix[k * side + j];
                    let sound =
                        if j == k { r == 0.0 || (r - 1.0).abs() <= ROUNDING } else { r.abs() <= 1.0 + ROUNDING };
                    if !sound {
                        return Err(Error::NotCorrelation(chosen[j] + 1, chosen[k] + 1, r));
                    }
                    matrix[j * side + k] = r.clamp(-1.0, 1.0);
                }
            }
        }
        progress.check()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Written by SciPy: entry (j, k) of the LD of 40 variants is (-0.9)^|j - k|.
    const FIXTURES: [&[u8]; 2] = [
        include_bytes!("../../../../tests/testthat/fixtures/polyfun-coo.npz"),
        include_bytes!("../../../../tests/testthat/fixtures/polyfun-csr.npz"),
    ];

    fn assert_right_or_refused(bytes: &[u8]) -> bool {
        let (file, chosen) = (tempfile::NamedTempFile::new().unwrap(), (0..40).filter(|&j| j != 7).collect::<Vec<_>>());
        std::fs::write(&file, bytes).unwrap();
        let mut out = vec![f64::NAN; 39 * 39];
        let is_read = read(file.path(), 40, &chosen, &mut out, &Progress::default()).is_ok();
        let expected = chosen.iter().flat_map(|&j| chosen.iter().map(move |&k| (-0.9f64).powi(j.abs_diff(k) as i32)));
        assert!(!is_read || out.iter().zip(expected).all(|(r, expected)| (r - expected).abs() < 1e-7));
        is_read
    }

    proptest! {
        #![proptest_config(numeric::seeded_cases!(400))]

        #[test]
        fn a_cut_or_altered_file_gives_no_other_values(which in 0..2usize, at: prop::sample::Index, bits in 1..=255u8) {
            let (mut bytes, at) = (FIXTURES[which].to_vec(), at.index(FIXTURES[which].len()));
            prop_assert!(assert_right_or_refused(&bytes) && !assert_right_or_refused(&bytes[..at]));
            bytes[at] ^= bits;
            assert_right_or_refused(&bytes);
        }
    }
}
