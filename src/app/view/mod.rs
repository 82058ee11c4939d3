//! Draws the state, and turns the pointer's doings into changes of it.

mod banners;
mod canvas;
mod code_editor;
mod devices_tab;
mod dialogs;
mod display_panel;
mod drawer;
mod editor_tab;
mod find_bar;
mod folder_tab;
mod images_panel;
mod invitation;
mod layer;
mod log_tab;
mod motion_tab;
mod overlays;
mod parameter_row;
mod profile_tab;
mod status;
mod step_picker;
mod steps_panel;
mod timing_tab;
mod toolbar;
mod tuning;
mod widgets;

use eframe::egui::{self, CentralPanel, Color32, Panel, ScrollArea, ThemePreference, Ui};

use super::settings::{Tab, Theme};
use super::state::State;
use canvas::Canvas;

#[derive(Default)]
pub struct Views {
    canvas: Canvas,
}

/// egui's own greys and its orange on white are faint.
pub fn style(context: &egui::Context) {
    context.style_mut_of(egui::Theme::Dark, |style| {
        style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(190);
        style.visuals.error_fg_color = Color32::from_rgb(255, 105, 97);
    });
    context.style_mut_of(egui::Theme::Light, |style| {
        style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(45);
        (style.visuals.warn_fg_color, style.visuals.error_fg_color) =
            (Color32::from_rgb(165, 85, 0), Color32::from_rgb(195, 20, 20));
    });
    context.all_styles_mut(|style| {
        style.spacing.scroll = egui::style::ScrollStyle::thin();
        // Where the window is drawn in software, clearing it is far quicker than filling its panels.
        style.visuals.panel_fill = Color32::TRANSPARENT;
    });
}

impl Views {
    pub fn show(&mut self, ui: &mut Ui, state: &mut State) {
        ui.ctx().set_theme(match state.layout.theme {
            Theme::System => ThemePreference::System,
            Theme::Light => ThemePreference::Light,
            Theme::Dark => ThemePreference::Dark,
        });
        let window = ui.max_rect().size();
        (state.layout.zoom, state.layout.window) =
            (ui.ctx().zoom_factor(), (window * ui.ctx().zoom_factor()).round().into());

        Panel::top("toolbar").show(ui, |ui| toolbar::show(ui, state));
        banners::show(ui, state);
        Panel::bottom("status").show(ui, |ui| status::show(ui, state));
        let steps =
            Panel::right("steps").resizable(true).default_size(state.layout.steps_width).size_range(300.0..=520.0);
        let steps = steps.show(ui, |ui| {
            display_panel::show(ui, state);
            steps_panel::heading(ui, state);
            Panel::bottom("outcome")
                .resizable(false)
                .frame(egui::Frame::NONE)
                .show(ui, |ui| steps_panel::outcome(ui, state));
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| steps_panel::show(ui, state));
        });
        state.layout.steps_width = steps.response.rect.width().round();

        let is_editor = state.layout.tab == Tab::KernelEditor;
        let height = if is_editor { state.layout.editor_height } else { state.layout.drawer_height };
        if state.layout.is_drawer_open {
            let drawer =
                Panel::bottom(if is_editor { "editor" } else { "drawer" }).resizable(true).default_size(height);
            let drawer = drawer.size_range(110.0..=(0.7 * window.y).max(110.0)).show(ui, |ui| drawer::show(ui, state));
            *if is_editor { &mut state.layout.editor_height } else { &mut state.layout.drawer_height } =
                drawer.response.rect.height().round();
        }
        if !state.sources.is_empty() {
            let images =
                Panel::left("images").resizable(true).default_size(state.layout.images_width).size_range(150.0..=420.0);
            state.layout.images_width =
                images.show(ui, |ui| images_panel::show(ui, state)).response.rect.width().round();
        }
        CentralPanel::default_margins().show(ui, |ui| self.canvas.show(ui, state));
        dialogs::show(ui, state);
    }
}
