use super::*;
use crate::sums::pve_adjust_all;
use crate::testing::{Locus, Plain, largest_gap};
use ndarray::{Array1, Axis};
use numeric::linalg::Cholesky;
use proptest::prelude::*;

fn find(ld: &Plain, y: &[f64], extra: &[f64], settings: Settings) -> Noise {
    Noise::find(ld, y, extra, Some(700.0), &settings, &Progress::default()).unwrap()
}

proptest! {
    #![proptest_config(numeric::seeded_cases!(25))]

    #[test]
    fn matching_ld_has_no_noise(seed: u64, size in 0.2..2.0) {
        let locus = Locus::new(seed, 700, 240, size);
        let noise = find(&Plain(locus.ld()), &pve_adjust_all(&locus.z(), 700.0), &[0.0; 240], Settings::default());
        prop_assert!(noise.is_none() && noise.suspects.is_empty(), "{:?}, {:?}", noise.levels, noise.suspects);
    }

    #[test]
    fn a_strong_signal_gives_n_away_despite_a_flip(seed: u64) {
        let locus = Locus::new(seed, 700, 240, 2.5);
        let (mut z, flipped, ld) = (locus.z(), locus.causal[0] ^ 1, Plain(locus.ld()));
        z[flipped] *= -1.0;
        let n = sample_size(&ld, &z, &[0.0; 240], &Progress::default()).unwrap();
        prop_assert!((n / 700.0).ln().abs() < 1.5f64.ln(), "n = {n}");
        let noise = find(&ld, &pve_adjust_all(&z, n), &[0.0; 240], Settings::default());
        let suspects: Vec<_> = noise.suspects.iter().map(|suspect| (suspect.variant, suspect.kind)).collect();
        prop_assert_eq!(suspects, [(flipped, Kind::Flip)]);
    }

    /// With few enough variants that all are anchors, nothing is approximated but by the ridge.
    #[test]
    fn scores_are_generalised_least_squares(seed: u64, unequal: bool, background: bool, shared in 0.0..0.9) {
        let locus = Locus::new(seed, 700, 12, 2.0);
        let (ld, y, progress) = (Plain(locus.ld()), pve_adjust_all(&locus.z(), 700.0), Progress::default());
        let extra: Vec<f64> = (0..12).map(|j| if unequal || !background { f64::from(j % 3) } else { 0.0 }).collect();
        let levels = Levels { panel: 0.0, background: if background { 0.05 } else { 0.0 }, shared };
        let search = Search::new(&ld, &y, &extra, None, &progress).unwrap();
        let filter = Filter::new(&ld, &search, &Likelihood::new(&search), levels, &progress).unwrap().unwrap();

        let covariance = &ld.0 + unequal_covariance(&ld.0, &extra, shared) + levels.background * ld.0.dot(&ld.0);
        let weights = Cholesky::new(covariance.view()).unwrap().inverse().dot(&ld.0);
        let information = (&weights * &ld.0).sum_axis(Axis(0));
        let scores = weights.t().dot(&Array1::from(y.clone())) / information.sqrt();
        let tolerance = if background { 2e-3 } else { 1e-5 };
        prop_assert!(largest_gap(&filter.information, &information) < tolerance);
        prop_assert!(largest_gap(&filter.scores(&y), &scores) < 30.0 * tolerance);
    }

    #[test]
    fn several_traits_are_generalised_least_squares_too(seed: u64, common: bool, background: bool, r in -0.4..0.9) {
        let (locus, progress) = (Locus::new(seed, 700, 12, 2.0), Progress::default());
        let (ld, errors) = (Plain(locus.ld()), Array2::from_shape_fn((3, 3), |(a, b)| if a == b { 1.0 } else { r }));
        let y = Array2::from_shape_fn((12, 3), |(j, k)| locus.z()[j] / (1 + 4 * k) as f64 + (seed % 7 * (j * k) as u64 % 5) as f64);
        let shared = |j: usize| if common { (j % 3) as f64 } else { 0.0 };
        let own = |(j, k): (usize, usize)| if (j + 3 * k) % 5 == 0 { SET_ASIDE } else if j == 7 * k + 1 { 0.5 } else { 0.0 };
        let noises = Vec::from_iter((0..3).map(|k| {
            let extra: Vec<f64> = (0..12).map(|j| shared(j) + own((j, k))).collect();
            let search = Search::new(&ld, &y.column(k).to_vec(), &extra, None, &progress).unwrap();
            let levels = Levels { background: if background && k == 1 { 0.05 } else { 0.0 }, ..Levels::default() };
            let filter = Filter::new(&ld, &search, &Likelihood::new(&search), levels, &progress).unwrap();
            Noise { filter, leads: vec![(6, 5.0)], ..Noise::default() }
        }));
        let filter = TraitsFilter::new(&ld, &Vec::from_iter(&noises), errors.view(), &progress).unwrap().unwrap();
        prop_assert_eq!(filter.members.len(), 12);

        // All 36 z-scores at once, a trait after another.
        let factor = noises[1].filter.as_ref().unwrap().factor().map_or(Array2::zeros((12, 12)), |f| f.dot(&f.t()));
        let covariance = Array2::from_shape_fn((36, 36), |(a, b)| {
            let (j, k, same) = (a % 12, b % 12, f64::from(a % 12 == b % 12));
            errors[(a / 12, b / 12)] * (ld.0[(j, k)] + same * shared(j))
                + f64::from(a == b) * own((j, a / 12))
                + f64::from(a / 12 == 1 && b / 12 == 1) * factor[(j, k)]
        });
        let precision = Cholesky::new(covariance.view()).unwrap().inverse();
        let estimates = filter.estimates(y.select(Axis(0), &filter.members).view());
        for (place, &j) in filter.members.iter().enumerate() {
            let design = Array2::from_shape_fn((36, 3), |(a, k)| if a / 12 == k { ld.0[(a % 12, j)] } else { 0.0 });
            let weights = design.t().dot(&precision);
            let variance = Cholesky::new(weights.dot(&design).view()).unwrap().inverse();
            let plain = variance.dot(&weights.dot(&Array1::from_iter(y.t().iter().copied())));
            prop_assert!(largest_gap(&filter.covariances[place], &variance) < 1e-4);
            prop_assert!(largest_gap(estimates.row(place), &plain) < 1e-3);
        }
    }
}
