//! The canvas while no image is open.

use eframe::egui::{Button, RichText, Ui, vec2};

use crate::app::dialog::Wanted;
use crate::app::opening::Source;
use crate::app::state::State;
use crate::error::file_name;

const MOST_RECENT: usize = 5;

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.vertical_centered(|ui| {
        let recent: Vec<_> = state.recent.iter().take(MOST_RECENT).cloned().collect();
        ui.add_space((ui.available_height() / 2.0 - 90.0 - 12.0 * recent.len() as f32).max(0.0));
        ui.label(RichText::new("Drop a greyscale image here").size(26.0));
        ui.label("TIFF, PNG, JPEG, FITS, DICOM and more, or a folder of them. Recipes and OpenCL kernels too.");
        ui.add_space(14.0);
        let large = |name: &'static str| Button::new(name).min_size(vec2(170.0, 28.0));
        if ui.add(large("Choose a file")).clicked() {
            state.ask_for_path(Wanted::Files);
        }
        if ui.add(large("Try the sample")).clicked() {
            state.add_sources(vec![Source::Sample]);
        }
        ui.add_space(14.0);
        if !recent.is_empty() {
            ui.weak("Recent");
        }
        for path in recent {
            if ui.link(file_name(&path)).on_hover_text(path.display().to_string()).clicked() {
                state.open(vec![path]);
            }
        }
    });
}
