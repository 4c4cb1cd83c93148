use super::*;
use crate::alleles::{Pair, swap_of};
use crate::table::site;
use proptest::prelude::*;

fn table(rows: &[(i32, Pair)]) -> Table {
    let positions = rows.iter().map(|&(position, _)| site(Some(0), position)).collect();
    Table { ids: vec![NO_SITE; rows.len()], positions, alleles: rows.iter().map(|row| row.1).collect() }
}

fn run(study: &Table, beta: &[f64], reference: &Table, alleles: &Alleles, palindromes: Palindromes) -> Harmonized {
    let study =
        Study { table: study, beta, standard_error: None, frequency: &vec![f64::NAN; beta.len()], traits: None };
    let reference = Reference { table: reference, repeats: false, frequency: &|_| f64::NAN };
    harmonize(study, reference, alleles, Options { palindromes, ..Options::default() }, &Progress::default()).unwrap()
}

fn snp() -> impl Strategy<Value = Pair> {
    (0..4u32, 1..4u32).prop_map(|(effect, step)| [effect, (effect + step) % 4])
}

proptest! {
    #![proptest_config(numeric::seeded_cases!(200))]

    #[test]
    fn swaps_and_flips_are_undone(rows in prop::collection::vec((snp(), any::<bool>(), any::<bool>()), 1..80)) {
        let reference: Vec<_> = (1..).zip(rows.iter().map(|row| row.0)).collect();
        let disguised = rows.iter().map(|&(pair, swap, flip)| {
            let pair = if swap { swap_of(pair) } else { pair };
            if flip { complement(pair).unwrap() } else { pair }
        });
        let study: Vec<_> = (1..).zip(disguised).collect();
        let result = run(&table(&study), &vec![1.0; rows.len()], &table(&reference), &Alleles::default(), Palindromes::Drop);
        for (row, (&(pair, swapped, flipped), fate)) in rows.iter().zip(result.fates).enumerate() {
            let found = Match { reference: row as u32, swapped, flipped };
            prop_assert_eq!(fate, if is_palindromic(pair) { Err(Reason::Palindromic) } else { Ok(found) });
        }
    }

    #[test]
    fn merging_sorted_sites_finds_what_hashing_does(
        mut sought in prop::collection::vec(0..30u64, 0..40),
        mut rows in prop::collection::vec((0..30, snp()), 0..40),
        (merge, run) in (any::<bool>(), (0..30, 0..60)),
    ) {
        // A run of sites that both have.
        sought.extend((run.0..run.1).map(|site| site as u64));
        rows.extend((run.0..run.1).map(|site| (site, [0, 1])));
        sought.sort();
        rows.sort_by_key(|row| row.0);
        let (table, progress) = (table(&rows), Progress::default());
        let found = |index: Index| {
            let mut heads = vec![0; sought.len()];
            index.heads(&sought, &mut heads);
            heads.iter().map(|&head| index.rows_from(head).collect::<Vec<_>>()).collect::<Vec<_>>()
        };
        let merged = Index::to_find(&sought, &table, Key::Position, merge, &progress).unwrap();
        prop_assert_eq!(found(merged), found(Index::new(&table, Key::Position, merge, &progress).unwrap()));
    }

    #[test]
    fn each_row_is_kept_once_or_dropped(
        study in prop::collection::vec((0..8, snp(), prop::sample::select(&[1.0, -1.0, f64::NAN])), 1..40),
        reference in prop::collection::vec((0..8, snp()), 1..12),
    ) {
        let (rows, beta): (Vec<_>, Vec<_>) = study.iter().map(|&(position, pair, beta)| ((position, pair), beta)).unzip();
        let result = run(&table(&rows), &beta, &table(&reference), &Alleles::default(), Palindromes::Keep);
        let kept: Vec<_> = result.kept.iter().map(|&row| result.fates[row as usize].unwrap()).collect();
        prop_assert_eq!(kept.len(), result.fates.iter().flatten().count());
        prop_assert!(kept.is_sorted_by(|a, b| a.reference < b.reference));
        for (&row, found) in result.kept.iter().zip(kept) {
            let ((position, pair), target) = (rows[row as usize], reference[found.reference as usize]);
            let pair = if found.flipped { complement(pair).unwrap() } else { pair };
            prop_assert_eq!((position, if found.swapped { swap_of(pair) } else { pair }), target);
            prop_assert!(position > 0 && beta[row as usize].is_finite());
        }
    }
}

#[test]
fn indel_codes_and_lone_alleles_fit_only_what_they_can_mean() {
    let mut alleles = Alleles::default();
    let [a, g, t, i, d, at, dash] =
        ["A", "G", "T", "I", "D", "AT", "-"].map(|text| alleles.number(Some(text.as_bytes())));
    for (pair, reference, swapped) in [
        ([i, d], [a, at], Some(true)),
        ([d, i], [dash, t], Some(false)),
        ([i, d], [a, g], None),
        ([d, MISSING], [at, a], Some(true)),
        ([g, MISSING], [a, g], Some(true)),
        ([t, MISSING], [a, g], None),
        ([a, MISSING], [a, MISSING], None),
    ] {
        assert_eq!(alleles.swapped(pair, reference), swapped);
    }
}
