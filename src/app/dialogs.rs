//! Asks for a path, with the system's dialog or a plain field, and asks before replacing a file.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use eframe::egui::{Id, Key, Modal, TextEdit, Ui};

use super::saving::{Consent, Saved};
use super::state::State;
use crate::formats::{FORMATS, Output};

/// rfd answers a missing dialog as it does Cancel, but sooner than a person could.
const QUICKEST_CANCEL: Duration = Duration::from_millis(500);

pub enum Dialog {
    /// The system's dialog is open.
    System,
    /// For opening, if nothing is being saved.
    TypePath {
        saved: Option<Saved>,
        text: String,
    },
    Replace {
        saved: Saved,
        path: PathBuf,
        taken: Vec<PathBuf>,
    },
}

fn title(saved: Option<Saved>) -> &'static str {
    match saved {
        None => "Open images or a recipe",
        Some(Saved::Data) => "Save the result's data",
        Some(Saved::AsShown) => "Export as shown",
        Some(Saved::Recipe) => "Save the recipe",
    }
}

impl State {
    /// For opening, if nothing is being saved.
    pub fn ask_for_path(&mut self, saved: Option<Saved>) {
        if self.dialog.is_some() {
            return;
        }
        let suggestion = saved.map(|saved| self.suggested_path(saved));
        let typed = Dialog::TypePath {
            saved,
            text: suggestion.as_ref().map_or(String::new(), |path| path.display().to_string()),
        };
        if !self.has_system_dialogs {
            self.dialog = Some(typed);
            return;
        }
        self.dialog = Some(Dialog::System);
        self.background.spawn(move |outbox| {
            let start = Instant::now();
            let paths = system_dialog(saved, suggestion);
            let is_missing = paths.is_empty() && start.elapsed() < QUICKEST_CANCEL;
            outbox.send(move |state| {
                state.dialog = is_missing.then_some(typed);
                state.use_paths(saved, paths, Consent::ChosenName);
            });
        });
    }

    fn use_paths(&mut self, saved: Option<Saved>, paths: Vec<PathBuf>, consent: Consent) {
        match saved {
            None => self.open(paths),
            Some(saved) => paths.into_iter().for_each(|path| self.save(saved, path, consent)),
        }
    }
}

fn system_dialog(saved: Option<Saved>, suggestion: Option<PathBuf>) -> Vec<PathBuf> {
    let mut dialog = rfd::FileDialog::new().set_title(title(saved));
    let Some(suggestion) = suggestion else { return dialog.pick_files().unwrap_or_default() };
    if saved != Some(Saved::Recipe) {
        let extensions: Vec<&str> = FORMATS
            .iter()
            .filter(|format| format.is_writable())
            .flat_map(|format| format.extensions)
            .copied()
            .collect();
        dialog = dialog.add_filter("Images", &extensions);
    }
    let name = suggestion.file_name().unwrap_or_default().display().to_string();
    dialog.set_directory(suggestion.with_file_name("")).set_file_name(name).save_file().into_iter().collect()
}

pub fn show(ui: &mut Ui, state: &mut State) {
    let Some(mut dialog) = state.dialog.take_if(|dialog| !matches!(dialog, Dialog::System)) else { return };
    let modal = Modal::new(Id::unique("dialog")).show(ui.ctx(), |ui| {
        ui.set_width(520.0);
        let (yes, entered) = match &mut dialog {
            Dialog::TypePath { saved, text } => {
                ui.heading(title(*saved));
                let label = ui.label("Path");
                let field = ui.add(TextEdit::singleline(text).desired_width(f32::INFINITY)).labelled_by(label.id);
                let entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
                if ui.memory(|memory| memory.focused().is_none()) {
                    field.request_focus();
                }
                ("OK", entered)
            }
            Dialog::Replace { taken, .. } => {
                ui.heading("That name is taken");
                ui.label(format!("Saving would replace {}.", Output::describe_paths(taken)));
                ("Replace", false)
            }
            Dialog::System => unreachable!("the system draws its own"),
        };
        ui.add_space(8.0);
        ui.horizontal(|ui| (ui.button(yes).clicked() || entered, ui.button("Cancel").clicked())).inner
    });
    match (modal.inner, dialog) {
        ((true, _), Dialog::TypePath { saved, text }) => {
            let in_home = text.trim().strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
            state.use_paths(saved, vec![in_home.unwrap_or(text.trim().into())], Consent::None);
        }
        ((true, _), Dialog::Replace { saved, path, .. }) => state.save(saved, path, Consent::All),
        ((_, cancelled), dialog) => state.dialog = (!cancelled && !modal.should_close()).then_some(dialog),
    }
}
