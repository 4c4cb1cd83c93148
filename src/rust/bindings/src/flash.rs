//! Matrix factorisation. `R/flash-state.R` describes the lists that pass through here.

use crate::convert::{Fields, allocate, indices, matrix, optional, slice, slice_mut, to_matrix, to_vector};
use crate::ebnm::{fields, numbers, read_options, read_prior, write_prior};
use crate::run::{Reply, call_r, run, run_on_r_thread};
use extendr_api::prelude::*;
use flash::{
    Data, Entries, Estimate, External, Factor, Fit, FittedPrior, Fixed, Known, Limits, Model, Monitor, Noise,
    NormalMeans, Report, Request, Side, Solution, Solver, Sparse, Sweep,
};
use ndarray::{ArrayViewMut2, ShapeBuilder};
use numeric::{Halt, Progress, linalg};
use shrinkage::ebnm::Observations;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// A [`Monitor`] that is also told the position of the step.
type StepMonitor<'a> = &'a dyn Fn(usize, Sweep) -> std::result::Result<bool, Halt>;

/// Solvers written in R and their priors, which the fit knows by position.
#[derive(Default)]
struct Foreign(RefCell<Vec<Robj>>);

impl Foreign {
    fn keep(&self, value: &Robj) -> usize {
        self.0.borrow_mut().push(value.clone());
        self.0.borrow().len() - 1
    }

    fn get(&self, position: usize) -> Robj {
        self.0.borrow()[position].clone()
    }

    fn solver(&self, solver: &Robj) -> Reply<Solver> {
        Ok(match solver.is_function() {
            true => Solver::External(self.keep(solver)),
            false => Solver::Native(Arc::new(read_options(solver)?)),
        })
    }

    fn solve(&self, request: Request) -> Reply<Solution> {
        let prior = request.prior.map_or(().into(), |prior| self.get(prior));
        let (x, s) = (to_vector(request.data.x)?, to_vector(request.data.s)?);
        let arguments = [self.get(request.solver), x, s, prior, request.fix_prior.into()];
        let found = fields(&call_r(sym!(flash_call_solver), &arguments)?)?;
        Ok(Solution {
            mean: numbers(found.raw("mean")?)?,
            variance: numbers(found.raw("variance")?)?,
            prior: self.keep(found.raw("prior")?),
            log_likelihood: found.get("log_likelihood")?,
        })
    }

    fn side(&self, side: &Robj) -> Reply<Side> {
        let side = fields(side)?;
        let (mean, solver) = (numbers(side.raw("mean")?)?, self.solver(side.raw("solver")?)?);
        let prior = optional(side.raw("prior")?, |prior| match solver {
            Solver::Native(_) => read_prior(prior).map(FittedPrior::Native),
            Solver::External(_) => Ok(FittedPrior::External(self.keep(prior))),
        })?;
        let (variance, fixed) = (numbers(side.raw("variance")?)?, read_fixed(&side)?);
        Ok(Side {
            mean,
            variance,
            divergence: side.get("divergence")?,
            settled: side.get("settled")?,
            prior,
            fixed,
            solver,
        })
    }

    fn factor(&self, factor: &Robj) -> Reply<Factor> {
        let factor = fields(factor)?;
        Ok(Factor { sides: [self.side(factor.raw("L")?)?, self.side(factor.raw("F")?)?], zero: factor.get("zero")? })
    }

    /// Whether `monitor` finds that the fit has converged.
    fn show(&self, monitor: &Robj, step: usize, sweep: Sweep) -> Reply<bool> {
        let factors = sweep.factors.iter().map(|factor| self.write_factor(factor, &Default::default()));
        let factors = List::from_values(factors.collect::<Reply<Vec<List>>>()?);
        let [step, index] = [step, sweep.index].map(|position| Robj::from(position as i32 + 1));
        Ok(bool::try_from(call_r(monitor, &[step, index, factors.into(), sweep.elbo.into()])?)?)
    }

    fn write_factor(&self, factor: &Factor, problems: &[NormalMeans; 2]) -> Reply {
        let side = |dim: usize| self.write_side(&factor.sides[dim], &problems[dim]);
        Ok(list!(L = side(0)?, F = side(1)?, zero = factor.zero))
    }

    fn write_side(&self, side: &Side, problem: &NormalMeans) -> Reply {
        let prior = match &side.prior {
            Some(FittedPrior::Native(prior)) => write_prior(prior)?,
            Some(FittedPrior::External(prior)) => self.get(*prior),
            None => ().into(),
        };
        Ok(list!(
            mean = to_vector(&side.mean)?,
            variance = to_vector(&side.variance)?,
            divergence = side.divergence,
            settled = side.settled,
            prior = prior,
            x = to_vector(&problem.x)?,
            s = to_vector(&problem.s)?
        ))
    }
}

/// From `fixed`: one flag for all entries, or one for each.
fn read_fixed(side: &Fields) -> Reply<Fixed> {
    let flags = slice::<i32>(side.raw("fixed")?)?;
    let free: Arc<[usize]> = (0..flags.len()).filter(|&i| flags[i] == 0).collect();
    Ok(match free.len() {
        0 => Fixed::All,
        count if count == flags.len() => Fixed::None,
        _ => Fixed::Except(free),
    })
}

enum Step {
    Greedy {
        most: usize,
        solvers: [Solver; 2],
        signs: [f64; 2],
        start: Option<[Vec<f64>; 2]>,
    },
    /// Without a list, all factors.
    Backfit(Option<Vec<usize>>),
    Nullcheck(Option<Vec<usize>>),
}

fn pair<T>(list: &Robj, read: impl Fn(&Robj) -> Reply<T>) -> Reply<[T; 2]> {
    let list = List::try_from(list)?;
    Ok([read(&list.elt(0)?)?, read(&list.elt(1)?)?])
}

fn read_step(step: &Robj, foreign: &Foreign) -> Reply<(Step, Limits)> {
    let step = fields(step)?;
    let limits = Limits { tolerance: step.get("tol")?, sweeps: step.get("maxiter")? };
    let chosen = || optional(step.raw("kset")?, indices);
    let step = match step.get("name")? {
        "greedy" => Step::Greedy {
            most: step.get("Kmax")?,
            solvers: pair(step.raw("solvers")?, |solver| foreign.solver(solver))?,
            signs: pair(step.raw("signs")?, |sign| Ok(f64::try_from(sign)?))?,
            start: optional(step.raw("start")?, |start| pair(start, numbers))?,
        },
        "backfit" => Step::Backfit(chosen()?),
        _ => Step::Nullcheck(chosen()?),
    };
    Ok((step, limits))
}

fn read_sparse(slots: &Fields) -> Reply<(Data<'_>, [usize; 2])> {
    let size = [slots.get("rows")?, slots.get("columns")?];
    let (starts, rows) = (slice(slots.raw("p")?)?, slice(slots.raw("i")?)?);
    Ok((Data::Sparse(Sparse::new(size, starts, rows, slice(slots.raw("x")?)?)?), size))
}

struct Outcome {
    factors: Vec<Factor>,
    problems: Vec<[NormalMeans; 2]>,
    elbo: f64,
    noise: Noise,
    total_variance: f64,
    reports: Vec<Report>,
}

/// Takes `steps` from the fit in `state`. With `wrap_up`, each side comes back with its normal-means problem.
/// `monitor` is NULL or a function: see `R/flash-monitor.R`.
#[extendr]
fn rs_flash(state: Robj, steps: List, wrap_up: bool, monitor: Robj) -> Reply {
    let (state, foreign) = (fields(&state)?, Foreign::default());
    let (data, errors) = (state.raw("data")?, optional(state.raw("S")?, slice::<f64>)?);
    let compressed = data.is_list().then(|| fields(data)).transpose()?;
    let (data, size) = match &compressed {
        Some(slots) => read_sparse(slots)?,
        None => (Data::Dense(slice(data)?), [data.nrows(), data.ncols()]),
    };
    let known = match (errors, state.get::<Option<usize>>("S_dim")?) {
        (None, _) => Known::None,
        (Some(errors), Some(dim)) => Known::Along(dim - 1, errors),
        (Some(&[error]), None) => Known::Constant(error),
        (Some(errors), None) => Known::Entries(errors),
    };
    let estimate = match optional(state.raw("var_type")?, slice::<i32>)? {
        None => Estimate::None,
        Some([0]) => Estimate::Constant,
        Some(&[dim]) => Estimate::Along(dim as usize - 1),
        Some(_) => Estimate::Kronecker,
    };
    let covariance = state.get::<Option<usize>>("V_dim")?.map(|dim| dim - 1).zip(optional(state.raw("V")?, matrix)?);
    let factors = List::try_from(state.raw("factors")?)?;
    flash::require_room(size, factors.len())?;
    let factors = factors.values().map(|factor| foreign.factor(&factor)).collect::<Reply<Vec<_>>>()?;
    let steps = steps.values().map(|step| read_step(&step, &foreign)).collect::<Reply<Vec<_>>>()?;

    let job = move |external: Option<External>, monitor: Option<StepMonitor>, progress: &Progress| {
        let model = Model::new(data, size, known, estimate, covariance, progress)?;
        let external = external.map(|external| external as External);
        let position = Cell::new(0);
        let monitor = monitor.map(|monitor| |sweep: Sweep| monitor(position.get(), sweep));
        let mut fit = Fit::new(&model, factors, external, progress)?;
        fit.monitor = monitor.as_ref().map(|monitor| monitor as Monitor);
        let mut reports = Vec::new();
        for (step, limits) in steps {
            position.set(reports.len());
            let all: Vec<usize> = (0..fit.factors.len()).collect();
            progress.start(0);
            reports.push(match step {
                Step::Greedy { most, solvers, signs, start } => fit.greedy(most, &solvers, signs, start, &limits)?,
                Step::Backfit(chosen) => fit.backfit(&chosen.unwrap_or(all), &limits)?,
                Step::Nullcheck(chosen) => {
                    fit.nullcheck(&chosen.unwrap_or(all), limits.tolerance)?;
                    Report::default()
                }
            });
        }
        let problems = if wrap_up { fit.normal_means()? } else { vec![Default::default(); fit.factors.len()] };
        let (elbo, total_variance) = (fit.elbo(), fit.noise.total_variance(&model, progress)?);
        Ok::<_, flash::Error>(Outcome {
            factors: fit.factors,
            problems,
            elbo,
            noise: fit.noise,
            total_variance,
            reports,
        })
    };
    let outcome = if foreign.0.borrow().is_empty() && monitor.is_null() {
        // Smaller data are one tile, and no side is long enough to split.
        let work = if size[0] * size[1] > 80_000 || size[0].max(size[1]) > 4096 { f64::INFINITY } else { 0.0 };
        run("Fitting factors", work, |progress| job(None, None, progress))?
    } else {
        let external = |request: Request| foreign.solve(request).map_err(|_| Halt::Cancelled);
        let show = |step: usize, sweep: Sweep| foreign.show(&monitor, step, sweep).map_err(|_| Halt::Cancelled);
        let show = (!monitor.is_null()).then_some(&show as StepMonitor);
        run_on_r_thread("Fitting factors", |progress| job(Some(&external), show, progress))?
    };
    write_outcome(outcome, &foreign)
}

fn write_outcome(outcome: Outcome, foreign: &Foreign) -> Reply {
    let factors =
        outcome.factors.iter().zip(&outcome.problems).map(|(factor, both)| foreign.write_factor(factor, both));
    let reports = outcome.reports.iter().map(|report| {
        let (gains, seconds) = (to_vector(&report.gains)?, to_vector(&report.seconds)?);
        Ok(list!(gains = gains, stopped_early = report.stopped_early, seconds = seconds))
    });
    let along = |dim: usize| outcome.noise.along[dim].as_deref().map_or(Ok(().into()), to_vector);
    Ok(list!(
        factors = List::from_values(factors.collect::<Reply<Vec<List>>>()?),
        elbo = outcome.elbo,
        precision =
            list!(scale = outcome.noise.scale, rows = along(0)?, columns = along(1)?, full = outcome.noise.is_full),
        total_variance = outcome.total_variance,
        reports = List::from_values(reports.collect::<Reply<Vec<List>>>()?)
    ))
}

/// `inner` and `outer` are lists of sides, each with a `prior` only if it is to be drawn.
#[extendr]
fn rs_flash_lfsr(inner: List, outer: List, size: Robj, draws: usize, seed: f64) -> Reply<Robj> {
    let read = |side: Robj| {
        let side = fields(&side)?;
        Ok((optional(side.raw("prior")?, read_prior)?, side))
    };
    let sides = inner.values().chain(outer.values()).map(read).collect::<Reply<Vec<_>>>()?;
    let entries = sides.iter().map(|(prior, side)| {
        let data = Observations { x: slice(side.raw("x")?)?, s: slice(side.raw("s")?)? };
        let posterior = prior.as_ref().map(|prior| (prior, data));
        Ok(Entries { mean: slice(side.raw("mean")?)?, posterior, fixed: read_fixed(side)? })
    });
    let entries = entries.collect::<Reply<Vec<_>>>()?;
    let (inner, outer) = entries.split_at(inner.len());
    let size: Vec<usize> = slice::<i32>(&size)?.iter().map(|&len| len as usize).collect();
    let mut rates = allocate::<f64>(&size)?;
    let out = slice_mut(&mut rates)?;
    run("Computing false sign rates", out.len() as f64 * draws as f64, |progress| {
        flash::false_sign_rates(inner, outer, draws, seed.to_bits(), out, progress)
    })?;
    Ok(rates)
}

/// `rates`, tests by conditions, checked against the data. `fitted` has the fields of [`flash::Fitted`].
#[extendr]
fn rs_flash_calibrate(fitted: List, rates: Robj) -> Reply<Robj> {
    let fields = Fields::new(&fitted);
    let fitted = flash::Fitted {
        data: matrix(fields.raw("data")?)?,
        errors: slice(fields.raw("errors")?)?,
        loadings: matrix(fields.raw("loadings")?)?,
        means: matrix(fields.raw("means")?)?,
        variances: matrix(fields.raw("variances")?)?,
        sampling_variances: matrix(fields.raw("sampling_variances")?)?,
    };
    let mut rates = to_matrix(matrix::<f64>(&rates)?)?;
    let out = ArrayViewMut2::from_shape(fitted.data.dim().f(), slice_mut(&mut rates)?)?;
    run("Checking false sign rates", 100.0 * out.len() as f64, |progress| flash::calibrate(&fitted, out, progress))?;
    Ok(rates)
}

/// `a b'`.
#[extendr]
fn rs_flash_outer(a: Robj, b: Robj) -> Reply<Robj> {
    let (a, b) = (matrix::<f64>(&a)?, matrix::<f64>(&b)?);
    let mut product = allocate::<f64>(&[a.nrows(), b.nrows()])?;
    let out = ArrayViewMut2::from_shape((a.nrows(), b.nrows()).f(), slice_mut(&mut product)?)?;
    linalg::multiply_into(out, linalg::Write::Replace, a, b.t());
    Ok(product)
}

#[extendr]
fn rs_compare_fits(means: List, rates: List, threshold: f64) -> Reply {
    let matrices: Vec<Robj> = means.values().chain(rates.values()).collect();
    let values = matrices.iter().map(slice::<f64>).collect::<Reply<Vec<_>>>()?;
    let (means, rates) = values.split_at(means.len());
    let work = (means.len().pow(2) * means[0].len()) as f64;
    let found = run("Comparing fits", work, |_| Ok::<_, Halt>(flash::agreement(means, rates, threshold)))?;
    Ok(list!(cor = to_matrix(found.correlation.view())?, both = to_matrix(found.both_significant.view())?))
}

extendr_module! {
    mod flash;
    fn rs_flash;
    fn rs_flash_lfsr;
    fn rs_flash_calibrate;
    fn rs_flash_outer;
    fn rs_compare_fits;
}
