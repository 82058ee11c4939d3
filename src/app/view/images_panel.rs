//! The open files, and under the one that is shown, its several images.

use eframe::egui::{Button, Image, Rect, ScrollArea, Sense, Ui, Vec2, vec2};
use lucide_icons::Icon;

use super::theme::ROW;
use super::widgets::{command_icon, fitted, icon_button, list_entry, right_then_left, title_and_detail};
use crate::app::commands::JOIN;
use crate::app::input::{Choice, Input};
use crate::app::source::Source;
use crate::app::state::State;

const THUMBNAIL: f32 = 40.0;

pub fn show(ui: &mut Ui, state: &mut State) {
    let join = |ui: &mut Ui, state: &mut State| {
        if (JOIN.is_enabled)(state) {
            command_icon(ui, state, &JOIN, Icon::SquareStack, false);
        }
    };
    right_then_left(ui, state, join, |ui, _| drop(ui.heading("Images")));
    ScrollArea::vertical().id_salt("sources").max_height(0.45 * ui.available_height()).show(ui, |ui| {
        ui.spacing_mut().item_spacing = vec2(2.0, 2.0);
        for index in 0..state.sources.len() {
            let Some(source) = state.sources.get(index).cloned() else { break };
            if_in_view(ui, ROW, |ui| source_row(ui, state, &source));
            let input = state.input.clone().filter(|input| input.source == source && input.picture.images().len() > 1);
            if let Some(input) = input {
                for image in 0..input.picture.images().len() {
                    if_in_view(ui, THUMBNAIL + 6.0, |ui| image_row(ui, state, &input, image));
                }
            }
        }
    });
    ui.separator();
}

/// A folder may have thousands of files.
fn if_in_view(ui: &mut Ui, height: f32, row: impl FnOnce(&mut Ui)) {
    let top = ui.cursor().top();
    if top + height < ui.clip_rect().top() || top > ui.clip_rect().bottom() {
        ui.allocate_space(vec2(1.0, height));
    } else {
        row(ui);
    }
}

fn source_row(ui: &mut Ui, state: &mut State, source: &Source) {
    let buttons = |ui: &mut Ui, state: &mut State| {
        if icon_button(ui, Icon::X, "Close image").clicked() {
            state.ask_to_close(source.clone());
        }
        if matches!(source, Source::Stack(_)) && icon_button(ui, Icon::Ungroup, "Split into its files").clicked() {
            state.split(source);
        }
    };
    right_then_left(ui, state, buttons, |ui, state| {
        let is_chosen = state.chosen.as_ref().is_some_and(|chosen| chosen.source == *source);
        let place = source.path().map_or(source.name(), |path| path.display().to_string());
        if list_entry(ui, is_chosen, &source.name()).on_hover_text(place).clicked() && !is_chosen {
            state.chosen = Some(Choice::of(source.clone()));
        }
    });
}

fn image_row(ui: &mut Ui, state: &mut State, input: &Input, image: usize) {
    let info = &input.picture.images()[image];
    let name = if info.metadata.name.is_empty() { format!("Image {}", image + 1) } else { info.metadata.name.clone() };
    let pages = match info.extent.page_count() {
        1 => String::new(),
        count => format!(", {count} pages"),
    };
    ui.horizontal(|ui| {
        ui.add_space(8.0);
        let (square, _) = ui.allocate_exact_size(vec2(THUMBNAIL, THUMBNAIL + 6.0), Sense::hover());
        if let Some(texture) = state.thumbnail(image) {
            let size: Vec2 = texture.resolution_vec2() * (THUMBNAIL / texture.resolution_vec2().max_elem());
            Image::new(&texture).paint_at(ui, Rect::from_center_size(square.center(), size));
        }
        let title = fitted(ui, &name, ui.available_width() - 20.0);
        let text = title_and_detail(ui, &title, &format!("{}{pages}", info.extent.page_size()));
        let button = Button::selectable(input.image == image, text).right_text("").wrap();
        let entry = ui.add(button.min_size(vec2(ui.available_width(), THUMBNAIL))).accessible_name(&name);
        if entry.clicked() && input.image != image {
            state.chosen = Some(Choice { source: input.source.clone(), image, page: None });
        }
    });
}
