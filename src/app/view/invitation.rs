//! The canvas while no image is open.

use eframe::egui::{Button, RichText, Ui, vec2};
use lucide_icons::Icon;

use super::widgets::{icon, primary_button};
use crate::app::dialog::Wanted;
use crate::app::source::Source;
use crate::app::state::State;
use crate::error::file_name;
use crate::figure::shortened;

const MOST_RECENT: usize = 5;

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.vertical_centered(|ui| {
        let recent: Vec<_> = state.recent.iter().take(MOST_RECENT).cloned().collect();
        ui.add_space((ui.available_height() / 2.0 - 120.0 - 12.0 * recent.len() as f32).max(0.0));
        ui.label(icon(Icon::ImagePlus).size(44.0).weak());
        ui.label(RichText::new("Drop a greyscale image here").size(26.0));
        ui.weak("TIFF, PNG, JPEG, FITS, DICOM and more, or a folder of them. Recipes and OpenCL kernels too.");
        ui.add_space(14.0);
        let size = vec2(170.0, 30.0);
        if ui.add(primary_button("Choose a file").min_size(size)).clicked() {
            state.ask_for_path(Wanted::Files);
        }
        if ui.add(Button::new("Try the sample").min_size(size)).clicked() {
            state.add_sources(vec![Source::Sample]);
        }
        ui.add_space(14.0);
        if !recent.is_empty() {
            ui.weak("Recent");
        }
        for path in recent {
            if ui.link(shortened(&file_name(&path), 60)).on_hover_text(path.display().to_string()).clicked() {
                state.open(vec![path]);
            }
        }
    });
}
