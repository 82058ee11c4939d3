//! The menus, the commonest commands, and the choice of device.

use eframe::egui::{ComboBox, MenuBar, TextWrapMode, Ui, gui_zoom};

use super::widgets::{command_button, command_item, warning};
use crate::app::commands::*;
use crate::app::editing::PRESETS;
use crate::app::settings::Theme;
use crate::app::state::State;
use crate::devices::{Device, DeviceChoice, Kind, Needs};

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.add_space(3.0);
    ui.horizontal(|ui| {
        ui.allocate_ui([195.0, ui.spacing().interact_size.y].into(), |ui| MenuBar::new().ui(ui, |ui| menus(ui, state)));
        ui.separator();
        [&OPEN, &SAVE, &EXPORT].into_iter().for_each(|command| command_button(ui, state, command));
        ui.separator();
        device_dropdown(ui, state);
        command_button(ui, state, &COMPARE);
    });
    ui.add_space(2.0);
}

fn groups(ui: &mut Ui, state: &mut State, groups: &[&[&Command]]) {
    for (index, group) in groups.iter().enumerate() {
        if index > 0 {
            ui.separator();
        }
        group.iter().for_each(|command| command_item(ui, state, command));
    }
}

fn menus(ui: &mut Ui, state: &mut State) {
    ui.menu_button("File", |ui| {
        groups(ui, state, &[&[&OPEN, &OPEN_FOLDER]]);
        ui.add_enabled_ui(!state.recent.is_empty(), |ui| {
            ui.menu_button("Open recent", |ui| {
                ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
                let clicked = state.recent.iter().filter(|path| ui.button(path.display().to_string()).clicked());
                state.open(clicked.cloned().collect());
            });
        });
        groups(ui, state, &[&[&NEW_KERNEL], &[&SAVE, &EXPORT, &SAVE_RECIPE, &APPLY_TO_FOLDER], &[&CLOSE, &QUIT]]);
    });
    ui.menu_button("Edit", |ui| groups(ui, state, &[&[&UNDO, &REDO], &[&COPY, &PASTE], &[&ADD_STEP, &CLEAR]]));
    ui.menu_button("View", |ui| {
        let zooms = [&FIT, &ACTUAL_SIZE, &ZOOM_IN, &ZOOM_OUT];
        groups(
            ui,
            state,
            &[&zooms, &[&SPLIT, &SIDE_BY_SIDE, &RESULT_ONLY], &[&PREVIOUS_PAGE, &NEXT_PAGE], &[&DRAWER], &[]],
        );
        for (theme, name) in
            [(Theme::System, "System theme"), (Theme::Light, "Light theme"), (Theme::Dark, "Dark theme")]
        {
            ui.radio_value(&mut state.layout.theme, theme, name);
        }
        ui.menu_button("Size of the interface", gui_zoom::zoom_menu_buttons);
    });
    ui.menu_button("Presets", |ui| {
        for preset in &PRESETS {
            if ui.button(preset.name).on_hover_text(preset.help()).clicked() {
                state.use_preset(preset);
            }
        }
    });
    ui.menu_button("Help", |ui| {
        command_item(ui, state, &KEYS);
        ui.weak(concat!("Greyscope ", env!("CARGO_PKG_VERSION")));
    });
}

fn device_dropdown(ui: &mut Ui, state: &mut State) {
    let listing = state.catalog.listing();
    let automatic = match DeviceChoice::Auto.first(&listing, &Needs::usual()) {
        Ok(candidate) if listing.unanswered_drivers == 0 => format!("Auto: {}", candidate.device.name()),
        _ => "Auto: looking for devices".into(),
    };
    let choice_of = |device: &Device| DeviceChoice::Named(device.id.clone());
    let chosen = listing.devices.iter().find(|device| choice_of(device) == state.device);
    let label = ui.label("Device");
    let dropdown = ComboBox::from_id_salt("device")
        .width((ui.available_width() - 130.0).clamp(120.0, 320.0))
        .truncate()
        .selected_text(chosen.map_or(&*automatic, Device::name));
    let dropdown = dropdown.show_ui(ui, |ui| {
        ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
        ui.selectable_value(&mut state.device, DeviceChoice::Auto, &automatic);
        for device in &listing.devices {
            let text = match device.kind {
                Kind::Builtin => "builtin  -  Greyscope's own, no OpenCL".into(),
                kind => format!(
                    "{}  -  {}, {kind}, {}  ({})",
                    device.name(),
                    device.facts.platform,
                    device.version(),
                    device.id
                ),
            };
            ui.selectable_value(&mut state.device, choice_of(device), text);
            if let Some(objection) = device.objection() {
                let substitute = listing.substitute(&Needs::usual(), &[]).place();
                warning(ui, format!("      {objection} Its work will go to {substitute}."));
            }
        }
        for driver in &listing.broken_drivers {
            warning(ui, driver.fallback().detail);
        }
    });
    dropdown.response.labelled_by(label.id);
}
