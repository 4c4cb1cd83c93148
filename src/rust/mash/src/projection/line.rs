//! A pattern of rank one: the effects are one number times a direction `f`.

use crate::model::Component;
use crate::spectrum::Spectrum;
use crate::tile::Tile;
use numeric::lanes::{Lanes, Simd};

pub(crate) struct Line<'t, S: Simd> {
    pub direction: &'t [f64],
    /// `f'Wx`.
    score: Lanes<S>,
    information: Information<'t, S>,
}

/// `f'Wf`.
enum Information<'t, S: Simd> {
    Shared(&'t Spectrum),
    ByTest(Lanes<S>),
}

impl<'t, S: Simd> Line<'t, S> {
    #[inline(always)]
    pub fn new(tile: &Tile<S>, direction: &'t [f64], support: &[usize], spectrum: Option<&'t Spectrum>) -> Self {
        let (mut score, mut information) = (Lanes::zero(tile.simd), Lanes::zero(tile.simd));
        for &a in support {
            score = tile.score[a].mul_add(direction[a], score);
        }
        if let Some(spectrum) = spectrum {
            return Self { direction, score, information: Information::Shared(spectrum) };
        }
        for &a in support {
            if tile.uncorrelated {
                information = tile.precision[a].mul_add(direction[a] * direction[a], information);
            } else {
                for &b in support {
                    information = tile.precision[a * tile.size + b].mul_add(direction[a] * direction[b], information);
                }
            }
        }
        Self { direction, score, information: Information::ByTest(information.max(0.0)) }
    }

    /// The posterior mean and variance of the one number.
    #[inline(always)]
    pub fn posterior(&self, component: &Component) -> (Lanes<S>, Lanes<S>) {
        let variance = match self.information {
            Information::Shared(spectrum) => {
                Lanes::splat(self.score.simd(), spectrum.scales[component.scale].shrunk[0])
            }
            Information::ByTest(information) => (information * component.variance + 1.0).recip() * component.variance,
        };
        (variance * self.score, variance)
    }

    /// Twice the log Bayes factor against no effect.
    #[inline(always)]
    pub fn twice_gain(&self, component: &Component) -> Lanes<S> {
        let explained = self.posterior(component).0 * self.score;
        match self.information {
            Information::Shared(spectrum) => explained - spectrum.scales[component.scale].log_det,
            Information::ByTest(information) => explained - (information * component.variance + 1.0).ln(),
        }
    }

    #[inline(always)]
    pub fn root(&self, component: &Component, loadings: &mut [Lanes<S>], centre: &mut [Lanes<S>]) {
        let sd = self.posterior(component).1.sqrt();
        centre[0] = sd * self.score;
        for loading in loadings {
            *loading *= sd;
        }
    }
}
