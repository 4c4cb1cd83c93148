//! HyPrColoc's arguments and results.

mod results;

use crate::convert::{Fields, indices, matrix, optional, slice, to_matrix, to_positions};
use crate::files::ld::LdInput;
use crate::run::{Failure, Reply, run};
use extendr_api::prelude::*;
use hyprcoloc::{Correlation, Options, Prior, Selection, Signals, Statistics};
use numeric::{Progress, simd};
use results::{Line, results};

const LABEL: &str = "Colocalising";

/// One `Options` for each element of the equally long vectors in `settings`.
fn grid(settings: &List) -> Reply<Vec<Options>> {
    let fields = Fields::new(settings);
    let numbers = |name| slice::<f64>(fields.raw(name)?);
    let (conditional, steps) = (numbers("prior.c")?, numbers("reg.steps")?);
    let (regional, alignment) = (numbers("reg.thresh")?, numbers("align.thresh")?);
    let (single, uniform, keep_scores) =
        (fields.get("prior.1")?, fields.get("uniform.priors")?, fields.get("snpscores")?);
    let selection = match fields.get::<String>("bb.selection")?.as_str() {
        "regional" => Selection::Regional,
        "reg.only" => Selection::RegionalOnly,
        _ => Selection::Alignment,
    };
    let options = |i: usize| Options {
        prior: if uniform {
            Prior::Uniform { single }
        } else {
            Prior::VariantSpecific { single, conditional: conditional[i] }
        },
        selection,
        regional_steps: if steps[i] == 0.0 { usize::MAX } else { steps[i] as usize },
        regional_threshold: regional[i],
        alignment_threshold: alignment[i],
        keep_scores,
    };
    Ok((0..steps.len()).map(options).collect())
}

/// Runs `job` on the region that `hyprcoloc_region()` has checked.
fn on_region<T: Send>(
    fields: &Fields,
    job: impl for<'a> FnOnce(&Statistics<'a>, &'a Progress) -> std::result::Result<T, hyprcoloc::Error> + Send,
) -> Reply<T> {
    let (estimates, errors) = (matrix::<f64>(fields.raw("effect.est")?)?, matrix::<f64>(fields.raw("effect.se")?)?);
    let (traits, prior_sd) = (indices(fields.raw("columns")?)?, slice(fields.raw("prior_sd")?)?);
    let between_traits = optional(fields.raw("correlation")?, matrix::<f64>)?;
    let ld = optional(fields.raw("ld")?, LdInput::new)?;
    let ld = ld.as_ref().map(LdInput::view).transpose()?;
    let guard = fields.get("guard")?;
    let per_cell = if between_traits.is_some() { 200.0 } else { 5.0 };
    run(LABEL, per_cell * (estimates.nrows() * traits.len()) as f64, |progress| {
        let correlation = between_traits.map(|traits| Correlation { traits: traits.reborrow(), ld });
        job(
            &Statistics {
                estimates: estimates.reborrow(),
                errors: errors.reborrow(),
                traits: &traits,
                prior_sd,
                correlation,
                guard,
            },
            progress,
        )
    })
}

#[extendr]
fn rs_hyprcoloc(region: List, settings: List) -> Reply<Robj> {
    let (region, options) = (Fields::new(&region), &grid(&settings)?[0]);
    let fit = on_region(&region, |statistics, progress| hyprcoloc::fit(statistics, options, progress))?;
    let lines = fit.rows.iter().map(Line::searched).chain(fit.set_aside.iter().copied().map(Line::set_aside));
    results(&Vec::from_iter(lines), region.raw("labels")?)
}

// NULL unless every effect is finite and every standard error finite and positive. Otherwise, for each of `columns`,
// the prior standard deviation that its units call for, or NA.
#[extendr]
fn rs_hyprcoloc_units(estimates: Robj, errors: Robj, columns: Robj, prior_sd: Robj) -> Reply<Robj> {
    let is_finite = |x| Ok::<_, Failure>(simd::first_non_finite(slice(x)?).is_none());
    if !(is_finite(&estimates)? && is_finite(&errors)? && simd::min(slice(&errors)?) > 0.0) {
        return Ok(().into());
    }
    let (estimates, errors) = (matrix(&estimates)?, matrix(&errors)?);
    Ok(hyprcoloc::rescaled_prior_sd(estimates, errors, &indices(&columns)?, slice(&prior_sd)?)
        .into_iter()
        .collect_robj())
}

#[extendr]
fn rs_hyprcoloc_test_all(region: List, settings: List) -> Reply<Robj> {
    let (region, options) = (Fields::new(&region), &grid(&settings)?[0]);
    let all = on_region(&region, |statistics, progress| hyprcoloc::test_all(statistics, options, progress))?;
    results(&[Line::tested(&all, all.passes(options))], region.raw("labels")?)
}

#[extendr]
fn rs_hyprcoloc_log_regional(region: List, settings: List) -> Reply<Vec<f64>> {
    let grid = grid(&settings)?;
    on_region(&Fields::new(&region), |statistics, progress| hyprcoloc::log_regional(statistics, &grid, progress))
}

#[extendr]
fn rs_hyprcoloc_similarity(region: List, settings: List, clustering: bool) -> Reply<Robj> {
    let grid = grid(&settings)?;
    to_matrix(
        on_region(&Fields::new(&region), |statistics, progress| {
            hyprcoloc::similarity(statistics, &grid, clustering, progress)
        })?
        .view(),
    )
}

// Clusters some `columns` of `logs`, on some of its `rows`. Each column has its trait among `owners`, and a label.
#[extendr]
fn rs_hyprcoloc_signals(
    logs: Robj,
    rows: Robj,
    columns: Robj,
    owners: Robj,
    labels: Robj,
    settings: List,
) -> Reply<Robj> {
    let (options, cores_first) = (&grid(&settings)?[0], Fields::new(&settings).get("cores_first")?);
    let (logs, rows, columns, owners) = (matrix(&logs)?, indices(&rows)?, indices(&columns)?, indices(&owners)?);
    let signals = Signals { logs, snps: &rows, columns: &columns, owners: &owners };
    let work = 5.0 * (rows.len() * columns.len()) as f64;
    let clusters = run(LABEL, work, |progress| hyprcoloc::fit_signals(&signals, options, cores_first, progress))?;
    results(&Vec::from_iter(clusters.iter().map(|cluster| Line::tested(cluster, true))), &labels)
}

#[extendr]
fn rs_rank_scores(scores: Robj) -> Reply<Robj> {
    Ok(to_positions(&hyprcoloc::ranked(slice(&scores)?)))
}

extendr_module! {
    mod hyprcoloc;
    fn rs_hyprcoloc;
    fn rs_hyprcoloc_units;
    fn rs_hyprcoloc_test_all;
    fn rs_hyprcoloc_log_regional;
    fn rs_hyprcoloc_similarity;
    fn rs_hyprcoloc_signals;
    fn rs_rank_scores;
}
