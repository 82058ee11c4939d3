//! The line at the bottom with the device and its time, and the tabs that open above it.

use eframe::egui::Ui;
use lucide_icons::Icon;

use super::widgets::{command_icon, right_then_left};
use super::{
    device_dropdown, devices_tab, editor_tab, folder_tab, log_tab, motion_tab, profile_tab, status, timing_tab,
};
use crate::app::commands::DRAWER;
use crate::app::settings::Tab;
use crate::app::state::State;

type Contents = fn(&mut Ui, &mut State);

const TABS: [(Tab, &str, Contents); 7] = [
    (Tab::Motion, "Motion", motion_tab::show),
    (Tab::Folder, "Folder", folder_tab::show),
    (Tab::Profile, "Profile", profile_tab::show),
    (Tab::Timing, "Timing", timing_tab::show),
    (Tab::BuildLog, "Build log", log_tab::show),
    (Tab::KernelEditor, "Kernel editor", editor_tab::show),
    (Tab::Devices, "Devices", devices_tab::show),
];

pub fn line(ui: &mut Ui, state: &mut State) {
    right_then_left(ui, state, tabs, |ui, state| {
        ui.spacing_mut().item_spacing.x = 6.0;
        device_dropdown::show(ui, state);
        status::show(ui, state);
    });
}

/// They are laid out from the right.
fn tabs(ui: &mut Ui, state: &mut State) {
    ui.spacing_mut().item_spacing.x = 2.0;
    let is_open = state.layout.is_drawer_open;
    command_icon(ui, state, &DRAWER, if is_open { Icon::ChevronDown } else { Icon::ChevronUp }, false);
    for (tab, name, _) in TABS.into_iter().rev() {
        let is_shown = is_open && state.layout.tab == tab;
        let has_contents = match tab {
            Tab::Motion => !state.preview.report.motions.is_empty(),
            Tab::Folder => state.folder_run.is_some(),
            Tab::Profile => state.measuring.line.or(state.measuring.rectangle).is_some(),
            _ => true,
        };
        if (is_shown || has_contents) && ui.selectable_label(is_shown, name).clicked() {
            state.open_tab(tab);
            state.layout.is_drawer_open = !is_shown;
        }
    }
}

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.take_available_space();
    if let Some((_, name, contents)) = TABS.into_iter().find(|(tab, ..)| *tab == state.layout.tab) {
        ui.push_id(name, |ui| contents(ui, state));
    }
}
