//! One pattern seen through the errors of one tile: the work that all its scales share.
//!
//! Each route gives the same likelihood and posterior, at the cost that its structure allows. For `R`
//! conditions and rank `r`, one more scale costs:
//!
//! | route | when | likelihood | posterior |
//! |---|---|---|---|
//! | [`Line`] | rank one | 1 | 1 |
//! | [`Spectral`] | shared errors | `r` | `R r` |
//! | [`Ridge`] | diagonal plus rank `r` | `R r²` | `R r²`, or `R² r` with correlated errors |
//! | [`Factor`] | anything | `r` | `R r²` |
//! | [`Direct`] | an error of almost zero | `R³` | `R³` |

mod direct;
mod factor;
mod line;
mod ridge;
mod spectral;

pub(crate) use direct::Direct;
pub(crate) use factor::Factor;
pub(crate) use line::Line;
pub(crate) use ridge::{ErrorBasis, Ridge};
pub(crate) use spectral::Spectral;

use crate::batch::zeros;
use crate::model::{Component, Family, Model};
use crate::pattern::Shape;
use crate::tile::Tile;
use bumpalo::Bump;
use numeric::lanes::{Lanes, Simd};
use numeric::with_lanes;

pub(crate) enum Projection<'t, S: Simd> {
    Zero,
    Line(Line<'t, S>),
    Spectral(Spectral<'t, S>),
    Ridge(Ridge<'t, S>),
    Factor(Factor<'t, S>),
    Direct(Direct<'t, S>),
}

/// Chooses the route of each pattern for one tile.
pub(crate) struct Projector<'t, S: Simd> {
    model: &'t Model<'t>,
    tile: &'t Tile<'t, S>,
    /// Whether [`Ridge`] may be used: it yields no root of the posterior covariance.
    ridge: bool,
    error_basis: Option<&'t ErrorBasis<'t, S>>,
    /// Whether the precision form would spoil the posterior, and whether it would spoil the likelihood.
    stiff: bool,
    direct_likelihood: bool,
}

impl<'t, S: Simd> Projector<'t, S> {
    /// Beyond this ratio of errors in a row, rotating their covariance would cost over six digits.
    const ERROR_RATIO: f64 = 1e3;
    /// Beside a precision or a squared z-score this large, rounding leaves other terms only five digits.
    const SWAMPING: f64 = 1e11;

    /// `joint` asks for projections that have a root.
    #[inline(never)]
    pub fn new(model: &'t Model, tile: &'t Tile<'t, S>, joint: bool, arena: &'t Bump) -> Self {
        let (error_ratio, (least, most), quadratic) = with_lanes!(tile.simd => {
            (tile.error_ratio(), tile.precision_range(), tile.quadratic.largest())
        });
        let stiff = most > Self::SWAMPING * (least + model.largest_variance.recip());
        let ridge = !joint && tile.group().is_none();
        let rotate = ridge && !tile.uncorrelated && model.has_uniform_ridge && error_ratio <= Self::ERROR_RATIO;
        let error_basis = rotate.then(|| &*arena.alloc(with_lanes!(tile.simd => ErrorBasis::new(tile, arena))));
        Self { model, tile, ridge, error_basis, stiff, direct_likelihood: stiff || quadratic > Self::SWAMPING }
    }

    /// Projects a family's pattern, and finds the log-likelihood of each of its components.
    #[inline(never)]
    pub fn evaluate<'p>(&self, family: &Family, arena: &'p Bump) -> (Projection<'p, S>, &'p [Lanes<S>])
    where
        't: 'p,
    {
        with_lanes!(self.tile.simd => {
            let mut projection = self.project(family.pattern, arena);
            let logs = zeros(self.tile.simd, arena, family.components.len());
            let mut direct = family.pattern.filter(|_| self.direct_likelihood).map(|index| self.direct(index, arena));
            let route = direct.as_mut().unwrap_or(&mut projection);
            for (log, component) in logs.iter_mut().zip(&family.components) {
                *log = route.log_likelihood(self.tile, component);
            }
            (projection, &*logs)
        })
    }

    #[inline(never)]
    fn direct<'p>(&self, pattern: usize, arena: &'p Bump) -> Projection<'p, S>
    where
        't: 'p,
    {
        let columns = &self.model.prior.patterns[pattern].factor;
        Projection::Direct(with_lanes!(self.tile.simd => Direct::new(self.tile, columns, arena)))
    }

    /// `None` is the point mass at zero.
    #[inline(always)]
    fn project<'p>(&self, pattern: Option<usize>, arena: &'p Bump) -> Projection<'p, S>
    where
        't: 'p,
    {
        let Some(index) = pattern else { return Projection::Zero };
        let (tile, pattern) = (self.tile, &self.model.prior.patterns[index]);
        let spectrum = tile.group().and_then(|group| self.model.spectrum(group, index));
        match (&pattern.shape, spectrum) {
            (Shape::Zero, _) => Projection::Zero,
            _ if self.stiff => self.direct(index, arena),
            (Shape::Line(support), _) => Projection::Line(Line::new(tile, &pattern.factor, support, spectrum)),
            (_, Some(spectrum)) => Projection::Spectral(Spectral::new(tile, spectrum, arena)),
            (Shape::Ridged(ridged), _)
                if self.ridge && (tile.uncorrelated || (self.error_basis.is_some() && ridged.is_uniform())) =>
            {
                Projection::Ridge(Ridge::new(tile, ridged, self.error_basis, arena))
            }
            _ => Projection::Factor(Factor::new(tile, &pattern.factor, arena)),
        }
    }
}

impl<S: Simd> Projection<'_, S> {
    #[inline(always)]
    fn log_likelihood(&mut self, tile: &Tile<S>, component: &Component) -> Lanes<S> {
        let twice_gain = match self {
            Self::Zero => Lanes::zero(tile.simd),
            Self::Line(line) => line.twice_gain(component),
            Self::Spectral(spectral) => spectral.twice_gain(tile, component),
            Self::Factor(factor) => factor.twice_gain(tile.simd, component.variance),
            Self::Direct(direct) => return direct.log_likelihood(tile, component.variance),
            Self::Ridge(ridge) => return ridge.log_likelihood(tile, component.variance),
        };
        twice_gain.mul_add(0.5, tile.null_log_likelihood())
    }

    /// The columns `F` in whose span the effects lie, and in which [`Self::root`] works.
    #[inline(always)]
    pub fn basis(&self) -> &[f64] {
        match self {
            Self::Zero => &[],
            Self::Line(line) => line.direction,
            Self::Spectral(spectral) => &spectral.spectrum.basis,
            Self::Factor(factor) => factor.columns,
            Self::Direct(direct) => direct.columns,
            Self::Ridge(_) => unreachable!("a joint posterior never takes the ridge route"),
        }
    }

    /// Turns `loadings`, the rows of `MF`, into those of `Z`, and fills `centre`, so that the posterior
    /// of `Mb` is that of `Z(centre + ε)` with standard normal `ε`.
    #[inline(always)]
    pub fn root(&mut self, tile: &Tile<S>, component: &Component, loadings: &mut [Lanes<S>], centre: &mut [Lanes<S>]) {
        match self {
            Self::Zero => {}
            Self::Line(line) => line.root(component, loadings, centre),
            Self::Spectral(spectral) => spectral.root(tile, component, loadings, centre),
            Self::Direct(direct) => direct.root(tile, component.variance, loadings, centre),
            Self::Factor(factor) => factor.root(tile.simd, component.variance, loadings, centre),
            Self::Ridge(_) => unreachable!("a joint posterior never takes the ridge route"),
        }
    }
}
