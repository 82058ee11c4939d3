//! From files to files. Pages stream through, and reading, computing and writing overlap.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use super::bands::Bands;
use super::gate::Gate;
use super::{Control, Engine, FileJob, Options, Report};
use crate::error::{Error, Result};
use crate::formats::{Output, Picture, make_folder};
use crate::picture::{Axis, Block, Info, PagePosition, Placement, Plane, Size, Summary};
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
        self.claimed
            .lock()
            .unwrap()
            .extend(jobs.iter().flat_map(|job| job.inputs.iter().chain([&job.output]).cloned()));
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
    pub fn save(&self, picture: &Picture, path: &Path, confirm: impl FnOnce(&Report) -> Result<()>) -> FileReport {
        let mut report = Report::default();
        let output = self.stream(picture, path, 1.0, &mut report);
        FileReport { outputs: output.and_then(|output| confirm(&report).and_then(|()| output.publish())), report }
    }

    fn run_job(&self, job: &FileJob, share: f32, report: &mut Report) -> Result<Vec<PathBuf>> {
        self.control.check()?;
        job.conflict.clone().map_or(Ok(()), Err)?;
        let picture = job.open()?;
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
        self.stream(&picture, &job.output, share, report)?.publish()
    }

    fn stream(&self, picture: &Picture, path: &Path, share: f32, report: &mut Report) -> Result<Output> {
        let overwrite = self.existing == Existing::Overwrite;
        let share = share / picture.page_count() as f32;
        let _permit = self.gate.enter(2 * picture.file_bytes() / picture.page_count());
        // A name that is taken is reported before any work is done.
        Output::create(path, picture.images(), overwrite)?;

        // What an image becomes is known once its first page has been computed.
        let mut images = Vec::new();
        let mut first_pages = Vec::new();
        for (image, input) in picture.images().iter().enumerate() {
            let result = self.compute(picture, image, PagePosition::default(), share, report)?;
            images.push(self.describe(input, &result, report));
            first_pages.push(result);
        }
        let mut output = Output::create(path, &images, overwrite)?;
        for (image, first) in first_pages.into_iter().enumerate() {
            let info = &images[image];
            let later_pages = || (1..info.extent.page_count()).map(|index| info.page_at(index));
            if !output.holds(info.sample_type) {
                let mut summaries = vec![Summary::EMPTY; info.extent.along(Axis::C)];
                summaries[0] = first.summary();
                for page in later_pages() {
                    let result = self.compute(picture, image, page, 0.0, &mut Report::default())?;
                    summaries[page.c] = summaries[page.c].merged(result.summary());
                }
                output.scale_to_fit(image, summaries.into_iter().map(Summary::range).collect());
            }
            output.write(image, &Block::of_page(PagePosition::default(), first))?;
            for page in later_pages() {
                output.write(image, &Block::of_page(page, self.compute(picture, image, page, share, report)?))?;
            }
        }
        self.control.check()?;
        for notice in picture.notices().into_iter().chain(output.close()?) {
            report.add_notice(notice.to_string());
        }
        Ok(output)
    }

    fn describe(&self, input: &Info, first_page: &Plane, report: &mut Report) -> Info {
        let mut info = Info { sample_type: first_page.sample_type(), ..input.clone() };
        for in_page in std::mem::take(&mut report.placements) {
            let from = info.extent.whole().with_rect(in_page.from.rect());
            let orientation = crate::picture::Orientation {
                transpose: in_page.source_axis(Axis::X) == Axis::Y,
                mirror_x: in_page.is_mirrored(Axis::X),
                mirror_y: in_page.is_mirrored(Axis::Y),
            };
            let mut placement = Placement::turned(info.extent, orientation);
            placement.from = from;
            placement.to = info.extent.with_page_size(in_page.to.page_size());
            info.follow(placement);
        }
        report.describe_result(self.recipe, &mut info.metadata);
        info
    }

    fn compute(
        &self,
        picture: &Picture,
        image: usize,
        page: PagePosition,
        share: f32,
        report: &mut Report,
    ) -> Result<Arc<Plane>> {
        let input = picture.read_page(image, page)?.plane().clone();
        let mut engine = self.engine.lock().unwrap();
        self.control.begin_page(share);
        let bands = std::cell::RefCell::new(Vec::<(usize, Plane)>::new());
        let take_band = |rows: Plane, top: usize| {
            bands.borrow_mut().retain(|(earlier, _)| *earlier < top);
            bands.borrow_mut().push((top, rows));
            Ok(())
        };
        let rest =
            engine.run_in_bands(&input, self.recipe, self.options, self.control, report, Bands::to(&take_band))?;
        self.gate.note_page(input.bytes().len() + rest.bytes().len());
        let bands = bands.into_inner();
        let Some((top, last)) = bands.last() else { return Ok(rest) };
        let size = Size::new(rest.size().width, top + last.size().height + rest.size().height);
        let mut whole = Plane::new(size, rest.sample_type())?;
        let mut unfilled = whole.bytes_mut();
        for rows in bands.iter().map(|(_, rows)| rows).chain([&*rest]) {
            unfilled.split_off_mut(..rows.bytes().len()).expect("they add up").copy_from_slice(rows.bytes());
        }
        Ok(Arc::new(whole))
    }
}
