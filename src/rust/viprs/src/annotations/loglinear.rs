//! Standardised annotations act on the log odds of an effect and on the log of its variance.

use super::learning::Learner;
use super::{Annotations, Weights, exp_bounded};
use crate::Error;
use crate::ascent::Ascent;
use crate::fit::{Outcome, Solver};
use crate::posterior::Factors;
use crate::totals::{ODDS, VARIANCE};

/// With more, prior and posterior reinforce each other: the weights grow and accuracy falls.
const ROUNDS: usize = 2;

pub fn fit(solver: &mut Solver, table: Annotations) -> Result<(Outcome, Option<Weights>), Error> {
    let study = solver.state.study;
    let mut learner = Learner::new(study, table, solver.progress)?;
    let mut ascent = Ascent::start(study, solver.options);
    let mut outcome = solver.ascend_plain(&mut ascent)?;
    for round in 0..ROUNDS {
        if solver.has_collapsed(&outcome.totals) {
            break;
        }
        let intercepts = learner.learn(&outcome, solver.progress)?;
        let weights = learner.weights();
        if round == 0 && weights.iter().flatten().all(|&weight| weight == 0.0) {
            break;
        }
        let [log_odds, log_variance] = table.combine_by_variant(study, &learner.centres, [&weights[0], &weights[1]]);
        let variance = exp_bounded(log_variance);
        // Of two correlated variants, the one that the annotations favour goes first.
        let log_posterior_odds = |j: usize| {
            let signal = study.n[j] * variance[j] * intercepts[1].exp();
            log_odds[j] + 0.5 * (study.n[j] * study.r[j].powi(2) * signal / (1.0 + signal) - signal.ln_1p())
        };
        let priority: Vec<f64> = (0..variance.len()).map(log_posterior_odds).collect();
        [ascent.at[ODDS], ascent.at[VARIANCE]] = intercepts;
        outcome = solver.ascend(&mut ascent, Some(Factors { odds: exp_bounded(log_odds), variance }), &priority)?;
    }
    let [inclusion, size] = learner.weights();
    let weights = Weights { inclusion, size, tau: outcome.prior.variance.recip(), spread: learner.spreads };
    Ok((outcome, Some(weights)))
}
