//! The estimates, their errors, and which tests share those errors.

use crate::Error;
use ndarray::{ArrayBase, ArrayView2, ArrayView3, Ix2, Ix3, ViewRepr};
use numeric::memory;

/// An `ArrayView` with its element type spelt out, so that a struct holding it may shorten its lifetime.
type View<'a, D> = ArrayBase<ViewRepr<&'a f64>, D, f64>;

/// An estimate of exactly zero with this standard error marks a missing cell.
pub const MISSING_ERROR: f64 = 1e6;

/// What the conditions were compared with, when the estimates are contrasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Baseline {
    /// Each other condition minus this one.
    Condition(usize),
    /// Each condition but the last, minus the mean of all.
    Mean,
}

/// Tests by conditions: row `j` is `N(b_j, diag(s_j) V diag(s_j))`, or contrasts of such a row.
#[derive(Clone, Copy, Debug)]
pub struct Data<'a> {
    pub(crate) estimates: View<'a, Ix2>,
    pub(crate) errors: View<'a, Ix2>,
    pub(crate) correlation: View<'a, Ix3>,
    pub(crate) baseline: Option<Baseline>,
}

impl<'a> Data<'a> {
    /// `correlation` holds one matrix `V` along its last axis, or one for each test. With a
    /// `baseline`, it and `errors` are those of the original conditions, one more than `estimates` has.
    pub fn new(
        estimates: ArrayView2<'a, f64>,
        errors: ArrayView2<'a, f64>,
        correlation: ArrayView3<'a, f64>,
        baseline: Option<Baseline>,
    ) -> Result<Self, Error> {
        let (tests, conditions) = estimates.dim();
        let measured = conditions + usize::from(baseline.is_some());
        Error::unless_sized("Bhat", tests > 0 && conditions > 0)?;
        Error::unless_sized("Shat", errors.dim() == (tests, measured))?;
        Error::unless_sized("V", [1, tests].iter().any(|&n| correlation.dim() == (measured, measured, n)))?;
        Error::unless_sized("ref", !matches!(baseline, Some(Baseline::Condition(c)) if c >= measured))?;
        Ok(Self { estimates, errors, correlation, baseline })
    }

    /// The number of rows.
    pub fn tests(&self) -> usize {
        self.estimates.nrows()
    }

    /// The number of effects in a row.
    pub fn conditions(&self) -> usize {
        self.estimates.ncols()
    }

    /// Contrasts keep the stand-in error of a missing cell, so there only the error tells.
    #[inline(always)]
    pub(crate) fn is_missing(&self, row: usize, column: usize) -> bool {
        self.errors[(row, column)] == MISSING_ERROR && (self.baseline.is_some() || self.estimates[(row, column)] == 0.0)
    }

    pub(crate) fn has_missing(&self) -> bool {
        (0..self.errors.ncols()).any(|column| (0..self.tests()).any(|row| self.is_missing(row, column)))
    }

    /// Whether every test's error covariance is diagonal.
    pub(crate) fn is_uncorrelated(&self) -> bool {
        self.baseline.is_none() && self.correlation.indexed_iter().all(|((a, b, _), &v)| a == b || v == 0.0)
    }

    fn same_errors(&self, a: usize, b: usize) -> bool {
        (0..self.errors.ncols()).all(|c| {
            let error = self.errors[(a, c)];
            error == self.errors[(b, c)] && (error != MISSING_ERROR || self.is_missing(a, c) == self.is_missing(b, c))
        })
    }
}

/// The large sets of tests with identical errors and missing cells, whose algebra is done once.
pub(crate) struct Groups {
    /// One test of each group.
    pub representatives: Vec<usize>,
    pub uncorrelated: bool,
}

impl Groups {
    /// Groups are looked for among this many evenly spaced tests.
    const SAMPLE: usize = 128;
    /// A rarer group would leave most lanes of its tiles empty.
    const LEAST_IN_SAMPLE: usize = 8;

    pub fn find(data: &Data) -> Self {
        let size = if data.correlation.dim().2 == 1 { data.tests().min(Self::SAMPLE) } else { 0 };
        let mut counts: Vec<(usize, usize)> = Vec::new();
        for row in (0..size).map(|i| i * data.tests() / size) {
            match counts.iter_mut().find(|(first, _)| data.same_errors(*first, row)) {
                Some((_, count)) => *count += 1,
                None => counts.push((row, 1)),
            }
        }
        counts.retain(|&(_, count)| count >= Self::LEAST_IN_SAMPLE);
        Self { representatives: counts.into_iter().map(|(row, _)| row).collect(), uncorrelated: data.is_uncorrelated() }
    }

    /// The tests in `rows`, those of a group side by side.
    pub fn sort(&self, data: &Data, rows: std::ops::Range<usize>) -> Vec<Member> {
        let group = |row| self.representatives.iter().position(|&first| data.same_errors(first, row));
        let mut members: Vec<Member> = rows.map(|row| Member { row, group: group(row) }).collect();
        members.sort_by_key(|member| member.group);
        members
    }

    /// As [`Groups::sort`], for every test.
    pub fn sort_all(&self, data: &Data) -> Result<Vec<Member>, Error> {
        memory::require(2.0 * (size_of::<Member>() * data.tests()) as f64, "the order of the tests")?;
        Ok(self.sort(data, 0..data.tests()))
    }
}

/// A test, and its group if it has one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub row: usize,
    pub group: Option<usize>,
}

/// Cuts sorted tests into runs of at most `width` from one group.
pub(crate) fn tiles(members: &[Member], width: usize) -> impl Iterator<Item = &[Member]> {
    members.chunk_by(|a, b| a.group == b.group).flat_map(move |group| group.chunks(width))
}
