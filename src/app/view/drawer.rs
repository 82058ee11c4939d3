//! The tabs under the canvas.

use eframe::egui::Ui;

use super::{devices_tab, editor_tab, folder_tab, log_tab, motion_tab, profile_tab, timing_tab};
use crate::app::settings::Tab;
use crate::app::state::State;

type Contents = fn(&mut Ui, &mut State);

pub fn show(ui: &mut Ui, state: &mut State) {
    let tabs: [(Tab, &str, Contents); 7] = [
        (Tab::Timing, "Timing", timing_tab::show),
        (Tab::BuildLog, "Build log", log_tab::show),
        (Tab::Profile, "Profile", profile_tab::show),
        (Tab::Motion, "Motion", motion_tab::show),
        (Tab::KernelEditor, "Kernel editor", editor_tab::show),
        (Tab::Folder, "Folder", folder_tab::show),
        (Tab::Devices, "Devices", devices_tab::show),
    ];
    let open = state.layout.tab;
    ui.add_space(4.0);
    ui.horizontal(|ui| {
        tabs.iter().for_each(|(tab, name, _)| drop(ui.selectable_value(&mut state.layout.tab, *tab, *name)))
    });
    ui.separator();
    ui.take_available_space();
    tabs.iter()
        .filter(|(tab, ..)| *tab == open)
        .for_each(|(_, name, show)| drop(ui.push_id(name, |ui| show(ui, state))));
}
