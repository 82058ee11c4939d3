//! Which folder to run the steps on, and where the results go.

use eframe::egui::{Grid, TextEdit, Ui};

use super::theme::ROW;
use super::widgets::{form_choice, small_print};
use crate::app::folder_run::FolderForm;
use crate::app::state::State;
use crate::engine::Existing;
use crate::figure::Arrangement;
use crate::formats::FORMATS;

pub fn show(ui: &mut Ui, state: &mut State, form: &mut FolderForm) {
    Grid::new("folders").spacing([10.0, 6.0]).show(ui, |ui| {
        for (name, text, is_output) in [("Images in", &mut form.input, false), ("Results to", &mut form.output, true)] {
            let label = ui.label(name);
            ui.horizontal(|ui| {
                ui.add_sized([380.0, ROW], TextEdit::singleline(text)).labelled_by(label.id);
                if state.has_system_dialogs && ui.button("Browse").clicked() {
                    state.browse_for_folder(is_output);
                }
            });
            ui.end_row();
        }
        form_choice(
            ui,
            "Take",
            &mut form.makes_stacks,
            &[(false, "Each file by itself"), (true, "Each folder as one stack")],
        );
        let formats = match (form.makes_figures, state.figure.arrangement) {
            (true, Arrangement::Movie) => vec![(Some("png"), "Animated PNG"), (Some("gif"), "GIF")],
            (true, _) => vec![(Some("png"), "PNG"), (Some("tif"), "TIFF"), (Some("jpg"), "JPEG")],
            (false, _) => {
                let writable = FORMATS.iter().filter(|format| format.is_writable());
                let named = writable.map(|format| (Some(format.extensions[0]), format.name));
                [(None, "Each file's own")].into_iter().chain(named).collect()
            }
        };
        form_choice(ui, "Format", &mut form.format, &formats);
        if form.makes_figures {
            let ranges = [(true, "Those shown now, for all"), (false, "Each image's own")];
            form_choice(ui, "Display ranges", &mut form.shares_ranges, &ranges);
        }
        let ways = [
            (Existing::Refuse, "Keep it, and report that"),
            (Existing::Skip, "Keep it, and resume"),
            (Existing::Overwrite, "Replace it"),
        ];
        form_choice(ui, "If a result exists", &mut form.existing, &ways);
    });
    small_print(ui, "Folders inside it are included. Each file's outcome is listed beside its name.");
}
