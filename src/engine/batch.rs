//! Runs a recipe from files to files, several at a time.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use super::gate::Gate;
use super::save::Saving;
use super::{Engine, FileJob, Notice, Options, Report, Shard};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::formats::{IfTaken, Output, OutputSettings, Packing, Picture, make_folder};
use crate::steps::Recipe;

/// What to do where an output's name is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existing {
    Refuse,
    Overwrite,
    Skip,
}

impl Existing {
    pub fn of_flags(overwrite: bool, skip_existing: bool) -> Self {
        match (overwrite, skip_existing) {
            (true, _) => Self::Overwrite,
            (_, true) => Self::Skip,
            _ => Self::Refuse,
        }
    }
}

#[derive(Clone, Debug)]
pub struct FileReport {
    /// The files that now hold the result.
    pub outputs: Result<Vec<PathBuf>>,
    pub report: Report,
}

pub struct Batch<'a> {
    engine: &'a Engine,
    recipe: &'a Recipe,
    options: &'a Options,
    control: &'a Control,
    existing: Existing,
    packing: Packing,
    shard: Shard,
    gate: Gate,
    /// The names of the outputs, which no other input's numbered pages may take.
    claimed: Mutex<HashSet<PathBuf>>,
}

impl<'a> Batch<'a> {
    pub fn new(
        engine: &'a Engine,
        recipe: &'a Recipe,
        options: &'a Options,
        control: &'a Control,
        existing: Existing,
    ) -> Self {
        Self {
            engine,
            recipe,
            options,
            control,
            existing,
            packing: Packing::default(),
            shard: Shard::WHOLE,
            gate: Gate::default(),
            claimed: Mutex::default(),
        }
    }

    /// For the outputs that are TIFFs.
    pub fn with_packing(self, packing: Packing) -> Self {
        Self { packing, ..self }
    }

    /// For a job that `is_one_store`, of which this process then computes only a share.
    pub fn with_shard(self, shard: Shard) -> Self {
        Self { shard, ..self }
    }

    /// Keeps numbered pages from taking these jobs' names, also where another process runs them.
    pub fn reserve_names(&self, jobs: &[FileJob]) {
        let mut claimed = self.claimed.lock().unwrap();
        for job in jobs {
            claimed.extend(job.inputs.iter().cloned());
            claimed.insert(job.output.clone());
        }
    }

    /// `on_done` gets each job's index as it ends. One job's failure does not stop the others.
    pub fn run(&self, jobs: &[FileJob], on_done: impl Fn(usize, FileReport) + Sync) {
        self.reserve_names(jobs);
        let next = AtomicUsize::new(0);
        let take_jobs = || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(job) = jobs.get(index) else { return };
                let control = self.control.part(1.0 / jobs.len() as f64);
                let mut report = Report::default();
                let outputs = self.run_job(job, &control, &mut report);
                control.finish();
                on_done(index, FileReport { outputs, report });
            }
        };
        thread::scope(|scope| {
            for _ in 0..jobs.len().min(rayon::current_num_threads() + 1) {
                scope.spawn(take_jobs);
            }
        });
    }

    /// For a picture that is already open. The files get their names only if `confirm` accepts the report.
    pub fn save(&self, picture: Arc<Picture>, path: &Path, confirm: impl FnOnce(&Report) -> Result<()>) -> FileReport {
        let mut report = Report::default();
        let save = || {
            let saving = Saving::new(self.engine, picture, self.recipe, self.options)?;
            let output = saving.write(path, self.settings(), Shard::WHOLE, &self.gate, self.control, &mut report)?;
            confirm(&report)?;
            output.publish()
        };
        FileReport { outputs: save(), report }
    }

    fn run_job(&self, job: &FileJob, control: &Control, report: &mut Report) -> Result<Vec<PathBuf>> {
        control.check()?;
        if let Some(conflict) = &job.conflict {
            return Err(conflict.clone());
        }
        let picture = Arc::new(job.open()?);
        let least_bytes = 2 * picture.file_bytes() / picture.page_count();
        let saving = Saving::new(self.engine, picture, self.recipe, self.options)?;
        let paths = Output::paths(&job.output, saving.page_count())?;
        self.claim(job, &paths)?;
        if self.existing == Existing::Skip && Output::exists(&paths) {
            report.add_notice(Notice::Skipped(paths[0].clone()));
            return Ok(paths);
        }
        if let Some(folder) = job.output.parent().filter(|_| job.makes_folder) {
            make_folder(folder)?;
        }
        let _permit = self.gate.enter(least_bytes);
        let shard = if job.is_one_store() { self.shard } else { Shard::WHOLE };
        saving.write(&job.output, self.settings(), shard, &self.gate, control, report)?.publish()
    }

    fn settings(&self) -> OutputSettings {
        let if_taken = match self.existing {
            Existing::Refuse => IfTaken::Refuse,
            Existing::Overwrite => IfTaken::Replace,
            Existing::Skip => IfTaken::Keep,
        };
        OutputSettings { packing: self.packing, ..if_taken.into() }
    }

    /// Takes the names of a job's numbered pages.
    fn claim(&self, job: &FileJob, paths: &[PathBuf]) -> Result<()> {
        let mut claimed = self.claimed.lock().unwrap();
        for path in paths.iter().filter(|&path| *path != job.output) {
            if !claimed.insert(path.clone()) {
                let input = job.input.display();
                return Err(Error::Failed(format!("{input} was not run: another input claims {}.", path.display())));
            }
        }
        Ok(())
    }
}
