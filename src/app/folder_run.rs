//! The steps on every image of a folder. It has an engine of its own, so the preview goes on meanwhile.

use std::path::PathBuf;
use std::sync::Arc;

use super::dialog::{Dialog, typed_path};
use super::settings::Tab;
use super::state::State;
use crate::engine::{Batch, Control, Destinations, Engine, Existing, FileJob, FileReport};
use crate::formats::FileNotice;

/// What the user fills in.
pub struct FolderForm {
    pub input: String,
    pub output: String,
    /// An extension, or none for each file's own.
    pub format: Option<&'static str>,
    pub existing: Existing,
}

pub struct FolderRun {
    pub control: Arc<Control>,
    pub files: Vec<(FileJob, Option<FileReport>)>,
    pub notices: Vec<FileNotice>,
}

impl State {
    pub fn ask_for_folders(&mut self) {
        let folder = self.input.as_ref().and_then(|input| input.source.file()?.parent());
        let [input, output] = [folder.map(PathBuf::from), folder.map(|folder| folder.join("results"))]
            .map(|path| path.unwrap_or_default().display().to_string());
        self.dialog = Some(Dialog::Folders(FolderForm { input, output, format: None, existing: Existing::Refuse }));
    }

    pub fn apply_to_folder(&mut self, FolderForm { input, output, format, existing }: FolderForm) {
        let (recipe, options) = (self.recipe(), self.options());
        let steps = self.steps.clone();
        let task = self.task("Applying to the folder", true, move |engine, control, outbox| {
            recipe.needs()?;
            let Destinations { jobs, notices } =
                Destinations::plan(&[typed_path(&input)], &typed_path(&output).join(""), format)?;
            let files = jobs.iter().map(|job| (job.clone(), None)).collect();
            outbox.send(move |state| {
                let run = state.folder_run.as_mut().expect("one runs at a time");
                run.files = files;
                run.notices = notices;
            });
            Batch::new(engine, &recipe, &options, control, existing).run(&jobs, |index, mut file| {
                file.report.attempts.clear();
                outbox.send(move |state| {
                    state.folder_run.as_mut().expect("one runs at a time").files[index].1 = Some(file)
                });
            });
            control.check()?;
            outbox.send(|state| state.saved_steps = steps);
            Ok(())
        });
        let (control, catalog) = (self.tasks.last().expect("just added").control.clone(), self.catalog.clone());
        self.folder_run = Some(FolderRun { control, files: Vec::new(), notices: Vec::new() });
        self.open_tab(Tab::Folder);
        self.background.spawn(move |outbox| task(&Engine::new(catalog), outbox));
    }

    pub fn is_running_folder(&self) -> bool {
        self.folder_run
            .as_ref()
            .is_some_and(|run| self.tasks.iter().any(|task| Arc::ptr_eq(&task.control, &run.control)))
    }
}
