use super::*;
use crate::Ld;
use crate::ld::cut::Cut;
use crate::testing::*;
use proptest::prelude::*;

proptest! {
    #![proptest_config(numeric::seeded_cases!(40))]

    #[test]
    fn every_instruction_set_gives_the_plain_formula(calls in calls(2..200, 1..80), width in 0..90usize, skip in 1..4usize) {
        let (size, bed) = (calls.len(), bed(&calls));
        let samples: Vec<_> = (0..bed.samples()).rev().step_by(skip).collect();
        let chosen: Calls = calls.iter().map(|variant| samples.iter().map(|&i| variant[i]).collect()).collect();
        let variants: Vec<_> = (0..size).rev().collect();
        let swapped: Vec<_> = (0..size).map(|j| j % 3 == 0).collect();
        let samples = (skip > 1).then_some(&samples[..]);
        let (selection, band) = (Selection { variants: &variants, swapped: &swapped, samples, groups: None }, window(size, width));
        let results = [(Level::Portable, 1), (Level::Avx2, 2), (Level::Avx512, 8)].map(|(level, threads)| {
            let (mut values, progress) = (vec![f64::NAN; band.entries()], Progress::default());
            parallel::install(threads, &progress, || correlate_at(level, &bed, selection, &band, &mut values, &progress)).unwrap();
            values
        });
        prop_assert!(results[0] == results[1] && results[0] == results[2]);
        for j in 0..size {
            prop_assert_eq!(band.columns(j), j.saturating_sub(width)..size.min(j + width + 1));
            for (k, r) in band.columns(j).zip(&results[0][band.offset(j)..]) {
                let sign = if swapped[j] == swapped[k] { 1.0 } else { -1.0 };
                let expected = if j == k { 1.0 } else { sign * pearson(&chosen[variants[j]], &chosen[variants[k]]) };
                prop_assert!((r - expected).abs() < 1e-12);
            }
        }
    }

    #[test]
    fn a_cut_is_the_submatrix(
        calls in calls(10..20, 30..31),
        width in 0..30usize,
        mut picks in prop::collection::vec((0..30usize, any::<bool>()), 1..40),
        sorted: bool,
    ) {
        if sorted {
            picks.sort_unstable();
        }
        let (band, progress) = (window(30, width), Progress::default());
        let values = banded(&calls, &band);
        let (variants, swapped): (Vec<_>, Vec<_>) = picks.iter().copied().unzip();
        let whole = square(band.view(&values));
        let entry = |(j, a): (usize, bool), (k, b): (usize, bool)| if a == b { whole[j][k] } else { -whole[j][k] };
        let expected: Vec<Vec<_>> = picks.iter().map(|&j| picks.iter().map(|&k| entry(j, k)).collect()).collect();
        let all: Vec<_> = (0..30).collect();
        let sparse = Cut::new(band.view(&values), &all, &[false; 30]).sparse(&progress).unwrap();
        for ld in [band.view(&values), sparse.view(), Ld::Dense { size: 30, values: &whole.concat() }] {
            let cut = Cut::new(ld, &variants, &swapped);
            prop_assert_eq!(&square(cut.sparse(&progress).unwrap().view()), &expected);
            let shape = cut.band().unwrap_or(Band::dense(picks.len()));
            let mut out = vec![f32::NAN; shape.entries()];
            cut.fill(&shape, Values::Single(&mut out), &progress).unwrap();
            prop_assert_eq!(&square(shape.view(&out)), &expected);
        }
    }
}

#[test]
fn a_window_is_whole_across_stripes() {
    let calls: Calls = (0..9000u64).map(|j| (0..9).map(|i| Some((j * j * 31 / (i + 2) % 3) as u8)).collect()).collect();
    let band = window(calls.len(), 11);
    let values = banded(&calls, &band);
    for j in 0..calls.len() {
        let expected = |k| if j == k { 1.0 } else { pearson(&calls[j], &calls[k]) };
        band.view(&values).row(j).for_each(|k, r| assert!((r - expected(k)).abs() < 1e-7));
    }
}

#[test]
fn blocks_are_found_again() {
    let band = Band::blocks(&[3, 1, 2]);
    assert_eq!(band.view(&[0.0; 14]).independent_blocks(), [0..3, 3..4, 4..6]);
    assert_eq!(Band::covering(&[0, 1, 0, 2, 3, 3]), band);
}
