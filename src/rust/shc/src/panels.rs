//! Points stored sixteen to a panel, and the one kernel that compares two panels.

use ndarray::{ArrayView2, s};
use numeric::parallel;

use crate::lanes::{LANES, Lanes, Real};

/// Columns compared at a time, so that both panels' share stays in the first-level cache.
const COLUMN_RUN: usize = 128;
/// Rows whose sums are kept in registers at once.
const TILE: usize = 4;

/// A matrix with points in rows. Panel `i` holds rows `16 i ..`, one `Lanes` per column; rows
/// past the last are zero. Columns past the first `dense` form a lower triangle, and those that
/// are zero throughout a panel are never read.
#[derive(Default)]
pub struct Panels<T> {
    rows: usize,
    columns: usize,
    dense: usize,
    data: Vec<Lanes<T>>,
}

impl<T: Real> Panels<T> {
    /// Changes the shape, leaving the contents unspecified.
    pub fn reshape(&mut self, rows: usize, dense: usize, triangular: usize) {
        (self.rows, self.dense, self.columns) = (rows, dense, dense + triangular);
        let needed = self.count() * self.columns;
        if self.data.len() < needed {
            self.data.resize(needed, Lanes::default());
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of panels.
    pub fn count(&self) -> usize {
        self.rows.div_ceil(LANES)
    }

    /// The number of real rows in a panel.
    pub fn height(&self, panel: usize) -> usize {
        (self.rows - panel * LANES).min(LANES)
    }

    fn span(&self, panel: usize) -> std::ops::Range<usize> {
        let start = panel * self.columns;
        start..start + self.columns.min(self.dense + (panel + 1) * LANES)
    }

    #[inline(always)]
    pub fn panel(&self, panel: usize) -> &[Lanes<T>] {
        &self.data[self.span(panel)]
    }

    #[inline(always)]
    pub fn panel_mut(&mut self, panel: usize) -> &mut [Lanes<T>] {
        let span = self.span(panel);
        &mut self.data[span]
    }

    /// The squared length of each row of a panel.
    #[inline(always)]
    pub fn squared_norms(&self, panel: usize) -> Lanes<T> {
        let mut sum = Lanes::default();
        for &column in self.panel(panel) {
            sum = sum + column * column;
        }
        sum
    }

    /// `out[r][l]` folds `step` over the columns, in order, for row `r` of panel `a` and row `l`
    /// of panel `b`.
    #[inline(always)]
    pub fn compare(&self, a: usize, b: usize, step: impl Fn(T, T, T) -> T) -> [Lanes<T>; LANES] {
        let mut out = [Lanes::default(); LANES];
        let tiles = self.height(a).div_ceil(TILE);
        for (left, right) in self.panel(a).chunks(COLUMN_RUN).zip(self.panel(b).chunks(COLUMN_RUN)) {
            for (tile, stored) in out.as_chunks_mut::<TILE>().0.iter_mut().enumerate().take(tiles) {
                let mut sums = *stored;
                for (u, &v) in left.iter().zip(right) {
                    let u = &u.0.as_chunks::<TILE>().0[tile];
                    for row in 0..TILE {
                        sums[row] = sums[row].zip(
                            v,
                            #[inline(always)]
                            |sum, v| step(sum, u[row], v),
                        );
                    }
                }
                *stored = sums;
            }
        }
        out
    }

    /// The 2-means cluster index of a split: within-group over total sum of squares. It loses
    /// digits unless the points lie about the origin.
    #[inline(always)]
    pub fn cluster_index(&self, second: &[bool], sums: &mut Vec<[Lanes<T>; 2]>) -> f64 {
        sums.resize(self.columns, Default::default());
        for pair in sums.iter_mut() {
            *pair = [Lanes::splat(T::zero()); 2];
        }
        let mut squares = 0.0;
        for (panel, sides) in second.chunks(LANES).enumerate() {
            let mut chosen = Lanes::<T>::default();
            for (lane, &side) in sides.iter().enumerate() {
                chosen[lane] = T::of(f64::from(u8::from(side)));
            }
            for ([all, part], &column) in sums.iter_mut().zip(self.panel(panel)) {
                *all = *all + column;
                *part = *part + column * chosen;
            }
            squares += self.squared_norms(panel).sum().into();
        }
        let n = self.rows as f64;
        let share = second.iter().filter(|&&side| side).count() as f64 / n;
        let (mut of_mean, mut of_contrast) = (0.0, 0.0);
        for [all, part] in sums.iter() {
            let (all, part): (f64, f64) = (all.sum().into(), part.sum().into());
            of_mean += all * all;
            of_contrast += (part - share * all).powi(2);
        }
        let between = of_contrast / (n * share * (1.0 - share));
        (1.0 - between / (squares - of_mean / n)).clamp(0.0, 1.0)
    }
}

impl Panels<f64> {
    pub fn from_rows(x: ArrayView2<f64>) -> Self {
        let mut panels = Self::default();
        panels.reshape(x.nrows(), x.ncols(), 0);
        panels.for_each_panel(|panel, columns| {
            let band = x.slice(s![panel * LANES..x.nrows().min((panel + 1) * LANES), ..]);
            for (out, column) in columns.iter_mut().zip(band.columns()) {
                out.0.iter_mut().zip(column).for_each(|(out, &value)| *out = value);
            }
        });
        panels
    }

    /// Gives each row mean zero and length one.
    pub fn standardise_rows(&mut self) {
        self.for_each_panel(|_, columns| {
            let mean = columns.iter().fold(Lanes::default(), |sum, &x| sum + x) / columns.len() as f64;
            let squares = columns.iter().fold(Lanes::default(), |sum, &x| sum + (x - mean) * (x - mean));
            let scale = squares.map(|s: f64| if s > 0.0 { s.sqrt().recip() } else { 0.0 });
            columns.iter_mut().for_each(|x| *x = (*x - mean) * scale);
        });
    }

    fn for_each_panel(&mut self, work: impl Fn(usize, &mut [Lanes<f64>]) + Sync) {
        parallel::map(self.data.chunks_mut(self.columns).enumerate(), |(panel, columns)| work(panel, columns));
    }
}
