//! What follows a fit to z-scores that has gone wrong, for one study or several.

use crate::Error;
use crate::noise::Noise;
use numeric::Halt;

/// Each study's noise stands beside a failed fit too, whose cause it may well give.
pub struct NoisyFit<F> {
    pub fit: Result<F, Error>,
    pub noise: Vec<Noise>,
}

/// Fits again with the effects kept apart, if a classic fit has run away. Then fits the strongest signal alone, if the
/// noise may have erased it.
pub(crate) fn fall_back<F>(
    mut found: NoisyFit<F>,
    fit_under: impl Fn(Vec<Noise>) -> NoisyFit<F>,
    has_run_away: impl Fn(&F) -> Result<bool, Halt>,
    has_no_set: impl Fn(&F) -> bool,
    may_be_erased: impl Fn(&[Noise]) -> bool,
    noise_without_background: impl Fn() -> Result<Vec<Noise>, Halt>,
) -> Result<NoisyFit<F>, Halt> {
    let ran_away = found.noise.iter().any(Noise::is_none)
        && match &found.fit {
            Ok(fit) => has_run_away(fit)?,
            Err(error) => error.is_runaway(),
        };
    if ran_away {
        found.noise.iter_mut().for_each(|noise| noise.ran_away = true);
        found = fit_under(found.noise);
    }
    let is_empty = |found: &NoisyFit<F>| found.fit.as_ref().is_ok_and(&has_no_set);
    if is_empty(&found) && may_be_erased(&found.noise) {
        let mut noise = noise_without_background()?;
        noise.iter_mut().for_each(|noise| noise.strongest_only = true);
        found = Some(fit_under(noise)).filter(|lone| !is_empty(lone)).unwrap_or(found);
    }
    Ok(found)
}
