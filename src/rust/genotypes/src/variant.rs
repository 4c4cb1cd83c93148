//! One variant's genotypes, as every format gives them: calls of two bits, or dosages of sixteen.

use crate::instructions::counting;
use numeric::vectorized;

/// The dosage of one copy. As in .pgen files, whose values are thus kept exactly.
pub const ONE: u16 = 1 << 14;
pub const TWO: u16 = 2 * ONE;
pub const MISSING: u16 = u16::MAX;

/// The dosage of each code of a call. These are the codes of .bed files.
const DOSAGES: [u16; 4] = [TWO, MISSING, ONE, 0];
/// The low bit of every call.
pub const LOW_BITS: u64 = 0x5555_5555_5555_5555;
/// Calls fill a multiple of this many bytes, so that no kernel has a remainder.
pub const VECTOR: usize = 64;
/// Four heterozygous calls, which add nothing to any count here and so serve as padding.
const PADDING: u8 = 0xaa;

/// A buffer that is filled again for each variant.
#[derive(Default)]
pub struct Genotypes {
    samples: usize,
    /// Whether `calls` is the current one of the two.
    called: bool,
    calls: Vec<u8>,
    dosages: Vec<u16>,
}

/// Sums over the samples that are not missing. Of each dosage, what is up to one copy counts as
/// `first`, and the rest as `second`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub present: f64,
    pub first: f64,
    pub second: f64,
}

impl Tally {
    /// NaN if all are missing.
    pub fn frequency(self) -> f64 {
        (self.first + self.second) / (2.0 * self.present)
    }
}

/// For `copies` from 0 to 2.
#[inline(always)]
pub fn nearest_dosage(copies: f32) -> u16 {
    // From 2^23 on, the last bit of a float is 1. Unlike a cast, this vectorises.
    (copies * f32::from(ONE) + (1 << 23) as f32).to_bits() as u16
}

#[inline(always)]
fn code(calls: &[u8], sample: usize) -> u8 {
    calls[sample / 4] >> (2 * (sample % 4)) & 3
}

impl Genotypes {
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// Room for the calls of `samples`, four to a byte.
    pub fn new_calls(&mut self, samples: usize) -> &mut [u8] {
        (self.samples, self.called) = (samples, true);
        self.calls.resize(samples.div_ceil(4).next_multiple_of(VECTOR), PADDING);
        &mut self.calls[..samples.div_ceil(4)]
    }

    pub fn new_dosages(&mut self, samples: usize) -> &mut [u16] {
        (self.samples, self.called) = (samples, false);
        self.dosages.resize(samples, 0);
        &mut self.dosages
    }

    /// Once it is filled: dosages that are all whole become calls, and calls are padded.
    pub fn finish(&mut self) {
        let whole = |part: &[u16]| part.iter().fold(true, |all, &x| all & (x.is_multiple_of(ONE) | (x == MISSING)));
        if !self.called && vectorized!(self.dosages.chunks(256).all(whole)) {
            let dosages = std::mem::take(&mut self.dosages);
            pack(&dosages, self.new_calls(dosages.len()));
            self.dosages = dosages;
        }
        if self.called {
            let (full, spare) = (self.samples / 4, 0xff << (2 * (self.samples % 4)));
            if let Some((last, rest)) = self.calls[full..].split_first_mut() {
                *last = *last & !spare | PADDING & spare;
                rest.fill(PADDING);
            }
        }
    }

    /// With their padding; `None` if some dosage is not whole.
    pub fn calls(&self) -> Option<&[u8]> {
        self.called.then_some(&self.calls)
    }

    /// Calls become dosages.
    pub fn dosages(&mut self) -> &mut [u16] {
        const FOURS: [[u16; 4]; 256] = {
            let (mut fours, mut i) = ([[0; 4]; 256], 0);
            while i < 1024 {
                fours[i / 4][i % 4] = DOSAGES[(i / 4) >> (2 * (i % 4)) & 3];
                i += 1;
            }
            fours
        };
        if std::mem::take(&mut self.called) {
            self.dosages.resize(self.samples.next_multiple_of(4), 0);
            let fours = self.dosages.as_chunks_mut().0.iter_mut();
            fours.zip(&self.calls).for_each(|(four, &byte)| *four = FOURS[usize::from(byte)]);
            self.dosages.truncate(self.samples);
        }
        &mut self.dosages
    }

    pub fn select(&self, samples: &[usize], out: &mut Self) {
        if self.called {
            for (byte, four) in out.new_calls(samples.len()).iter_mut().zip(samples.chunks(4)) {
                *byte = four.iter().rev().fold(0, |byte, &i| byte << 2 | code(&self.calls, i));
            }
        } else {
            out.new_dosages(samples.len()).iter_mut().zip(samples).for_each(|(x, &i)| *x = self.dosages[i]);
        }
        out.finish();
    }

    pub fn tally(&self) -> Tally {
        if self.called { tally_calls(&self.calls, self.samples) } else { tally_dosages(&self.dosages) }
    }
}

fn pack(dosages: &[u16], calls: &mut [u8]) {
    // The top two bits of a dosage are 0, 1, 2 or, if it is missing, 3.
    let byte = |four: [u16; 4]| {
        let tops = bytemuck::cast::<_, u64>(four) >> 14 & 0x0003_0003_0003_0003;
        from_counts((tops | tops >> 14 | tops >> 28 | tops >> 42) as u8)
    };
    let (fours, rest) = dosages.as_chunks::<4>();
    vectorized!(calls.iter_mut().zip(fours).for_each(|(calls, &four)| *calls = byte(four)));
    if let Some(last) = calls.get_mut(fours.len()) {
        *last = byte(std::array::from_fn(|i| rest.get(i).copied().unwrap_or(0)));
    }
}

/// Four calls from their counts, of two bits each with 3 for missing.
#[inline(always)]
pub fn from_counts(counts: u8) -> u8 {
    !(counts ^ (counts >> 1 & 0x55))
}

fn tally_calls(calls: &[u8], samples: usize) -> Tally {
    let (mut low, mut high, mut both) = (0, 0, 0);
    let halves = calls.split_at(calls.len() / 2);
    let words = halves.0.as_chunks().0.iter().zip(halves.1.as_chunks().0);
    counting(
        #[inline(always)]
        || {
            (low, high, both) = words.fold((0, 0, 0), |(low, high, both), (&a, &b)| {
                // The bits of two words share one count.
                let (a, b) = (u64::from_le_bytes(a), u64::from_le_bytes(b));
                let (lows, highs) = (a & LOW_BITS | (b & LOW_BITS) << 1, a >> 1 & LOW_BITS | b & !LOW_BITS);
                let count = |bits: u64| u64::from(bits.count_ones());
                (low + count(lows), high + count(highs), both + count(lows & highs))
            });
        },
    );
    let twos = 4 * calls.len() as u64 + both - low - high;
    Tally { present: (samples as u64 + both - low) as f64, first: (samples as u64 - low) as f64, second: twos as f64 }
}

fn tally_dosages(dosages: &[u16]) -> Tally {
    let mut tally = Tally::default();
    // So many that no sum overflows.
    for part in dosages.chunks(1 << 16) {
        let (present, first, total) = vectorized! {
            part.iter().fold((0, 0, 0), |(present, first, total), &x| {
                let (there, x) = if x == MISSING { (0, 0) } else { (1, x) };
                (present + there, first + u32::from(x.min(ONE)), total + u32::from(x))
            })
        };
        tally.present += f64::from(present);
        tally.first += f64::from(first) / f64::from(ONE);
        tally.second += f64::from(total - first) / f64::from(ONE);
    }
    tally
}
