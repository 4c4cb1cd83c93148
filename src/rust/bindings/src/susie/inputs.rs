//! R's genotypes, LD and options as the `susie` crate takes them.

use crate::convert::{Fields, indices, matrix, optional, slice};
use crate::files::ld::LdInput;
use crate::run::Reply;
use extendr_api::prelude::*;
use ld::{Band, Ld};
use numeric::Progress;
use susie::noise::{Background, Settings};
use susie::{
    Convergence, Correlation, Error, Genotypes, Greedy, Options, PriorVariance, SampleSize, SetOptions, SetRule,
    SmallSample, Storage, Study, Symmetric, Treatment, Units,
};

/// The list that `susie_genotypes()` makes in R.
pub struct GenotypeInput {
    fields: Fields,
    rows: Option<Vec<usize>>,
}

impl GenotypeInput {
    pub fn new(list: &List) -> Reply<Self> {
        let fields = Fields::new(list);
        Ok(Self { rows: optional(fields.raw("rows")?, indices)?, fields })
    }

    pub fn storage(&self) -> Reply<Storage<'_>> {
        let (fields, rows) = (&self.fields, self.rows.as_deref());
        let values = fields.raw("values")?;
        Ok(if !values.is_matrix() {
            Storage::Sparse {
                people: fields.get("people")?,
                starts: slice(fields.raw("starts")?)?,
                rows: slice(fields.raw("entry_rows")?)?,
                values: slice(values)?,
            }
        } else if values.is_real() {
            Storage::Double { values: matrix(values)?, rows }
        } else {
            Storage::Integer { values: matrix(values)?, rows }
        })
    }
}

/// A list with the `storage` of LD, or `genotypes`, or neither.
pub struct SourceInput<'a> {
    ld: Option<LdInput<'a>>,
    genotypes: Option<GenotypeInput>,
}

/// Where correlations come from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Ld(Ld<'a>),
    Genotypes(Storage<'a>),
    Independent,
}

impl<'a> SourceInput<'a> {
    pub fn new(source: &'a Fields) -> Reply<Self> {
        let genotypes = source.find("genotypes").map(|list| GenotypeInput::new(&List::try_from(list)?));
        Ok(Self { ld: source.find("storage").map(LdInput::new).transpose()?, genotypes: genotypes.transpose()? })
    }

    pub fn view(&self) -> Reply<Source<'_>> {
        Ok(match (&self.ld, &self.genotypes) {
            (Some(ld), _) => Source::Ld(ld.view()?),
            (None, Some(genotypes)) => Source::Genotypes(genotypes.storage()?),
            (None, None) => Source::Independent,
        })
    }
}

impl<'a> Source<'a> {
    /// Nanoseconds for a fit, roughly.
    pub fn work(&self) -> f64 {
        match self {
            Self::Ld(ld) => 0.5 * ld.entries() as f64 + 1e3 * ld.size() as f64,
            Self::Genotypes(storage) => 2.0 * storage.entries() as f64,
            Self::Independent => 0.0,
        }
    }

    /// For a source that is not independent.
    pub fn correlation(self, progress: &Progress) -> std::result::Result<Box<dyn Correlation + Send + 'a>, Error> {
        match self {
            Self::Ld(ld) => Ok(Box::new(Symmetric::new(ld))),
            Self::Genotypes(storage) => Ok(Box::new(Genotypes::without_trait(storage, progress)?)),
            Self::Independent => unreachable!("R gives LD or genotypes"),
        }
    }

    /// Runs `job` on the correlations. `variants` counts independent ones.
    pub fn open<T>(
        self,
        variants: usize,
        progress: &Progress,
        job: impl FnOnce(&dyn Correlation) -> std::result::Result<T, Error>,
    ) -> std::result::Result<T, Error> {
        match self {
            Self::Independent => job(&Symmetric::new(Band::blocks(&vec![1; variants]).view(&vec![1.0; variants]))),
            source => job(source.correlation(progress)?.as_ref()),
        }
    }
}

/// From the list that `susie_study()` makes in R.
pub fn study(fields: &Fields) -> Reply<Study<'_>> {
    let units = match optional(fields.raw("shat")?, slice::<f64>)? {
        Some(standard_errors) => Units::Trait { standard_errors, variance: fields.get("var_y")? },
        None if fields.get("in_z")? => Units::Z,
        None => Units::StandardDeviations,
    };
    let n = optional(fields.raw("n")?, slice::<f64>)?.map_or(SampleSize::Unknown, SampleSize::Known);
    Ok(Study { z: slice(fields.raw("z")?)?, n, wald: fields.get("wald")?, units })
}

/// From the list that `susie_treatment()` makes in R.
pub fn treatment(list: &List) -> Reply<Treatment> {
    let fields = Fields::new(list);
    let settings = Settings {
        suspects: fields.get("suspects")?,
        panel: fields.get("panel")?,
        least_panel: fields.get("least_panel")?,
        background: match fields.get::<String>("background")?.as_str() {
            "auto" => Background::IfClear,
            "inf" => Background::Always,
            _ => Background::Never,
        },
        ..Settings::default()
    };
    Ok(Treatment { allow: fields.get::<bool>("allow")?.then_some(settings), report: fields.get("report")? })
}

pub fn set_options(list: &Robj) -> Reply<SetOptions> {
    let fields = Fields::new(&List::try_from(list)?);
    Ok(SetOptions {
        coverage: fields.get("coverage")?,
        min_abs_correlation: fields.get("min_abs_corr")?,
        median_abs_correlation: fields.get("median_abs_corr")?,
        extension: fields.get("cs_extension_corr")?,
        squared: fields.get("squared")?,
        drop_repeats: fields.get("dedup")?,
        rule: match fields.get::<String>("rule")?.as_str() {
            "margin" => SetRule::Margin,
            "ties" => SetRule::WholeTies,
            _ => SetRule::Fewest,
        },
    })
}

/// From the list that `susie_options()` makes in R.
pub fn fit_options(list: &List) -> Reply<Options> {
    let fields = Fields::new(list);
    let pair =
        |name| Ok::<_, crate::run::Failure>(optional(fields.raw(name)?, slice::<f64>)?.map(|pair| (pair[0], pair[1])));
    Ok(Options {
        effects: fields.get("L")?,
        greedy: pair("greedy")?.map(|(step, cutoff)| Greedy { step: step as usize, cutoff }),
        small_sample: pair("small_sample")?.map(|(shape, scale)| SmallSample { shape, scale }),
        convergence: if fields.get("by_pip")? { Convergence::Probabilities } else { Convergence::Objective },
        scaled_prior_variances: slice(fields.raw("scaled_prior_variance")?)?.to_vec(),
        prior_variance: match fields.get::<String>("prior_method")?.as_str() {
            "optim" => PriorVariance::Optimise,
            "EM" => PriorVariance::Em,
            "simple" => PriorVariance::Simple,
            _ => PriorVariance::Fixed,
        },
        null_threshold: fields.get("check_null_threshold")?,
        residual_variance: fields.get("residual_variance")?,
        residual_bounds: pair("residual_bounds")?,
        prior_weights: optional(fields.raw("prior_weights")?, slice::<f64>)?.map(<[_]>::to_vec),
        null_weight: fields.get("null_weight")?,
        standardize: fields.get("standardize")?,
        start: optional(fields.raw("start")?, matrix::<f64>)?.map(|start| start.to_owned()),
        tolerance: fields.get("tol")?,
        max_iterations: fields.get("max_iter")?,
        check_prior: fields.get("check_prior")?,
        refine: fields.get("refine")?,
        track: fields.get("track_fit")?,
        absent_below: fields.get("prior_tol")?,
        sets: optional(fields.raw("sets")?, set_options)?,
    })
}
