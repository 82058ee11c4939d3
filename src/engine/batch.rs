//! From files to files. Pages stream through, and reading, computing and writing overlap.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Mutex};
use std::thread;

use super::bands::Bands;
use super::gate::{Gate, Permit};
use super::{Control, Engine, FileJob, Options, Report};
use crate::error::{Error, Result};
use crate::formats::{Output, Page, Picture, make_folder};
use crate::picture::{Metadata, Plane};
use crate::steps::Recipe;

/// What to do where an output's name is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existing {
    Refuse,
    Overwrite,
    Skip,
}

#[derive(Clone, Debug)]
pub struct FileReport {
    /// The files that now hold the result.
    pub outputs: Result<Vec<PathBuf>>,
    pub report: Report,
}

/// What goes to a file's writer.
enum Computed<'a> {
    Band(Plane, usize),
    /// With the rows that did not go ahead.
    Page(Arc<Plane>, Metadata, Permit<'a>),
}

pub struct Batch<'a> {
    engine: Mutex<&'a mut Engine>,
    recipe: &'a Recipe,
    options: &'a Options,
    control: &'a Control,
    existing: Existing,
    gate: Gate,
    /// The names of the outputs, which no other input's numbered pages may take.
    claimed: Mutex<HashSet<PathBuf>>,
}

impl<'a> Batch<'a> {
    pub fn new(
        engine: &'a mut Engine,
        recipe: &'a Recipe,
        options: &'a Options,
        control: &'a Control,
        existing: Existing,
    ) -> Self {
        Self {
            engine: Mutex::new(engine),
            recipe,
            options,
            control,
            existing,
            gate: Gate::default(),
            claimed: Mutex::default(),
        }
    }

    /// Keeps numbered pages from taking these jobs' names, also where another process runs them.
    pub fn reserve_names(&self, jobs: &[FileJob]) {
        self.claimed.lock().unwrap().extend(jobs.iter().flat_map(|job| [job.input.clone(), job.output.clone()]));
    }

    /// `on_done` gets each job's index as it ends. One job's failure does not stop the others.
    pub fn run(&self, jobs: &[FileJob], on_done: impl Fn(usize, FileReport) + Sync) {
        self.reserve_names(jobs);
        let next = AtomicUsize::new(0);
        let work = || {
            for (index, job) in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .map_while(|index| Some((index, jobs.get(index)?)))
            {
                let mut report = Report::default();
                let outputs = self.run_job(job, 1.0 / jobs.len() as f32, &mut report);
                on_done(index, FileReport { outputs, report });
            }
        };
        thread::scope(|scope| {
            (0..jobs.len().min(rayon::current_num_threads() + 1)).for_each(|_| drop(scope.spawn(work)))
        });
    }

    /// For a picture that is already open. The files get their names only if `confirm` accepts the report.
    pub fn save(&self, picture: &mut Picture, path: &Path, confirm: impl FnOnce(&Report) -> Result<()>) -> FileReport {
        let mut report = Report::default();
        let output = self.stream(picture, path, 1.0, &mut report);
        FileReport { outputs: output.and_then(|output| confirm(&report).and_then(|()| output.publish())), report }
    }

    fn run_job(&self, job: &FileJob, share: f32, report: &mut Report) -> Result<Vec<PathBuf>> {
        self.control.check()?;
        job.conflict.clone().map_or(Ok(()), Err)?;
        let mut picture = Picture::open(&job.input)?;
        let paths = Output::paths(&job.output, picture.page_count())?;
        if let Some(taken) =
            paths.iter().find(|&path| *path != job.output && !self.claimed.lock().unwrap().insert(path.clone()))
        {
            return Err(Error::Failed(format!(
                "{} was not run: another input claims {}.",
                job.input.display(),
                taken.display()
            )));
        }
        if self.existing == Existing::Skip && paths.iter().all(|path| path.exists()) {
            report.add_remark(format!("Skipped: {} already exists.", paths[0].display()));
            return Ok(paths);
        }
        if let Some(folder) = job.output.parent().filter(|_| job.makes_folder) {
            make_folder(folder)?;
        }
        self.stream(&mut picture, &job.output, share, report)?.publish()
    }

    fn stream(&self, picture: &mut Picture, path: &Path, share: f32, report: &mut Report) -> Result<Output> {
        let (page_count, least_bytes) = (picture.page_count(), 2 * picture.file_bytes() / picture.page_count());
        let mut output = Output::create(path, page_count, self.existing == Existing::Overwrite)?;
        let (read_sender, read_pages) = sync_channel::<(Result<Page>, Permit)>(1);
        let (result_sender, results) = sync_channel::<Computed>(1);
        let takes_bands = output.takes_bands();
        thread::scope(|scope| {
            scope.spawn(move || {
                (0..page_count).all(|index| {
                    let permit = self.gate.enter(least_bytes);
                    read_sender.send((picture.page(index), permit)).is_ok()
                })
            });
            let writer = scope.spawn(|| {
                results.into_iter().try_for_each(|computed| match computed {
                    Computed::Band(rows, top) => output.write_band(&rows, top),
                    Computed::Page(plane, metadata, _permit) => output.write(&plane, &metadata),
                })
            });
            // If the writer has stopped, its own error is the one that is returned.
            let send = |computed| result_sender.send(computed).map_err(|_| Error::Cancelled);
            let computed = read_pages.into_iter().try_for_each(|(page, permit)| {
                let send_band = |rows, top| send(Computed::Band(rows, top));
                let bands = if takes_bands { Bands::to(&send_band) } else { Bands::default() };
                let (plane, metadata) = self.compute(page?, share / page_count as f32, bands, report)?;
                send(Computed::Page(plane, metadata, permit))
            });
            drop(result_sender);
            writer.join().expect("the writer does not panic").and(computed)
        })?;
        self.control.check()?;
        output.close()?.into_iter().for_each(|notice| report.add_notice(notice));
        Ok(output)
    }

    fn compute(&self, page: Page, share: f32, bands: Bands, report: &mut Report) -> Result<(Arc<Plane>, Metadata)> {
        let (input, mut metadata) = (Arc::new(page.plane), page.metadata);
        page.notices.into_iter().for_each(|notice| report.add_notice(notice));
        let result = {
            let mut engine = self.engine.lock().unwrap();
            self.control.begin_page(share);
            engine.run_in_bands(&input, self.recipe, self.options, self.control, report, bands)?
        };
        self.gate.note_page(input.bytes().len() + result.bytes().len());

        report.describe_result(self.recipe, &mut metadata);
        Ok((result, metadata))
    }
}
