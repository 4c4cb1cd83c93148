//! Variants as their differences from something simpler: a constant, or a neighbour in LD.
//!
//! A variant's products with 256 others are those of its base, plus one line of a plane for each sample at which it
//! differs. A common variant differs from its closest neighbour at about one sample in eight, and a rare one from zero
//! at fewer still. The sums are whole numbers, so the choice of a base changes only the time.

use super::excess::Excess;
use super::line_sums::{Gap, Term, Value, add_lines};
use super::plane::{self, FIELDS, Plane, SPAN, WIDTH};
use crate::instructions::counting;
use crate::variant::LOW_BITS;
use numeric::simd::pulp::Simd;
use numeric::{Halt, Progress, memory, parallel, simd, with_lanes};
use std::iter::StepBy;
use std::ops::Range;

/// How many of the variants just before one are tried as its base. More are seldom closer.
const NEIGHBOURS: usize = 8;
/// A base is judged on at most this many words of samples, evenly spread.
const JUDGED_WORDS: usize = 16;

/// With a set bit for each unit, the units that one value has beyond another's are the set bits of `a & !b`.
#[inline(always)]
fn unary(values: u64) -> u64 {
    values | values >> 1 & LOW_BITS
}

/// 2 - x, in unary.
#[inline(always)]
fn opposite(unary: u64) -> u64 {
    !(unary >> 1 & LOW_BITS | (unary & LOW_BITS) << 1)
}

#[derive(Clone, Copy)]
enum Base {
    Constant(u8),
    Same(usize),
    Opposite(usize),
}

impl Base {
    /// The base of the last of `rows`, each of which is `words` long, after its distance.
    #[inline(always)]
    fn closest(rows: &[u64], words: usize) -> (u32, Self) {
        let (earlier, own) = rows.split_at(rows.len() - words);
        let mut best = (u32::MAX, Self::Constant(0));
        let mut consider = |distance: u32, base| best = if distance < best.0 { (distance, base) } else { best };
        for value in 0..3 {
            let constant = unary(u64::from(value) * LOW_BITS);
            consider(own.iter().map(|own| (own ^ constant).count_ones()).sum(), Self::Constant(value));
        }
        for (row, other) in earlier.chunks_exact(words).enumerate().rev().take(NEIGHBOURS) {
            let pairs = || own.iter().zip(other);
            consider(pairs().map(|(own, other)| (own ^ other).count_ones()).sum(), Self::Same(row));
            consider(pairs().map(|(own, &other)| (own ^ opposite(other)).count_ones()).sum(), Self::Opposite(row));
        }
        best
    }

    /// Its values in unary, given `rows` that are as long as `out`.
    #[inline(always)]
    fn write(self, rows: &[u64], out: &mut [u64]) {
        let words = out.len();
        match self {
            Self::Constant(value) => out.fill(unary(u64::from(value) * LOW_BITS)),
            Self::Same(row) => out.copy_from_slice(&rows[row * words..][..words]),
            Self::Opposite(row) => out.iter_mut().zip(&rows[row * words..]).for_each(|(out, &x)| *out = opposite(x)),
        }
    }
}

/// The numbers whose differences are taken.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// Of the plane's first so many variants; 0 for a gap.
    Counts(&'a Plane, usize),
    /// 1 for each gap in these calls, of this many samples.
    Gaps(&'a [&'a [u8]], usize),
}

impl Rows<'_> {
    /// The variants, and the words of each.
    fn shape(self) -> (usize, usize) {
        match self {
            Self::Counts(plane, variants) => (variants, plane.lines.len() / FIELDS),
            Self::Gaps(calls, samples) => (calls.len(), samples.div_ceil(FIELDS)),
        }
    }

    /// Fills `rows` with these `words` of each variant in turn, in unary.
    #[inline(always)]
    fn read(self, words: StepBy<Range<usize>>, rows: &mut Vec<u64>) {
        match self {
            Self::Counts(plane, _) => {
                plane.read_rows(words, rows);
                rows.iter_mut().for_each(|values| *values = unary(*values ^ (3 * plane::gaps(*values))));
            }
            Self::Gaps(calls, _) => {
                rows.resize(calls.len() * words.len(), 0);
                for (row, calls) in rows.chunks_exact_mut(words.len()).zip(calls) {
                    let calls = calls.as_chunks().0;
                    row.iter_mut().zip(words.clone()).for_each(|(own, word)| *own = u64::from_le_bytes(calls[word]));
                }
                rows.iter_mut().for_each(|calls| *calls = plane::gaps(plane::values(*calls)));
            }
        }
    }
}

/// Where a span of samples has variants above their bases, and below.
struct Lists {
    /// The word at which each such sample's line begins.
    starts: Vec<u16>,
    /// For each variant, where in `starts` its first list begins, where its second does, and where that ends.
    bounds: Vec<[u32; 3]>,
}

impl Lists {
    /// From the unary `rows` of a span, each of which is `words` long.
    #[inline(always)]
    fn new(rows: &[u64], words: usize, bases: &[Base]) -> Self {
        let (mut excess, base_values) = (Excess::new(), &mut [0; SPAN / FIELDS][..words]);
        // Room for a quarter of the samples, which is twice the usual.
        let (mut starts, mut bounds) =
            (Vec::with_capacity(words * FIELDS / 4 * bases.len()), vec![[0; 3]; bases.len()]);
        for ((own, base), bounds) in rows.chunks_exact(words).zip(bases).zip(&mut bounds) {
            base.write(rows, base_values);
            bounds[0] = starts.len() as u32;
            for (end, (a, b)) in bounds[1..].iter_mut().zip([(own, &*base_values), (base_values, own)]) {
                starts.extend_from_slice(excess.list(a, b));
                *end = starts.len() as u32;
            }
        }
        starts.shrink_to_fit();
        Self { starts, bounds }
    }
}

/// For each of some variants, a sum for each variant of a plane.
pub type Sums = Vec<[i32; WIDTH]>;

pub struct Differences {
    lines: usize,
    bases: Vec<Base>,
    spans: Vec<Lists>,
}

impl Differences {
    pub fn new(source: Rows, progress: &Progress) -> Result<Self, Halt> {
        let ((variants, words), mut rows, mut distances) = (source.shape(), Vec::new(), 0);
        let judged = (0..words).step_by(words.div_ceil(JUDGED_WORDS));
        let (length, mut bases) = (judged.len(), Vec::with_capacity(variants));
        counting(
            #[inline(always)]
            || {
                source.read(judged, &mut rows);
                for count in 1..=variants {
                    let (distance, base) = Base::closest(&rows[..count * length], length);
                    distances += distance;
                    bases.push(base);
                }
            },
        );
        memory::require(2.0 * f64::from(distances) * (words / length) as f64, "the genotypes of one window")?;
        let spans = parallel::try_map_with(parallel::blocks(words, SPAN / FIELDS), Vec::new, |rows, span| {
            progress.check()?;
            Ok(counting(
                #[inline(always)]
                || {
                    source.read(span.clone().step_by(1), rows);
                    Lists::new(rows, span.len(), &bases)
                },
            ))
        })?;
        Ok(Self { lines: words * FIELDS, bases, spans })
    }

    /// For each of the variants `rows` and each of `plane`, the sum over the samples of their product. Earlier rows of
    /// `sums` hold anything.
    pub fn times_values(&self, rows: Range<usize>, plane: &Plane, sums: &mut Sums) {
        if plane.has_gaps() {
            self.products::<Value<3>>(rows, plane, &plane.totals, sums);
        } else {
            self.products::<Value<2>>(rows, plane, &plane.totals, sums);
        }
    }

    /// As [`Self::times_values`], with 1 for each of the plane's gaps and 0 for the rest.
    pub fn times_gaps(&self, rows: Range<usize>, plane: &Plane, sums: &mut Sums) {
        self.products::<Gap>(rows, plane, &plane.gaps, sums);
    }

    /// `totals` are each variant's sum of terms.
    fn products<T: Term>(&self, rows: Range<usize>, plane: &Plane, totals: &[i32; WIDTH], sums: &mut Sums) {
        assert_eq!(plane.lines.len(), self.lines);
        sums.clear();
        sums.resize(rows.end, [0; WIDTH]);
        let mut needed = Vec::from_iter((0..rows.end).map(|row| rows.contains(&row)));
        for row in (0..rows.end).rev() {
            if let Base::Same(base) | Base::Opposite(base) = self.bases[row] {
                needed[base] |= needed[row];
            }
        }
        let rows = &Vec::from_iter((0..rows.end).filter(|&row| needed[row]));
        with_lanes!(|simd| self.add_products::<_, T>(simd, rows, plane, totals, sums));
    }

    /// The `rows` are in order, and with their bases.
    #[inline(always)]
    fn add_products<S: Simd, T: Term>(
        &self,
        simd: S,
        rows: &[usize],
        plane: &Plane,
        totals: &[i32; WIDTH],
        sums: &mut Sums,
    ) {
        let Self { bases, spans, .. } = self;
        for (span, (lists, lines)) in spans.iter().zip(plane.lines.chunks(SPAN)).enumerate() {
            // The lists jump about, so the processor does not fetch the next span by itself.
            let mut ahead = plane.lines[span * SPAN + lines.len()..].chunks(SPAN.div_ceil(rows.len().max(1)));
            for &row in rows {
                simd::prefetch(ahead.next().unwrap_or_default());
                let [above, below, end] = lists.bounds[row].map(|bound| bound as usize);
                // SAFETY: the lists were made from a span of as many lines.
                unsafe {
                    add_lines::<S, T, 1>(simd, lines, &lists.starts[above..below], &mut sums[row]);
                    add_lines::<S, T, -1>(simd, lines, &lists.starts[below..end], &mut sums[row]);
                }
            }
        }
        for &row in rows {
            let (earlier, rest) = sums.split_at_mut(row);
            let (constant, sign, other) = match bases[row] {
                Base::Constant(value) => (i32::from(value), 0, totals),
                Base::Same(other) => (0, 1, &earlier[other]),
                Base::Opposite(other) => (2, -1, &earlier[other]),
            };
            for k in 0..WIDTH {
                rest[0][k] += constant * totals[k] + sign * other[k];
            }
        }
    }
}
