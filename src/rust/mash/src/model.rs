//! The components of the prior, and what can be worked out about them before any estimate is seen.

use crate::Error;
use crate::data::{Data, Groups, Member};
use crate::pattern::{Pattern, Shape};
use crate::spectrum::Spectrum;
use crate::tile::Tile;
use bumpalo::Bump;
use ndarray::Array2;
use numeric::simd::pulp::Scalar;
use numeric::{Progress, memory, parallel};

/// The components run: the point mass if there is one, then every pattern at each scale in turn.
#[derive(Clone, Debug)]
pub struct Prior {
    pub patterns: Vec<Pattern>,
    /// Standard deviations: component `(k, l)` is `N(0, grid[l]² U_k)`.
    pub grid: Vec<f64>,
    pub point_mass: bool,
}

/// One scale of some pattern.
#[derive(Clone, Copy)]
pub(crate) struct Component {
    /// Its position among the components that were asked for.
    pub slot: usize,
    pub scale: usize,
    /// `ω`.
    pub variance: f64,
}

/// The wanted components of one pattern, or the point mass.
pub(crate) struct Family {
    pub pattern: Option<usize>,
    pub components: Vec<Component>,
}

impl Prior {
    /// The number of components.
    pub fn count(&self) -> usize {
        self.patterns.len() * self.grid.len() + usize::from(self.point_mass)
    }

    /// The pattern and scale of a component; `None` for the point mass.
    pub(crate) fn locate(&self, component: usize) -> Option<(usize, usize)> {
        let index = component.checked_sub(usize::from(self.point_mass))?;
        Some((index % self.patterns.len(), index / self.patterns.len()))
    }

    pub(crate) fn families(&self, components: &[usize]) -> Vec<Family> {
        let patterns = [None].into_iter().chain((0..self.patterns.len()).map(Some));
        let mut families: Vec<Family> = patterns.map(|pattern| Family { pattern, components: Vec::new() }).collect();
        for (slot, &component) in components.iter().enumerate() {
            let (family, scale, sd) = self.locate(component).map_or((0, 0, 0.0), |(k, l)| (k + 1, l, self.grid[l]));
            families[family].components.push(Component { slot, scale, variance: sd * sd });
        }
        families.retain(|family| !family.components.is_empty());
        families
    }
}

/// Some components of a prior, made ready for some data.
pub(crate) struct Model<'a> {
    pub data: Data<'a>,
    pub prior: &'a Prior,
    pub groups: Groups,
    pub families: Vec<Family>,
    /// Whether a pattern would gain from the errors' tridiagonal form.
    pub has_uniform_ridge: bool,
    /// The largest prior variance of an effect under these components.
    pub largest_variance: f64,
    /// By group, then pattern.
    spectra: Vec<Vec<Option<Spectrum>>>,
}

impl<'a> Model<'a> {
    pub fn new(data: Data<'a>, prior: &'a Prior, components: &[usize], progress: &Progress) -> Result<Self, Error> {
        let size = data.conditions();
        Error::unless_sized(
            "the patterns",
            !components.is_empty() && prior.patterns.iter().all(|pattern| pattern.size == size),
        )?;
        let (groups, families) = (Groups::find(&data), prior.families(components));
        let mut wanted = vec![None; prior.patterns.len()];
        for index in families.iter().filter_map(|family| family.pattern) {
            wanted[index] = Some(&prior.patterns[index]).filter(|pattern| pattern.rank() > 0);
        }
        let has_uniform_ridge =
            wanted.iter().flatten().any(|p| matches!(&p.shape, Shape::Ridged(ridged) if ridged.is_uniform()));

        let of_family = |family: &Family| {
            let omega = family.components.iter().map(|component| component.variance).fold(0.0, f64::max);
            family.pattern.map_or(0.0, |index| omega * prior.patterns[index].largest_variance)
        };
        let largest_variance = families.iter().map(of_family).fold(0.0, f64::max);

        // The spectra, and each thread's matrices with up to eight tests in every entry.
        let ranks: f64 = wanted.iter().flatten().map(|pattern| pattern.rank() as f64).sum();
        let per_rank =
            (groups.representatives.len() * (size + 3 * prior.grid.len()) + 32 * size * parallel::threads()) as f64;
        memory::require(8.0 * (ranks + 2.0 * size as f64) * per_rank, "the patterns")?;

        let variances: Vec<f64> = prior.grid.iter().map(|sd| sd * sd).collect();
        let of_group = |&row: &usize| {
            let precision = precision_of(&data, &groups, row);
            parallel::try_map(&wanted, |pattern| {
                progress.check()?;
                pattern.map(|pattern| Spectrum::new(pattern, precision.view(), &variances)).transpose()
            })
        };
        let spectra = groups.representatives.iter().map(of_group).collect::<Result<_, Error>>()?;
        Ok(Self { data, prior, groups, families, has_uniform_ridge, largest_variance, spectra })
    }

    #[inline(always)]
    pub fn spectrum(&self, group: usize, pattern: usize) -> Option<&Spectrum> {
        self.spectra[group][pattern].as_ref()
    }
}

fn precision_of(data: &Data, groups: &Groups, row: usize) -> Array2<f64> {
    let (members, size, arena) = ([Member { row, group: None }], data.conditions(), Bump::new());
    let mut tile = Tile::new(Scalar::new(), data, groups);
    tile.load(&members, &arena);
    let precision = tile.whole_precision(&arena);
    Array2::from_shape_fn((size, size), |(a, b)| precision[a * size + b].sum())
}
