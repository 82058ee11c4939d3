//! The open images, and what is known of the one that is shown.

use eframe::egui::{Align, Button, Grid, Label, Layout, ScrollArea, Ui};

use super::opening::Input;
use super::state::State;

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.add_space(4.0);
    ui.heading("Images");
    let (mut closed, row_height) = (None, ui.spacing().interact_size.y);
    let list = ScrollArea::vertical().id_salt("sources").max_height(ui.available_height() / 3.0);
    list.show_rows(ui, row_height, state.sources.len(), |ui, rows| {
        for source in &state.sources[rows] {
            let is_chosen = state.chosen.as_ref().is_some_and(|(chosen, _)| chosen == source);
            ui.horizontal(|ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    if ui.small_button("×").accessible_name("Close image").on_hover_text("Close").clicked() {
                        closed = Some(source.clone());
                    }
                    let entry = Button::selectable(is_chosen, source.name()).truncate();
                    let entry = ui.with_layout(Layout::top_down_justified(Align::Min), |ui| ui.add(entry)).inner;
                    if entry.on_hover_text(source.path().display().to_string()).clicked() && !is_chosen {
                        state.chosen = Some((source.clone(), 0));
                    }
                });
            });
        }
    });
    closed.iter().for_each(|source| state.close(source));
    ui.separator();
    if let Some(input) = &state.input {
        ScrollArea::vertical().id_salt("metadata").auto_shrink(false).show(ui, |ui| metadata(ui, input));
    }
}

fn metadata(ui: &mut Ui, input: &Input) {
    let (plane, (least, most)) = (&input.shown.plane, input.shown.range);
    let mut rows = vec![
        ("Format", format!("{}, {}", input.format, plane.sample_type())),
        ("Size", plane.size().to_string()),
        ("Values", format!("{} to {}", least as f32, most as f32)),
    ];
    rows.extend((input.page_count > 1).then(|| ("Pages", input.page_count.to_string())));
    rows.extend(
        (plane.statistics().missing > 0).then(|| ("Missing", format!("{} pixels", plane.statistics().missing))),
    );
    rows.extend(input.metadata.calibration.as_ref().map(|calibration| ("Scale", calibration.to_string())));
    rows.extend(input.metadata.history.iter().map(|line| ("History", line.clone())));
    Grid::new("metadata").num_columns(2).show(ui, |ui| {
        for (name, value) in rows {
            ui.weak(name);
            ui.add(Label::new(value).wrap());
            ui.end_row();
        }
    });
    for notice in &input.notices {
        ui.colored_label(ui.visuals().warn_fg_color, notice);
    }
}
