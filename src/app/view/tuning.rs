//! The button that times a kernel's work-groups, and each device's table.

use eframe::egui::{Button, Grid, RichText, Ui};

use super::widgets::warning;
use crate::app::state::State;
use crate::engine::Tuning;

pub fn button(ui: &mut Ui, state: &mut State) {
    let is_ready = state.tasks.is_empty() && state.request().is_some_and(|request| request.recipe.has_kernel());
    let help = "Times your kernel on this image with each work-group size, on every device.";
    if ui.add_enabled(is_ready, Button::new("Tune")).on_hover_text(help).on_disabled_hover_text(help).clicked() {
        state.tune_kernels();
    }
}

/// Those of the image and the steps as they are now.
pub fn tables(ui: &mut Ui, state: &State) {
    let Some(now) = state.request() else { return };
    for (index, (_, tuning)) in state.kernels.tunings.iter().filter(|(ran, _)| ran.is_same_work(&now)).enumerate() {
        ui.add_space(6.0);
        ui.strong(tuning.heading());
        if let Some(remark) = tuning.remark() {
            warning(ui, remark);
        }
        if !tuning.timings.is_empty() {
            Grid::new(("tuning", index)).striped(true).spacing([12.0, 3.0]).show(ui, |ui| rows(ui, tuning));
        }
    }
}

fn rows(ui: &mut Ui, tuning: &Tuning) {
    for heading in Tuning::COLUMNS {
        ui.strong(heading);
    }
    ui.end_row();
    for (timing, row) in tuning.timings.iter().zip(tuning.rows()) {
        for cell in row {
            ui.label(if tuning.fastest() == Some(timing) { RichText::new(cell).strong() } else { RichText::new(cell) });
        }
        ui.end_row();
    }
}
