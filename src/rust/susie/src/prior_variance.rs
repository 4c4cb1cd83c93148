//! The prior variance V that maximises an effect's Bayes factor.
//!
//! Its gradient vanishes where V equals a weighted mean of the variances that suit each variant
//! alone. That mean rises with V, so stepping to it never passes a mode; secant steps hasten this.
//! There can be a mode for the top variant and another for a diffuse signal, so both ends are tried.

/// Relative precision of the result.
const PRECISION: f64 = 1e-7;
/// In units of a squared standard error: a variance below the first is none, and the second is small.
const NEGLIGIBLE: f64 = 1e-6;
const SMALL: f64 = 1e-2;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Probe {
    pub variance: f64,
    pub log_bayes_factor: f64,
    /// The weighted mean: above `variance` exactly where the Bayes factor rises.
    pub suggested: f64,
}

/// The best positive variance, if the Bayes factor has a mode above 0.
///
/// It falls beyond `ceiling`, `unit` is the smallest squared standard error, and `previous` may be 0.
pub(crate) fn best(mut probe: impl FnMut(f64) -> Probe, previous: f64, ceiling: f64, unit: f64) -> Option<f64> {
    let floor = NEGLIGIBLE * unit;
    if ceiling <= floor {
        return None;
    }
    let near = (previous > floor).then(|| climb(&mut probe, previous.min(ceiling), floor, ceiling)).flatten();
    let searched = match near {
        Some(mode) if previous < ceiling => 2.0 * mode.variance,
        _ if previous >= ceiling => ceiling,
        _ => floor,
    };
    let high = (searched < ceiling).then(|| climb(&mut probe, ceiling, searched, ceiling)).flatten();
    let mut found = better(near, high);
    // A diffuse mode has a Bayes factor close to 1, so it matters only if the others do too.
    if found.is_none_or(|mode| mode.log_bayes_factor < 1.0 && mode.variance > unit) && probe(floor).suggested > floor {
        found = better(found, climb(&mut probe, (SMALL * unit).min(ceiling), floor, ceiling));
    }
    found.map(|mode| mode.variance)
}

fn better(a: Option<Probe>, b: Option<Probe>) -> Option<Probe> {
    a.into_iter().chain(b).reduce(|a, b| if b.log_bayes_factor > a.log_bayes_factor { b } else { a })
}

/// The mode uphill of `start`; `None` if the way leads below `floor`.
fn climb(probe: &mut impl FnMut(f64) -> Probe, start: f64, floor: f64, ceiling: f64) -> Option<Probe> {
    let (mut rising_at, mut falling_at) = (0.0, 2.0 * ceiling);
    let mut last: Option<(f64, f64)> = None;
    let mut here = probe(start);
    for _ in 0..60 {
        let Probe { variance, suggested, .. } = here;
        let pull = suggested - variance;
        if pull > 0.0 {
            rising_at = variance;
        } else if rising_at == 0.0 && suggested <= floor {
            return None;
        } else {
            falling_at = variance;
        }
        let step = match last.map(|(at, last_pull)| (pull - last_pull) / (variance - at)) {
            None => pull,
            Some(slope) if slope < 0.0 => -pull / slope,
            Some(_) if pull > 0.0 => pull.max(variance),
            Some(_) => pull.min(-0.5 * variance),
        };
        if step.abs() <= PRECISION * variance {
            break;
        }
        let mut next = (variance + step).max(suggested.min(0.25 * variance)).min(suggested.max(4.0 * variance));
        if next <= rising_at || next >= falling_at {
            next = 0.5 * (rising_at + falling_at);
        }
        last = Some((variance, pull));
        here = probe(next);
    }
    Some(here)
}
