//! Timing, build logs and details, each with one entry per device.

use eframe::egui::{Button, Color32, Grid, Label, RichText, ScrollArea, Ui};

use super::state::{DeviceEntry, State};
use crate::devices::{CPU_DRIVER_ADVICE, Device, Kind, Listing};
use crate::engine::DeviceReport;

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Timing,
    BuildLog,
    Devices,
}

pub fn show(ui: &mut Ui, state: &mut State) {
    let listing = state.catalog.listing();
    ui.add_space(4.0);
    ui.horizontal(|ui| {
        for (tab, name) in [(Tab::Timing, "Timing"), (Tab::BuildLog, "Build log"), (Tab::Devices, "Devices")] {
            ui.selectable_value(&mut state.tab, tab, name);
        }
    });
    ui.separator();
    ScrollArea::vertical().id_salt(state.tab as u8).auto_shrink(false).show(ui, |ui| match state.tab {
        Tab::Timing => timing(ui, state, &listing),
        Tab::BuildLog => build_log(ui, state, &listing),
        Tab::Devices => devices(ui, state, &listing),
    });
}

fn timing(ui: &mut Ui, state: &State, listing: &Listing) {
    let entries: Vec<&DeviceEntry> =
        listing.devices.iter().filter_map(|device| state.device_entries.get(&device.id)).collect();
    if entries.is_empty() {
        ui.weak("Each device's times appear here once it has run.");
        return;
    }
    let request = state.request();
    Grid::new("timing").striped(true).spacing([22.0, 4.0]).show(ui, |ui| {
        ["Ran on"]
            .into_iter()
            .chain(DeviceReport::COLUMNS)
            .chain(["Status"])
            .for_each(|heading| drop(ui.strong(heading)));
        ui.end_row();
        for DeviceEntry { report, request: timed } in entries {
            let is_current = request.as_ref().is_some_and(|request| request.is_same_work(timed));
            let colour = match &report.failure {
                _ if !is_current => ui.visuals().weak_text_color(),
                Some(_) => ui.visuals().warn_fg_color,
                None => ui.visuals().text_color(),
            };
            ui.colored_label(colour, report.device.name()).on_hover_text(&report.device.id);
            report.cells().into_iter().for_each(|cell| drop(ui.colored_label(colour, cell)));
            let status = if is_current { report.status() } else { format!("{}, earlier work", report.status()) };
            ui.colored_label(colour, status).on_hover_text(report.explanation().unwrap_or(timed.recipe.to_string()));
            ui.end_row();
        }
    });
}

/// A button for each device. Returns the one that is inspected, which is at first the one in use.
fn pick_device<'a>(ui: &mut Ui, state: &mut State, devices: &[&'a Device]) -> Option<&'a Device> {
    let in_use = state.preview.report.device.as_ref().map(|device| &device.id);
    let find = |id: Option<&String>| devices.iter().find(|device| Some(&device.id) == id);
    let inspected = *find(state.inspected_device.as_ref()).or(find(in_use)).or(devices.first())?;
    ui.horizontal_wrapped(|ui| {
        for device in devices {
            let name = if device.kind == Kind::Builtin {
                device.id.clone()
            } else {
                format!("{} ({})", device.name(), device.id)
            };
            if ui.selectable_label(device.id == inspected.id, name).clicked() {
                state.inspected_device = Some(device.id.clone());
            }
        }
    });
    Some(inspected)
}

fn build_log(ui: &mut Ui, state: &mut State, listing: &Listing) {
    let with_logs: Vec<&Device> =
        listing.devices.iter().filter(|device| state.device_entries.contains_key(&device.id)).collect();
    let Some(device) = pick_device(ui, state, &with_logs) else {
        ui.weak("Each device's build log appears here once it has run, whether it succeeded or not.");
        return;
    };
    let log = state.device_entries[&device.id].report.full_log();
    ui.horizontal(|ui| {
        if ui.button("Copy").clicked() {
            ui.ctx().copy_text(log.clone());
        }
        let can_rebuild = device.kind != Kind::Builtin && state.input.is_some() && state.tasks.is_empty();
        if ui
            .add_enabled(can_rebuild, Button::new("Rebuild"))
            .on_hover_text("Compiles from source, not from the cache.")
            .clicked()
        {
            state.rebuild(device.clone());
        }
    });
    for line in log.lines() {
        let colour = match line {
            _ if line.contains("error") => ui.visuals().error_fg_color,
            _ if line.contains("warning") => ui.visuals().warn_fg_color,
            _ if line.starts_with("Options:") => ui.visuals().weak_text_color(),
            _ => Color32::PLACEHOLDER,
        };
        ui.add(Label::new(RichText::new(line).monospace().color(colour)).wrap());
    }
}

fn devices(ui: &mut Ui, state: &mut State, listing: &Listing) {
    let Some(device) = pick_device(ui, state, &listing.devices.iter().collect::<Vec<_>>()) else { return };
    let advice = (listing.unanswered_drivers == 0 && !listing.has_cpu_driver()).then(|| CPU_DRIVER_ADVICE.to_owned());
    let broken = listing.broken_drivers.iter().map(|driver| driver.fallback().detail);
    for warning in device.objection().into_iter().chain(broken).chain(advice) {
        ui.colored_label(ui.visuals().warn_fg_color, warning);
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
    table.into_iter().for_each(|table| drop(ui.monospace(table)));
    Grid::new("details").num_columns(2).show(ui, |ui| {
        for (name, value) in device.details() {
            ui.weak(name);
            ui.add(Label::new(value).wrap());
            ui.end_row();
        }
    });
}
