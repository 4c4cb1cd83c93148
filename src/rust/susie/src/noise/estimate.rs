//! Which kinds of noise the z-scores clearly have, and how much of each.

use super::likelihood::Likelihood;
use super::{Background, GENOME_WIDE, Levels, Settings};
use crate::sums::pve_adjust_all;
use numeric::minimise::minimise;
use numeric::parallel;

/// The gain in log likelihood that establishes a background, which chance gives one clean locus in fifteen.
/// A panel's noise shows more plainly, and a wrong sample size costs more, so those need multiples of it.
pub(super) const EVIDENCE: f64 = 1.5;
/// The prior mean of the share of a trait's variance that a background adds to what each variant explains by itself.
/// Height has a third of this across the genome. In tight LD a few signals look like a huge background.
const BACKGROUND_SHARE: f64 = 3e-5;
/// The shares of [`Levels::shared`] that are tried. At 1 the covariance could be singular.
const SHARED: [f64; 3] = [0.0, 0.5, 0.9];

/// The level that maximises `fit`, with that fit; 0 unless `least`, or 16 times that, beats the fit `without` any.
/// A fit is minus infinity where indefinite LD leaves the covariance indefinite, so fits are never subtracted.
fn climb(fit: impl Fn(f64) -> f64, without: f64, least: f64) -> (f64, f64) {
    let mut best = (least, fit(least));
    // Leads come and go as the level rises, so there can be more than one mode.
    if best.1 <= without && fit(16.0 * least) <= without {
        return (0.0, without);
    }
    let mut level = 2.0 * least;
    while level <= 16.0 * best.0 {
        let here = fit(level);
        if here > best.1 {
            best = (level, here);
        }
        level *= 2.0;
    }
    let (log_level, loss) = minimise(|x| -fit(x.exp()), (0.5 * best.0).ln(), (2.0 * best.0).ln(), 0.05);
    if -loss > best.1 { (log_level.exp(), -loss) } else { best }
}

impl Likelihood {
    /// `people` says how large a background is plausible.
    pub fn levels(&self, settings: &Settings, unequal: bool, people: Option<f64>) -> Levels {
        if !self.has_enough_anchors() {
            return Levels::default();
        }
        let mut levels = self.levels_given(Levels::default(), settings, people);
        if unequal {
            let with = |shared: f64| (shared, self.at(Levels { shared, ..levels }));
            let (shared, _) = SHARED.map(with).into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("three shares");
            if shared > 0.0 {
                let again = self.levels_given(Levels { shared, ..Levels::default() }, settings, people);
                levels = if self.at(again).is_finite() { again } else { Levels { shared, ..levels } };
            }
        }
        if levels.panel > 0.0 {
            levels.panel = self.panel_given_leads(levels);
        }
        levels
    }

    fn levels_given(&self, plain: Levels, settings: &Settings, people: Option<f64>) -> Levels {
        let add_panel = |to: Levels| {
            let without = self.at(Levels { panel: 0.0, ..to });
            let (panel, fit) = climb(|panel| self.at(Levels { panel, ..to }), without, 0.125);
            (Levels { panel, ..to }, fit)
        };
        let forced = settings.background == Background::Always;
        let rate = people.filter(|_| !forced).map_or(0.0, |n| self.ld_score() / (BACKGROUND_SHARE * n));
        let add_background = |to: Levels| {
            let penalised = |background: f64| self.at(Levels { background, ..to }) - rate * background;
            let (background, fit) = climb(penalised, self.at(to), 0.25 / self.ld_score());
            (Levels { background, ..to }, fit)
        };
        // Without a sample size, nothing tells a background from a few signals in a small study but more evidence.
        let evidence = if people.is_some() { EVIDENCE } else { 6.0 * EVIDENCE };
        let background_cost = if forced { 0.0 } else { evidence + (settings.studies as f64).ln() };
        let classic = self.at(plain);
        let mut models = vec![(plain, classic)];
        let mut consider = |(levels, fit): (Levels, f64), cost: f64| models.push((levels, fit - cost));
        if settings.background != Background::Never {
            consider(add_background(plain), background_cost);
        }
        if settings.panel {
            let (alone, fit) = add_panel(plain);
            consider((alone, fit), 2.0 * EVIDENCE);
            if settings.background != Background::Never && fit > classic + EVIDENCE {
                let (both, _) = add_background(alone);
                if both.background > 0.0 {
                    consider(add_panel(both), 2.0 * EVIDENCE + background_cost + rate * both.background);
                }
            }
        }
        models.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).expect("the classic model").0
    }

    /// Whether the z-scores, adjusted for a sample size `n`, have no more noise than their LD allows.
    pub fn agrees_at(&self, n: f64) -> bool {
        let adjusted = pve_adjust_all(&self.y, n);
        self.whitener(Levels::default()).is_some_and(|shape| shape.fit(&shape.project(&adjusted), 1.0).variance <= 1.0)
    }

    /// The sample size that adjusts the z-scores best; infinity unless that is clearly better. `panels` are
    /// the levels of a panel's noise that the LD may have.
    pub fn sample_size(&self, panels: &[f64]) -> f64 {
        let largest = self.y.iter().fold(0.0f64, |largest, z| largest.max(z.abs()));
        if largest * largest < GENOME_WIDE || !self.has_enough_anchors() {
            return f64::INFINITY;
        }
        // The scale is free, since a large effect lowers the residual variance.
        let shapes = parallel::map(panels, |&panel| self.whitener(Levels { panel, ..Levels::default() }));
        let profile = |n: f64| {
            let adjusted = pve_adjust_all(&self.y, n);
            // Without the Jacobian, a smaller n would win by shrinking everything.
            let common = 0.5 * (n - 1.0).ln() + (n - 2.0).ln();
            let slope = |z: &f64| common - 1.5 * (z * z + n - 2.0).ln();
            let jacobian: f64 = if n.is_finite() { self.y.iter().map(slope).sum() } else { 0.0 };
            let fits = shapes.iter().flatten().map(|shape| {
                let adjusted = shape.project(&adjusted);
                let scale = |scale: f64| shape.fit(&adjusted, scale).variance.max(1e-4);
                shape.fit(&adjusted, scale(scale(1e-4))).log_likelihood
            });
            jacobian + fits.fold(f64::NEG_INFINITY, f64::max)
        };
        // The adjustment depends on z²/n: from a variant that explains 97% of the trait to one that explains 0.1%.
        let smallest = (largest * largest / 32.0).max(20.0).ln();
        let grid = (0..16).map(|step| smallest + f64::from(step) * std::f64::consts::LN_2);
        let (near, _) = parallel::map(grid, |x| (x, profile(x.exp())))
            .into_iter()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("a grid");
        let (best, loss) = minimise(|x| -profile(x.exp()), (near - 0.7).max(smallest), near + 0.7, 5e-3);
        if -loss - profile(f64::INFINITY) > 4.0 * EVIDENCE { best.exp() } else { f64::INFINITY }
    }
}

#[cfg(test)]
mod tests {
    use super::climb;

    #[test]
    fn a_climb_ends_where_low_levels_have_no_likelihood() {
        let fit = |level: f64| if level < 1.0 { f64::NEG_INFINITY } else { -(level / 5.0).ln().powi(2) };
        assert!((climb(fit, f64::NEG_INFINITY, 0.125).0 - 5.0).abs() < 0.5);
        assert_eq!(climb(|_| f64::NEG_INFINITY, f64::NEG_INFINITY, 0.125).0, 0.0);
    }
}
