//! A device's build log, and what else it says of a user's kernel.

use eframe::egui::{Button, Color32, Label, RichText, ScrollArea, Ui};

use super::widgets::{names_and_values, pick_device, severity_colour};
use crate::app::state::State;
use crate::devices::{Device, Kind};
use crate::engine::KernelReport;
use crate::user_kernel::Severity;

/// The rest is there to be copied.
const MOST_LINES: usize = 2000;

pub fn show(ui: &mut Ui, state: &mut State) {
    let listing = state.catalog.listing();
    let with_logs: Vec<&Device> =
        listing.devices.iter().filter(|device| state.device_entries.contains_key(&device.id)).collect();
    let picked = ui.horizontal_wrapped(|ui| {
        let device = pick_device(ui, state, &with_logs)?;
        let report = state.device_entries[&device.id].report.clone();
        ui.separator();
        if ui.button("Copy").clicked() {
            ui.ctx().copy_text(report.full_log());
        }
        let can_rebuild = device.kind != Kind::Builtin && state.input.is_some() && state.tasks.is_empty();
        if ui
            .add_enabled(can_rebuild, Button::new("Rebuild"))
            .on_hover_text("Compiles from source, not from the cache.")
            .clicked()
        {
            state.rebuild(device.clone());
        }
        Some(report)
    });
    let Some(report) = picked.inner else {
        ui.weak("Each device's build log appears here once it has run, whether it succeeded or not.");
        return;
    };
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        for line in report.full_log().lines().take(MOST_LINES) {
            let colour = match line {
                _ if line.contains("error") => severity_colour(ui, Severity::Error),
                _ if line.contains("warning") => severity_colour(ui, Severity::Warning),
                _ if line.starts_with("Options:") => severity_colour(ui, Severity::Note),
                _ => Color32::PLACEHOLDER,
            };
            ui.add(Label::new(RichText::new(line).monospace().color(colour)).wrap());
        }
        for (index, own) in report.kernels.iter().enumerate() {
            ui.push_id(index, |ui| of_kernel(ui, own));
        }
    });
}

pub fn of_kernel(ui: &mut Ui, KernelReport { facts, printed, .. }: &KernelReport) {
    if let Some(text) = printed.text() {
        ui.strong("The kernel printed");
        ui.monospace(text);
    }
    let Some(facts) = facts else { return };
    names_and_values(ui, "facts", facts.details());
    if let Some(text) = facts.binary_text() {
        ui.collapsing(format!("Read the {}", facts.binary_kind()), |ui| {
            if ui.button("Copy it all").clicked() {
                ui.ctx().copy_text(text.into());
            }
            ui.monospace(text.split_inclusive('\n').take(MOST_LINES).collect::<String>());
        });
    }
}
