//! The question that the window is asking, if any. A path comes from the system's dialog, or else is typed.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::folder_run::FolderForm;
use super::saving::{Consent, Saved};
use super::source::Source;
use super::state::State;
use super::typed_path::text_of_folder;
use crate::error::file_name;
use crate::formats::FORMATS;

/// rfd answers a missing dialog as it does Cancel, but sooner than a person could.
const QUICKEST_CANCEL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Files,
    Folder,
    Kernel,
    Save(Saved),
}

pub enum Loss {
    Quit,
    Close(Source),
}

pub enum Dialog {
    TypePath {
        wanted: Wanted,
        text: String,
    },
    Replace {
        saved: Saved,
        path: PathBuf,
        taken: Vec<PathBuf>,
    },
    /// What a file will not hold. It gets its name once the thread that wrote it is sent word.
    ConfirmLosses {
        path: PathBuf,
        losses: Vec<String>,
        go_on: Sender<()>,
    },
    /// With what is unsaved.
    Lose(Loss, Vec<String>),
    AllowKernels(Vec<PathBuf>),
    Folders(FolderForm),
    AddStep {
        query: String,
        chosen: usize,
    },
    /// The files that could become one stack, and whether each is to.
    Join(Vec<(PathBuf, bool)>),
    Figure,
    /// How long the line is.
    SetScale {
        length: String,
        unit: String,
    },
    Keys,
}

impl Wanted {
    pub fn title(self) -> &'static str {
        match self {
            Self::Files => "Open images, a recipe or a kernel",
            Self::Folder => "Choose a folder",
            Self::Kernel => "Choose a .cl or .spv file",
            Self::Save(Saved::Data) => "Save the result's data",
            Self::Save(Saved::AsShown) => "Export the result as it is shown",
            Self::Save(Saved::Recipe) => "Save the recipe",
            Self::Save(Saved::Profile) => "Export the line's values",
            Self::Save(Saved::Timings) => "Export the timings",
            Self::Save(Saved::NewKernel) => "Name the new kernel's file",
        }
    }
}

impl State {
    /// It waits for the questions that were asked before it, so that none of those goes unanswered.
    pub fn ask(&mut self, dialog: Dialog) {
        self.dialogs.push_back(dialog);
    }

    /// This question cannot wait, and those behind it are still there if the user stays.
    pub fn ask_before_quitting(&mut self) {
        self.dialogs.retain(|dialog| !matches!(dialog, Dialog::Lose(Loss::Quit, _)));
        self.dialogs.push_front(Dialog::Lose(Loss::Quit, self.unsaved_work()));
    }

    pub fn ask_for_path(&mut self, wanted: Wanted) {
        if self.is_asking_system {
            return;
        }
        let suggestion = if let Wanted::Save(saved) = wanted { Some(self.suggested_path(saved)) } else { None };
        let text = match &suggestion {
            Some(path) => path.display().to_string(),
            None => self.last_folder().map(|folder| text_of_folder(&folder)).unwrap_or_default(),
        };
        let typed = Dialog::TypePath { wanted, text };
        if !self.has_system_dialogs {
            return self.ask(typed);
        }
        self.ask_the_system(wanted, suggestion, move |state, paths| {
            if !state.has_system_dialogs {
                state.ask(typed);
            }
            state.use_paths(wanted, paths, Consent::ChosenName);
        });
    }

    /// Where the last image came from.
    fn last_folder(&self) -> Option<PathBuf> {
        self.recent.first().and_then(|path| path.parent()).map(PathBuf::from).or_else(dirs::home_dir)
    }

    /// For the input or the output of the form that is open.
    pub fn browse_for_folder(&mut self, is_output: bool) {
        self.ask_the_system(Wanted::Folder, None, move |state, paths| {
            if let (Some(Dialog::Folders(form)), [folder]) = (state.dialogs.front_mut(), &paths[..]) {
                *if is_output { &mut form.output } else { &mut form.input } = folder.display().to_string();
            }
        });
    }

    fn ask_the_system(
        &mut self,
        wanted: Wanted,
        suggestion: Option<PathBuf>,
        then: impl FnOnce(&mut Self, Vec<PathBuf>) + Send + 'static,
    ) {
        self.is_asking_system = true;
        self.background.spawn(move |outbox| {
            let start = Instant::now();
            let paths = system_dialog(wanted, suggestion);
            let is_missing = paths.is_empty() && start.elapsed() < QUICKEST_CANCEL;
            outbox.send(move |state| {
                state.is_asking_system = false;
                state.has_system_dialogs = !is_missing;
                then(state, paths);
            });
        });
    }

    pub fn use_paths(&mut self, wanted: Wanted, paths: Vec<PathBuf>, consent: Consent) {
        match wanted {
            Wanted::Save(saved) => paths.into_iter().for_each(|path| self.save(saved, path, consent)),
            _ => self.open(paths),
        }
    }
}

fn system_dialog(wanted: Wanted, suggestion: Option<PathBuf>) -> Vec<PathBuf> {
    let mut dialog = rfd::FileDialog::new().set_title(wanted.title());
    let suggestion = match (wanted, suggestion) {
        (Wanted::Folder, _) => return dialog.pick_folder().into_iter().collect(),
        (Wanted::Kernel, _) => return dialog.add_filter("Kernels", &["cl", "spv"]).pick_files().unwrap_or_default(),
        (_, None) => return dialog.pick_files().unwrap_or_default(),
        (_, Some(suggestion)) => suggestion,
    };
    if wanted == Wanted::Save(Saved::Data) {
        let writable = FORMATS.iter().filter(|format| format.is_writable());
        dialog = dialog.add_filter("Images", &writable.flat_map(|format| format.extensions).collect::<Vec<_>>());
    }
    let name = file_name(&suggestion);
    dialog.set_directory(suggestion.with_file_name("")).set_file_name(name).save_file().into_iter().collect()
}
