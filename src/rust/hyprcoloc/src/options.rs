//! Priors and the search's settings.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Prior {
    /// `single` is the chance that a SNP is causal for one trait; `conditional`, for a second given one.
    VariantSpecific { single: f64, conditional: f64 },
    /// Every hypothesis has the chance `single`, spread evenly over its configurations.
    Uniform { single: f64 },
}

impl Prior {
    /// For each k up to `traits`, the log prior that k given traits share a given SNP.
    pub(crate) fn log_sharing(self, traits: usize, snps: usize) -> Vec<f64> {
        match self {
            Self::Uniform { single } => vec![single.ln() - (snps as f64).ln(); traits + 1],
            Self::VariantSpecific { single, conditional } => {
                let mut logs = vec![single.ln(); traits + 1];
                for k in 2..=traits {
                    logs[k] = logs[k - 1] + (-((k - 1) as f64 * (-conditional).ln_1p()).exp_m1()).ln();
                }
                logs
            }
        }
    }

    /// The log prior of one term of C_t among `traits` traits.
    pub(crate) fn log_misaligned(self, log_sharing: &[f64], traits: usize, snps: usize) -> f64 {
        // With two traits C_1 and C_2 count the same terms, so a half would be exact. Published
        // results rest on a quarter.
        let pair = traits == 2;
        match self {
            Self::VariantSpecific { single, .. } => {
                single.ln() + log_sharing[traits - 1] - if pair { 4f64.ln() } else { 0.0 }
            }
            Self::Uniform { single } => {
                single.ln() - (if pair { 4.0 } else { traits as f64 } * snps as f64 * (snps - 1) as f64).ln()
            }
        }
    }
}

/// How the search chooses the trait to remove.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Selection {
    /// By regional evidence while that fails, then by alignment.
    Regional,
    /// Always by alignment.
    Alignment,
    /// By regional evidence; alignment is not tested.
    RegionalOnly,
}

#[derive(Debug, Clone)]
pub struct Options {
    pub prior: Prior,
    pub selection: Selection,
    /// The most traits that a rival hypothesis may leave out; `usize::MAX` for no limit.
    pub regional_steps: usize,
    pub regional_threshold: f64,
    pub alignment_threshold: f64,
    /// Whether a cluster keeps every SNP's score.
    pub keep_scores: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            prior: Prior::VariantSpecific { single: 1e-4, conditional: 0.02 },
            selection: Selection::Regional,
            regional_steps: 1,
            regional_threshold: 0.5,
            alignment_threshold: 0.5,
            keep_scores: false,
        }
    }
}
