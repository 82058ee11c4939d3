//! The menus.

use eframe::egui::{Button, TextWrapMode, Ui, gui_zoom};

use super::widgets::{command_item, small_print, title_and_detail};
use crate::app::commands::*;
use crate::app::presets::{PRESETS, Preset};
use crate::app::settings::Theme;
use crate::app::state::State;
use crate::figure::shortened;

const MOST_PATH_LETTERS: usize = 70;
const PRESET_WIDTH: f32 = 340.0;

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.menu_button("File", |ui| {
        groups(ui, state, &[&[&OPEN, &OPEN_FOLDER]]);
        ui.add_enabled_ui(!state.recent.is_empty(), |ui| ui.menu_button("Open recent", |ui| recent(ui, state)));
        let saving = [&SAVE, &EXPORT, &SAVE_RECIPE, &APPLY_TO_FOLDER];
        groups(ui, state, &[&[&JOIN, &NEW_KERNEL], &saving, &[&CLOSE, &QUIT]]);
    });
    ui.menu_button("Edit", |ui| {
        groups(ui, state, &[&[&UNDO, &REDO], &[&COPY, &PASTE], &[&ADD_STEP, &CROP, &SET_SCALE, &CLEAR], &[&COMPARE]]);
    });
    ui.menu_button("View", |ui| {
        let zooms = [&FIT, &ACTUAL_SIZE, &ZOOM_IN, &ZOOM_OUT];
        let stacks = [&ONE_PAGE, &PLANES, &PROJECTION, &PLAY];
        groups(ui, state, &[&zooms, &[&SPLIT, &SIDE_BY_SIDE, &RESULT_ONLY], &stacks, &[&IMAGES, &STEPS, &DRAWER], &[]]);
        for (theme, name) in
            [(Theme::System, "System theme"), (Theme::Light, "Light theme"), (Theme::Dark, "Dark theme")]
        {
            ui.radio_value(&mut state.layout.theme, theme, name);
        }
        ui.menu_button("Size of the interface", gui_zoom::zoom_menu_buttons);
    });
    ui.menu_button("Presets", |ui| presets(ui, state));
    ui.menu_button("Help", |ui| {
        command_item(ui, state, &KEYS);
        ui.weak(concat!("Greyscope ", env!("CARGO_PKG_VERSION")));
    });
}

fn groups(ui: &mut Ui, state: &mut State, groups: &[&[&Command]]) {
    ui.spacing_mut().item_spacing.y = 1.0;
    for (index, group) in groups.iter().enumerate() {
        if index > 0 {
            ui.separator();
        }
        for command in *group {
            command_item(ui, state, command);
        }
    }
}

fn recent(ui: &mut Ui, state: &mut State) {
    ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
    for path in state.recent.clone() {
        if ui.button(shortened(&path.display().to_string(), MOST_PATH_LETTERS)).clicked() {
            state.open(vec![path]);
        }
    }
}

fn presets(ui: &mut Ui, state: &mut State) {
    ui.set_width(PRESET_WIDTH);
    let (suited, others): (Vec<&Preset>, Vec<&Preset>) =
        PRESETS.iter().partition(|preset| state.input.as_ref().is_some_and(preset.suits));
    let has_headings = !suited.is_empty();
    for (heading, presets) in [("For this image", suited), ("Others", others)] {
        if has_headings {
            small_print(ui, heading);
        }
        for preset in presets {
            preset_button(ui, state, preset);
        }
    }
}

/// Its name, over what it is for.
pub fn preset_button(ui: &mut Ui, state: &mut State, preset: &Preset) {
    let text = title_and_detail(ui, preset.name, preset.purpose());
    let button = Button::new(text).right_text("").wrap().min_size([ui.available_width(), 0.0].into());
    if ui.add(button).accessible_name(preset.name).clicked() {
        state.use_preset(preset);
    }
}
