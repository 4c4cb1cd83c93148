//! Noticing LD that does not match, which shows as large opposite effects on correlated variants.

use crate::state::State;
use crate::study::Study;
use crate::{Error, Options};
use numeric::simd::{dot, sum_by};
use numeric::{Halt, Progress, parallel};
use std::ops::Range;

const SEGMENT: usize = 256;
const STEP: f64 = 0.15;

pub struct Guard {
    enabled: bool,
    /// Runs that each hold `SEGMENT` variants in use, and their shrinkage.
    pub segments: Vec<(Range<usize>, f64)>,
}

impl Guard {
    pub fn new(study: &Study, options: &Options) -> Self {
        let variants = study.n.len();
        let starts: Vec<usize> =
            (0..variants).filter(|&j| study.n[j] > 0.0).step_by(SEGMENT).chain([variants]).collect();
        Self {
            enabled: options.guard,
            segments: starts.windows(2).map(|ends| (ends[0]..ends[1], options.shrink)).collect(),
        }
    }

    /// The segments whose effects cancel. With the guard off, only a divergence is noticed, as an error.
    pub fn cancelling(&self, state: &State) -> Result<Vec<usize>, Error> {
        if !self.enabled {
            return if dot(&state.sent, &state.sent) <= 10.0 { Ok(vec![]) } else { Err(Error::Diverged) };
        }
        let is_cancelling = |&segment: &usize| {
            let (variants, shrink) = &self.segments[segment];
            let columns =
                [&state.study.n, &state.sent, &state.trust, &state.received].map(|all| &all[variants.clone()]);
            // The effects' size against 1.5 times the variance that they explain, in one sum.
            let excess =
                sum_by(columns, |[n, effect, trust, received]| n * effect * (-0.5 * effect - 1.5 * trust * received));
            (excess > 10.0 || !excess.is_finite()) && *shrink < 1.0
        };
        Ok(parallel::map(parallel::blocks(self.segments.len(), 32), |block| {
            Vec::from_iter(block.filter(is_cancelling))
        })
        .concat())
    }

    /// Shrinks the LD of the `cancelling` segments, and clears their effects.
    pub fn intervene(&mut self, cancelling: &[usize], state: &mut State, progress: &Progress) -> Result<(), Halt> {
        let mut changed = Vec::new();
        for &segment in cancelling {
            let (variants, shrink) = &mut self.segments[segment];
            *shrink = (*shrink + STEP).min(1.0);
            state.trust[variants.clone()].fill((1.0 - *shrink).sqrt());
            state.sent[variants.clone()].fill(0.0);
            changed.push(variants.clone());
        }
        if changed.is_empty() { Ok(()) } else { state.resend(&changed, progress) }
    }
}
