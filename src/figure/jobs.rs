//! Figures from files to files.

use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use super::{Arrangement, Figure, FigureFormat};
use crate::control::Control;
use crate::engine::{Destinations, Engine, Existing, FileJob, FileReport, Notice, Options, Report};
use crate::error::{Error, Result};
use crate::formats::{Format, Output, make_folder};
use crate::source::{BlockLimits, Cached, FileImage};
use crate::steps::Recipe;

/// As `Destinations::plan`, or with `makes_stacks` as `plan_stacks`. A folder's figures have this extension.
pub fn plan_figures(inputs: &[PathBuf], output: &Path, extension: &str, makes_stacks: bool) -> Result<Destinations> {
    let plan = if makes_stacks { Destinations::plan_stacks } else { Destinations::plan };
    let is_one_file = !output.is_dir() && FigureFormat::of(output, Arrangement::Page).is_ok();
    if is_one_file {
        // GIF is no format of images, so such a name is planned as a PNG's.
        let planned =
            if Format::named_by(output).is_some() { output.into() } else { output.with_added_extension("png") };
        let mut destinations = plan(inputs, &planned, None)?;
        destinations.jobs[0].output = output.into();
        return Ok(destinations);
    }
    if !output.is_dir() && output.extension().is_some() && !output.to_string_lossy().ends_with(is_separator) {
        FigureFormat::of(output, Arrangement::Page)?;
    }
    let mut destinations = plan(inputs, &output.join(""), Some("png"))?;
    for job in &mut destinations.jobs {
        job.output.set_extension(extension.trim_start_matches('.'));
    }
    Ok(destinations)
}

/// What there is to tell of a figure. Counts of pixels are left out, since the report has only its last page's.
pub fn remarks_on(report: &Report) -> Vec<String> {
    let notices = report.notices().iter().filter(|notice| !notice.counts_pixels());
    report.fallback_story().into_iter().chain(notices.map(Notice::to_string)).collect()
}

/// What every file of a run has in common.
pub struct FigureBatch<'a> {
    pub figure: &'a Figure,
    pub engine: &'a Engine,
    pub recipe: &'a Recipe,
    pub options: &'a Options,
    pub existing: Existing,
    /// Which of a file's images it takes, from 0. Without it, a file must have only one.
    pub image: Option<usize>,
}

impl FigureBatch<'_> {
    /// `on_done` gets each job's index as it ends. One job's failure does not stop the others.
    pub fn run(&self, jobs: &[FileJob], control: &Control, mut on_done: impl FnMut(usize, FileReport)) {
        for (index, job) in jobs.iter().enumerate() {
            let part = control.part(1.0 / jobs.len() as f64);
            let saved = self.run_job(job, &part);
            part.finish();
            let outputs = saved.as_ref().map(|_| vec![job.output.clone()]).map_err(Error::clone);
            on_done(index, FileReport { outputs, report: saved.unwrap_or_default() });
        }
    }

    fn run_job(&self, job: &FileJob, control: &Control) -> Result<Report> {
        control.check()?;
        if let Some(conflict) = &job.conflict {
            return Err(conflict.clone());
        }
        if let Ok(taken) = job.output.canonicalize()
            && job.inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == taken))
        {
            let name = job.output.display();
            return Err(Error::Failed(format!("The figure would replace its own data, {name}: give it another name.")));
        }
        if self.existing == Existing::Skip && Output::exists(std::slice::from_ref(&job.output)) {
            let mut report = Report::default();
            report.add_notice(Notice::Skipped(job.output.clone()));
            return Ok(report);
        }
        let picture = Arc::new(job.open()?);
        let count = picture.images().len();
        let Some(index) = self.image.or((count == 1).then_some(0)).filter(|&index| index < count) else {
            let name = picture.name();
            return Err(Error::Failed(format!("{name} has {count} images: choose one of them, from 1 to {count}.")));
        };
        let image = FileImage { picture: picture.clone(), index };
        let input = Cached::new(Arc::new(image), BlockLimits::new(self.options.memory));
        let result = self.engine.process_cached(input.clone(), self.recipe, self.options, control)?;
        if let Some(folder) = job.output.parent().filter(|_| job.makes_folder) {
            make_folder(folder)?;
        }
        let overwrite = self.existing == Existing::Overwrite;
        let mut report = self.figure.save(&*input, &result, self.recipe, &job.output, overwrite, control)?;
        for notice in picture.notices() {
            report.add_notice(Notice::File(notice));
        }
        Ok(report)
    }
}
