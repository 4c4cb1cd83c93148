//! LD that a method reads a part at a time, so that a genome's need not fit in memory.

use crate::store::{Error, Store};
use crate::{Band, Ld, Values};
use numeric::{Progress, memory};

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Memory(Ld<'a>),
    /// Of any layout but the sparse.
    Store(Store<'a>),
}

/// LD that holds at least the variants that were asked for.
pub enum Part<'a> {
    Whole(Ld<'a>),
    Read { band: Band, values: Vec<f32> },
}

impl<'a> Source<'a> {
    /// The number of variants.
    pub fn size(&self) -> usize {
        match self {
            Self::Memory(ld) => ld.size(),
            Self::Store(store) => store.lengths.len(),
        }
    }

    /// One past the last variant with which `j` has a stored correlation.
    #[inline]
    pub fn end(&self, j: usize) -> usize {
        match self {
            Self::Memory(ld) => ld.row(j).span().end.max(j + 1),
            Self::Store(store) => j + 1 + store.lengths[j] as usize,
        }
    }

    /// The LD among `variants`, which increase. Only a store's is copied.
    pub fn read(&self, variants: &[usize]) -> Result<Part<'a>, Error> {
        match self {
            Self::Memory(ld) => Ok(Part::Whole(*ld)),
            Self::Store(store) => {
                let band = store.band(variants);
                let mut values = memory::zeros(band.entries(), "a part of the LD")?;
                // The caller's progress counts parts, not their chunks.
                store.fill(variants, &band, Values::Single(&mut values), &Progress::default())?;
                Ok(Part::Read { band, values })
            }
        }
    }
}

impl Part<'_> {
    pub fn view(&self) -> Ld<'_> {
        match self {
            Self::Whole(ld) => *ld,
            Self::Read { band, values } => band.view(values),
        }
    }

    /// The row of [`Part::view`] that holds `variant`, which had this `rank` among those asked for.
    pub fn place(&self, rank: usize, variant: usize) -> usize {
        if matches!(self, Self::Whole(_)) { variant } else { rank }
    }
}
