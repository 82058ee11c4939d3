//! What each driver says of its devices, and the self-test.

use eframe::egui::{Button, ScrollArea, Ui};

use super::widgets::{names_and_values, pick_device, warning};
use crate::app::state::State;

pub fn show(ui: &mut Ui, state: &mut State) {
    let listing = state.catalog.listing();
    let all: Vec<_> = listing.devices.iter().collect();
    let Some(device) = ui.horizontal_wrapped(|ui| pick_device(ui, state, &all)).inner else { return };
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let broken = listing.broken_drivers.iter().map(|driver| driver.fallback().detail);
        for text in device.objection().into_iter().chain(broken).chain(listing.advice().into_iter().map(String::from)) {
            warning(ui, text);
        }
        let table = state.self_tests.get(&device.id).cloned();
        ui.horizontal(|ui| {
            let help = "Checks every step and type on this device against the reference.";
            if ui.add_enabled(state.tasks.is_empty(), Button::new("Self-test")).on_hover_text(help).clicked() {
                state.self_test(device.clone());
            }
            if let Some(table) = &table
                && ui.button("Copy for a bug report").clicked()
            {
                ui.ctx().copy_text(table.clone());
            }
        });
        if let Some(table) = table {
            ui.monospace(table);
        }
        names_and_values(ui, "details", device.details());
    });
}
