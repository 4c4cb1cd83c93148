//! Where the posterior is written: the caller's own memory, so that nothing is held twice.

use crate::tile::Tile;
use ndarray::{ArrayViewMut2, Axis};
use numeric::lanes::{Lanes, Simd};

/// One row for each test, in any layout; `None` if it is not wanted.
pub type Output<'a> = Option<ArrayViewMut2<'a, f64>>;

macro_rules! outputs {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// What to compute. `Q` is the number of reported quantities.
        #[derive(Default)]
        pub struct Outputs<'a> {
            $($(#[$doc])* pub $field: Output<'a>,)*
        }

        impl<'a> Outputs<'a> {
            /// Splits off the first `rows` rows.
            pub(crate) fn take_rows(&mut self, rows: usize) -> Self {
                Self { $($field: take_rows(&mut self.$field, rows),)* }
            }

            /// The output with this field's name.
            pub fn by_name(&mut self, name: &str) -> Option<&mut Output<'a>> {
                match name {
                    $(stringify!($field) => Some(&mut self.$field),)*
                    _ => None,
                }
            }
        }
    };
}

outputs! {
    /// One column: the log-likelihood of the mixture.
    log_likelihood,
    /// One column: that of the point mass, which the prior must have.
    null_log_likelihood,
    /// One column: that of the other components, their weights renormalised (equal if all are zero).
    alternative_log_likelihood,
    /// One column: the largest log-likelihood of any component, for the data as given.
    largest_log_likelihood,
    /// One column for each component: its log-likelihood less the largest.
    relative_log_likelihoods,
    /// One column for each component above the threshold: its posterior weight.
    weights,
    /// `Q` columns. The next four are filled only along with this.
    mean,
    sd,
    /// The probability of zero.
    lfdr,
    /// The probability of a negative value.
    negative,
    /// The probability of zero or of the less likely sign.
    lfsr,
    /// `Q²` columns.
    covariance,
    /// `Q` columns for each draw.
    samples,
}

fn take_rows<'a>(output: &mut Output<'a>, rows: usize) -> Output<'a> {
    let (first, rest) = output.take()?.split_at(Axis(0), rows);
    *output = Some(rest);
    Some(first)
}

/// Writes a tile's lanes to outputs that start at row `first`.
pub(crate) struct Writer<'t, S: Simd> {
    tile: &'t Tile<'t, S>,
    first: usize,
    consecutive_from: Option<usize>,
}

impl<'t, S: Simd> Writer<'t, S> {
    #[inline(always)]
    pub fn new(tile: &'t Tile<'t, S>, first: usize) -> Self {
        Self { tile, first, consecutive_from: tile.consecutive_from().map(|row| row - first) }
    }

    #[inline(always)]
    pub fn put(&self, output: &mut Output, column: usize, values: Lanes<S>) {
        let Some(output) = output else { return };
        let mut column = output.column_mut(column);
        if let (Some(row), Some(slice)) = (self.consecutive_from, column.as_slice_mut()) {
            slice[row..][..Lanes::<S>::WIDTH].copy_from_slice(values.as_slice());
        } else {
            for (member, &value) in self.tile.members.iter().zip(values.as_slice()) {
                column[member.row - self.first] = value;
            }
        }
    }
}
