//! Steps bound to an image.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use greyscope::source::{BlockLimits, Cached};
use greyscope::{Control, Error, Options, Processed, Recipe, Step};
use pyo3::prelude::*;

use crate::engine::engine;
use crate::errors::exception;
use crate::image::{Image, PythonSource};
use crate::interrupt::interruptibly;
use crate::pixels::{Lengths, Pixels, Ranges, code_of, lengths_of, ranges_of, region_of, sample_type_of};

/// It is read from Python's class of the same name.
#[derive(FromPyObject)]
struct Request {
    steps: Vec<StepOrRecipe>,
    folder: PathBuf,
    device: String,
    code: Option<String>,
    fallback: bool,
    memory: Option<usize>,
    timeout: Option<Duration>,
}

#[derive(FromPyObject)]
enum StepOrRecipe {
    Step(String),
    Recipe(PathBuf),
}

impl Request {
    fn recipe(&self) -> greyscope::Result<Recipe> {
        let mut steps = Vec::new();
        for item in &self.steps {
            match item {
                StepOrRecipe::Step(text) => {
                    let mut step = text.parse::<Step>()?.with_files(|file| self.folder.join(file));
                    step.load_kernel();
                    steps.push(step);
                }
                StepOrRecipe::Recipe(path) => {
                    let recipe = Recipe::load(&self.folder.join(path))?;
                    if let Some(kernel) = recipe.steps.iter().find(|step| step.is_kernel()) {
                        let advice = "That is a program, with all your rights. If you trust it, give it as a step";
                        return Err(Error::Usage(format!("The recipe runs {kernel}. {advice}.")));
                    }
                    steps.extend(recipe.steps);
                }
            }
        }
        Ok(Recipe { steps })
    }

    fn options(&self) -> PyResult<Options> {
        Ok(Options {
            device: self.device.parse()?,
            allow_fallback: self.fallback,
            output_type: self.code.as_deref().map(sample_type_of).transpose()?,
            memory: self.memory,
            timeout: self.timeout.unwrap_or(Options::DEFAULT_TIMEOUT),
            ..Options::default()
        })
    }
}

#[pyclass(frozen)]
pub struct Job {
    source: Arc<PythonSource>,
    recipe: Recipe,
    result: Processed,
}

impl Job {
    fn run<T: Send>(&self, py: Python, work: impl FnOnce(&Control) -> greyscope::Result<T> + Send) -> PyResult<T> {
        interruptibly(py, |control| work(control).map_err(|error| self.source.exception(error)))
    }
}

#[pymethods]
impl Job {
    /// `statistics` are those that a job with the same request has gathered from the whole image.
    #[new]
    fn new(py: Python, image: &Image, request: Request, statistics: Option<&[u8]>) -> PyResult<Self> {
        let engine = engine(py)?;
        let options = request.options()?;
        interruptibly(py, |control| {
            let source = image.0.clone();
            let recipe = request.recipe().map_err(exception)?;
            let input = Cached::new(source.clone(), BlockLimits::new(options.memory));
            let mut result =
                engine.process_cached(input, &recipe, &options, control).map_err(|error| source.exception(error))?;
            if let Some(statistics) = statistics {
                result.adopt_statistics(statistics).map_err(exception)?;
            }
            Ok(Self { source, recipe, result })
        })
    }

    #[getter]
    fn extent(&self) -> Lengths {
        lengths_of(self.result.info().extent)
    }

    #[getter]
    fn code(&self) -> &'static str {
        code_of(self.result.info().sample_type)
    }

    #[getter]
    fn uncut_axes(&self) -> String {
        self.result.uncut_axes().into_iter().map(|axis| axis.letter()).collect()
    }

    /// `take` is given each part of the region, and `Pixels` that cover it.
    fn stream(&self, py: Python, region: Ranges, take: Py<PyAny>) -> PyResult<()> {
        let take = |part, block| self.source.call(&take, (ranges_of(part), Pixels::to_read(block)));
        self.run(py, |control| self.result.stream(region_of(region), control, take))
    }

    fn gather_statistics(&self, py: Python) -> PyResult<Vec<u8>> {
        self.run(py, |control| self.result.gather_statistics(control))
    }

    fn needs(&self, py: Python, regions: Vec<Ranges>) -> PyResult<Vec<Ranges>> {
        self.run(py, |control| {
            regions.into_iter().map(|region| self.result.needs(region_of(region), control).map(ranges_of)).collect()
        })
    }

    /// Why the work went to another device, if it did, the notices, and what ran where.
    fn report(&self) -> (Option<String>, Vec<String>, String) {
        let report = self.result.report();
        let notices = report.notices().iter().map(ToString::to_string).collect();
        let lines = [Some(report.history(&self.recipe)), report.motion_story(), report.printed.text()];
        (report.fallback_story(), notices, lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    }
}
