//! Draws the state, and turns the pointer's doings into changes of it.

mod canvas;
mod channel_list;
mod code_editor;
mod device_dropdown;
mod devices_tab;
mod dialogs;
mod display_panel;
mod drawer;
mod editor_tab;
mod figure_form;
mod find_bar;
mod folder_form;
mod folder_tab;
mod histogram;
mod images_panel;
mod invitation;
mod layer;
mod log_tab;
mod menus;
mod messages;
mod metadata;
mod motion_tab;
mod navigation;
mod overlays;
mod page_sliders;
mod parameter_row;
mod path_form;
mod planes_view;
mod profile_tab;
mod readout;
mod status;
mod step_card;
mod step_picker;
mod steps_panel;
mod theme;
mod timing_tab;
mod toolbar;
mod tuning;
mod widgets;

use eframe::egui::{CentralPanel, Frame, Margin, Panel, ThemePreference, Ui};

use super::settings::Theme;
use super::state::State;
use canvas::Canvas;
use messages::Messages;
pub use theme::apply as style;

#[derive(Default)]
pub struct Views {
    canvas: Canvas,
    messages: Messages,
    metadata_query: String,
}

impl Views {
    pub fn show(&mut self, ui: &mut Ui, state: &mut State) {
        ui.ctx().set_theme(match state.layout.theme {
            Theme::System => ThemePreference::System,
            Theme::Light => ThemePreference::Light,
            Theme::Dark => ThemePreference::Dark,
        });
        let window = ui.max_rect().size();
        state.layout.zoom = ui.ctx().zoom_factor();
        state.layout.window = (window * ui.ctx().zoom_factor()).round().into();
        let bar = Frame::NONE.inner_margin(Margin::symmetric(8, 3));
        let side = Frame::NONE.inner_margin(Margin::symmetric(8, 6));

        Panel::top("toolbar").frame(bar).show(ui, |ui| toolbar::show(ui, state));
        Panel::bottom("drawer's line").frame(bar).show(ui, |ui| drawer::line(ui, state));
        if state.layout.are_steps_open {
            let panel = Panel::right("steps").frame(side).resizable(true).size_range(280.0..=520.0);
            let shown = panel.default_size(state.layout.steps_width).show(ui, |ui| {
                display_panel::show(ui, state);
                steps_panel::show(ui, state);
            });
            state.layout.steps_width = shown.response.rect.width().round();
        }
        if state.layout.is_drawer_open {
            let panel = Panel::bottom("drawer").frame(side).resizable(true).default_size(state.layout.drawer_height);
            let shown = panel.size_range(110.0..=(0.7 * window.y).max(110.0)).show(ui, |ui| drawer::show(ui, state));
            state.layout.drawer_height = shown.response.rect.height().round();
        }
        if state.layout.are_images_open && !state.sources.is_empty() {
            let panel = Panel::left("images").frame(side).resizable(true).size_range(180.0..=420.0);
            let shown = panel.default_size(state.layout.images_width).show(ui, |ui| {
                images_panel::show(ui, state);
                metadata::show(ui, state, &mut self.metadata_query);
            });
            state.layout.images_width = shown.response.rect.width().round();
        }
        if page_sliders::are_needed(state) {
            Panel::bottom("pages").frame(bar).show(ui, |ui| page_sliders::show(ui, state));
        }
        state.catch_up();
        let canvas = CentralPanel::no_frame().show(ui, |ui| self.canvas.show(ui, state));
        self.messages.show(ui, state, canvas.response.rect);
        dialogs::show(ui, state);
    }
}
