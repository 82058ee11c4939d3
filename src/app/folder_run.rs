//! The steps on every image of a folder. It has an engine of its own, so the preview goes on meanwhile.

use std::path::PathBuf;
use std::sync::Arc;

use super::dialog::Dialog;
use super::editing::EditedStep;
use super::settings::Tab;
use super::source::Source;
use super::state::State;
use super::typed_path::typed_path;
use crate::engine::{Batch, Control, Destinations, Engine, Existing, FileJob, FileReport};
use crate::error::Result;
use crate::figure::{Figure, FigureBatch, plan_figures};
use crate::formats::FileNotice;

/// What the user fills in.
pub struct FolderForm {
    pub input: String,
    pub output: String,
    /// Otherwise it writes the data.
    pub makes_figures: bool,
    /// Whether every figure has the ranges that are on the canvas, and not its own.
    pub shares_ranges: bool,
    pub makes_stacks: bool,
    /// An extension, or none for each file's own.
    pub format: Option<&'static str>,
    pub existing: Existing,
}

pub struct FolderRun {
    pub control: Arc<Control>,
    pub files: Vec<(FileJob, Option<FileReport>)>,
    pub notices: Vec<FileNotice>,
    pub makes_figures: bool,
}

impl State {
    pub fn ask_for_folders(&mut self, makes_figures: bool) {
        let source = self.input.as_ref().map(|input| &input.source);
        let folder = source.and_then(Source::folder);
        let results = folder.map(|folder| folder.join(if makes_figures { "figures" } else { "results" }));
        self.ask(Dialog::Folders(FolderForm {
            input: folder.map(PathBuf::from).unwrap_or_default().display().to_string(),
            output: results.unwrap_or_default().display().to_string(),
            makes_figures,
            shares_ranges: true,
            makes_stacks: matches!(source, Some(Source::Stack(_))),
            format: makes_figures.then_some("png"),
            existing: Existing::Refuse,
        }));
    }

    pub fn apply_to_folder(&mut self, form: FolderForm) -> Result<()> {
        let figure = form.makes_figures.then(|| self.figure_for_folder(form.shares_ranges)).transpose()?;
        // A figure of the projection view has that view's step too.
        let recipe = self.request().filter(|_| form.makes_figures).map_or(self.recipe(), |request| request.recipe);
        let image = self.input.as_ref().map(|input| input.image);
        let options = self.options();
        let steps = self.steps.clone();
        let catalog = self.catalog.clone();
        let control = self.add_task("Applying to the folder", true);
        self.folder_run = Some(FolderRun {
            control: control.clone(),
            files: Vec::new(),
            notices: Vec::new(),
            makes_figures: form.makes_figures,
        });
        self.open_tab(Tab::Folder);
        let own_control = control.clone();
        self.background.compute(
            move |outbox| {
                recipe.needs()?;
                let Destinations { jobs, notices } = form.plan()?;
                let files = jobs.iter().map(|job| (job.clone(), None)).collect();
                outbox.send(move |state| {
                    let run = state.folder_run.as_mut().expect("one runs at a time");
                    run.files = files;
                    run.notices = notices;
                });
                let on_done = |index: usize, mut file: FileReport| {
                    file.report.attempts.clear();
                    let steps = steps.clone();
                    outbox.send(move |state| state.receive_file(index, file, steps));
                };
                let engine = &Engine::new(catalog);
                let existing = form.existing;
                match &figure {
                    None => Batch::new(engine, &recipe, &options, &control, existing).run(&jobs, on_done),
                    Some(figure) => FigureBatch { figure, engine, recipe: &recipe, options: &options, existing, image }
                        .run(&jobs, &control, on_done),
                }
                control.check()
            },
            move |state, ended| state.end_task(&own_control, ended),
        );
        Ok(())
    }

    /// Each image opens on a page of its own, since they may differ in length.
    fn figure_for_folder(&self, shares_ranges: bool) -> Result<Figure> {
        let mut figure = Figure { slice: None, frame: None, ..self.figure_as_shown()? };
        for style in &mut figure.channels {
            style.range.take_if(|_| !shares_ranges);
        }
        Ok(figure)
    }

    /// The result on the canvas counts as saved only once its own file has been written.
    fn receive_file(&mut self, index: usize, file: FileReport, steps: Vec<EditedStep>) {
        let (job, ended) = &mut self.folder_run.as_mut().expect("one runs at a time").files[index];
        let is_shown = self.input.as_ref().is_some_and(|input| input.source.files() == job.inputs);
        let was_skipped = file.report.device.is_none();
        if is_shown && file.outputs.is_ok() && !was_skipped {
            self.saved_steps = steps;
        }
        *ended = Some(file);
    }

    pub fn is_running_folder(&self) -> bool {
        self.folder_run
            .as_ref()
            .is_some_and(|run| self.tasks.iter().any(|task| Arc::ptr_eq(&task.control, &run.control)))
    }
}

impl FolderForm {
    fn plan(&self) -> Result<Destinations> {
        let inputs = [typed_path(&self.input)];
        let output = typed_path(&self.output).join("");
        match self.format {
            Some(extension) if self.makes_figures => plan_figures(&inputs, &output, extension, self.makes_stacks),
            _ if self.makes_stacks => Destinations::plan_stacks(&inputs, &output, self.format),
            _ => Destinations::plan(&inputs, &output, self.format),
        }
    }
}
